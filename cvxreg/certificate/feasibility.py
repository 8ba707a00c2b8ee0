"""How far a point breaks its constraints, relative to the size of their own terms."""

import numpy as np

from cvxreg.certificate.point import Part, Point
from cvxreg.formulation.problem import PENALTY
from cvxreg.formulation.term import Term
from cvxreg.formulation.units import row_units
from cvxreg.support.arrays import EPS, Array, Scalar, reciprocal


def violation(point: Point) -> Scalar:
    """The worst relative violation beyond rounding; 0 for a feasible point."""
    worst, stood_for = _level_violation(point), set[Term]()
    for source in point.sources:
        if source.has_constraints:
            sizes = point.sizes, point.tolerant_sizes
            worst = np.maximum(worst, point.each(source, lambda at, *s: at.violation(*s), *sizes))
        stood_for.update(source.terms if source.is_cone_program else ())
    for name, part in point.parts.items():
        if part.term.is_constraint and part.term not in stood_for:
            worst = np.maximum(worst, _distance(point, part, is_exact=name == PENALTY))
    return worst


def _distance(point: Point, part: Part, is_exact: bool) -> Scalar:
    term, s, noise, columns = part
    function = term.function
    if not function.separable:
        change = function.row_change(row_units(function, term.magnitude(point.sizes)))
        return np.abs(function.clip(change @ s)).max()
    nearest = function.project(s)
    distance = np.abs(s - nearest)
    if (distance <= (0.0 if term.matrix.is_exact else noise)).all():
        return 0.0

    def row_sizes(w: Array) -> Array:
        return np.asarray(term.magnitude(w[..., columns], point.intercept) + np.abs(nearest))

    rounding = 4 * EPS * row_sizes(point.sizes)
    if is_exact:  # t = 0 has no size to be relative to: it demands zeros, exact ones where it can
        return float((distance > (0.0 if term.on_coefficients else rounding)).any())
    return ((distance - rounding) * reciprocal(row_sizes(point.tolerant_sizes))).max(axis=-1)


def _level_violation(point: Point) -> float:
    level = point.problem.level
    if level.bounded is None or point.values[level.bounded] <= level.bound:
        return 0.0
    value = max(point.values[level.bounded] - 4 * point.parts[level.bounded].rounding, 0.0)
    return float(max((value**0.5 if level.form == "residual" else value) / level.value - 1, 0.0))
