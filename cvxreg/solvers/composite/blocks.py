"""The norm of groups, beside kinks and bounds: block coordinate descent (Simon, Friedman, Hastie
and Tibshirani, 2013) finds the groups that are not zero, and Newton's method converges on them.

The variables here are the penalty's rows, v = scales·w − offset. Most steps are Newton's in each
group's length alone. That leaves only errors in the directions, which cost their square.
"""

import math
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import cast

import numpy as np
from scipy import linalg

from cvxreg.formulation.functions import GroupNorm
from cvxreg.formulation.term import Term
from cvxreg.linalg.design import Design
from cvxreg.solvers.composite.active_set import half_slope
from cvxreg.solvers.composite.inner import (
    KINK,
    LEFT,
    LEFT_RATE,
    LOWER,
    RIGHT,
    UPPER,
    InnerSolver,
    Penalty,
)
from cvxreg.solvers.levels import StalledError
from cvxreg.support import work
from cvxreg.support.arrays import EPS, Array, reciprocal
from cvxreg.support.caching import cached_property
from cvxreg.support.jit import kernel

_ROUNDS, _SWEEPS, _BLOCK_STEPS, _BACKTRACKS = 150, 2, 6, 8
# A step to the zero of a group goes this share further, so that rounding does not stop it short.
_OVERSHOOT = 1e-9
# Rounds that are mixed. More gain little, and make the mixture ill-conditioned.
_MEMORY = 6
# Keeps the Newton matrix nonsingular when columns are dependent.
_DAMPING = 1e-13
# A Newton step in all the variables costs about as much as one round for so many of them.
_VARIABLES_PER_ROUND = 60


@dataclass(frozen=True, eq=False)
class Groups(Penalty):
    """lam·norm(v) beside the profile's costs, whose kinks are at v = 0.

    is_loose: whether an error in a group's direction counts only as its square.
    """

    norm: GroupNorm
    scales: Array
    is_loose: bool = False

    @classmethod
    def of(cls, profile: Array, term: Term) -> "Groups":
        """Each variable beyond the term's is a group of its own, at no cost."""
        function, padding = cast(GroupNorm, term.function), (0, profile.shape[1] - term.rows)
        groups = np.append(function.groups, function.groups.max() + 1 + np.arange(padding[1]))
        scales = np.append(term.matrix.apply(np.ones(term.rows)), np.ones(padding[1]))
        norm = GroupNorm(np.pad(function.weights, padding), groups) if padding[1] else function
        return cls(profile, norm, scales)

    @cached_property
    def rates(self) -> Array:
        return 0.5 * self.norm.weights

    @cached_property
    def costs(self) -> Array:
        """The profile in v, with the groups' weights in place of the kinks."""
        profile = self.profile / self.scales
        profile[[LOWER, UPPER]] = (self.profile[[LOWER, UPPER]] - self.profile[KINK]) * self.scales
        profile[KINK] = self.norm.weights
        return np.asarray(profile)

    @cached_property
    def layout(self) -> tuple[Array, Array]:
        """The variables group by group, and where each group starts and ends among them."""
        members = np.argsort(self.norm.groups, kind="stable")
        starts = np.flatnonzero(np.diff(self.norm.groups[members], prepend=-1))
        return members, np.append(starts, len(members))

    def violations(self, gradients: Array, w: Array, lams: Array) -> Array:
        return self.violations_at(gradients, (w - self.profile[KINK]) * self.scales, lams)

    def violations_at(self, gradients: Array, v: Array, lams: Array) -> Array:
        units = 1 / self.scales
        return _violations(gradients, units, v, self.costs, *self.layout, lams, self.is_loose)

    def half_cost(self, v: Array, lam: float) -> float:
        left, right = self.costs[LEFT : RIGHT + 1] + lam * self.costs[LEFT_RATE:]
        return float(0.5 * (lam * self.norm.value(v) + np.where(v > 0, right, left) @ v))

    def block_sizes(self, sizes: Array) -> Array:
        return self.norm.norms(sizes / self.scales)

    def on(self, index: Array) -> Penalty:
        norm = GroupNorm(self.norm.weights[index], self.norm.groups[index])
        return Groups(self.profile.take(index, axis=1), norm, self.scales[index], self.is_loose)

    def loosened(self, is_loose: bool) -> Penalty:
        return replace(self, is_loose=is_loose)

    def solver(self, columns: Design) -> type[InnerSolver]:
        return BlockDescent


