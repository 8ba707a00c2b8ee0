"""The rows of each fold, and the problem that a fold is trained on."""

import numbers
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from cvxreg import inputs
from cvxreg.arrays import Array, scale_rows
from cvxreg.errors import InputError
from cvxreg.formulation.functions import Squares
from cvxreg.formulation.problem import Problem
from cvxreg.formulation.term import Term, deviations
from cvxreg.solvers.tikhonov.system import cholesky


def split(loss: Term, folds: Any, groups: Any, seed: int) -> list[tuple[Array, Array]]:
    """(train, test) row numbers, from a count, a scikit-learn splitter or the pairs themselves."""
    rows = np.arange(loss.rows)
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


class Fold(NamedTuple):
    """If `means` is given, the intercept has been taken out: it is means[-1] − means[:-1]·w."""

    problem: Problem
    test: Term
    means: Array | None = None


class Folds:
    """A fold's weights are raised to the whole's total, which is to give it lam·Σv_train/Σv."""

    def __init__(self, problem: Problem, pairs: Sequence[tuple[Array, Array]]) -> None:
        self.problem, self.loss, self._pairs = problem, problem.loss, pairs

    def __iter__(self) -> Iterator[Fold]:
        loss, tests = self.loss, [test for _, test in self._pairs]
        # A Gram matrix for each test set must take less room than the data.
        is_tall = loss.is_dense and loss.rows > max(4, len(tests)) * loss.width
        is_k_fold = all(self._covers(parts) for parts in (tests, *self._pairs))
        if not (is_tall and is_k_fold and type(loss.function) is Squares):
            yield from (self._on_rows(*pair) for pair in self._pairs)
            return
        grams = [self._gram(_rows(loss, test)) for test in tests]
        whole = np.sum(grams, axis=0)
        for (train, test), gram in zip(self._pairs, grams, strict=True):
            try:
                yield self._reduced(whole - gram, whole, _rows(loss, test))
            except np.linalg.LinAlgError:  # too ill-conditioned for a Gram matrix
                yield self._on_rows(train, test)

    def _covers(self, parts: Sequence[Array]) -> bool:
        return bool((np.bincount(np.concatenate(parts), minlength=self.loss.rows) == 1).all())

    def _on_rows(self, train: Array, test: Array) -> Fold:
        loss, held = self.loss, _rows(self.loss, test)
        if loss.is_dense:
            kept = _rows(loss, train)
        else:  # zero weights keep a band, or the identity, as it is
            weights = loss.function.weights * np.bincount(train, minlength=loss.rows)
            kept = replace(loss, function=replace(loss.function, weights=weights))
        kept = kept.times(loss.total_weight / kept.total_weight)
        return Fold(
            self._with_loss(kept, lambda: deviations(kept.centred_norms, kept.total_weight)), held
        )

    def _reduced(self, gram: Array, whole: Array, held: Term) -> Fold:
        """The training rows as a small triangle, from their Gram matrix."""
        loss = self.loss
        if (gram.diagonal() < 1e-6 * whole.diagonal()).any():
            raise np.linalg.LinAlgError
        factor = cholesky(gram * (loss.total_weight / gram[0, 0]), least_rcond=1e-8)
        means = self._centre + factor[0, 1:] / factor[0, 0]
        centred = factor[1:, 1:]
        rows = centred if loss.intercept else np.vstack([factor[0, 0] * means, centred])
        reduced = Term(
            Squares(np.ones(len(rows))), np.asfortranarray(rows[:, :-1]), rows[:, -1].copy()
        )
        norms = np.linalg.norm(centred[:, :-1], axis=0)
        problem = self._with_loss(reduced, lambda: deviations(norms, loss.total_weight))
        return Fold(problem, held, means if loss.intercept else None)

    @cached_property
    def _centre(self) -> Array:
        return np.append(self.loss.column_means, self.loss.target_mean)

    def _gram(self, part: Term) -> Array:
        """Of the weighted rows [1, X, y], about the whole's means."""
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
    return Term(loss.function.subset(rows), loss.explicit[rows], offset, loss.intercept)
