"""Least squares along a chain of states, swept from the last node back to the first.

It minimises Σ weights·(sᵢ[0] − targets)² + lam·‖kicks‖², with sᵢ = flowᵢ·sᵢ₋₁ + gainᵢ·kicksᵢ.
The cost of all that follows a node is a sum of m weighted squares of its state, which rotations
without square roots keep triangular.

A row has m slopes, a target, a weight, and a slope along the kick at hand. Rows 0 to m − 1 are the
triangle, row m is spare, and the last holds totals. Each entry has a lane for each lam. The loops
over lanes vectorise only if all loops within them unroll, so m comes as the length of a tuple.
"""

from typing import NamedTuple

import numpy as np

from cvxreg.support.arrays import Array
from cvxreg.support.jit import inlined, kernel

LANES = 72
# The product of the pivots sheds this factor whenever it has grown past it.
HUGE = 1e60
_LAM, _INVERSE, _COST, _PRODUCT, _SHED = range(5)

Order = tuple[int, ...]


class Chain(NamedTuple):
    """The first `free` kicks cost nothing. `mixes` says that flows are not upper triangular."""

    order: Order
    free: int
    mixes: bool
    flows: Array
    gains: Array
    weights: Array
    targets: Array


class Tape(NamedTuple):
    """What a sweep at one lam leaves for the way forward, node by node.

    turns[i, c, k]: the rotation of row k with kick c if k ≤ c, with row c if k > c, and with the
        data if c = m.
    rows[i]: the triangle with the data in it, what the data left over, and each kick's row. One
        more entry has the triangle at the sweep's end.
    """

    turns: Array
    rows: Array

    @classmethod
    def blank(cls, chain: Chain) -> "Tape":
        count, m = len(chain.weights), len(chain.order)
        return cls(np.empty((count, m + 1, m, 4)), np.empty((count + 1, 2 * m + 1, m + 2)))


@kernel
def sweep(chain: Chain, lams: Array, tape: Tape | None) -> tuple[Array, Array, Array]:
    """For each lam, the least cost, and det(Hessian/lam) as a factor and a power of HUGE.

    A tape takes the record of a single lam.
    """
    order, free, mixes, flows, gains, weights, targets = chain
    m, lanes = len(order), len(lams) if tape is None else 1
    rows, step = np.zeros((m + 2, m + 4, LANES)), np.empty((2 * m, m))
    for lane in range(lanes):
        rows[m + 1, _LAM, lane], rows[m + 1, _INVERSE, lane] = lams[lane], 1 / lams[lane]
        rows[m + 1, _PRODUCT, lane] = rows[m, m + 2, lane] = 1.0
        for k in range(m):
            rows[k, k, lane] = 1.0

    for i in range(len(weights) - 1, -1, -1):
        for j in range(m):
            for k in range(m):
                step[j, k], step[m + j, k] = flows[i, j, k], gains[i, j, k]
        for lane in range(lanes if mixes else 0):
            _triangulate(order, rows, lane, tape, i)
        target, weight = targets[i], weights[i]
        for lane in range(lanes):
            _observe(order, rows, lane, target, weight, tape, i)
        for kick in range(m):
            share = 1.0 if i > 0 or kick >= free else 0.0
            for lane in range(lanes):
                _eliminate(order, rows, lane, step, kick, share, tape, i)
        for lane in range(lanes):
            _flow(order, rows, lane, step)

    for k in range(m):
        for lane in range(lanes):
            rows[m + 1, _COST, lane] += rows[k, m + 1, lane] * rows[k, m, lane] ** 2
        _keep_row(order, tape, len(weights), k, rows, k)
    return rows[m + 1, _COST, :lanes], rows[m + 1, _PRODUCT, :lanes], rows[m + 1, _SHED, :lanes]


@inlined
def _triangulate(order: Order, rows: Array, lane: int, tape: Tape | None, node: int) -> None:
    for j in range(len(order)):
        for k in range(len(order)):
            if k > j:
                _keep_turn(tape, node, j, k, _rotate(order, rows, lane, j, k, j, j))


