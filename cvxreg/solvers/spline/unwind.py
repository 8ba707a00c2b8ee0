"""The smoothing pass of the filter in `sweep`: the solution, its multipliers and the leverages.

Applying the transposed rotations to the unfitted rows gives each row's weighted residual. These
satisfy stationarity to rounding in their own size, which residuals recomputed from y would not.
"""

import numpy as np

from cvxreg.solvers.spline.sweep import Factors, StateSpace
from cvxreg.support.arrays import Array
from cvxreg.support.jit import inlined, kernel


@kernel
def advance(system: StateSpace, factors: Factors) -> Array:
    """For each node, its control inputs and its state."""
    m = len(system.order)
    transitions = system.transitions
    gains = system.gains
    rows = factors.rows
    solution = np.zeros((len(transitions), 2, m))
    for i in range(len(transitions)):
        for j in range(m if i else 0):
            for k in range(m):
                solution[i, 1, j] += transitions[i, j, k] * solution[i - 1, 1, k]
        for control in range(m - 1, -1, -1):
            value = rows[i, m + 1 + control, m]
            for k in range(m):
                value -= rows[i, m + 1 + control, k] * solution[i, 1, k]
            solution[i, 0, control] = value
            for k in range(m):
                solution[i, 1, k] += gains[i, k, control] * value
    return solution


@kernel
def unwind(
    system: StateSpace, factors: Factors, covariance: Array | None
) -> tuple[Array, Array, Array]:
    """Each node's weighted residual, its state equations' multipliers, and 1 − its leverage.

    The last needs room for the residuals' covariance, as `covariance`: m + 1 rows and columns of 0.
    """
    m, count, rows = len(system.order), len(system.weights), factors.rows
    residuals = np.empty(count)
    multipliers = np.zeros((count, m))
    complements = np.ones(count)
    weighted = np.zeros(m + 1)
    for k in range(m):
        _set_residual(
            system.order, weighted, covariance, k, rows[count, k, m], rows[count, k, m + 1]
        )
    for i in range(count):
        for control in range(m - 1, -1, -1):
            _set_residual(system.order, weighted, covariance, m, 0.0, 0.0)
            for k in range(control + 1):
                _undo(weighted, covariance, m, k, factors.rotations, i, control, k)
        for k in range(m):
            for j in range(k, m):
                multipliers[i, j] += weighted[k] * rows[i, k, j]
        _set_residual(system.order, weighted, covariance, m, rows[i, m, m], rows[i, m, m + 1])
        for k in range(m - 1, -1, -1):
            _undo(weighted, covariance, k, m, factors.rotations, i, m, k)
        residuals[i] = weighted[m]
        if covariance is not None and system.weights[i] > 0:
            complements[i] = covariance[m, m] / system.weights[i]
        for j in range(m - 1 if system.is_full else -1, -1, -1):
            for k in range(m - 1, j, -1):
                _undo(weighted, covariance, j, k, factors.rotations, i, j, k)
    return residuals, multipliers, complements


@inlined
def _set_residual(
    order: tuple[int, ...],
    weighted: Array,
    covariance: Array | None,
    row: int,
    residual: float,
    weight: float,
) -> None:
    """Start from a row that the factorisation left unfitted; its residual is independent."""
    weighted[row] = weight * residual
    if covariance is not None:
        for k in range(len(order) + 1):
            covariance[row, k] = covariance[k, row] = weight if k == row else 0.0


@inlined
def _undo(
    weighted: Array,
    covariance: Array | None,
    p: int,
    q: int,
    rotations: Array,
    node: int,
    j: int,
    k: int,
) -> None:
    a, b = rotations[node, j, k, 0], rotations[node, j, k, 1]
    c, d = rotations[node, j, k, 2], rotations[node, j, k, 3]
    weighted[p], weighted[q] = a * weighted[p] + c * weighted[q], b * weighted[p] + d * weighted[q]
    if covariance is not None:
        for r in range(len(covariance)):
            top, bottom = covariance[p, r], covariance[q, r]
            covariance[p, r], covariance[q, r] = a * top + c * bottom, b * top + d * bottom
        for r in range(len(covariance)):
            left, right = covariance[r, p], covariance[r, q]
            covariance[r, p], covariance[r, q] = a * left + c * right, b * left + d * right
