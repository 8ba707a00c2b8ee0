"""Criteria without folds: leave-one-out, GCV, AIC, BIC, the L-curve and the discrepancy."""

import math
from collections.abc import Callable

import numpy as np
from numpy.polynomial import Chebyshev
from scipy.special import chdtri

from cvxreg.errors import InfeasibleError, InputError
from cvxreg.formulation.functions import Logistic
from cvxreg.formulation.problem import Problem
from cvxreg.selection.path import coefficient_path
from cvxreg.selection.result import Choice
from cvxreg.selection.smoothers import Smoother
from cvxreg.solution import support_of
from cvxreg.solvers import route
from cvxreg.support.arrays import Array

# With less than this share of the degrees of freedom left, a score is rounding over rounding.
_INTERPOLATES = 1e-10
# The chance that the noise exceeds the loss that the discrepancy principle aims at.
_EXCEEDANCE = 0.01


def by_smoother(
    smoother: Smoother, criterion: str, noise: float | None, is_given: bool, lams: Array
) -> Choice:
    problem, n = smoother.problem, smoother.problem.observations

    def score(levels: Array) -> Array:
        fits = smoother.fits(levels, held_out=criterion == "loo")
        if criterion in ("aic", "bic"):
            return _information(problem, criterion, fits.loss, fits.dof, noise)
        left = np.maximum(n - fits.dof, _INTERPOLATES * n)
        scores = (
            fits.held_out / problem.loss.total_weight
            if criterion == "loo"
            else n * fits.loss / left**2
        )
        return np.where(left > _INTERPOLATES * n, scores, np.inf)

    if criterion in ("aic", "bic") and not is_given:
        lams = lams[_can_estimate_noise(problem, smoother.fits(lams).dof, noise)]
    return _least(lams, score, refine=not is_given)


def by_support(
    problem: Problem, criterion: str, noise: float | None, is_given: bool, tol: float, lams: Array
) -> Choice:
    """AIC or BIC along an L1 path."""
    ws, intercepts, *_ = coefficient_path(problem, lams.tolist(), tol)
    losses = np.array([problem.values(w, b)[0] for w, b in zip(ws, intercepts, strict=True)])
    dofs = np.array([count_free(problem, w) for w in ws])
    kept = _can_estimate_noise(problem, dofs, noise) | is_given
    return _least(lams[kept], lambda _: _information(problem, criterion, losses, dofs, noise)[kept])


def _can_estimate_noise(problem: Problem, dofs: Array, noise: float | None) -> Array:
    """n·log(loss/n) falls without limit towards interpolation, so the search stops halfway."""
    n = problem.observations
    width = problem.width if problem.space is None else len(problem.space.nodes)
    is_safe = noise is not None or width + problem.loss.intercept < n
    return np.asarray(is_safe | (dofs <= max(n / 2, dofs.min())))


def count_free(problem: Problem, w: Array) -> int:
    """The degrees of freedom under an L1 penalty with independent rows: what it leaves unpinned."""
    pinned = problem.penalty.function.weights > 0
    pinned[support_of(problem.penalty, w)] = False
    return problem.width - int(pinned.sum()) + problem.loss.intercept


def corner(smoother: Smoother, lams: Array | None) -> Choice:
    """The point of greatest curvature on log ‖Xw − y‖ against log ‖Dw‖."""

    def logs(levels: Array) -> Array:
        return np.log(np.maximum(smoother.fits(levels)[:2], 1e-300)) / 2

    def score(levels: Array) -> Array:
        # The derivatives of the loss and the penalty are in the ratio −lam, so that one
        # difference gives the curvature.
        here, nudge = logs(levels), 1e-3
        if smoother.has_trace or len(levels) < 3:
            falls = (logs(levels * math.exp(nudge))[1] - here[1]) / nudge
        else:  # each level is a large solve, so its neighbours have to do
            falls = np.gradient(here[1], np.log(levels))
        slopes = np.exp(2 * (here[0] - here[1])) / levels
        turning = -1 - 2 * falls * (1 + 1 / slopes)
        speeds = np.maximum(-falls, 1e-300) * np.sqrt(1 + slopes**-2)
        # Where the curve all but stands still, its curvature describes no visible corner.
        return np.where(speeds > 1e-3, turning / (slopes + 1 / slopes) / speeds, 0.0)

    grid = smoother.grid() if lams is None else lams
    if lams is None and smoother.problem.space is not None:
        # Close nodes bend the curve again near interpolation.
        grid = smoother.far_from_interpolation(grid)
    choice = _least(grid, score, refine=lams is None and smoother.has_trace)
    residuals, sizes = np.exp(logs(choice.lams))
    return choice._replace(curve=(residuals, sizes))


