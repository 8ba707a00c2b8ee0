"""Data frames, series and labelled arrays: their labels and their numbers, read through narwhals.

narwhals is imported only when something other than a NumPy or SciPy array turns up.
"""

import sys
from typing import Any

import numpy as np
from scipy import sparse

from cvxreg.errors import InputError

_PLAIN = (type(None), np.ndarray, float, int, list, tuple, dict, str, slice, np.generic)


def is_plain(value: Any) -> bool:
    return isinstance(value, _PLAIN) or sparse.issparse(value)


def is_instance(value: Any, module: str, kind: str) -> bool:
    """isinstance, without importing a library that the user has not."""
    return isinstance(value, getattr(sys.modules.get(module), kind, ()))


def is_xarray(value: Any) -> bool:
    return is_instance(value, "xarray", "DataArray")


def is_pandas(value: Any) -> bool:
    """Whether it is a frame or a series with an index: of pandas, Modin or cuDF."""
    if is_plain(value):
        return False
    from narwhals.stable.v2.dependencies import is_pandas_like_dataframe, is_pandas_like_series

    return is_pandas_like_dataframe(value) or is_pandas_like_series(value)


def _is_dask_frame(value: Any) -> bool:
    return is_instance(value, "dask.dataframe", "DataFrame")


def table(value: Any) -> Any:
    """The narwhals frame, eager or lazy, of any library's frame; None for anything else.

    Dask's frames are left out, since narwhals is giving up its support for them.
    """
    if is_plain(value) or _is_dask_frame(value):
        return None
    import narwhals.stable.v2 as nw

    if is_instance(value, "pyarrow", "RecordBatch"):
        value = sys.modules["pyarrow"].table(value)
    try:
        frame = nw.from_native(value, pass_through=True)
    except nw.exceptions.DuplicateError:
        raise InputError("A frame has two columns of one name. Give each its own.") from None
    return frame if isinstance(frame, nw.DataFrame | nw.LazyFrame) else None


def is_lazy(value: Any) -> bool:
    """Whether it is a frame that is still a query."""
    if is_plain(value) or is_pandas(value):
        return False
    import narwhals.stable.v2 as nw

    return isinstance(table(value), nw.LazyFrame)


def axis_labels(value: Any) -> tuple[Any, ...]:
    """The labels along each axis, or None where it has none; () for unlabelled data."""
    if is_plain(value):
        return ()
    if is_pandas(value):
        return tuple(value.axes)
    if is_xarray(value):
        return tuple(value.indexes.get(dimension) for dimension in value.dims)
    if _is_dask_frame(value):
        return None, value.columns
    frame = table(value)
    return () if frame is None else (None, frame.collect_schema().names())


def take_columns(X: Any, positions: list[int]) -> Any:
    if is_pandas(X):
        return X.iloc[:, positions]
    if _is_dask_frame(X):
        return X[list(X.columns[positions])]
    if is_xarray(X):
        return X[:, positions]
    import narwhals.stable.v2 as nw

    return table(X).select(nw.nth(positions)).to_native()


def entries(name: str, value: Any) -> Any:
    """What NumPy can read as the value's entries."""
    if is_instance(value, "sparse", "SparseArray"):
        return value.to_scipy_sparse() if value.ndim == 2 else value.todense()
    if is_xarray(value):
        return entries(name, value.data)
    frame = None if is_pandas(value) else table(value)
    if frame is None:
        return value
    for column, kind in frame.collect_schema().items():
        if kind.is_temporal():  # they would pass for numbers
            raise InputError(
                f"{name}[{column!r}] holds {kind} values. Convert it to numbers first."
            )
    return (frame.collect() if is_lazy(value) else frame).to_numpy()


def row_labels(*parts: Any) -> Any:
    """The index of the first part that has one."""
    labels = (axes[0] for part in parts if (axes := axis_labels(part)))
    return next((index for index in labels if index is not None), None)


def common_rows(**parts: Any) -> Any:
    """The row labels of the parts that have any. They must all have the same."""
    labels = row_labels(*parts.values())
    require_same_rows(labels, **parts)
    return labels


def require_same_rows(labels: Any, **parts: Any) -> None:
    """Rows are matched by position, so an index that differs from the labels signals a mistake."""
    for name, part in parts.items():
        index = None if labels is None else row_labels(part)
        if index is not None and len(index) == len(labels) and not index.equals(labels):
            raise InputError(
                f"The index of {name} differs from that of the data. Align them, as with "
                f"{name}.loc[X.index], or pass {name}.to_numpy() to match rows by position."
            )
