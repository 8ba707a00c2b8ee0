"""Mehrotra's interior-point method for squares, kinks and bounds on dense data.

A conic solver treats X as a sparse matrix; here each step is dense linear algebra.

A kink and a bound are one thing with image s and dual u exchanged. Either has up to two sides.
Each side has an amount and a slack, both positive, whose product is driven to 0:

    kink:   s = Σ sign·amount,   slack = limit − sign·u
    bound:  u = Σ sign·amount,   slack = limit − sign·s

If a norm is held to 1, its limits scale with a multiplier. That is the last slack, and the last
amount is what is left of the 1.
"""

import numpy as np
from scipy import sparse

from cvxreg.formulation.functions import Absolute, Interval, Squares
from cvxreg.formulation.problem import Candidate, Problem
from cvxreg.formulation.scaling import Scaled
from cvxreg.formulation.term import Term
from cvxreg.linalg.saddle import Solver, factor_saddle
from cvxreg.support.arrays import Array, reciprocal

NAME = "interior_point"
_STEPS = 80
_GAP, _DAMPING = 1e-10, 1e-11

# The variables, the duals, the amounts and the slacks.
State = tuple[Array, Array, Array, Array]


def suits(problem: Problem) -> bool:
    problem = problem.hardened()
    functions, bounded = [term.function for term in problem.terms], problem.level.bounded
    is_linear = bounded is None or isinstance(functions[bounded], Absolute)
    return is_linear and all(isinstance(f, Squares | Absolute | Interval) for f in functions)


def run(scaled: Scaled) -> Candidate | None:
    """A point and duals that are close enough to polish; None if the method does not converge."""
    rows = _Rows(scaled)
    state, unmet = rows.start(), 1.0
    with np.errstate(all="ignore"):
        for _ in range(_STEPS):
            z, u, amounts, slacks = state
            if not np.isfinite(gap := float(amounts @ slacks)):
                return None
            if max(gap, unmet) <= _GAP:
                break
            try:
                step = _Step(rows, state)
            except np.linalg.LinAlgError:
                break
            move = step.towards(np.zeros(len(slacks)))
            reach = _reach(state, move)
            after = (amounts + reach * move[2]) @ (slacks + reach * move[3])
            aim = (after / gap) ** 3 * gap / len(slacks)
            move = step.towards(aim - reach * move[2] * move[3])
            length = 0.995 * _reach(state, move)
            state, unmet = _along(state, move, length), unmet * (1 - length)
    z, u, amounts, slacks = state
    if not max(float(amounts @ slacks), unmet) <= 1e-6:
        return None
    return scaled.restore(z, np.split(u, rows.ends[:-1]), slacks[-1], NAME)


class _Rows:
    """All terms, stacked. Only the `live` rows have a dual that can move."""

    def __init__(self, scaled: Scaled) -> None:
        self.terms, self.width = scaled.terms, scaled.width
        self.ends = np.cumsum([term.rows for term in self.terms])
        kinds = np.repeat([type(term.function) for term in self.terms], np.diff([0, *self.ends]))
        least, most = np.hstack([term.function.dual_box for term in self.terms])
        self.live, self.first_duals = least < most, np.where(least < most, 0.0, least)
        self.is_kink = self.live & np.isfinite(least) & np.isfinite(most)
        weights = np.concatenate([term.function.weights for term in self.terms])
        self.softness = reciprocal(2 * weights) * (kinds == Squares)
        lower, upper = np.hstack([_limits(term) for term in self.terms])
        self.is_bound = (kinds == Interval) & (lower < upper)
        self.centres = np.where(lower == upper, lower, 0.0)

        limits = np.append(upper, -lower)
        sides = np.flatnonzero(np.isfinite(limits) & np.tile(self.live & (lower < upper), 2))
        self.of, self.signs = sides % len(lower), np.where(sides < len(lower), 1.0, -1.0)
        is_held = np.searchsorted(self.ends, self.of, side="right") == scaled.bounded
        self.limits, self.held = limits[sides] * ~is_held, limits[sides] * is_held
        masks = np.split(self.live, self.ends[:-1])
        self.blocks = [term.explicit[mask] for term, mask in zip(self.terms, masks, strict=True)]

    def image(self, z: Array) -> Array:
        return np.concatenate([term.image(z) for term in self.terms])

    def adjoint(self, u: Array) -> Array:
        pairs = zip(self.terms, np.split(u, self.ends[:-1]), strict=True)
        return np.asarray(sum(term.adjoint(part) for term, part in pairs))

    def gather(self, values: Array) -> Array:
        """For each row, the sum over its sides."""
        return np.bincount(self.of, values, len(self.live))

    def start(self) -> State:
        z, at_kink = np.zeros(self.width), self.is_kink[self.of]
        s, limits = self.signs * self.image(z)[self.of], self.limits + self.held
        amounts = np.where(at_kink, np.maximum(s, 0) + 1, 1 / np.sqrt(len(self.live)))
        widths = self.gather(limits * at_kink)[self.of]
        slacks = np.where(at_kink, widths / 2, np.maximum(limits - s, 0) + 1)
        return z, self.first_duals, np.append(amounts, 1.0), np.append(slacks, 1.0)


