"""Data frames: column names in place of positions, and rows and columns that must line up."""

from collections.abc import Collection, Mapping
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


def row_labels(*parts: Any) -> Any:
    """The index of the first part that has one."""
    index: Any = next((part.index for part in parts if hasattr(part, "loc")), None)
    return index.compute() if is_dask(index) else index


def require_same_rows(labels: Any, **parts: Any) -> None:
    """Rows are matched by position, so an index that differs from the labels signals a mistake."""
    for name, part in parts.items():
        index = None if labels is None else row_labels(part)
        if index is not None and len(index) == len(labels) and not index.equals(labels):
            raise misaligned(name)


def misaligned(name: str) -> InputError:
    return InputError(
        f"The index of {name} differs from that of the data. Align them, as with "
        f"{name}.loc[X.index], or pass {name}.to_numpy() to match rows by position."
    )


def position(names: Names | None, name: Any, argument: str) -> int:
    if names is None:
        raise InputError(f"{argument} names columns, but X has no names. Pass X as a data frame.")
    if str(name) not in names:
        shown = ", ".join(names[:8]) + (", …" if len(names) > 8 else "")
        raise InputError(f"{argument} names {name!r}, which is unknown. Choose from {shown}.")
    return names.index(str(name))


def positions(names: Names | None, key: Any, argument: str) -> Any:
    """An index with a name or a list of names in it as positions; any other as it is."""
    if isinstance(key, str):
        return position(names, key, argument)
    is_several = isinstance(key, Collection) and getattr(key, "shape", None) != ()
    if is_several and len(key) and all(isinstance(name, str) for name in key):
        return [position(names, name, argument) for name in key]
    return key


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


def matched_columns(matrix: Any, names: Names | None) -> Any:
    """A frame that has exactly these columns, in their order. Anything else is left as it is."""
    is_match = names is not None and set(column_names(matrix) or ()) == set(names)
    return with_columns(matrix, names) if is_match else matrix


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
