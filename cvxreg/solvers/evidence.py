"""Proofs that a problem has no solution: each is a certified bound on an easier problem."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy import sparse

from cvxreg.certificate import Certificate
from cvxreg.formulation.functions import Squares
from cvxreg.formulation.problem import LOSS, Level, Problem
from cvxreg.formulation.recession import recession
from cvxreg.formulation.scaling import Scaled
from cvxreg.formulation.term import Term
from cvxreg.formulation.units import linear_costs
from cvxreg.support.arrays import EPS, widen

# Solves a problem until a certificate passes the test, or is optimal. Returns the best, or None.
Prover = Callable[[Problem, Callable[[Certificate], bool]], Certificate | None]

# In the scaled problem, a squared miss or a slope below this is no evidence of anything.
_NEGLIGIBLE = 1e-20


def constraints_conflict(problem: Problem, prove: Prover) -> bool:
    """Whether even the least total miss of the constraints, level aside, is proved positive."""
    if not any(term.is_constraint for term in problem.added):
        return False
    # A space's ties admit any values at the nodes, so they take no part in a conflict.
    scaled = Scaled(replace(problem, extras=problem.added, space=None, level=Level("lam", 0.0)))
    sets = [term for term in scaled.terms if term.is_constraint]
    rows = sum(term.rows for term in sets)
    misses = sparse.eye_array(rows, rows + scaled.width, k=scaled.width, format="csr")
    starts = np.cumsum([0, *(term.rows for term in sets)])
    relaxed = [
        replace(
            term, matrix=widen(term.matrix, misses.shape[1]) + misses[start : start + term.rows]
        )
        for term, start in zip(sets, starts, strict=False)
    ]
    loss = Term(Squares(np.ones(rows)), misses)
    # Its dual must be stationary to rounding, or a feasible point far away could be overlooked.
    least = Problem(loss, _ignored(loss), tuple(relaxed))
    return _proof_above(least, _NEGLIGIBLE, prove) is not None


def least_level(problem: Problem, prove: Prover) -> float | None:
    """The least t or residual that is possible, if the level is proved to be below it."""
    level = problem.level
    if level.bounded is None:
        return None
    sets = tuple(term for term in problem.extras if term.is_constraint)
    if level.bounded == LOSS:
        least = replace(problem, extras=sets, constant=0.0, level=Level("lam", 0.0))
    elif sets and problem.penalty.total_weight:
        least = Problem(
            problem.penalty,
            _ignored(problem.penalty),
            sets,
            conic=problem.conic,
            scales=problem.column_scales,
        )
    else:
        return None
    certificate = _proof_above(least, level.bound * (1 + 1e-12), prove)
    if certificate is None:
        return None
    return float(certificate.objective ** (0.5 if level.bounded == LOSS else 1))


def is_unbounded(problem: Problem, prove: Prover) -> bool:
    """Whether the problem is feasible and has a feasible direction of endless descent."""
    if problem.lower_bound > -math.inf:
        return False
    scaled = Scaled(problem)
    # The weakest slope that the loss does not hold is raised to 1, so that it can be seen.
    costs = linear_costs(
        Problem(scaled.terms[LOSS], _ignored(scaled.terms[LOSS]), tuple(scaled.terms[2:]))
    )
    is_loose = (costs > EPS * costs.max()) & (scaled.terms[LOSS].column_norms == 0)
    weakest = costs.min(where=is_loose, initial=1.0)
    slopes = []
    for position, term in enumerate(scaled.terms):
        far = recession(term.function.zero_set() if position == scaled.bounded else term.function)
        slopes += [
            Term(function, sparse.csr_array(term.matrix)).times(1 / weakest) for function in far
        ]
    length = Term(Squares(np.ones(scaled.width)))
    steepest = Problem(length, _ignored(length), tuple(slopes), conic=problem.conic)
    descent = prove(steepest, lambda found: abs(found.objective) < 1e-12)
    if descent is None or not descent.ok or descent.objective > -1e-12:
        return False
    sets = tuple(term for term in problem.extras if term.is_constraint)
    feasible = prove(replace(problem, extras=sets), lambda found: found.verdict != "violated")
    return feasible is not None and feasible.verdict != "violated"


def _proof_above(problem: Problem, value: float, prove: Prover) -> Certificate | None:
    """A certificate that the optimum exceeds the value; the search ends once a point is below."""
    found = prove(problem, lambda found: found.objective <= value)
    return found if found is not None and found.lower_bound - found.allowance > value else None


def _ignored(like: Term) -> Term:
    return Term(Squares(np.zeros(like.width)))
