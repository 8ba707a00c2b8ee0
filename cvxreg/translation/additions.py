"""The user's own terms and constraints, read into a plain problem, and the answer written back."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import cvxpy as cp
import numpy as np
from scipy import sparse

from cvxreg.arrays import Array
from cvxreg.formulation.problem import Candidate, Problem
from cvxreg.formulation.term import Term
from cvxreg.spaces.base import Space
from cvxreg.translation.checks import has_attributes, require_values
from cvxreg.translation.conic import ConicPart
from cvxreg.translation.linear import LinearConstraints, is_linear
from cvxreg.translation.recognise import read, summands


@dataclass(frozen=True, eq=False)
class Additions:
    terms: tuple[cp.Expression, ...] = ()
    constraints: tuple[cp.Constraint, ...] = ()

    @property
    def items(self) -> tuple[Any, ...]:
        return (*self.terms, *self.constraints)

    @property
    def variables(self) -> list[cp.Variable]:
        return list({v.id: v for item in self.items for v in item.variables()}.values())


class Translation:
    """`problem` is the builder's problem with the additions, at their Parameters' values."""

    def __init__(self, base: Problem, w: cp.Variable, additions: Additions) -> None:
        self.problem, self._additions, self._w = base, additions, w
        self._linear: LinearConstraints | None = None
        self._conic: ConicPart | None = None
        if has_attributes(w):
            additions = replace(additions, constraints=(*additions.constraints, *w.domain))
        if not additions.items:
            return
        require_values(additions.items)
        terms, constant, self._opaque_terms = _read_terms(additions.terms, w)
        linear = [c for c in additions.constraints if is_linear(c, w)]
        self._opaque = [c for c in additions.constraints if not is_linear(c, w)]

        extras = [*base.extras, *terms]
        self._linear_start = 2 + len(extras)
        if linear:
            self._linear = LinearConstraints(linear, w)
            extras += self._linear.terms
        self._conic_start = 2 + len(extras)
        if self._opaque_terms or self._opaque:
            self._conic = ConicPart(self._opaque_terms, self._opaque, w)
            extras += self._conic.terms
            constant += self._conic.constant
        if base.space is not None:
            own = len(base.extras)
            extras[own:] = [_on_coefficients(term, base.space) for term in extras[own:]]
        conic = self._conic is not None
        self.problem = replace(base, extras=tuple(extras), constant=constant, conic=conic)

    def answer(
        self, candidate: Candidate
    ) -> tuple[dict[cp.Variable, Array], list[tuple[cp.Constraint, Any]]]:
        """The value of each extra Variable, and the dual value of each constraint."""
        values: dict[cp.Variable, Array] = {}
        duals: list[tuple[cp.Constraint, Any]] = []
        if self._linear is not None:
            duals += self._linear.multipliers(candidate.duals[self._linear_start :])
        if self._conic is not None:
            problem = self.problem
            variables = np.append(problem.shown(candidate.w), candidate.w[problem.loss.width :])
            primal, dual = self._conic.answer(variables, candidate.duals[self._conic_start :])
            extra = [v for v in self._additions.variables if v is not self._w]
            values = {v: np.asarray(primal.get(v.id, np.zeros(v.shape))) for v in extra}
            duals += [(c, dual[c.id]) for c in self._opaque if c.id in dual]
        return values, duals


def _on_coefficients(term: Term, space: Space) -> Term:
    """A term in a function's values at the nodes, as one in its coefficients."""
    count = len(space.nodes)
    lift = sparse.block_diag([space.values, sparse.eye_array(term.width - count)], format="csr")
    at_datum = space.datum * (np.arange(term.width) < count)
    matrix = sparse.csr_array(term.explicit @ lift).sorted_indices()
    return replace(
        term, matrix=matrix, offset=-term.image(at_datum) if space.datum else term.offset
    )


def _read_terms(
    expressions: Sequence[cp.Expression], w: cp.Variable
) -> tuple[list[Term], float, list[cp.Expression]]:
    """The recognised terms, the sum of the constants, and what is left."""
    terms, constant, opaque = [], 0.0, []
    for expression in expressions:
        for scalar, part in summands(expression):
            factor = float(scalar.value)
            if not part.variables():
                constant += factor * np.asarray(part.value).item()
            elif (reading := read(part, factor)) and (term := reading.term(w)):
                terms.append(term)
            else:
                opaque.append(factor * cp.sum(part))
    return terms, constant, opaque
