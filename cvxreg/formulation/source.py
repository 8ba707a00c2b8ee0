"""What the user wrote, beside the terms that were made from it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from cvxreg.formulation.term import Term
from cvxreg.support.arrays import Array


class Evaluation(ABC):
    """The user's own terms and constraints at one point. `sizes` are those of the variables."""

    # The sum of their terms, less the source's constant.
    cost: float

    @abstractmethod
    def rounding(self, sizes: Array) -> float:
        """How far rounding can have moved the cost."""

    @abstractmethod
    def violation(self, rounding_sizes: Array, sizes: Array) -> float:
        """The worst miss of a constraint beyond rounding, relative to the size of its terms."""


@dataclass(frozen=True, eq=False)
class Source(ABC):
    """`terms` are either our reading of it, or CVXPY's cone program for it.

    A cone program has variables of its own. It supplies a lower bound, and nothing else.
    """

    terms: tuple[Term, ...]
    is_cone_program: bool
    lower_bound: float

    @property
    @abstractmethod
    def other_entries(self) -> int:
        """How many entries the user's Variables beside w have."""

    @property
    @abstractmethod
    def has_constraints(self) -> bool:
        """Whether it can be violated."""

    @abstractmethod
    def evaluate(self, variables: Array, intercept: float) -> Evaluation:
        """`variables` are what the user calls w, and then all the others."""
