"""Splines under local linear constraints, by Mehrotra's (1992) predictor-corrector method.

Each step is one banded least-squares problem. The method has only to supply a feasible point and
multipliers for the constraints. Minimising the Lagrangian at those multipliers is an
unconstrained spline fit, which gives all the other duals.
"""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy import sparse

from cvxreg.formulation.problem import CONTINUITY, Candidate
from cvxreg.formulation.structure import Structure
from cvxreg.linalg import banded
from cvxreg.solvers.engine import Engine, Settings
from cvxreg.solvers.levels import StalledError
from cvxreg.solvers.spline.engine import SplineEngine
from cvxreg.support import work
from cvxreg.support.arrays import EPS, Array, reciprocal

# A generous cap: the method normally needs a few tens of iterations.
_MAX_ITERATIONS = 150
# Gaps relative to the objective: iterates below the first are candidates; the second is rounding.
_CANDIDATE_GAP, _GAP = 1e-9, 1e-15
# Once the gap is this share of the best error bound, closing it further gains nothing.
_NEGLIGIBLE_GAP = 1e-2
# Steps stop short of the boundary to stay interior, and less so as they near full length.
_MIN_FRACTION, _MAX_FRACTION = 0.99, 1 - 1e-6
# Equality constraints enter each step as squares of this weight, relative to the objective.
_EQUALITY_WEIGHT = 1e10


