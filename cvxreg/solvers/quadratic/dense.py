"""Dense factorisations at a single lam: Cholesky for speed, QR (Golub, 1965) for accuracy."""

import math

import numpy as np
from scipy import linalg

from cvxreg.linalg.factors import cholesky, triangular_factor
from cvxreg.solvers.quadratic.system import Factorisation, Inverse
from cvxreg.support.arrays import EPS, Array, dense, reciprocal

# Above this share of non-zeros, a dense product is faster than a sparse one.
_DENSE_SHARE = 0.05
# Below these reciprocal condition numbers, a factor has too few good digits to precondition with.
_CHOLESKY_RCOND, _QR_RCOND = 1e-11, 1e-12


class Cholesky(Factorisation):
    name = "cholesky"

    def inverse(self, lam: float) -> Inverse:
        D = self.system.D
        D = dense(D) if D.nnz > _DENSE_SHARE * D.shape[0] * D.shape[1] else D
        factor = cholesky(self.system.gram + lam * dense(D.T @ D), least_rcond=_CHOLESKY_RCOND)
        return lambda g: linalg.cho_solve((factor, False), g, check_finite=False)


class StackedQR(Factorisation):
    """Of [A; √lam·D] with columns of norm 1, so that neither units nor a huge lam do harm."""

    name = "qr"

    def inverse(self, lam: float) -> Inverse:
        factor, units = self._factor(lam)
        if len(factor) < len(units) or not linalg.lapack.dtrcon(factor)[0] >= _QR_RCOND:
            raise np.linalg.LinAlgError
        return lambda g: units * linalg.cho_solve((factor, False), units * g, check_finite=False)

    def _factor(self, lam: float) -> tuple[Array, Array]:
        stacked = np.vstack([self.system.triangle, math.sqrt(lam) * dense(self.system.D)])
        units = reciprocal(np.linalg.norm(stacked, axis=0))
        return triangular_factor([stacked * units]), units


class StackedSVD(StackedQR):
    """Tells weak directions from null ones, but leaves larger residuals than substitution does."""

    name = "svd"

    def inverse(self, lam: float) -> Inverse:
        factor, units = self._factor(lam)
        _, sizes, axes = linalg.svd(factor, full_matrices=False)
        kept = sizes > 32 * EPS * sizes[0]
        root = axes[kept] / sizes[kept, None] * units
        return lambda g: (root @ g) @ root
