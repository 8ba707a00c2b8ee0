"""The held-out loss along a path, for any model."""

from collections.abc import Sequence

import numpy as np

from cvxreg.arrays import Array
from cvxreg.certificate import SOLVE_TOL
from cvxreg.formulation.problem import Problem
from cvxreg.progress import with_progress
from cvxreg.selection.folds import Fold, Folds
from cvxreg.selection.path import coefficient_path
from cvxreg.selection.result import Choice


def cross_validate(
    problem: Problem,
    lams: Array,
    pairs: Sequence[tuple[Array, Array]],
    one_se: bool,
    n_jobs: int | None,
) -> Choice:
    from joblib import Parallel, delayed

    jobs = (delayed(_held_out_losses)(fold, lams) for fold in Folds(problem, pairs))
    results = Parallel(n_jobs, prefer="threads", return_as="generator")(jobs)
    means = np.array(list(with_progress(results, len(pairs), "cross-validation")))
    sizes = np.array([problem.loss.function.weights[test].sum() for _, test in pairs])

    scores = np.average(means, axis=0, weights=sizes)
    variances = np.average((means - scores) ** 2, axis=0, weights=sizes)
    errors = np.sqrt(variances / max(len(pairs) - 1, 1))
    best = int(np.argmin(scores))
    chosen = int(np.argmax(scores <= scores[best] + errors[best])) if one_se else best
    return Choice(float(lams[chosen]), lams, scores, errors, at_end=best in (0, len(lams) - 1))


def _held_out_losses(fold: Fold, lams: Array) -> Array:
    """The loss for each unit of weight on the test rows, at each level."""
    ws, intercepts, _ = coefficient_path(fold.problem, lams.tolist(), SOLVE_TOL)
    if fold.means is not None:
        intercepts = fold.means[-1] - ws @ fold.means[:-1]
    images = fold.test.image(ws, intercepts[:, None])
    return np.array([fold.test.function.value(image) / fold.test.total_weight for image in images])
