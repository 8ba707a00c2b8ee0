"""How a function grows far out along a direction s: the limit of h(r·s)/r."""

import numpy as np

from cvxreg.formulation.functions.base import Function
from cvxreg.formulation.functions.interval import Interval
from cvxreg.formulation.functions.norms import Slopes
from cvxreg.support.arrays import Array


def recession(function: Function) -> list[Function]:
    """That limit as a sum of functions. It is the largest u·s over the duals u that h allows."""
    lower, upper = function.dual_box
    if not function.separable or (lower == upper).all():  # a norm, a cone or a linear function
        return [function]
    # A side on which the slope grows without limit is closed.
    parts = [_closed(np.isinf(lower), np.isinf(upper))] if np.isinf([lower, upper]).any() else []
    lower, upper = (
        np.where(np.isfinite(near), near, np.where(np.isfinite(far), far, 0.0))
        for near, far in ((lower, upper), (upper, lower))
    )
    is_flat = not (lower.any() or upper.any())
    return parts if is_flat else [*parts, Slopes(np.ones(len(lower)), lower, upper)]


def level_directions(function: Function) -> Function:
    """The set of the s along which each row stays level or falls."""
    lower, upper = function.dual_box
    return _closed(lower < 0, upper > 0)


def _closed(below: Array, above: Array) -> Function:
    limits = np.where(below, 0.0, -np.inf), np.where(above, 0.0, np.inf)
    return Interval(np.ones(len(below)), *limits)
