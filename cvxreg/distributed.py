"""Tall Dask data, reduced by blocks to a few rows that have the same sum of squares."""

from typing import Any, NamedTuple

import numpy as np

from cvxreg import inputs
from cvxreg.arrays import Array, triangular_factor
from cvxreg.errors import InputError

MOST_COLUMNS = 5000
_ROWS_AT_ONCE = 4096
_FACTORS_AT_ONCE = 8


class Reduced(NamedTuple):
    """Σ weights·(X·w + b − y)² is the same on these rows as on the `observations` original ones."""

    X: Array
    y: Array
    weights: Array
    observations: int


def is_dask(value: Any) -> bool:
    return hasattr(value, "__dask_graph__")


def reduce(X: Any, y: Any, weights: Any) -> Reduced:
    import dask
    import dask.array as da

    if hasattr(X, "iloc"):
        for name, part in (("y", y), ("sample_weight", weights)):
            if hasattr(part, "iloc") and not _same_index(X, part):
                raise InputError(
                    f"The index of {name} differs from that of X. Take both from one frame."
                )
    X = _as_array(X)
    if X.ndim != 2 or not 0 < X.shape[1] <= MOST_COLUMNS or not X.shape[0]:
        raise InputError(f"X has shape {X.shape}. Pass rows of 1 to {MOST_COLUMNS:,} columns.")
    X = X.rechunk({1: -1})
    columns = []
    for name, part in (
        ("y", y),
        ("sample_weight", da.ones(len(X)) if weights is None else weights),
    ):
        array = _as_array(part)
        if array.shape not in ((len(X),), (len(X), 1)):
            raise InputError(
                f"{name} has shape {array.shape}. Pass one value for each of {len(X):,} rows."
            )
        columns.append(array.ravel().rechunk((X.chunks[0],)).to_delayed())
    starts = np.cumsum([0, *X.chunks[0]]).tolist()
    blocks = zip(X.to_delayed().ravel(), *columns, starts, strict=False)
    parts = [dask.delayed(_factor)(*block) for block in blocks]
    while len(parts) > 1:
        groups = range(0, len(parts), _FACTORS_AT_ONCE)
        parts = [dask.delayed(_merge)(parts[i : i + _FACTORS_AT_ONCE]) for i in groups]
    return _as_rows(*parts[0].compute())


def _as_array(part: Any) -> Any:
    import dask.array as da

    return (
        part.to_dask_array(lengths=True)
        if hasattr(part, "to_dask_array")
        else da.asarray(part if is_dask(part) else np.asarray(part))
    )


def _same_index(first: Any, second: Any) -> bool:
    rows, others = (_as_array(part.index) for part in (first, second))
    return rows.shape != others.shape or bool((rows == others).all().compute())


def _factor(X: Array, y: Array, weights: Array, start: int) -> tuple[Array, int]:
    """The triangular factor of one block's weighted rows [1, X, y], and how many rows count."""
    if not len(X):
        return np.zeros((0, X.shape[1] + 2)), 0
    try:
        X, y = inputs.matrix("X", X), inputs.vector("y", y)
        roots = np.sqrt(inputs.weights("sample_weight", weights, len(y), "row of X"))
    except InputError as error:
        raise InputError(f"In the block that starts at row {start:,}, {error}") from None
    height = max(_ROWS_AT_ONCE, 4 * X.shape[1])
    pieces = (slice(i, i + height) for i in range(0, len(y), height))
    rows = (roots[p, None] * np.column_stack([np.ones(len(y[p])), X[p], y[p]]) for p in pieces)
    return triangular_factor(rows), int(np.count_nonzero(roots))


def _merge(parts: list[tuple[Array, int]]) -> tuple[Array, int]:
    return triangular_factor([np.vstack([factor for factor, _ in parts])]), sum(n for _, n in parts)


def _as_rows(factor: Array, observations: int) -> Reduced:
    """Reflect the factor so that its column of ones is constant again, as an intercept needs."""
    if not observations:
        raise InputError("sample_weight is zero for every row. Give at least one row some weight.")
    rows, total = len(factor), factor[0, 0] ** 2
    means, spread = factor[0, 1:] / factor[0, 0], factor[1:, 1:]
    # What is left of a constant column, once its mean is out, is rounding.
    spread = spread * (np.linalg.norm(spread, axis=0) > 1e-13 * np.abs(factor[0, 1:]))
    across = np.linalg.qr(np.ones((rows, 1)), "complete")[0][:, 1:]
    table = means + across @ spread * np.sqrt(rows / total)
    return Reduced(table[:, :-1], table[:, -1], np.full(rows, total / rows), observations)
