"""Functions with a kink at 0: the L1 norm, its tilted form and the norm of groups."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import cvxpy as cp
import numpy as np
from scipy import sparse

from cvxreg.formulation.functions.base import Function, diagonal_root
from cvxreg.formulation.functions.interval import Definite
from cvxreg.support.arrays import Array, Sparse, reciprocal


class Absolute(Definite):
    """Σ fᵢ |sᵢ|."""

    sparsifies = True

    def value(self, s: Array) -> float:
        return float(self.weights @ np.abs(s))

    def expression(self, s: cp.Expression) -> cp.Expression:
        return cp.norm1(s if self.unweighted else cp.multiply(self.weights, s))

    @cached_property
    def dual_box(self) -> tuple[Array, Array]:
        return -self.weights, self.weights

    def gap(self, s: Array, u: Array, noise: Array) -> float:
        lower, upper = self.dual_box
        return float((np.where(s > 0, upper, lower) - u) @ s)

    def dual_prox(self, x: Array, step: float) -> Array:
        return self.clip(x)

    def jacobian_root(self, x: Array, step: float) -> Sparse:
        return diagonal_root((self.clip(x) == x) & (self.weights > 0))

    def rescaled(self, unit: Array, cost: float) -> Function:
        return replace(self, weights=self.weights * unit / cost)


@dataclass(frozen=True, eq=False)
class Quantile(Absolute):
    """Σ vᵢ max((1 − tau)·sᵢ, −tau·sᵢ), the pinball loss of s = prediction − y."""

    tau: float | Array

    def value(self, s: Array) -> float:
        return float(self.weights @ np.maximum((1 - self.tau) * s, -self.tau * s))

    def expression(self, s: cp.Expression) -> cp.Expression:
        return self.weights @ cp.pos(s) - (self.tau * self.weights) @ s

    @cached_property
    def dual_box(self) -> tuple[Array, Array]:
        return -self.tau * self.weights, (1 - self.tau) * self.weights

    def allowance(self, u: Array, noise: Array) -> float:
        return float(4 * self.weights @ noise)


class Linear(Absolute):
    """Σ vᵢ sᵢ: equal slopes on both sides of 0."""

    sparsifies = False

    @property
    def lower_bound(self) -> float:
        return -math.inf

    def value(self, s: Array) -> float:
        return float(self.weights @ s)

    def expression(self, s: cp.Expression) -> cp.Expression:
        return self.weights @ s

    @cached_property
    def dual_box(self) -> tuple[Array, Array]:
        return self.weights, self.weights

    def jacobian_root(self, x: Array, step: float) -> Sparse:
        return diagonal_root(np.zeros(len(x)))


@dataclass(frozen=True, eq=False)
class Slopes(Absolute):
    """Σ vᵢ max(lowerᵢ·sᵢ, upperᵢ·sᵢ), for any slopes with lower ≤ upper."""

    lower: Array
    upper: Array

    sparsifies = False

    @property
    def lower_bound(self) -> float:
        return 0.0 if (self.lower <= 0).all() and (self.upper >= 0).all() else -math.inf

    def value(self, s: Array) -> float:
        return float(self.weights @ np.maximum(self.lower * s, self.upper * s))

    def expression(self, s: cp.Expression) -> cp.Expression:
        lower, upper = self.dual_box
        return lower @ s + (upper - lower) @ cp.pos(s)

    @cached_property
    def dual_box(self) -> tuple[Array, Array]:
        return self.weights * self.lower, self.weights * self.upper


@dataclass(frozen=True, eq=False)
class GroupNorm(Definite):
    """Σ f_g ‖s_g‖₂. `groups` numbers each row's group from 0; each row has its group's weight."""

    groups: Array

    separable = False
    sparsifies = True

    def norms(self, s: Array) -> Array:
        """For each row, the norm of its group."""
        return np.sqrt(np.bincount(self.groups, s * s))[self.groups]

    @cached_property
    def shares(self) -> Array:
        """Summing rows with these shares counts each group once."""
        return 1 / np.bincount(self.groups)[self.groups]

    def value(self, s: Array) -> float:
        return float((self.weights * self.shares) @ self.norms(s))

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

    def gap(self, s: Array, u: Array, noise: Array) -> float:
        parts = self.weights * self.shares * self.norms(s) - u * s
        return float(np.abs(np.bincount(self.groups, parts)).sum())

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
