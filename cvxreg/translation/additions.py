"""The user's own terms and constraints, read into a plain problem, and the answer written back."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import cvxpy as cp
import numpy as np
from scipy import sparse

from cvxreg.formulation.functions import Linear
from cvxreg.formulation.problem import Candidate, Problem
from cvxreg.formulation.spaces.base import Space
from cvxreg.formulation.term import Term
from cvxreg.formulation.units import idle_scales
from cvxreg.support.arrays import Array, dense
from cvxreg.translation import internals
from cvxreg.translation.affine import is_readable, read_affine
from cvxreg.translation.atoms import LINEAR_ATTRIBUTES, attributes, declared_constraints
from cvxreg.translation.checks import require_values
from cvxreg.translation.conic import ConicPart
from cvxreg.translation.linear import LinearConstraints, is_linear
from cvxreg.translation.recognise import read, summands
from cvxreg.translation.values import is_evaluable
from cvxreg.translation.written import Written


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
        self.problem, self._base = base, base
        self._linear: LinearConstraints | None = None
        self._conic: ConicPart | None = None
        if not additions.items and not attributes(w):
            return
        require_values([w, *additions.items])
        costs = _Costs(additions.terms, w)
        # A constraint that was added twice is still one constraint, with one dual value.
        unique = {id(c): c for c in (*additions.constraints, *declared_constraints(w))}
        constraints = [*unique.values(), *costs.domain]
        linear = [c for c in constraints if is_linear(c, w)]
        self._opaque = [c for c in constraints if not is_linear(c, w)]
        self._others = [v for v in additions.variables if v is not w]

        self._linear = LinearConstraints(linear, w) if linear else None
        terms = self._placed(costs.terms | (self._linear.terms if self._linear else {}))
        sources = [
            Written(tuple(terms.values()), False, -math.inf, [w], costs.known, costs.offset, linear)
        ]
        constant = costs.constant + costs.offset
        unknown = attributes(w) - LINEAR_ATTRIBUTES
        if costs.opaque or self._opaque or self._others or unknown:
            products = [factor * cp.sum(body) for factor, body in costs.opaque]
            self._conic = conic = ConicPart(products, self._opaque, [w, *self._others])
            floor = -conic.constant if all(p.is_nonneg() for p in products) else -math.inf
            lifted = self._placed(conic.terms)
            own = tuple(lifted.values()), True, floor, [w, *self._others]
            self._written = Written(*own, costs.opaque, conic.constant, self._opaque)
            terms, constant = terms | lifted, constant + conic.constant
            # What cannot all be evaluated as written is judged on the cone program.
            if not unknown and all(map(is_evaluable, [*products, *self._opaque])):
                sources.append(self._written)
        problem = replace(base, extras={**base.extras, **terms}, constant=constant)
        problem = replace(problem, conic=self._conic is not None, sources=(*base.sources, *sources))
        self.problem = problem if base.space else replace(problem, scales=idle_scales(problem))

    def answer(
        self, candidate: Candidate
    ) -> tuple[dict[cp.Variable, Array], list[tuple[cp.Constraint, Any]]]:
        """The value of each extra Variable, and the dual value of each constraint."""
        values: dict[cp.Variable, Array] = {}
        duals: list[tuple[cp.Constraint, Any]] = []
        found = {name.removesuffix(" at nodes"): u for name, u in candidate.duals.items()}
        if self._linear is not None:
            duals += self._linear.multipliers(found)
        if self._conic is not None:
            primal = self._written.values(self.problem.shown_variables(candidate.w))
            values = {v: np.array(primal[v.id]) for v in self._others}
            dual = self._conic.multipliers(found)
            duals += [(c, dual[c.id]) for c in self._opaque if c.id in dual]
        return values, duals

    def _placed(self, terms: Mapping[str, Term]) -> dict[str, Term]:
        if (space := self._base.space) is None:
            return dict(terms)
        # A bound on a function's values is no simple bound on its coefficients.
        return {f"{name} at nodes": _on_coefficients(term, space) for name, term in terms.items()}


def _on_coefficients(term: Term, space: Space) -> Term:
    """A term in a function's values at the nodes, as one in its coefficients."""
    count = len(space.nodes)
    lift = sparse.block_diag([space.values, sparse.eye_array(term.width - count)], format="csr")
    at_datum = space.datum * (np.arange(term.width) < count)
    matrix = sparse.csr_array(term.matrix.explicit @ lift).sorted_indices()
    return replace(
        term, matrix=matrix, offset=-term.image(at_datum) if space.datum else term.offset
    )


class _Costs:
    """The summands of the added terms, sorted into the `known` and the `opaque`.

    The known ones are `terms` plus `offset`. `constant` is the sum of those with no Variable.
    """

    def __init__(self, expressions: Sequence[cp.Expression], w: cp.Variable) -> None:
        self.terms: dict[str, Term] = {}
        self.known: list[tuple[float, cp.Expression]] = []
        self.opaque: list[tuple[float, cp.Expression]] = []
        self.domain: list[cp.Constraint] = []
        self.constant = self.offset = 0.0
        # Linear summands are one term with no constant: what cancels must not loosen a tolerance.
        slopes = np.zeros(w.size)
        for scalar, body in (pair for expression in expressions for pair in summands(expression)):
            factor = dense(scalar.value).item()
            if not body.variables():
                self.constant += factor * dense(body.value).item()
            elif isinstance(body, internals.indicator):
                self.domain += body.args
            elif factor == 0 and is_evaluable(body):
                self.domain += body.domain
            elif is_readable(body) and all(v is w for v in body.variables()):
                image = read_affine(body)
                slopes += factor * dense(image.blocks[w.id]).ravel()
                self.offset += factor * image.constant.item()
                self.known.append((factor, body))
            elif (reading := read(body, factor)) and (term := reading.term(w)):
                self.terms[f"term {len(self.terms)}"] = term
                self.known.append((factor, body))
            else:
                self.opaque.append((factor, body))
        if slopes.any():
            self.terms["linear"] = Term(Linear(np.ones(1)), sparse.csr_array(slopes[None]))
