"""Checks of single numbers, flags and options."""

import math
import numbers
from collections.abc import Iterable
from decimal import Decimal
from typing import Any, TypeVar

import numpy as np

from cvxreg.errors import InputError

Option = TypeVar("Option", bound=str)

# A sparse matrix is free to declare, but a solve holds dozens of vectors as long as its sides.
LONGEST_SIDE = 50_000_000
# The most entries of an array that is made from sizes alone. Making it takes a few GB.
MOST_ENTRIES = 100_000_000


def is_number(value: Any) -> bool:
    return isinstance(value, numbers.Real) or (isinstance(value, np.ndarray) and value.ndim == 0)


def number(name: str, value: Any, *, positive: bool = False) -> float:
    """A finite real number that is not negative."""
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value.item()
    if isinstance(value, bool) or not isinstance(value, float | numbers.Real):
        raise InputError(f"{name} is {show(value)}. Pass one real number.")
    result = as_float(value)
    if not math.isfinite(result) or result < 0 or (positive and result == 0):
        least = "above 0" if positive else "of 0 or more"
        raise InputError(f"{name} is {result:g}. Pass a finite number {least}.")
    return result


def count(name: str, value: Any, least: int, most: int | None = None) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < least:
        raise InputError(f"{name} is {show(value)}. Pass a whole number of {least} or more.")
    if most is not None and int(value) > most:
        raise InputError(f"{name} is {show(value)}. Pass a whole number from {least} to {most:,}.")
    return int(value)


def side(name: str, value: Any, least: int = 1) -> int:
    """A number of rows or of columns."""
    return count(name, value, least, LONGEST_SIDE)


def require_room(what: str, entries: int) -> None:
    if entries > MOST_ENTRIES:
        raise InputError(
            f"{what} would take {as_float(entries):.3g} entries, and the limit is "
            f"{MOST_ENTRIES:,}. Pass smaller sizes."
        )


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} is {show(value)}. Pass True or False.")
    return bool(value)


def choice(name: str, value: Any, options: Iterable[Option]) -> Option:
    """The option that `value` spells, in any letter case."""
    by_spelling = {option.lower(): option for option in options}
    if not isinstance(value, str) or value.lower() not in by_spelling:
        known = ", ".join(by_spelling.values())
        raise InputError(f"{name} is {show(value)}, which is unknown. Choose from {known}.")
    return by_spelling[value.lower()]


def choices(name: str, values: Any, options: Iterable[str]) -> list[str]:
    """The distinct options that one value or several spell; all of them for None."""
    options = list(options)
    if values is None:
        return options
    chosen = [choice(name, value, options) for value in several(values)]
    if not chosen:
        raise InputError(f"No {name} was given. Choose from {', '.join(options)}.")
    return list(dict.fromkeys(chosen))


def several(values: Any) -> list[Any]:
    """The items of an argument that takes one value or many."""
    is_many = isinstance(values, Iterable) and not isinstance(values, str)
    return list(values) if is_many else [values]


def as_float(value: Any) -> float:
    """Python's integers and fractions have no largest value; those beyond float64 are infinite."""
    try:
        return float(value)
    except OverflowError:
        return math.inf if value > 0 else -math.inf


def show(value: Any) -> str:
    """The value as it fits into a one-line message."""
    if isinstance(value, int) and value.bit_length() > 64:
        return f"{Decimal(value):.3g}"
    text = repr(value)
    return text if len(text) <= 40 and "\n" not in text else f"of type {type(value).__name__}"
