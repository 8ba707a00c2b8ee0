"""What the driver needs of an algorithm. An engine proposes; the certificate decides."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import NamedTuple

from cvxreg.formulation.problem import Candidate, Level, Problem
from cvxreg.formulation.structure import Structure
from cvxreg.solvers import levels
from cvxreg.support.arrays import Array


class Settings(NamedTuple):
    """What an engine is told beside the problem.

    tol: the relative gap that the certificate will ask for.
    many_levels: whether work that serves every level will pay.
    start: coefficients that are likely to be near the answer.
    subsolve: the driver's best candidate for another problem, if it finds one.
    """

    tol: float
    many_levels: bool = False
    start: Array | None = None
    subsolve: Callable[[Problem], Candidate | None] = lambda _: None


class Engine(ABC):
    """Solves one problem at one level after another, and keeps its state between them."""

    # The method that it is known by until it has a candidate.
    name: str
    # Whether `path` gives stacks.
    traces_paths = False

    def __init__(self, structure: Structure, settings: Settings) -> None:
        self.structure, self.problem, self.settings = structure, structure.problem, settings

    @staticmethod
    @abstractmethod
    def suits(structure: Structure) -> bool:
        """Whether it takes problems of this structure."""

    @abstractmethod
    def solve(self, lam: float) -> Candidate:
        """For `problem.penalised(lam)`. Raises StalledError if it cannot make progress."""

    def candidates(self, level: Level) -> Iterator[Candidate]:
        """For the problem at this level. The bounded forms are a search over lam."""
        return levels.search(self.problem.at(*level), self)

    def path(self, lams: Array) -> Candidate | None:
        """A stack for these positive, descending lams, if that is faster than one at a time."""
        return None

    def at_zero_penalty(self) -> Candidate | None:
        """The best fit among those with a penalty of 0, if the engine can find it."""
        return None

    def first_guess(self) -> float:
        """The lam from which to search."""
        return levels.typical_lam(self.problem)

    def latest(self, lam: float) -> Candidate | None:
        """The point that it had reached when it was stopped, if it keeps one."""
        return None
