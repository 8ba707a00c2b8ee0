"""The engine for least squares with L1 terms, bounds and linear constraints."""
