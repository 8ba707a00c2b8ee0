"""Users' arguments to private float64 copies, or an InputError that names the fix."""

import math
import numbers
from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy import sparse

from cvxreg.arrays import Array, Matrix
from cvxreg.errors import InputError

# Squares of products of entries must stay within float64.
LARGEST_ENTRY = 1e70


def matrix(name: str, value: Any, *, check_entries: bool = True) -> Matrix:
    """A finite, non-empty matrix. A sparse one stays sparse, in CSR or CSC format."""
    result = _sparse(name, value) if sparse.issparse(value) else _floats(name, value)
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


def vector(name: str, value: Any) -> Array:
    """A finite, non-empty vector. A single column counts as one."""
    result = _floats(name, value.toarray() if sparse.issparse(value) else value)
    if result.ndim == 2 and result.shape[1] == 1:
        result = result.ravel()
    if result.ndim != 1:
        raise InputError(f"{name} has shape {result.shape}. Pass a vector or a single column.")
    if result.size == 0:
        raise InputError(f"{name} has no rows. Pass at least one value.")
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
    if isinstance(value, numbers.Real):
        return np.full(size, number(name, value))
    return nonnegative(name, sized_vector(name, value, size, each))


def labels(name: str, value: Any, size: int, each: str) -> Array:
    """For each label, its position among the sorted distinct ones."""
    try:
        array = np.asarray(value)
        distinct, positions = np.unique(array, return_inverse=True)
    except (TypeError, ValueError):
        raise InputError(f"{name} cannot be sorted. Pass one label for each {each}.") from None
    if array.shape != (size,) or (distinct != distinct).any():
        raise InputError(
            f"{name} has shape {array.shape} or a missing label. "
            f"Pass {size} labels, one for each {each}."
        )
    return positions


def nonnegative(name: str, values: Array) -> Array:
    if values.min() < 0:
        first = int(np.argmax(values < 0))
        raise InputError(f"{name}[{first}] is {values[first]:g}. Pass values of 0 or more.")
    return values


def number(name: str, value: Any, *, positive: bool = False) -> float:
    """A finite real number that is not negative."""
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value.item()
    if isinstance(value, bool) or not isinstance(value, float | numbers.Real):
        raise InputError(f"{name} is {_show(value)}. Pass one real number.")
    result = float(value)
    if not math.isfinite(result) or result < 0 or (positive and result == 0):
        least = "above 0" if positive else "of 0 or more"
        raise InputError(f"{name} is {result:g}. Pass a finite number {least}.")
    return result


def count(name: str, value: Any, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < least:
        raise InputError(f"{name} is {_show(value)}. Pass a whole number of {least} or more.")
    return int(value)


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} is {_show(value)}. Pass True or False.")
    return bool(value)


def choice(name: str, value: Any, options: Iterable[str]) -> str:
    """The option that `value` spells, in any letter case."""
    by_spelling = {option.lower(): option for option in options}
    if not isinstance(value, str) or value.lower() not in by_spelling:
        known = ", ".join(by_spelling.values())
        raise InputError(f"{name} is {_show(value)}, which is unknown. Choose from {known}.")
    return by_spelling[value.lower()]


def choices(name: str, values: Any, options: Iterable[str]) -> list[str]:
    """The distinct options that one value or several spell; all of them for None."""
    options = list(options)
    if values is None:
        return options
    several = isinstance(values, Iterable) and not isinstance(values, str)
    chosen = [choice(name, value, options) for value in (values if several else [values])]
    if not chosen:
        raise InputError(f"No {name} was given. Choose from {', '.join(options)}.")
    return list(dict.fromkeys(chosen))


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


def _floats(name: str, value: Any) -> Array:
    if value is None:
        raise InputError(f"{name} is None. Pass an array of real numbers.")
    if isinstance(value, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(value), np.nan, _floats(name, value.data))
    for column, kind in value.schema.items() if hasattr(type(value), "collect_schema") else ():
        if kind.is_temporal():  # polars would pass dates off as numbers
            raise InputError(
                f"{name}[{column!r}] holds {kind} values. Convert it to numbers first."
            )
    try:
        array = np.asarray(value)
    except ValueError:
        raise InputError(f"{name} has rows of unequal length. Pass a rectangular array.") from None
    if array.dtype == object:
        for position, entry in np.ndenumerate(array):
            if not isinstance(entry, numbers.Number | np.bool_) or isinstance(entry, complex):
                where = str(list(position)) if position else ""
                if hasattr(value, "columns"):
                    where = f"[{position[0]}, {value.columns[position[1]]!r}]"
                raise InputError(f"{name}{where} is {_show(entry)}. Pass real numbers only.")
    else:
        _require_real(name, array.dtype)
    return np.array(array, dtype=np.float64)


def _sparse(name: str, value: Any) -> Matrix:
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


def _show(value: Any) -> str:
    text = repr(value)
    return text if len(text) <= 40 and "\n" not in text else f"of type {type(value).__name__}"
