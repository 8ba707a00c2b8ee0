"""Tall Dask data, reduced by blocks to a few rows that have the same sum of squares.

The rows are dealt into parts that are reduced separately, so that they can be cross-validated.
"""

from typing import Any

import numpy as np

from cvxreg import inputs
from cvxreg.arrays import Array, triangular_factor
from cvxreg.errors import InputError
from cvxreg.formulation.problem import Reduction
from cvxreg.frames import is_dask, misaligned

MOST_COLUMNS = 5000
# Beyond this width, a factor for each part would take too much memory.
MOST_COLUMNS_IN_PARTS = 1000
_PARTS = 10
_ROWS_AT_ONCE = 4096
_FACTORS_AT_ONCE = 8

# The triangular factor of each part's weighted rows [1, X, y], and how many rows count.
Factors = tuple[list[Array], int]


def reduce(X: Any, y: Any, weights: Any) -> tuple[Array, Array, Array, Reduction]:
    """X, y and weights on which Σ weights·(X·w + b − y)² is the same, part by part."""
    import dask
    import dask.array as da

    indexed = {"X": X, "y": y, "sample_weight": weights}
    first, *others = [name for name, part in indexed.items() if hasattr(part, "loc")] or ["X"]
    for name in others:
        if not _same_index(indexed[first], indexed[name]):
            raise misaligned(name)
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

    if hasattr(part, "to_dask_array"):
        return part.to_dask_array(lengths=True)
    array = da.asarray(part if is_dask(part) else np.asarray(part))
    # A filtered array has chunks of unknown size. Finding them changes it, hence the copy.
    return array.copy().compute_chunk_sizes() if np.isnan(array.shape).any() else array


def _same_index(first: Any, second: Any) -> bool:
    rows, others = _hashed_index(first), _hashed_index(second)
    return rows.shape != others.shape or bool((rows == others).all().compute())


def _hashed_index(part: Any) -> Any:
    """As numbers, which Dask can compare whatever the labels are."""
    from pandas.util import hash_pandas_object

    labels = part.index.to_series()
    if not is_dask(part):
        return _as_array(hash_pandas_object(labels, index=False))
    return _as_array(labels.map_partitions(hash_pandas_object, index=False, meta=(None, "uint64")))


def _parts_of(rows: Array, width: int) -> tuple[Array, int]:
    """Multiples of the golden ratio deal rows out evenly, and in step with no period."""
    count = _PARTS if width <= MOST_COLUMNS_IN_PARTS else 1
    return (rows * ((5**0.5 - 1) / 2) % 1 * count).astype(int), count


def _factor(X: Array, y: Array, weights: Array, start: int) -> Factors:
    parts, count = _parts_of(start + np.arange(len(X)), X.shape[1])
    none = np.zeros((0, X.shape[1] + 2))
    if not len(X):
        return [none] * count, 0
    try:
        X, y = inputs.matrix("X", X), inputs.vector("y", y)
        roots = np.sqrt(inputs.weights("sample_weight", weights, len(y), "row of X"))
    except InputError as error:
        raise InputError(f"In the block that starts at row {start:,}, {error}") from None
    height, factors = max(_ROWS_AT_ONCE, 4 * X.shape[1]), []
    for part in range(count):
        rows = np.flatnonzero((parts == part) & (roots > 0))
        pieces = (rows[i : i + height] for i in range(0, len(rows), height))
        blocks = (roots[p, None] * np.column_stack([np.ones(len(p)), X[p], y[p]]) for p in pieces)
        factors.append(triangular_factor(blocks) if rows.size else none)
    return factors, int(np.count_nonzero(roots))


def _merge(blocks: list[Factors]) -> Factors:
    factors, counts = zip(*blocks, strict=True)
    return [triangular_factor([np.vstack(part)]) for part in zip(*factors, strict=True)], sum(
        counts
    )


def _as_rows(factors: list[Array], observations: int) -> tuple[Array, Array, Array, Reduction]:
    if not observations:
        raise InputError("sample_weight is zero for every row. Give at least one row some weight.")
    factors = [factor for factor in factors if len(factor)]
    table = np.vstack([_with_constant_ones(factor) for factor in factors])
    # A column that is constant, in all parts or in most, must not come to vary by rounding.
    usual = np.median(table, axis=0)
    table = np.where(np.abs(table - usual) <= 1e-13 * np.abs(usual), usual, table)
    parts = np.repeat(np.arange(len(factors)), [len(factor) for factor in factors])
    weights = np.array([factor[0, 0] ** 2 / len(factor) for factor in factors])[parts]
    return table[:, :-1], table[:, -1], weights, Reduction(observations, parts)


def _with_constant_ones(factor: Array) -> Array:
    """Reflect the factor so that its column of ones is constant again, as an intercept needs."""
    across = np.linalg.qr(np.ones((len(factor), 1)), "complete")[0][:, 1:]
    spread = across @ factor[1:, 1:] * np.sqrt(len(factor))
    return np.asarray((factor[0, 1:] + spread) / factor[0, 0])
