"""A lower bound from a dual point, and a point's gap to it. docs/certificate.md derives both."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from cvxreg.arrays import EPS, Array
from cvxreg.formulation.functions import Squares
from cvxreg.formulation.problem import LOSS, PENALTY, Candidate, Problem
from cvxreg.formulation.scaling import variable_units

# A dual point may miss stationarity by this share of the products that make it up. It is then
# exactly stationary for data within rounding of the user's.
STATIONARITY = 32 * EPS


class Point:
    """A point with each term's image, rounding noise and value there."""

    def __init__(self, problem: Problem, w: Array, intercept: float) -> None:
        self.problem, self.w, self.intercept = problem, w, intercept
        terms = problem.terms
        self.images = [term.image(w, intercept) for term in terms]
        self.noises = [term.noise(w, intercept) for term in terms]
        self.values = [term.function.value(s) for term, s in zip(terms, self.images, strict=True)]
        costs = problem.costs(self.values)
        self.cost = sum(costs)
        # What a relative tolerance refers to: the objective, unless some of its terms are negative.
        self.scale = sum(map(abs, costs))

    @cached_property
    def sizes(self) -> Array:
        """|w|, with small entries raised to the size of the largest: rounding there affects all."""
        return self.raised(math.inf)

    def raised(self, limit: float) -> Array:
        """|w|, with each entry raised towards the largest, but not past an effect of `limit`."""
        loss, sizes = self.problem.loss, np.abs(self.w)
        own = sizes[: loss.width]
        floors = variable_units(self.problem, float((own * loss.column_scales).max()))
        ceilings = np.minimum(limit / loss.column_scales, own.max())
        floors[: loss.width] = np.minimum(floors[: loss.width], ceilings)
        return np.maximum(sizes, floors)

    @cached_property
    def roundings(self) -> list[float]:
        """How far rounding can have moved each value."""
        parts = zip(self.problem.terms, self.images, self.noises, strict=True)
        return [term.function.rounding(s, noise) for term, s, noise in parts]


class DualPoint:
    """A candidate's duals, made feasible for a hardened problem. `valid` says if that worked.

    `duals` are those of the unweighted functions; `weights` are the terms' multipliers.
    """

    def __init__(self, problem: Problem, candidate: Candidate, tol: float) -> None:
        self.problem = problem
        self.weights = problem.weights(candidate.lam)
        self.valid = all(0 <= weight < math.inf for weight in self.weights)
        if not self.valid:
            self.weights = problem.costs([1.0] * len(self.weights))
        self.duals = [
            term.function.clip(u if weight == 1 else u / weight) if weight else np.zeros(term.rows)
            for term, weight, u in zip(problem.terms, self.weights, candidate.duals, strict=True)
        ]
        # A cone program's dual is only asked to be stationary to the tolerance.
        share = max(tol, STATIONARITY) if problem.conic else STATIONARITY
        pull, sizes = self._balance()
        sizes *= share
        self.ignored = np.minimum(np.maximum(pull, -sizes), sizes)
        # What is left on the cone program's own variables is charged to the gap in full.
        if problem.conic:
            self.ignored[problem.loss.width :] = pull[problem.loss.width :]
        self.valid = self.valid and self._absorb(pull - self.ignored)
        if problem.loss.intercept:
            limit = (
                share
                * math.sqrt(problem.loss.total_weight)
                * problem.loss.dual_norm(self.duals[LOSS])
            )
            self.valid = self.valid and abs(float(self.duals[LOSS].sum())) <= limit

    def gap(self, point: Point) -> float:
        """An upper bound on how far the point's objective is above the optimum."""
        problem = self.problem
        gap = math.inf
        if self.valid:
            parts = zip(problem.terms, point.images, self.duals, point.noises, strict=True)
            gap = self._weighted([term.function.gap(s, u, noise) for term, s, u, noise in parts])
            if (bounded := problem.level.bounded) is not None:
                gap += self.weights[bounded] * abs(problem.level.bound - point.values[bounded])
            if problem.conic:
                reach = np.append(
                    np.abs(point.w[: problem.loss.width]), point.sizes[problem.loss.width :]
                )
                gap += float(np.abs(self.ignored) @ reach)
        if math.isnan(gap):
            gap = math.inf
        return min(gap, point.cost) if problem.is_bounded_below else gap

    def allowance(self, reference: Point) -> float:
        """The gap that rounding can leave at the optimum, for which `reference` stands."""
        problem, loss = self.problem, self.problem.loss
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
        return min(self._weighted(floors), cap)

    def _weighted(self, amounts: Sequence[float]) -> float:
        return sum(w * amount for w, amount in zip(self.weights, amounts, strict=True) if w)

    def _balance(self) -> tuple[Array, Array]:
        """Minus the sum of the adjoints, and the size of the products that it adds up."""
        problem = self.problem
        pull, sizes = np.zeros(problem.width), np.zeros(problem.width)
        # The loss and the squares of w itself count as one stacked least-squares problem. Another
        # matrix stays out: under a huge weight, its rounding would excuse any slope of the loss.
        stacked_columns, stacked_dual = np.zeros(problem.width), 0.0
        for term, weight, u in zip(problem.terms, self.weights, self.duals, strict=True):
            adjoint = term.adjoint(u)
            pull[: term.width] -= adjoint if weight == 1 else weight * adjoint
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
        if factor < 1:
            self.duals = [factor * u for u in self.duals]
            self.duals[PENALTY] = penalty.function.clip(self.duals[PENALTY])
        return factor == 1 or (factor > 0 and self.problem.is_bounded_below)
