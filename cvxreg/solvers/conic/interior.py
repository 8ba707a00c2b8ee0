"""Mehrotra's (1992) predictor-corrector method for squares, kinks and bounds on dense data.

A conic solver treats X as a sparse matrix; here each step is dense linear algebra.

A kink, as of |s|, is a bound on the dual u instead of the image s. Either has up to two sides.
Each side has a multiplier and a slack, both positive, whose product is driven to 0:

    kink:   s = Σ sign·multiplier,   slack = limit − sign·u
    bound:  u = Σ sign·multiplier,   slack = limit − sign·s

Under a constraint norm ≤ 1, the norm's limits scale with that constraint's dual, which is stored
as the last slack. Its complement, 1 − norm, is stored as the last multiplier.
"""

import numpy as np
from scipy import sparse

from cvxreg.formulation.problem import Candidate
from cvxreg.formulation.scaling import Scaled
from cvxreg.formulation.term import Term
from cvxreg.linalg.saddle import Solver, factor_saddle
from cvxreg.support.arrays import Array, reciprocal

NAME = "interior_point"
# The method normally needs a few tens of iterations, whatever the size.
_MAX_ITERATIONS = 80
# The gap to aim for, and the largest from which polishing can still finish.
_GAP, _USABLE_GAP = 1e-10, 1e-6
# Keeps the KKT matrix nonsingular when rows or columns are dependent.
_DAMPING = 1e-11
# Steps stop short of the boundary, so that the iterates stay interior.
_FRACTION_TO_BOUNDARY = 0.995

# The variables, the duals, the multipliers and the slacks.
State = tuple[Array, Array, Array, Array]


def run(scaled: Scaled) -> Candidate | None:
    """A point and duals that are close enough to polish; None if the method does not converge."""
    rows = _Rows(scaled)
    state, infeasibility = rows.start(), 1.0
    with np.errstate(all="ignore"):
        for _ in range(_MAX_ITERATIONS):
            z, u, multipliers, slacks = state
            if not np.isfinite(gap := float(multipliers @ slacks)):
                return None
            if max(gap, infeasibility) <= _GAP:
                break
            try:
                step = _Step(rows, state)
            except np.linalg.LinAlgError:
                break
            move = step.direction(np.zeros(len(slacks)))
            max_length = _max_step_length(state, move)
            affine_gap = (multipliers + max_length * move[2]) @ (slacks + max_length * move[3])
            target = (affine_gap / gap) ** 3 * gap / len(slacks)
            move = step.direction(target - max_length * move[2] * move[3])
            length = _FRACTION_TO_BOUNDARY * _max_step_length(state, move)
            state, infeasibility = _along(state, move, length), infeasibility * (1 - length)
    z, u, multipliers, slacks = state
    if not max(float(multipliers @ slacks), infeasibility) <= _USABLE_GAP:
        return None
    duals = dict(zip(scaled.terms, np.split(u, rows.ends[:-1]), strict=True))
    return scaled.restore(z, duals, slacks[-1], NAME)


