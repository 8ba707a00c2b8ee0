"""The columns on which an inner solver works, and how they grow (Johnson and Guestrin, 2015)."""

import numpy as np

from cvxreg.linalg.design import Design
from cvxreg.solvers.composite.inner import InnerSolver, Penalty
from cvxreg.solvers.levels import StalledError
from cvxreg.support.arrays import Array

_FIRST_COLUMNS = 64
# Beyond this share of tall data's columns, the whole Gram matrix is cheaper than a copy of them.
_CROWDED = 0.6
# With this many times more columns than rows, a pass over them costs more than a larger Gram.
_WIDE = 4
# Taking the columns out again pays once this share of them is idle.
_IDLE = 0.15
# A Gram matrix of this side takes 300 MB.
_LARGEST_GRAM = 6000
_NO_COLUMNS = Design(np.empty((0, 0)))


def most_violated(scores: Array, room: int) -> Array:
    """The positions of about `room` of the highest positive scores. Equal scores stay together."""
    new = (scores > 0).nonzero()[0]
    return new[scores[new] >= np.partition(scores[new], -room)[-room]] if len(new) > room else new


class WorkingSet:
    """`columns` and `penalty` are those of the variables in `index`, in that order."""

    def __init__(self, design: Design, whole_penalty: Penalty) -> None:
        self._design, self.whole_penalty = design, whole_penalty
        self.index = np.empty(0, dtype=np.int64)
        self.columns: Design | None = None
        self.penalty: Penalty = whole_penalty
        self.solver: InnerSolver = whole_penalty.solver(_NO_COLUMNS)()
        self._curvature: tuple[Array, Array | None] | None = None

    @property
    def is_whole(self) -> bool:
        return len(self.index) == self._design.shape[1]

    @property
    def is_cheap(self) -> bool:
        """Whether the Gram matrix of all columns costs next to nothing."""
        is_at_hand = self._design.has_gram and self._curvature is None
        return is_at_hand or self._design.shape[1] <= _FIRST_COLUMNS

    def grow(self, scores: Array, support: int, generous: bool = False) -> None:
        """Add the variables of the highest positive scores. `support` counts those not at rest."""
        (rows, width), known = self._design.shape, len(self.index)
        if self.is_cheap:
            self.admit(None)
            return
        scores[self.index] = 0
        room = max(_FIRST_COLUMNS * (2 if width > _WIDE * rows else 1), support)
        new = most_violated(scores, room * (4 if generous or self._design.is_sparse else 1))
        if new.size:
            is_crowded = width <= rows and known + len(new) > _CROWDED * width
            self.admit(None if is_crowded else new)

    def admit(self, new: Array | None) -> None:
        """Put these variables in; None stands for all."""
        if new is None:
            self.solver.renumber(self.index)
            self.index, self.columns = np.arange(self._design.shape[1]), self._design
        else:
            self.columns = self._design.take(new, self.columns)
            self.index = np.concatenate([self.index, new])
        self.penalty = self.whole_penalty if new is None else self.whole_penalty.on(self.index)
        self._load()

    def prune(self, is_wanted: Array) -> None:
        """Let the other variables go, if they are many."""
        is_kept = is_wanted[self.index]
        is_kept[self.solver.in_use] = True
        if is_kept.any() and np.count_nonzero(~is_kept) > max(_FIRST_COLUMNS, _IDLE * len(is_kept)):
            kept, self.index, self.columns = self.index[is_kept], self.index[:0], None
            self.solver.keep(is_kept)
            self.admit(kept)

    def reweigh(self, curvatures: Array, intercept: Array | None) -> None:
        """From now on the solver sees the data's rows with these weights: `Design.reweighted`."""
        self._curvature = curvatures, intercept
        self.solver.reweigh()
        self._load()

    def _load(self) -> None:
        if (columns := self.columns) is None:
            return
        if not isinstance(self.solver, kind := self.penalty.solver(columns)):
            self.solver = kind()
        if self.solver.shares_work and len(self.index) > _LARGEST_GRAM and not self.is_whole:
            raise StalledError
        curvature = self._curvature
        self.solver.extend(columns if curvature is None else columns.reweighted(*curvature))
