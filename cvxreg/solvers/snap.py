"""Exact zeros and exact bounds, in place of values that miss them by rounding."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from cvxreg.formulation.problem import BOUNDS, CONTINUITY, PENALTY, Candidate, Problem
from cvxreg.support.arrays import Array

# A coefficient whose effect on the fit is below this share of the largest one is rounding noise.
NOISE = 2e-13
# A point below this share of its natural size cannot meet constraints to a relative tolerance.
_TINY = 1e-5


def variants(problem: Problem, candidate: Candidate) -> Iterator[Candidate]:
    """The candidate snapped, then as it is, and then, if it is tiny, at w = 0."""
    w, width = candidate.w.copy(), problem.loss.width
    if _snap(problem.hardened(), w[:width]):
        yield replace(candidate, w=w)
    yield candidate
    effects = problem.column_scales * np.abs(candidate.w[:width])
    if 0 < effects.max() < _TINY * problem.loss.data.natural_size:
        yield replace(candidate, w=np.append(np.zeros(width), candidate.w[width:]))


def snap_path(problem: Problem, stack: Candidate) -> Candidate:
    """The stack, snapped in place."""
    _snap(problem, stack.w)
    return stack


def _snap(problem: Problem, w: Array) -> bool:
    """Move coefficients onto a kink or a bound within rounding, in place. Says if any moved."""
    loss = problem.loss
    # A generous residual is met at R(w) = 0, whatever the penalty.
    vanishes = {PENALTY} if problem.level.form == "residual" else set()
    kinked = [
        term
        for name, term in problem.terms.items()
        if (term.function.sparsifies or term.is_constraint or name in vanishes)
        and name != CONTINUITY
    ]
    if not kinked:
        return False
    # Where every kink is at 0, as in a LASSO, the coefficients that are 0 already need no look.
    is_plain = all(t.on_coefficients and t.offset is None and not t.is_constraint for t in kinked)
    used = np.nonzero(w.any(axis=0) if w.ndim > 1 else w)[0] if is_plain else np.arange(loss.width)
    values, scales = w[..., used], problem.column_scales[used]
    largest = (scales * np.abs(values)).max(axis=-1, keepdims=True, initial=0.0)
    # Log-odds have a size of their own; any other fit has only that of y.
    size = loss.data.natural_size if loss.offset is None else loss.data.spread
    rounding = NOISE * np.maximum(size, largest) / scales
    is_noise = np.abs(values) <= rounding if is_plain else largest <= NOISE * size
    if is_plain and not np.count_nonzero(is_noise):
        return False
    snapped = np.where(is_noise, 0.0, values)
    for term in () if is_plain else (term for term in kinked if not term.intercept):
        entries = term.matrix.lone_entries
        rows, columns, slopes = (part[entries[1] < loss.width] for part in entries)
        for side in term.function.limits if term.is_constraint else [np.zeros(term.rows)]:
            points = (term.target + side)[rows] / slopes + 0.0
            distances = np.abs(values[..., columns] - points)
            *levels, near = np.nonzero(distances <= rounding[..., columns])
            snapped[(*levels, columns[near])] = points[near]
    if BOUNDS in problem.extras and not is_plain:
        snapped = problem.extras[BOUNDS].function.project(snapped)
    w[..., used] = snapped
    return bool(np.count_nonzero(snapped != values))