class _Rows:
    """All terms, stacked. Only the `movable` rows have a dual that can move."""

    def __init__(self, scaled: Scaled) -> None:
        self.terms, self.width = list(scaled.terms.values()), scaled.width
        self.ends = np.cumsum([term.rows for term in self.terms])
        flags = [
            (t.function.is_quadratic, t.is_constraint, n == scaled.bounded)
            for n, t in scaled.terms.items()
        ]
        is_square, is_set, is_bounded = np.repeat(flags, np.diff([0, *self.ends]), axis=0).T
        least, most = np.hstack([term.function.dual_box for term in self.terms])
        self.movable, self.first_duals = least < most, np.where(least < most, 0.0, least)
        self.is_kink = self.movable & np.isfinite(least) & np.isfinite(most)
        weights = np.concatenate([term.function.weights for term in self.terms])
        self.inverse_curvature = reciprocal(2 * weights) * is_square
        lower, upper = np.hstack([_limits(term) for term in self.terms])
        self.is_bound = is_set & (lower < upper)
        self.centres = np.where(lower == upper, lower, 0.0)

        limits = np.append(upper, -lower)
        sides = np.flatnonzero(np.isfinite(limits) & np.tile(self.movable & (lower < upper), 2))
        self.row_of, self.signs = sides % len(lower), np.where(sides < len(lower), 1.0, -1.0)
        is_scaled = is_bounded[self.row_of]
        self.limits, self.scaled_limits = limits[sides] * ~is_scaled, limits[sides] * is_scaled
        masks = np.split(self.movable, self.ends[:-1])
        self.blocks = [t.matrix.explicit[mask] for t, mask in zip(self.terms, masks, strict=True)]

    def image(self, z: Array) -> Array:
        return np.concatenate([term.image(z) for term in self.terms])

    def adjoint(self, u: Array) -> Array:
        pairs = zip(self.terms, np.split(u, self.ends[:-1]), strict=True)
        return np.asarray(sum(term.adjoint(part) for term, part in pairs))

    def gather(self, values: Array) -> Array:
        """For each row, the sum over its sides."""
        return np.bincount(self.row_of, values, len(self.movable))

    def start(self) -> State:
        z, at_kink = np.zeros(self.width), self.is_kink[self.row_of]
        s, limits = self.signs * self.image(z)[self.row_of], self.limits + self.scaled_limits
        multipliers = np.where(at_kink, np.maximum(s, 0) + 1, 1 / np.sqrt(len(self.movable)))
        widths = self.gather(limits * at_kink)[self.row_of]
        slacks = np.where(at_kink, widths / 2, np.maximum(limits - s, 0) + 1)
        return z, self.first_duals, np.append(multipliers, 1.0), np.append(slacks, 1.0)


class _Step:
    """The optimality conditions, linearised at one state."""

    def __init__(self, rows: _Rows, state: State) -> None:
        self.rows, self.state = rows, state
        z, u, multipliers, slacks = state
        self.s, self.negative_gradient = rows.image(z), -rows.adjoint(u)
        self.ratios = rows.gather(multipliers[:-1] / slacks[:-1])
        on_costs = self.ratios + rows.inverse_curvature
        kkt_diagonal = np.where(rows.is_bound, reciprocal(self.ratios), on_costs)
        diagonal = sparse.diags_array(kkt_diagonal[rows.movable] + _DAMPING, format="csr")
        self._solve: Solver = factor_saddle(rows.blocks, diagonal, _DAMPING)

    def direction(self, targets: Array) -> State:
        """The Newton direction that brings each complementarity product to its target."""
        move = self._with_multiplier(targets, 0.0)
        if not self.rows.scaled_limits.any():
            return move
        # Moves are affine in the multiplier's change, and one of them meets the bound.
        slope = _along(self._with_multiplier(targets, 1.0), move, -1.0)
        shares = np.append(self.rows.scaled_limits, 1.0)
        return _along(move, slope, (1 - shares @ (self.state[2] + move[2])) / (shares @ slope[2]))

    def _with_multiplier(self, targets: Array, change: float) -> State:
        rows, s, (_, u, multipliers, slacks) = self.rows, self.s, self.state
        limits = rows.limits + rows.scaled_limits * (slacks[-1] + change)
        residuals = limits - rows.signs * np.where(rows.is_kink, u, s)[rows.row_of] - slacks[:-1]
        sums = rows.gather(rows.signs * (targets[:-1] - multipliers[:-1] * residuals) / slacks[:-1])
        rhs = sums + rows.inverse_curvature * u + rows.centres - s
        bottom = np.where(rows.is_bound, (u - sums) * reciprocal(self.ratios), rhs)
        du = np.zeros(len(u))
        dz, du[rows.movable] = self._solve(self.negative_gradient, bottom[rows.movable])
        ds = rows.image(self.state[0] + dz) - s
        moves = rows.signs * np.where(rows.is_kink, du, ds)[rows.row_of]
        d_slacks = np.append(residuals - moves, change)
        return dz, du, (targets - multipliers * d_slacks) / slacks - multipliers, d_slacks


def _limits(term: Term) -> tuple[Array, Array]:
    """Of a bound's image, or of any other term's dual."""
    return term.function.limits if term.is_constraint else term.function.dual_box


def _along(state: State, move: State, length: float) -> State:
    z, u, multipliers, slacks = (a + length * b for a, b in zip(state, move, strict=True))
    return z, u, multipliers, slacks


def _max_step_length(state: State, move: State) -> float:
    """The longest step, up to 1, that keeps the multipliers and the slacks positive."""
    return float(-1 / np.minimum(move[2] / state[2], move[3] / state[3]).min(initial=-1))
