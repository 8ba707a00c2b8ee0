"""Matrices to use as D, all of them scipy.sparse arrays."""

from cvxreg.operators.differences import derivative, difference, gradient, incidence, laplacian
from cvxreg.operators.filters import convolution, stack
from cvxreg.operators.perturbations import dropout, invariance, noise

__all__ = [
    "convolution",
    "derivative",
    "difference",
    "dropout",
    "gradient",
    "incidence",
    "invariance",
    "laplacian",
    "noise",
    "stack",
]
