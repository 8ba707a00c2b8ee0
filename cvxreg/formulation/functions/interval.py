"""Bounds on each row: equalities, inequalities and boxes."""

from dataclasses import dataclass

import cvxpy as cp
import numpy as np

from cvxreg.formulation.functions.base import ConvexSet, Function, diagonal_root
from cvxreg.support.arrays import Array, Scalar, Sparse
from cvxreg.support.caching import cached_property


class Definite(Function):
    """A function that is 0 at s = 0, and positive wherever a row that counts is not 0."""

    lower_bound = 0.0

    def zero_set(self) -> Function:
        return Interval.zero(self.weights)

    def allowance(self, u: Array, noise: Array) -> Scalar:
        return self.value(4 * noise)


@dataclass(frozen=True, eq=False)
class Interval(ConvexSet):
    """lower ≤ s ≤ upper, with infinite limits where a side is open."""

    lower: Array
    upper: Array

    takes_stacks = True

    @classmethod
    def zero(cls, weights: Array) -> "Interval":
        """s = 0 on the rows that count."""
        limit = np.where(weights > 0, 0.0, np.inf)
        return cls(weights, -limit, limit)

    @property
    def limits(self) -> tuple[Array, Array]:
        return self.lower, self.upper

    def constraints(self, s: cp.Expression) -> list[cp.Constraint]:
        fixed = self.lower == self.upper
        above = np.isfinite(self.lower) & ~fixed
        below = np.isfinite(self.upper) & ~fixed
        return [
            *([s[fixed] == self.lower[fixed]] if fixed.any() else []),
            *([s[above] >= self.lower[above]] if above.any() else []),
            *([s[below] <= self.upper[below]] if below.any() else []),
        ]

    def project(self, s: Array) -> Array:
        return np.minimum(np.maximum(s, self.lower), self.upper)

    @cached_property
    def dual_box(self) -> tuple[Array, Array]:
        return (
            np.where(np.isfinite(self.lower), -np.inf, 0.0),
            np.where(np.isfinite(self.upper), np.inf, 0.0),
        )

    def gap(self, s: Array, u: Array, noise: Array) -> Scalar:
        pressed = np.where(u > 0, self.upper, np.where(u < 0, self.lower, s))
        return np.vecdot(np.abs(u), np.abs(pressed - s))

    def subgradient(self, s: Array, u: Array) -> Array:
        return np.where(np.where(u > 0, s >= self.upper, s <= self.lower), u, 0.0)

    def dual_prox(self, x: Array, step: float) -> Array:
        return np.asarray(x - np.clip(x, step * self.lower, step * self.upper))

    def jacobian_root(self, x: Array, step: float) -> Sparse:
        return diagonal_root((x <= step * self.lower) | (x >= step * self.upper))

    def rescaled(self, unit: Array, cost: float) -> Function:
        return Interval(self.weights * unit**2, self.lower / unit, self.upper / unit)
