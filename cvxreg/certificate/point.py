"""A point with its objective: by our terms, and by the user's own where they wrote some."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cvxreg.formulation.problem import LOSS, Problem
from cvxreg.formulation.source import Evaluation, Source
from cvxreg.formulation.term import Term
from cvxreg.formulation.units import variable_units
from cvxreg.support.arrays import Array, Scalar, per_row
from cvxreg.support.caching import cached_property


class Part(NamedTuple):
    """A term at a point. It reads these `columns` of w."""

    term: Term
    image: Array
    noise: Array
    columns: Array | slice = slice(None)

    @property
    def rounding(self) -> Scalar:
        return self.term.function.rounding(self.image, self.noise)


class Point:
    """One point, or a stack of them. `parts` may bring terms that are already evaluated.

    own_cost: the objective by our terms, without its constant.
    cost: the same, with the user's own terms in place of their cone program.
    scale: what a relative tolerance refers to.
    """

    def __init__(
        self, problem: Problem, w: Array, intercept: Scalar, parts: dict[str, Part] | None = None
    ) -> None:
        self.problem, self.w, self.intercept = problem, w, intercept
        self.parts = {
            name: (parts or {}).get(name)
            or Part(term, term.image(w, intercept), term.noise(w, intercept))
            for name, term in problem.terms.items()
        }
        self.values = {name: p.term.function.value(p.image) for name, p in self.parts.items()}
        costs = problem.costs(self.values)
        self.own_cost = sum(costs.values())
        is_signed = {name: term.function.lower_bound < 0 for name, term in problem.terms.items()}
        self._written = {source: self._evaluate(source) for source in problem.live_sources}
        for source in self._written:
            if source.is_cone_program:
                first, *others = self.problem.names_in(source)
                costs |= dict.fromkeys(others, 0.0)
                costs[first] = self.each(source, lambda at: at.cost)
                is_signed[first] = True
        self.cost = sum(costs.values())
        # A constant never adds to the scale. It can cancel a signed term, as in c·(w − w₀).
        signed = sum(cost for name, cost in costs.items() if is_signed[name])
        self.scale = sum(cost for name, cost in costs.items() if not is_signed[name])
        if any(is_signed.values()):
            self.scale = self.scale + np.minimum(abs(signed), abs(signed + problem.constant))

    @property
    def sources(self) -> list[Source]:
        return list(self._written)

    def each(self, source: Source, read: Callable[..., float], *sizes: Array) -> Scalar:
        """What `read` makes of the source's evaluation at each point, and of any sizes there."""
        shown = [np.atleast_2d(self._shown(size)) for size in sizes]
        found = list(map(read, self._written[source], *shown))
        return np.array(found) if self.w.ndim > 1 else found[0]

    @cached_property
    def sizes(self) -> Array:
        """|w|, with small entries raised to the size of the largest: rounding there affects all."""
        return self._raised(math.inf)

    @cached_property
    def tolerant_sizes(self) -> Array:
        """The sizes to which the violation of a constraint is relative.

        Measured by its own terms alone, w ≥ 0 would be wholly violated by −1e-12. So an entry
        counts at least at the size at which it would double the residual.
        """
        loss = self.parts[LOSS]
        return self._raised(np.sqrt(loss.image**2 @ loss.term.function.weights))

    @cached_property
    def conic_rounding(self) -> Scalar:
        """How far rounding can have moved the user's terms that stand in for a cone program."""
        return sum(self._rounding(source) for source in self._written if source.is_cone_program)

    def misreading(self, negligible: Scalar) -> Scalar:
        """By how much, beyond rounding, the user's terms differ from our reading of them."""
        total = 0.0
        for source in self._written:
            if source.is_cone_program or not (names := self.problem.names_in(source)):
                continue
            weight = self.problem.weights(1.0)[names[0]]
            ours = sum(self.values[name] for name in names)
            difference = abs(self.each(source, lambda at: at.cost) - ours)
            if not np.all(weight * difference <= negligible):
                total = total + weight * np.maximum(difference - self._rounding(source), 0.0)
        return total

    def _evaluate(self, source: Source) -> list[Evaluation]:
        variables = np.atleast_2d(self.problem.shown_variables(self.w))
        return list(map(source.evaluate, variables, np.atleast_1d(self.intercept).tolist()))

    def _rounding(self, source: Source) -> Scalar:
        return self.each(source, lambda at, sizes: at.rounding(sizes), self.sizes)

    def _shown(self, sizes: Array) -> Array:
        """Sizes of the variables as sizes of the user's own."""
        problem = self.problem
        if problem.space is None:
            return sizes
        shown = np.abs(problem.shown(self.w))
        largest = np.broadcast_to(shown.max(axis=-1, keepdims=True), shown.shape)
        return np.hstack([largest, sizes[..., problem.loss.width :]])

    def _raised(self, limit: Scalar) -> Array:
        """|w|, with each entry raised towards the largest, but not past an effect of `limit`."""
        scales, sizes = self.problem.column_scales, np.abs(self.w)
        own = sizes[..., : len(scales)]
        effect = (own * scales).max(axis=-1)
        if self.problem.width > len(scales):
            others = slice(len(scales), None)
            sizes[others] = np.maximum(sizes, variable_units(self.problem, effect))[others]
        floors = per_row(np.minimum(effect, limit)) / scales
        np.maximum(own, np.minimum(floors, own.max(axis=-1, keepdims=True)), out=own)
        return sizes
