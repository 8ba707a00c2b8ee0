"""The dual u of a banded term with rows C in a staircase, from Cᵀu = pull."""

import numpy as np

from cvxreg.formulation.term import Term
from cvxreg.linalg.banded import BandedRows
from cvxreg.support.arrays import Array
from cvxreg.support.jit import kernel


def is_stable(term: Term) -> bool:
    """Whether recurrences along the rows grow like a power of n, as differences do, or faster."""
    rows = BandedRows([term.explicit])
    u = substitute(rows.starts, rows.windows, np.cos(np.arange(term.width)))
    limit = 1e3 * float(term.width) ** max(rows.windows.shape[1] - 2, 0)
    return bool((np.abs(u) <= limit / np.abs(rows.windows[:, 0])).all())


@kernel
def substitute(starts: Array, windows: Array, left: Array) -> Array:
    """The u with Cᵀu = left in the columns where C's rows start; `left` keeps the remainder."""
    u = np.empty(len(starts))
    for i in range(len(starts)):
        u[i] = left[starts[i]] / windows[i, 0]
        left[starts[i]] = 0
        for c in range(1, min(windows.shape[1], len(left) - starts[i])):
            left[starts[i] + c] -= u[i] * windows[i, c]
    return u
