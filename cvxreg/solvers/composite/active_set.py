"""The exact inner solver: an active-set method on a Gram matrix, with Cholesky updates
(Osborne, Presnell and Turlach, 2000).

A variable is either free, and so in the factor, or held at its kink or a bound.
"""

import math

import numpy as np
from scipy.linalg import lapack

from cvxreg.linalg.design import Design
from cvxreg.solvers.composite.inner import (
    KINK,
    LEFT,
    LEFT_RATE,
    LOWER,
    RIGHT,
    RIGHT_RATE,
    UPPER,
    InnerSolver,
    Penalty,
)
from cvxreg.solvers.levels import StalledError
from cvxreg.support import work
from cvxreg.support.arrays import EPS, Array
from cvxreg.support.jit import inlined, kernel

# Added to the Gram's diagonal, in proportion. A dependent column then takes a long step along
# the null direction, which the ratio test cuts short; the caller's refinement removes the bias.
_DAMPING = 1e-13
# So many variables are freed at once, which reads the factor once for all of them.
_BATCH = 32
# Multiplications between returns to Python, where Ctrl-C is noticed.
_WORK = 3e8


class ActiveSet(InnerSolver):
    """The first `count` entries of `free` are the free variables, in the order of the `factor`."""

    name = "active_set"

    def __init__(self) -> None:
        super().__init__()
        self.factor, self.free, self.count = np.empty((0, 0)), np.empty(0, dtype=np.int64), 0
        self._is_stale = False

    def renumber(self, index: Array) -> None:
        super().renumber(index)
        self.free[: self.count] = index[self.free[: self.count]]

    def keep(self, is_kept: Array) -> None:
        super().keep(is_kept)
        self.free[: self.count] = np.cumsum(is_kept)[self.in_use] - 1

    @property
    def in_use(self) -> Array:
        return self.free[: self.count]

    def reweigh(self) -> None:
        super().reweigh()
        self._is_stale = True

    def extend(self, columns: Design) -> None:
        super().extend(columns)
        if self._is_stale and (count := self.count):
            work.count(0, factorisations=1)
            block = self.gram[self.free[:count]].take(self.free[:count], axis=1)
            block[np.diag_indices(count)] *= 1 + _DAMPING
            lower, is_singular = lapack.dpotrf(block.T, lower=True, overwrite_a=True)
            self.factor[:count, :count], self.count = lower.T, 0 if is_singular else count
        self._is_stale = False

    def trace(
        self,
        gradient: Array,
        w: Array,
        penalty: Penalty,
        lams: Array,
        slack: Array,
        residual: Array,
    ) -> tuple[Array, Array]:
        ws, steps = np.empty((2, len(lams), len(w)))
        step, done, rounds = np.zeros(len(w)), 0, 0
        work.count(0, factorisations=not self.count)
        while rounds < len(lams) * (200 + 20 * len(w)):  # far more than it needs, unless it cycles
            if len(self.free) < min(self.count + _BATCH, len(w)):
                self._enlarge(min(2 * self.count + 4 * _BATCH + 3, len(w)))
            self.count, used, done = _trace(
                self.gram, gradient, w, step, penalty.profile, lams, slack,
                self.factor, self.free, self.count, done, ws, steps,
            )  # fmt: skip
            if done == len(lams):
                return ws, steps
            rounds += used
            work.count(0)
        raise StalledError

    def _enlarge(self, capacity: int) -> None:
        factor = np.empty((capacity, capacity))
        free = np.empty(capacity, np.int64)
        count = self.count
        factor[:count, :count], free[:count] = self.factor[:count, :count], self.free[:count]
        self.factor, self.free = factor, free


@inlined
def half_slope(profile: Array, j: int, lam: float, is_right: bool) -> float:
    left = profile[LEFT, j] + lam * profile[LEFT_RATE, j]
    right = profile[RIGHT, j] + lam * profile[RIGHT_RATE, j]
    return float(0.5 * (right if is_right else left))


@kernel
def gains_at_levels(gradients: Array, w: Array, profile: Array, lams: Array) -> Array:
    """How fast each variable alone could lower the objective; positive where it is not optimal."""
    result = np.empty(gradients.shape)
    for level in range(len(lams)):
        _gains(gradients[level], w, profile, lams[level], result[level])
    return result