class BlockDescent(InnerSolver):
    name = "group_newton"

    def settle(
        self, gradient: Array, w: Array, penalty: Penalty, lam: float, slack: Array, residual: Array
    ) -> Array:
        assert isinstance(penalty, Groups)
        size, scales, costs = len(w), penalty.scales, penalty.costs
        units, lams = 1 / scales, np.array([lam])
        v, step = (w - penalty.profile[KINK]) * scales, np.zeros(size)
        arguments = self.gram, units, costs, *penalty.layout, lam, gradient, v, step
        lengths = np.sqrt(self.gram.diagonal()[:size])
        sizes, patience = penalty.block_sizes(lengths), size / _VARIABLES_PER_ROUND
        first, history = gradient.copy(), deque[tuple[Array, Array]](maxlen=_MEMORY)
        for count in range(_ROUNDS):
            work.count(factorisations=1)
            before = v.copy()
            _sweep(*arguments)
            # A sweep would bring back what has just cut a step short, so Newton goes on without it.
            while self._newton(penalty, lam, gradient, v, step, by_lengths=count < patience):
                work.count(0, factorisations=1)
            history.append((v - before, np.array([v, step, gradient])))
            if len(history) > 1 and count < patience:
                v[:], step[:], gradient[:] = _accelerated(penalty, lam, first, history)
            violations = penalty.violations_at(gradient[None], v, lams)[0]
            # The updates have left rounding in the gradient, in proportion to the way travelled.
            if (violations <= 0.5 * slack + (4 * EPS * np.abs(step) @ lengths) * sizes).all():
                w[:] = penalty.clip(penalty.profile[KINK] + v * units)
                return step
        raise StalledError

    def _newton(
        self, penalty: Groups, lam: float, gradient: Array, v: Array, step: Array, by_lengths: bool
    ) -> bool:
        """One step on the face. Says if it was cut short by a variable that has now left it."""
        costs, norm, units = penalty.costs, penalty.norm, 1 / penalty.scales
        left, right = (0.5 * (costs[side] + lam * costs[side + 2]) for side in (LEFT, RIGHT))
        weights, lengths, is_kinked = 0.5 * lam * norm.weights, norm.norms(v), left < right
        low = np.where(is_kinked & (v >= 0), np.maximum(costs[LOWER], 0), costs[LOWER])
        high = np.where(is_kinked & (v <= 0), np.minimum(costs[UPPER], 0), costs[UPPER])
        is_live = np.where(weights > 0, lengths, self.gram.diagonal()[: len(v)]) > 0
        members = penalty.layout[0]
        face = members[((low < v) & (v < high) & is_live)[members]]
        if not face.size:
            return False
        along, bends = (v * reciprocal(lengths))[face], (weights * reciprocal(lengths))[face]
        descent = (gradient * units - np.where(v > 0, right, left))[face] - weights[face] * along
        # Each column of the basis is a run of the face: one variable, or a whole group's direction.
        opens = np.diff(norm.groups[face], prepend=-1) != 0
        starts = np.flatnonzero(opens | (weights[face] == 0) | (not by_lengths))
        runs = np.diff(starts, append=len(face))
        basis = np.where(np.repeat(runs, runs) > 1, along, 1.0)
        hessian = _projected(self.gram, face, basis * units[face], np.append(starts, len(face)))
        overlaps, groups = np.add.reduceat(basis * along, starts), norm.groups[face[starts]]
        diagonal = bends[starts] * np.add.reduceat(basis**2, starts)
        diagonal += _DAMPING * (hessian.diagonal() + diagonal)
        hessian -= (groups[:, None] == groups) * np.outer(bends[starts] * overlaps, overlaps)
        hessian[np.diag_indices(len(starts))] += diagonal
        try:
            factor = linalg.cho_factor(hessian, overwrite_a=True, check_finite=False)
        except np.linalg.LinAlgError:
            return False
        direction, projected = np.zeros(len(v)), np.add.reduceat(basis * descent, starts)
        solved = linalg.cho_solve(factor, projected, check_finite=False)
        direction[face] = basis * np.repeat(solved, runs)

        rounding = 8 * EPS * float((weights + np.maximum(right, -left)) @ np.abs(v))
        limit = penalty.half_cost(v, lam) + rounding
        inward = norm.sums(-direction * v) * reciprocal(lengths**2) * (weights > 0)
        for length in _step_lengths(np.unique(inward[inward > 1])):
            # A variable stops at its kink or bound, and a group at zero.
            is_onward = (norm.sums((v + length * direction) * v) > 0) | (weights == 0)
            wanted = np.where(is_onward, length * direction, -v)
            new = np.clip(v + wanted, low, high)
            move = np.where(new == v + wanted, wanted, new - v) * units
            change = _combination(self.gram, move)
            if move @ (0.5 * change - gradient) + penalty.half_cost(new, lam) <= limit:
                v[:] = new
                step += move
                gradient -= change
                return bool(length < 1 and ((new == low) | (new == high) | (new == 0))[face].any())
        return False


