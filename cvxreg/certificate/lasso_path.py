"""The certificates of a whole LASSO path at once, with the rescaled residual as the dual point.

This costs two matrix products, or on tall dense data one Gram matrix, and settles all levels but
those of a tiny lam. It grants no rounding allowance; an undecided level needs a solver's dual.
"""

import math
from typing import NamedTuple

import numpy as np

from cvxreg.certificate.duality import STATIONARITY
from cvxreg.certificate.verdict import Certificate
from cvxreg.formulation.functions import Absolute, Squares
from cvxreg.formulation.problem import Problem
from cvxreg.formulation.term import Term
from cvxreg.support.arrays import EPS, Array


def is_plain_lasso(problem: Problem) -> bool:
    """Least squares, an L1 penalty on every coefficient, and at most ridge terms beside it."""
    on_w = all(term.matrix is None and term.offset is None for term in problem.terms[1:])
    smooth = all(type(term.function) is Squares for term in (problem.loss, *problem.extras))
    penalty = problem.penalty.function
    return on_w and smooth and type(penalty) is Absolute and bool(penalty.weights.all())


class _Residuals(NamedTuple):
    """For each level: the loss, and the products of X with the residual less its mean.

    `drifts` are those means. `doubts` bound the rounding in the products, for columns of norm 1.
    """

    squares: Array
    slopes: Array
    drifts: Array
    doubts: Array


def certify_path(
    problem: Problem, lams: Array, ws: Array, intercepts: Array, tol: float, by_gram: bool = False
) -> list[Certificate]:
    """A certificate for each row of `ws`, on a problem for which `is_plain_lasso` holds."""
    loss, costs = problem.loss, problem.penalty.function.weights
    used = np.flatnonzero(ws.any(axis=0))
    active, norms = ws[:, used], loss.column_norms
    sizes = np.abs(active) @ norms[used] + math.sqrt(loss.function.value(loss.target))
    if by_gram:
        sizes += sizes[-1]  # every level inherits the rounding in the last one's residual
        squares, slopes, drifts, doubts = _from_gram(loss, ws, intercepts)
    else:
        squares, slopes, drifts, doubts = _from_rows(loss, ws, intercepts)
    for ridge in problem.extras:
        slopes[:, used] += ridge.function.weights[used] * active
        squares += active**2 @ ridge.function.weights[used]

    on_support = 2 * slopes[:, used]
    if not problem.penalty.function.unweighted:
        slopes /= costs
    steepest = np.maximum(slopes.max(axis=1), -slopes.min(axis=1)) + doubts * (norms / costs).max()
    factors = np.divide(lams, 2 * steepest, out=np.ones(len(lams)), where=2 * steepest > lams)
    penalties = lams[:, None] * costs[used] * np.abs(active)

    # The dual must sum to 0. What is taken out for that counts against the gap.
    noises = EPS * sizes + (EPS * np.abs(intercepts) + np.abs(drifts)) * np.sqrt(loss.total_weight)
    gaps = ((1 - factors) * np.sqrt(squares) + noises) ** 2 + 4 * doubts * sizes
    gaps += np.abs(penalties + factors[:, None] * on_support * active).sum(axis=1)
    objectives = squares + penalties.sum(axis=1)
    return [
        Certificate(
            "optimal" if gap <= tol * objective else "undecided",
            objective + problem.constant,
            gap,
            0.0,
            0.0,
            tol,
            "data",
        )
        for objective, gap in zip(objectives.tolist(), gaps.tolist(), strict=True)
    ]


def _from_rows(loss: Term, ws: Array, intercepts: Array) -> _Residuals:
    """The residual as computed is the dual point, so its rounding raises no doubt."""
    weights, residuals = loss.function.weights, loss.image(ws, intercepts[:, None])
    squares, drifts = np.einsum("ij,ij,j->i", residuals, residuals, weights), np.zeros(len(ws))
    if loss.intercept:
        drifts = residuals @ weights / loss.total_weight
        residuals -= drifts[:, None]
    if not loss.function.unweighted:
        residuals *= weights
    return _Residuals(squares, np.ascontiguousarray(loss.adjoint(residuals)), drifts, 0 * drifts)


def _from_gram(loss: Term, ws: Array, intercepts: Array) -> _Residuals:
    """As changes from the last level's residual, so that a small loss is not a difference."""
    last, moves = _from_rows(loss, ws[-1:], intercepts[-1:]), ws - ws[-1]
    slopes, drifts = last.slopes + moves @ loss.design.gram(), np.zeros(len(ws))
    if loss.intercept:
        drifts = last.drifts + (intercepts - intercepts[-1]) + moves @ loss.column_means
    squares = last.squares + np.vecdot(moves, slopes + last.slopes)
    squares += loss.total_weight * (drifts**2 - last.drifts**2)
    # BLAS adds rows in blocks of hundreds, and repeated values round the same way in each block.
    doubts = (STATIONARITY + EPS * loss.rows / 512) * (np.abs(moves) @ loss.column_norms)
    return _Residuals(np.maximum(squares, 0), slopes, drifts, doubts)
