"""The linear system of one Newton step."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import sparse
from scipy.linalg import lapack
from scipy.sparse.linalg import splu

from cvxreg.support import work
from cvxreg.support.arrays import Array, Matrix, Sparse, dense

# From the two right-hand sides, top and bottom, to x and y.
Solver = Callable[[Array, Array], tuple[Array, Array]]

# Up to this many variables, a dense factorisation is cheap enough to be had for its stability.
_NARROW = 800


def factor_saddle(blocks: Sequence[Matrix], compliance: Sparse, damping: float) -> Solver:
    """For damping·x + Mᵀy = top and Mx − compliance @ y = bottom; M stacks the blocks.

    Raises LinAlgError if the system is singular.
    """
    work.count(factorisations=1)
    data, width = blocks[0], blocks[0].shape[1]
    entries = sum(block.size for block in blocks)  # of a sparse block, the stored ones
    is_wide = isinstance(data, np.ndarray) and width > max(_NARROW, 2 * len(data))
    if is_wide and entries - data.size < 0.05 * width**2:
        return _bordered(data, blocks[1:], compliance, damping)
    if width <= 60 or entries >= 0.05 * width**2:
        return _dense(np.vstack([dense(block) for block in blocks]), compliance, damping)
    return _sparse(blocks, compliance, damping)


def _sparse(blocks: Sequence[Matrix], compliance: Sparse, damping: float) -> Solver:
    matrix = sparse.vstack([sparse.csr_array(block) for block in blocks])
    width = matrix.shape[1]
    system = sparse.block_array(
        [[damping * sparse.eye_array(width), matrix.T], [matrix, -compliance]], format="csc"
    )
    try:
        factor = splu(system)
    except RuntimeError as error:
        raise np.linalg.LinAlgError from error

    def solve(top: Array, bottom: Array) -> tuple[Array, Array]:
        solution = factor.solve(np.concatenate([top, bottom]))
        return solution[:width], solution[width:]

    return solve


def _bordered(data: Array, others: Sequence[Matrix], compliance: Sparse, damping: float) -> Solver:
    """A few dense rows, by their Schur complement in the system of the sparse ones."""
    count = len(data)
    inner = _sparse(others, compliance[count:, count:], damping)
    xs, ys = inner(data.T, np.zeros((compliance.shape[0] - count, count)))
    inverse = _inverse(data @ xs + dense(compliance[:count, :count]))

    def solve(top: Array, bottom: Array) -> tuple[Array, Array]:
        x, y = inner(top, bottom[count:])
        own = inverse(data @ x - bottom[:count])
        return x - xs @ own, np.append(own, y - ys @ own)

    return solve


def _dense(matrix: Array, compliance: Sparse, damping: float) -> Solver:
    # Soft rows fold into normal equations, so that the system does not grow with the data's rows.
    # Stiff ones would lose their accuracy there, and a row tied to an earlier one cannot fold.
    diagonal, width = compliance.diagonal(), matrix.shape[1]
    is_diagonal = compliance.nnz == np.count_nonzero(diagonal)
    soft = diagonal >= 1e-4
    if not is_diagonal:
        soft &= abs(sparse.tril(compliance, -1)).sum(axis=1) == 0
    stiff, units = ~soft, 1 / np.sqrt(diagonal[soft])
    kept, folded = matrix[stiff], matrix[soft]
    among_stiff = np.diag(diagonal[stiff]) if is_diagonal else dense(compliance[stiff][:, stiff])
    system = np.block([[damping * np.eye(width), kept.T], [kept, -among_stiff]])
    if not is_diagonal:
        folded = np.hstack([folded, -dense(compliance[soft][:, stiff])])
    folded *= units[:, None]
    reach = folded.shape[1]
    system[:reach, :reach] += folded.T @ folded
    inverse = _inverse(system)

    def solve(top: Array, bottom: Array) -> tuple[Array, Array]:
        right = np.append(top, bottom[stiff])
        right[:reach] += (units * bottom[soft]) @ folded
        solution, y = inverse(right), np.empty(len(bottom))
        y[stiff] = solution[width:]
        y[soft] = units * (folded @ solution[:reach] - units * bottom[soft])
        return solution[:width], y

    return solve


def _inverse(matrix: Array) -> Callable[[Array], Array]:
    if not matrix.size:
        return np.copy
    factor, pivots, is_singular = lapack.dgetrf(matrix)
    if is_singular:
        raise np.linalg.LinAlgError
    return lambda right: lapack.dgetrs(factor, pivots, right)[0]
