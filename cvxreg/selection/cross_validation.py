"""The held-out loss along a path, for any model."""

import numpy as np

from cvxreg.selection.folds import Fold, Folds
from cvxreg.selection.result import Choice
from cvxreg.selection.smoothers import smoother
from cvxreg.solvers.driver import Driver
from cvxreg.support import work
from cvxreg.support.arrays import BLOCK_ENTRIES, Array
from cvxreg.support.progress import with_progress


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
        driver = Driver(fold.problem, tol, many_levels=True)
        linear = smoother(driver) if lams[-1] > 0 else None
        if linear is None or not linear.is_resolved:
            return fold.test(*driver.path(lams)[:2])
        size = max(1, 4 * BLOCK_ENTRIES // fold.problem.width)
        batches = (np.array(lams[start : start + size]) for start in range(0, len(lams), size))
        return np.concatenate([fold.test(*linear.coefficients(batch)) for batch in batches])
