"""Square roots of Gram matrices, among them the triangle to which tall data are compressed."""

from collections.abc import Iterable

import numpy as np
from scipy import linalg, sparse

from cvxreg.support.arrays import EPS, Array, Matrix, Sparse, dense, reciprocal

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


def square_root(matrix: Matrix) -> Sparse:
    """A matrix R with RᵀR equal to a positive semidefinite matrix."""
    matrix = sparse.csr_array(matrix)
    used = np.flatnonzero(matrix.diagonal() > 0)
    scale = np.sqrt(matrix.diagonal()[used])
    root = sparse.csr_array(
        (scale, (np.arange(len(used)), used)), (max(len(used), 1), matrix.shape[0])
    )
    if matrix.count_nonzero() == len(used) or not used.size:
        return root
    values, vectors = np.linalg.eigh(dense(matrix[used][:, used]) / np.outer(scale, scale))
    kept = values > len(used) * EPS
    return sparse.csr_array((vectors[:, kept] * np.sqrt(values[kept])).T) @ root


def triangular_factor(blocks: Iterable[Array]) -> Array:
    """The R of the QR factorisation of the stacked blocks, holding one block at a time."""
    stack: list[Array] = []
    for block in blocks:
        stack = [np.asarray(np.linalg.qr(np.vstack([*stack, block]), mode="r"))]
    return stack[0]
