"""The linear system of one Newton step."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from cvxreg.arrays import Array, Matrix, Sparse, dense


def solve_saddle(
    blocks: Sequence[Matrix], compliance: Sparse, damping: float, top: Array, bottom: Array
) -> tuple[Array, Array]:
    """Solve damping·x + Mᵀy = top and Mx − compliance @ y = bottom; M stacks the blocks.

    Raises LinAlgError if the system is singular.
    """
    width = len(top)
    entries = sum(block.size for block in blocks)  # of a sparse block, the stored ones
    if width <= 60 or entries >= 0.05 * width**2:
        matrix = np.vstack([dense(block) for block in blocks])
        return _solve_dense(matrix, compliance, damping, top, bottom)
    matrix = sparse.vstack([sparse.csr_array(block) for block in blocks])
    system = sparse.block_array(
        [[damping * sparse.eye_array(width), matrix.T], [matrix, -compliance]], format="csc"
    )
    try:
        solution = splu(system).solve(np.concatenate([top, bottom]))
    except RuntimeError as error:
        raise np.linalg.LinAlgError from error
    return solution[:width], solution[width:]


def _solve_dense(
    matrix: Array, compliance: Sparse, damping: float, top: Array, bottom: Array
) -> tuple[Array, Array]:
    # Soft rows fold into normal equations, so that the system does not grow with the data's rows.
    # Stiff ones would lose their accuracy there, and a row tied to an earlier one cannot fold.
    diagonal = compliance.diagonal()
    soft = (diagonal >= 1e-4) & (abs(sparse.tril(compliance, -1)).sum(axis=1) == 0)
    stiff = ~soft
    kept = matrix[stiff]
    system = np.block(
        [[damping * np.eye(len(top)), kept.T], [kept, -dense(compliance[stiff][:, stiff])]]
    )
    coupling = np.hstack([matrix[soft], -dense(compliance[soft][:, stiff])])
    live = coupling.any(axis=1)  # a working set leaves many rows of a cone empty
    weighted = coupling[live].T / diagonal[soft][live]
    right = np.concatenate([top, bottom[stiff]]) + weighted @ bottom[soft][live]
    solution = np.linalg.solve(system + weighted @ coupling[live], right)
    y = np.empty(len(bottom))
    y[stiff] = solution[len(top) :]
    y[soft] = (coupling @ solution - bottom[soft]) / diagonal[soft]
    return solution[: len(top)], y
