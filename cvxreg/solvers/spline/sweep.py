"""A square-root information filter (Bierman, 1977), run from the last node back to the first.

It minimises Σ weights·(sᵢ[0] − targets)² + lam·‖u‖² over the control inputs u, subject to the
state equations sᵢ = transitionᵢ·sᵢ₋₁ + gainᵢ·uᵢ. The cost-to-go at a node is a sum of m weighted
squares of its state, which Givens rotations without square roots (Gentleman, 1973) keep triangular.

A row has m coefficients, a target, a weight, and a coefficient for the current input. Rows 0 to
m − 1 are the triangle, row m is spare, and the last holds totals. Each entry has a SIMD lane for
each lam. The loops over lanes vectorise only if all loops within them unroll, so m comes as the
length of a tuple.
"""

from typing import NamedTuple

import numpy as np

from cvxreg.support.arrays import Array
from cvxreg.support.jit import inlined, kernel

# Levels in one sweep: a whole number of vector registers, and few enough to stay in cache.
LANES = 72
# A pivot below this counts as 0, since its reciprocal could overflow.
_MIN_PIVOT = 1e-290
# The product of the pivots is kept as a factor and a power of this, so that it cannot overflow.
HUGE = 1e60
_LAM, _INVERSE, _COST, _PRODUCT, _EXPONENT = range(5)

Order = tuple[int, ...]


class StateSpace(NamedTuple):
    """The first `free` inputs cost nothing. `is_full`: the transitions are not upper triangular."""

    order: Order
    free: int
    is_full: bool
    transitions: Array
    gains: Array
    weights: Array
    targets: Array


class Factors(NamedTuple):
    """The factorisation at one lam, which the forward pass needs, node by node.

    rotations[i, c, k]: of row k with input c if k ≤ c, with row c if k > c, and with the data
        if c = m.
    rows[i]: the triangle after the measurement update, that update's residual row, and each
        input's row. One more entry has the triangle at the sweep's end.
    """

    rotations: Array
    rows: Array

    @classmethod
    def blank(cls, system: StateSpace) -> "Factors":
        count, m = len(system.weights), len(system.order)
        return cls(np.empty((count, m + 1, m, 4)), np.empty((count + 1, 2 * m + 1, m + 2)))


@kernel
def sweep(system: StateSpace, lams: Array, factors: Factors | None) -> tuple[Array, Array, Array]:
    """For each lam, the least cost, and det(Hessian/lam) as a factor and a power of HUGE.

    If `factors` is given, it receives the factorisation at the first lam alone.
    """
    order, free, is_full, transitions, gains, weights, targets = system
    m, lanes = len(order), len(lams) if factors is None else 1
    rows, step = np.zeros((m + 2, m + 4, LANES)), np.empty((2 * m, m))
    for lane in range(lanes):
        rows[m + 1, _LAM, lane], rows[m + 1, _INVERSE, lane] = lams[lane], 1 / lams[lane]
        rows[m + 1, _PRODUCT, lane] = rows[m, m + 2, lane] = 1.0
        for k in range(m):
            rows[k, k, lane] = 1.0

    for i in range(len(weights) - 1, -1, -1):
        for j in range(m):
            for k in range(m):
                step[j, k], step[m + j, k] = transitions[i, j, k], gains[i, j, k]
        for lane in range(lanes if is_full else 0):
            _triangulate(order, rows, lane, factors, i)
        target, weight = targets[i], weights[i]
        for lane in range(lanes):
            _observe(order, rows, lane, target, weight, factors, i)
        for control in range(m):
            cost_factor = 1.0 if i > 0 or control >= free else 0.0
            for lane in range(lanes):
                _eliminate(order, rows, lane, step, control, cost_factor, factors, i)
        for lane in range(lanes):
            _propagate(order, rows, lane, step)

    for k in range(m):
        for lane in range(lanes):
            rows[m + 1, _COST, lane] += rows[k, m + 1, lane] * rows[k, m, lane] ** 2
        _keep_row(order, factors, len(weights), k, rows, k)
    return rows[m + 1, _COST, :lanes], rows[m + 1, _PRODUCT, :lanes], rows[m + 1, _EXPONENT, :lanes]


