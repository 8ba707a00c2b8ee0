"""Criteria without folds: leave-one-out, GCV, AIC, BIC, the L-curve and the discrepancy.

GCV is from Golub, Heath and Wahba (1979), AIC from Akaike (1974), BIC from Schwarz (1978), the
L-curve from Hansen and O'Leary (1993), and the discrepancy principle from Morozov (1966).
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.polynomial import Chebyshev
from scipy.special import chdtri

from cvxreg.errors import InfeasibleError, InputError
from cvxreg.formulation.problem import Problem
from cvxreg.formulation.structure import Structure
from cvxreg.selection.result import Choice
from cvxreg.selection.smoothers import Smoother
from cvxreg.solvers import evidence
from cvxreg.solvers.driver import Driver, prove, solve
from cvxreg.support.arrays import Array

# With less than this share of the degrees of freedom left, a score is rounding over rounding.
_INTERPOLATES = 1e-10
# The chance that the noise exceeds the loss that the discrepancy principle aims at.
_EXCEEDANCE = 0.01
# Keeps logarithms and quotients finite.
_TINY = 1e-300
# The L-curve: the finite-difference step in log lam, and the least speed at which a corner shows.
_LOG_STEP, _MIN_SPEED = 1e-3, 1e-3
# The discrepancy is shown over a decade either side of the choice, and is met to this tolerance.
_AROUND, _DISCREPANCY_TOL = np.logspace(1, -1, 5), 1e-6
# Keeps the advised noise sufficient when it is rounded to four digits.
_ADVICE_MARGIN = 1.001
# Each local minimum costs a batch of fits to refine, so only the best few are tried.
_MAX_MINIMA = 5
# The interpolant's degree, and the relative size of its last coefficients once it has converged.
# Until then, it is refitted a few times within this share of the interval around its minimum.
_DEGREE, _TAIL_TOL, _MAX_ZOOMS, _ZOOM = 11, 1e-5, 4, 0.15


def by_smoother(
    smoother: Smoother, criterion: str, noise: float | None, is_given: bool, lams: Array
) -> Choice:
    problem, n = smoother.problem, smoother.problem.observations

    def score(levels: Array) -> Array:
        fits = smoother.fits(levels, held_out=criterion == "loo")
        if criterion in ("aic", "bic"):
            return _information(problem, criterion, fits.loss, fits.dof, noise)
        left = np.maximum(n - fits.dof, _INTERPOLATES * n)
        total = problem.loss.data.total_weight
        scores = fits.held_out / total if criterion == "loo" else n * fits.loss / left**2
        return np.where(left > _INTERPOLATES * n, scores, np.inf)

    if criterion in ("aic", "bic") and not is_given:
        lams = lams[_can_estimate_noise(problem, smoother.fits(lams).dof, noise)]
    return _least(lams, score, refine=not is_given)


def by_support(
    driver: Driver, criterion: str, noise: float | None, is_given: bool, lams: Array
) -> Choice:
    """AIC or BIC along an L1 path."""
    problem, (ws, intercepts, *_) = driver.problem, driver.path(lams.tolist())
    losses = problem.loss.value(ws, intercepts)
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
    """The dof under an L1 penalty with independent rows: the width less the rows at 0."""
    at_zero = problem.penalty.function.weights > 0
    at_zero[problem.penalty.support(w)] = False
    return problem.width - int(at_zero.sum()) + problem.loss.intercept


def corner(smoother: Smoother, lams: Array | None) -> Choice:
    """The point of greatest curvature on log ‖Xw − y‖ against log ‖Dw‖."""

    def logs(levels: Array) -> Array:
        return np.log(np.maximum(smoother.fits(levels)[:2], _TINY)) / 2

    def score(levels: Array) -> Array:
        # The derivatives of the loss and the penalty are in the ratio −lam, so that one
        # difference gives the curvature.
        here = logs(levels)
        if smoother.has_trace or len(levels) < 3:
            log_rates = (logs(levels * math.exp(_LOG_STEP))[1] - here[1]) / _LOG_STEP
        else:  # each level is a large solve, so its neighbours have to do
            log_rates = np.gradient(here[1], np.log(levels))
        slopes = np.exp(2 * (here[0] - here[1])) / levels
        turning = -1 - 2 * log_rates * (1 + 1 / slopes)
        speeds = np.maximum(-log_rates, _TINY) * np.sqrt(1 + slopes**-2)
        # Where the curve all but stands still, its curvature describes no visible corner.
        return np.where(speeds > _MIN_SPEED, turning / (slopes + 1 / slopes) / speeds, 0.0)

    grid = smoother.grid() if lams is None else lams
    if lams is None and smoother.problem.space is not None:
        # Close nodes bend the curve again near interpolation.
        grid = smoother.far_from_interpolation(grid)
    choice = _least(grid, score, refine=lams is None and smoother.has_trace)
    residuals, sizes = np.exp(logs(choice.lams))
    return choice._replace(curve=(residuals, sizes))


def discrepancy(driver: Driver, noise: float, lams: Array) -> Choice:
    """Morozov's principle: the largest lam at which the noise can account for the loss.

    At the true w the loss is noise²·χ²ₙ. Half of all draws exceed its mean, and in an ill-posed
    problem only a wild w fits the excess, so the aim is an upper quantile.
    """
    problem = driver.problem
    residual = noise * math.sqrt(chdtri(problem.observations, _EXCEEDANCE))
    try:
        lam = solve(problem.at("residual", residual), driver.tol).candidate.lam
    except InfeasibleError:
        if (least := evidence.least_level(problem.at("residual", residual), prove)) is None:
            raise
        enough = _ADVICE_MARGIN * least * noise / residual
        raise InputError(
            f"noise is {noise:g}, but no fit comes that close to y. Pass at least {enough:.4g}."
        ) from None
    chosen = lam if lam < math.inf else float(lams[0])
    around = chosen * _AROUND
    ws, intercepts, *_ = driver.path(around.tolist())
    losses = problem.loss.value(ws, intercepts)
    distances = np.abs(np.sqrt(losses) - residual)
    at_end = bool(distances[2] > _DISCREPANCY_TOL * residual)
    return Choice(chosen, around, distances, at_end=at_end)


def _information(
    problem: Problem, criterion: str, loss: Array, dof: Array, noise: float | None
) -> Array:
    n = problem.observations
    if Structure(problem).is_likelihood:
        deviance = 2 * loss
    else:
        deviance = n * np.log(np.maximum(loss, _TINY) / n) if noise is None else loss / noise**2
    return np.asarray(deviance + (2 if criterion == "aic" else math.log(n)) * dof)


def _least(lams: Array, score: Callable[[Array], Array], refine: bool = False) -> Choice:
    """The global minimum on the grid. Refining tries each local minimum that could hold it."""
    scores = score(lams)
    at_end = int(np.argmin(scores)) in (0, len(lams) - 1)
    if refine and np.isfinite(scores).all():
        left, middle, right = scores[:-2], scores[1:-1], scores[2:]
        could_win = 2 * middle - np.maximum(left, right) <= scores.min()
        brackets = 1 + np.flatnonzero((middle <= left) & (middle < right) & could_win)
        lowest = brackets[np.argsort(scores[brackets])[:_MAX_MINIMA]]
        found = np.array([_local_minimum(score, *lams[[i + 1, i - 1]]) for i in lowest])
        minima = score(found) if brackets.size else found
        at_end = at_end and bool((minima >= scores.min()).all())
        lams = np.append(lams, found)
        scores = np.append(scores, minima)[np.argsort(-lams)]
        lams = -np.sort(-lams)
    return Choice(float(lams[np.argmin(scores)]), lams, scores, at_end=at_end)


def _local_minimum(score: Callable[[Array], Array], low: float, high: float) -> float:
    """Minimise a Chebyshev interpolant in log lam, in which the scores are analytic."""
    ends = np.log([low, high])
    for _ in range(_MAX_ZOOMS):
        curve = Chebyshev.interpolate(lambda x: score(np.exp(x)), _DEGREE, ends)
        places = np.append(curve.deriv().trim().roots().real, ends).clip(*ends)
        best = places[np.argmin(curve(places))]
        if np.abs(curve.coef[-2:]).max() <= _TAIL_TOL * np.abs(curve.coef[1:]).max():
            break
        ends = (best + np.ptp(ends) * np.array([-_ZOOM, _ZOOM])).clip(*ends)
    return math.exp(best)
