"""The engine for ridge and Tikhonov problems without constraints."""
