"""Linear maps. How a matrix is stored matters here, and nowhere above.

Methods that take a vector also take a stack of them, one a row.
"""

import math
from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np
from scipy import sparse

from cvxreg.support.arrays import Array, Matrix, Sparse, scale_rows, widen, with_entries
from cvxreg.support.caching import cached_property

# A product skips the columns at which w is 0, if the matrix is this large and w this sparse.
_LEAST_ENTRIES, _SPARSE_SHARE = 20_000, 0.25
_NO_ENTRIES = np.empty(0, dtype=int), np.empty(0, dtype=int), np.empty(0)


class LinearMap(ABC):
    shape: tuple[int, int]
    # The entries as a NumPy or a SciPy array, for code that factorises or hands them to a solver.
    explicit: Matrix
    # Of a square map that scales each entry by a positive number; None for any other.
    diagonal: Array | float | None = None
    # Whether products have no rounding error.
    is_exact: ClassVar[bool] = False
    # Whether every entry is stored, so that rows cost the same with or without a weight.
    is_full: ClassVar[bool] = False

    @abstractmethod
    def apply(self, w: Array) -> Array: ...

    @abstractmethod
    def adjoint(self, u: Array) -> Array: ...

    @abstractmethod
    def column_squares(self, weights: Array) -> Array:
        """The weighted sum of squares of each column."""

    @abstractmethod
    def magnitude(self, sizes: Array, typical_row: Array) -> Array:
        """|A| @ sizes. A map may use its `typical_row` in place of each row."""

    @abstractmethod
    def rows(self, index: Array) -> "LinearMap": ...

    @abstractmethod
    def columns(self, index: Array, units: Array, shifts: Array, last: Array) -> "LinearMap":
        """(A[:, index] − shifts)·units, then the `last` columns. An index past the end gives 0."""

    def scaled_rows(self, factors: Array) -> "LinearMap":
        return as_map(scale_rows(factors, self.explicit))

    @property
    def bandwidth(self) -> float:
        """The most columns that one row spans; inf where there is no pattern to exploit."""
        return math.inf

    @property
    def is_staircase(self) -> bool:
        """Whether each row starts to the right of the one above, which makes them independent."""
        return False

    @property
    def lone_entries(self) -> tuple[Array, Array, Array]:
        """The row, the column and the value of each entry that is alone in its row."""
        return _NO_ENTRIES


class DenseMap(LinearMap):
    is_full = True

    def __init__(self, matrix: Array) -> None:
        self.explicit, self.shape = matrix, matrix.shape

    def apply(self, w: Array) -> Array:
        matrix, w = _on_support(self.explicit, w, self.explicit.flags.f_contiguous)
        return np.asarray(w @ matrix.T)

    def adjoint(self, u: Array) -> Array:
        return np.asarray(u @ self.explicit)

    def column_squares(self, weights: Array) -> Array:
        matrix = self.explicit
        if np.count_nonzero(weights != 1):
            return np.asarray(np.einsum("i,ij,ij->j", weights, matrix, matrix))
        if matrix.flags.f_contiguous:
            return np.asarray(np.vecdot(matrix.T, matrix.T))
        return np.asarray(np.einsum("ij,ij->j", matrix, matrix))

    def magnitude(self, sizes: Array, typical_row: Array) -> Array:
        # The typical row bounds every weighted sum over rows, and needs no pass over the matrix.
        return (sizes @ typical_row)[..., None].repeat(self.shape[0], axis=-1)

    def rows(self, index: Array) -> LinearMap:
        matrix = self.explicit
        return DenseMap(matrix.T.take(index, 1).T if matrix.flags.f_contiguous else matrix[index])

    def columns(self, index: Array, units: Array, shifts: Array, last: Array) -> LinearMap:
        is_own = index < self.shape[1]
        block = (self.explicit[:, index * is_own] - shifts) * (units * is_own)
        return DenseMap(np.hstack([block, last]))


