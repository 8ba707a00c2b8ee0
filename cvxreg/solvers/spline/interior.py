"""Splines under linear constraints on neighbouring nodes: Mehrotra's interior-point method.

Each step is one banded least-squares problem. The method has only to supply a feasible point and
multipliers for the constraints; the free spline that those tilt gives all the other duals.
"""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy import sparse

from cvxreg.formulation.functions import Interval
from cvxreg.formulation.problem import Candidate, Problem
from cvxreg.formulation.term import Term
from cvxreg.linalg import banded
from cvxreg.solvers.levels import Engine, StalledError
from cvxreg.solvers.spline.engine import SplineEngine
from cvxreg.support import work
from cvxreg.support.arrays import EPS, Array, reciprocal

_STEPS = 150
_NEAR, _GAP = 1e-9, 1e-15
# The stiffness of an equality, relative to the objective.
_FIRM = 1e10


def suits(problem: Problem) -> bool:
    """Whether all that is added to a free spline is linear constraints on a few nodes each."""
    return all(
        isinstance(term.function, Interval) and banded.bandwidth(term.matrix) <= banded.WIDEST_BAND
        for term in problem.added
    )


class InteriorEngine(Engine):
    """The constraints are written as rows·w ≥ limits, with rows of norm 1."""

    name = "spline_interior_point"

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.free = SplineEngine(problem.bare(problem.loss))
        self.ties = problem.extras[0]
        sides = [_limits(term) for term in problem.added]
        matrix = sparse.vstack([term.matrix for term in problem.added], format="csr")
        lower, upper = np.hstack(sides)
        limits = np.append(lower, -upper)
        units = reciprocal(np.sqrt(matrix.power(2).sum(axis=1)))
        kept = np.isfinite(limits) & np.append(lower <= upper, lower < upper)
        self.is_inequality = np.tile(lower < upper, 2)[kept]
        pick = sparse.diags_array(units, format="csr")
        self.pick = sparse.vstack([pick, -pick], format="csr")[kept]
        self.rows = self.pick @ matrix
        self.limits = limits[kept] * np.tile(units, 2)[kept]

        self.costly = np.flatnonzero(problem.penalty.function.weights)
        self.at_nodes = self.free.line.values.indices
        identity = sparse.eye_array(problem.width, format="csr")
        blocks = self.ties.explicit, identity[self.at_nodes], identity[self.costly], self.rows
        # In reverse order, each tie has a pivot of its own, on the state that it leads to.
        self.stack = banded.BandedRows([block[:, ::-1] for block in blocks])

    def first_guess(self, problem: Problem) -> float:
        return self.free.first_guess(problem)

    def solve(self, lam: float) -> Candidate:
        free = self.free.solve(lam)
        if self.is_inequality.all() and (self.rows @ free.w >= self.limits).all():
            return self._candidate(free.w, np.zeros(len(self.limits)), lam)[0]
        if lam == 0:
            raise StalledError
        # A rough fit may swing far between its data, and the rounding of that would stay in w.
        start = self.free.solve(max(lam, self.first_guess(self.problem))).w
        # Rounding in the multipliers grows as the slacks close, so the last step may not be best.
        best, least = None, math.inf
        with np.errstate(all="ignore"):
            for w, multipliers, gap in self._path(start, lam):
                candidate, distance = self._candidate(w, multipliers, lam)
                if gap + distance < least:
                    best, least = candidate, gap + distance
                if not gap > 1e-2 * least:
                    break
        if best is None:
            raise StalledError
        return best

    def _candidate(self, w: Array, multipliers: Array, lam: float) -> tuple[Candidate, float]:
        """With it, how far w is above the minimum of the Lagrangian."""
        pulls = (multipliers @ self.rows)[self.at_nodes] if multipliers.any() else None
        tilted = self.free.solve(lam, pulls)
        ends = np.cumsum([term.rows for term in self.problem.added])
        duals = [*tilted.duals, *np.split(-2 * multipliers @ self.pick, ends[:-1])]
        distance = self._cost(w - tilted.w, lam, 0.0)
        return replace(tilted, w=w, duals=duals, method=self.name), distance

    def _cost(self, w: Array, lam: float, targets: Array | float) -> float:
        misfit = self.free.chain.weights @ (w[self.at_nodes] - targets) ** 2
        return float(misfit + lam * self.problem.penalty.function.value(w))

    def _path(self, w: Array, lam: float) -> Iterator[tuple[Array, Array, float]]:
        """The last few points of the path, with their multipliers and complementarity."""
        chain, margins, open_ = self.free.chain, self.rows @ w - self.limits, self.is_inequality
        size = (
            max(np.ptp(chain.targets), np.abs(margins[(margins < 0) | ~open_]).max(initial=0))
            or 1.0
        )
        # Multipliers that start too small stall the method; too large, they cost a few steps.
        slacks = (np.maximum(margins, 0) + size) * open_
        multipliers = chain.weights.sum() * size**2 * reciprocal(slacks)
        firm = _FIRM * (chain.weights.sum() + lam * self.free.line.cost) * ~open_
        # Updated, not recomputed: the rounding in w would ask for kinks across narrow gaps.
        shortfalls = slacks - margins
        for _ in range(_STEPS):
            products, inverses = slacks * multipliers, reciprocal(slacks)
            gap, cost = products.sum(), self._cost(w, lam, chain.targets)
            if not np.isfinite(gap + cost):
                return
            if gap <= _NEAR * cost and np.abs(shortfalls).max() <= 4 * EPS * size:
                yield w, multipliers, gap
                if gap <= _GAP * cost:
                    return
            stiffness, aims = multipliers * inverses + firm, np.zeros(len(slacks))
            for corrects in (False, True):
                forces = aims * inverses + multipliers * ~open_
                move = self._move(w, lam, stiffness, shortfalls + forces / stiffness)
                opening = self.rows @ move - shortfalls
                rise = aims * inverses - multipliers * open_ - stiffness * opening
                falls = np.minimum(opening * inverses, rise / multipliers)
                reach = -1 / falls.min(initial=-1, where=open_)
                if not corrects:
                    after = (slacks + reach * opening) @ ((multipliers + reach * rise) * open_)
                    aims = (after / gap) ** 3 * products.mean() - reach * opening * rise
                    aims[~open_] = 0
            length = reach * max(0.99, min(reach, 1 - 1e-6))
            w, slacks = w + length * move, slacks + length * opening * open_
            multipliers = multipliers + length * rise
            shortfalls = shortfalls - length * (shortfalls + opening * ~open_)

    def _move(self, w: Array, lam: float, stiffness: Array, wanted: Array) -> Array:
        """The best move that keeps the ties, with each constraint as a spring of this stiffness."""
        chain, ties = self.free.chain, self.ties.rows
        costs = np.full(len(self.costly), lam * self.free.line.cost)
        weights = np.concatenate([np.zeros(ties), chain.weights, costs, stiffness])
        weights[:ties] = banded.PINNED * weights.max()
        targets = [np.zeros(ties), chain.targets - w[self.at_nodes], -w[self.costly], wanted]
        work.count(factorisations=1)
        triangle = self.stack.factor(weights, np.concatenate(targets))
        return triangle.solve(triangle.fitted)[::-1]


def _limits(term: Term) -> Array:
    assert isinstance(term.function, Interval)
    return np.array([term.function.lower + term.target, term.function.upper + term.target])
