"""The regularised KKT system of one Newton step, which is quasi-definite (Vanderbei, 1995)."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import sparse
from scipy.linalg import lapack
from scipy.sparse.linalg import splu

from cvxreg.support import work
from cvxreg.support.arrays import Array, Matrix, Sparse, dense

# From the two right-hand sides, top and bottom, to x and y.
Solver = Callable[[Array, Array], tuple[Array, Array]]

# Up to this many variables, a dense factorisation is cheap enough to be had for its stability:
# the first for dense data, the second however sparse the rows are.
_NARROW, _TINY = 800, 60
# With this share of width² in non-zeros, a sparse factorisation would fill in anyway.
_DENSE_SHARE = 0.05
# Eliminating a row divides by its diagonal entry; a smaller one would cost too many digits.
_MIN_PIVOT = 1e-4


def factor_saddle(blocks: Sequence[Matrix], dual_block: Sparse, damping: float) -> Solver:
    """For damping·x + Mᵀy = top and Mx − dual_block @ y = bottom; M stacks the blocks.

    Raises LinAlgError if the system is singular.
    """
    work.count(factorisations=1)
    data, width = blocks[0], blocks[0].shape[1]
    entries = sum(block.size for block in blocks)  # of a sparse block, the stored ones
    is_wide = isinstance(data, np.ndarray) and width > max(_NARROW, 2 * len(data))
    if is_wide and entries - data.size < _DENSE_SHARE * width**2:
        return _bordered(data, blocks[1:], dual_block, damping)
    if width <= _TINY or entries >= _DENSE_SHARE * width**2:
        return _dense(np.vstack([dense(block) for block in blocks]), dual_block, damping)
    return _sparse(blocks, dual_block, damping)


def _sparse(blocks: Sequence[Matrix], dual_block: Sparse, damping: float) -> Solver:
    matrix = sparse.vstack([sparse.csr_array(block) for block in blocks])
    width = matrix.shape[1]
    system = sparse.block_array(
        [[damping * sparse.eye_array(width), matrix.T], [matrix, -dual_block]], format="csc"
    )
    try:
        factor = splu(system)
    except RuntimeError as error:
        raise np.linalg.LinAlgError from error

    def solve(top: Array, bottom: Array) -> tuple[Array, Array]:
        solution = factor.solve(np.concatenate([top, bottom]))
        return solution[:width], solution[width:]

    return solve


def _bordered(data: Array, others: Sequence[Matrix], dual_block: Sparse, damping: float) -> Solver:
    """A few dense rows, by their Schur complement in the system of the sparse ones."""
    count = len(data)
    inner = _sparse(others, dual_block[count:, count:], damping)
    xs, ys = inner(data.T, np.zeros((dual_block.shape[0] - count, count)))
    inverse = _inverse(data @ xs + dense(dual_block[:count, :count]))

    def solve(top: Array, bottom: Array) -> tuple[Array, Array]:
        x, y = inner(top, bottom[count:])
        own = inverse(data @ x - bottom[:count])
        return x - xs @ own, np.append(own, y - ys @ own)

    return solve


def _dense(matrix: Array, dual_block: Sparse, damping: float) -> Solver:
    # Rows with a large diagonal entry are eliminated into normal equations, so that the system does
    # not grow with the data's rows. The rest stay, as do rows coupled to an earlier one.
    diagonal, width = dual_block.diagonal(), matrix.shape[1]
    is_diagonal = dual_block.nnz == np.count_nonzero(diagonal)
    eliminated = diagonal >= _MIN_PIVOT
    if not is_diagonal:
        eliminated &= abs(sparse.tril(dual_block, -1)).sum(axis=1) == 0
    retained, units = ~eliminated, 1 / np.sqrt(diagonal[eliminated])
    kept, folded = matrix[retained], matrix[eliminated]
    retained_block = (
        np.diag(diagonal[retained]) if is_diagonal else dense(dual_block[retained][:, retained])
    )
    system = np.block([[damping * np.eye(width), kept.T], [kept, -retained_block]])
    if not is_diagonal:
        folded = np.hstack([folded, -dense(dual_block[eliminated][:, retained])])
    folded *= units[:, None]
    span = folded.shape[1]
    system[:span, :span] += folded.T @ folded
    inverse = _inverse(system)

    def solve(top: Array, bottom: Array) -> tuple[Array, Array]:
        right = np.append(top, bottom[retained])
        right[:span] += (units * bottom[eliminated]) @ folded
        solution, y = inverse(right), np.empty(len(bottom))
        y[retained] = solution[width:]
        y[eliminated] = units * (folded @ solution[:span] - units * bottom[eliminated])
        return solution[:width], y

    return solve


def _inverse(matrix: Array) -> Callable[[Array], Array]:
    if not matrix.size:
        return np.copy
    factor, pivots, is_singular = lapack.dgetrf(matrix)
    if is_singular:
        raise np.linalg.LinAlgError
    return lambda right: lapack.dgetrs(factor, pivots, right)[0]
