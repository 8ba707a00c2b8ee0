"""The least lam at which the penalty vanishes."""

import math

from cvxreg.certificate import SOLVE_TOL
from cvxreg.errors import InfeasibleError
from cvxreg.formulation.problem import Problem
from cvxreg.solvers import route
from cvxreg.solvers.structure import is_staircase


def lam_max(problem: Problem) -> float:
    """The multiplier of t = 0; inf if no finite lam makes the penalty vanish."""
    if not problem.penalty.function.sparsifies:
        return math.inf
    try:
        lam = route.solve(problem.at("t", 0.0), SOLVE_TOL).candidate.lam
    except InfeasibleError as error:
        if not error.conflict:
            raise
        return math.inf
    smooth = not any(
        t.is_constraint or t.function.sparsifies for t in (problem.loss, *problem.extras)
    )
    if lam == 0 or (smooth and is_staircase(problem.penalty)):
        return lam
    return _least_multiplier(problem, lam)


def _least_multiplier(problem: Problem, lam: float) -> float:
    """Where t = 0 has many multipliers, the least is the limit of those of small t."""
    penalty, loss = problem.penalty, problem.loss
    typical = penalty.function.value(penalty.magnitude(loss.natural_size / loss.column_scales))
    for _ in range(12):
        lam /= 4
        w = route.solve(problem.at("lam", lam), SOLVE_TOL).candidate.w
        size = penalty.function.value(penalty.image(w))
        if size > 1e-10 * typical:
            near, far = (
                route.solve(problem.at("t", share * size), SOLVE_TOL) for share in (1e-5, 2e-5)
            )
            return 2 * near.candidate.lam - far.candidate.lam
    return 0.0
