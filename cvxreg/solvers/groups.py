"""The group lasso on a growing set of groups: descent by blocks finds those that are not zero, and
Newton's method converges on them. The variables are the penalty's rows, v = scales·w − offset.
"""

import math

import numpy as np
from scipy import linalg

from cvxreg.formulation.functions import GroupNorm
from cvxreg.formulation.problem import PENALTY, Candidate, Problem
from cvxreg.linalg.design import Design
from cvxreg.solvers.gram import extended
from cvxreg.solvers.least_squares import LeastSquares
from cvxreg.solvers.levels import Engine, StalledError
from cvxreg.support import work
from cvxreg.support.arrays import EPS, Array, norm, reciprocal
from cvxreg.support.jit import kernel

_ROUNDS, _STEPS, _SWEEPS = 120, 100, 4
# Rounds that may run out of steps. Nearly parallel groups are quicker by the general route.
_FAILURES = 2
_FIRST_COLUMNS, _MOST_COLUMNS = 64, 6000
_STAGE_RATIO = 0.5


class GroupEngine(Engine):
    """`gradient` is minus half that of the loss in v. `index` lists the working set by groups."""

    name = "group_newton"

    def __init__(self, problem: Problem, precision: float, start: Array | None = None) -> None:
        penalty = problem.penalty
        assert isinstance(penalty.function, GroupNorm)
        self.problem, self.function, self.precision = problem, penalty.function, precision
        self.least_squares = LeastSquares(problem, ())
        self.design, self.units = self.least_squares.design, 1 / penalty.explicit.diagonal()
        self.v = np.zeros(penalty.rows) if start is None else penalty.image(start).copy()
        self.residual = self.least_squares.target - self.design.dot(self._w)
        self._refresh()
        self.index, self._gram = np.empty(0, dtype=np.int64), np.empty((0, 0))
        self.columns: Design | None = None
        self.lam = self._critical_lam() if start is None else 0.0

    def first_guess(self, problem: Problem) -> float:
        return 0.5 * self.lam or super().first_guess(problem)

    def latest(self, lam: float) -> Candidate:
        return self._candidate(lam)

    def top(self) -> Candidate:
        # No penalised group can enter at this lam: the residual only shrinks from the start.
        start = self.design.dot(self.units * self.problem.penalty.target)
        reach = self.function.norms(self.least_squares.norms * self.units)
        reach *= self.function.inverse_weights
        self.solve(4 * norm(self.least_squares.target - start) * float(reach.max()))
        self.lam = self._critical_lam()
        return self._candidate(self.lam)

    def solve(self, lam: float) -> Candidate:
        if lam == 0:
            raise StalledError
        stage, failures = self.lam, 0
        for _ in range(_ROUNDS):
            stage = max(lam, _STAGE_RATIO * stage)
            costs = 0.5 * stage * self.function.weights
            rounding = self.function.norms(self.least_squares.raw_norms * self.units)
            slack = self.precision * costs + 4 * EPS * norm(self.residual) * rounding
            excess = _misses(self.function, self.gradient, self.v, costs) - slack
            if excess.max() > 0:
                self._grow(excess * reciprocal(rounding))
                failures += not self._settle(costs[self.index], slack[self.index])
                if failures > _FAILURES:
                    break
            elif stage == lam:
                self.lam = lam
                return self._candidate(lam)
        raise StalledError

    @property
    def _w(self) -> Array:
        return np.asarray((self.v + self.problem.penalty.target) * self.units)

    def _refresh(self) -> None:
        self.least_squares.centre(self.residual)
        self.gradient = self.design.tdot(self.residual) * self.units

    def _critical_lam(self) -> float:
        return self.function.gauge(2 * self.gradient)

    def _candidate(self, lam: float) -> Candidate:
        duals, w = self.least_squares.duals(self.residual), self._w
        duals[PENALTY] = 2 * self.gradient
        shrink = min(lam / (self._critical_lam() or lam or 1.0), 1.0) or 1.0
        duals = [shrink * u for u in duals]
        return Candidate(w, self.least_squares.intercept(w), lam, duals, self.name)

    def _grow(self, scores: Array) -> None:
        """Add the groups that are not zero, and those of the highest positive scores."""
        scores = np.where(self.function.norms(self.v) > 0, np.inf, scores)
        scores[self.index] = 0
        room = min(max(_FIRST_COLUMNS, 2 * int(np.count_nonzero(self.v))), len(scores))
        new = np.flatnonzero((scores > 0) & (scores >= np.partition(scores, -room)[-room]))
        if len(self.index) + len(new) > _MOST_COLUMNS:
            raise StalledError
        if new.size:
            new = new[np.argsort(self.function.groups[new], kind="stable")]
            self.columns = self.design.take(new, self.columns)
            self._gram = extended(self._gram, len(self.index), self.columns)
            self.index = np.append(self.index, new)

    def _settle(self, costs: Array, slack: Array) -> bool:
        """Solve on the working set, and say if that converged."""
        assert self.columns is not None
        index, units = self.index, self.units[self.index]
        gram = self._gram[: len(index), : len(index)] * np.outer(units, units)
        opens = np.diff(self.function.groups[index], prepend=-1) != 0
        function = GroupNorm(costs, np.cumsum(opens) - 1)
        edges = np.append(np.flatnonzero(opens), len(index))
        v, gradient, step = self.v[index], self.gradient[index], np.zeros(len(index))
        for _ in range(_STEPS):
            work.count(factorisations=1)
            _sweep(gram, edges, costs, gradient, v, step)
            _newton(gram, function, gradient, v, step)
            if converged := bool((_misses(function, gradient, v, costs) <= 0.5 * slack).all()):
                break
        self.v[index] = v
        self.residual = self.residual - self.columns.dot(step * units)
        self._refresh()
        return converged