@kernel
def _gains(gradient: Array, w: Array, profile: Array, lam: float, result: Array) -> None:
    for j in range(len(w)):
        up = gradient[j] - half_slope(profile, j, lam, w[j] >= profile[KINK, j])
        down = half_slope(profile, j, lam, w[j] > profile[KINK, j]) - gradient[j]
        up = up if w[j] < profile[UPPER, j] else -np.inf
        down = down if w[j] > profile[LOWER, j] else -np.inf
        result[j] = up if up > down else down


@kernel
def _side(gradient: Array, w: Array, profile: Array, j: int, lam: float) -> float:
    """The side of its kink on which a variable is, or to which it would move."""
    middle = 0.5 * (half_slope(profile, j, lam, False) + half_slope(profile, j, lam, True))
    way = gradient[j] - middle if w[j] == profile[KINK, j] else w[j] - profile[KINK, j]
    return math.copysign(1.0, way)


@kernel
def _trace(
    gram: Array, gradient: Array, w: Array, step: Array, profile: Array, lams: Array, slack: Array,
    factor: Array, free: Array, count: int, done: int, ws: Array, steps: Array,
) -> tuple[int, int, int]:  # fmt: skip
    """Level after level, until the factor needs room or Python its turn."""
    rounds = 0
    while done < len(lams) and rounds * count * len(w) < _WORK:
        count, used, is_optimal = _advance(
            gram, gradient, w, step, profile, lams[done], slack, factor, free, count
        )
        rounds += used
        if not is_optimal:
            break
        for j in range(len(w)):
            ws[done, j], steps[done, j] = w[j], step[j]
        done += 1
    return count, rounds, done


@kernel
def _advance(
    gram: Array,
    gradient: Array,
    w: Array,
    step: Array,
    profile: Array,
    lam: float,
    slack: Array,
    factor: Array,
    free: Array,
    count: int,
) -> tuple[int, int, bool]:
    """Alternate the optimum over the free variables with freeing the most promising others."""
    size, effort, rounds, travelled = len(w), 0.0, 0, 0.0
    move, scratch = np.empty(size), np.empty((_BATCH, len(free)))
    half_solved = np.empty((1, len(free)))
    side, scores = np.empty(size), np.empty(size)
    for j in range(size):
        side[j] = _side(gradient, w, profile, j, lam)
    while True:
        for i in range(count):
            slope = half_slope(profile, free[i], lam, side[free[i]] > 0)
            half_solved[0, i] = gradient[free[i]] - slope
        _forward(factor, half_solved, 1, count)
        count, solves = _descend(w, move, side, profile, lam, factor, free, count, half_solved[0])
        for j in range(size):
            if move[j] != 0:
                step[j] += move[j]
                travelled += abs(move[j]) * math.sqrt(gram[j, j])
                _add_multiple(gradient, -move[j], gram[j])

        # Gains below the rounding that the updates have left in the gradient are not real.
        _gains(gradient, w, profile, lam, scores)
        for j in range(size):
            length = math.sqrt(gram[j, j])
            scores[j] = (scores[j] - slack[j]) / length - 4 * EPS * travelled if length > 0 else 0.0
        for i in range(count):
            scores[free[i]] = 0.0
        entering = _promising(scores, free[count : count + _BATCH])
        rounds += 1
        effort += count * (size + (solves + entering) * count) + 1e4
        if entering == 0 or effort > _WORK or len(free) < min(count + _BATCH, size):
            return count, rounds, (entering == 0 and count < len(free)) or count == size
        for i in range(count, count + entering):
            side[free[i]] = _side(gradient, w, profile, free[i], lam)
        _append(gram, factor, free, count, entering, scratch)
        count += entering


