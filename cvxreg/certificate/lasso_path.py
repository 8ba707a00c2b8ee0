"""The certificates of a whole LASSO path at once, with the rescaled residual as the dual point.

This costs two matrix products, and settles all but the levels with a tiny lam. It grants no
rounding allowance; a level that it leaves undecided needs a dual point from a solver.
"""

import numpy as np

from cvxreg.arrays import EPS, Array
from cvxreg.certificate.verdict import Certificate
from cvxreg.formulation.functions import Absolute, Squares
from cvxreg.formulation.problem import Problem


def is_plain_lasso(problem: Problem) -> bool:
    """Least squares, an L1 penalty on every coefficient, and at most ridge terms beside it."""
    on_w = all(term.matrix is None and term.offset is None for term in problem.terms[1:])
    smooth = all(type(term.function) is Squares for term in (problem.loss, *problem.extras))
    penalty = problem.penalty.function
    return on_w and smooth and type(penalty) is Absolute and bool(penalty.weights.all())


def certify_path(
    problem: Problem, lams: Array, ws: Array, intercepts: Array, tol: float
) -> list[Certificate]:
    """A certificate for each row of `ws`, on a problem for which `is_plain_lasso` holds."""
    loss, costs = problem.loss, problem.penalty.function.weights
    weights, used = loss.function.weights, np.flatnonzero(ws.any(axis=0))
    active = ws[:, used]
    half_duals = loss.image(ws, intercepts[:, None])
    squares = np.einsum("ij,ij,j->i", half_duals, half_duals, weights)
    # The dual must sum to 0. What is taken out for that counts against the gap.
    drifts = half_duals @ weights / loss.total_weight if loss.intercept else np.zeros(len(lams))
    if loss.intercept:
        half_duals -= drifts[:, None]
    if not loss.function.unweighted:
        half_duals *= weights
    slopes = np.ascontiguousarray(loss.adjoint(half_duals))
    for ridge in problem.extras:
        slopes[:, used] += ridge.function.weights[used] * active
        squares += active**2 @ ridge.function.weights[used]

    on_support = 2 * slopes[:, used]
    if not problem.penalty.function.unweighted:
        slopes /= costs
    steepest = 2 * np.maximum(slopes.max(axis=1), -slopes.min(axis=1))
    factors = np.divide(lams, steepest, out=np.ones(len(lams)), where=steepest > lams)
    penalties = lams[:, None] * costs[used] * np.abs(active)

    sizes = np.abs(active) @ loss.column_norms[used] + np.sqrt(weights @ loss.target**2)
    noises = EPS * sizes + (EPS * np.abs(intercepts) + np.abs(drifts)) * np.sqrt(loss.total_weight)
    gaps = ((1 - factors) * np.sqrt(squares) + noises) ** 2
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
