"""Paths over lam. They take plain problem data, never a Model."""
