"""The ways of writing ‖w‖₁ ≤ t as one QP. Each builds its own rows."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from cvxreg.comparison.qp import Instance
from cvxreg.comparison.run import Run
from cvxreg.support.arrays import Sparse

# Peak memory for each entry of the 2ᵏ × k matrix: our copy, OSQP's, its KKT matrix and the factor.
BYTES_PER_ENTRY = 128
# OSQP indexes with 32 bits, and its factorisation holds the entries more than once.
_MOST_ENTRIES = 2**29


def polyhedron(instance: Instance) -> Run:
    """s·w ≤ t for all 2ᵏ sign vectors s."""
    k = instance.k
    count, needed = 2**k, BYTES_PER_ENTRY * k * 2**k
    if needed > instance.memory_limit or k * count > _MOST_ENTRIES:
        return Run("too_large", count, k, k * count, bytes=needed)
    numbers = np.arange(count, dtype=np.int32)
    columns = [np.where(numbers >> j & 1, -cost, cost) for j, cost in enumerate(instance.costs)]
    rows = sparse.csc_matrix(
        (np.concatenate(columns), np.tile(numbers, k), count * np.arange(k + 1))
    )
    result = instance.solve(rows, np.full(count, instance.bound))
    return replace(instance.run(result.status, result.x, count, k, rows.nnz), bytes=needed)


def compact(instance: Instance) -> Run:
    """−u ≤ w ≤ u and Σu ≤ t: 2k + 1 rows on 2k variables."""
    k, eye = instance.k, sparse.eye_array(instance.k)
    total = sparse.csr_array(instance.costs[None])
    rows = sparse.block_array([[eye, -eye], [-eye, -eye], [None, total]], format="csc")
    return _solve_extended(instance, rows, sparse.eye_array(k, 2 * k))


def split(instance: Instance) -> Run:
    """w = p − q, with p ≥ 0, q ≥ 0 and Σ(p + q) ≤ t: 2k + 1 rows on 2k variables."""
    k, eye = instance.k, sparse.eye_array(instance.k)
    total = sparse.csr_array(np.tile(instance.costs, (1, 2)))
    rows = sparse.vstack([-sparse.eye_array(2 * k), total], format="csc")
    return _solve_extended(instance, rows, sparse.hstack([eye, -eye]))


def _solve_extended(instance: Instance, rows: Sparse, to_z: Sparse) -> Run:
    """An extended formulation: its last row is at most the bound, and the others at most 0."""
    upper = np.append(np.zeros(2 * instance.k), instance.bound)
    result = instance.solve(rows, upper, to_z=to_z)
    return instance.run(result.status, result.x, len(upper), 2 * instance.k, rows.nnz)
