"""A lower bound through CVXPY's cone program, whose dual is stationary only to the tolerance.

What is left of stationarity, ρ, lowers the bound by |ρ|·|x| at the unknown optimum x. It is charged
to the gap at the sizes that x can be expected to have.
"""

import math
from functools import cached_property

import numpy as np

from cvxreg.certificate.duality import STATIONARITY, DualPoint
from cvxreg.certificate.point import Point
from cvxreg.formulation.functions.cones import Cone
from cvxreg.formulation.problem import PENALTY
from cvxreg.formulation.term import Term
from cvxreg.formulation.units import fit_size, linear_costs, row_units, variable_units
from cvxreg.support.arrays import Array

# A multiplier is told from a solver's noise if its row carries this share of the objective.
_SIGNIFICANT = 1e-6
# The slope that a significant multiplier puts on a variable must be balanced to this share.
_BALANCED = 1e-3


class ConicDualPoint(DualPoint):
    _charge = 0.0

    def _gap(self, point: Point) -> float:
        # Only the reference has values for the cone program's own variables that go with its w.
        reference = self.reference
        own_gap = super()._gap(reference) + self._charge
        # A point below the bound is infeasible, by a miss that matters to the objective.
        return abs(point.cost - reference.own_cost + own_gap)

    def _feasible(self, term: Term, u: Array) -> Array:
        function = term.function
        if not isinstance(function, Cone):
            return function.clip(u)
        # In the user's units, the projection's rounding could exceed a whole entry.
        units = row_units(function, term.magnitude(self._reach))
        return np.asarray(
            function.clip(u @ function.row_change(1 / units)) @ function.row_change(units)
        )

    def _make_stationary(self) -> bool:
        problem, share = self.problem, max(self.tol, STATIONARITY)
        # The rows of a cone program differ in units, so their products are added up one by one.
        lifted = {
            term: np.abs(weight * u)
            for term, weight, u in zip(problem.terms, self.weights, self.duals, strict=True)
            if term in problem.extras and term.matrix is not None
        }
        pull, sizes = self._balance([term for term in problem.terms if term not in lifted])
        sizes += self._products(lifted)
        small = np.minimum(np.abs(pull), share * sizes)
        excess = np.abs(self._absorb_in_part(pull - np.copysign(small, pull)))
        self._charge = float(small @ np.abs(self.reference.w) + excess @ self._reach)
        is_missed = excess > _BALANCED * sizes
        if is_missed.any() and self._products(self._significant(lifted))[is_missed].any():
            return False
        return self._balances_intercept(share)

    @cached_property
    def _reach(self) -> Array:
        """The size that each variable could have at the optimum."""
        problem, sizes = self.problem, np.abs(self.reference.w)
        effect = float((sizes[: problem.loss.width] * problem.column_scales).max())
        return np.maximum(sizes, variable_units(problem, max(effect, fit_size(problem))))

    def _products(self, duals: dict[Term, Array]) -> Array:
        total = np.zeros(self.problem.width)
        for term, u in duals.items():
            total[: term.width] += u @ abs(term.explicit)
        return total

    def _significant(self, duals: dict[Term, Array]) -> dict[Term, Array]:
        problem, least = self.problem, _SIGNIFICANT * self.reference.scale
        if problem.lower_bound == -math.inf:
            # However weak a linear term is, it may lead down for ever if the loss does not hold it.
            costs = linear_costs(problem) * self._reach
            costs[: problem.loss.width] *= problem.loss.effective_norms == 0
            least = min(least, 0.1 * costs.min(where=costs > 0, initial=math.inf))
        return {term: u * (u * term.magnitude(self._reach) > least) for term, u in duals.items()}

    def _absorb_in_part(self, excess: Array) -> Array:
        """Let a penalty on w itself take up what it can of the imbalance, and return the rest."""
        penalty, weight = self.problem.penalty, self.weights[PENALTY]
        if penalty.matrix is None and weight and penalty.function.sparsifies:
            before = self.duals[PENALTY]
            self.duals[PENALTY] = penalty.function.clip(before + excess[: penalty.width] / weight)
            excess[: penalty.width] -= weight * (self.duals[PENALTY] - before)
        return excess
