"""Convolutions, and several operators as one."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import Literal

import numpy as np
from scipy import sparse

from cvxreg import inputs
from cvxreg.errors import InputError
from cvxreg.inputs import naming
from cvxreg.inputs.types import MatrixLike, VectorLike
from cvxreg.operators.differences import grid_sizes
from cvxreg.support.arrays import Sparse, dense


def convolution(
    kernel: MatrixLike, shape: int | Sequence[int], mode: Literal["valid", "same", "full"] = "valid"
) -> Sparse:
    """D @ a.ravel() == scipy.signal.convolve(a, kernel, mode).ravel().

    Args:
        kernel: the filter, with as many axes as a.
        shape: that of a.
        mode: "valid" keeps the places where the kernel fits inside. "same" and "full" take a to be
            0 outside.
    """
    sizes = grid_sizes(shape)
    taps = inputs.array("kernel", kernel)
    inputs.require_room("kernel", math.prod(taps.shape))
    taps = inputs.vector("kernel", dense(taps).ravel()).reshape(taps.shape)
    mode = inputs.choice("mode", mode, ("valid", "same", "full"))
    if taps.ndim != len(sizes) or (mode == "valid" and (np.array(taps.shape) > sizes).any()):
        raise InputError(
            f"kernel has shape {taps.shape}. Pass one that fits inside {tuple(sizes)}."
        )
    spare = np.array(taps.shape) - 1
    first = {"valid": spare, "same": spare // 2, "full": 0 * spare}[mode]
    lengths = sizes + {"valid": -spare, "same": 0 * spare, "full": spare}[mode]
    inputs.require_room(
        "The operator", math.prod(lengths.tolist()) * max(int(np.count_nonzero(taps)), 1)
    )
    places = np.indices(lengths).reshape(len(sizes), -1).T + first
    sources = places[:, None] - np.argwhere(taps)
    rows, which = np.nonzero(((sources >= 0) & (sources < sizes)).all(axis=2))
    columns = np.ravel_multi_index(tuple(sources[rows, which].T), sizes)
    return sparse.csr_array(
        (taps[taps != 0][which], (rows, columns)), (len(places), math.prod(sizes))
    )


def stack(operators: Sequence[MatrixLike], weights: VectorLike | None = None) -> Sparse:
    """The D with ‖Dw‖² = Σᵢ weightsᵢ·‖Dᵢw‖²: each operator times the root of its weight.

    Args:
        operators: matrices of one width. Frames are matched by name to the columns of the first.
        weights: one for each; 1 by default.
    """
    if not isinstance(operators, Iterable):
        raise InputError(f"operators is of type {type(operators).__name__}. Pass a list of them.")
    named = {f"operators[{i}]": D for i, D in enumerate(operators)}
    names = next(filter(None, map(naming.column_names, named.values())), None)
    blocks = [
        sparse.csr_array(inputs.matrix(name, naming.matched_columns(name, D, names)))
        for name, D in named.items()
    ]
    inputs.side("The number of rows in operators", sum(block.shape[0] for block in blocks), 0)
    if len(widths := {block.shape[1] for block in blocks}) != 1:
        raise InputError(f"operators have {sorted(widths)} columns. Pass some of one width.")
    roots = np.sqrt(inputs.weights("weights", weights, len(blocks), "operator"))
    return sparse.vstack([root * block for root, block in zip(roots, blocks, strict=True)], "csr")
