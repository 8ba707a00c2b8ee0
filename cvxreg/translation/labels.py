"""Refuse labelled data that CVXPY would pair with the wrong coefficients.

CVXPY pairs entries by position. So the labels along each axis are carried up the expression tree,
and compared wherever two axes are paired. Data with column names that never meet w itself, but
perhaps a Variable or a matrix that stands for it, must agree with every order that w is used in.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import product
from typing import Any, Literal, NamedTuple

import cvxpy as cp
import numpy as np

from cvxreg.errors import InputError
from cvxreg.inputs import frames, naming
from cvxreg.translation import internals as atoms
from cvxreg.translation.named import Coefficients
from cvxreg.translation.provenance import sources


class Axis(NamedTuple):
    """Labels as text. On an axis of w, None marks an entry that belongs to no one column."""

    labels: tuple[str | None, ...]
    # "rows" are those of labelled data whose other axis has been matched with w.
    origin: Literal["w", "data", "rows"]


# One for each axis, or None where it has no labels. A scalar counts as a vector of one entry.
Axes = list[Axis | None]


def require_aligned(items: Sequence[Any], describe: Callable[[Any], str]) -> None:
    """Check terms and constraints, or whole problems, that are solved together."""
    variables = (variable for item in items for variable in item.variables())
    w = next((v for v in variables if isinstance(v, Coefficients) and v.columns), None)
    if w is None:
        return
    parts = [part for item in items for part in _parts(item)]
    if not any(_has_labels(part) for part in parts):
        return
    _Walk(w, describe).check(parts)


class _Walk:
    def __init__(self, w: Coefficients, describe: Callable[[Any], str]) -> None:
        self._w, self._describe = w, describe
        self._names = naming.texts(w.columns or ())
        self._known = set(self._names)
        self._orders: set[Axis] = set()
        self._item: Any = None
        self._unmatched: list[tuple[Any, Axis]] = []

    def check(self, items: list[Any]) -> None:
        for item in items:
            self._item = item
            self._defer_check(self._axes(item))
        for item, data in self._unmatched:
            self._item = item
            self._require_usual_order(data)

    def _axes(self, node: Any) -> Axes:
        parts = [self._axes(part) for part in node.args]
        for held in atoms.expressions_in(node):
            self._defer_check(self._axes(held))
        given = [[_data(labels) for labels in source] for source in sources(node)]
        if node is self._w:
            result: Axes = [Axis(self._names, "w")]
        elif not parts:
            result = self._broadcast(given, _shape(node))
        elif given:  # the exponents of a geometric mean
            self._defer_check([self._pair(*(part[-1] for part in parts + given))])
            result = self._unknown(node, [])
        else:
            result = self._through(node, parts)
        self._orders.update(axis for axis in result if axis and axis.origin == "w")
        return result

    def _defer_check(self, axes: Axes) -> None:
        """These axes go no further up the tree, so check them at the end against w's orders."""
        self._unmatched += [(self._item, a) for a in axes if a and a.origin == "data"]

    def _require_usual_order(self, data: Axis) -> None:
        if not self._names_columns(data):
            return
        orders = [order for order in self._orders if len(order.labels) == len(data.labels)]
        for order in orders:
            self._require_match(order, data)
        if not orders and not _is_numbered(data):
            self._require_match(_mixed(len(data.labels)), data)

    def _through(self, node: Any, parts: list[Axes]) -> Axes:
        shapes = [_shape(part) for part in node.args]
        if isinstance(node, atoms.IN_PLACE) and len(_shape(node)) >= max(map(len, shapes)):
            return self._broadcast(parts, _shape(node))
        if isinstance(node, atoms.QuadForm):
            self._defer_check([self._pair(parts[0][0], *parts[1])])
            return [None]
        if type(node) is atoms.MulExpression and max(map(len, shapes)) <= 2:
            inner = self._pair(parts[0][-1], parts[1][0])
            self._defer_check([inner])
            outer = parts[0][:-1] + parts[1][1:]
            if inner and inner.origin == "w":
                outer = [
                    a._replace(origin="rows") if a and a.origin == "data" else a for a in outer
                ]
            return outer or [None]
        if isinstance(node, cp.transpose) and node.axes is None:
            return parts[0][::-1]
        if isinstance(node, atoms.INDEXING):
            return self._index(node, parts)
        if isinstance(node, cp.reshape) and max(shapes[0]) == node.size == max(_shape(node)):
            along = parts[0][int(np.argmax(shapes[0]))]
            return [along if size == node.size else None for size in _shape(node)]
        if isinstance(node, atoms.Hstack) and node.ndim == 1:
            self._defer_check([axis for (axis,) in parts])
            pieces = [
                (axis if axis and axis.origin == "w" else _mixed(size)).labels
                for (axis,), (size,) in zip(parts, shapes, strict=True)
            ]
            return [Axis(sum(pieces, ()), "w") if self._holds_w(node) else None]
        if isinstance(node, atoms.AxisAtom) and node.ndim == 1 and len(shapes[0]) == 2:
            kept = parts[0].pop(1 if node.axis in (0, -2) else 0)
            self._unknown(node, parts)
            return [kept]
        return self._unknown(node, parts)

    def _unknown(self, node: Any, parts: list[Axes]) -> Axes:
        """The node may move entries anywhere."""
        for part in parts:
            self._defer_check(part)
        if not isinstance(node, cp.Expression):
            return []
        return [_mixed(size) if size > 1 and self._holds_w(node) else None for size in _shape(node)]

    def _index(self, node: Any, parts: list[Axes]) -> Axes:
        key = atoms.index_key(node)
        keys = key if isinstance(key, tuple) else (key,)
        spare = node.args[0].ndim - sum(k is not None for k in keys)
        if spare < 0 or any(k is Ellipsis for k in keys):
            return self._unknown(node, parts)
        result: Axes = []
        indexed = zip(parts[0], _shape(node.args[0]), strict=True)
        for k in keys + (slice(None),) * spare:
            if k is None:
                result.append(None)
                continue
            axis, size = next(indexed)
            if (mask := frames.row_labels(k)) is not None and k.dtype == bool:
                self._defer_check([self._pair(axis, _data(mask))])
            if np.ndim(k) > 1:
                return self._unknown(node, parts)
            chosen = np.arange(size)[k]
            if chosen.ndim or node.args[0].ndim == 1:
                if axis is not None:
                    axis = axis._replace(labels=tuple(axis.labels[j] for j in chosen.ravel()))
                result.append(axis)
        if not node.shape and len(parts[0]) > 1:
            return [None]
        return result if len(result) == len(_shape(node)) else self._unknown(node, parts)

    def _broadcast(self, parts: list[Axes], shape: tuple[int, ...]) -> Axes:
        result = []
        for place in range(-len(shape), 0):
            axes = [axis for part in parts if len(part) >= -place and (axis := part[place])]
            for axis in axes:
                if len(axis.labels) != shape[place] and axis.origin == "data":
                    self._require_match(_mixed(1), axis)
            result.append(self._pair(*(a for a in axes if len(a.labels) == shape[place])))
        return result

    def _pair(self, *axes: Axis | None) -> Axis | None:
        """The axis that results where these are paired entry by entry."""
        own = [axis for axis in axes if axis and axis.origin == "w"]
        data = [axis for axis in axes if axis and axis.origin != "w"]
        if own:
            for order, axis in product(own, data):
                self._require_match(order, axis)
            across = zip(*(axis.labels for axis in own), strict=True)
            return Axis(tuple(same[0] if len(set(same)) == 1 else None for same in across), "w")
        named = [axis for axis in data if self._names_columns(axis)]
        for axis in named[1:]:
            self._require_match(named[0], axis)
        return max(named or data, key=lambda axis: axis.origin == "rows", default=None)

    def _names_columns(self, axis: Axis) -> bool:
        """Row numbers may well include some numbers that columns have."""
        labels = set(axis.labels)
        shared = labels <= self._known if _is_numbered(axis) else bool(labels & self._known)
        return shared and naming.are_names(axis.labels, self._names)

    def _require_match(self, order: Axis, data: Axis) -> None:
        is_named = self._names_columns(data)
        is_nameless = data.origin == "rows" or not naming.are_names(data.labels, order.labels)
        if is_nameless and not is_named:
            return
        for ours, theirs in zip(order.labels, data.labels, strict=True):
            if ours != theirs and (ours is not None or (is_named and theirs in self._known)):
                raise InputError(
                    f"In {self._describe(self._item)}, data labelled "
                    f"{naming.listing(data.labels)} meet {_advice(order)}"
                )

    def _holds_w(self, node: Any) -> bool:
        return any(variable is self._w for variable in node.variables())


