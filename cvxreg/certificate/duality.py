"""A lower bound from a dual point, and a point's gap to it. docs/certificate.md derives both."""

import math
from collections.abc import Sequence

import numpy as np

from cvxreg.certificate.point import Point
from cvxreg.formulation.functions import Squares
from cvxreg.formulation.problem import LOSS, PENALTY, Candidate
from cvxreg.formulation.term import Term
from cvxreg.formulation.units import variable_units
from cvxreg.support.arrays import EPS, Array

# A dual point may miss stationarity by this share of the products that make it up. It is then
# exactly stationary for data within rounding of the user's.
STATIONARITY = 32 * EPS


class DualPoint:
    """A candidate's duals, made feasible for a hardened problem. `valid` says if that worked.

    `duals` are those of the unweighted functions; `weights` are the terms' multipliers.
    """

    def __init__(self, reference: Point, candidate: Candidate, tol: float) -> None:
        """`reference` is the candidate's own point, which stands for the optimum."""
        self.problem, self.reference, self.tol = reference.problem, reference, tol
        problem = self.problem
        self.weights = problem.weights(candidate.lam)
        self.valid = all(0 <= weight < math.inf for weight in self.weights)
        if not self.valid:
            self.weights = problem.costs([1.0] * len(self.weights))
        self.duals = [
            self._feasible(term, u if weight == 1 else u / weight)
            if weight
            else np.zeros(term.rows)
            for term, weight, u in zip(problem.terms, self.weights, candidate.duals, strict=True)
        ]
        self.valid = self.valid and self._make_stationary()

    def gap(self, point: Point) -> float:
        """An upper bound on how far the point's objective is above the optimum."""
        gap = self._gap(point) if self.valid else math.inf
        gap = min(math.inf if math.isnan(gap) else gap, point.cost - self.problem.lower_bound)
        return max(gap, 0.0) + point.misreading(1e-3 * self.tol * point.scale)

    def _gap(self, point: Point) -> float:
        problem = self.problem
        parts = zip(problem.terms, point.images, self.duals, point.noises, strict=True)
        gap = self._weighted([term.function.gap(s, u, noise) for term, s, u, noise in parts])
        if (bounded := problem.level.bounded) is not None:
            gap += self.weights[bounded] * abs(problem.level.bound - point.values[bounded])
        return gap

    def _feasible(self, term: Term, u: Array) -> Array:
        return term.function.clip(u)

    def _make_stationary(self) -> bool:
        pull, sizes = self._balance(self.problem.terms)
        sizes *= STATIONARITY
        excess = pull - np.minimum(np.maximum(pull, -sizes), sizes)
        return self._absorb(excess) and self._balances_intercept(STATIONARITY)

    def _balances_intercept(self, share: float) -> bool:
        loss, u = self.problem.loss, self.duals[LOSS]
        limit = share * math.sqrt(loss.total_weight) * loss.dual_norm(u) if loss.intercept else 0.0
        return not loss.intercept or abs(float(u.sum())) <= limit

    def allowance(self) -> float:
        """The gap that rounding can leave at the optimum."""
        problem, loss, reference = self.problem, self.problem.loss, self.reference
        noises, is_residual = reference.noises, problem.level.form == "residual"
        if is_residual:
            # Rounding in the bound moves w by a share of its natural size, even from 0.
            sizes = np.maximum(
                np.abs(reference.w), variable_units(problem, loss.spread) / loss.width
            )
            noises = [noises[LOSS], *(term.noise(sizes) for term in problem.terms[1:])]
        floors = []
        for term, u, noise in zip(problem.terms, self.duals, noises, strict=True):
            exact = (
                term.matrix is None and term.offset is None and not (is_residual or term is loss)
            )
            unproved = term.is_constraint and not self.valid
            floors.append(0.0 if exact or unproved else term.function.allowance(u, noise))
        if (bounded := problem.level.bounded) is not None:
            floors[bounded] += 4 * reference.roundings[bounded]
        # Huge coefficients or multipliers must not buy a huge allowance.
        if is_residual or loss.is_constraint:
            own = (
                floor
                for term, floor in zip(problem.terms[1:], floors[1:], strict=True)
                if not term.is_constraint
            )
            cap = 1e-6 * reference.scale + sum(own)
        else:
            cap = loss.rounding_cap
        return min(self._weighted(floors) + reference.conic_rounding, cap) + (
            8 * EPS * abs(problem.constant) if reference.conic_rounding else 0.0
        )

    def _weighted(self, amounts: Sequence[float]) -> float:
        return sum(w * amount for w, amount in zip(self.weights, amounts, strict=True) if w)

    def _balance(self, measured: Sequence[Term]) -> tuple[Array, Array]:
        """Minus the sum of the adjoints, and the size of the products that some terms add to it."""
        problem = self.problem
        pull, sizes = np.zeros(problem.width), np.zeros(problem.width)
        # The loss and the squares of w itself count as one stacked least-squares problem. Another
        # matrix stays out: under a huge weight, its rounding would excuse any slope of the loss.
        stacked_columns, stacked_dual = np.zeros(problem.width), 0.0
        for term, weight, u in zip(problem.terms, self.weights, self.duals, strict=True):
            adjoint = term.adjoint(u)
            pull[: term.width] -= adjoint if weight == 1 else weight * adjoint
            if term not in measured:
                continue
            is_squares, is_loss = isinstance(term.function, Squares), term is problem.loss
            if is_squares:
                stacked_dual += weight * term.dual_norm(u) ** 2
            if is_squares and (is_loss or term.matrix is None):
                stacked_columns[: term.width] += weight * term.column_squares
            elif term.matrix is None and not is_loss:
                sizes[: term.width] += np.abs(weight * u)
            else:
                sizes[: term.width] += term.column_norms * (weight * term.dual_norm(u))
        sizes += np.sqrt(stacked_columns * stacked_dual)
        return pull, sizes

    def _absorb(self, excess: Array) -> bool:
        """Let a penalty on w itself take up the imbalance, and shrink the duals until it can."""
        penalty, weight = self.problem.penalty, self.weights[PENALTY]
        if not excess.any():
            return True
        if penalty.matrix is not None or not weight or excess[penalty.width :].any():
            return False
        self.duals[PENALTY] = self.duals[PENALTY] + excess[: penalty.width] / weight
        factor = penalty.function.reach(self.duals[PENALTY])
        if factor == 1:
            return True
        self.duals = [factor * u for u in self.duals]
        self.duals[PENALTY] = penalty.function.clip(self.duals[PENALTY])
        # A conjugate is finite at 0, and so on the way there, if its function is bounded below.
        terms = self.problem.terms
        return factor > 0 and all(term.function.lower_bound > -math.inf for term in terms)
