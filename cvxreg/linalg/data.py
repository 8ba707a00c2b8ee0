"""A linear map with a target and row weights: its statistics, and its weighted and centred form."""

import math

import numpy as np
from scipy import sparse

from cvxreg.linalg.design import Design
from cvxreg.linalg.maps import LinearMap
from cvxreg.support.arrays import BLOCK_ENTRIES, Array, dense
from cvxreg.support.caching import cached_property

# A column whose norm about its mean is below this share of its norm cancels when it is centred.
_CANCELS = 0.1


class Data:
    """The rows X·w + b − y with weights v. The intercept b is 0 unless `is_centred`."""

    def __init__(self, X: LinearMap, y: Array, weights: Array, is_centred: bool) -> None:
        self.X, self.y, self.weights, self.is_centred = X, y, weights, is_centred

    @cached_property
    def total_weight(self) -> float:
        return float(self.weights.sum())

    @cached_property
    def roots(self) -> Array | None:
        """Of the weights; None if all are 1."""
        return np.sqrt(self.weights) if np.count_nonzero(self.weights != 1) else None

    @cached_property
    def column_squares(self) -> Array:
        return self.X.column_squares(self.weights)

    @cached_property
    def column_norms(self) -> Array:
        return np.sqrt(self.column_squares)

    @cached_property
    def typical_row(self) -> Array:
        """The root mean square of each column, where the map has a use for it."""
        return self.column_norms / math.sqrt(self.total_weight or 1) if self.X.is_full else self.y

    @cached_property
    def column_means(self) -> Array:
        return self.X.adjoint(self.weights) / self.total_weight

    @cached_property
    def target_mean(self) -> float:
        return float(self.weights @ self.y) / self.total_weight

    @cached_property
    def centred_norms(self) -> Array:
        """Column norms about the mean; exactly 0 for a constant column."""
        weights, squares = self.weights, self.column_squares
        centred = squares - self.total_weight * self.column_means**2
        cancelled = np.flatnonzero(centred < _CANCELS**2 * squares)
        width = max(1, BLOCK_ENTRIES // len(weights))
        for start in range(0, len(cancelled), width):
            block = cancelled[start : start + width]
            columns = dense(self.X.explicit[:, block])
            columns -= columns[np.argmax(weights)].copy()
            columns -= weights @ columns / self.total_weight
            centred[block] = weights @ columns**2
        return np.asarray(np.sqrt(centred))

    @property
    def deviations(self) -> Array:
        """The scales of `standardize`: weighted standard deviations; 1 for a constant column."""
        norms = self.centred_norms
        return np.where(norms > 0, norms / math.sqrt(self.total_weight), 1.0)

    @property
    def effective_norms(self) -> Array:
        """How strongly each variable moves the rows once the intercept has followed it."""
        return self.centred_norms if self.is_centred else self.column_norms

    @cached_property
    def column_scales(self) -> Array:
        """`effective_norms`, with a typical one standing in for those that are 0."""
        norms = self.effective_norms
        if np.count_nonzero(norms) == len(norms):
            return norms
        return np.where(norms > 0, norms, np.median(norms[norms > 0]) if norms.any() else 1.0)

    @cached_property
    def spread(self) -> float:
        """The weighted norm of y, about its mean if there is an intercept."""
        return math.sqrt(self.target @ self.target)

    @property
    def natural_size(self) -> float:
        """The size of a fit: the spread, or 1 for each row where there is none, as in log-odds."""
        return self.spread or math.sqrt(self.total_weight)

    @cached_property
    def shifts(self) -> Array:
        """The means that are subtracted when columns are written out.

        A sparse column keeps its zeros, unless it is mostly its mean and so is full already.
        """
        if not self.is_centred:
            return np.zeros(self.X.shape[1])
        if self.X.is_full:
            return self.column_means
        return np.where(self.centred_norms < _CANCELS * self.column_norms, self.column_means, 0.0)

    def written_out(self, index: Array, units: Array, intercept_unit: float | None) -> LinearMap:
        """These columns less their shifts and in these units, and then any for the intercept."""
        shifts = np.append(self.shifts, 0.0)[np.minimum(index, self.X.shape[1])]
        last = np.full((len(self.y), int(intercept_unit is not None)), intercept_unit or 0.0)
        return self.X.columns(index, units, shifts, last)

    @cached_property
    def design(self) -> Design:
        """X with its weights taken in, and centred if there is an intercept."""
        X = self.X.explicit
        if not self.is_centred:
            return Design(X, self.roots)
        if self.X.is_full or not self.shifts.any():
            return Design(X, self.roots, self.column_means)
        shifted = self.written_out(np.arange(X.shape[1]), np.ones(X.shape[1]), None)
        means = self.column_means - self.shifts
        return Design(sparse.csc_array(shifted.explicit), self.roots, means)

    @cached_property
    def target(self) -> Array:
        """y, weighted and centred likewise."""
        y = self.y - self.target_mean if self.is_centred else self.y
        return y if self.roots is None else y * self.roots

    def centre(self, residual: Array) -> None:
        """Remove from the design's residual, in place, the part that the intercept takes up."""
        if self.is_centred:
            own = residual[..., : len(self.y)]
            if self.roots is None:
                own -= own.sum(axis=-1, keepdims=True) / len(self.y)
            else:
                own -= (own @ self.roots)[..., None] * (self.roots / self.total_weight)

    def intercept(self, w: Array) -> Array:
        """The b of least squared residual."""
        if not self.is_centred:
            return np.zeros(w.shape[:-1])
        return np.asarray(self.target_mean - w[..., : self.X.shape[1]] @ self.column_means)
