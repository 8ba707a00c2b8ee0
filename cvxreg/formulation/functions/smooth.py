"""Differentiable functions: squares, Huber's loss and the log-loss."""

import math
from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property

import cvxpy as cp
import numpy as np
from scipy.special import expit, kl_div

from cvxreg.errors import InfeasibleError
from cvxreg.formulation.functions.base import ConvexSet, Function, diagonal_root
from cvxreg.formulation.functions.interval import Definite
from cvxreg.support.arrays import Array, Sparse


class Squares(Definite):
    """Σ vᵢ sᵢ²."""

    def value(self, s: Array) -> float:
        return float(s @ (s if self.unweighted else self.weights * s))

    def expression(self, s: cp.Expression) -> cp.Expression:
        return cp.sum_squares(self.weighted(s))

    def weighted(self, s: cp.Expression) -> cp.Expression:
        return s if self.unweighted else cp.multiply(np.sqrt(self.weights), s)

    @cached_property
    def dual_box(self) -> tuple[Array, Array]:
        limit = np.where(self.weights > 0, np.inf, 0.0)
        return -limit, limit

    def clip(self, u: Array) -> Array:
        return u if self.unweighted else super().clip(u)

    def gap(self, s: Array, u: Array, noise: Array) -> float:
        mismatch = s - u * (0.5 if self.unweighted else 0.5 * self.inverse_weights)
        return (math.sqrt(self.value(mismatch)) + math.sqrt(self.value(noise))) ** 2

    def dual_prox(self, x: Array, step: float) -> Array:
        return x * _damping(self.weights, step)

    def jacobian_root(self, x: Array, step: float) -> Sparse:
        return diagonal_root(_damping(self.weights, step))

    def rescaled(self, unit: Array, cost: float) -> Function:
        return Squares(self.weights * unit**2 / cost)


class Smooth(Function):
    """A loss that Newton's method can replace by weighted squares."""

    @abstractmethod
    def slopes(self, s: Array) -> Array:
        """The gradient."""

    @abstractmethod
    def curvatures(self, s: Array) -> tuple[Array, Array]:
        """The second derivatives, and those of the least parabolas that touch it from above."""


@dataclass(frozen=True, eq=False)
class Huber(Smooth, Definite):
    """Σ vᵢ ρ(sᵢ), with ρ(s) = s² up to |s| = delta and 2·delta·|s| − delta² beyond."""

    delta: float

    separable = False

    def value(self, s: Array) -> float:
        core = np.minimum(np.abs(s), self.delta)
        return float(self.weights @ (core * (2 * np.abs(s) - core)))

    def expression(self, s: cp.Expression) -> cp.Expression:
        return self.weights @ cp.huber(s, self.delta)

    def slopes(self, s: Array) -> Array:
        return np.asarray(2 * self.weights * np.clip(s, -self.delta, self.delta))

    def curvatures(self, s: Array) -> tuple[Array, Array]:
        above = 2 * self.weights * self.delta / np.maximum(np.abs(s), self.delta)
        return above * (np.abs(s) <= self.delta), above

    @cached_property
    def dual_box(self) -> tuple[Array, Array]:
        limit = 2 * self.delta * self.weights
        return -limit, limit

    def gap(self, s: Array, u: Array, noise: Array) -> float:
        core = np.clip(s, -self.delta, self.delta)
        half_slope = 0.5 * u * self.inverse_weights
        tail = np.abs(s - core) * np.abs(core - half_slope)
        return float(self.weights @ ((np.abs(core - half_slope) + noise) ** 2 + 2 * tail))

    def dual_prox(self, x: Array, step: float) -> Array:
        return self.clip(x * _damping(self.weights, step))

    def jacobian_root(self, x: Array, step: float) -> Sparse:
        damping = _damping(self.weights, step)
        return diagonal_root(damping * (np.abs(x * damping) < self.dual_box[1]))

    def rescaled(self, unit: Array, cost: float) -> Function:
        return Huber(self.weights * unit**2 / cost, self.delta / unit[0])


@dataclass(frozen=True, eq=False)
class Logistic(Smooth):
    """Σ vᵢ (log(1 + exp(sᵢ)) − yᵢ sᵢ), for labels y in {0, 1}."""

    labels: Array

    @cached_property
    def signs(self) -> Array:
        """Each row's loss is log(1 + exp(sign·s)), which keeps small losses accurate."""
        return np.where(self.labels, -1.0, 1.0)

    def value(self, s: Array) -> float:
        return float(self.weights @ np.logaddexp(0, self.signs * s))

    def expression(self, s: cp.Expression) -> cp.Expression:
        return self.weights @ cp.logistic(cp.multiply(self.signs, s))

    def slopes(self, s: Array) -> Array:
        return np.asarray(self.signs * self.weights * expit(self.signs * s))

    def curvatures(self, s: Array) -> tuple[Array, Array]:
        sizes = np.maximum(np.abs(s), 1e-8)
        return self.weights * expit(s) * expit(-s), self.weights * np.tanh(sizes / 2) / (2 * sizes)

    @cached_property
    def dual_box(self) -> tuple[Array, Array]:
        return -self.weights * self.labels, self.weights * (1 - self.labels)

    def gap(self, s: Array, u: Array, noise: Array) -> float:
        margin = self.signs * s
        miss = np.minimum(np.abs(u) * self.inverse_weights, 1)
        tiny = np.finfo(float).tiny
        divergence = kl_div(miss, expit(margin) + tiny) + kl_div(1 - miss, expit(-margin) + tiny)
        return float(self.weights @ np.abs(divergence))

    def allowance(self, u: Array, noise: Array) -> float:
        return float(self.weights @ (4 * noise) ** 2)

    def dual_prox(self, x: Array, step: float) -> Array:
        return np.asarray(self.signs * self.weights * expit(self._prox_margin(x, step)))

    def jacobian_root(self, x: Array, step: float) -> Sparse:
        margin = self._prox_margin(x, step)
        curvature = self.weights * expit(margin) * expit(-margin)
        return diagonal_root(curvature / (curvature + step))

    def row_units(self, sizes: Array) -> Array:
        return np.ones(len(sizes))  # log-odds have no unit to change

    def rescaled(self, unit: Array, cost: float) -> Function:
        return Logistic(self.weights / cost, self.labels)

    @property
    def lower_bound(self) -> float:
        return 0.0

    def zero_set(self) -> ConvexSet:
        raise InfeasibleError(
            "residual=0 cannot be met: the logistic loss is always positive.", ("residual=0",)
        )

    def falling_sides(self) -> Array:
        return np.where(self.weights > 0, -self.signs, 0.0)

    def _prox_margin(self, x: Array, step: float) -> Array:
        """Solve step·m + v·expit(m) = sign·x. From the inflection at 0, Newton is monotone."""
        target, margin = self.signs * x, np.zeros(len(x))
        for _ in range(100):
            miss = expit(margin)
            slope = step + self.weights * miss * (1 - miss)
            move = (target - step * margin - self.weights * miss) / slope
            margin += move
            if (np.abs(move) <= 1e-9 * (1 + np.abs(margin))).all():
                break
        return margin


def _damping(weights: Array, step: float) -> Array:
    return weights / (weights + 0.5 * step)
