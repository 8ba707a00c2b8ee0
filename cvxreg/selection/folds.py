"""The problem that each fold is trained on, and the loss by which it is tested."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from cvxreg.formulation.functions import Squares
from cvxreg.formulation.problem import LOSS, Problem
from cvxreg.formulation.term import Term
from cvxreg.linalg.compression import Parts
from cvxreg.support.arrays import Array


class Fold(NamedTuple):
    """`test` maps a path's coefficients and intercepts to held-out losses for a unit of weight."""

    problem: Problem
    test: Callable[[Array, Array], Array]


class Folds:
    """A fold's weights are raised to the whole's total, which is to give it lam·Σv_train/Σv."""

    def __init__(self, problem: Problem, pairs: Sequence[tuple[Array, Array]]) -> None:
        self.problem, self.loss, self.pairs = problem, problem.loss, pairs
        loss, tests = self.loss, [test for _, test in pairs]
        pays = loss.function.is_quadratic and Parts.pay(loss.data, len(tests))
        is_k_fold = pays and all(self._covers(parts) for parts in (tests, *pairs))
        self._parts = Parts(loss.data, tests) if is_k_fold else None

    def __iter__(self) -> Iterator[Fold]:
        for i, (train, test) in enumerate(self.pairs):
            if self._parts is not None and (found := self._parts.without(i)) is not None:
                few, deviations, means = found
                loss = Term(Squares(few.weights), few.X, few.y)
                yield Fold(self._with_loss(loss, deviations), self._parts.mean_squares(i, means))
            else:
                loss = self.loss.keeping(train)
                loss = loss.times(self.loss.data.total_weight / loss.data.total_weight)
                yield Fold(self._with_loss(loss), partial(_losses, self.loss.subset(test)))

    def _covers(self, parts: Sequence[Array]) -> bool:
        return bool((np.bincount(np.concatenate(parts), minlength=self.loss.rows) == 1).all())

    def _with_loss(self, loss: Term, deviations: Array | None = None) -> Problem:
        """Columns are standardised inside the fold."""
        problem, terms = self.problem, {LOSS: loss}
        for name in problem.about.standardized:
            deviations = loss.data.deviations if deviations is None else deviations
            term = problem.terms[name]
            ratios = deviations / self.loss.data.deviations
            if term.function.separable:
                terms[name] = replace(term, function=term.function.rescaled(ratios, 1))
            else:
                offset = None if term.offset is None else ratios * term.offset
                terms[name] = replace(term, matrix=term.matrix.scaled_rows(ratios), offset=offset)
        return problem.with_terms(terms)


def _losses(test: Term, ws: Array, intercepts: Array) -> Array:
    function, images = test.function, test.image(ws, intercepts)
    losses = function.value(images) if function.takes_stacks else list(map(function.value, images))
    return np.asarray(np.divide(losses, test.data.total_weight))
