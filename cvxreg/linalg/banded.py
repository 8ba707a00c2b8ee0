"""The triangular factor of a banded least-squares problem, by Givens rotations in O(n).

No normal equations are formed, so rows may differ in weight by any factor: that covers strong
smoothing, and equalities as rows of enormous weight. The rotations (Gentleman, 1973) need
no square roots and give AᵀA = Uᵀ·diag(pivots)·U with a unit upper triangular U.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from cvxreg.support.arrays import Array, Sparse
from cvxreg.support.jit import kernel

# The work grows with the square of the bandwidth; wider rows go to general factorisations.
WIDEST_BAND = 48
# The weight of a row that is to hold exactly, relative to the others: far beyond rounding.
EQUALITY_WEIGHT = 1e80


def bandwidth(matrix: Sparse) -> int:
    """The most columns that one row spans."""
    rows = _sorted_rows(matrix)
    return _widest(rows.indptr, rows.indices)


class BandedRows:
    """The rows of some sparse matrices, each as a dense window, ordered by first column."""

    def __init__(self, matrices: Sequence[Sparse]) -> None:
        blocks = [_sorted_rows(matrix) for matrix in matrices]
        self.width = blocks[0].shape[1]
        ends = np.cumsum([block.shape[0] for block in blocks])
        self.starts = np.zeros(ends[-1], dtype=np.int64)
        self.windows = np.zeros((ends[-1], max(map(bandwidth, blocks))))
        for block, end in zip(blocks, ends, strict=True):
            rows = slice(end - block.shape[0], end)
            _unpack(block.indptr, block.indices, block.data, self.starts[rows], self.windows[rows])
        self._order = np.argsort(self.starts, kind="stable")

    def factor(self, weights: Array, targets: Array | None = None) -> "Triangle":
        """The factor of Σ weights·(row·w − target)²."""
        upper = np.zeros((self.width, self.windows.shape[1]))
        fitted = np.zeros(self.width)
        targets = np.zeros(len(weights)) if targets is None else targets
        _rotate(self._order, self.starts, self.windows, weights, targets, upper, fitted)
        return Triangle(upper, fitted)


@dataclass(frozen=True, eq=False)
class Triangle:
    """Row j of `band` holds pivot j and then U[j, j+1:]. The minimiser solves U·w = `fitted`.

    A pivot of 0 marks a variable that the rows leave free. Solves work along the last axis.
    """

    band: Array
    fitted: Array

    @property
    def pivots(self) -> Array:
        return self.band[:, 0]

    def solve(self, right: Array) -> Array:
        result = np.array(right, order="C")
        _backward(self.band, result.reshape(-1, len(self.band)))
        return result

    def solve_transposed(self, right: Array) -> Array:
        result = np.array(right, order="C")
        _forward(self.band, result.reshape(-1, len(self.band)))
        return result


def _sorted_rows(matrix: Sparse) -> Sparse:
    rows = matrix if matrix.format == "csr" else sparse.csr_array(matrix)
    return rows if rows.has_sorted_indices else rows.sorted_indices()


@kernel
def _widest(indptr: Array, indices: Array) -> int:
    widest = 1
    for i in range(len(indptr) - 1):
        if indptr[i + 1] > indptr[i]:
            widest = max(widest, indices[indptr[i + 1] - 1] - indices[indptr[i]] + 1)
    return widest


@kernel
def _unpack(indptr: Array, indices: Array, data: Array, starts: Array, windows: Array) -> None:
    for i in range(len(starts)):
        for p in range(indptr[i], indptr[i + 1]):
            starts[i] = indices[indptr[i]]
            windows[i, indices[p] - starts[i]] = data[p]


@kernel
def _rotate(
    order: Array,
    starts: Array,
    windows: Array,
    weights: Array,
    targets: Array,
    band: Array,
    fitted: Array,
) -> None:
    width = windows.shape[1]
    row = np.empty(width)
    for i in order:
        weight, target = weights[i], targets[i]
        for c in range(width):
            row[c] = windows[i, c]
        for shift in range(min(width, len(band) - starts[i])):
            j, lead = starts[i] + shift, row[shift]
            if weight == 0:
                break
            if lead == 0:
                continue
            pivot = band[j, 0] + weight * lead * lead
            if pivot == 0:
                continue
            cosine, sine = band[j, 0] / pivot, weight * lead / pivot
            band[j, 0] = pivot
            weight *= cosine
            for c in range(1, width - shift):
                entry = row[shift + c]
                row[shift + c] = entry - lead * band[j, c]
                band[j, c] = cosine * band[j, c] + sine * entry
            target, fitted[j] = target - lead * fitted[j], cosine * fitted[j] + sine * target


@kernel
def _backward(band: Array, rights: Array) -> None:
    size, width = band.shape
    for b in range(len(rights)):
        for j in range(size - 1, -1, -1):
            total = rights[b, j]
            for c in range(min(width, size - j) - 1, 0, -1):
                total -= band[j, c] * rights[b, j + c]
            rights[b, j] = total


@kernel
def _forward(band: Array, rights: Array) -> None:
    size, width = band.shape
    for b in range(len(rights)):
        for j in range(size):
            total = rights[b, j]
            for c in range(min(width, j + 1) - 1, 0, -1):
                total -= band[j - c, c] * rights[b, j - c]
            rights[b, j] = total


@kernel
def inverse_forms(band: Array, order: Array, starts: Array, windows: Array) -> Array:
    """row·(AᵀA)⁻¹·row for each row; `order` sorts the rows by their start.

    Going backwards, `root` is a triangular square root of the inverse on the current window.
    The recursion on the inverse itself would square the condition number.
    """
    size, width = band.shape
    root, dropped = np.zeros((width, width)), np.empty(width)
    forms, last = np.zeros(len(starts)), len(order) - 1
    for j in range(size - 1, -1, -1):
        # Shift the window by one. The column that falls off its end is rotated back in.
        for p in range(width - 1, 0, -1):
            dropped[p] = root[p - 1, width - 1]
            for c in range(width - 1, p - 1, -1):
                root[p, c] = root[p - 1, c - 1]
        dropped[0] = 0.0
        root[0, 0] = 1 / math.sqrt(band[j, 0]) if band[j, 0] > 0 else 0.0
        for c in range(1, width):
            dropped[0] -= band[j, c] * dropped[c]
            root[0, c] = 0.0
            for p in range(1, c + 1):
                root[0, c] -= band[j, p] * root[p, c]
        for c in range(width - 1, -1, -1):
            radius = math.sqrt(root[c, c] ** 2 + dropped[c] ** 2)
            if radius > 0:
                cos, sin = root[c, c] / radius, dropped[c] / radius
                for p in range(c + 1):
                    kept = root[p, c]
                    root[p, c] = cos * kept + sin * dropped[p]
                    dropped[p] = cos * dropped[p] - sin * kept
        while last >= 0 and starts[order[last]] == j:
            for c in range(width):
                along = 0.0
                for p in range(c + 1):
                    along += windows[order[last], p] * root[p, c]
                forms[order[last]] += along * along
            last -= 1
    return forms
