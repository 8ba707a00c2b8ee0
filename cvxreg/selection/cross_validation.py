"""The held-out loss along a path, for any model."""

from dataclasses import replace

import numpy as np

from cvxreg.formulation.problem import Candidate, Problem
from cvxreg.selection.folds import Fold, Folds
from cvxreg.selection.path import coefficient_path
from cvxreg.selection.result import Choice
from cvxreg.selection.smoothers import smoother
from cvxreg.solvers import route
from cvxreg.solvers.levels import Engine
from cvxreg.support import work
from cvxreg.support.arrays import BLOCK_ENTRIES, Array
from cvxreg.support.progress import with_progress


class Refit(Engine):
    """Solves on a reduction of the rows, and offers the residual on the rows as its dual."""

    name = "reduction"

    def __init__(self, problem: Problem, reduced: Problem, tol: float) -> None:
        self._loss, self._reduced, self._tol = problem.loss, reduced, tol

    def solve(self, lam: float) -> Candidate:
        loss = self._loss
        fit = route.solve(self._reduced.at("lam", lam), self._tol).candidate
        image, weights = loss.image(fit.w), loss.function.weights
        intercept = -float(weights @ image) / loss.total_weight if loss.intercept else 0.0
        duals = [2 * weights * (image + intercept), *fit.duals[1:]]
        return replace(fit, intercept=intercept, duals=duals)


class CrossValidation:
    """Called with descending levels. Those that it has seen before are not fitted again."""

    def __init__(self, folds: Folds, one_se: bool, n_jobs: int | None, tol: float) -> None:
        self._folds, self._one_se, self._n_jobs, self._tol = folds, one_se, n_jobs, tol
        self._sizes = np.array([folds.loss.function.weights[test].sum() for _, test in folds.pairs])
        self._known: dict[float, Array] = {}

    def __call__(self, lams: Array) -> Choice:
        from joblib import Parallel, delayed
        from joblib.parallel import get_active_backend

        new = [lam for lam in lams.tolist() if lam not in self._known]
        jobs = (
            delayed(_held_out_losses)(fold, new, self._tol, work.current().deadline)
            for fold in self._folds
        )
        # Progress needs each result as it comes, which some backends cannot give.
        streams = get_active_backend(prefer="threads")[0].supports_return_generator
        return_as = "generator" if streams else "list"
        results = Parallel(self._n_jobs, prefer="threads", return_as=return_as)(jobs)
        losses = list(with_progress(results, len(self._sizes), "cross-validation"))
        self._known.update(zip(new, np.transpose(losses), strict=True))

        means = np.transpose([self._known[lam] for lam in lams.tolist()])
        scores = np.average(means, axis=0, weights=self._sizes)
        variances = np.average((means - scores) ** 2, axis=0, weights=self._sizes)
        errors = np.sqrt(variances / max(len(means) - 1, 1))
        best = int(np.argmin(scores))
        chosen = int(np.argmax(scores <= scores[best] + errors[best])) if self._one_se else best
        return Choice(float(lams[chosen]), lams, scores, errors, at_end=best in (0, len(lams) - 1))


def _held_out_losses(fold: Fold, lams: list[float], tol: float, deadline: float) -> Array:
    """A smoother's fits only give scores, as they do for GCV; all others are certified."""
    with work.metered(deadline):
        linear = smoother(fold.problem) if lams[-1] > 0 else None
        if linear is None:
            return fold.test(*coefficient_path(fold.problem, lams, tol)[:2])
        size = max(1, 4 * BLOCK_ENTRIES // fold.problem.width)
        batches = (np.array(lams[start : start + size]) for start in range(0, len(lams), size))
        return np.concatenate([fold.test(*linear.coefficients(batch)) for batch in batches])
