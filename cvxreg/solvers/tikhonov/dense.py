"""Dense factorisations at a single lam: the fastest there is, and the most accurate."""

import math

import numpy as np
from scipy import linalg

from cvxreg.arrays import EPS, dense, reciprocal
from cvxreg.solvers.tikhonov.system import Factorisation, Inverse, cholesky


class Cholesky(Factorisation):
    name = "cholesky"

    def inverse(self, lam: float) -> Inverse:
        D = self.system.D
        D = dense(D) if D.nnz > 0.05 * D.shape[0] * D.shape[1] else D
        factor = cholesky(self.system.gram + lam * dense(D.T @ D), least_rcond=1e-11)
        return lambda g: linalg.cho_solve((factor, False), g, check_finite=False)


class StackedSVD(Factorisation):
    """Of [A; √lam·D] with columns of norm 1, so that neither units nor a huge lam do harm."""

    name = "svd"

    def inverse(self, lam: float) -> Inverse:
        stacked = np.vstack([self.system.triangle, math.sqrt(lam) * dense(self.system.D)])
        units = reciprocal(np.linalg.norm(stacked, axis=0))
        _, sizes, axes = linalg.svd(np.linalg.qr(stacked * units, mode="r"), full_matrices=False)
        kept = sizes > 32 * EPS * sizes[0]
        root = axes[kept] / sizes[kept, None] * units
        return lambda g: (root @ g) @ root