def _advice(order: Axis) -> str:
    if None in order.labels:
        return (
            "entries that belong to no one column. Put the data in the order that you mean, and "
            "pass .to_numpy() to match by position."
        )
    return (
        f"the coefficients {naming.listing(order.labels)}. Put the data in that order, as with "
        "series[X.columns] or frame.loc[X.columns, X.columns], or pass .to_numpy() to match by "
        "position."
    )


def _parts(item: Any) -> Iterator[Any]:
    if isinstance(item, cp.Problem):
        yield from (item.objective.expr, *item.constraints)
    else:
        yield item


def _has_labels(node: Any) -> bool:
    if sources(node) or (isinstance(node, atoms.INDEXING) and _is_labelled(atoms.index_key(node))):
        return True
    return any(map(_has_labels, [*node.args, *atoms.expressions_in(node)]))


def _is_labelled(key: Any) -> bool:
    keys = key if isinstance(key, tuple) else (key,)
    return any(frames.axis_labels(part) for part in keys)


def _shape(node: Any) -> tuple[int, ...]:
    return tuple(node.shape) or (1,)


def _data(labels: Any) -> Axis | None:
    return None if labels is None else Axis(naming.texts(labels), "data")


def _mixed(size: int) -> Axis:
    """An axis of w whose entries belong to no one column."""
    return Axis((None,) * size, "w")


def _is_numbered(axis: Axis) -> bool:
    return all(str(label).isdecimal() for label in axis.labels)
