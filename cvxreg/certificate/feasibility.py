"""How far a point breaks its constraints, relative to the size of their own terms."""

import math

import numpy as np

from cvxreg.arrays import EPS, reciprocal
from cvxreg.certificate.duality import Point
from cvxreg.formulation.functions import ConvexSet
from cvxreg.formulation.problem import PENALTY


def violation(point: Point) -> float:
    """The worst relative violation beyond rounding; 0 for a feasible point."""
    problem = point.problem
    worst = _level_violation(point)
    for position, (term, s) in enumerate(zip(problem.terms, point.images, strict=True)):
        if not isinstance(term.function, ConvexSet):
            continue
        nearest = term.function.project(s)
        distance = np.abs(s - nearest)
        if not distance.any():
            continue
        sizes = term.magnitude(point.sizes, point.intercept) + np.abs(nearest)
        sizes = term.function.row_units(sizes)
        if position == PENALTY:
            # t = 0 has no size to be relative to: it demands zeros, exact ones where it can.
            rounding = 0 if term.matrix is None else 4 * EPS * sizes
            worst = max(worst, float((distance > rounding).any()))
        else:
            worst = max(worst, float((distance * reciprocal(sizes)).max()) - 4 * EPS)
    return worst


def _level_violation(point: Point) -> float:
    level = point.problem.level
    if level.bounded is None or point.values[level.bounded] <= level.bound:
        return 0.0
    value = max(point.values[level.bounded] - 4 * point.roundings[level.bounded], 0.0)
    return max((math.sqrt(value) if level.form == "residual" else value) / level.value - 1, 0.0)