@inlined
def _triangulate(order: Order, rows: Array, lane: int, factors: Factors | None, node: int) -> None:
    for j in range(len(order)):
        for k in range(len(order)):
            if k > j:
                _keep_rotation(factors, node, j, k, _rotate(order, rows, lane, j, k, j, j))


@inlined
def _observe(
    order: Order,
    rows: Array,
    lane: int,
    target: float,
    weight: float,
    factors: Factors | None,
    node: int,
) -> None:
    """The measurement update. The residual that the triangle cannot fit adds to the cost."""
    m = len(order)
    _restart(order, rows, lane, 1.0, target, weight)
    for k in range(m):
        _keep_rotation(factors, node, m, k, _rotate(order, rows, lane, k, m, k, k))
    rows[m + 1, _COST, lane] += rows[m, m + 1, lane] * rows[m, m, lane] ** 2
    for k in range(m + 1):
        _keep_row(order, factors, node, k, rows, k)


@inlined
def _eliminate(
    order: Order,
    rows: Array,
    lane: int,
    step: Array,
    control: int,
    cost_factor: float,
    factors: Factors | None,
    node: int,
) -> None:
    """Minimise over one input. Taking the rows from the last up keeps them triangular."""
    m = len(order)
    _restart(order, rows, lane, 0.0, 0.0, cost_factor * rows[m + 1, _LAM, lane])
    for back in range(m):
        k = m - 1 - back
        if k <= control:
            rows[k, m + 2, lane] = _times(order, rows, lane, k, step, m, control)
            _keep_rotation(factors, node, control, k, _rotate(order, rows, lane, m, k, m + 2, k))
    _keep_row(order, factors, node, m + 1 + control, rows, m)
    pivot, product = rows[m, m + 1, lane], rows[m + 1, _PRODUCT, lane]
    product *= pivot * rows[m + 1, _INVERSE, lane] if pivot > 0 else 1.0
    rows[m + 1, _PRODUCT, lane] = product * (1 / HUGE if product > HUGE else 1.0)
    rows[m + 1, _EXPONENT, lane] += 1.0 if product > HUGE else 0.0


@inlined
def _propagate(order: Order, rows: Array, lane: int, step: Array) -> None:
    """Restate the triangle in the state of the node before."""
    m = len(order)
    for k in range(m):
        for j in range(m):
            rows[m, j, lane] = _times(order, rows, lane, k, step, 0, j)
        for j in range(m):
            rows[k, j, lane] = rows[m, j, lane]


@inlined
def _times(
    order: Order, rows: Array, lane: int, k: int, step: Array, first_row: int, j: int
) -> float:
    """Row k of the triangle times column j of the block of `step` that starts at `first_row`."""
    total = 0.0
    for p in range(len(order)):
        total += rows[k, p, lane] * step[first_row + p, j] if p >= k else 0.0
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
    rotates, inverse = pivot > _MIN_PIVOT, 1 / pivot
    a = p_weight * p_lead * inverse if rotates else 1.0
    b = q_weight * q_lead * inverse if rotates else 0.0
    c, d = -q_lead if rotates else 0.0, p_lead if rotates else 1.0
    rows[p, m + 1, lane] = pivot if rotates else p_weight
    rows[q, m + 1, lane] = p_weight * inverse * q_weight if rotates else q_weight
    for j in range(m + 1):
        if j >= first:
            upper, lower = rows[p, j, lane], rows[q, j, lane]
            rows[p, j, lane], rows[q, j, lane] = a * upper + b * lower, c * upper + d * lower
    return a, b, c, d


@inlined
def _keep_rotation(
    factors: Factors | None, node: int, c: int, k: int, rotation: tuple[float, ...]
) -> None:
    if factors is not None:
        for j in range(4):
            factors.rotations[node, c, k, j] = rotation[j]


@inlined
def _keep_row(
    order: Order, factors: Factors | None, node: int, place: int, rows: Array, row: int
) -> None:
    if factors is not None:
        for j in range(len(order) + 2):
            factors.rows[node, place, j] = rows[row, j, 0]