class InteriorEngine(Engine):
    """The constraints are written as rows·w ≥ limits, with rows of norm 1."""

    name = "spline_interior_point"

    @staticmethod
    def suits(structure: Structure) -> bool:
        """Whether all that is added to a spline is linear constraints on a few nodes each."""
        added = structure.problem.added if structure.is_spline else {}
        is_local = all(
            structure.kinds[name] == "interval" and term.matrix.bandwidth <= banded.WIDEST_BAND
            for name, term in added.items()
        )
        return bool(added) and not structure.problem.conic and is_local

    def __init__(self, structure: Structure, settings: Settings) -> None:
        super().__init__(structure, settings)
        problem, added = self.problem, self.problem.added.values()
        self.free = SplineEngine(Structure(problem.bare(problem.loss)), settings)
        self.state_equations = problem.extras[CONTINUITY]
        sides = [term.function.limits + term.target for term in added]
        matrix = sparse.vstack([term.matrix.explicit for term in added], format="csr")
        lower, upper = np.hstack(sides)
        limits = np.append(lower, -upper)
        units = reciprocal(np.sqrt(matrix.power(2).sum(axis=1)))
        kept = np.isfinite(limits) & np.append(lower <= upper, lower < upper)
        self.is_inequality = np.tile(lower < upper, 2)[kept]
        selector = sparse.diags_array(units, format="csr")
        self.selector = sparse.vstack([selector, -selector], format="csr")[kept]
        self.rows = self.selector @ matrix
        self.limits = limits[kept] * np.tile(units, 2)[kept]

        self.penalised = np.flatnonzero(problem.penalty.function.weights)
        self.at_nodes = self.free.line.values.indices
        identity = sparse.eye_array(problem.width, format="csr")
        equations = self.state_equations.matrix.explicit
        blocks = equations, identity[self.at_nodes], identity[self.penalised], self.rows
        # In reverse order, each state equation pivots on the state that it defines.
        self.stack = banded.BandedRows([block[:, ::-1] for block in blocks])

    def first_guess(self) -> float:
        return self.free.first_guess()

    def solve(self, lam: float) -> Candidate:
        free = self.free.solve(lam)
        if self.is_inequality.all() and (self.rows @ free.w >= self.limits).all():
            return self._candidate(free.w, np.zeros(len(self.limits)), lam)[0]
        if lam == 0:
            raise StalledError
        # A rough fit may swing far between its data, and the rounding of that would stay in w.
        start = self.free.solve(max(lam, self.first_guess())).w
        # Rounding in the multipliers grows as the slacks close, so the last step may not be best.
        best, least = None, math.inf
        with np.errstate(all="ignore"):
            for w, multipliers, gap in self._path(start, lam):
                candidate, distance = self._candidate(w, multipliers, lam)
                if gap + distance < least:
                    best, least = candidate, gap + distance
                if not gap > _NEGLIGIBLE_GAP * least:
                    break
        if best is None:
            raise StalledError
        return best

    def _candidate(self, w: Array, multipliers: Array, lam: float) -> tuple[Candidate, float]:
        """The candidate, and how far w is above the minimum of the Lagrangian."""
        linear = (multipliers @ self.rows)[self.at_nodes] if multipliers.any() else None
        minimiser = self.free.solve(lam, linear)
        ends = np.cumsum([term.rows for term in self.problem.added.values()])
        by_term = np.split(-2 * multipliers @ self.selector, ends[:-1])
        duals = minimiser.duals | dict(zip(self.problem.added, by_term, strict=True))
        distance = self._cost(w - minimiser.w, lam, 0.0)
        return replace(minimiser, w=w, duals=duals, method=self.name), distance

    def _cost(self, w: Array, lam: float, targets: Array | float) -> float:
        misfit = self.free.system.weights @ (w[self.at_nodes] - targets) ** 2
        return float(misfit + lam * self.problem.penalty.function.value(w))

    def _path(self, w: Array, lam: float) -> Iterator[tuple[Array, Array, float]]:
        """The last few points of the central path, with their multipliers and complementarity."""
        system, inequality = self.free.system, self.is_inequality
        margins = self.rows @ w - self.limits
        misses = np.abs(margins[(margins < 0) | ~inequality])
        size = max(np.ptp(system.targets), misses.max(initial=0)) or 1.0
        # Multipliers that start too small stall the method; too large, they cost a few steps.
        slacks = (np.maximum(margins, 0) + size) * inequality
        multipliers = system.weights.sum() * size**2 * reciprocal(slacks)
        total_weight = system.weights.sum() + lam * self.free.line.cost
        equality_weights = _EQUALITY_WEIGHT * total_weight * ~inequality
        # Updated, not recomputed: correcting the rounding in w would put kinks between close nodes.
        residuals = slacks - margins
        for _ in range(_MAX_ITERATIONS):
            products, inverses = slacks * multipliers, reciprocal(slacks)
            gap, cost = products.sum(), self._cost(w, lam, system.targets)
            if not np.isfinite(gap + cost):
                return
            if gap <= _CANDIDATE_GAP * cost and np.abs(residuals).max() <= 4 * EPS * size:
                yield w, multipliers, gap
                if gap <= _GAP * cost:
                    return
            kkt_weights, centring = multipliers * inverses + equality_weights, np.zeros(len(slacks))
            for is_corrector in (False, True):
                shifts = centring * inverses + multipliers * ~inequality
                move = self._newton_step(w, lam, kkt_weights, residuals + shifts / kkt_weights)
                d_slacks = self.rows @ move - residuals
                aimed = centring * inverses - multipliers * inequality
                d_multipliers = aimed - kkt_weights * d_slacks
                rates = np.minimum(d_slacks * inverses, d_multipliers / multipliers)
                max_length = -1 / rates.min(initial=-1, where=inequality)
                if not is_corrector:
                    reached = (multipliers + max_length * d_multipliers) * inequality
                    affine_gap = (slacks + max_length * d_slacks) @ reached
                    second_order = max_length * d_slacks * d_multipliers
                    centring = (affine_gap / gap) ** 3 * products.mean() - second_order
                    centring[~inequality] = 0
            length = max_length * max(_MIN_FRACTION, min(max_length, _MAX_FRACTION))
            w, slacks = w + length * move, slacks + length * d_slacks * inequality
            multipliers = multipliers + length * d_multipliers
            residuals = residuals - length * (residuals + d_slacks * ~inequality)

    def _newton_step(self, w: Array, lam: float, kkt_weights: Array, row_targets: Array) -> Array:
        """Least squares subject to the state equations, with constraints as weighted rows."""
        system, equations = self.free.system, self.state_equations.rows
        costs = np.full(len(self.penalised), lam * self.free.line.cost)
        weights = np.concatenate([np.zeros(equations), system.weights, costs, kkt_weights])
        weights[:equations] = banded.EQUALITY_WEIGHT * weights.max()
        misfit = system.targets - w[self.at_nodes]
        targets = [np.zeros(equations), misfit, -w[self.penalised], row_targets]
        work.count(factorisations=1)
        triangle = self.stack.factor(weights, np.concatenate(targets))
        return triangle.solve(triangle.fitted)[::-1]
