"""The change of variables w = T·v under which ‖Dw‖ is the plain norm of part of v."""

import numpy as np
from scipy import linalg

from cvxreg.linalg import banded
from cvxreg.linalg.factors import triangular_factor
from cvxreg.support.arrays import EPS, Array, Sparse, dense, reciprocal

# A solve through DᵀD squares the condition number; two more passes recover the lost digits.
REFINEMENTS = 3


class Whitening:
    """T comes from a triangular factor of D. The entries of v marked `free` cost nothing.

    `apply` and `transposed` leave the free entries out, and work along the last axis.
    """

    def __init__(self, D: Sparse) -> None:
        self._D, width = D, D.shape[1]
        band = banded.bandwidth(D)
        self.is_diagonal = band == 1
        self._triangle: banded.Triangle | None = None
        if band <= banded.WIDEST_BAND:
            self._triangle = banded.BandedRows([D]).factor(np.ones(D.shape[0]))
            sizes = np.sqrt(self._triangle.pivots)
            self.free = sizes <= 64 * EPS * np.sqrt(D.power(2).sum(axis=0))
        # A pivot of rounding size has spoiled the rotations after it.
        if self._triangle is None or sizes[self.free].any():
            _, singular, axes = linalg.svd(triangular_factor([dense(D)]))
            sizes = np.pad(singular, (0, width - len(singular)))
            self._triangle, self._axes = None, axes
            self.free = sizes <= width * EPS * sizes.max()
        self.units = reciprocal(sizes * ~self.free)

    def apply(self, v: Array) -> Array:
        return self._unrotate(v * self.units)

    def transposed(self, g: Array) -> Array:
        if self._triangle is None:
            return np.asarray(g @ self._axes.T * self.units)
        return np.asarray(
            (g if self.is_diagonal else self._triangle.solve_transposed(g)) * self.units
        )

    def null_space(self) -> Array:
        """A basis of the w with Dw = 0, one a row."""
        free = np.flatnonzero(self.free)
        basis = np.zeros((len(free), len(self.free)))
        basis[np.arange(len(free)), free] = 1
        return self._unrotate(basis)

    def centre(self, target: Array) -> Array:
        """A w that minimises ‖Dw − target‖."""
        w = np.zeros(len(self.free))
        for _ in range(REFINEMENTS):
            w = w + self.apply(self.transposed((target - self._D @ w) @ self._D))
        return w

    def _unrotate(self, v: Array) -> Array:
        if self._triangle is None:
            return np.asarray(v @ self._axes)
        return v if self.is_diagonal else self._triangle.solve(v)
