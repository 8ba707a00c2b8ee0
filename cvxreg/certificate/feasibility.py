"""How far a point breaks its constraints, relative to the size of their own terms."""

import math

import numpy as np

from cvxreg.certificate.point import Point
from cvxreg.formulation.functions import ConvexSet
from cvxreg.formulation.functions.cones import Cone
from cvxreg.formulation.problem import PENALTY
from cvxreg.formulation.term import Term
from cvxreg.formulation.units import row_units
from cvxreg.support.arrays import EPS, Array, reciprocal


def violation(point: Point) -> float:
    """The worst relative violation beyond rounding; 0 for a feasible point."""
    problem = point.problem
    worst, stood_for = _level_violation(point), set[Term]()
    for source, evaluation in point.written.items():
        worst = max(
            worst, evaluation.violation(point.shown(point.sizes), point.shown(point.tolerant_sizes))
        )
        stood_for.update(source.terms if source.is_cone_program else ())
    for position, (term, s) in enumerate(zip(problem.terms, point.images, strict=True)):
        if not isinstance(term.function, ConvexSet) or term in stood_for:
            continue
        if isinstance(term.function, Cone):
            change = term.function.row_change(row_units(term.function, term.magnitude(point.sizes)))
            worst = max(worst, float(np.abs(term.function.clip(change @ s)).max()))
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
            sizes = _row_sizes(term, point, point.tolerant_sizes, nearest)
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
