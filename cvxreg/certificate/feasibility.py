"""How far a point breaks its constraints, relative to the size of their own terms."""

import math

import numpy as np

from cvxreg.arrays import EPS, Array, reciprocal
from cvxreg.certificate.duality import Point
from cvxreg.formulation.functions import ConvexSet
from cvxreg.formulation.problem import LOSS, PENALTY
from cvxreg.formulation.term import Term


def violation(point: Point) -> float:
    """The worst relative violation beyond rounding; 0 for a feasible point."""
    problem = point.problem
    worst = _level_violation(point)
    for position, (term, s) in enumerate(zip(problem.terms, point.images, strict=True)):
        if not isinstance(term.function, ConvexSet):
            continue
        nearest = term.function.project(s)
        distance = np.abs(s - nearest)
        if (distance <= point.noises[position] * (term.matrix is not None)).all():
            continue
        rounding = 4 * EPS * _row_sizes(term, point, point.sizes, nearest)
        if position == PENALTY:
            # t = 0 has no size to be relative to: it demands zeros, exact ones where it can.
            worst = max(worst, float((distance > (0 if term.matrix is None else rounding)).any()))
        else:
            # Measured by its own terms alone, w ≥ 0 would be wholly violated by −1e-12. So an
            # entry counts at least at the size at which it would double the residual.
            misfit = math.sqrt(problem.loss.function.weights @ point.images[LOSS] ** 2)
            sizes = _row_sizes(term, point, point.raised(misfit), nearest)
            worst = max(worst, float(((distance - rounding) * reciprocal(sizes)).max()))
    return worst


def _row_sizes(term: Term, point: Point, w: Array, nearest: Array) -> Array:
    return term.function.row_units(term.magnitude(w, point.intercept) + np.abs(nearest))


def _level_violation(point: Point) -> float:
    level = point.problem.level
    if level.bounded is None or point.values[level.bounded] <= level.bound:
        return 0.0
    value = max(point.values[level.bounded] - 4 * point.roundings[level.bounded], 0.0)
    return max((math.sqrt(value) if level.form == "residual" else value) / level.value - 1, 0.0)
