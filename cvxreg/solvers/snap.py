"""Exact zeros and exact bounds, in place of values that miss them by rounding."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from cvxreg.formulation.functions import Interval
from cvxreg.formulation.problem import Candidate, Problem
from cvxreg.formulation.term import Term
from cvxreg.support.arrays import Array

# A coefficient whose effect on the fit is below this share of the largest one is rounding noise.
NOISE = 2e-13


def variants(problem: Problem, candidate: Candidate) -> Iterator[Candidate]:
    """The candidate snapped, then as it is, and then, if it is tiny, at w = 0."""
    if (snapped := snap(problem, candidate)) is not candidate:
        yield snapped
    yield candidate
    loss, w = problem.loss, candidate.w.copy()
    if 0 < (problem.column_scales * np.abs(w[: loss.width])).max() < 1e-5 * loss.natural_size:
        # So small a point cannot meet constraints to a relative tolerance, but 0 is as good.
        w[: loss.width] = 0
        yield replace(candidate, w=w)


def snap(problem: Problem, candidate: Candidate) -> Candidate:
    """The candidate with such values moved onto their kink or bound; itself if there are none."""
    problem = problem.hardened()
    loss, w = problem.loss, candidate.w
    terms = loss, problem.penalty, *problem.added
    kinked = [t for t in terms if t.function.sparsifies or isinstance(t.function, Interval)]
    if problem.level.form == "residual" and not problem.penalty.function.sparsifies:
        kinked.append(problem.penalty)  # a generous residual is met at R(w) = 0
    if not kinked:
        return candidate
    effects = problem.column_scales * np.abs(w[: loss.width])
    # Log-odds have a size of their own; any other fit has only that of y.
    size = max(loss.natural_size if loss.offset is None else loss.spread, float(effects.max()))
    is_plain = not problem.extras and kinked[0].matrix is None and kinked[0].offset is None
    if is_plain and np.count_nonzero(effects > NOISE * size) == np.count_nonzero(w):
        return candidate
    reach = NOISE * size / problem.column_scales
    snapped = w.copy()
    if effects.max() <= NOISE * size:
        snapped[: loss.width] = 0
    for term in kinked:
        for columns, values in _breakpoints(term, loss.width):
            near = np.abs(w[columns] - values) <= reach[columns]
            snapped[columns[near]] = values[near] + 0.0
    if problem.box is not None:
        snapped[: loss.width] = problem.box[1].project(snapped[: loss.width])
    return replace(candidate, w=snapped) if (snapped != w).any() else candidate


def _breakpoints(term: Term, width: int) -> list[tuple[Array, Array]]:
    """The columns and values at which rows that read a single coefficient have a kink."""
    if term.is_dense or term.intercept:
        return []
    function, slopes = term.function, np.ones(1)
    if term.matrix is None:
        rows = columns = np.arange(term.rows)
    else:
        matrix = term.matrix.tocsr()
        rows = np.flatnonzero(np.diff(matrix.indptr) == 1)
        rows = rows[matrix.indices[matrix.indptr[rows]] < width]
        columns, slopes = matrix.indices[matrix.indptr[rows]], matrix.data[matrix.indptr[rows]]
    sides = [function.lower[rows], function.upper[rows]] if isinstance(function, Interval) else [0]
    return [(columns, (term.target[rows] + side) / slopes) for side in sides]