class SparseMap(LinearMap):
    """In CSR or CSC format."""

    def __init__(self, matrix: Sparse) -> None:
        self.explicit, self.shape = matrix, matrix.shape

    def apply(self, w: Array) -> Array:
        matrix, w = _on_support(self.explicit, w, self.explicit.format == "csc")
        return np.asarray((matrix @ w.T).T)

    def adjoint(self, u: Array) -> Array:
        return np.asarray((self._transpose @ u.T).T)

    def column_squares(self, weights: Array) -> Array:
        return np.asarray(with_entries(self.explicit, self.explicit.data**2).T @ weights)

    def magnitude(self, sizes: Array, typical_row: Array) -> Array:
        matrix, sizes = _on_support(self.explicit, sizes, self.explicit.format == "csc")
        return np.asarray((with_entries(matrix, np.abs(matrix.data)) @ sizes.T).T)

    def rows(self, index: Array) -> LinearMap:
        return SparseMap(self.explicit[index])

    def columns(self, index: Array, units: Array, shifts: Array, last: Array) -> LinearMap:
        block = widen(self.explicit, max(self.shape[1], index.max(initial=0) + 1))[:, index]
        if shifts.any():
            ones = sparse.csr_array(np.ones((self.shape[0], 1)))
            block = block - ones @ sparse.csr_array([shifts])
        block = with_entries(block, block.data * units[block.indices])
        return SparseMap(sparse.hstack([block, sparse.csr_array(last)], format="csr"))

    @cached_property
    def bandwidth(self) -> float:
        from cvxreg.linalg.banded import bandwidth

        return bandwidth(self.explicit)

    @cached_property
    def is_staircase(self) -> bool:
        matrix = self.explicit
        if matrix.format != "csr" or not np.diff(matrix.indptr).all():
            return False
        return bool((np.diff(np.minimum.reduceat(matrix.indices, matrix.indptr[:-1])) > 0).all())

    @cached_property
    def lone_entries(self) -> tuple[Array, Array, Array]:
        matrix = self.explicit.tocsr()
        rows = np.flatnonzero(np.diff(matrix.indptr) == 1)
        return rows, matrix.indices[matrix.indptr[rows]], matrix.data[matrix.indptr[rows]]

    @cached_property
    def _transpose(self) -> Sparse:
        return self.explicit.T


class DiagonalMap(SparseMap):
    diagonal: Array | float
    bandwidth, is_staircase = 1, True

    def __init__(self, diagonal: Array) -> None:
        self.diagonal, self.shape = diagonal, (len(diagonal), len(diagonal))

    @cached_property
    def explicit(self) -> Sparse:
        return sparse.diags_array(np.broadcast_to(self.diagonal, self.shape[0]), format="csr")

    def apply(self, w: Array) -> Array:
        return w if self.is_exact else w * self.diagonal

    def adjoint(self, u: Array) -> Array:
        return self.apply(u)

    def column_squares(self, weights: Array) -> Array:
        return self.apply(self.apply(weights))

    def magnitude(self, sizes: Array, typical_row: Array) -> Array:
        return self.apply(sizes)

    def scaled_rows(self, factors: Array) -> LinearMap:
        return DiagonalMap(factors * self.diagonal)

    def block(self, index: Array) -> "DiagonalMap":
        """These rows and the same columns."""
        if self.is_exact:
            return IdentityMap(len(index))
        return DiagonalMap(np.take(self.diagonal, index))

    @cached_property
    def lone_entries(self) -> tuple[Array, Array, Array]:
        places = np.arange(self.shape[0])
        return places, places, np.broadcast_to(self.diagonal, len(places))


class IdentityMap(DiagonalMap):
    is_exact = True

    def __init__(self, size: int) -> None:
        self.diagonal, self.shape = 1.0, (size, size)


def as_map(matrix: Matrix | LinearMap | None, size: int = 0) -> LinearMap:
    """None stands for the identity of this size."""
    if isinstance(matrix, LinearMap):
        return matrix
    if matrix is None:
        return IdentityMap(size)
    if not sparse.issparse(matrix):
        return DenseMap(np.asarray(matrix))
    return SparseMap(matrix if matrix.format in ("csr", "csc") else sparse.csr_array(matrix))


def by_columns(matrix: Matrix) -> Matrix:
    """In a layout from which columns are cheap to take, if that costs no copy of dense data."""
    return matrix.tocsc() if sparse.issparse(matrix) else matrix


def _on_support(matrix: Matrix, w: Array, is_by_columns: bool) -> tuple[Matrix, Array]:
    if not is_by_columns or matrix.size < _LEAST_ENTRIES:
        return matrix, w
    support = np.flatnonzero(w.any(axis=0) if w.ndim == 2 else w)
    if len(support) >= _SPARSE_SHARE * matrix.shape[1]:
        return matrix, w
    return matrix[:, support], w[..., support]
