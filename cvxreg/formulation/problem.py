"""The problem that builders write and everything else reads, and a proposed answer to it."""

import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from cvxreg import inputs
from cvxreg.errors import InputError
from cvxreg.formulation.functions import Function
from cvxreg.formulation.source import Source
from cvxreg.formulation.spaces.base import Space
from cvxreg.formulation.term import Term
from cvxreg.support.arrays import Array, Scalar
from cvxreg.support.caching import cached_property

Form: TypeAlias = Literal["lam", "t", "residual"]

# The names of the terms that have a role. Other terms have whatever name their maker gives them.
LOSS, PENALTY = "loss", "penalty"
# The simple bounds on w, and the equations that make a space's coefficients one function.
BOUNDS, CONTINUITY = "bounds", "continuity"


class Level(NamedTuple):
    """How loss and penalty are traded: a weight on the penalty, or a bound on one of the two."""

    form: Form
    value: Scalar

    @classmethod
    def from_keywords(cls, lam: Any, t: Any, residual: Any) -> "Level | None":
        keywords: dict[Form, Any] = {"lam": lam, "t": t, "residual": residual}
        given = [form for form, value in keywords.items() if value is not None]
        if len(given) > 1:
            raise InputError(f"{' and '.join(given)} were given together. Pass only one level.")
        return cls(given[0], inputs.number(given[0], keywords[given[0]])) if given else None

    @property
    def bounded(self) -> str | None:
        """The name of the term that is bounded instead of minimised."""
        return {"lam": None, "t": PENALTY, "residual": LOSS}[self.form]

    @property
    def bound(self) -> float:
        return float(self.value**2 if self.form == "residual" else self.value)

    def multiplier(self, lam: float) -> float:
        """The weight in the Lagrangian that goes with lam. The map is its own inverse."""
        if self.form != "residual":
            return lam
        return 1 / lam if lam > 0 else math.inf


class Reduction(NamedTuple):
    """The loss's rows stand for `observations` others; those of each part, for a share of them."""

    observations: int
    parts: Array


class About(NamedTuple):
    """What is known of the data beyond the mathematics. No solver reads it.

    names: of the columns of X, or of a function model's x.
    standardized: the names of the terms that carry the columns' standard deviations.
    """

    names: tuple[Hashable, ...] | None = None
    row_labels: Any = None
    reduction: Reduction | None = None
    standardized: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Candidate:
    """A point and the dual point that is offered as its proof, or a stack of them along a path.

    lam: the weight on the penalty, relative to the loss, at which they were found.
    duals: a vector u for each term, by name, such that the adjoints of all of them sum to zero.
        A stack may leave out those that follow from w: see `certify_path`.
    """

    w: Array
    intercept: Scalar
    lam: Scalar
    duals: dict[str, Array]
    method: str


