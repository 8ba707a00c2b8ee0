"""Which rows each fold trains on, and which it is tested on."""

import numbers
from typing import Any

import numpy as np

from cvxreg import inputs
from cvxreg.errors import InputError
from cvxreg.formulation.problem import Problem
from cvxreg.inputs import frames
from cvxreg.support.arrays import Array


def split(problem: Problem, folds: Any, groups: Any, seed: int) -> list[tuple[Array, Array]]:
    """(train, test) row numbers, from a count, a scikit-learn splitter or the pairs themselves."""
    loss, rows = problem.loss, np.arange(problem.loss.rows)
    frames.require_same_rows(problem.about.row_labels, groups=groups)
    if problem.about.reduction is not None:
        if groups is not None or not isinstance(folds, numbers.Integral) or int(folds) > 10:
            raise InputError(
                "Dask data were reduced in ten parts, so their rows cannot be regrouped. "
                "Pass only a count of up to 10 as folds, or call .compute() on them first."
            )
        groups = problem.about.reduction.parts
    if isinstance(folds, numbers.Integral):
        members = rows if groups is None else inputs.labels("groups", groups, loss.rows, "row")
        count, distinct = inputs.count("folds", folds, 2), members.max() + 1
        homes = np.random.default_rng(inputs.count("seed", seed, 0)).permutation(distinct) % count
        folds = [
            (rows[homes[members] != i], rows[homes[members] == i])
            for i in range(min(count, distinct))
        ]
    elif hasattr(folds, "split") and not isinstance(folds, str):
        folds = folds.split(rows[:, None], getattr(loss.function, "labels", loss.target), groups)
    try:
        pairs = [(rows[np.asarray(train)], rows[np.asarray(test)]) for train, test in folds]
    except (TypeError, ValueError, IndexError) as error:
        raise InputError(
            f"folds cannot be used ({error}). Pass a count, a splitter or pairs of row numbers."
        ) from None
    weights = loss.function.weights
    pairs = [(train, test) for train, test in pairs if weights[test].any()]
    if not pairs or not all(weights[train].any() for train, _ in pairs):
        raise InputError(
            "A fold has no rows of any weight to train or to test on. Use other folds."
        )
    return pairs
