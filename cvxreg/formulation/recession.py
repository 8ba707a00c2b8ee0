"""How a function grows far out along a direction s: the limit of h(r·s)/r."""

import numpy as np

from cvxreg.formulation.functions import ConvexSet, Function, GroupNorm, Interval
from cvxreg.formulation.functions.norms import Slopes


def recession(function: Function) -> list[Function]:
    """That limit as a sum of functions. It is the largest u·s over the duals u that h allows."""
    if isinstance(function, ConvexSet):
        return [function.recession()]
    if isinstance(function, GroupNorm):
        return [function]
    lower, upper = function.dual_box
    if (lower == upper).all():
        return [function]
    # A side on which the slope grows without limit is closed.
    closed = Interval(
        np.ones(len(lower)),
        np.where(np.isinf(lower), 0.0, -np.inf),
        np.where(np.isinf(upper), 0.0, np.inf),
    )
    parts: list[Function] = [closed] if np.isinf([lower, upper]).any() else []
    lower, upper = (
        np.where(np.isfinite(near), near, np.where(np.isfinite(far), far, 0.0))
        for near, far in ((lower, upper), (upper, lower))
    )
    return (
        [*parts, Slopes(np.ones(len(lower)), lower, upper)] if lower.any() or upper.any() else parts
    )
