"""Functions with a kink at 0: piecewise linear ones, and the norm of groups."""

from dataclasses import dataclass, replace

import cvxpy as cp
import numpy as np
from scipy import sparse

from cvxreg.formulation.functions.base import Function, diagonal_root
from cvxreg.formulation.functions.interval import Definite
from cvxreg.support.arrays import Array, Scalar, Sparse, reciprocal
from cvxreg.support.caching import cached_property


class PiecewiseLinear(Function):
    """Σ max(lowerᵢ·sᵢ, upperᵢ·sᵢ). `dual_box` gives the two slopes, with the weights taken in."""

    takes_stacks = True

    def value(self, s: Array) -> Scalar:
        lower, upper = self.dual_box
        return np.vecdot(np.where(s > 0, upper, lower), s)

    def expression(self, s: cp.Expression) -> cp.Expression:
        lower, upper = self.dual_box
        return lower @ s + (upper - lower) @ cp.pos(s) if (upper > lower).any() else lower @ s

    def gap(self, s: Array, u: Array, noise: Array) -> Scalar:
        lower, upper = self.dual_box
        return np.vecdot(np.where(s > 0, upper, lower) - u, s)

    def subgradient(self, s: Array, u: Array) -> Array:
        lower, upper = self.dual_box
        least, most = np.where(s > 0, upper, lower), np.where(s < 0, lower, upper)
        return np.minimum(np.maximum(u, least), most)

    def dual_prox(self, x: Array, step: float) -> Array:
        return self.clip(x)

    def jacobian_root(self, x: Array, step: float) -> Sparse:
        return diagonal_root((self.clip(x) == x) & np.less(*self.dual_box))

    def rescaled(self, unit: Array, cost: float) -> Function:
        return replace(self, weights=self.weights * unit / cost)

    def allowance(self, u: Array, noise: Array) -> Scalar:
        lower, upper = self.dual_box
        return noise @ (4 * np.maximum(upper, -lower))


class Absolute(Definite, PiecewiseLinear):
    """Σ fᵢ |sᵢ|."""

    sparsifies = True

    @cached_property
    def dual_box(self) -> tuple[Array, Array]:
        return -self.weights, self.weights

    def value(self, s: Array) -> Scalar:
        return np.abs(s) @ self.weights

    def expression(self, s: cp.Expression) -> cp.Expression:
        return cp.norm1(s if self.unweighted else cp.multiply(self.weights, s))


@dataclass(frozen=True, eq=False)
class Quantile(PiecewiseLinear, Definite):
    """Σ vᵢ max((1 − tau)·sᵢ, −tau·sᵢ), the pinball loss of s = prediction − y."""

    tau: float

    sparsifies = True

    @cached_property
    def dual_box(self) -> tuple[Array, Array]:
        return -self.tau * self.weights, (1 - self.tau) * self.weights


class Linear(PiecewiseLinear):
    """Σ vᵢ sᵢ."""

    @cached_property
    def dual_box(self) -> tuple[Array, Array]:
        return self.weights, self.weights


@dataclass(frozen=True, eq=False)
class Slopes(PiecewiseLinear):
    """Σ vᵢ max(lowerᵢ·sᵢ, upperᵢ·sᵢ), for any slopes with lower ≤ upper."""

    lower: Array
    upper: Array

    @cached_property
    def dual_box(self) -> tuple[Array, Array]:
        return self.weights * self.lower, self.weights * self.upper


@dataclass(frozen=True, eq=False)
class GroupNorm(Definite):
    """Σ f_g ‖s_g‖₂. `groups` has a whole number for each row; each row has its group's weight."""

    groups: Array

    separable, sparsifies, takes_stacks = False, True, True

    def sums(self, values: Array) -> Array:
        """For each row, the sum over its group."""
        order, starts, members = self._layout
        return np.asarray(np.add.reduceat(values[..., order], starts, axis=-1)[..., members])

    def norms(self, s: Array) -> Array:
        """For each row, the norm of its group."""
        return np.sqrt(self.sums(s * s))

    @cached_property
    def shares(self) -> Array:
        """Summing rows with these shares counts each group once."""
        return 1 / self.sums(np.ones(len(self.groups)))

    def value(self, s: Array) -> Scalar:
        return self.norms(s) @ (self.weights * self.shares)

    def expression(self, s: cp.Expression) -> cp.Expression:
        # Groups of one size go into one atom: CVXPY's cost grows with the number of atoms.
        order = np.argsort(self.groups, kind="stable")
        sizes = np.bincount(self.groups)[self.groups[order]]
        total = cp.Constant(0.0)
        for size in np.unique(sizes):
            rows = order[sizes == size]
            table = cp.reshape(s[rows], (len(rows) // size, size), order="C")
            total += self.weights[rows[::size]] @ cp.norm(table, 2, axis=1)
        return total

    @cached_property
    def dual_box(self) -> tuple[Array, Array]:
        return -self.weights, self.weights

    def clip(self, u: Array) -> Array:
        return np.asarray(u * np.minimum(1, self.weights * reciprocal(self.norms(u))))

    def subgradient(self, s: Array, u: Array) -> Array:
        norms = self.norms(s)
        return np.where(norms > 0, self.weights * s * reciprocal(norms), self.clip(u))

    def gap(self, s: Array, u: Array, noise: Array) -> Scalar:
        return np.abs(self.weights * self.norms(s) - self.sums(u * s)) @ self.shares

    def dual_prox(self, x: Array, step: float) -> Array:
        return self.clip(x)

    def jacobian_root(self, x: Array, step: float) -> Sparse:
        norms = self.norms(x)
        outside = norms > self.weights
        shrink = np.where(outside, self.weights * reciprocal(norms), self.weights > 0)
        directions = sparse.csr_array(
            (outside * x * reciprocal(norms), (np.arange(len(x)), self.groups))
        )
        return diagonal_root(shrink) @ (sparse.eye_array(len(x)) - directions @ directions.T)

    def row_units(self, sizes: Array) -> Array:
        return self.norms(sizes)

    def rescaled(self, unit: Array, cost: float) -> Function:
        return GroupNorm(self.weights * unit / cost, self.groups)

    @cached_property
    def _layout(self) -> tuple[Array | slice, Array, Array]:
        """The order that makes groups contiguous, where each starts, and each row's group."""
        _, members, sizes = np.unique(self.groups, return_inverse=True, return_counts=True)
        is_sorted = (np.diff(members) >= 0).all()
        order = slice(None) if is_sorted else np.argsort(members, kind="stable")
        return order, np.cumsum(sizes) - sizes, members
