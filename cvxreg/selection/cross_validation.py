"""The held-out loss along a path, for any model."""

from dataclasses import replace

import numpy as np

from cvxreg.arrays import Array
from cvxreg.certificate import SOLVE_TOL
from cvxreg.formulation.problem import Candidate, Problem
from cvxreg.progress import with_progress
from cvxreg.selection.folds import Fold, Folds
from cvxreg.selection.path import coefficient_path
from cvxreg.selection.result import Choice
from cvxreg.solvers import route
from cvxreg.solvers.levels import Engine


class Refit(Engine):
    """Solves on a reduction of the rows, and offers the residual on the rows as its dual."""

    def __init__(self, problem: Problem, reduced: Problem) -> None:
        self._loss, self._reduced = problem.loss, reduced

    def solve(self, lam: float) -> Candidate:
        loss = self._loss
        fit = route.solve(self._reduced.at("lam", lam), SOLVE_TOL).candidate
        image, weights = loss.image(fit.w), loss.function.weights
        intercept = -float(weights @ image) / loss.total_weight if loss.intercept else 0.0
        duals = [2 * weights * (image + intercept), *fit.duals[1:]]
        return replace(fit, intercept=intercept, duals=duals)


def cross_validate(folds: Folds, one_se: bool, n_jobs: int | None, lams: Array) -> Choice:
    from joblib import Parallel, delayed

    pairs = folds.pairs
    jobs = (delayed(_held_out_losses)(fold, lams) for fold in folds)
    results = Parallel(n_jobs, prefer="threads", return_as="generator")(jobs)
    means = np.array(list(with_progress(results, len(pairs), "cross-validation")))
    sizes = np.array([folds.loss.function.weights[test].sum() for _, test in pairs])

    scores = np.average(means, axis=0, weights=sizes)
    variances = np.average((means - scores) ** 2, axis=0, weights=sizes)
    errors = np.sqrt(variances / max(len(pairs) - 1, 1))
    best = int(np.argmin(scores))
    chosen = int(np.argmax(scores <= scores[best] + errors[best])) if one_se else best
    return Choice(float(lams[chosen]), lams, scores, errors, at_end=best in (0, len(lams) - 1))


def _held_out_losses(fold: Fold, lams: Array) -> Array:
    ws, intercepts, _ = coefficient_path(fold.problem, lams.tolist(), SOLVE_TOL)
    return fold.test(ws, intercepts)
