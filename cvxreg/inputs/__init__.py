"""Users' arguments to private float64 copies, or an InputError that names the fix."""

import math
import numbers
from collections.abc import Iterable
from decimal import Decimal
from typing import Any

import numpy as np
from scipy import sparse

from cvxreg.errors import InputError
from cvxreg.inputs import frames
from cvxreg.support.arrays import Array, Matrix, dense

# Squares of products of entries must stay within float64.
LARGEST_ENTRY = 1e70
# A sparse matrix is free to declare, but a solve holds dozens of vectors as long as its sides.
LONGEST_SIDE = 50_000_000
# The most entries of an array that is made from sizes alone. Making it takes a few GB.
MOST_ENTRIES = 100_000_000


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


def is_number(value: Any) -> bool:
    return isinstance(value, numbers.Real) or (isinstance(value, np.ndarray) and value.ndim == 0)


def number(name: str, value: Any, *, positive: bool = False) -> float:
    """A finite real number that is not negative."""
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value.item()
    if isinstance(value, bool) or not isinstance(value, float | numbers.Real):
        raise InputError(f"{name} is {_show(value)}. Pass one real number.")
    result = _float(value)
    if not math.isfinite(result) or result < 0 or (positive and result == 0):
        least = "above 0" if positive else "of 0 or more"
        raise InputError(f"{name} is {result:g}. Pass a finite number {least}.")
    return result


def count(name: str, value: Any, least: int, most: int | None = None) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < least:
        raise InputError(f"{name} is {_show(value)}. Pass a whole number of {least} or more.")
    if most is not None and int(value) > most:
        raise InputError(f"{name} is {_show(value)}. Pass a whole number from {least} to {most:,}.")
    return int(value)


def side(name: str, value: Any, least: int = 1) -> int:
    """A number of rows or of columns."""
    return count(name, value, least, LONGEST_SIDE)


def require_room(what: str, entries: int) -> None:
    if entries > MOST_ENTRIES:
        raise InputError(
            f"{what} would take {_float(entries):.3g} entries, and the limit is "
            f"{MOST_ENTRIES:,}. Pass smaller sizes."
        )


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
        raise InputError(f"{name} is {_show(value)}. Pass an array of real numbers.") from None
    if given.dtype != object:
        _require_real(name, given.dtype)
        return np.array(given, dtype=np.float64)
    result = np.empty(given.shape)
    for position, entry in np.ndenumerate(given):
        if not isinstance(entry, numbers.Number | np.bool_) or isinstance(entry, complex):
            where = str(list(position)) if position else ""
            if len(axes) == 2 and axes[1] is not None:
                where = f"[{position[0]}, {axes[1][position[1]]!r}]"
            raise InputError(f"{name}{where} is {_show(entry)}. Pass real numbers only.")
        result[position] = _float(entry)
    return result


def _float(value: Any) -> float:
    """Python's integers and fractions have no largest value; those beyond float64 are infinite."""
    try:
        return float(value)
    except OverflowError:
        return math.inf if value > 0 else -math.inf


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


def _show(value: Any) -> str:
    if isinstance(value, int) and value.bit_length() > 64:
        return f"{Decimal(value):.3g}"
    text = repr(value)
    return text if len(text) <= 40 and "\n" not in text else f"of type {type(value).__name__}"
