"""Tall Dask data, reduced to a few rows that have the same sum of squares.

This is tall-skinny QR (TSQR): each block is factorised, and the triangular factors are merged in
a tree. The rows are dealt into parts that are reduced separately, to serve as folds.
"""

from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse

from cvxreg import inputs
from cvxreg.errors import InputError
from cvxreg.formulation.problem import Reduction
from cvxreg.inputs import frames, lazy
from cvxreg.linalg.factors import triangular_factor
from cvxreg.support.arrays import Array, dense

# A triangular factor of this width takes 200 MB, and every block makes one.
MOST_COLUMNS = 5000
# Beyond this width, a factor for each part would take too much memory.
MOST_COLUMNS_IN_PARTS = 1000
# As many as cross-validation has folds by default.
_PARTS = 10
# These bound the dense array that one QR factorisation takes.
_ROWS_AT_ONCE, _FACTORS_AT_ONCE = 4096, 8
# Entries that differ by less than this, relatively, differ by the factorisations' rounding.
_ROUNDING = 1e-13
# Blocks of unknown length number their rows from multiples of this prime, so that each is dealt
# into parts differently.
_BLOCK_STRIDE = 1_000_003

# The triangular factor of each part's weighted rows [1, X, y], and how many rows count.
Factors = tuple[list[Array], int]
# The pieces of X, y and the weights that hold the same rows, the first row's number, and where
# that is in words.
Block = tuple[dict[str, list[Any]], int, str]


class _UnevenBlocksError(Exception):
    """Blocks that were paired before their lengths were known turned out to differ."""


def reduce(X: Any, y: Any, weights: Any) -> tuple[Array, Array, Array, Reduction]:
    """X, y and weights on which Σ weights·(X·w + b − y)² is the same, part by part."""
    if len(X.shape) != 2:
        raise InputError("X is not a matrix. Pass a Dask frame, or an array with two axes.")
    if not 0 < X.shape[1] <= MOST_COLUMNS:
        raise InputError(f"X has {X.shape[1]:,} columns. Pass 1 to {MOST_COLUMNS:,} as Dask data.")
    parts, scale = {"X": X, "y": y}, 1.0
    if inputs.is_number(weights):
        scale = inputs.number("sample_weight", weights)
    elif weights is not None:
        parts["sample_weight"] = weights
    parts = lazy.collected(parts)
    frames.common_rows(**parts)
    found = lazy.in_blocks(parts)
    in_memory = {name: _as_block(name, part) for name, part in parts.items() if name not in found}
    is_unknown = any(part.lengths is None for part in found.values())
    if is_unknown and not in_memory and len({len(part.blocks) for part in found.values()}) == 1:
        # Columns of one frame have the same blocks, which saves a pass to count their rows.
        with suppress(_UnevenBlocksError):
            return _reduce(_block_by_block(found), scale)
    return _reduce(_row_by_row(_counted(found), in_memory), scale)


def _as_block(name: str, part: Any) -> Any:
    """A part that is in memory, as one block."""
    values, index = inputs.vector(name, part, check_entries=False), frames.row_labels(part)
    if index is None:
        return values
    import pandas as pd

    return pd.Series(values, index)


def _counted(found: dict[str, lazy.Blocks]) -> dict[str, lazy.Blocks]:
    import dask

    count = dask.delayed(_height)
    (lengths,) = dask.compute(
        {name: part.lengths or list(map(count, part.blocks)) for name, part in found.items()}
    )
    return {name: part._replace(lengths=lengths[name]) for name, part in found.items()}


def _block_by_block(found: dict[str, lazy.Blocks]) -> Iterator[Block]:
    for i in range(len(found["X"].blocks)):
        pieces = {name: [part.blocks[i]] for name, part in found.items()}
        yield pieces, i * _BLOCK_STRIDE, f"block {i:,}"


def _row_by_row(found: dict[str, lazy.Blocks], in_memory: dict[str, Any]) -> Iterator[Block]:
    """Every part, cut where the blocks of X end."""
    import dask

    edges = {name: np.cumsum([0, *(part.lengths or ())]) for name, part in found.items()}
    heights = {name: ends[-1] for name, ends in edges.items()}
    for name, height in (heights | {name: len(part) for name, part in in_memory.items()}).items():
        if height != heights["X"]:
            raise InputError(
                f"{name} has {height:,} rows but X has {heights['X']:,}. "
                "Pass one value for each row of X."
            )
    if not heights["X"]:
        raise InputError("X has no rows. Pass at least one.")
    cut = dask.delayed(_rows)
    for start, stop in pairwise(np.unique(edges["X"]).tolist()):
        pieces = {}
        for name, part in found.items():
            ends = edges[name]
            overlap = range(ends.searchsorted(start, "right") - 1, ends.searchsorted(stop))
            pieces[name] = [
                cut(part.blocks[i], max(start - ends[i], 0), stop - ends[i]) for i in overlap
            ]
        pieces |= {name: [_rows(part, start, stop)] for name, part in in_memory.items()}
        yield pieces, start, f"the block that starts at row {start:,}"


