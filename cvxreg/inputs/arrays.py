"""Checks of the shapes and the entries of matrices and vectors."""

from typing import Any

import numpy as np
from scipy import sparse

from cvxreg.errors import InputError
from cvxreg.inputs.conversion import array
from cvxreg.inputs.scalars import is_number, number
from cvxreg.support.arrays import Array, Matrix, dense

# Squares of products of entries must stay within float64.
LARGEST_ENTRY = 1e70


def matrix(name: str, value: Any, *, check_entries: bool = True) -> Matrix:
    """A finite, non-empty matrix. A sparse one stays sparse, in CSR or CSC format."""
    result = array(name, value)
    if result.ndim != 2:
        raise InputError(
            f"{name} has shape {result.shape} but must be a matrix. "
            f"Pass {name}.reshape(-1, 1) for one column, or {name}.reshape(1, -1) for one row."
        )
    if 0 in result.shape:
        raise InputError(f"{name} has shape {result.shape}. Pass at least one row and one column.")
    if check_entries:
        require_finite(name, result)
    return result


def vector(name: str, value: Any, *, check_entries: bool = True) -> Array:
    """A finite, non-empty vector. A single column counts as one."""
    read = array(name, value)
    if read.ndim == 0 or read.shape[1:] not in ((), (1,)):
        raise InputError(f"{name} has shape {read.shape}. Pass a vector or a single column.")
    result = dense(read).ravel()
    if result.size == 0:
        raise InputError(f"{name} has no rows. Pass at least one value.")
    if check_entries:
        require_finite(name, result)
    return result


def sized_vector(name: str, value: Any, size: int, each: str) -> Array:
    result = vector(name, value)
    if len(result) != size:
        raise InputError(
            f"{name} has {len(result)} entries but needs {size}. Pass one for each {each}."
        )
    return result


def weights(name: str, value: Any, size: int, each: str) -> Array:
    """Non-negative weights: ones by default, and one number stands for all."""
    if value is None:
        return np.ones(size)
    if is_number(value):
        return np.full(size, number(name, value))
    return nonnegative(name, sized_vector(name, value, size, each))


def labels(name: str, value: Any, size: int, each: str) -> Array:
    """For each label, its position among the sorted distinct ones."""
    try:
        given = np.asarray(value)
        distinct, positions = np.unique(given, return_inverse=True)
    except (TypeError, ValueError):
        raise InputError(f"{name} cannot be sorted. Pass one label for each {each}.") from None
    if given.shape != (size,) or (distinct != distinct).any():
        raise InputError(
            f"{name} has shape {given.shape} or a missing label. "
            f"Pass {size} labels, one for each {each}."
        )
    return positions


def nonnegative(name: str, values: Array) -> Array:
    if values.min() < 0:
        first = int(np.argmax(values < 0))
        raise InputError(f"{name}[{first}] is {values[first]:g}. Pass values of 0 or more.")
    return values


def require_finite(name: str, values: Matrix) -> None:
    entries = values.data if sparse.issparse(values) else values.ravel(order="K")
    # One BLAS pass, with no temporary, clears ordinary data.
    if np.vdot(entries, entries) <= LARGEST_ENTRY**2:
        return
    stored = sparse.coo_array(values.tocsr() if sparse.issparse(values) else values)
    bad = np.flatnonzero(~(np.abs(stored.data) <= LARGEST_ENTRY))
    if bad.size:
        position = ", ".join(str(axis[bad[0]]) for axis in stored.coords)
        value = stored.data[bad[0]]
        fix = (
            f"Change the units so that entries stay below {LARGEST_ENTRY:g}."
            if np.isfinite(value)
            else "Remove or fill in missing and infinite values."
        )
        raise InputError(f"{name}[{position}] is {'NaN' if np.isnan(value) else value}. {fix}")
