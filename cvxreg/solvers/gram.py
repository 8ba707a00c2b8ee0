"""The Gram matrix of a working set of columns, with room to grow."""

import numpy as np

from cvxreg.linalg.design import Design
from cvxreg.support.arrays import Array


def extended(gram: Array, known: int, columns: Design) -> Array:
    """`gram` holds the products of the first `known` columns in its corner; the result, of all."""
    size, rows = columns.shape[1], columns.gram(known)
    if not known:
        return np.ascontiguousarray(rows)
    if len(gram) < size:
        corner, gram = gram[:known, :known], np.empty((size + size // 2,) * 2)
        gram[:known, :known] = corner
    gram[known:size, :size], gram[:known, known:size] = rows, rows[:, :known].T
    return gram
