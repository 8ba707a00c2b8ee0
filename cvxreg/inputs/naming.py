"""Column names in place of positions.

Names are kept as they were given and compared as text, so "2" finds the column labelled 2.
"""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Set
from itertools import islice
from typing import Any

from cvxreg.errors import InputError
from cvxreg.inputs import frames

Names = tuple[Any, ...]


def texts(labels: Iterable[Any]) -> tuple[str, ...]:
    return tuple(map(str, labels))


def listing(labels: Iterable[Any]) -> str:
    first = texts(islice(labels, 9))
    return ", ".join(first[:8]) + (", …" if len(first) > 8 else "")


def column_names(X: Any, argument: str = "X") -> Names | None:
    axes = frames.axis_labels(X)
    return None if len(axes) != 2 or axes[1] is None else _distinct(argument, tuple(axes[1]))


def given_names(names: Any, width: int) -> Names:
    names = names.tolist() if hasattr(names, "tolist") else names
    if isinstance(names, str | Set) or not isinstance(names, Iterable):
        raise InputError(
            f"names is of type {type(names).__name__}. Pass a list with a name for each column."
        )
    listed = tuple(islice(names, width + 1))
    if len(listed) != width:
        raise InputError(f"names has the wrong length. Pass {width}, one for each column.")
    if not all(isinstance(name, Hashable) for name in listed):
        raise InputError("names is nested. Pass a flat list with a name for each column.")
    return _distinct("names", listed)


def positions(names: Names | None, wanted: Iterable[Any], argument: str) -> list[int]:
    if names is None:
        raise InputError(f"{argument} names columns, but X has no names. Pass X as a data frame.")
    known = {text: j for j, text in enumerate(texts(names))}
    try:
        return [known[text] for text in texts(wanted)]
    except KeyError as error:
        raise InputError(
            f"{argument} names {error}, which is unknown. Choose from {listing(names)}."
        ) from None


def are_names(labels: Any, names: Iterable[Any] | None) -> bool:
    """The default labels 0, 1, 2, … name nothing, unless the columns are numbered too."""
    if labels is None or names is None:
        return False
    is_default = all(str(label) == str(j) for j, label in enumerate(labels))
    return not is_default or set(texts(labels)) == set(texts(names))


def in_column_order(argument: str, value: Any, names: Names | None, default: Any = None) -> Any:
    """A dict or a labelled vector by column name, as a list. Anything else is left as it is."""
    if isinstance(value, Mapping):
        labels, values = value.keys(), list(value.values())
    elif are_names(labels := frames.row_labels(value), names) and value.shape[1:] in ((), (1,)):
        values = value.to_numpy().ravel().tolist()
    else:
        return value
    given = dict(zip(positions(names, labels, argument), values, strict=True))
    if len(given) < len(values):
        raise InputError(f"{argument} names a column twice. Pass one entry for each.")
    missing = [name for j, name in enumerate(names or ()) if j not in given]
    if missing and default is None:
        raise InputError(f"{argument} has no entry for {missing[0]!r}. Pass one for each column.")
    return [given.get(j, default) for j in range(len(names or ()))]


def matched_columns(argument: str, matrix: Any, names: Names | None) -> Any:
    """A frame, which must have exactly these columns, with them in order."""
    present = None if names is None else column_names(matrix, argument)
    if present is None or not are_names(present, names):
        return matrix
    positions(names, present, argument)
    return with_columns(matrix, names, argument)


def with_columns(X: Any, names: Names | None, argument: str = "X") -> Any:
    """A frame's columns in the order that a model was fitted on; others are left out."""
    present = None if names is None else column_names(X, argument)
    if names is None or present is None or texts(present) == texts(names):
        return X
    known = set(texts(present))
    if missing := [name for name in names if str(name) not in known]:
        raise InputError(
            f"{argument} has no column {missing[0]!r}. Pass those that the model was fitted on."
        )
    return frames.take_columns(X, positions(present, names, argument))


def _distinct(argument: str, names: Names) -> Names:
    if repeated := [text for text, count in Counter(texts(names)).items() if count > 1]:
        raise InputError(
            f"{argument} has two columns named {repeated[0]!r}. Give each its own name."
        )
    return names
