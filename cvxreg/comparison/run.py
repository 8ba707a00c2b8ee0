"""The record of one method on one problem."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from cvxreg.certificate import Certificate
from cvxreg.inputs.naming import Names
from cvxreg.support.arrays import Array

Status: TypeAlias = Literal["solved", "too_large", "time_limit", "stalled"]


@dataclass(frozen=True, eq=False)
class Round:
    """One QP of the sign-set method.

    Attributes:
        cut: the sign vector that was added before it; None at first.
        w: its answer.
        l1_norm: ‖w‖₁.
        objective: a lower bound on the optimum, which rises from round to round.
    """

    cut: Array | None
    w: Array
    l1_norm: float
    objective: float


@dataclass(frozen=True, eq=False)
class Run:
    """One method's result in a `Comparison`.

    `w`, `intercept`, `certificate` and `distance` are None if the method gave no point.

    Attributes:
        status: "solved", "too_large", "time_limit" or "stalled".
        constraints: the inequality rows, counted exactly, whether or not they were built.
        variables: those of the formulation.
        nonzeros: the entries in the inequality rows.
        qp_solves: how many QPs were solved.
        seconds: building and solving, not checking.
        solve_seconds: the solver's part of that.
        w: the coefficients.
        intercept: the best one for w.
        certificate: what is proved about w.
        distance: the largest difference from the certified w, over that w's largest entry.
        bytes: for the polyhedron, the memory that its rows need.
        peak_active: for the warm sign set, the most cuts that were active at once.
        method: its name.
        problem: the penalty and the form that it solved, such as "lasso, t".
        names: of the columns, if they have any.
        history: for the sign sets, each round.

    Examples:
        >>> import cvxreg as cr
        >>> run = cr.compare(None, [3, 2], t=3, methods="sign_set")["sign_set"]
        >>> run.w.round(3), run.verdict, [round(each.l1_norm) for each in run.history]
        (array([2., 1.]), 'optimal', [5, 3])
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
    names: Names | None = field(default=None, repr=False)
    history: tuple[Round, ...] = field(default=(), repr=False)

    @property
    def objective(self) -> float | None:
        """At w, or None if there is no point."""
        return None if self.certificate is None else self.certificate.objective

    @property
    def verdict(self) -> str | None:
        """The certificate's, or None if there is no point."""
        return None if self.certificate is None else self.certificate.verdict
