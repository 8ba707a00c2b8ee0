"""Problems that a faulty solver may have solved in place of the one that it was given."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import cvxpy as cp
import numpy as np

from cvxreg.formulation.problem import LOSS, PENALTY, Problem
from cvxreg.formulation.term import Term
from cvxreg.linalg.maps import by_columns
from cvxreg.solvers.curvature import best_intercept
from cvxreg.support.arrays import Array
from cvxreg.translation.additions import Additions, Translation
from cvxreg.translation.checks import describe
from cvxreg.verification.judge import reference

_MOST_OMISSIONS = 8


class Suspect(NamedTuple):
    """If (w, intercept) is optimal for `problem`, then the answer is optimal `claim`."""

    cause: str
    claim: str
    problem: Problem
    w: Array
    intercept: float | None


def suspects(problem: Problem, w: Array, intercept: float | None) -> Iterator[Suspect]:
    yield from _intercepts(problem, w, intercept)
    yield from _weights(problem, w, intercept)
    yield from _standardised(problem, w)
    if problem.penalty.offset is not None:
        plain = replace(problem, penalty=replace(problem.penalty, offset=None))
        yield Suspect("ignored_prior", "if the prior is ignored", plain, w, intercept)
    if problem.added and not problem.conic:
        bare = problem.bare(problem.loss).at(*problem.level)
        yield Suspect("ignored_term", "without any added term or constraint", bare, w, intercept)
    if w.any():
        yield Suspect("sign", "once its sign is flipped", problem, -w, None)


def omissions(
    base: Problem, variable: cp.Variable, additions: Additions, w: Array, intercept: float | None
) -> list[Suspect]:
    """The problem without each of the user's constraints and terms, and without all constraints."""
    terms, constraints = additions.terms, additions.constraints
    lacking = []
    for item in additions.items[:_MOST_OMISSIONS]:
        kind = "constraint" if isinstance(item, cp.Constraint) else "term"
        rest = Additions(
            *(tuple(x for x in group if x is not item) for group in (terms, constraints))
        )
        lacking.append((f"ignored_{kind}", f"without the {kind} {describe(item)}", rest))
    if len(constraints) > 1:
        lacking.append(("ignored_constraint", "without the constraints", Additions(terms)))
    return [
        Suspect(cause, claim, Translation(base, variable, rest).problem, w, intercept)
        for cause, claim, rest in lacking
    ]


def wrong_intercept(problem: Problem, w: Array, intercept: float | None) -> Iterator[Suspect]:
    if problem.loss.intercept and intercept is not None:
        best = best_intercept(problem.loss, w)
        claim = f"in w, but the intercept should be {best:.6g}, not {intercept:.6g}"
        yield Suspect("wrong_intercept", claim, problem, w, None)


def _intercepts(problem: Problem, w: Array, intercept: float | None) -> Iterator[Suspect]:
    loss, penalty = problem.loss, problem.penalty
    toggled = replace(problem, loss=replace(loss, intercept=not loss.intercept))
    if not loss.intercept:
        claim = "with an intercept, or on centred data, but this model has none"
        yield Suspect("extra_intercept", claim, toggled, w, None)
        return
    if not intercept:
        yield Suspect("missing_intercept", "for the model without its intercept", toggled, w, 0.0)
    if penalty.matrix.is_exact and penalty.function.separable and not problem.extras:
        data = replace(loss, intercept=False).data
        X = data.written_out(np.arange(loss.width), np.ones(loss.width), 1.0)
        function = penalty.function.subset(np.append(np.arange(loss.width), 0))
        function = replace(function, weights=np.append(penalty.function.weights, 1))
        padded = Term(function, offset=np.append(penalty.target, 0))
        with_ones = Term(loss.function, by_columns(X.explicit), loss.offset)
        wider = Problem(with_ones, padded, level=problem.level)
        b = reference(wider, 1e-9).w[-1] if intercept is None else intercept
        claim = "if the intercept is penalised like a coefficient"
        yield Suspect("penalised_intercept", claim, wider, np.append(w, b), 0.0)
    yield from wrong_intercept(problem, w, intercept)


def _weights(problem: Problem, w: Array, intercept: float | None) -> Iterator[Suspect]:
    for name, which in ((LOSS, "the sample weights"), (PENALTY, "the penalty weights")):
        weights = problem.terms[name].function.weights
        if np.ptp(weights) > 0 and (name == LOSS or problem.space is None):
            also = ", or standardising," if name == PENALTY else ""
            for cause, claim, used in (
                ("ignored_weights", f"if {which}{also} are ignored", np.ones(len(weights))),
                ("squared_weights", f"if {which} are squared", weights**2),
            ):
                yield Suspect(cause, claim, _reweighted(problem, name, used), w, intercept)


def _standardised(problem: Problem, w: Array) -> Iterator[Suspect]:
    loss, penalty = problem.loss, problem.penalty
    is_on_each = penalty.matrix.is_exact and penalty.function.separable
    if not is_on_each or problem.space or loss.rows < 2:
        return
    norms = loss.data.centred_norms
    norms = np.where(norms > 0, norms, np.sqrt(loss.data.total_weight))
    for name, divisor in (
        ("standardised columns", loss.data.total_weight),
        ("standardised columns (divisor n - 1)", loss.data.total_weight * (1 - 1 / loss.rows)),
        ("standardised columns (of norm 1)", 1.0),
    ):
        scales = norms / np.sqrt(divisor)
        scaled = problem.with_function(PENALTY, penalty.function.rescaled(scales, 1))
        yield Suspect("standardised", f"for {name}", scaled, w, None)
        claim = f"for {name}, and was not converted back to your units"
        yield Suspect("standardised", claim, scaled, w / scales, None)


def _reweighted(problem: Problem, name: str, weights: Array) -> Problem:
    function = replace(problem.terms[name].function, weights=weights)
    return problem.with_function(name, function)
