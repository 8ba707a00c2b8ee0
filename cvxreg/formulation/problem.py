"""The problem that builders write and everything else reads, and a proposed answer to it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from cvxreg import inputs
from cvxreg.errors import InputError
from cvxreg.formulation.functions import Function, Interval
from cvxreg.formulation.source import Source
from cvxreg.formulation.spaces.base import Space
from cvxreg.formulation.term import Term
from cvxreg.support.arrays import Array

Form: TypeAlias = Literal["lam", "t", "residual"]

# Positions in `Problem.terms`, and so in `Candidate.duals`.
LOSS, PENALTY = 0, 1


class Level(NamedTuple):
    """How loss and penalty are traded: a weight on the penalty, or a bound on one of the two."""

    form: Form
    value: float

    @classmethod
    def from_keywords(cls, lam: Any, t: Any, residual: Any) -> "Level | None":
        keywords: dict[Form, Any] = {"lam": lam, "t": t, "residual": residual}
        given = [form for form, value in keywords.items() if value is not None]
        if len(given) > 1:
            raise InputError(f"{' and '.join(given)} were given together. Pass only one level.")
        return cls(given[0], inputs.number(given[0], keywords[given[0]])) if given else None

    @property
    def bounded(self) -> int | None:
        """The position of the term that is bounded instead of minimised."""
        return {"lam": None, "t": PENALTY, "residual": LOSS}[self.form]

    @property
    def bound(self) -> float:
        return self.value**2 if self.form == "residual" else self.value

    def multiplier(self, lam: float) -> float:
        """The weight in the Lagrangian that goes with lam. The map is its own inverse."""
        if self.form != "residual":
            return lam
        return 1 / lam if lam > 0 else math.inf


class Reduction(NamedTuple):
    """The loss's rows stand for `observations` others; those of each part, for a share of them."""

    observations: int
    parts: Array


@dataclass(frozen=True, eq=False)
class Candidate:
    """A point, and the dual point that is offered as its proof.

    `duals` has a vector u for each term, such that the adjoints of all of them sum to zero.
    `lam` is the weight on the penalty, relative to the loss, at which they were found.
    """

    w: Array
    intercept: float
    lam: float
    duals: Sequence[Array]
    method: str


