"""The way forward along a swept chain: the solution, its multipliers, and the leverages.

Undoing the sweep's rotations on what they left over gives each row's weighted residual. These
balance to rounding in their own size, which residuals recomputed from y would not.
"""

import numpy as np

from cvxreg.solvers.spline.sweep import Chain, Tape
from cvxreg.support.arrays import Array
from cvxreg.support.jit import inlined, kernel


@kernel
def advance(chain: Chain, tape: Tape) -> Array:
    """For each node, its kicks and its state."""
    m = len(chain.order)
    flows = chain.flows
    gains = chain.gains
    rows = tape.rows
    found = np.zeros((len(flows), 2, m))
    for i in range(len(flows)):
        for j in range(m if i else 0):
            for k in range(m):
                found[i, 1, j] += flows[i, j, k] * found[i - 1, 1, k]
        for kick in range(m - 1, -1, -1):
            amount = rows[i, m + 1 + kick, m]
            for k in range(m):
                amount -= rows[i, m + 1 + kick, k] * found[i, 1, k]
            found[i, 0, kick] = amount
            for k in range(m):
                found[i, 1, k] += gains[i, k, kick] * amount
    return found


@kernel
def unwind(chain: Chain, tape: Tape, spread: Array | None) -> tuple[Array, Array, Array]:
    """Each node's weighted residual, its step's multipliers, and 1 − its leverage.

    The last needs room for the residuals' covariance, as `spread`: m + 1 rows and columns of 0.
    """
    m, count, rows = len(chain.order), len(chain.weights), tape.rows
    residuals = np.empty(count)
    multipliers = np.zeros((count, m))
    complements = np.ones(count)
    pulls = np.zeros(m + 1)
    for k in range(m):
        _leave(chain.order, pulls, spread, k, rows[count, k, m], rows[count, k, m + 1])
    for i in range(count):
        for kick in range(m - 1, -1, -1):
            _leave(chain.order, pulls, spread, m, 0.0, 0.0)
            for k in range(kick + 1):
                _undo(pulls, spread, m, k, tape.turns, i, kick, k)
        for k in range(m):
            for j in range(k, m):
                multipliers[i, j] += pulls[k] * rows[i, k, j]
        _leave(chain.order, pulls, spread, m, rows[i, m, m], rows[i, m, m + 1])
        for k in range(m - 1, -1, -1):
            _undo(pulls, spread, k, m, tape.turns, i, m, k)
        residuals[i] = pulls[m]
        if spread is not None and chain.weights[i] > 0:
            complements[i] = spread[m, m] / chain.weights[i]
        for j in range(m - 1 if chain.mixes else -1, -1, -1):
            for k in range(m - 1, j, -1):
                _undo(pulls, spread, j, k, tape.turns, i, j, k)
    return residuals, multipliers, complements


@inlined
def _leave(
    order: tuple[int, ...], pulls: Array, spread: Array | None, row: int, miss: float, weight: float
) -> None:
    """A row that no coefficient can fit misses its target, independently of all others."""
    pulls[row] = weight * miss
    if spread is not None:
        for k in range(len(order) + 1):
            spread[row, k] = spread[k, row] = weight if k == row else 0.0


@inlined
def _undo(
    pulls: Array, spread: Array | None, p: int, q: int, turns: Array, node: int, j: int, k: int
) -> None:
    a, b = turns[node, j, k, 0], turns[node, j, k, 1]
    c, d = turns[node, j, k, 2], turns[node, j, k, 3]
    pulls[p], pulls[q] = a * pulls[p] + c * pulls[q], b * pulls[p] + d * pulls[q]
    if spread is not None:
        for r in range(len(spread)):
            top, bottom = spread[p, r], spread[q, r]
            spread[p, r], spread[q, r] = a * top + c * bottom, b * top + d * bottom
        for r in range(len(spread)):
            left, right = spread[r, p], spread[r, q]
            spread[r, p], spread[r, q] = a * left + c * right, b * left + d * right
