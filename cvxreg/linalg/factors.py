"""Square roots of Gram matrices, among them the triangle to which tall data are compressed."""

from collections.abc import Iterable

import numpy as np
from scipy import linalg, sparse

from cvxreg.support.arrays import EPS, Array, Matrix, dense, reciprocal

# Below this reciprocal condition number, the factor of a Gram matrix has lost half its digits.
GRAM_RCOND = 1e-8


def cholesky(matrix: Array, least_rcond: float = GRAM_RCOND) -> Array:
    """The upper factor, or LinAlgError if the matrix is ill-conditioned in any units."""
    scales = np.sqrt(matrix.diagonal())
    units = reciprocal(scales)
    scaled = matrix * np.outer(units, units)
    factor = linalg.cholesky(scaled, check_finite=False)
    if not linalg.lapack.dpocon(factor, np.abs(scaled).sum(axis=0).max())[0] >= least_rcond:
        raise np.linalg.LinAlgError
    return np.asarray(factor * scales)


def square_root(matrix: Matrix) -> Matrix:
    """A matrix R with RᵀR equal to a positive semidefinite matrix; dense if that is, and full."""
    rows = sparse.csr_array(matrix)
    used = np.flatnonzero(rows.diagonal() > 0)
    scale = np.sqrt(rows.diagonal()[used])
    shape = max(len(used), 1), rows.shape[0]
    root = sparse.csr_array((scale, (np.arange(len(used)), used)), shape)
    if rows.count_nonzero() == len(used) or not used.size:
        return root
    correlations = dense(rows[used][:, used]) / np.outer(scale, scale)
    try:
        factor = cholesky(correlations)
    except np.linalg.LinAlgError:
        values, vectors = np.linalg.eigh(correlations)
        kept = values > len(used) * EPS
        factor = (vectors[:, kept] * np.sqrt(values[kept])).T
    return (factor if isinstance(matrix, np.ndarray) else sparse.csr_array(factor)) @ root


def triangular_factor(blocks: Iterable[Array]) -> Array:
    """The R of the QR factorisation of the stacked blocks, holding one block at a time."""
    stack: list[Array] = []
    for block in blocks:
        stack = [np.asarray(np.linalg.qr(np.vstack([*stack, block]), mode="r"))]
    return stack[0]
