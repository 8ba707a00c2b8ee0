"""The engine for splines on a line without constraints."""