@dataclass(frozen=True, eq=False)
class Problem:
    """Minimise the loss and the penalty, traded at `level`, plus the `extras`.

    Extras are fixed terms of the objective, and constraints. They may use variables beyond
    the `loss.width` coefficients; those come last in w.
    """

    loss: Term
    penalty: Term
    extras: tuple[Term, ...] = ()
    level: Level = Level("lam", 0.0)  # noqa: RUF009
    constant: float = 0.0
    # Whether some extras come from CVXPY's cone program, not from terms that we recognise.
    conic: bool = False
    # The positions of the terms that carry the columns' standard deviations.
    standardized: tuple[int, ...] = ()
    # For a function model, the basis of which the variables are the coefficients.
    space: Space | None = None
    # Of the columns of X, or of a function model's x.
    names: tuple[str, ...] | None = None
    # The pandas index of the rows.
    row_labels: Any = None
    reduction: Reduction | None = None
    # What the user wrote for some of the terms, which has the last word on an answer.
    sources: tuple[Source, ...] = ()
    # In place of the loss's own, if the extras tell more about columns that it does not read.
    scales: Array | None = None

    @property
    def column_scales(self) -> Array:
        """How strongly each coefficient moves the fit."""
        return self.loss.column_scales if self.scales is None else self.scales

    @property
    def live_sources(self) -> list[Source]:
        """A problem that was derived by changing a term is no longer what the user wrote."""
        present = set(self.terms)
        return [source for source in self.sources if present.issuperset(source.terms)]

    @property
    def terms(self) -> tuple[Term, ...]:
        return (self.loss, self.penalty, *self.extras)

    @property
    def width(self) -> int:
        return max(term.width for term in self.terms)

    @property
    def observations(self) -> int:
        """How many of the user's rows have any weight."""
        if self.reduction is not None:
            return self.reduction.observations
        return int(np.count_nonzero(self.loss.function.weights))

    def at(self, form: Form, value: float) -> "Problem":
        return replace(self, level=Level(form, value))

    @property
    def added(self) -> tuple[Term, ...]:
        """The extras other than a space's ties, which come first."""
        return self.extras[self.space is not None and self.space.ties is not None :]

    def bare(self, loss: Term) -> "Problem":
        """This penalty beside another loss, with nothing added."""
        ties = self.extras[: len(self.extras) - len(self.added)]
        return Problem(loss, self.penalty, ties, space=self.space)

    @property
    def coefficient_names(self) -> tuple[str, ...] | None:
        return self.names if self.space is None else None

    def shown(self, w: Array) -> Array:
        """What the user calls w, for the variables or a stack of them."""
        own = w[..., : self.loss.width]
        if self.space is None:
            return own
        return np.asarray((self.space.values @ own.T).T + self.space.datum)

    def shown_variables(self, w: Array) -> Array:
        """The same, followed by the variables beyond the coefficients."""
        return w if self.space is None else np.append(self.shown(w), w[self.loss.width :])

    def weights(self, lam: float) -> list[float]:
        """Each term's weight in the Lagrangian."""
        weights = [1.0] * len(self.terms)
        if self.level.bounded is None:
            weights[PENALTY] = self.level.value
        else:
            weights[self.level.bounded] = self.level.multiplier(lam)
        return weights

    def costs(self, values: Sequence[float]) -> list[float]:
        """What each term adds to the objective of this form, given its value."""
        weights = self.weights(1.0)
        if self.level.bounded is not None:
            weights[self.level.bounded] = 0.0
        return [weight * value for weight, value in zip(weights, values, strict=True)]

    def values(self, w: Array, intercept: float) -> list[float]:
        return [term.function.value(term.image(w, intercept)) for term in self.terms]

    def penalised(self, lam: float) -> "Problem":
        """The problem in the lam form whose solutions are the stationary points at this lam."""
        if self.level.form != "residual":
            return self.at("lam", lam)
        # Fixed terms stand beside the penalty in this form, so lam multiplies them too.
        extras = tuple(term.times(lam) for term in self.extras)
        return replace(self, extras=extras, level=Level("lam", lam))

    def pull(self, duals: Sequence[Array | None]) -> Array:
        """Minus the sum of the adjoints: what the terms with no dual yet have to balance."""
        total = np.zeros(self.width)
        for term, dual in zip(self.terms, duals, strict=True):
            if dual is not None:
                total[: term.width] -= term.adjoint(dual)
        return total

    def hardened(self) -> "Problem":
        """The same problem, with a bound of 0 written as the set that it means.

        Such a bound has no finite multiplier, but the set's own constraints do.
        """
        bounded = self.level.bounded
        if bounded is None or self.level.value > 0:
            return self
        pinned = self.terms[bounded].function.zero_set()
        return self.with_function(bounded, pinned).at("lam", 1.0)

    def with_function(self, position: int, function: Function) -> "Problem":
        terms = list(self.terms)
        terms[position] = replace(terms[position], function=function)
        return replace(self, loss=terms[LOSS], penalty=terms[PENALTY], extras=tuple(terms[2:]))

    @property
    def lower_bound(self) -> float:
        """What the terms' own lower bounds prove of the objective, without its constant."""
        floors = {term: term.function.lower_bound for term in self.terms}
        for source in self.live_sources:
            if source.is_cone_program:
                floors |= dict.fromkeys(source.terms, 0.0) | {source.terms[0]: source.lower_bound}
        weights = self.costs([1.0] * len(self.terms))
        return sum(w * floors[term] for w, term in zip(weights, self.terms, strict=True) if w)

    @cached_property
    def box(self) -> tuple[int, Interval] | None:
        """The position and the function of the term that holds the simple bounds on w."""
        for position, term in enumerate(self.extras, start=2):
            if isinstance(term.function, Interval) and term.matrix is None:
                return position, term.function
        return None
