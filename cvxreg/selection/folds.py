"""The problem that each fold is trained on, and the loss by which it is tested."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from cvxreg.formulation.functions import Squares
from cvxreg.formulation.problem import Problem
from cvxreg.formulation.term import Term, deviations
from cvxreg.solvers.quadratic.system import cholesky
from cvxreg.support.arrays import Array, scale_rows


class Fold(NamedTuple):
    """`test` maps a path's coefficients and intercepts to held-out losses for a unit of weight."""

    problem: Problem
    test: Callable[[Array, Array], Array]


class Folds:
    """A fold's weights are raised to the whole's total, which is to give it lam·Σv_train/Σv."""

    def __init__(self, problem: Problem, pairs: Sequence[tuple[Array, Array]]) -> None:
        self.problem, self.loss, self.pairs = problem, problem.loss, pairs
        loss, tests = self.loss, [test for _, test in pairs]
        # A Gram matrix for each test set must take less room than the data.
        is_tall = loss.is_dense and loss.rows > max(4, len(tests)) * loss.width
        is_k_fold = all(self._covers(parts) for parts in (tests, *pairs))
        self._grams: list[Array] = []
        if is_tall and is_k_fold and type(loss.function) is Squares:
            self._grams = [self._gram(test) for test in tests]
        self._whole = np.sum(self._grams, axis=0)

    def __iter__(self) -> Iterator[Fold]:
        for (train, test), gram in itertools.zip_longest(self.pairs, self._grams):
            reduced = None if gram is None else self._reduced(self._whole - gram)
            if reduced is None:
                yield Fold(self._on_rows(train), partial(_losses, _rows(self.loss, test)))
            else:
                yield Fold(reduced[0], partial(_squares, gram, self._centre, reduced[1]))

    def whole(self) -> Problem | None:
        """All the rows as a small triangle, if the folds' Gram matrices give one."""
        reduced = self._reduced(self._whole) if self._grams else None
        return None if reduced is None else reduced[0]

    def _covers(self, parts: Sequence[Array]) -> bool:
        return bool((np.bincount(np.concatenate(parts), minlength=self.loss.rows) == 1).all())

    def _on_rows(self, train: Array) -> Problem:
        loss = self.loss
        if loss.is_dense:
            kept = _rows(loss, train)
        else:  # zero weights keep a band, or the identity, as it is
            weights = loss.function.weights * np.bincount(train, minlength=loss.rows)
            kept = replace(loss, function=replace(loss.function, weights=weights))
        kept = kept.times(loss.total_weight / kept.total_weight)
        return self._with_loss(kept, lambda: deviations(kept.centred_norms, kept.total_weight))

    def _reduced(self, gram: Array) -> tuple[Problem, Array | None] | None:
        """Rows as a small triangle, with their means if the intercept has been taken out.

        None if they are too ill-conditioned for a Gram matrix.
        """
        loss = self.loss
        if (gram.diagonal() < 1e-6 * self._whole.diagonal()).any():
            return None
        try:
            factor = cholesky(gram * (loss.total_weight / gram[0, 0]), least_rcond=1e-8)
        except np.linalg.LinAlgError:
            return None
        means = self._centre + factor[0, 1:] / factor[0, 0]
        centred = factor[1:, 1:]
        rows = centred if loss.intercept else np.vstack([factor[0, 0] * means, centred])
        reduced = Term(
            Squares(np.ones(len(rows))), np.asfortranarray(rows[:, :-1]), rows[:, -1].copy()
        )
        norms = np.linalg.norm(centred[:, :-1], axis=0)
        problem = self._with_loss(reduced, lambda: deviations(norms, loss.total_weight))
        return problem, means if loss.intercept else None

    @cached_property
    def _centre(self) -> Array:
        return np.append(self.loss.column_means, self.loss.target_mean)

    def _gram(self, test: Array) -> Array:
        """Of the weighted rows [1, X, y], about the whole's means."""
        part = _rows(self.loss, test)
        rows = np.column_stack([np.ones(part.rows), part.explicit, part.target])
        rows[:, 1:] -= self._centre
        if not part.function.unweighted:
            rows *= np.sqrt(part.function.weights)[:, None]
        return np.asarray(rows.T @ rows)

    def _with_loss(self, loss: Term, scales: Callable[[], Array]) -> Problem:
        problem, terms = self.problem, list(self.problem.terms)
        for position in problem.standardized:
            term = terms[position]
            ratios = scales() / deviations(self.loss.centred_norms, self.loss.total_weight)
            if term.matrix is None:
                terms[position] = replace(term, function=term.function.rescaled(ratios, 1))
            else:
                terms[position] = replace(
                    term, matrix=scale_rows(ratios, term.matrix), offset=ratios * term.target
                )
        return replace(problem, loss=loss, penalty=terms[1], extras=tuple(terms[2:]))


def _rows(loss: Term, rows: Array) -> Term:
    offset = None if loss.offset is None else loss.offset[rows]
    X = loss.explicit
    X = X.T.take(rows, axis=1).T if loss.is_dense and X.flags.f_contiguous else X[rows]
    return Term(loss.function.subset(rows), X, offset, loss.intercept)


def _losses(test: Term, ws: Array, intercepts: Array) -> Array:
    images = test.image(ws, intercepts[:, None])
    return np.array([test.function.value(image) / test.total_weight for image in images])


def _squares(gram: Array, centre: Array, means: Array | None, ws: Array, _: Array) -> Array:
    """The held-out losses from the test rows' Gram matrix; `means` are the training rows'."""
    slopes = np.column_stack([ws, -np.ones(len(ws))])
    mixes = np.column_stack([slopes @ (centre if means is None else centre - means), slopes])
    return np.asarray(np.einsum("ij,ij->i", mixes @ gram, mixes) / gram[0, 0])
