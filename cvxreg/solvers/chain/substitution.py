"""Forward substitution for the dual u in Cᵀu = rhs, where C is banded and in echelon form."""

import numpy as np

from cvxreg.formulation.term import Term
from cvxreg.linalg.banded import BandedRows
from cvxreg.support.arrays import Array
from cvxreg.support.jit import kernel

# Room for the constant in polynomial growth; exponential growth soon exceeds it.
_GROWTH_MARGIN = 1e3


def is_stable(term: Term) -> bool:
    """Whether recurrences along the rows grow no faster than a power of n, as differences do."""
    rows = BandedRows([term.matrix.explicit])
    u = substitute(rows.starts, rows.windows, np.cos(np.arange(term.width)))
    limit = _GROWTH_MARGIN * float(term.width) ** max(rows.windows.shape[1] - 2, 0)
    return bool((np.abs(u) <= limit / np.abs(rows.windows[:, 0])).all())


@kernel
def substitute(starts: Array, windows: Array, rhs: Array) -> Array:
    """The u with Cᵀu = rhs in the columns where C's rows start; `rhs` keeps the remainder."""
    u = np.empty(len(starts))
    for i in range(len(starts)):
        u[i] = rhs[starts[i]] / windows[i, 0]
        rhs[starts[i]] = 0
        for c in range(1, min(windows.shape[1], len(rhs) - starts[i])):
            rhs[starts[i] + c] -= u[i] * windows[i, c]
    return u