@dataclass(frozen=True, eq=False)
class Problem:
    """Minimise the loss and the penalty, traded at `level`, plus the `extras` and the constant.

    extras: fixed terms of the objective, and constraints, by name. They may use variables beyond
        the `loss.width` coefficients; those come last in w.
    conic: whether some extras come from CVXPY's cone program, not from terms that we recognise.
    space: for a function model, the basis of which the variables are the coefficients.
    sources: what the user wrote for some of the terms, which has the last word on an answer.
    scales: in place of the loss's column scales, if the extras tell more about idle columns.
    """

    loss: Term
    penalty: Term
    extras: Mapping[str, Term] = field(default_factory=dict)
    level: Level = Level("lam", 0.0)  # noqa: RUF009
    constant: float = 0.0
    conic: bool = False
    space: Space | None = None
    sources: tuple[Source, ...] = ()
    scales: Array | None = None
    about: About = About()  # noqa: RUF009

    @cached_property
    def terms(self) -> dict[str, Term]:
        return {LOSS: self.loss, PENALTY: self.penalty, **self.extras}

    @cached_property
    def regularisers(self) -> dict[str, Term]:
        """All terms but the loss."""
        return {PENALTY: self.penalty, **self.extras}

    @property
    def added(self) -> dict[str, Term]:
        """The extras that the user or the builder asked for."""
        return {name: term for name, term in self.extras.items() if name != CONTINUITY}

    @property
    def constraints(self) -> dict[str, Term]:
        return {name: term for name, term in self.extras.items() if term.is_constraint}

    @cached_property
    def width(self) -> int:
        return max(term.width for term in self.terms.values())

    @property
    def observations(self) -> int:
        """How many of the user's rows have any weight."""
        if self.about.reduction is not None:
            return self.about.reduction.observations
        return int(np.count_nonzero(self.loss.function.weights))

    @property
    def column_scales(self) -> Array:
        """How strongly each coefficient moves the fit."""
        return self.loss.data.column_scales if self.scales is None else self.scales

    @cached_property
    def live_sources(self) -> list[Source]:
        """A problem that was derived by changing a term is no longer what the user wrote."""
        return [s for s in self.sources if set(self.terms.values()).issuperset(s.terms)]

    @property
    def coefficient_names(self) -> tuple[Hashable, ...] | None:
        return self.about.names if self.space is None else None

    @property
    def lower_bound(self) -> Scalar:
        """What the terms' own lower bounds prove of the objective, without its constant."""
        floors = {name: term.function.lower_bound for name, term in self.terms.items()}
        for source in self.live_sources:
            if source.is_cone_program:
                first, *others = self.names_in(source)
                floors |= {first: source.lower_bound, **dict.fromkeys(others, 0.0)}
        return sum(self.costs(floors).values())

    def names_in(self, source: Source) -> list[str]:
        return [name for name, term in self.terms.items() if term in source.terms]

    def at(self, form: Form, value: Scalar) -> "Problem":
        if form == self.level.form and value is self.level.value:
            return self
        # Nothing that is cached depends on the level, and a copy keeps it, unlike `replace`.
        other = object.__new__(Problem)
        vars(other).update(vars(self), level=Level(form, value))
        return other

    def bare(self, loss: Term) -> "Problem":
        """This penalty beside another loss, with nothing added."""
        own = {name: term for name, term in self.extras.items() if name == CONTINUITY}
        return Problem(loss, self.penalty, own, space=self.space)

    def with_terms(self, changed: Mapping[str, Term]) -> "Problem":
        terms = self.terms | dict(changed)
        return replace(self, loss=terms.pop(LOSS), penalty=terms.pop(PENALTY), extras=terms)

    def with_function(self, name: str, function: Function) -> "Problem":
        return self.with_terms({name: replace(self.terms[name], function=function)})

    def shown(self, w: Array) -> Array:
        """What the user calls w, for the variables or a stack of them."""
        own = w[..., : self.loss.width]
        if self.space is None:
            return own
        return np.asarray((self.space.values @ own.T).T + self.space.datum)

    def shown_variables(self, w: Array) -> Array:
        """The same, followed by the variables beyond the coefficients."""
        return w if self.space is None else np.hstack([self.shown(w), w[..., self.loss.width :]])

    def weights(self, lam: Scalar) -> dict[str, Scalar]:
        """Each term's weight in the Lagrangian."""
        level, weights = self.level, dict.fromkeys(self.terms, 1.0)
        weights[level.bounded or PENALTY] = level.multiplier(lam) if level.bounded else level.value
        return weights

    def costs(self, values: Mapping[str, Scalar]) -> dict[str, Scalar]:
        """What each term adds to the objective of this form, given its value."""
        costs, level = dict(values), self.level
        is_unpenalised = not isinstance(level.value, np.ndarray) and level.value == 0
        if level.bounded is not None or is_unpenalised:
            costs[level.bounded or PENALTY] = 0.0
        else:
            costs[PENALTY] = level.value * costs[PENALTY]
        return costs

    def values(self, w: Array, intercept: Scalar) -> dict[str, Scalar]:
        return {name: term.value(w, intercept) for name, term in self.terms.items()}

    def penalised(self, lam: float) -> "Problem":
        """The problem in the lam form whose solutions are the stationary points at this lam."""
        if self.level.form != "residual":
            return self.at("lam", lam)
        # Fixed terms stand beside the penalty in this form, so lam multiplies them too.
        extras = {name: term.times(lam) for name, term in self.extras.items()}
        return replace(self, extras=extras, level=Level("lam", lam))

    def hardened(self) -> "Problem":
        """The same problem, with a bound of 0 written as the set that it means.

        Such a bound has no finite multiplier, but the set's own constraints do.
        """
        bounded = self.level.bounded
        if bounded is None or self.level.value > 0:
            return self
        return self.with_function(bounded, self.terms[bounded].function.zero_set()).at("lam", 1.0)

    def imbalance(self, duals: Mapping[str, Array]) -> Array:
        """Minus the sum of the adjoints: what the terms with no dual yet have to balance."""
        total = np.zeros(self.width)
        for name, dual in duals.items():
            total[: self.terms[name].width] -= self.terms[name].adjoint(dual)
        return total

    def unproved(self, w: Array, intercept: float, lam: float, method: str) -> Candidate:
        """A candidate whose duals are all 0."""
        duals = {name: np.zeros(term.rows) for name, term in self.terms.items()}
        return Candidate(w, intercept, lam, duals, method)
