"""What the certificate, the polish and the CVXPY translation need of a convex function."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import ClassVar

import cvxpy as cp
import numpy as np
from scipy import sparse

from cvxreg.errors import InputError
from cvxreg.support.arrays import EPS, Array, Sparse, reciprocal


@dataclass(frozen=True, eq=False)
class Function(ABC):
    """A closed convex function h of a vector s. Its conjugate h* takes a dual vector u.

    `weights` says how much each row counts; a row of weight 0 is ignored.
    """

    weights: Array

    # Whether `rescaled` takes a different unit for each row.
    separable: ClassVar[bool] = True
    # Whether the minimisers that it favours have exact zeros in s.
    sparsifies: ClassVar[bool] = False

    @abstractmethod
    def value(self, s: Array) -> float:
        """h(s)."""

    @abstractmethod
    def expression(self, s: cp.Expression) -> cp.Expression:
        """h(s) in CVXPY."""

    @abstractmethod
    def gap(self, s: Array, u: Array, noise: Array) -> float:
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
    def lower_bound(self) -> float:
        """A number that h is never below. A certificate assumes none that is not stated here."""
        return -math.inf

    def zero_set(self) -> "ConvexSet":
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
    @abstractmethod
    def dual_box(self) -> tuple[Array, Array]:
        """Lower and upper limits of the u at which h* is finite."""

    def clip(self, u: Array) -> Array:
        """The nearest vector at which h* is finite."""
        lower, upper = self.dual_box
        return np.minimum(np.maximum(u, lower), upper)

    def reach(self, u: Array) -> float:
        """The largest factor up to 1 that brings u to where h* is finite."""
        inside = self.clip(u)
        moved = inside != u
        return float((inside[moved] / u[moved]).min(initial=1.0))

    def gauge(self, u: Array) -> float:
        """For a norm: the least weight on it at which u is a valid dual."""
        far = 2.0**200
        u = u * (self.weights > 0)
        return 1 / (far * self.reach(far * u)) if u.any() else 0.0

    def allowance(self, u: Array, noise: Array) -> float:
        """The gap that rounding alone can leave at an optimum."""
        return abs(self.value(4 * noise) - self.value(0 * noise))

    def rounding(self, s: Array, noise: Array) -> float:
        """How far rounding can move the value."""
        value = self.value(s)
        return abs(self.value(s + np.copysign(noise, s)) - value) + EPS * abs(value)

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
        return bool((self.weights == 1).all())


class ConvexSet(Function):
    """A constraint, as the function that is 0 on a set and infinite outside it."""

    @abstractmethod
    def constraints(self, s: cp.Expression) -> list[cp.Constraint]:
        """Membership in CVXPY."""

    @abstractmethod
    def project(self, s: Array) -> Array:
        """The nearest point of the set."""

    def recession(self) -> "ConvexSet":
        """The directions in which a point can move for ever. A cone is its own."""
        return self

    @property
    def lower_bound(self) -> float:
        return 0.0

    def value(self, s: Array) -> float:
        return 0.0

    def expression(self, s: cp.Expression) -> cp.Expression:
        return cp.Constant(0.0)

    def allowance(self, u: Array, noise: Array) -> float:
        return float(4 * np.abs(u) @ noise)


def diagonal_root(slopes: Array) -> Sparse:
    """The square root of a diagonal derivative, without its zero rows."""
    kept = np.flatnonzero(slopes)
    entries = np.sqrt(slopes[kept], dtype=np.float64)
    return sparse.csr_array(
        (entries, kept, np.arange(len(kept) + 1)), shape=(len(kept), len(slopes))
    )
