"""A point with its objective: by our terms, and by the user's own where they wrote some."""

import math
from functools import cached_property

import numpy as np

from cvxreg.formulation.problem import LOSS, Problem
from cvxreg.formulation.units import variable_units
from cvxreg.support.arrays import Array


class Point:
    """Each term's image, rounding noise and value.

    own_cost: the objective by our terms, without its constant.
    cost: the same, with the user's own terms in place of their cone program.
    scale: what a relative tolerance refers to.
    """

    def __init__(self, problem: Problem, w: Array, intercept: float) -> None:
        self.problem, self.w, self.intercept = problem, w, intercept
        terms = problem.terms
        self.images = [term.image(w, intercept) for term in terms]
        self.noises = [term.noise(w, intercept) for term in terms]
        self.values = [term.function.value(s) for term, s in zip(terms, self.images, strict=True)]
        costs = dict(zip(terms, problem.costs(self.values), strict=True))
        self.own_cost = sum(costs.values())
        self.written = {
            source: source.evaluate(problem.shown_variables(w), intercept)
            for source in problem.live_sources
        }
        is_signed = {term: term.function.lower_bound < 0 for term in terms}
        for source, evaluation in self.written.items():
            if source.is_cone_program:
                costs |= dict.fromkeys(source.terms, 0.0) | {source.terms[0]: evaluation.cost}
                is_signed[source.terms[0]] = True
        self.cost = sum(costs.values())
        # A constant never adds to the scale. It can cancel a signed term, as in c·(w − w₀).
        signed = sum(cost for term, cost in costs.items() if is_signed[term])
        self.scale = sum(cost for term, cost in costs.items() if not is_signed[term])
        self.scale += min(abs(signed), abs(signed + problem.constant))

    @cached_property
    def sizes(self) -> Array:
        """|w|, with small entries raised to the size of the largest: rounding there affects all."""
        return self._raised(math.inf)

    @cached_property
    def tolerant_sizes(self) -> Array:
        """The sizes to which a miss of a constraint is relative.

        Measured by its own terms alone, w ≥ 0 would be wholly violated by −1e-12. So an entry
        counts at least at the size at which it would double the residual.
        """
        return self._raised(math.sqrt(self.problem.loss.function.weights @ self.images[LOSS] ** 2))

    @cached_property
    def roundings(self) -> list[float]:
        """How far rounding can have moved each value."""
        parts = zip(self.problem.terms, self.images, self.noises, strict=True)
        return [term.function.rounding(s, noise) for term, s, noise in parts]

    @cached_property
    def conic_rounding(self) -> float:
        """The same for the user's own terms that stand in for a cone program."""
        return sum(
            evaluation.rounding(self.shown(self.sizes))
            for source, evaluation in self.written.items()
            if source.is_cone_program
        )

    def misreading(self, negligible: float) -> float:
        """By how much, beyond rounding, the user's terms differ from our reading of them."""
        values, total = dict(zip(self.problem.terms, self.values, strict=True)), 0.0
        weights = dict(zip(self.problem.terms, self.problem.weights(1.0), strict=True))
        for source, evaluation in self.written.items():
            if source.is_cone_program:
                continue
            weight = max((weights[term] for term in source.terms), default=1.0)
            difference = abs(evaluation.cost - sum(values[term] for term in source.terms))
            if not weight * difference <= negligible:
                total += weight * max(difference - evaluation.rounding(self.shown(self.sizes)), 0.0)
        return total

    def shown(self, sizes: Array) -> Array:
        """Sizes of the variables as sizes of the user's own."""
        problem = self.problem
        if problem.space is None:
            return sizes
        largest = np.full(len(problem.space.nodes), np.abs(problem.shown(self.w)).max())
        return np.append(largest, sizes[problem.loss.width :])

    def _raised(self, limit: float) -> Array:
        """|w|, with each entry raised towards the largest, but not past an effect of `limit`."""
        scales, sizes = self.problem.column_scales, np.abs(self.w)
        own = sizes[: len(scales)]
        floors = variable_units(self.problem, float((own * scales).max()))
        floors[: len(own)] = np.minimum(floors[: len(own)], np.minimum(limit / scales, own.max()))
        return np.maximum(sizes, floors)
