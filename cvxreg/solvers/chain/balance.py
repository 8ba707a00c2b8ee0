"""The dual u of a banded term with independent rows C, from Cᵀu = pull."""

import numpy as np

from cvxreg.arrays import Array, reciprocal
from cvxreg.formulation.term import Term
from cvxreg.solvers.banded import BandedRows
from cvxreg.solvers.jit import kernel


class Balance:
    """By substitution, as suits differences; by least squares where that would blow up."""

    def __init__(self, term: Term, starts: Array, windows: Array) -> None:
        self._term, self._rows, self._triangle = term, (starts, windows), None
        growth = np.abs(_substitute(starts, windows, np.cos(np.arange(term.width))) * windows[:, 0])
        if not growth.max() <= 1e3 * float(term.width) ** (windows.shape[1] - 2):
            self._triangle = BandedRows([term.explicit.T]).factor(np.ones(term.width))

    def take(self, pull: Array) -> Array:
        """u. What it cannot balance stays in `pull`."""
        if (triangle := self._triangle) is None:
            return _substitute(*self._rows, pull)
        u = np.zeros(self._term.rows)
        for _ in range(2):
            half = triangle.solve_transposed(self._term.explicit @ pull)
            step = triangle.solve(reciprocal(triangle.pivots) * half)
            u += step
            pull -= self._term.adjoint(step)
        return u


@kernel
def _substitute(starts: Array, windows: Array, left: Array) -> Array:
    """The u with Cᵀu = left in the columns where C's rows start; `left` keeps the remainder."""
    u = np.empty(len(starts))
    for i in range(len(starts)):
        u[i] = left[starts[i]] / windows[i, 0]
        left[starts[i]] = 0
        for c in range(1, min(windows.shape[1], len(left) - starts[i])):
            left[starts[i] + c] -= u[i] * windows[i, c]
    return u
