"""Name a smallest set of the user's constraints that cannot hold together."""

from collections.abc import Callable

import cvxpy as cp

from cvxreg.errors import InfeasibleError
from cvxreg.formulation.problem import Problem
from cvxreg.solvers import evidence
from cvxreg.solvers.driver import prove
from cvxreg.support.work import TimeLimitReached
from cvxreg.translation.additions import Additions, Translation
from cvxreg.translation.checks import describe

Constraints = tuple[cp.Constraint, ...]


def name_conflict(
    error: InfeasibleError, base: Problem, w: cp.Variable, additions: Additions
) -> InfeasibleError:
    """The error again, with the constraints without any one of which its proof would fail."""

    def conflicts(constraints: Constraints) -> bool:
        problem = Translation(base, w, Additions((), constraints)).problem
        if error.conflict:
            return evidence.least_level(problem, prove) is not None
        return evidence.constraints_conflict(problem, prove)

    try:
        if not additions.constraints or conflicts(()):
            return error
        is_explained = conflicts(additions.constraints)
        needed = _needed((), additions.constraints, conflicts) if is_explained else ()
    except TimeLimitReached:
        return error
    if needed:
        names = tuple(map(describe, needed))
    else:
        domains = (f"the domain of {describe(term)}" for term in additions.terms if term.domain)
        names = (*map(describe, additions.constraints), *domains)
    return InfeasibleError(
        f"{error} In conflict: {'; '.join(error.conflict + names)}. Relax or remove one of these.",
        error.conflict + names,
    )


def _needed(
    given: Constraints, suspects: Constraints, conflicts: Callable[[Constraints], bool]
) -> Constraints:
    """The suspects that are needed for a conflict beside `given`, by halving (QuickXplain)."""
    if len(suspects) == 1:
        return suspects
    first = suspects[: len(suspects) // 2]
    second = suspects[len(suspects) // 2 :]
    if conflicts(given + first):
        return _needed(given, first, conflicts)
    later = _needed(given + first, second, conflicts)
    return later if conflicts(given + later) else _needed(given + later, first, conflicts) + later