def _misses(function: GroupNorm, gradient: Array, v: Array, costs: Array) -> Array:
    """For each row, how far its group's gradient is from what the penalty can balance."""
    sizes = function.norms(v)
    unbalanced = function.norms(gradient - costs * v * reciprocal(sizes))
    return np.where(sizes > 0, unbalanced, unbalanced - costs)


def _newton(gram: Array, function: GroupNorm, gradient: Array, v: Array, step: Array) -> None:
    """One step on the groups that are not zero. A group that it would turn around goes to zero."""
    sizes = function.norms(v)
    face = np.flatnonzero(np.where(function.weights > 0, sizes, gram.diagonal()) > 0)
    if not face.size:
        return
    inverses, block, groups = reciprocal(sizes[face]), gram[face][:, face], function.groups[face]
    along, bends = v[face] * inverses, function.weights[face] * inverses
    hessian = block - (groups[:, None] == groups) * np.outer(bends * along, along)
    hessian[np.diag_indices(len(face))] += bends + 1e-13 * (block.diagonal() + bends)
    try:
        factor = linalg.cho_factor(hessian, overwrite_a=True, check_finite=False)
    except np.linalg.LinAlgError:
        return
    direction = np.zeros(len(v))
    direction[face] = linalg.cho_solve(
        factor, gradient[face] - function.weights[face] * along, check_finite=False
    )
    before = function.value(v)
    for length in 0.25 ** np.arange(12):
        onward = np.bincount(function.groups, (v + length * direction) * v)[function.groups] > 0
        move = np.where(onward | (function.weights == 0), length * direction, -v)
        change = move[face] @ gram[face]
        if move @ (0.5 * change - gradient) + function.value(v + move) <= before * (1 + 8 * EPS):
            v += move
            step += move
            gradient -= change
            return


@kernel
def _sweep(gram: Array, edges: Array, costs: Array, gradient: Array, v: Array, step: Array) -> None:
    """For each group in turn, zero if that is best; else a proximal step along its gradient."""
    new = np.empty(len(v))
    for visit in range(_SWEEPS * (len(edges) - 1)):
        first, end = edges[visit % (len(edges) - 1)], edges[visit % (len(edges) - 1) + 1]
        pull, stiffness = 0.0, 0.0
        for j in range(first, end):
            at_zero, spread = gradient[j], 0.0
            for k in range(first, end):
                at_zero += gram[j, k] * v[k]
                spread += abs(gram[j, k])
            pull, stiffness = pull + at_zero**2, max(stiffness, spread)
        size = 0.0
        for j in range(first, end):
            new[j] = v[j] + gradient[j] / stiffness if stiffness > 0 else 0.0
            size += new[j] ** 2
        shrink = 0.0
        if pull > costs[first] ** 2 and size > 0:
            shrink = max(1 - costs[first] / (stiffness * math.sqrt(size)), 0.0)
        for j in range(first, end):
            change = shrink * new[j] - v[j]
            if change != 0:
                v[j], step[j] = shrink * new[j], step[j] + change
                for k in range(len(v)):
                    gradient[k] -= change * gram[j, k]
