"""The least-squares matrix that engines see, with weights and centring applied on the fly."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from cvxreg.support.arrays import BLOCK_ENTRIES, Array, Matrix, Sparse, dense, scale_rows, widen
from cvxreg.support.caching import cached_property


@dataclass(frozen=True, eq=False)
class Design:
    """A = [roots·(X − means), 0; extra]: the data, with more rows and columns from `extra`.

    Parts that are None are absent. Vectors may come stacked, one a row.
    """

    X: Matrix
    roots: Array | None = None
    means: Array | None = None
    extra: Sparse | None = None

    @cached_property
    def shape(self) -> tuple[int, int]:
        if self.extra is None:
            return self.X.shape[0], self.X.shape[1]
        return self.X.shape[0] + self.extra.shape[0], self.extra.shape[1]

    @cached_property
    def is_sparse(self) -> bool:
        return bool(sparse.issparse(self.X))

    def dot(self, w: Array) -> Array:
        own = w[..., : self.X.shape[1]]
        fit = (self.X @ own.T).T if self.is_sparse else own @ self.X.T
        if self.means is not None:
            fit -= (own @ self.means)[..., None]
        if self.roots is not None:
            fit *= self.roots
        return np.asarray(fit) if self.extra is None else np.hstack([fit, (self.extra @ w.T).T])

    def tdot(self, residual: Array) -> Array:
        rows, columns = self.X.shape
        own = residual[..., :rows] if self.roots is None else residual[..., :rows] * self.roots
        product = (self._X_transposed @ own.T).T if self.is_sparse else own @ self.X
        if self.means is not None:
            product -= own.sum(axis=-1, keepdims=True) * self.means
        if self.extra is None:
            return np.ascontiguousarray(product)
        total = np.ascontiguousarray((self._extra_transposed @ residual[..., rows:].T).T)
        total[..., :columns] += product
        return total

    def take(self, index: Array, after: "Design | None" = None) -> "Design":
        """Some columns, appended to those taken before. Dense ones are written out."""
        own = index < self.X.shape[1]
        safe = index if self.extra is None else np.where(own, index, 0)
        if self.is_sparse:
            X = self.X[:, safe] if own.all() else self.X[:, safe].multiply(own).tocsc()
            means = None if self.means is None else self.means[safe] * own
            extra = None if self.extra is None else self.extra[:, index]
            if after is not None:
                X = sparse.hstack([after.X, X], format="csc")
                means = None if means is None else np.append(np.asarray(after.means), means)
                extra = None if extra is None else sparse.hstack([after.extra, extra], format="csc")
            return Design(X, self.roots, means, extra)
        start = 0 if after is None else after.shape[1]
        end = start + len(index)
        # The columns taken before are the head of a buffer that may have room for more.
        buffer = None if after is None else after.X.base
        if buffer is None or len(buffer) < end:
            spare = 0 if after is None else min(end, self.shape[1] // 8)
            buffer = np.empty((end + spare, self.shape[0]))
            if after is not None:
                buffer[:start] = after.X.T
        block = buffer[:end]
        data = block[start:, : self.X.shape[0]]
        data[:] = self.X.take(safe, axis=1).T if self.X.flags.c_contiguous else self.X.T[safe]
        if self.means is not None:
            data -= self.means[safe, None]
        if self.roots is not None:
            data *= self.roots
        if self.extra is not None:
            data[~own] = 0
            block[start:, self.X.shape[0] :] = self.extra[:, index].T.toarray()
        return Design(block.T)

    def reweighted(self, curvatures: Array, intercept: Array | None) -> "Design":
        """With the first rows weighted by `curvatures`, and centred on the `intercept` column."""
        rows, roots = len(curvatures), np.sqrt(curvatures)
        shifts = np.zeros(self.shape[1])
        if intercept is not None:
            weights = np.append(curvatures * intercept, np.zeros(self.shape[0] - rows))
            shifts = self.tdot(weights) / (weights[:rows] @ intercept)
        if self.is_sparse or self.means is not None or self.extra is not None:
            means = None if self.means is None else self.means + shifts[: len(self.means)]
            roots = roots if self.roots is None else roots * self.roots
            return Design(self.X, roots, means, self.extra)
        block = self.X.T.copy()
        if intercept is not None:
            block[:, :rows] -= np.outer(shifts, intercept)
        block[:, :rows] *= roots if self.roots is None else roots * self.roots
        return Design(block.T)

    @property
    def has_gram(self) -> bool:
        """Whether the whole Gram matrix is at hand."""
        return "_whole_gram" in vars(self)

    def keep_gram(self, gram: Array) -> None:
        """Take AᵀA from a caller that has it already."""
        vars(self)["_whole_gram"] = gram

    def extend_gram(self, gram: Array, known: int) -> Array:
        """The Gram matrix of all columns, from one whose corner has that of the first `known`."""
        size, rows = self.shape[1], self.gram(known)
        if not known:
            return np.ascontiguousarray(rows)
        if len(gram) < size:
            corner, gram = gram[:known, :known], np.empty((size + size // 2,) * 2)
            gram[:known, :known] = corner
        gram[known:size, :size], gram[:known, known:size] = rows, rows[:, :known].T
        return gram

    def gram(self, start: int = 0) -> Array:
        """The rows of AᵀA from `start` on. The whole is kept, and must not be changed."""
        return self._gram_from(start) if start else self._whole_gram

    @cached_property
    def _whole_gram(self) -> Array:
        return self._gram_from(0)

    def _gram_from(self, start: int) -> Array:
        if self.is_sparse:
            matrix, _, shifts = self.uncentred
            return np.asarray(
                dense(matrix[:, start:].T @ matrix) - np.outer(shifts[start:], shifts)
            )
        if self.roots is None and self.means is None and self.extra is None:
            return np.asarray(self.X[:, start:].T @ self.X)
        total = np.zeros((self.shape[1] - start, self.shape[1]))
        for block in self.row_blocks():
            total[: block.shape[1] - start, : block.shape[1]] += block[:, start:].T @ block
        return total

    def row_blocks(self) -> Iterator[Array]:
        """A as dense blocks of rows. Those of the data leave out the zero columns."""
        height = max(BLOCK_ENTRIES // self.shape[1], self.shape[1])
        for start in range(0, self.X.shape[0], height):
            block = dense(self.X[start : start + height])
            if self.means is not None:
                block = block - self.means
            yield block if self.roots is None else block * self.roots[start : start + height, None]
        if self.extra is not None:
            for start in range(0, self.extra.shape[0], height):
                yield dense(self.extra[start : start + height])

    @cached_property
    def uncentred(self) -> tuple[Sparse, Array, Array]:
        """A as a sparse matrix (CSC) minus a unit vector times a row of shifts."""
        matrix = self.X if self.roots is None else scale_rows(self.roots, self.X)
        if self.extra is not None:
            matrix = sparse.vstack([widen(matrix, self.shape[1]), self.extra])
        direction, shifts = np.zeros(self.shape[0]), np.zeros(self.shape[1])
        if self.means is not None:
            direction[: self.X.shape[0]] = 1.0 if self.roots is None else self.roots
            length = math.sqrt(direction @ direction)
            direction /= length
            shifts[: len(self.means)] = length * self.means
        return sparse.csc_array(matrix), direction, shifts

    @cached_property
    def _X_transposed(self) -> Sparse:
        return self.X.T

    @cached_property
    def _extra_transposed(self) -> Sparse:
        return sparse.csr_array(self.extra).T
