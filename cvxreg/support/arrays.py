"""The array types of the package, and a few operations that serve dense and sparse alike."""

import math
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Array: TypeAlias = NDArray[Any]
Sparse: TypeAlias = Any  # a scipy.sparse array; SciPy ships no types
Matrix: TypeAlias = Any  # an Array or a Sparse
# A number for one point, or an array of them for a stack of points.
Scalar: TypeAlias = Any

EPS = 2.0**-52
# Entries in one temporary block of a large dense matrix: 8 MB.
BLOCK_ENTRIES = 2**20


def norm(vector: Array) -> float:
    """The Euclidean norm, without the dispatch that dominates np.linalg.norm on short vectors."""
    return math.sqrt(vector @ vector)


def dense(matrix: Matrix) -> Array:
    return np.asarray(matrix.toarray() if sparse.issparse(matrix) else matrix)


def reciprocal(values: Array) -> Array:
    """1/values, and 0 where a value is 0."""
    return np.divide(1.0, values, out=np.zeros(values.shape), where=values != 0)


def scale_rows(factors: Array, matrix: Matrix) -> Matrix:
    if sparse.issparse(matrix):
        return sparse.diags_array(factors) @ matrix
    return factors[:, None] * matrix


def with_entries(matrix: Sparse, entries: Array) -> Sparse:
    """The pattern of a compressed matrix with other entries; the indices are shared."""
    return type(matrix)((entries, matrix.indices, matrix.indptr), shape=matrix.shape)


def widen(matrix: Sparse, columns: int) -> Sparse:
    """The matrix with zero columns appended, in CSR format."""
    rows = sparse.csr_array(matrix)
    return sparse.csr_array((rows.data, rows.indices, rows.indptr), shape=(rows.shape[0], columns))


def frozen(array: Array) -> Array:
    """A read-only copy."""
    copy = np.array(array)
    copy.flags.writeable = False
    return copy


def per_row(value: Scalar) -> Scalar:
    """A Scalar in the shape in which it multiplies its points."""
    return value[..., None] if isinstance(value, np.ndarray) else value
