"""The levels at which a LASSO's support changes: the homotopy of Osborne et al. (2000).

Between knots the solution is linear in lam. Here each piece is solved afresh, and a ratio test
gives both of its ends, so simultaneous events and duplicated columns need no rule of their own.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import linalg

from cvxreg.formulation.structure import Structure
from cvxreg.linalg.factors import cholesky
from cvxreg.solvers.composite.engine import CompositeEngine
from cvxreg.solvers.composite.inner import KINK, LOWER, RIGHT, RIGHT_RATE, UPPER
from cvxreg.solvers.engine import Settings
from cvxreg.support.arrays import Array, dense, reciprocal

# Knots closer than this, in ratio, count as one.
_RESOLUTION = 1e-9
# How far below a knot to solve, in ratio: clear of rounding, yet rarely past the next knot.
_PROBE = 1e-4
# Knots below this share of lam_max are rounding, and count as 0.
_LEAST_KNOT = 1e-11
# Reciprocal condition numbers: the least for Cholesky, and the pseudo-inverse's cut-off.
_CHOLESKY_RCOND, _RANK_RCOND = 1e-12, 1e-14


def find_knots(structure: Structure) -> list[float]:
    """Every knot, from lam_max down to 0."""
    engine = CompositeEngine(structure, Settings(tol=0.0))
    engine.at_zero_penalty()
    knots = [engine.lam]
    while knots[-1] > 0:
        # Probe just below the last knot; back up if that has jumped over a short piece.
        upper, probe = knots[-1], knots[-1] * (1 - _PROBE)
        while True:
            engine.settle(probe)
            start, end = _piece(engine)
            if start >= upper * (1 - _RESOLUTION) or probe >= upper * (1 - _RESOLUTION):
                break
            probe = (start + upper) / 2
        knots.append(end if end > _LEAST_KNOT * knots[0] else 0.0)
    return knots


def _piece(engine: CompositeEngine) -> tuple[float, float]:
    """The greatest and the least lam between which the engine's solution stays linear."""
    w, lam = engine.w, engine.lam
    profile, design = engine.steps.penalty.profile, engine.steps.design
    side = np.sign(w - profile[KINK])
    inside = (profile[LOWER] < w) & (w < profile[UPPER])
    free = inside & ((side != 0) | (profile[RIGHT_RATE] + profile[RIGHT] == 0))
    index = np.flatnonzero(free)

    # Rates of change with lam, of the coefficients and of the correlations 2·Xᵀ·residual.
    w_rate, correlation_rate = np.zeros(len(w)), np.zeros(len(w))
    if index.size:
        columns = design.take(index)
        units = reciprocal(engine.steps.norms[index])
        gram = dense(columns.gram()) * np.outer(units, units)
        rhs = -0.5 * (side * profile[RIGHT_RATE])[index]
        invert = _inverter(gram)
        for _ in range(2):
            residual = rhs - columns.tdot(columns.dot(w_rate[index]))
            w_rate[index] += units * invert(units * residual)
        correlation_rate = -2 * design.tdot(columns.dot(w_rate[index]))

    # Each pair is a margin that must stay non-negative, and its rate.
    correlation, cost = 2 * engine.gradient, profile[RIGHT] + lam * profile[RIGHT_RATE]
    margins: list[tuple[Array, Array, Array]] = [
        (free & (cost > 0), np.abs(w - profile[KINK]), side * w_rate),
        (free, w - profile[LOWER], w_rate),
        (free, profile[UPPER] - w, -w_rate),
    ]
    for sign, can_move in ((1, w < profile[UPPER]), (-1, w > profile[LOWER])):
        outward = np.where(sign * side >= 0, 1, -1)
        rate = outward * profile[RIGHT_RATE] - sign * correlation_rate
        # A column that stays tied with the support, as a duplicate does, never crosses.
        moving = np.abs(rate) > _RESOLUTION * (profile[RIGHT_RATE] + np.abs(correlation_rate))
        margins.append((~free & can_move & moving, outward * cost - sign * correlation, rate))
    margin = np.concatenate([np.maximum(value[mask], 0) for mask, value, _ in margins])
    rate = np.concatenate([value[mask] for mask, _, value in margins])
    rise = (margin[rate < 0] / -rate[rate < 0]).min(initial=np.inf)
    return lam + rise, lam - (margin[rate > 0] / rate[rate > 0]).min(initial=lam)


def _inverter(gram: Array) -> Callable[[Array], Array]:
    try:
        return partial(linalg.cho_solve, (cholesky(gram, least_rcond=_CHOLESKY_RCOND), False))
    except np.linalg.LinAlgError:  # dependent columns share their rate
        return np.linalg.pinv(gram, _RANK_RCOND, hermitian=True).dot