def _height(block: Any) -> int:
    return int(block.shape[0])


def _rows(block: Any, start: int, stop: int) -> Any:
    if start == 0 and stop >= _height(block):
        return block
    if frames.is_pandas(block):
        return block.iloc[start:stop]
    return (block.tocsr() if sparse.issparse(block) else block)[start:stop]


def _reduce(blocks: Iterator[Block], scale: float) -> tuple[Array, Array, Array, Reduction]:
    import dask

    parts = [dask.delayed(_factor)(*block, scale) for block in blocks]
    while len(parts) > 1:
        groups = range(0, len(parts), _FACTORS_AT_ONCE)
        parts = [dask.delayed(_merge)(parts[i : i + _FACTORS_AT_ONCE]) for i in groups]
    return _as_rows(*parts[0].compute())


def _parts_of(rows: Array, width: int) -> tuple[Array, int]:
    """Each row's part, by Fibonacci hashing, which stays even where the data are periodic."""
    count = _PARTS if width <= MOST_COLUMNS_IN_PARTS else 1
    return (rows * ((5**0.5 - 1) / 2) % 1 * count).astype(int), count


def _factor(pieces: dict[str, list[Any]], start: int, where: str, scale: float) -> Factors:
    block = {name: lazy.joined(piece) for name, piece in pieces.items()}
    length, width = block["X"].shape
    if any(_height(part) != length for part in block.values()):
        raise _UnevenBlocksError
    frames.common_rows(**block)
    parts, count = _parts_of(start + np.arange(length), width)
    none = np.zeros((0, width + 2))
    if not length:
        return [none] * count, 0
    try:
        X, y = inputs.matrix("X", block["X"]), inputs.vector("y", block["y"])
        weights = block.get("sample_weight", scale)
        roots = np.sqrt(inputs.weights("sample_weight", weights, length, "row of X"))
    except InputError as error:
        raise InputError(f"In {where}, {error}") from None
    X = X.tocsr() if sparse.issparse(X) else X
    height, factors = max(_ROWS_AT_ONCE, 4 * X.shape[1]), []
    for part in range(count):
        rows = np.flatnonzero((parts == part) & (roots > 0))
        runs = (rows[i : i + height] for i in range(0, len(rows), height))
        blocks = (
            roots[r, None] * np.column_stack([np.ones(len(r)), dense(X[r]), y[r]]) for r in runs
        )
        factors.append(triangular_factor(blocks) if rows.size else none)
    return factors, int(np.count_nonzero(roots))


def _merge(blocks: list[Factors]) -> Factors:
    factors, counts = zip(*blocks, strict=True)
    merged = [triangular_factor([np.vstack(part)]) for part in zip(*factors, strict=True)]
    return merged, sum(counts)


def _as_rows(factors: list[Array], observations: int) -> tuple[Array, Array, Array, Reduction]:
    if not observations:
        raise InputError(
            "X has no rows, or sample_weight is zero for every row. Give some row a weight."
        )
    factors = [factor for factor in factors if len(factor)]
    table = np.vstack([_with_constant_ones(factor) for factor in factors])
    # A column that is constant, in all parts or in most, must not come to vary by rounding.
    usual = np.median(table, axis=0)
    table = np.where(np.abs(table - usual) <= _ROUNDING * np.abs(usual), usual, table)
    parts = np.repeat(np.arange(len(factors)), [len(factor) for factor in factors])
    weights = np.array([factor[0, 0] ** 2 / len(factor) for factor in factors])[parts]
    return table[:, :-1], table[:, -1], weights, Reduction(observations, parts)


def _with_constant_ones(factor: Array) -> Array:
    """Reflect the factor so that its column of ones is constant again, as an intercept needs."""
    across = np.linalg.qr(np.ones((len(factor), 1)), "complete")[0][:, 1:]
    spread = across @ factor[1:, 1:] * np.sqrt(len(factor))
    return np.asarray((factor[0, 1:] + spread) / factor[0, 0])
