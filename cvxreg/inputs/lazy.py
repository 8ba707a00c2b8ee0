"""Lazy data, computed as one so that their rows stay paired.

A shuffle orders rows differently each time it runs. Dask collections that were cut from one
shuffled frame therefore agree only if they share the very same shuffle tasks, in one compute.
"""

import re
import sys
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from cvxreg.errors import InputError
from cvxreg.inputs import frames
from cvxreg.support.arrays import Array

# The tasks that deal out a frame's rows, for set_index, sort_values, merge, groupby and shuffle.
_SHUFFLE = re.compile(r"(disk|task|simple|p2p)shuffle|hashjoin")


class Blocks(NamedTuple):
    """Consecutive blocks of rows, as Delayed objects, with their lengths if Dask knows them."""

    blocks: list[Any]
    lengths: list[int] | None


def is_dask(value: Any) -> bool:
    dask = None if frames.is_plain(value) else sys.modules.get("dask")
    return dask is not None and bool(dask.is_dask_collection(value))


def in_memory(**parts: Any) -> list[Any]:
    """The parts, with the lazy ones computed together."""
    if all(map(frames.is_plain, parts.values())):
        return list(parts.values())
    parts = collected(parts)
    if any(map(is_dask, parts.values())):
        import dask

        (computed,) = dask.compute({name: part.blocks for name, part in in_blocks(parts).items()})
        for name, blocks in computed.items():
            rows, part = joined(blocks), parts[name]
            parts[name] = part.copy(data=rows) if frames.is_xarray(part) else rows
    return list(parts.values())


def collected(parts: Mapping[str, Any]) -> dict[str, Any]:
    """The parts, with lazy frames other than Dask's collected."""
    queries = {name: q for name, q in parts.items() if frames.is_lazy(q)}
    if len(queries) < 2:
        results = [frames.table(query).collect().to_native() for query in queries.values()]
    elif all(frames.is_instance(query, "polars", "LazyFrame") for query in queries.values()):
        # This runs what the queries have in common only once.
        results = sys.modules["polars"].collect_all(queries.values())
    else:
        raise InputError(
            f"{' and '.join(queries)} are separate queries, whose rows may come in different "
            "orders. Collect the table first, and take them from that."
        )
    return {**parts, **dict(zip(queries, results, strict=True))}


def in_blocks(parts: Mapping[str, Any]) -> dict[str, Blocks]:
    """The Dask parts, in one graph. Parts whose rows might not pair up are refused."""
    found = {name: _array_blocks(name, part) for name, part in parts.items() if _is_array(part)}
    if tables := {name: p for name, p in parts.items() if is_dask(p) and name not in found}:
        found |= _frame_blocks(tables)
    shuffles = {
        name: _shuffles(found[name].blocks[0]) if name in found else set()
        for name, part in parts.items()
        if part is not None and not np.isscalar(part)
    }
    first, *others = shuffles
    if apart := [name for name in others if shuffles[name] != shuffles[first]]:
        raise InputError(
            f"The rows of {first} and {apart[0]} cannot be paired: Dask shuffles them separately, "
            "in a new order each time. Take both as columns of one Dask frame, without .values, "
            "or call .persist() on that frame first."
        )
    return found


def joined(blocks: list[Any]) -> Any:
    if len(blocks) == 1:
        return blocks[0]
    if frames.is_pandas(blocks[0]):
        return sys.modules["pandas"].concat(blocks)
    return sparse.vstack(blocks) if sparse.issparse(blocks[0]) else np.concatenate(blocks)


def map_rows(function: Callable[[Any], Array], X: Any) -> Any:
    """A number for each row of X, as a Dask array.

    A shuffled frame gives a Dask Series: unlike an array, that shares the frame's shuffle when it
    is computed together with other columns.
    """
    if _is_array(X):
        rows = _whole_rows("X", X)
        return rows.map_blocks(function, drop_axis=1, meta=np.empty(0))
    result = X.map_partitions(_on_partition, function, meta=(None, float))
    return result if _shuffles(X) else result.values


def require_fixed_order(X: Any) -> None:
    if is_dask(X) and _shuffles(X):
        raise InputError(
            "Dask shuffles the rows of X in a new order each time, so predictions could not be "
            "paired with them. Call .persist() or .compute() on the frame first."
        )


def _on_partition(partition: Any, function: Callable[[Any], Array]) -> Any:
    import pandas as pd

    return pd.Series(function(partition), partition.index)


def _is_array(part: Any) -> bool:
    return is_dask(part) and (
        frames.is_xarray(part) or frames.is_instance(part, "dask.array", "Array")
    )


def _whole_rows(name: str, array: Any) -> Any:
    array = array.data if frames.is_xarray(array) else array
    if array.ndim not in (1, 2):
        raise InputError(f"{name} has shape {array.shape}. Pass one row for each observation.")
    return array if array.numblocks[1:] in ((), (1,)) else array.rechunk({1: -1})


def _array_blocks(name: str, array: Any) -> Blocks:
    array = _whole_rows(name, array)
    # Optimising each array alone would fuse, and so repeat, the tasks that they share.
    blocks = list(array.to_delayed(optimize_graph=False).ravel())
    return Blocks(blocks, None if np.isnan(array.shape[0]) else list(array.chunks[0]))


def _frame_blocks(tables: Mapping[str, Any]) -> dict[str, Blocks]:
    from dask.base import collections_to_expr
    from dask.dataframe.dask_expr import new_collection
    from dask.dataframe.dask_expr._expr import Lengths, Literal

    # Optimised together, they read the columns that any of them needs, once.
    together = collections_to_expr(list(tables.values())).optimize()
    found = {}
    for (name, table), expression in zip(tables.items(), together.operands, strict=True):
        blocks = new_collection(expression).to_delayed(optimize_graph=False)
        # A literal comes from metadata, without reading any rows.
        lengths = Lengths(table.expr).simplify()
        is_known = isinstance(lengths, Literal) and len(lengths.value) == len(blocks)
        found[name] = Blocks(blocks, list(lengths.value) if is_known else None)
    return found


def _shuffles(collection: Any) -> set[str]:
    """The shuffles that computing it would run. A persisted one keeps its name, but is data."""
    from dask.core import istask
    from dask.task_spec import Alias, TaskRef

    graph = collection.__dask_graph__()
    keys = (key for key, v in graph.items() if istask(v) and not isinstance(v, Alias | TaskRef))
    names = {str(key[0] if isinstance(key, tuple) else key) for key in keys}
    return set(filter(_SHUFFLE.search, names))
