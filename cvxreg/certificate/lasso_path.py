"""The certificates of a whole LASSO path at once, with the rescaled residual as the dual point.

This costs two matrix products, or on tall data one Gram matrix, and settles all but the levels with
a tiny lam. It grants no rounding allowance; a level left undecided needs a solver's dual point.
"""

import math
from typing import NamedTuple

import numpy as np

from cvxreg.arrays import EPS, Array
from cvxreg.certificate.duality import STATIONARITY
from cvxreg.certificate.verdict import Certificate
from cvxreg.formulation.functions import Absolute, Squares
from cvxreg.formulation.problem import Problem
from cvxreg.formulation.term import Term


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
        squares, slopes, drifts, doubts = _from_gram(loss, ws, intercepts, sizes)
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


def _from_gram(loss: Term, ws: Array, intercepts: Array, sizes: Array) -> _Residuals:
    target, pulls = loss.design_target, loss.design.tdot(loss.design_target)
    slopes, drifts = ws @ loss.design.gram() - pulls, np.zeros(len(ws))
    if loss.intercept:
        drifts = intercepts + ws @ loss.column_means - loss.target_mean
    squares = np.maximum(target @ target + np.vecdot(ws, slopes - pulls), 0)
    return _Residuals(squares + loss.total_weight * drifts**2, slopes, drifts, STATIONARITY * sizes)