class _Step:
    """The optimality conditions, linearised at one state."""

    def __init__(self, rows: _Rows, state: State) -> None:
        self.rows, self.state = rows, state
        z, u, amounts, slacks = state
        self.s, self.pull = rows.image(z), -rows.adjoint(u)
        self.ratios = rows.gather(amounts[:-1] / slacks[:-1])
        compliance = np.where(rows.is_bound, reciprocal(self.ratios), self.ratios + rows.softness)
        diagonal = sparse.diags_array(compliance[rows.live] + _DAMPING, format="csr")
        self._solve: Solver = factor_saddle(rows.blocks, diagonal, _DAMPING)

    def towards(self, aims: Array) -> State:
        """The move that brings each product of amount and slack to its aim."""
        move = self._with_multiplier(aims, 0.0)
        if not self.rows.held.any():
            return move
        # Moves are affine in the multiplier's change, and one of them meets the bound.
        slope = _along(self._with_multiplier(aims, 1.0), move, -1.0)
        shares = np.append(self.rows.held, 1.0)
        return _along(move, slope, (1 - shares @ (self.state[2] + move[2])) / (shares @ slope[2]))

    def _with_multiplier(self, aims: Array, change: float) -> State:
        rows, s, (_, u, amounts, slacks) = self.rows, self.s, self.state
        limits = rows.limits + rows.held * (slacks[-1] + change)
        misses = limits - rows.signs * np.where(rows.is_kink, u, s)[rows.of] - slacks[:-1]
        sums = rows.gather(rows.signs * (aims[:-1] - amounts[:-1] * misses) / slacks[:-1])
        wanted = sums + rows.softness * u + rows.centres - s
        bottom = np.where(rows.is_bound, (u - sums) * reciprocal(self.ratios), wanted)
        du = np.zeros(len(u))
        dz, du[rows.live] = self._solve(self.pull, bottom[rows.live])
        ds = rows.image(self.state[0] + dz) - s
        opening = np.append(misses - rows.signs * np.where(rows.is_kink, du, ds)[rows.of], change)
        return dz, du, (aims - amounts * opening) / slacks - amounts, opening


def _limits(term: Term) -> tuple[Array, Array]:
    """Of a bound's image, or of any other term's dual."""
    function = term.function
    return (function.lower, function.upper) if isinstance(function, Interval) else function.dual_box


def _along(state: State, move: State, length: float) -> State:
    z, u, amounts, slacks = (a + length * b for a, b in zip(state, move, strict=True))
    return z, u, amounts, slacks


def _reach(state: State, move: State) -> float:
    """The longest step, up to 1, that keeps the amounts and the slacks positive."""
    return float(-1 / np.minimum(move[2] / state[2], move[3] / state[3]).min(initial=-1))
