"""Paths, the choice of lam and well-posedness. They take plain problem data, never a Model."""
