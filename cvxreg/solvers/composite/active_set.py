"""The exact inner solver: an active-set method on a Gram matrix, with Cholesky updates.

It minimises ½‖Aw − c‖² + ½ Σ cost·|w − kink| within bounds. A variable is either free, and so
in the factor, or held at its kink or a bound. `gradient` is always Aᵀ(c − Aw).
"""

import math

import numpy as np

from cvxreg.linalg.design import Design
from cvxreg.solvers.gram import extended
from cvxreg.solvers.levels import StalledError
from cvxreg.support import work
from cvxreg.support.arrays import EPS, Array
from cvxreg.support.jit import kernel

# The rows of a `profile`, which has a column for each variable: its cost is FIXED + lam·WEIGHT.
KINK, LOWER, UPPER, WEIGHT, FIXED = range(5)

# Added to the Gram's diagonal, in proportion. A dependent column then takes a long step along
# the null direction, which the ratio test cuts short; the caller's refinement removes the bias.
_DAMPING = 1e-13
_BATCH = 32
# Multiplications between returns to Python, where Ctrl-C is noticed.
_WORK = 3e8


class ActiveSet:
    def __init__(self) -> None:
        # Both matrices have room to grow: `size` and `count` say how much of each is in use.
        self.gram = np.empty((0, 0))
        self.size = self.count = 0
        self.factor = np.empty((0, 0))
        self.free = np.empty(0, dtype=np.int64)

    def extend(self, columns: Design) -> None:
        """Take on the columns that were appended since the last call."""
        self.gram, self.size = extended(self.gram, self.size, columns), columns.shape[1]

    def renumber(self, index: Array) -> None:
        """Move each variable j to position index[j]; `extend` then supplies the whole Gram."""
        self.free[: self.count] = index[self.free[: self.count]]
        self.size = 0

    def settle(
        self, gradient: Array, w: Array, profile: Array, lam: float, slack: Array, residual: Array
    ) -> Array:
        """Move w and the gradient, in place, to the optimum. Returns the step, unrounded by w."""
        step, rounds = np.zeros(len(w)), 0
        work.count(0, factorisations=not self.count)
        while rounds < 200 + 20 * len(w):
            if len(self.free) < min(self.count + _BATCH, len(w)):
                self._enlarge(min(2 * self.count + 4 * _BATCH + 3, len(w)))
            self.count, used, optimal = _advance(
                self.gram,
                gradient,
                w,
                step,
                profile,
                lam,
                slack,
                self.factor,
                self.free,
                self.count,
            )
            if optimal:
                return step
            rounds += used
            work.count(0)
        raise StalledError

    def _enlarge(self, capacity: int) -> None:
        factor = np.empty((capacity, capacity))
        free = np.empty(capacity, np.int64)
        count = self.count
        factor[:count, :count], free[:count] = self.factor[:count, :count], self.free[:count]
        self.factor, self.free = factor, free


@kernel
def gains(gradient: Array, w: Array, profile: Array, lam: float) -> Array:
    """How fast each variable alone could lower the objective; positive where it is not optimal."""
    result = np.empty(len(w))
    for j in range(len(w)):
        half_cost = 0.5 * (profile[FIXED, j] + lam * profile[WEIGHT, j])
        up = gradient[j] - (half_cost if w[j] >= profile[KINK, j] else -half_cost)
        down = -gradient[j] - (half_cost if w[j] <= profile[KINK, j] else -half_cost)
        up = up if w[j] < profile[UPPER, j] else -np.inf
        down = down if w[j] > profile[LOWER, j] else -np.inf
        result[j] = up if up > down else down
    return result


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
    side = np.empty(size)
    for j in range(size):
        side[j] = math.copysign(
            1.0, gradient[j] if w[j] == profile[KINK, j] else w[j] - profile[KINK, j]
        )
    while True:
        for i in range(count):
            j = free[i]
            half_solved[0, i] = gradient[j] - 0.5 * side[j] * (
                profile[FIXED, j] + lam * profile[WEIGHT, j]
            )
        _forward(factor, half_solved, 1, count)
        count, solves = _descend(w, move, side, profile, lam, factor, free, count, half_solved[0])
        for j in range(size):
            if move[j] != 0:
                step[j] += move[j]
                travelled += abs(move[j]) * math.sqrt(gram[j, j])
                _add_multiple(gradient, -move[j], gram[j])

        # Gains below the rounding that the updates have left in the gradient are not real.
        scores = gains(gradient, w, profile, lam)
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
            if w[free[i]] == profile[KINK, free[i]]:
                side[free[i]] = math.copysign(1.0, gradient[free[i]])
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
            kinked = profile[FIXED, j] + lam * profile[WEIGHT, j] > 0 and side[j] * direction[i] < 0
            if kinked and (profile[KINK, j] - stops[i]) * direction[i] < 0:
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