def _accelerated(
    penalty: Groups, lam: float, first_gradient: Array, history: Iterable[tuple[Array, Array]]
) -> Array:
    """Anderson's (1965) mixture of the last rounds, if it is better than the last.

    Each round gives its move, and its v, step and gradient, which mix alike since they are affine.
    """
    moves, states = map(np.array, zip(*history, strict=True))
    # A variable that has come to rest must stay exactly there.
    is_alike = ((states[:, 0] == 0) == (states[-1, 0] == 0)).all(axis=1)
    moves, states = moves[is_alike], states[is_alike]
    shares = np.linalg.lstsq((moves[-1] - moves[:-1]).T, moves[-1])[0]
    mixed = states[-1] + np.tensordot(shares, states[:-1] - states[-1], 1)

    def cost(state: Array) -> float:
        return penalty.half_cost(state[0], lam) - 0.5 * float(
            state[1] @ (first_gradient + state[2])
        )

    is_within = ((penalty.costs[LOWER] <= mixed[0]) & (mixed[0] <= penalty.costs[UPPER])).all()
    return np.asarray(mixed if is_within and cost(mixed) < cost(states[-1]) else states[-1])


def _step_lengths(speeds: Array) -> Array:
    """The whole step; those at which half, a quarter, … and one of the groups that it would take
    past zero have reached zero; and shorter ones. `speeds` are ascending, in lengths for each step.
    """
    counts = len(speeds) >> np.arange(len(speeds).bit_length())
    lengths = np.append(1.0, (1 + _OVERSHOOT) / speeds[-counts])
    return np.append(lengths, lengths[-1] * 0.25 ** np.arange(1, _BACKTRACKS))


@kernel
def _unbalanced(slope: float, value: float, costs: Array, j: int, lam: float) -> float:
    """The part of the descent direction that variable j's kink and bounds do not hold."""
    up = slope - half_slope(costs, j, lam, value >= 0)
    if up > 0 and value < costs[UPPER, j]:
        return up
    down = slope - half_slope(costs, j, lam, value > 0)
    return down if down < 0 and value > costs[LOWER, j] else 0.0


@kernel
def _violations(
    gradients: Array,
    units: Array,
    v: Array,
    costs: Array,
    members: Array,
    edges: Array,
    lams: Array,
    is_loose: bool,
) -> Array:
    result = np.empty(gradients.shape)
    for level in range(len(lams)):
        lam = lams[level]
        for group in range(len(edges) - 1):
            own = members[edges[group] : edges[group + 1]]
            weight, length, radial, total = 0.5 * lam * costs[KINK, own[0]], 0.0, 0.0, 0.0
            for j in own:
                length += v[j] ** 2
            length = math.sqrt(length)
            for j in own:
                along = v[j] / length if length > 0 else 0.0
                slope = gradients[level, j] * units[j] - weight * along
                rest = _unbalanced(slope, v[j], costs, j, lam)
                radial, total = radial + rest * along, total + rest**2
            violation = math.sqrt(total) - (weight if length == 0 else 0.0)
            if is_loose and length > 0 and weight > 0:
                violation = min(violation, abs(radial) + total / weight)
            for j in own:
                result[level, j] = violation
    return result


