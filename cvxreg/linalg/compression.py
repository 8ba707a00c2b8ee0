"""Tall dense data as a few rows with the same sum of squares."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from cvxreg.linalg.data import Data
from cvxreg.linalg.factors import cholesky
from cvxreg.linalg.maps import DenseMap
from cvxreg.support.arrays import Array

# Compression pays from this many times more rows than columns.
_TALL = 2
# A fold in which a column all but vanishes cannot be had by subtraction from the whole.
_LEAST_SHARE = 1e-6


def compressed(data: Data) -> tuple[Array, Array, Array] | None:
    """The map from a dual of the few rows to one of all, those rows [X, y], and their weights."""
    if not data.X.is_full or data.X.shape[0] <= _TALL * data.X.shape[1]:
        return None
    weight = data.weights.mean()
    roots = np.sqrt(data.weights / weight)[:, None]
    basis, triangle = np.linalg.qr(roots * np.column_stack([data.X.explicit, data.y]))
    return roots * basis, triangle, np.full(len(triangle), weight)


class Parts:
    """The Gram matrices of disjoint sets of rows [1, X, y] that cover the data, about its means."""

    def __init__(self, data: Data, parts: Sequence[Array]) -> None:
        self._data, self._centre = data, np.append(data.column_means, data.target_mean)
        self._grams = [self._gram(rows) for rows in parts]
        self._whole = np.sum(self._grams, axis=0)
        shifts = data.column_means * (not data.is_centred)
        of_shifts = data.total_weight * np.outer(shifts, shifts)
        data.design.keep_gram(self._whole[1:-1, 1:-1] + of_shifts)

    @staticmethod
    def pay(data: Data, count: int) -> bool:
        """Whether so many Gram matrices take less room than the data."""
        return data.X.is_full and data.X.shape[0] > max(2 * _TALL, count) * data.X.shape[1]

    def without(self, part: int) -> tuple[Data, Array, Array] | None:
        """The other parts, at the whole's total weight; None if they are too ill-conditioned.

        With the few rows come the columns' deviations, and the means of [X, y] that the intercept
        has taken out.
        """
        data, gram = self._data, self._whole - self._grams[part]
        if (gram.diagonal() < _LEAST_SHARE * self._whole.diagonal()).any():
            return None
        try:
            factor = cholesky(gram * (data.total_weight / gram[0, 0]))
        except np.linalg.LinAlgError:
            return None
        means, centred = self._centre + factor[0, 1:] / factor[0, 0], factor[1:, 1:]
        rows = centred if data.is_centred else np.vstack([factor[0, 0] * means, centred])
        X, y = DenseMap(np.asfortranarray(rows[:, :-1])), rows[:, -1].copy()
        few = Data(X, y, np.ones(len(rows)), False)
        return few, np.linalg.norm(centred[:, :-1], axis=0) / factor[0, 0], means * data.is_centred

    def mean_squares(self, part: int, means: Array) -> "partial[Array]":
        """The function from a path's coefficients to their mean squared residuals on this part."""
        return partial(_mean_squares, self._grams[part], self._centre - means)

    def _gram(self, index: Array) -> Array:
        data = self._data
        rows = np.column_stack([np.ones(len(index)), data.X.rows(index).explicit, data.y[index]])
        rows[:, 1:] -= self._centre
        if data.roots is not None:
            rows *= data.roots[index, None]
        return np.asarray(rows.T @ rows)


def _mean_squares(gram: Array, centre: Array, ws: Array, intercepts: Array) -> Array:
    slopes = np.column_stack([ws, -np.ones(len(ws))])
    mixes = np.column_stack([slopes @ centre, slopes])
    return np.asarray(np.vecdot(mixes @ gram, mixes) / gram[0, 0])