@kernel
def _descend(
    w: Array,
    move: Array,
    side: Array,
    profile: Array,
    lam: float,
    factor: Array,
    free: Array,
    count: int,
    half_solved: Array,
) -> tuple[int, int]:
    """Step to the optimum over the free variables, holding each that hits a kink or a bound."""
    direction = np.empty(count)
    stops = np.empty(count)
    ratios = np.empty(count)
    for j in range(len(move)):
        move[j] = 0.0
    solves = 0
    while True:
        solves += 1
        length = 1.0
        for i in range(count - 1, -1, -1):
            known = _dot(factor[i, i + 1 : count], direction[i + 1 : count])
            direction[i] = (half_solved[i] - known) / factor[i, i]
        for i in range(count):
            j = free[i]
            stops[i] = profile[UPPER, j] if direction[i] > 0 else profile[LOWER, j]
            kinked = half_slope(profile, j, lam, False) < half_slope(profile, j, lam, True)
            is_inward = kinked and side[j] * direction[i] < 0
            if is_inward and (profile[KINK, j] - stops[i]) * direction[i] < 0:
                stops[i] = profile[KINK, j]
            ratios[i] = (stops[i] - w[j]) / direction[i] if direction[i] != 0 else np.inf
            length = min(length, max(ratios[i], 0.0))
        for i in range(count):
            change = length * direction[i]
            move[free[i]] += change
            w[free[i]] = stops[i] if ratios[i] <= length else w[free[i]] + change
            half_solved[i] *= 1 - length
        for i in range(count - 1, -1, -1):
            if ratios[i] <= length:
                _delete(factor, free, half_solved, count, i)
                count -= 1
        if length == 1:
            return count, solves


@kernel
def _promising(scores: Array, best: Array) -> int:
    """Fill `best` with the variables of the highest positive scores, in order; return how many."""
    found = 0
    for j in range(len(scores) if len(best) else 0):
        if scores[j] > 0 and (found < len(best) or scores[j] > scores[best[-1]]):
            found = min(found + 1, len(best))
            place = found - 1
            while place > 0 and scores[best[place - 1]] < scores[j]:
                best[place] = best[place - 1]
                place -= 1
            best[place] = j
    return found


@kernel
def _append(gram: Array, factor: Array, free: Array, count: int, new: int, columns: Array) -> None:
    """Extend the upper triangular factor by the `new` variables listed after the free ones."""
    for b in range(new):
        for i in range(count + b + 1):
            columns[b, i] = gram[free[count + b], free[i]]
    _forward(factor, columns, new, count)
    for b in range(new):
        column, end = columns[b], count + b
        for i in range(count, end):
            column[i] = (column[i] - _dot(columns[i - count, :i], column[:i])) / factor[i, i]
        least = _DAMPING * column[end]
        column[end] = math.sqrt(max(column[end] + least - _dot(column[:end], column[:end]), least))
        for i in range(end + 1):
            factor[i, end] = column[i]


@kernel
def _delete(factor: Array, free: Array, half_solved: Array, count: int, position: int) -> None:
    """Remove one column of the factor, and rotate it and `half_solved` back into shape."""
    for i in range(position + 1):
        row = factor[i, position:count]
        for j in range(len(row) - 1):
            row[j] = row[j + 1]
    for i in range(position, count - 1):
        free[i] = free[i + 1]
        top, bottom = factor[i, i : count - 1], factor[i + 1, i:count]
        radius = math.sqrt(top[0] ** 2 + bottom[1] ** 2)
        cos, sin = top[0] / radius, bottom[1] / radius
        for j in range(len(top)):
            above, below = top[j], bottom[j + 1]
            top[j], bottom[j] = cos * above + sin * below, cos * below - sin * above
        above, below = half_solved[i], half_solved[i + 1]
        half_solved[i], half_solved[i + 1] = cos * above + sin * below, cos * below - sin * above


@kernel
def _forward(factor: Array, rights: Array, how_many: int, count: int) -> None:
    """Solve factorᵀ·x = right in place for several rights, reading the factor once."""
    for i in range(count):
        row = factor[i, i + 1 : count]
        for b in range(how_many):
            rights[b, i] /= factor[i, i]
            _add_multiple(rights[b, i + 1 : count], -rights[b, i], row)


@kernel
def _dot(a: Array, b: Array) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@kernel
def _add_multiple(target: Array, factor: float, source: Array) -> None:
    for i in range(len(target)):
        target[i] += factor * source[i]
