"""A spline's fit and duals at any lam, in O(n)."""

import math
from dataclasses import replace

import numpy as np

from cvxreg.formulation.problem import PENALTY, Candidate, Problem
from cvxreg.formulation.spaces.line import Line
from cvxreg.solvers.levels import Engine
from cvxreg.solvers.spline.sweep import Chain, Tape, sweep
from cvxreg.solvers.spline.unwind import advance, unwind
from cvxreg.support import work
from cvxreg.support.arrays import Array

# So far beyond the range in which the fit changes, a lam is as good as 0 or inf.
_BEYOND = 1e40


class SplineEngine(Engine):
    """Rows at one node count as their weighted mean; `scatter` is each row's distance from it."""

    name = "spline"

    def __init__(self, problem: Problem) -> None:
        assert isinstance(problem.space, Line)
        self.problem, loss, line = problem, problem.loss, problem.space
        self.line, weights, m = line, loss.function.weights, line.order
        self.members = loss.explicit.tocsr().indices // (2 * m)
        totals = np.bincount(self.members, weights, len(line.nodes))
        self.shares = weights / np.where(totals > 0, totals, 1)[self.members]
        self.scatter, means = loss.target, np.zeros(len(totals))
        for _ in range(2):
            shift = np.bincount(self.members, self.shares * self.scatter, len(totals))
            self.scatter, means = self.scatter - shift[self.members], means + shift
        mixes = line.free < m
        self.chain = Chain((0,) * m, line.free, mixes, line.flows, line.gains, totals, means)

    def lam_for(self, width: float) -> float:
        """About the lam at which the fit averages the data over this width."""
        nodes, line = self.line.nodes, self.line
        seen = max(width / (nodes[-1] - nodes[0]), 1 / len(nodes)) * self.problem.loss.total_weight
        return float(seen * (line.steps(np.array([width]))[1][0, 0] ** 2).sum() / line.cost)

    def first_guess(self, problem: Problem) -> float:
        return self.lam_for(0.1 * float(np.ptp(self.line.nodes)))

    def swept(self, chain: Chain, lam: float) -> Tape:
        work.count(factorisations=1)
        tape = Tape.blank(chain)
        sweep(chain, np.array([lam * self.line.cost]), tape)
        return tape

    def weighted_misses(self, residuals: Array) -> Array:
        """v·(y − F) for each row, from the weighted residual at each node."""
        within = self.problem.loss.function.weights * self.scatter
        return np.asarray(within + self.shares * residuals[self.members])

    def solve(self, lam: float, pulls: Array | None = None) -> Candidate:
        """With `pulls`, the objective is less 2·pulls·F, which the duals leave unbalanced."""
        if lam == 0:
            fit = self.solve(self.lam_for(float(np.diff(self.line.nodes).min())) / _BEYOND)
            seen, at_nodes = self.chain.weights > 0, fit.w[self.line.values.indices]
            fit.w[self.line.values.indices] = np.where(seen, self.chain.targets, at_nodes)
            loss_dual = -2 * self.problem.loss.function.weights * self.scatter
            return replace(fit, lam=0.0, duals=[loss_dual, *(0 * u for u in fit.duals[1:])])
        chain = self.chain
        if pulls is not None:
            # At a node with no data, the pull rides on a negligible weight with a far target.
            weights = chain.weights + chain.weights.max() / _BEYOND
            chain = chain._replace(weights=weights, targets=chain.targets + pulls / weights)
        tape = self.swept(chain, lam)
        w = advance(chain, tape)
        (residuals, multipliers, _) = unwind(chain, tape, None)
        if pulls is not None:
            residuals -= pulls
        on_kicks = np.zeros(w.shape)
        on_kicks[:, 0] = _kick_duals(multipliers, self.line.gains)
        duals = [-2 * self.weighted_misses(residuals), on_kicks.ravel(), -2 * multipliers.ravel()]
        return Candidate(w.ravel(), 0.0, lam, duals, self.name)

    def top(self) -> Candidate:
        fit = self.solve(_BEYOND * self.first_guess(self.problem))
        w = fit.w * (self.problem.terms[PENALTY].function.weights == 0)
        return replace(fit, w=w, lam=math.inf)


def _kick_duals(multipliers: Array, gains: Array) -> Array:
    return np.asarray(2 * np.einsum("ij,ijk->ik", multipliers, gains))
