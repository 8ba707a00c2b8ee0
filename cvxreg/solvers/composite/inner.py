"""A block-separable penalty, and the solver that minimises it with squares on a working set.

The objective is halved here: ½‖Aw − c‖² + ½·penalty. `gradient` is always Aᵀ(c − Aw), its descent
direction.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from cvxreg.linalg.design import Design
from cvxreg.support.arrays import Array
from cvxreg.support.caching import cached_property

# The rows of a `profile`, which has a column for each variable. Below its kink, a variable's cost
# has the slope LEFT + lam·LEFT_RATE, and above it RIGHT + lam·RIGHT_RATE.
KINK, LOWER, UPPER, LEFT, RIGHT, LEFT_RATE, RIGHT_RATE = range(7)


@dataclass(frozen=True, eq=False)
class Penalty(ABC):
    """Each variable has a kink and bounds. A subclass may add a cost on blocks of them."""

    profile: Array

    @cached_property
    def rest(self) -> Array:
        """Where the variables stay while they are outside the working set."""
        return self.clip(self.profile[KINK])

    def clip(self, w: Array) -> Array:
        return np.asarray(np.minimum(np.maximum(w, self.profile[LOWER]), self.profile[UPPER]))

    def half_slopes(self, lam: float) -> Array:
        """A row for the left of each kink, and one for the right."""
        return np.asarray(0.5 * (self.profile[LEFT : RIGHT + 1] + lam * self.profile[LEFT_RATE:]))

    @property
    @abstractmethod
    def rates(self) -> Array:
        """For each variable, the violation that a unit of lam removes while it rests."""

    @abstractmethod
    def violations(self, gradients: Array, w: Array, lams: Array) -> Array:
        """For each level and variable, how far it is from optimal. A block shares one value."""

    def block_sizes(self, sizes: Array) -> Array:
        """Sizes of the gradient's entries, as sizes of the violations."""
        return sizes

    @abstractmethod
    def on(self, index: Array) -> "Penalty":
        """The penalty of these variables, which are whole blocks."""

    def loosened(self, is_loose: bool) -> "Penalty":
        """With violations that only the gap has to tolerate, and not the coefficients."""
        return self

    @abstractmethod
    def solver(self, columns: Design) -> type["InnerSolver"]:
        """The inner solver that suits these columns."""


class InnerSolver(ABC):
    # The method that the engine is known by when it uses this solver.
    name: str
    # Whether a level costs little once the working set is there.
    shares_work = True

    def __init__(self) -> None:
        # It has room to grow: `size` says how much of it is in use.
        self.gram, self.size = np.empty((0, 0)), 0

    def extend(self, columns: Design) -> None:
        """Take on the columns that were appended since the last call."""
        self.gram, self.size = columns.extend_gram(self.gram, self.size), columns.shape[1]

    def renumber(self, index: Array) -> None:
        """Each variable j moves to position index[j]; `extend` then supplies all the columns."""
        self.size = 0

    def keep(self, is_kept: Array) -> None:
        """The other variables leave."""
        kept = np.flatnonzero(is_kept[: self.size])
        self.gram, self.size = self.gram[kept].take(kept, axis=1), len(kept)

    @property
    def in_use(self) -> Array:
        """Variables that must not leave, even if they are at rest."""
        return np.empty(0, dtype=np.int64)

    def reweigh(self) -> None:
        """The rows change their weights; `extend` then supplies all the columns."""
        self.size = 0

    def trace(
        self,
        gradient: Array,
        w: Array,
        penalty: Penalty,
        lams: Array,
        slack: Array,
        residual: Array,
    ) -> tuple[Array, Array]:
        """For each level in turn: the optimum, and the step from w to it, unrounded by w.

        A variable may be violated by its `slack`. The arguments are changed in place.
        """
        ws, steps = np.empty((2, len(lams), len(w)))
        for i, lam in enumerate(lams.tolist()):
            steps[i], ws[i] = self.settle(gradient, w, penalty, lam, slack, residual), w
        return ws, np.cumsum(steps, axis=0)

    def settle(
        self, gradient: Array, w: Array, penalty: Penalty, lam: float, slack: Array, residual: Array
    ) -> Array:
        """Move w and the gradient, in place, to the optimum at one level. Returns the step."""
        return np.asarray(self.trace(gradient, w, penalty, np.array([lam]), slack, residual)[1][0])
