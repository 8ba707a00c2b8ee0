"""The record of one method on one problem."""

from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from cvxreg.certificate import Certificate
from cvxreg.support.arrays import Array

Status: TypeAlias = Literal["solved", "too_large", "time_limit", "stalled"]


@dataclass(frozen=True, eq=False)
class Round:
    """One QP of the sign-set method: the cut added before it (None at first), and its answer.

    The objective is a lower bound on the optimum, and rises from round to round.
    """

    cut: Array | None
    w: Array
    l1_norm: float
    objective: float


@dataclass(frozen=True, eq=False)
class Run:
    """`constraints` counts inequality rows, exactly, whether or not they were built.

    nonzeros: the entries in those rows.
    seconds: building and solving, not checking; `solve_seconds` is the solver's part.
    peak_active: for the warm sign set, the most cuts that were active at once.
    distance: the largest difference from the certified w, over that w's largest entry.
    bytes: for the polyhedron, the memory that its rows need.
    w, intercept, certificate and distance are None if the method gave no point.
    """

    status: Status
    constraints: int | None
    variables: int
    nonzeros: int | None
    qp_solves: int = 0
    seconds: float = 0.0
    solve_seconds: float = 0.0
    w: Array | None = None
    intercept: float | None = None
    certificate: Certificate | None = None
    distance: float | None = None
    bytes: int | None = None
    peak_active: int | None = None
    method: str = ""
    problem: str = ""
    names: tuple[str, ...] | None = field(default=None, repr=False)
    history: tuple[Round, ...] = field(default=(), repr=False)

    @property
    def objective(self) -> float | None:
        return None if self.certificate is None else self.certificate.objective

    @property
    def verdict(self) -> str | None:
        return None if self.certificate is None else self.certificate.verdict
