"""A spline's fit and duals in O(n), by state-space smoothing (Wecker and Ansley, 1983)."""

import math
from dataclasses import replace

import numpy as np

from cvxreg.formulation.problem import CONTINUITY, LOSS, PENALTY, Candidate
from cvxreg.formulation.spaces.line import Line
from cvxreg.formulation.structure import Structure
from cvxreg.solvers.engine import Engine, Settings
from cvxreg.solvers.spline.sweep import Factors, StateSpace, sweep
from cvxreg.solvers.spline.unwind import advance, unwind
from cvxreg.support import work
from cvxreg.support.arrays import Array

# A factor so large that scaling a lam or a weight by it gives the limit at 0 or inf.
_EXTREME = 1e40
# A search for lam starts from a moderate fit, which averages over this share of the extent.
_FIRST_WIDTH = 0.1


class SplineEngine(Engine):
    """Rows at one node count as their weighted mean; `scatter` is each row's distance from it."""

    name = "spline"

    @staticmethod
    def suits(structure: Structure) -> bool:
        return structure.is_spline and not structure.problem.added

    def __init__(self, structure: Structure, settings: Settings) -> None:
        super().__init__(structure, settings)
        loss, line = self.problem.loss, self.problem.space
        assert isinstance(line, Line)
        self.line, weights, m = line, loss.function.weights, line.order
        self.node_of = loss.matrix.explicit.tocsr().indices // (2 * m)
        totals = np.bincount(self.node_of, weights, len(line.nodes))
        self.shares = weights / np.where(totals > 0, totals, 1)[self.node_of]
        self.scatter, means = loss.target, np.zeros(len(totals))
        for _ in range(2):
            shift = np.bincount(self.node_of, self.shares * self.scatter, len(totals))
            self.scatter, means = self.scatter - shift[self.node_of], means + shift
        is_full = line.free < m
        self.system = StateSpace(
            (0,) * m, line.free, is_full, line.transitions, line.gains, totals, means
        )

    def lam_for(self, width: float) -> float:
        """About the lam at which the fit averages the data over this width."""
        nodes, line = self.line.nodes, self.line
        share = max(width / (nodes[-1] - nodes[0]), 1 / len(nodes))
        seen = share * self.problem.loss.data.total_weight
        return float(seen * (line.steps(np.array([width]))[1][0, 0] ** 2).sum() / line.cost)

    def first_guess(self) -> float:
        return self.lam_for(_FIRST_WIDTH * float(np.ptp(self.line.nodes)))

    def factorise(self, system: StateSpace, lam: float) -> Factors:
        work.count(factorisations=1)
        factors = Factors.blank(system)
        sweep(system, np.array([lam * self.line.cost]), factors)
        return factors

    def weighted_residuals(self, residuals: Array) -> Array:
        """v·(y − F) for each row, from the weighted residual at each node."""
        within = self.problem.loss.function.weights * self.scatter
        return np.asarray(within + self.shares * residuals[self.node_of])

    def solve(self, lam: float, linear: Array | None = None) -> Candidate:
        """`linear` adds −2·linear·F to the objective. The caller supplies that term's dual."""
        if lam == 0:
            fit = self.solve(self.lam_for(float(np.diff(self.line.nodes).min())) / _EXTREME)
            seen, at_nodes = self.system.weights > 0, fit.w[self.line.values.indices]
            fit.w[self.line.values.indices] = np.where(seen, self.system.targets, at_nodes)
            loss_dual = -2 * self.problem.loss.function.weights * self.scatter
            duals = {name: 0 * u for name, u in fit.duals.items()} | {LOSS: loss_dual}
            return replace(fit, lam=0.0, duals=duals)
        system = self.system
        if linear is not None:
            # Completing the square moves the linear term into the targets. That needs a positive
            # weight, so nodes without data get a negligible one.
            weights = system.weights + system.weights.max() / _EXTREME
            system = system._replace(weights=weights, targets=system.targets + linear / weights)
        factors = self.factorise(system, lam)
        w = advance(system, factors)
        residuals, multipliers, _ = unwind(system, factors, None)
        if linear is not None:
            residuals -= linear
        input_duals = np.zeros(w.shape)
        input_duals[:, 0] = 2 * np.einsum("ij,ijk->ik", multipliers, self.line.gains)
        duals = {
            LOSS: -2 * self.weighted_residuals(residuals),
            PENALTY: input_duals.ravel(),
            CONTINUITY: -2 * multipliers.ravel(),
        }
        return Candidate(w.ravel(), 0.0, lam, duals, self.name)

    def at_zero_penalty(self) -> Candidate:
        fit = self.solve(_EXTREME * self.first_guess())
        w = fit.w * (self.problem.penalty.function.weights == 0)
        return replace(fit, w=w, lam=math.inf)
