"""Proofs that a problem has no solution: each is a certified bound on an easier problem."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Protocol

import numpy as np
from scipy import sparse

from cvxreg.certificate import Certificate
from cvxreg.errors import InfeasibleError, UnboundedError
from cvxreg.formulation.functions import Squares
from cvxreg.formulation.functions.recession import level_directions, recession
from cvxreg.formulation.problem import LOSS, Level, Problem
from cvxreg.formulation.scaling import Scaled
from cvxreg.formulation.term import Term
from cvxreg.formulation.units import linear_costs
from cvxreg.support.arrays import EPS, widen

# In the scaled problem, a squared violation and a squared slope below these are no evidence.
_NEGLIGIBLE_VIOLATION, _NEGLIGIBLE_SLOPE = 1e-20, 1e-12
# The least level must pass the one asked for by more than rounding.
_LEVEL_MARGIN = 1e-12


class Prover(Protocol):
    def __call__(
        self, problem: Problem, enough: Callable[[Certificate], bool], first: str | None = None
    ) -> Certificate | None:
        """Solve until a certificate is optimal or `enough`, starting with the solver `first`."""


def require_solvable(problem: Problem, prove: Prover) -> None:
    if constraints_conflict(problem, prove):
        raise InfeasibleError("The constraints cannot all hold.")
    if (least := least_level(problem, prove)) is not None:
        level = f"{problem.level.form}={problem.level.value:.10g}"
        raise InfeasibleError(
            f"{level} cannot be met: the least possible is {least:.10g}.", (level,)
        )
    if _is_unbounded(problem, prove):
        raise UnboundedError(
            "The objective falls without limit along a feasible direction. "
            "Add a constraint or a stronger penalty."
        )


def constraints_conflict(problem: Problem, prove: Prover) -> bool:
    """Whether the least total violation of the constraints, level aside, is proved positive."""
    if not any(term.is_constraint for term in problem.added.values()):
        return False
    # A space's continuity admits any values at the nodes, so it takes no part in a conflict.
    scaled = Scaled(replace(problem, extras=problem.added, space=None, level=Level("lam", 0.0)))
    sets = {name: term for name, term in scaled.terms.items() if term.is_constraint}
    rows, start = sum(term.rows for term in sets.values()), 0
    violations = sparse.eye_array(rows, rows + scaled.width, k=scaled.width, format="csr")
    relaxed = {}
    for name, term in sets.items():
        own = violations[start : (start := start + term.rows)]
        matrix = widen(term.matrix.explicit, own.shape[1]) + own
        relaxed[f"relaxed {name}"] = replace(term, matrix=matrix)
    loss = Term(Squares(np.ones(rows)), violations)
    least = Problem(loss, _ignored(loss), relaxed, conic=problem.conic)
    # It leaves most variables undetermined, which slows the engines.
    return _proof_above(least, _NEGLIGIBLE_VIOLATION, prove, "CLARABEL") is not None


def least_level(problem: Problem, prove: Prover) -> float | None:
    """The least t or residual that is possible, if the level is proved to be below it."""
    level, penalty, sets = problem.level, problem.penalty, problem.constraints
    if level.bounded == LOSS:
        least = replace(problem, extras=sets, constant=0.0, level=Level("lam", 0.0))
    elif level.bounded and sets and penalty.data.total_weight:
        least = Problem(
            penalty, _ignored(penalty), sets, conic=problem.conic, scales=problem.column_scales
        )
    else:
        return None
    certificate = _proof_above(least, level.bound * (1 + _LEVEL_MARGIN), prove)
    if certificate is None:
        return None
    return float(certificate.objective ** (0.5 if level.bounded == LOSS else 1))


def _is_unbounded(problem: Problem, prove: Prover) -> bool:
    """Whether the problem is feasible and has a feasible direction of endless descent."""
    if problem.lower_bound > -math.inf:
        return False
    scaled = Scaled(problem)
    loss = scaled.terms[LOSS]
    # The weakest slope that the loss does not hold is raised to 1, so that it can be seen.
    extras = {name: scaled.terms[name] for name in problem.extras}
    costs = linear_costs(Problem(loss, _ignored(loss), extras))
    is_unheld = (costs > EPS * costs.max()) & (loss.data.column_norms == 0)
    weakest = costs.min(where=is_unheld, initial=1.0)
    slopes = {}
    for name, term in scaled.terms.items():
        is_bounded = name == scaled.bounded
        far = [level_directions(term.function)] if is_bounded else recession(term.function)
        for i, function in enumerate(far):
            matrix = sparse.csr_array(term.matrix.explicit)
            slopes[f"{name} {i}"] = Term(function, matrix).times(1 / weakest)
    length = Term(Squares(np.ones(scaled.width)))
    steepest = Problem(length, _ignored(length), slopes, conic=problem.conic)
    descent = prove(steepest, lambda found: abs(found.objective) < _NEGLIGIBLE_SLOPE)
    if descent is None or not descent.ok or descent.objective > -_NEGLIGIBLE_SLOPE:
        return False
    costless = replace(problem, extras=problem.constraints)
    feasible = prove(costless, lambda found: found.verdict != "violated")
    return feasible is not None and feasible.verdict != "violated"


def _proof_above(
    problem: Problem, value: float, prove: Prover, first: str | None = None
) -> Certificate | None:
    """A certificate that the optimum exceeds the value; the search ends once a point is below."""
    found = prove(problem, lambda found: found.objective <= value, first)
    return found if found is not None and found.lower_bound - found.allowance > value else None


def _ignored(like: Term) -> Term:
    return Term(Squares(np.zeros(like.width)))
