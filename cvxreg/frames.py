"""Data frames: column names in place of positions, and rows and columns that must line up."""

from collections.abc import Mapping
from typing import Any

from cvxreg.errors import InputError

Names = tuple[str, ...]


def is_dask(value: Any) -> bool:
    return hasattr(value, "__dask_graph__")


def column_names(X: Any) -> Names | None:
    if not hasattr(X, "columns"):
        return None
    names = tuple(map(str, X.columns))
    if len(set(names)) < len(names):
        repeated = next(name for i, name in enumerate(names) if name in names[:i])
        raise InputError(f"X has two columns named {repeated!r}. Give each its own name.")
    return names


def require_same_rows(**parts: Any) -> None:
    """Rows are matched by position, so pandas indexes that disagree signal a mistake."""
    indexed = [(name, part.index) for name, part in parts.items() if hasattr(part, "iloc")]
    for name, index in indexed[1:]:
        first, rows = indexed[0]
        if len(index) == len(rows) and not index.equals(rows):
            raise InputError(
                f"The index of {name} differs from that of {first}. Align them, as with "
                f"{name}.loc[{first}.index], or pass {name}.to_numpy() to match rows by position."
            )


def position(names: Names | None, name: Any, argument: str) -> int:
    if names is None:
        raise InputError(f"{argument} names columns, but X has no names. Pass X as a data frame.")
    if str(name) not in names:
        shown = ", ".join(names[:8]) + (", …" if len(names) > 8 else "")
        raise InputError(
            f"{argument} names {name!r}, which is no column of X. Choose from {shown}."
        )
    return names.index(str(name))


def in_column_order(argument: str, value: Any, names: Names | None, default: Any = None) -> Any:
    """A dict or a pandas Series by column name, as a list. Anything else is left as it is."""
    is_series = hasattr(value, "iloc") and value.ndim == 1
    if is_series and (names is None or list(value.index) == list(range(len(value)))):
        # A default index carries no names, unless the columns are numbered too.
        is_series = names is not None and set(names) == set(map(str, value.index))
    if not (is_series or isinstance(value, Mapping)):
        return value
    given = {position(names, name, argument): entry for name, entry in value.items()}
    if len(given) < len(value):
        raise InputError(f"{argument} names a column twice. Pass one entry for each.")
    missing = [name for j, name in enumerate(names or ()) if j not in given]
    if missing and default is None:
        raise InputError(f"{argument} has no entry for {missing[0]!r}. Pass one for each column.")
    return [given.get(j, default) for j in range(len(names or ()))]


def with_columns(X: Any, names: Names | None) -> Any:
    """A frame's columns in the order that a model was fitted on; others are left out."""
    present = column_names(X)
    if names is None or present is None or present == names:
        return X
    if missing := [name for name in names if name not in present]:
        raise InputError(
            f"X has no column {missing[0]!r}. Pass those that the model was fitted on."
        )
    labels = dict(zip(present, X.columns, strict=True))
    return X[[labels[name] for name in names]]
