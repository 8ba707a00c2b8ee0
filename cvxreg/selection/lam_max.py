"""The least lam at which the penalty vanishes."""

import math

from cvxreg.errors import InfeasibleError
from cvxreg.formulation.problem import Level
from cvxreg.solvers.driver import Driver

# The search for a lam below lam_max: its step, their number, and the least penalty that is not 0.
_STEP, _STEPS, _LEAST_SHARE = 4, 12, 1e-10
# At this share of such a penalty, t is within the first linear piece of the path.
_SMALL_T = 1e-5


def lam_max(driver: Driver) -> float:
    """The multiplier of t = 0; inf if no finite lam makes the penalty vanish."""
    problem, structure = driver.problem, driver.structure
    if not problem.penalty.function.sparsifies:
        return math.inf
    try:
        lam = float(driver.solve(Level("t", 0.0)).candidate.lam)
    except InfeasibleError as error:
        if not error.conflict:
            raise
        return math.inf
    others = (problem.loss, *problem.extras.values())
    is_smooth = not any(term.is_constraint or term.function.sparsifies for term in others)
    # Bounds and kinks on single coefficients take all that they can, and leave the least to lam.
    on_w = all(term.on_coefficients for term in problem.regularisers.values())
    is_separate = on_w and structure.loss != "kink" and driver.first_engine.traces_paths
    if lam == 0 or is_separate or (is_smooth and problem.penalty.matrix.is_staircase):
        return lam
    return _least_multiplier(driver, lam)


def _least_multiplier(driver: Driver, lam: float) -> float:
    """Where t = 0 has many multipliers, the least is the limit of those of small t."""
    penalty, data = driver.problem.penalty, driver.problem.loss.data
    typical = penalty.function.value(penalty.magnitude(data.natural_size / data.column_scales))
    for _ in range(_STEPS):
        lam /= _STEP
        size = penalty.value(driver.solve(Level("lam", lam)).candidate.w)
        if size > _LEAST_SHARE * typical:
            near, far = (driver.solve(Level("t", share * _SMALL_T * size)) for share in (1, 2))
            return float(2 * near.candidate.lam - far.candidate.lam)
    return 0.0
