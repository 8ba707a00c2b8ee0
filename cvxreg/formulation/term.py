"""One piece of a problem: a convex function of an affine image of the variables."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from cvxreg.formulation.functions import ConvexSet, Function
from cvxreg.linalg.design import Design
from cvxreg.support.arrays import (
    BLOCK_ENTRIES,
    EPS,
    Array,
    Matrix,
    Sparse,
    dense,
    norm,
    with_entries,
)


@dataclass(frozen=True, eq=False)
class Term:
    """function(matrix @ w + b − offset), where b is 0 unless `intercept`.

    A matrix of None is the identity. The term reads only the first `width` variables.
    Methods that take vectors also take a stack of them, one a row.
    """

    function: Function
    matrix: Matrix | None = None
    offset: Array | None = None
    intercept: bool = False

    @property
    def rows(self) -> int:
        return len(self.function.weights)

    @property
    def width(self) -> int:
        return self.rows if self.matrix is None else int(self.matrix.shape[1])

    @property
    def is_dense(self) -> bool:
        return isinstance(self.matrix, np.ndarray)

    @cached_property
    def explicit(self) -> Matrix:
        """The matrix, with the identity spelled out."""
        return sparse.eye_array(self.rows, format="csr") if self.matrix is None else self.matrix

    @cached_property
    def target(self) -> Array:
        """The offset, with zeros spelled out."""
        return np.zeros(self.rows) if self.offset is None else self.offset

    @property
    def is_constraint(self) -> bool:
        return isinstance(self.function, ConvexSet)

    def times(self, factor: float) -> "Term":
        if self.is_constraint:
            return self
        weights = factor * self.function.weights
        return replace(self, function=replace(self.function, weights=weights))

    def image(self, w: Array, intercept: float | Array = 0.0) -> Array:
        s = w[..., : self.width]
        if self.matrix is not None:
            matrix, s = self._on_support(s)
            s = s @ matrix.T if self.is_dense else (matrix @ s.T).T
        if self.offset is not None:
            s = s - self.offset
        return s + intercept if self.intercept else s

    def adjoint(self, u: Array) -> Array:
        if self.matrix is None:
            return u
        return np.asarray(u @ self.matrix if self.is_dense else (self._transpose @ u.T).T)

    def magnitude(self, w: Array, intercept: float = 0.0) -> Array:
        """For each row, the total size of the numbers that are added to make its image."""
        size = np.abs(w[: self.width])
        if self.is_dense:
            # The typical row bounds every weighted sum over rows, and needs no pass over X.
            size = np.full(self.rows, self.column_norms @ size / math.sqrt(self.total_weight))
        elif self.matrix is not None:
            matrix, size = self._on_support(size)
            size = with_entries(matrix, np.abs(matrix.data)) @ size
        if self.offset is not None:
            size += np.abs(self.offset)
        return size + abs(intercept) if self.intercept else size

    def noise(self, w: Array, intercept: float = 0.0) -> Array:
        """For each row, the rounding error in its image."""
        return EPS * self.magnitude(w, intercept)

    def dual_norm(self, u: Array) -> float:
        """The norm that pairs with `column_norms` to bound the size of `adjoint(u)`."""
        function = self.function
        return norm(u) if function.unweighted else math.sqrt(u @ (u * function.inverse_weights))

    @cached_property
    def total_weight(self) -> float:
        return float(self.function.weights.sum())

    @cached_property
    def column_squares(self) -> Array:
        """The weighted sum of squares of each column."""
        weights, matrix = self.function.weights, self.matrix
        if matrix is None:
            return weights
        if not self.is_dense:
            return np.asarray(with_entries(matrix, matrix.data**2).T @ weights)
        if self.function.unweighted:
            if matrix.flags.f_contiguous:
                return np.asarray(np.vecdot(matrix.T, matrix.T))
            return np.asarray(np.einsum("ij,ij->j", matrix, matrix))
        return np.asarray(np.einsum("i,ij,ij->j", weights, matrix, matrix))

    @cached_property
    def column_norms(self) -> Array:
        return np.sqrt(self.column_squares)

    @cached_property
    def column_means(self) -> Array:
        return self.adjoint(self.function.weights) / self.total_weight

    @cached_property
    def target_mean(self) -> float:
        return float(self.function.weights @ self.target) / self.total_weight

    @cached_property
    def centred_norms(self) -> Array:
        """Weighted column norms about the mean; exactly 0 for a constant column."""
        weights, squares = self.function.weights, self.column_squares
        centred = squares - self.total_weight * self.column_means**2
        # Where the mean dominates, the subtraction has cancelled: take those columns again.
        cancelled = np.flatnonzero(centred < 1e-2 * squares)
        width = max(1, BLOCK_ENTRIES // self.rows)
        for start in range(0, len(cancelled), width):
            block = cancelled[start : start + width]
            columns = dense(self.explicit[:, block])
            columns -= columns[np.argmax(weights)].copy()
            columns -= weights @ columns / self.total_weight
            centred[block] = weights @ columns**2
        return np.asarray(np.sqrt(centred))

    @property
    def effective_norms(self) -> Array:
        """How strongly each variable moves the term once the intercept has followed it."""
        return self.centred_norms if self.intercept else self.column_norms

    @cached_property
    def column_scales(self) -> Array:
        """`effective_norms`, with a typical one standing in for those that are 0."""
        norms = self.effective_norms
        if norms.all():
            return norms
        return np.where(norms > 0, norms, np.median(norms[norms > 0]) if norms.any() else 1.0)

    @cached_property
    def spread(self) -> float:
        """The weighted norm of the offset, about its mean if there is an intercept."""
        centred = self.target - self.target_mean if self.intercept else self.target
        return math.sqrt(centred @ (self.function.weights * centred))

    @property
    def natural_size(self) -> float:
        """The size of a fit: the spread, or 1 for each row where there is none, as in log-odds."""
        return self.spread or math.sqrt(self.total_weight)

    @cached_property
    def rounding_cap(self) -> float:
        """The most that may be put down to rounding in a problem with this loss."""
        no_fit = abs(self.function.value(self.target_mean - self.target))
        return 1e-9 * no_fit + self.function.allowance(self.target, 2 * EPS * np.abs(self.target))

    @cached_property
    def partly_centred(self) -> tuple[Matrix, Array]:
        """Sparse X less some column means, and those means; 0 for the other columns.

        A column that is mostly its mean is full already, and would cancel if centred on the fly.
        """
        offset = np.flatnonzero(self.centred_norms < 0.1 * self.column_norms)
        if not offset.size:
            return self.explicit, np.zeros(self.width)
        shifts = sparse.csr_array(
            (self.column_means[offset], (0 * offset, offset)), (1, self.width)
        )
        centred = self.explicit - sparse.csc_array(np.ones((self.rows, 1))) @ shifts
        return sparse.csc_array(centred), shifts.toarray()[0]

    @cached_property
    def design(self) -> Design:
        """The matrix with its weights taken in, and centred if there is an intercept."""
        roots = None if self.function.unweighted else np.sqrt(self.function.weights)
        if not self.intercept:
            return Design(self.explicit, roots)
        if self.is_dense:
            return Design(self.explicit, roots, self.column_means)
        X, shifts = self.partly_centred
        return Design(X, roots, self.column_means - shifts)

    @cached_property
    def design_target(self) -> Array:
        """The offset, weighted and centred likewise."""
        target = self.target - self.target_mean if self.intercept else self.target
        return target if self.design.roots is None else target * self.design.roots

    def _on_support(self, w: Array) -> tuple[Matrix, Array]:
        """The matrix and w without the columns at which w is 0, where leaving them out pays."""
        matrix = self.explicit
        by_columns = matrix.flags.f_contiguous if self.is_dense else matrix.format == "csc"
        if not by_columns or matrix.size < 20_000:
            return matrix, w
        support = np.flatnonzero(w.any(axis=0) if w.ndim == 2 else w)
        return (
            (matrix[:, support], w[..., support]) if 4 * len(support) < self.width else (matrix, w)
        )

    @cached_property
    def _transpose(self) -> Sparse:
        return self.explicit.T


def deviations(centred_norms: Array, total_weight: float) -> Array:
    """The scales of `standardize`: weighted standard deviations, and 1 for a constant column."""
    return np.where(centred_norms > 0, centred_norms / math.sqrt(total_weight), 1.0)
