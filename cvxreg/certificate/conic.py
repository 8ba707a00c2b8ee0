"""A lower bound through CVXPY's cone program.

On the user's variables its dual must be stationary to rounding, since the optimum may lie far away
along a direction that the data hardly see. The program's own variables follow from those. What is
left of stationarity there, ρ, lowers the bound by |ρ|·|x|, and is charged at the size x can have.
"""

import math

import numpy as np

from cvxreg.certificate.duality import STATIONARITY, DualPoint
from cvxreg.certificate.point import Point
from cvxreg.formulation.problem import PENALTY
from cvxreg.formulation.term import Term
from cvxreg.formulation.units import fit_size, linear_costs, row_units, variable_units
from cvxreg.support.arrays import EPS, Array, Scalar
from cvxreg.support.caching import cached_property

# The projections onto cones add a few digits of rounding to that of the products.
_STATIONARITY = 16 * STATIONARITY
# A multiplier is told from a solver's noise if its row carries this share of the objective.
_SIGNIFICANT = 1e-6
# The slope that a significant multiplier puts on a variable must be balanced to this share.
_BALANCED = 1e-3


class ConicDualPoint(DualPoint):
    _charge, _shrinkage = 0.0, 1.0

    def allowance(self) -> Scalar:
        # The user's own terms are evaluated with their constants, and those round too.
        of_constants = min(self.reference.conic_rounding, 8 * EPS * abs(self.problem.constant))
        return super().allowance() + of_constants

    def _gap(self, point: Point) -> Scalar:
        # Only the reference has values for the cone program's own variables that go with its w.
        own_gap = super()._gap(self.reference) + self._charge
        if self._shrinkage < 1:  # the dual function is concave, and at 0 it is the terms' own bound
            above_floor = abs(self.reference.own_cost - self.problem.lower_bound)
            own_gap += (1 - self._shrinkage) * above_floor
        # A point below the bound is infeasible, by an amount that matters to the objective.
        return abs(point.cost - self.reference.own_cost + own_gap)

    def _feasible(self, term: Term, u: Array) -> Array:
        function = term.function
        if function.separable or not function.is_set:
            return function.clip(u)
        # In the user's units, the projection's rounding could exceed a whole entry.
        units = row_units(function, term.magnitude(self._expected_sizes))
        scaled = function.clip(u @ function.row_change(1 / units))
        return np.asarray(scaled @ function.row_change(units))

    def _make_stationary(self) -> Scalar:
        # The rows of a cone program differ in units, so their products are added up one by one.
        extras = self.problem.extras.items()
        on_rows = {name: np.abs(self.duals[name]) for name, t in extras if not t.on_coefficients}
        sizes = self._product_sizes(self.duals.keys() - on_rows) + self._products(on_rows)
        imbalance, expected, reference = self._imbalance(), self._expected_sizes, self.reference
        rounding = np.minimum(np.abs(imbalance), _STATIONARITY * sizes)
        excess = np.abs(self._absorb_in_part(imbalance - np.copysign(rounding, imbalance)))
        # A variable whose multipliers are all noise cannot be balanced relative to them. On the
        # user's variables, such an imbalance passes only if it is rounding in the objective.
        others = max((source.other_entries for source in reference.sources), default=0)
        user_variables = self.problem.loss.width + others
        is_noise = excess * expected <= _STATIONARITY * reference.scale
        if not is_noise[:user_variables].all():
            return False
        self._charge += float(excess @ expected)
        is_unbalanced = excess > _BALANCED * sizes
        if is_unbalanced.any() and self._products(self._significant(on_rows))[is_unbalanced].any():
            return False
        return self._balances_intercept(_STATIONARITY)

    @cached_property
    def _expected_sizes(self) -> Array:
        """The size that each variable could have at the optimum."""
        problem, sizes = self.problem, np.abs(self.reference.w)
        effect = float((sizes[: problem.loss.width] * problem.column_scales).max())
        return np.maximum(sizes, variable_units(problem, max(effect, fit_size(problem))))

    def _products(self, duals: dict[str, Array]) -> Array:
        total = np.zeros(self.problem.width)
        for name, u in duals.items():
            total[: self.terms[name].width] += u @ abs(self.terms[name].matrix.explicit)
        return total

    def _significant(self, duals: dict[str, Array]) -> dict[str, Array]:
        problem, sizes = self.problem, self._expected_sizes
        least = _SIGNIFICANT * self.reference.scale
        if problem.lower_bound == -math.inf:
            # However weak a linear term is, it may lead down for ever if the loss does not hold it.
            costs = linear_costs(problem) * sizes
            costs[: problem.loss.width] *= problem.loss.data.effective_norms == 0
            least = min(least, 0.1 * costs.min(where=costs > 0, initial=math.inf))
        shares = {name: u * self.terms[name].magnitude(sizes) for name, u in duals.items()}
        return {name: u * (shares[name] > least) for name, u in duals.items()}

    def _absorb_in_part(self, excess: Array) -> Array:
        """Let a penalty on w itself take up what it can of the imbalance, and return the rest."""
        penalty, weight = self.problem.penalty, self.weights.get(PENALTY)
        if penalty.on_coefficients and weight:
            before, unit = self.duals[PENALTY], weight * penalty.matrix.diagonal
            wanted = before + excess[: penalty.width] / unit
            self.duals[PENALTY] = penalty.function.clip(wanted)
            factor = penalty.function.shrinkage(wanted)
            if factor > 0 and self.problem.lower_bound > -math.inf:
                self._shrinkage = factor
                image = self.reference.parts[PENALTY].image
                self._charge += weight * np.abs(wanted - self.duals[PENALTY]) @ np.abs(image)
                excess[: penalty.width] = 0
            else:
                excess[: penalty.width] -= unit * (self.duals[PENALTY] - before)
        return excess
