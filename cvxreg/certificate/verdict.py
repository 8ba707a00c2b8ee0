"""The Certificate, and the rules that turn a gap and a violation into a verdict."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from cvxreg.certificate.conic import ConicDualPoint
from cvxreg.certificate.duality import DualPoint
from cvxreg.certificate.feasibility import violation
from cvxreg.certificate.point import Point
from cvxreg.formulation.problem import Candidate, Problem
from cvxreg.support.arrays import Array, Scalar

SOLVE_TOL = 1e-9
VERIFY_TOL = 1e-7

Verdict: TypeAlias = Literal["optimal", "suboptimal", "violated", "undecided"]


class Finding(NamedTuple):
    cause: str | None = None
    diagnosis: str | None = None
    implied_lam: float | None = None


@dataclass(frozen=True)
class Certificate:
    """What is proved about one point. It is true only if the verdict is "optimal".

    Attributes:
        verdict: "optimal" if the point is feasible and gap ≤ tol·objective + allowance;
            "suboptimal" if a feasible point in hand is better by more than that; "violated" if it
            breaks a constraint by more than tol; otherwise "undecided".
        objective: at the point.
        gap: an upper bound on the objective minus the optimum.
        allowance: the gap that float64 rounding can leave at the optimum itself.
        violation: the worst constraint violation, relative to the size of that constraint's terms.
        tol: the relative gap and violation that were allowed.
        basis: "data" if checked on the user's own data, "conic" if partly on CVXPY's cone program.
        exact: from verify(exact=True), the lower bound and the objective as fractions.
        investigate: works out `diagnosis`, `cause` and `implied_lam` when one is first read.

    Examples:
        >>> import cvxreg as cr
        >>> certificate = cr.lasso(None, [3, 0.5], lam=2).verify([1, 0])
        >>> certificate.verdict, certificate.objective, round(certificate.lower_bound, 3)
        ('suboptimal', 6.25, 5.25)
    """

    verdict: Verdict
    objective: float
    gap: float
    allowance: float
    violation: float
    tol: float
    basis: Literal["data", "conic"]

    exact: tuple[Fraction, Fraction] | None = field(default=None, repr=False)
    # A diagnosis solves many problems, so it waits until it is asked for.
    investigate: Callable[[], Finding] = field(default=Finding, repr=False, compare=False)

    @property
    def diagnosis(self) -> str | None:
        """For an answer that `verify` did not find optimal: the likely cause, in a sentence."""
        return self._finding.diagnosis

    @property
    def cause(self) -> str | None:
        """The diagnosis as a short fixed name, such as "lam" or "missing_intercept"."""
        return self._finding.cause

    @property
    def implied_lam(self) -> float | None:
        """The other lam for which the answer is proved optimal, if the diagnosis found one."""
        return self._finding.implied_lam

    @cached_property
    def _finding(self) -> Finding:
        return self.investigate()

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_finding": self._finding, "investigate": Finding}

    @property
    def ok(self) -> bool:
        """Whether the verdict is "optimal"."""
        return self.verdict == "optimal"

    @property
    def lower_bound(self) -> float:
        """No feasible point has a lower objective."""
        return self.objective - self.gap

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        return (
            f"{self.verdict}: objective {self.objective:.10g}, gap {self.gap:.1e} (allowance "
            f"{self.allowance:.1e}), violation {self.violation:.1e}, basis {self.basis}"
        ) + (f". {self.diagnosis}" if self.diagnosis else "")


@np.errstate(over="ignore", invalid="ignore")
def certify(
    problem: Problem, candidate: Candidate, tol: float, answer: tuple[Array, float] | None = None
) -> Certificate:
    """Judge the candidate by its own duals, or judge another `answer` (w, intercept) by them."""
    problem = problem.hardened()
    reference = Point(problem, candidate.w, candidate.intercept)
    point = reference if answer is None else Point(problem, *answer)
    dual = (ConicDualPoint if problem.conic else DualPoint)(reference, candidate, tol)
    (certificate,) = judge_point(point, dual)
    if certificate.verdict == "undecided" and answer is not None:
        margin = tol * point.scale + certificate.allowance + _doubt(point) + _doubt(reference)
        if point.cost - reference.cost > margin and violation(reference) <= min(tol, SOLVE_TOL):
            return replace(certificate, verdict="suboptimal")
        # However small its violation looks beside its terms, no feasible point is below the bound.
        if certificate.violation > 0 and point.cost < reference.cost - dual.gap(reference) - margin:
            return replace(certificate, verdict="violated")
    return certificate


def judge_point(point: Point, dual: DualPoint, charge: Scalar = 0.0) -> list[Certificate]:
    """A certificate for the point, or for each of a stack. `charge` is added to the gap."""
    problem, tol = point.problem, dual.tol
    broken = violation(point)
    gap = dual.gap(point, broken <= 0) + charge
    columns = point.cost + problem.constant, point.scale, broken, gap, dual.allowance()
    is_stack = point.w.ndim > 1
    rows = (
        np.transpose(np.broadcast_arrays(*columns)).tolist() if is_stack else [map(float, columns)]
    )
    basis: Literal["data", "conic"] = "conic" if problem.conic else "data"
    found = []
    for objective, scale, broken, gap, allowance in rows:
        is_proved = gap <= tol * scale + allowance < math.inf and broken <= tol
        verdict: Verdict = "optimal" if is_proved else "violated" if broken > tol else "undecided"
        gap = math.inf if math.isnan(gap) else gap
        found.append(Certificate(verdict, objective, gap, allowance, broken, tol, basis))
    return found


def _doubt(point: Point) -> float:
    """How far the point's objective may be from its true value."""
    roundings = point.problem.costs({name: part.rounding for name, part in point.parts.items()})
    return float(sum(roundings.values()) + point.conic_rounding + point.misreading(0.0))
