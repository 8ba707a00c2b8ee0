"""The cones of CVXPY's cone programs, through which unrecognised terms are solved and checked.

Rows are in the order of SCS: consecutive blocks of `size` rows, one block a cone.

The projections follow Parikh and Boyd (2014) for the second-order and semidefinite cones, Friberg
(2023) for the exponential cone, and Hien (2015) for the power cone.
"""

import math
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import cvxpy as cp
import numpy as np
from scipy import sparse

from cvxreg.formulation.functions.base import ConvexSet, Function
from cvxreg.support.arrays import Array, Matrix, Scalar, Sparse, reciprocal, scale_rows
from cvxreg.support.caching import cached_property

# Central differences are most accurate near EPS^(1/3), with about nine good digits. The least
# spacing serves a block of zeros.
_RELATIVE_SPACING, _MIN_SPACING, _JACOBIAN_DIGITS = 1e-6, 1e-30, 9
# exp(r) and its square stay finite up to here.
_MAX_EXPONENT = 300
# Enough halvings to bring a bracket down to rounding.
_BISECTIONS = 64


@dataclass(frozen=True, eq=False)
class Cone(ConvexSet):
    size: int

    separable = False

    @abstractmethod
    def project_blocks(self, blocks: Array) -> Array:
        """Project each row onto the cone."""

    def project(self, s: Array) -> Array:
        return self.project_blocks(s.reshape(-1, self.size)).ravel()

    @cached_property
    def dual_box(self) -> tuple[Array, Array]:
        return -np.inf * self.weights, np.inf * self.weights

    def clip(self, u: Array) -> Array:
        return np.asarray(u - self.project(u))

    def gap(self, s: Array, u: Array, noise: Array) -> Scalar:
        return float(np.abs((s * u).reshape(-1, self.size).sum(axis=1)).sum())

    def dual_prox(self, x: Array, step: float) -> Array:
        return self.clip(x)

    def jacobian_root(self, x: Array, step: float) -> Sparse:
        """By central differences: Newton's method needs only a good derivative."""
        spacing = _RELATIVE_SPACING * self.largest(np.abs(x)) + _MIN_SPACING
        offsets = spacing * np.tile(np.eye(self.size), len(x) // self.size)
        ahead, behind = self.clip(np.ravel([x + offsets, x - offsets])).reshape(2, self.size, -1)
        jacobians = ((ahead - behind) / (2 * spacing)).T.reshape(-1, self.size, self.size)
        slopes, axes = np.linalg.eigh((jacobians + jacobians.mT) / 2)
        roots = np.sqrt(np.clip(slopes.round(_JACOBIAN_DIGITS), 0, 1))[:, :, None] * axes.mT
        count = np.arange(len(roots) + 1)
        return sparse.bsr_array((roots, count[:-1], count)).tocsr()

    def row_units(self, sizes: Array) -> Array:
        """A size of 0 is unknown. A block with too few known sizes gets units of 0."""
        return self.block_units(sizes.reshape(-1, self.size)).ravel()

    def block_units(self, sizes: Array) -> Array:
        """Units near these sizes in which the cone is the same set."""
        return self.largest(sizes.ravel()).reshape(sizes.shape)

    def largest(self, values: Array) -> Array:
        """For each row, the largest value in its block."""
        return np.repeat(values.reshape(-1, self.size).max(axis=1), self.size)

    @property
    def block_size(self) -> int:
        return self.size

    def rescaled(self, unit: Array, cost: float) -> Function:
        return self

    def _table(self, s: cp.Expression) -> cp.Expression:
        return cp.reshape(s, (-1, self.size), order="C")


class SecondOrderCone(Cone):
    """‖s[1:]‖₂ ≤ s[0]."""

    def compacted(self, is_zero: Array) -> tuple[Function, Array]:
        if self.size < len(is_zero):
            return super().compacted(is_zero)
        rows = np.flatnonzero(~is_zero | (np.arange(self.size) < 3))
        return type(self)(self.weights[rows], len(rows)), rows

    def constraints(self, s: cp.Expression) -> list[cp.Constraint]:
        return [cp.SOC(self._table(s)[:, 0], self._table(s)[:, 1:], axis=1)]

    def project_blocks(self, blocks: Array) -> Array:
        height = blocks[:, :1]
        radius = np.linalg.norm(blocks[:, 1:], axis=1, keepdims=True)
        middle = np.maximum(height + radius, 0) / 2
        boundary = np.hstack([middle, middle * reciprocal(radius) * blocks[:, 1:]])
        return np.where(radius <= height, blocks, boundary)

    def jacobian_root(self, x: Array, step: float) -> Sparse:
        blocks = x.reshape(-1, self.size)
        height = blocks[:, :1]
        radius = np.linalg.norm(blocks[:, 1:], axis=1, keepdims=True)
        between = np.abs(height) < radius
        tangent = np.where(between, (radius - height) * reciprocal(2 * radius), height < 0)
        root = np.repeat(np.sqrt(tangent), self.size)

        def onto_ray(sign: float) -> Sparse:
            rays = np.hstack([np.full_like(height, sign), blocks[:, 1:] * reciprocal(radius)])
            rows = np.arange(len(x))
            unit = sparse.csr_array(((between * rays).ravel(), (rows, rows // self.size)))
            unit.eliminate_zeros()
            return unit @ unit.T / 2

        outward = onto_ray(-1)
        return scale_rows(root, sparse.eye_array(len(x)) - outward - onto_ray(1)) + outward


class RotatedCone(SecondOrderCone):
    """‖s[2:]‖₂² ≤ 2·s[0]·s[1], with s[0] and s[1] non-negative.

    A square is this cone. As a plain second-order cone it has the rows s[0] ± s[1], in which the
    smaller of the two is lost if their units differ much.
    """

    def from_standard(self, rows: Matrix) -> Matrix:
        """The first two rows become their sum and their difference, and only then are scaled."""
        mixed, scales = self._rotation[0] @ rows, self._rotation[1]
        return scales * mixed if mixed.ndim == 1 else scale_rows(scales, mixed)

    def constraints(self, s: cp.Expression) -> list[cp.Constraint]:
        return super().constraints(scale_rows(*self._rotation[::-1]) @ s)

    def project(self, s: Array) -> Array:
        return np.asarray(self.from_standard(super().project(self.from_standard(s))))

    def jacobian_root(self, x: Array, step: float) -> Sparse:
        return self.from_standard(super().jacobian_root(self.from_standard(x), step).T).T

    @cached_property
    def _rotation(self) -> tuple[Sparse, Array]:
        corner = sparse.block_diag([np.array([[1, 1], [1, -1]]), sparse.eye_array(self.size - 2)])
        mixing = sparse.kron(sparse.eye_array(len(self.weights) // self.size), corner, "csr")
        return mixing, np.where(np.arange(len(self.weights)) % self.size < 2, math.sqrt(0.5), 1.0)

    def block_units(self, sizes: Array) -> Array:
        a, b, rest = _geometric_units(sizes[:, 0], sizes[:, 1], sizes[:, 2:].max(axis=1), 0.5)
        return np.column_stack([a, b, np.repeat(rest[:, None], self.size - 2, axis=1)])


class SemidefiniteCone(Cone):
    """A positive semidefinite matrix, as its triangle with off-diagonal entries times √2."""

    @cached_property
    def _layout(self) -> tuple[Array, Array]:
        """For each entry of the matrix, its row in the block and its factor."""
        side = math.isqrt(2 * self.size)
        position = np.zeros((side, side), dtype=int)
        position[np.triu_indices(side)] = np.arange(self.size)
        return np.maximum(position, position.T), np.where(np.eye(side), 1, math.sqrt(0.5))

    def constraints(self, s: cp.Expression) -> list[cp.Constraint]:
        position, factor = self._layout
        return [
            cp.multiply(factor, cp.reshape(s[start + position.ravel()], factor.shape, "C")) >> 0
            for start in range(0, s.size, self.size)
        ]

    def project_blocks(self, blocks: Array) -> Array:
        position, factor = self._layout
        values, vectors = np.linalg.eigh(blocks[:, position] * factor)
        nearest = (vectors * np.maximum(values, 0)[:, None, :]) @ vectors.mT / factor
        rows, columns = np.triu_indices(len(factor))
        return np.asarray(nearest[:, rows, columns])

    def block_units(self, sizes: Array) -> Array:
        matrices = sizes[:, self._layout[0]]
        diagonals = np.diagonal(matrices, axis1=1, axis2=2)
        # An unknown diagonal entry must be large enough for the entries beside it.
        implied = (matrices**2 * reciprocal(diagonals)[:, None, :]).max(axis=2)
        implied = np.where(implied > 0, implied, sizes.max(axis=1, keepdims=True))
        roots = np.sqrt(np.where(diagonals > 0, diagonals, implied))
        rows, columns = np.triu_indices(matrices.shape[1])
        return np.asarray(roots[:, rows] * roots[:, columns])


class ExponentialCone(Cone):
    """y·exp(x/y) ≤ z, for blocks (x, y, z)."""

    def constraints(self, s: cp.Expression) -> list[cp.Constraint]:
        return [cp.ExpCone(s[0::3], s[1::3], s[2::3])]

    def block_units(self, sizes: Array) -> Array:
        x, y, z = sizes.T
        y = np.where(y > 0, y, np.where(x > 0, x, z))
        return np.column_stack([y, y, np.where(z > 0, z, y)])

    def row_change(self, units: Array) -> Sparse:
        """z can have a unit of its own if x moves by the logarithm of the ratio."""
        first, y, z = np.arange(0, len(units), 3), units[1::3], units[2::3]
        shear = sparse.csr_array((np.log(y / z) / y, (first, first + 1)), (len(units),) * 2)
        return super().row_change(units) + shear

    def project_blocks(self, blocks: Array) -> Array:
        # A point splits along the orthogonal rays (r, 1, eʳ) of the cone and (1, 1 − r, −e⁻ʳ)
        # of its polar. The right r is the one at which both parts are non-negative.
        x, y, z = blocks.T
        with np.errstate(all="ignore"):
            low = np.clip(np.where(x > 0, 1 - y / x, -np.inf), -_MAX_EXPONENT, _MAX_EXPONENT)
            high = np.clip(np.where(y > 0, x / y, np.inf), -_MAX_EXPONENT, _MAX_EXPONENT)
            inside = (y > 0) & (y * np.exp(x / y) <= z)
            polar = (x > 0) & (x * np.exp(y / x - 1) <= -z)

        def height(r: Array) -> Array:
            parts = ((r - 1) * x + y) * np.exp(r) - (x - r * y) * np.exp(-r)
            return np.asarray(parts - (r * r - r + 1) * z)

        r = _bisect(height, low, high)
        small = np.exp(-np.abs(r))
        on_cone = _onto_rays(blocks, np.column_stack([r * small, small, np.ones_like(r)]))
        on_polar = _onto_rays(blocks, np.column_stack([small, (1 - r) * small, -np.ones_like(r)]))
        return np.select(
            [inside[:, None], polar[:, None], ((x <= 0) & (y <= 0))[:, None], (r > 0)[:, None]],
            [blocks, 0.0, np.column_stack([x, 0 * y, np.maximum(z, 0)]), on_cone],
            blocks - on_polar,
        )


@dataclass(frozen=True, eq=False)
class PowerCone(Cone):
    """xᵃ·y¹⁻ᵃ ≥ |z|, for blocks (x, y, z), with one exponent a for each."""

    exponents: Array

    def constraints(self, s: cp.Expression) -> list[cp.Constraint]:
        return [cp.PowCone3D(s[0::3], s[1::3], s[2::3], self.exponents)]

    def block_units(self, sizes: Array) -> Array:
        first, second, third = sizes.T
        return np.column_stack(_geometric_units(first, second, third, self.exponents))

    def project_blocks(self, blocks: Array) -> Array:
        (x, y, z), a = blocks.T, np.resize(self.exponents, len(blocks))

        def nearest_with(r: Array) -> tuple[Array, Array]:
            shift = 4 * r * (np.abs(z) - r)
            return _upper_root(x, a * shift), _upper_root(y, (1 - a) * shift)

        def excess(r: Array) -> Array:
            new_x, new_y = nearest_with(r)
            return np.asarray(r - new_x**a * new_y ** (1 - a))

        r = _bisect(excess, np.zeros_like(z), np.abs(z))
        return np.column_stack([*nearest_with(r), np.sign(z) * r])


def _geometric_units(x: Array, y: Array, z: Array, a: Array | float) -> tuple[Array, Array, Array]:
    """Units with xᵃ·y¹⁻ᵃ = z. Any two known sizes give the third."""
    x = np.where(x > 0, x, y * (z * reciprocal(y)) ** (1 / a))
    y = np.where(y > 0, y, x * (z * reciprocal(x)) ** (1 / (1 - a)))
    mean = x**a * y ** (1 - a)
    growth = np.maximum(z * reciprocal(mean), mean > 0)
    return growth * x, growth * y, growth * mean


def _upper_root(x: Array, shift: Array) -> Array:
    """(x + √(x² + push))/2, without cancellation where x is negative."""
    total = np.abs(x) + np.sqrt(x * x + shift)
    return np.where(x >= 0, total, shift * reciprocal(total)) / 2


def _bisect(rising: Callable[[Array], Array], low: Array, high: Array) -> Array:
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        above = rising(middle) > 0
        low, high = np.where(above, low, middle), np.where(above, middle, high)
    return high


def _onto_rays(points: Array, rays: Array) -> Array:
    lengths = np.maximum((points * rays).sum(axis=1), 0) / (rays * rays).sum(axis=1)
    return np.asarray(lengths[:, None] * rays)
