"""Matrices to use as D, all of them scipy.sparse arrays."""

from cvxreg.operators.differences import difference, gradient, incidence

__all__ = ["difference", "gradient", "incidence"]
