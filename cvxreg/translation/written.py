"""The user's terms and constraints as they wrote them, evaluated at an answer in their units."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import cvxpy as cp
import numpy as np

from cvxreg.formulation.source import Evaluation, Source
from cvxreg.support.arrays import EPS, Array, dense, reciprocal
from cvxreg.translation import internals as atoms
from cvxreg.translation.atoms import attributes
from cvxreg.translation.values import Values

# Rounding in a value, as a share of its sensitivity.
_ROUNDING = 8 * EPS


@dataclass(frozen=True, eq=False)
class Written(Source):
    """Σ factor·summand − constant, under constraints.

    `variables` are w and then the user's other Variables, in the order of the problem's columns.
    """

    variables: Sequence[cp.Variable]
    summands: Sequence[tuple[float, cp.Expression]] = ()
    constant: float = 0.0
    constraints: Sequence[cp.Constraint] = ()
    intercept: cp.Variable | None = None

    @property
    def other_entries(self) -> int:
        return sum(variable.size for variable in self.variables[1:])

    @property
    def has_constraints(self) -> bool:
        return self.is_cone_program or bool(self.constraints)

    def evaluate(self, variables: Array, intercept: float) -> Evaluation:
        return _Evaluated(self, variables, intercept)

    def split(self, vector: Array) -> dict[int, Array]:
        """Each Variable's part of the vector, by its id."""
        parts, start = {}, 0
        for variable in self.variables:
            entries = vector[start : start + variable.size]
            parts[variable.id] = entries.reshape(variable.shape, order="F")
            start += variable.size
        return parts

    def values(self, vector: Array) -> dict[int, Array]:
        """The same, with the other Variables made to meet their attributes exactly."""
        parts = self.split(vector)
        for variable in self.variables[1:]:
            if attributes(variable):
                parts[variable.id] = dense(variable.project(parts[variable.id]))
        return parts

    @cached_property
    def domain(self) -> list[cp.Constraint]:
        """Where the atoms are defined. Those that we recognise are defined everywhere."""
        if not self.is_cone_program:
            return []
        sides = [side for constraint in self.constraints for side in constraint.args]
        parts = (*(body for _, body in self.summands), *sides)
        return [constraint for part in parts for constraint in part.domain]

    @cached_property
    def conditions(self) -> list[cp.Constraint]:
        return [part for c in (*self.constraints, *self.domain) for part in _as_inequalities(c)]


class _Evaluated(Evaluation):
    def __init__(self, written: Written, variables: Array, intercept: float) -> None:
        self._written, values = written, written.values(variables)
        self._intercept_size = {}
        if (b := written.intercept) is not None:
            values[b.id] = np.full(b.shape, intercept)
            self._intercept_size = {b.id: np.abs(values[b.id])}
        self._values = Values(values, written.domain)
        costs = [factor * dense(self._values.of(body)).item() for factor, body in written.summands]
        total = sum(costs) - written.constant
        self.cost = total if math.isfinite(total) else math.inf

    def rounding(self, sizes: Array) -> float:
        by_id = self._written.split(sizes) | self._intercept_size
        return _ROUNDING * sum(
            abs(factor) * self._values.sensitivity(body, by_id).item()
            for factor, body in self._written.summands
        )

    def violation(self, rounding_sizes: Array, sizes: Array) -> float:
        split = self._written.split
        misses = (
            self._miss(c, split(rounding_sizes), split(sizes)) for c in self._written.conditions
        )
        return max(misses, default=0.0) if self.cost < math.inf else math.inf

    def _miss(
        self,
        constraint: cp.Constraint,
        rounding_sizes: Mapping[int, Array],
        sizes: Mapping[int, Array],
    ) -> float:
        values = self._values
        if isinstance(constraint, cp.PSD):
            matrix, spread = values.of(constraint.expr), values.sensitivity(constraint.expr, sizes)
            return _indefiniteness(dense(matrix), spread)
        if type(constraint) not in _EXCESS:
            sides = [cp.Constant(values.of(side)) for side in constraint.args]
            size = max(values.sensitivity(side, sizes).max() for side in constraint.args)
            return float(np.max(constraint.copy(sides).violation())) / (size or 1.0)
        expression = constraint.expr
        excess = _EXCESS[type(constraint)](dense(values.of(expression)))
        if (excess <= 0).all():
            return 0.0
        if not (excess < math.inf).all():
            return math.inf
        excess = excess - _ROUNDING * values.sensitivity(expression, rounding_sizes)
        if not (excess > 0).any():
            return 0.0
        # A miss is relative to the bound that was set, unless that is 0.
        size = values.sensitivity(expression, sizes)
        size = np.where(values.fixed_bulk(expression) > 0, values.bulk(expression, sizes), size)
        return float(np.max(excess * reciprocal(size), where=excess > 0, initial=0.0))


# By how much each kind of constraint is broken, given the value of its expression.
_EXCESS = {
    atoms.Equality: np.abs,
    atoms.Inequality: np.positive,
    cp.NonNeg: np.negative,
    cp.Zero: np.abs,
}


def _as_inequalities(constraint: cp.Constraint) -> list[cp.Constraint]:
    """The distance to a cone says little if its rows differ in units, so it is not used."""
    parts = constraint.args
    if type(constraint) is cp.SOC and parts[1].ndim in (1, 2):
        axis = constraint.axis if parts[1].ndim == 2 else None
        return [cp.vec(cp.norm2(parts[1], axis=axis), "F") <= cp.vec(parts[0], "F")]
    if type(constraint) is cp.ExpCone:
        x, y, z = parts
        return [x + cp.rel_entr(cp.pos(y), cp.pos(z)) <= 0, y >= 0, z >= 0]
    return [constraint]


def _indefiniteness(matrices: Array, sizes: Array) -> float:
    """Minus the least eigenvalue, with rows and columns in units that make the diagonal 1."""
    diagonals = np.diagonal(sizes, axis1=-2, axis2=-1)
    units = np.where(diagonals > 0, diagonals, sizes.max() or 1.0) ** -0.5
    scaled = (matrices + matrices.mT) / 2 * units[..., :, None] * units[..., None, :]
    return max(-float(np.linalg.eigvalsh(scaled).min()) - _ROUNDING * scaled.shape[-1], 0.0)