def discrepancy(problem: Problem, noise: float, lams: Array, tol: float) -> Choice:
    """Morozov's principle: the largest lam at which the noise can account for the loss.

    At the true w the loss is noise²·χ²ₙ. Half of all draws exceed its mean, and in an ill-posed
    problem only a wild w fits the excess, so the aim is an upper quantile.
    """
    residual = noise * math.sqrt(chdtri(problem.observations, _EXCEEDANCE))
    try:
        lam = route.solve(problem.at("residual", residual), tol).candidate.lam
    except InfeasibleError:
        if (least := route.least_level(problem.at("residual", residual))) is None:
            raise
        # The margin keeps the advice true when it is rounded to four digits.
        enough = 1.001 * least * noise / residual
        raise InputError(
            f"noise is {noise:g}, but no fit comes that close to y. Pass at least {enough:.4g}."
        ) from None
    chosen = lam if lam < math.inf else float(lams[0])
    around = chosen * np.logspace(1, -1, 5)
    ws, intercepts, *_ = coefficient_path(problem, around.tolist(), tol)
    losses = np.array([problem.values(w, b)[0] for w, b in zip(ws, intercepts, strict=True)])
    misses = np.abs(np.sqrt(losses) - residual)
    return Choice(chosen, around, misses, at_end=bool(misses[2] > 1e-6 * residual))


def _information(
    problem: Problem, criterion: str, loss: Array, dof: Array, noise: float | None
) -> Array:
    n = problem.observations
    if isinstance(problem.loss.function, Logistic):
        deviance = 2 * loss
    else:
        deviance = n * np.log(np.maximum(loss, 1e-300) / n) if noise is None else loss / noise**2
    return np.asarray(deviance + (2 if criterion == "aic" else math.log(n)) * dof)


def _least(lams: Array, score: Callable[[Array], Array], refine: bool = False) -> Choice:
    """The global minimum on the grid. Refining tries every dip that could hold it."""
    scores = score(lams)
    at_end = int(np.argmin(scores)) in (0, len(lams) - 1)
    if refine and np.isfinite(scores).all():
        left, middle, right = scores[:-2], scores[1:-1], scores[2:]
        could_win = 2 * middle - np.maximum(left, right) <= scores.min()
        dips = 1 + np.flatnonzero((middle <= left) & (middle < right) & could_win)
        found = np.array(
            [_bottom(score, *lams[[i + 1, i - 1]]) for i in dips[np.argsort(scores[dips])[:5]]]
        )
        bottoms = score(found) if dips.size else found
        at_end = at_end and bool((bottoms >= scores.min()).all())
        lams = np.append(lams, found)
        scores = np.append(scores, bottoms)[np.argsort(-lams)]
        lams = -np.sort(-lams)
    return Choice(float(lams[np.argmin(scores)]), lams, scores, at_end=at_end)


def _bottom(score: Callable[[Array], Array], low: float, high: float) -> float:
    """Scores are analytic in log lam, so one batch of them gives a polynomial that is as good."""
    ends = np.log([low, high])
    for _ in range(4):
        curve = Chebyshev.interpolate(lambda x: score(np.exp(x)), 11, ends)
        places = np.append(curve.deriv().trim().roots().real, ends).clip(*ends)
        best = places[np.argmin(curve(places))]
        if np.abs(curve.coef[-2:]).max() <= 1e-5 * np.abs(curve.coef[1:]).max():
            break
        ends = (best + np.ptp(ends) * np.array([-0.15, 0.15])).clip(*ends)
    return math.exp(best)