@kernel
def _sweep(
    gram: Array,
    units: Array,
    costs: Array,
    members: Array,
    edges: Array,
    lam: float,
    gradient: Array,
    v: Array,
    step: Array,
) -> None:
    """For each group in turn, zero if that is best; else proximal gradient steps on it alone."""
    new, aim = np.empty(len(v)), np.empty(len(v))
    for visit in range(_SWEEPS * (len(edges) - 1)):
        group = visit % (len(edges) - 1)
        own = members[edges[group] : edges[group + 1]]
        weight, at_zero, lipschitz, can_vanish = 0.5 * lam * costs[KINK, own[0]], 0.0, 0.0, True
        for j in own:
            slope, spread = gradient[j], 0.0
            for k in own:
                slope += gram[j, k] * units[k] * v[k]
                spread += abs(gram[j, k]) * units[k]
            at_zero += _unbalanced(slope * units[j], 0.0, costs, j, lam) ** 2
            lipschitz, new[j] = max(lipschitz, spread * units[j]), v[j]
            can_vanish &= costs[LOWER, j] <= 0 <= costs[UPPER, j]
        if can_vanish and at_zero <= weight**2:
            for j in own:
                new[j] = 0.0
        elif lipschitz > 0:
            for _ in range(_BLOCK_STEPS if len(own) > 1 else 1):
                for j in own:
                    slope = gradient[j]
                    for k in own:
                        slope -= gram[j, k] * units[k] * (new[k] - v[k])
                    aim[j] = new[j] + slope * units[j] / lipschitz
                _prox(aim, own, costs, lam, 1 / lipschitz, new)
        for j in own:
            change = (new[j] - v[j]) * units[j]
            if change != 0:
                v[j], step[j], row = new[j], step[j] + change, gram[j]
                for k in range(len(v)):
                    gradient[k] -= change * row[k]


@kernel
def _prox(aim: Array, own: Array, costs: Array, lam: float, length: float, new: Array) -> None:
    """Soft-threshold each entry, then shrink the group as a whole, within its bounds."""
    weight, size = 0.5 * lam * length * costs[KINK, own[0]], 0.0
    for j in own:
        left = length * half_slope(costs, j, lam, False)
        right = length * half_slope(costs, j, lam, True)
        aim[j] -= min(max(aim[j], left), right)
        is_blocked = (aim[j] < 0 == costs[LOWER, j]) or (aim[j] > 0 == costs[UPPER, j])
        aim[j] = 0.0 if is_blocked else aim[j]
        size += aim[j] ** 2
    factor, low, high = max(1 - weight / math.sqrt(size), 0.0) if size > 0 else 0.0, 0.0, 1.0
    for bisection in range(60):
        size, is_clipped = 0.0, False
        for j in own:
            new[j] = min(max(factor * aim[j], costs[LOWER, j]), costs[UPPER, j])
            size, is_clipped = size + new[j] ** 2, is_clipped or new[j] != factor * aim[j]
        if not (bisection or is_clipped):
            return
        # At the right factor, weight/‖new‖ = 1/factor − 1.
        if (1 - factor) * math.sqrt(size) > weight * factor:
            low = factor
        else:
            high = factor
        factor = (low + high) / 2


@kernel
def _projected(gram: Array, face: Array, entries: Array, edges: Array) -> Array:
    """BᵀGB, where column i of B has `entries` from edges[i] to edges[i + 1], placed by `face`."""
    count, size = len(edges) - 1, face.max() + 1
    result, mixed = np.empty((count, count)), np.empty(size)
    for i in range(count):
        mixed[:] = 0.0
        for p in range(edges[i], edges[i + 1]):
            row = gram[face[p]]
            for k in range(size):
                mixed[k] += entries[p] * row[k]
        for other in range(i + 1):
            total = 0.0
            for p in range(edges[other], edges[other + 1]):
                total += entries[p] * mixed[face[p]]
            result[i, other] = result[other, i] = total
    return result


@kernel
def _combination(gram: Array, move: Array) -> Array:
    total = np.zeros(len(move))
    for j in range(len(move)):
        if move[j] != 0:
            row = gram[j]
            for k in range(len(move)):
                total[k] += move[j] * row[k]
    return total
