"""A natural unit for each variable, so that nothing depends on the units of the user's data."""

import math
from collections.abc import Collection

import numpy as np
from scipy import sparse

from cvxreg.formulation.functions import Function
from cvxreg.formulation.problem import Problem
from cvxreg.formulation.term import Term
from cvxreg.support.arrays import Array, norm, reciprocal

# Of the units that a variable's rows suggest, this quantile is taken. Of a few it is the largest,
# so that a bound near 0 is passed over; of many, it passes over entries that are small by chance.
_QUANTILE = 0.75
# Longer chains of variables, each tied only to the one before, are not followed.
_LONGEST_CHAIN = 12


def fit_size(problem: Problem) -> float:
    """How large X @ w has to be: to match y, or to reach a constraint that excludes w = 0."""
    loss = problem.loss
    size = loss.data.spread
    for term in problem.extras.values():
        if term.is_constraint and term.function.separable and term.width == loss.width:
            distance = np.abs(term.function.project(-term.target) + term.target)
            moves = term.matrix.magnitude(1 / problem.column_scales, term.data.typical_row)
            size = max(size, float((distance * reciprocal(moves)).max()))
    return max(size, loss.data.natural_size) if problem.conic else size or loss.data.natural_size


def variable_units(problem: Problem, size: float, uniform: bool = False) -> Array:
    """For each coefficient, the change that moves the fit by `size`; the others follow those."""
    units = np.zeros(problem.width)
    scales = problem.column_scales
    units[: len(scales)] = size / (norm(scales) if uniform else scales)
    if len(scales) == len(units):
        return units
    units = _spread(units, problem.extras.values())
    # A variable that no row gives a size takes the one at which its cost is that of no fit.
    slopes = linear_costs(problem)
    if ((units == 0) & (slopes > 0)).any():
        loss = problem.loss
        cost = abs(loss.function.value(np.full(loss.rows, size))) / loss.rows
        units = np.where(units > 0, units, cost * reciprocal(slopes))
        units = _spread(units, problem.extras.values())
    return np.where(units > 0, units, 1.0)


def idle_scales(problem: Problem) -> Array | None:
    """Column scales in which those that the loss does not read come from the other terms."""
    loss = problem.loss
    if loss.data.effective_norms.all():
        return None
    units = np.zeros(problem.width)
    units[: loss.width] = loss.data.natural_size * reciprocal(loss.data.effective_norms)
    # Simple bounds say less about a size than rows of data do.
    others = list(problem.regularisers.values())
    for terms in ([term for term in others if not term.on_coefficients], others):
        units = _spread(units, terms)
    scales = loss.data.natural_size * reciprocal(units[: loss.width])
    return np.where(scales > 0, scales, np.median(scales[scales > 0])) if scales.any() else None


def linear_costs(problem: Problem) -> Array:
    """For each variable, the size of its slope in the terms that are linear."""
    slopes = np.zeros(problem.width)
    for term in problem.extras.values():
        lower, upper = term.function.dual_box
        if not term.is_constraint and (lower == upper).all():
            slopes[: term.width] += term.adjoint(lower)
    return np.abs(slopes)


def row_units(function: Function, sizes: Array) -> Array:
    """Positive units for the function's rows, near these sizes."""
    units = function.row_units(sizes)
    if units.all():
        return units
    return function.row_units(np.where(units > 0, units, units.max() or 1.0))


def _spread(units: Array, terms: Collection[Term]) -> Array:
    """Give a variable of unit 0 the unit at which it matters as much as the rest of its rows."""
    matrices = [sparse.coo_array(term.matrix.explicit) for term in terms]
    for _ in range(_LONGEST_CHAIN if terms else 0):
        columns, suggestions = [], []
        for term, entries in zip(terms, matrices, strict=True):
            unknown = np.flatnonzero(units[entries.col] == 0)
            sizes = _row_sizes(term, units)[entries.row[unknown]]
            columns.append(entries.col[unknown])
            suggestions.append(sizes * reciprocal(np.abs(entries.data[unknown])))
        found = _quantiles(np.concatenate(columns), np.concatenate(suggestions), len(units))
        units = units + found
        if units.all() or not found.any():
            break
    return units


def _row_sizes(term: Term, units: Array) -> Array:
    limits = np.abs(term.function.limits)
    finite = np.where(limits < math.inf, limits, 0.0).max(axis=0)
    return term.function.row_units(term.magnitude(units) + finite)


def _quantiles(groups: Array, values: Array, count: int) -> Array:
    """For each group, the quantile of its positive values; 0 if it has none."""
    is_usable = (values > 0) & (values < math.inf)
    groups, values = groups[is_usable], values[is_usable]
    counts = np.bincount(groups, minlength=count)
    places = np.cumsum(counts) - counts + np.ceil(_QUANTILE * (counts - 1)).astype(int)
    ordered = np.append(values[np.lexsort((values, groups))], 0.0)
    return np.where(counts > 0, ordered[places], 0.0)
