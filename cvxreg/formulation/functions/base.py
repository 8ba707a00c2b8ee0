"""A convex function, as what the certificate, the engines and CVXPY need of it."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, fields, replace
from typing import ClassVar

import cvxpy as cp
import numpy as np
from scipy import sparse

from cvxreg.errors import InputError
from cvxreg.support.arrays import EPS, Array, Matrix, Scalar, Sparse, reciprocal
from cvxreg.support.caching import cached_property

# A step or a factor that stands for infinity. It is a power of 2, so that scaling by it is exact.
HUGE = 2.0**200


@dataclass(frozen=True, eq=False)
class Function(ABC):
    """A closed convex function h of a vector s. Its conjugate h* takes a dual vector u.

    `weights` says how much each row counts; a row of weight 0 is ignored.
    """

    weights: Array

    # Whether it is a sum over rows, each of which can take a unit of its own.
    separable: ClassVar[bool] = True
    # Whether it has a kink at s = 0, so that minimisers have exact zeros there.
    sparsifies: ClassVar[bool] = False
    # Whether it is Σ weights·s², so that its dual is a residual.
    is_quadratic: ClassVar[bool] = False
    # Whether it is a constraint.
    is_set: ClassVar[bool] = False
    # Whether s and u may be stacks of vectors, one a row, so that a path is certified at once.
    takes_stacks: ClassVar[bool] = False
    # A number that h is never below. A certificate assumes none that is not stated here.
    lower_bound: ClassVar[float] = -math.inf

    @abstractmethod
    def value(self, s: Array) -> Scalar:
        """h(s)."""

    @abstractmethod
    def expression(self, s: cp.Expression) -> cp.Expression:
        """h(s) in CVXPY."""

    @abstractmethod
    def gap(self, s: Array, u: Array, noise: Array) -> Scalar:
        """h(s) + h*(u) − u·s as a sum of non-negative parts; s is known to within `noise`."""

    @abstractmethod
    def dual_prox(self, x: Array, step: float) -> Array:
        """The u that minimises h*(u) + ‖u − x‖²/(2·step)."""

    @abstractmethod
    def jacobian_root(self, x: Array, step: float) -> Sparse:
        """A matrix B such that BᵀB is the derivative of `dual_prox` at x."""

    @abstractmethod
    def rescaled(self, unit: Array, cost: float) -> "Function":
        """The function s ↦ h(unit·s)/cost."""

    @property
    @abstractmethod
    def dual_box(self) -> tuple[Array, Array]:
        """Lower and upper limits of the u at which h* is finite: the extreme slopes of h."""

    @property
    def limits(self) -> tuple[Array, Array]:
        """Lower and upper limits of the s at which h is finite."""
        return np.full(len(self.weights), -math.inf), np.full(len(self.weights), math.inf)

    def constraints(self, s: cp.Expression) -> list[cp.Constraint]:
        """Where h is finite, in CVXPY."""
        return []

    def project(self, s: Array) -> Array:
        """The nearest point at which h is finite."""
        return s

    def zero_set(self) -> "Function":
        """The set on which h ≤ 0, which is what a level of t = 0 or residual = 0 asks for."""
        raise InputError(
            f"A level of 0 is not defined for {type(self).__name__}. Pass a positive level, or "
            "give the class a zero_set method."
        )

    def falling_sides(self) -> Array | None:
        """If h falls for ever towards a limit that it never reaches: the sign of s, row by row."""
        return None

    def subset(self, rows: Array) -> "Function":
        """The function of these rows alone."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return replace(
            self, **{name: v[rows] for name, v in values.items() if isinstance(v, np.ndarray)}
        )

    @property
    def block_size(self) -> int:
        """The side of the dense blocks in the derivative of its prox, where those can be large."""
        return 1

    def compacted(self, is_zero: Array) -> tuple["Function", Array]:
        """Itself without the rows that are always 0 and do not matter, and the rows left."""
        return self, np.arange(len(is_zero))

    def clip(self, u: Array) -> Array:
        """The nearest vector at which h* is finite."""
        lower, upper = self.dual_box
        return np.minimum(np.maximum(u, lower), upper)

    def subgradient(self, s: Array, u: Array) -> Array:
        """The subgradient at s that is nearest to u. Away from 0, this default takes u on trust."""
        return np.where(s == 0, self.dual_prox(u, HUGE), self.clip(u))

    def shrinkage(self, u: Array) -> Scalar:
        """The largest factor up to 1 that brings u to where h* is finite."""
        return _least_ratio(self.clip(u), u)

    def gauge(self, u: Array) -> float:
        """The least weight on h at which u is a subgradient at 0."""
        u = HUGE * u * (self.weights > 0)
        ratio = _least_ratio(self.subgradient(0 * u, u), u, where_equal=math.inf)
        return float(1 / (HUGE * ratio)) if ratio else math.inf

    def allowance(self, u: Array, noise: Array) -> Scalar:
        """The gap that rounding alone can leave at an optimum."""
        return abs(self.value(4 * noise) - self.value(0 * noise))

    def rounding(self, s: Array, noise: Array) -> Scalar:
        """How far rounding can move the value."""
        value = self.value(s)
        return abs(self.value(s + np.copysign(noise, s)) - value) + EPS * abs(value)

    def dual_norm(self, u: Array) -> Scalar:
        """The norm that pairs with weighted column norms to bound the size of Aᵀu."""
        return np.sqrt(np.vecdot(u, u if self.unweighted else u * self.inverse_weights))

    def row_units(self, sizes: Array) -> Array:
        """The units for `rescaled` that come closest to the natural size of each row."""
        return sizes if self.separable else np.full(len(sizes), sizes.max())

    def row_change(self, units: Array) -> Sparse:
        """The matrix that takes s to the argument of `rescaled`. That of 1/units is its inverse."""
        return sparse.diags_array(1 / units, format="csr")

    @cached_property
    def inverse_weights(self) -> Array:
        return reciprocal(self.weights)

    @cached_property
    def unweighted(self) -> bool:
        return not np.count_nonzero(self.weights != 1)


class ConvexSet(Function):
    """A constraint, as the function that is 0 on a set and infinite outside it."""

    is_set, lower_bound = True, 0.0

    def from_standard(self, rows: Matrix) -> Matrix:
        """Its own rows, from those of a solver's standard cone. The map is its own inverse."""
        return rows

    def value(self, s: Array) -> Scalar:
        return 0.0

    def expression(self, s: cp.Expression) -> cp.Expression:
        return cp.Constant(0.0)

    def allowance(self, u: Array, noise: Array) -> Scalar:
        return 4 * np.vecdot(np.abs(u), noise)


def diagonal_root(slopes: Array) -> Sparse:
    """The square root of a diagonal derivative, without its zero rows."""
    kept = np.flatnonzero(slopes)
    entries = np.sqrt(slopes[kept], dtype=np.float64)
    return sparse.csr_array(
        (entries, kept, np.arange(len(kept) + 1)), shape=(len(kept), len(slopes))
    )


def _least_ratio(inside: Array, u: Array, where_equal: float = 1.0) -> Scalar:
    ratios = np.divide(inside, u, out=np.full(u.shape, where_equal), where=inside != u)
    return ratios.min(axis=-1, initial=where_equal)
