"""The array types of the package, and a few operations that serve dense and sparse alike."""

import math
from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Array: TypeAlias = NDArray[Any]
Sparse: TypeAlias = Any  # a scipy.sparse array; SciPy ships no types
Matrix: TypeAlias = Any  # an Array or a Sparse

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


def square_root(matrix: Matrix) -> Sparse:
    """A matrix R with RᵀR equal to a positive semidefinite matrix."""
    matrix = sparse.csr_array(matrix)
    used = np.flatnonzero(matrix.diagonal() > 0)
    scale = np.sqrt(matrix.diagonal()[used])
    root = sparse.csr_array(
        (scale, (np.arange(len(used)), used)), (max(len(used), 1), matrix.shape[0])
    )
    if matrix.count_nonzero() == len(used) or not used.size:
        return root
    values, vectors = np.linalg.eigh(dense(matrix[used][:, used]) / np.outer(scale, scale))
    kept = values > len(used) * EPS
    return sparse.csr_array((vectors[:, kept] * np.sqrt(values[kept])).T) @ root


def triangular_factor(blocks: Iterable[Array]) -> Array:
    """The R of the QR factorisation of the stacked blocks, holding one block at a time."""
    stack: list[Array] = []
    for block in blocks:
        stack = [np.asarray(np.linalg.qr(np.vstack([*stack, block]), mode="r"))]
    return stack[0]
