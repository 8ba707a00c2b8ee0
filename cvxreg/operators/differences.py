"""Differences between neighbours: on a line, on a grid and on a graph."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from cvxreg import inputs
from cvxreg.arrays import Sparse
from cvxreg.errors import InputError


def difference(k: int, order: int = 2) -> Sparse:
    """The (k − order) × k matrix with D @ w == np.diff(w, order).

    The spacing is 1 and no row crosses an end. Order 0 is the identity, order 1 has the
    stencil (−1, 1) and order 2 has (1, −2, 1). Polynomials of lower degree are its null space.
    """
    k, order = inputs.count("k", k, 1), inputs.count("order", order, 0)
    if order >= k:
        raise InputError(f"order is {order} but k is {k}. Pass an order below k.")
    stencil = [(-1.0) ** (order - j) * math.comb(order, j) for j in range(order + 1)]
    return sparse.diags_array(stencil, offsets=range(order + 1), shape=(k - order, k), format="csr")


def gradient(shape: Sequence[int]) -> Sparse:
    """First differences along each axis of a grid that is flattened in C order.

    D @ image.ravel() joins np.diff(image, axis=a).ravel() for a = 0, 1, … The spacing is 1
    and no row crosses the boundary.
    """
    sizes = [inputs.count("each size in shape", size, 1) for size in np.atleast_1d(shape).tolist()]
    if math.prod(sizes) < 2:
        raise InputError(f"shape is {shape}. Pass a grid of at least two points.")
    blocks = []
    for axis, size in enumerate(sizes):
        if size > 1:
            before = sparse.eye_array(math.prod(sizes[:axis]))
            after = sparse.eye_array(math.prod(sizes[axis + 1 :]))
            blocks.append(
                sparse.kron(sparse.kron(before, difference(size, 1), "csr"), after, "csr")
            )
    return sparse.vstack(blocks, format="csr")


def incidence(edges: Any, k: int) -> Sparse:
    """One row w[j] − w[i] for each edge (i, j) of a graph on the nodes 0, …, k − 1."""
    k = inputs.count("k", k, 1)
    ends = inputs.matrix("edges", edges)
    if ends.shape[1] != 2:
        raise InputError(f"edges has shape {ends.shape}. Pass one pair (i, j) for each edge.")
    unknown = ~np.isin(ends, np.arange(k))
    if unknown.any():
        raise InputError(f"edges names node {ends[unknown][0]:g}. Use the nodes 0 to {k - 1}.")
    rows = np.repeat(np.arange(len(ends)), 2)
    signs = np.tile([-1.0, 1.0], len(ends))
    return sparse.csr_array((signs, (rows, ends.ravel().astype(int))), shape=(len(ends), k))
