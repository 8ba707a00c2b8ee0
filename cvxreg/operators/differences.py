"""Differences between neighbours: on a line, on a grid and on a graph."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from cvxreg import inputs
from cvxreg.errors import InputError
from cvxreg.inputs.types import MatrixLike, VectorLike
from cvxreg.support.arrays import Sparse, dense, scale_rows

# The stencil's entries grow as 2^order, and must stay below inputs.LARGEST_ENTRY.
HIGHEST_ORDER = 200


def difference(k: int, order: int = 2) -> Sparse:
    """The (k − order) × k matrix with D @ w == np.diff(w, order).

    The spacing is 1 and no row crosses an end. Order 0 is the identity, order 1 has the
    stencil (−1, 1) and order 2 has (1, −2, 1). Polynomials of lower degree are its null space.

    Args:
        k: the number of coefficients.
        order: how many times to take differences; below k.

    Examples:
        >>> import cvxreg as cr
        >>> cr.operators.difference(4).toarray()
        array([[ 1., -2.,  1.,  0.],
               [ 0.,  1., -2.,  1.]])
    """
    k, order = inputs.side("k", k), inputs.count("order", order, 0, HIGHEST_ORDER)
    if order >= k:
        raise InputError(f"order is {order} but k is {k}. Pass an order below k.")
    inputs.require_room("The operator", (k - order) * (order + 1))
    stencil = [(-1.0) ** (order - j) * math.comb(order, j) for j in range(order + 1)]
    rows, width = k - order, order + 1
    starts = np.arange(rows + 1, dtype=np.int32 if k * width < 2**31 else np.int64)
    columns = np.stack([starts[:-1] + j for j in range(width)], axis=1).ravel()
    return sparse.csr_array((np.tile(stencil, rows), columns, width * starts), shape=(rows, k))


def default_roughness(k: int) -> Sparse:
    """The D where none is given: second differences, or lower ones if k is too small for them."""
    return difference(k, min(2, k - 1))


def derivative(x: VectorLike, order: int = 2, *, integral: bool = False) -> Sparse:
    """The derivative on an uneven grid: order! times divided differences.

    It is exact for polynomials of that degree, and no row crosses an end.

    Args:
        x: the grid, increasing.
        order: m, the order of the derivative.
        integral: whether to multiply each row by the root of its mean spacing, so that ‖Dw‖²
            approximates ∫(F⁽ᵐ⁾)².
    """
    x = inputs.vector("x", x)
    if (falls := np.flatnonzero(np.diff(x) <= 0)).size:
        raise InputError(f"x[{falls[0] + 1}] is not above the entry before it. Pass increasing x.")
    difference(len(x), inputs.count("order", order, 1))  # checks the order and the size
    D, spacing = sparse.eye_array(len(x), format="csr"), np.ones(len(x))
    for m in range(1, order + 1):
        spacing = (x[m:] - x[:-m]) / m
        D = scale_rows(1 / spacing, difference(len(spacing) + 1, 1) @ D)
    if inputs.flag("integral", integral):
        D = scale_rows(np.sqrt(spacing), D)
    return D.sorted_indices()


def laplacian(shape: Sequence[int]) -> Sparse:
    """The sum of second differences along the axes of a grid that is flattened in C order.

    The spacing is 1, and the grid is mirrored at its boundary: it is −GᵀG, G = gradient(shape).

    Args:
        shape: the grid's size along each axis.
    """
    G = gradient(shape)
    return sparse.csr_array(-G.T @ G)


def gradient(shape: Sequence[int]) -> Sparse:
    """First differences along each axis of a grid that is flattened in C order.

    D @ image.ravel() joins np.diff(image, axis=a).ravel() for a = 0, 1, … The spacing is 1
    and no row crosses the boundary.

    Args:
        shape: the grid's size along each axis.
    """
    sizes = grid_sizes(shape)
    if math.prod(sizes) < 2:
        raise InputError(f"shape is {shape}. Pass a grid of at least two points.")
    inputs.require_room("The operator", 2 * math.prod(sizes) * sum(size > 1 for size in sizes))
    blocks = []
    for axis, size in enumerate(sizes):
        if size > 1:
            before = sparse.eye_array(math.prod(sizes[:axis]))
            after = sparse.eye_array(math.prod(sizes[axis + 1 :]))
            along = sparse.kron(before, difference(size, 1), "csr")
            blocks.append(sparse.kron(along, after, "csr"))
    return sparse.vstack(blocks, format="csr")


def grid_sizes(shape: Any) -> list[int]:
    listed = np.atleast_1d(np.asarray(shape, dtype=object)).tolist()
    sizes = [inputs.side("each size in shape", size) for size in listed]
    inputs.side("The number of points in shape", math.prod(sizes))
    return sizes


def incidence(edges: MatrixLike, k: int) -> Sparse:
    """One row w[j] − w[i] for each edge (i, j) of a graph on the nodes 0, …, k − 1.

    Args:
        edges: the pairs (i, j).
        k: the number of nodes.
    """
    k = inputs.side("k", k)
    ends = inputs.matrix("edges", edges)
    if ends.shape[1] != 2:
        raise InputError(f"edges has shape {ends.shape}. Pass one pair (i, j) for each edge.")
    ends = dense(ends)
    unknown = (ends < 0) | (ends >= k) | (ends % 1 != 0)
    if unknown.any():
        raise InputError(f"edges names node {ends[unknown][0]:g}. Use the nodes 0 to {k - 1}.")
    rows = np.repeat(np.arange(len(ends)), 2)
    signs = np.tile([-1.0, 1.0], len(ends))
    return sparse.csr_array((signs, (rows, ends.ravel().astype(int))), shape=(len(ends), k))
