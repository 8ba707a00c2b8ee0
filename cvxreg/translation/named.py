"""The Variable that a builder makes, which knows its columns' names."""

import re
import sys
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import cache, wraps
from typing import Any

import cvxpy as cp
import numpy as np

from cvxreg.errors import InputError
from cvxreg.inputs import frames, naming

# pandas leaves an operator to the operand of higher priority. A DataFrame's is 4000.
_ABOVE_PANDAS = 5000


def _by_name(operator: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    @wraps(operator)
    def aligned(w: "Coefficients", other: Any) -> Any:
        if isinstance(other, cp.Expression):
            # Python tries a subclass's reflected operator first, and CVXPY's would try it again.
            return NotImplemented if operator.__name__.startswith("__r") else operator(w, other)
        what, axes = "What w is combined with", len(frames.axis_labels(other))
        if axes == 1 or isinstance(other, Mapping):
            listed = naming.in_column_order(what, other, w.columns)
            other = other if listed is other else np.array(listed)
        elif axes == 2 and operator is cp.Variable.__rmatmul__:
            other = naming.matched_columns(what, other, w.columns)
        try:
            return operator(w, other)
        except OverflowError:
            raise InputError(f"{what} is beyond float64. Pass a smaller number.") from None

    return aligned


class Coefficients(cp.Variable):  # type: ignore[misc]
    """Names index it, and labelled data that meet it directly are put in its order."""

    def __init__(self, size: int, columns: naming.Names | None) -> None:
        super().__init__(size, name="w")
        self.columns = columns
        self._numbered = {name: j for j, name in enumerate(columns or ()) if _is_integer(name)}
        if "pandas" in sys.modules:
            _have_pandas_defer()

    @property
    def loc(self) -> "_Indexer":
        """Index by label: `w.loc[2]` belongs to the column labelled 2."""
        return _Indexer(self._by_label)

    @property
    def iloc(self) -> "_Indexer":
        """Index by position: `w.iloc[2]` belongs to the third column."""
        return _Indexer(super().__getitem__)

    def spell(self, text: str) -> str:
        """The text of an expression, with each w[j] as it is written by name."""

        def by_name(match: re.Match[str]) -> str:
            name = (self.columns or ())[int(match[1])]
            return f"w[{name!r}]" if isinstance(name, str) else f"w.loc[{name!r}]"

        return re.sub(r"\bw\[(\d+)\]", by_name, text) if self.columns else text

    def __getitem__(self, key: Any) -> cp.Expression:
        entries = _entries(key)
        if entries and not any(map(_is_positional, entries)):
            return self._by_label(key)
        # CVXPY indexes variables itself when it rewrites an atom, and it means positions.
        caller = sys._getframe(1).f_globals.get("__name__", "").partition(".")[0]
        if self._numbered and caller not in ("cvxpy", "cvxreg"):
            self._require_one_meaning(entries)
        if entries and all(isinstance(entry, bool | np.bool_) for entry in entries):
            key = naming.in_column_order("The mask", key, self.columns)
        return super().__getitem__(key)

    def __iter__(self) -> Iterator[cp.Expression]:
        return (self.iloc[j] for j in range(self.size))

    def _by_label(self, key: Any) -> cp.Expression:
        is_one = not _is_several(key) or (isinstance(key, tuple) and key in (self.columns or ()))
        found = naming.positions(self.columns, [key] if is_one else _entries(key), "The index")
        return super().__getitem__(found[0] if is_one else found)

    def _require_one_meaning(self, entries: list[Any]) -> None:
        for entry in filter(_is_integer, entries):
            if (place := self._numbered.get(entry, entry)) != entry:
                raise InputError(
                    f"w[{entry}] is ambiguous, since the column labelled {entry} is at position "
                    f"{place}. Write w.loc[{entry}] for the label, or w.iloc[{entry}] for "
                    "the position."
                )

    __le__ = _by_name(cp.Variable.__le__)
    __ge__ = _by_name(cp.Variable.__ge__)
    __eq__ = _by_name(cp.Variable.__eq__)
    __add__ = _by_name(cp.Variable.__add__)
    __radd__ = _by_name(cp.Variable.__radd__)
    __sub__ = _by_name(cp.Variable.__sub__)
    __rsub__ = _by_name(cp.Variable.__rsub__)
    __truediv__ = _by_name(cp.Variable.__truediv__)
    __matmul__ = _by_name(cp.Variable.__matmul__)
    __rmatmul__ = _by_name(cp.Variable.__rmatmul__)
    __hash__ = cp.Variable.__hash__


class _Indexer:
    def __init__(self, select: Callable[[Any], cp.Expression]) -> None:
        self._select = select

    def __getitem__(self, key: Any) -> cp.Expression:
        return self._select(key)


def _is_several(key: Any) -> bool:
    is_text = isinstance(key, str | bytes)
    return isinstance(key, Collection) and not is_text and getattr(key, "shape", None) != ()


def _entries(key: Any) -> list[Any]:
    if isinstance(key, np.ndarray):
        return list(key.ravel().tolist())
    return list(key) if _is_several(key) else [key]


def _is_integer(entry: Any) -> bool:
    return isinstance(entry, int | np.integer) and not isinstance(entry, bool)


def _is_positional(entry: Any) -> bool:
    kinds = int, np.integer, np.bool_, slice, list, range, np.ndarray
    return entry is None or entry is Ellipsis or isinstance(entry, kinds)


def _holds_coefficients(other: Any) -> bool:
    variables = other.variables() if isinstance(other, cp.Expression) else ()
    return any(isinstance(variable, Coefficients) for variable in variables)


@cache
def _have_pandas_defer() -> None:
    """Leave `series - w` and `frame @ w` to CVXPY. Expressions without a w are not affected."""

    def deferring(dot: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
        @wraps(dot)
        def product(data: Any, other: Any) -> Any:
            return other.__rmatmul__(data) if _holds_coefficients(other) else dot(data, other)

        return product

    cp.Expression.__pandas_priority__ = property(
        lambda expression: _ABOVE_PANDAS if _holds_coefficients(expression) else None
    )
    # `@` calls `dot`, which heeds no priority.
    for kind in (sys.modules["pandas"].Series, sys.modules["pandas"].DataFrame):
        kind.dot = deferring(kind.dot)