@inlined
def _observe(
    order: Order, rows: Array, lane: int, target: float, weight: float, tape: Tape | None, node: int
) -> None:
    """Take in a node's data. What the triangle cannot fit of it is a cost for good."""
    m = len(order)
    _restart(order, rows, lane, 1.0, target, weight)
    for k in range(m):
        _keep_turn(tape, node, m, k, _rotate(order, rows, lane, k, m, k, k))
    rows[m + 1, _COST, lane] += rows[m, m + 1, lane] * rows[m, m, lane] ** 2
    for k in range(m + 1):
        _keep_row(order, tape, node, k, rows, k)


@inlined
def _eliminate(
    order: Order,
    rows: Array,
    lane: int,
    step: Array,
    kick: int,
    share: float,
    tape: Tape | None,
    node: int,
) -> None:
    """Minimise over one kick. Taking the rows from the last up keeps them triangular."""
    m = len(order)
    _restart(order, rows, lane, 0.0, 0.0, share * rows[m + 1, _LAM, lane])
    for back in range(m):
        k = m - 1 - back
        if k <= kick:
            rows[k, m + 2, lane] = _times(order, rows, lane, k, step, m, kick)
            _keep_turn(tape, node, kick, k, _rotate(order, rows, lane, m, k, m + 2, k))
    _keep_row(order, tape, node, m + 1 + kick, rows, m)
    pivot, product = rows[m, m + 1, lane], rows[m + 1, _PRODUCT, lane]
    product *= pivot * rows[m + 1, _INVERSE, lane] if pivot > 0 else 1.0
    rows[m + 1, _PRODUCT, lane] = product * (1 / HUGE if product > HUGE else 1.0)
    rows[m + 1, _SHED, lane] += 1.0 if product > HUGE else 0.0


@inlined
def _flow(order: Order, rows: Array, lane: int, step: Array) -> None:
    """Restate the triangle in the state of the node before."""
    m = len(order)
    for k in range(m):
        for j in range(m):
            rows[m, j, lane] = _times(order, rows, lane, k, step, 0, j)
        for j in range(m):
            rows[k, j, lane] = rows[m, j, lane]


@inlined
def _times(order: Order, rows: Array, lane: int, k: int, step: Array, top: int, j: int) -> float:
    """Row k of the triangle times column j of the matrix that starts at row `top` of the step."""
    total = 0.0
    for p in range(len(order)):
        total += rows[k, p, lane] * step[top + p, j] if p >= k else 0.0
    return total


@inlined
def _restart(
    order: Order, rows: Array, lane: int, lead: float, target: float, weight: float
) -> None:
    m = len(order)
    for j in range(m):
        rows[m, j, lane] = lead if j == 0 else 0.0
    rows[m, m, lane], rows[m, m + 1, lane] = target, weight


@inlined
def _rotate(
    order: Order, rows: Array, lane: int, p: int, q: int, column: int, first: int
) -> tuple[float, float, float, float]:
    """Mix rows p and q, from column `first` on, so that they hold 1 and 0 in `column`."""
    m = len(order)
    p_weight, q_weight = rows[p, m + 1, lane], rows[q, m + 1, lane]
    p_lead, q_lead = rows[p, column, lane], rows[q, column, lane]
    pivot = p_weight * p_lead**2 + q_weight * q_lead**2
    turns, inverse = pivot > 1e-290, 1 / pivot
    a = p_weight * p_lead * inverse if turns else 1.0
    b = q_weight * q_lead * inverse if turns else 0.0
    c, d = -q_lead if turns else 0.0, p_lead if turns else 1.0
    rows[p, m + 1, lane] = pivot if turns else p_weight
    rows[q, m + 1, lane] = p_weight * inverse * q_weight if turns else q_weight
    for j in range(m + 1):
        if j >= first:
            top, bottom = rows[p, j, lane], rows[q, j, lane]
            rows[p, j, lane], rows[q, j, lane] = a * top + b * bottom, c * top + d * bottom
    return a, b, c, d


@inlined
def _keep_turn(tape: Tape | None, node: int, c: int, k: int, turn: tuple[float, ...]) -> None:
    if tape is not None:
        for j in range(4):
            tape.turns[node, c, k, j] = turn[j]


@inlined
def _keep_row(
    order: Order, tape: Tape | None, node: int, place: int, rows: Array, row: int
) -> None:
    if tape is not None:
        for j in range(len(order) + 2):
            tape.rows[node, place, j] = rows[row, j, 0]
