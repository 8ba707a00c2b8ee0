"""Anything that holds real numbers, as a private float64 array. A sparse one stays sparse."""

import numbers
from typing import Any

import numpy as np
from scipy import sparse

from cvxreg.errors import InputError
from cvxreg.inputs import frames
from cvxreg.inputs.scalars import LONGEST_SIDE, as_float, show
from cvxreg.support.arrays import Array, Matrix


def array(name: str, value: Any) -> Matrix:
    """Real numbers of any shape, which may be missing or infinite."""
    entries = value if frames.is_plain(value) else frames.entries(name, value)
    if sparse.issparse(entries):
        return _sparse(name, entries)
    try:
        return _floats(name, entries, frames.axis_labels(value))
    except (MemoryError, OverflowError):
        raise InputError(f"{name} is too large to hold in memory. Pass less data.") from None


def _floats(name: str, value: Any, axes: tuple[Any, ...]) -> Array:
    if value is None:
        raise InputError(f"{name} is None. Pass an array of real numbers.")
    if isinstance(value, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(value), np.nan, _floats(name, value.data, axes))
    try:
        given = np.asarray(value)
    except ValueError:
        raise InputError(f"{name} has rows of unequal length. Pass a rectangular array.") from None
    except TypeError:
        raise InputError(f"{name} is {show(value)}. Pass an array of real numbers.") from None
    if given.dtype != object:
        _require_real(name, given.dtype)
        return np.array(given, dtype=np.float64)
    result = np.empty(given.shape)
    for position, entry in np.ndenumerate(given):
        if not isinstance(entry, numbers.Number | np.bool_) or isinstance(entry, complex):
            where = str(list(position)) if position else ""
            if len(axes) == 2 and axes[1] is not None:
                where = f"[{position[0]}, {axes[1][position[1]]!r}]"
            raise InputError(f"{name}{where} is {show(entry)}. Pass real numbers only.")
        result[position] = as_float(entry)
    return result


def _sparse(name: str, value: Any) -> Matrix:
    if max(value.shape) > LONGEST_SIDE or value.ndim > 2:
        raise InputError(
            f"{name} has shape {value.shape}. Pass a matrix of at most {LONGEST_SIDE:,} rows and "
            "as many columns; leave out those that are empty."
        )
    _require_real(name, value.dtype)
    layout = sparse.csc_array if value.format == "csc" else sparse.csr_array
    result = layout(value.astype(np.float64))
    result.sum_duplicates()
    if not result.data.all():
        result.eliminate_zeros()
    return result


def _require_real(name: str, dtype: np.dtype[Any]) -> None:
    if dtype.kind not in "biuf":
        seen = {"c": "complex values", "U": "text", "S": "text"}.get(dtype.kind, f"{dtype} values")
        raise InputError(f"{name} holds {seen}. Convert it to real numbers first.")
