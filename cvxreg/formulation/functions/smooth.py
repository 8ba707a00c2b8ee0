"""Differentiable functions: squares, Huber's loss and the log-loss."""

from abc import abstractmethod
from dataclasses import dataclass, replace

import cvxpy as cp
import numpy as np

from cvxreg.errors import InfeasibleError
from cvxreg.formulation.functions.base import Function, diagonal_root
from cvxreg.formulation.functions.interval import Definite
from cvxreg.support.arrays import EPS, Array, Scalar, Sparse
from cvxreg.support.caching import cached_property

_PROX_STEPS = 200
_LARGEST_EXPONENT = 700.0


class Smooth(Function):
    """A sum over rows with first and second derivatives. Its prox follows from those."""

    @abstractmethod
    def slopes(self, s: Array) -> Array:
        """The first derivatives."""

    @abstractmethod
    def curvatures(self, s: Array) -> Array:
        """The second derivatives."""

    def subgradient(self, s: Array, u: Array) -> Array:
        return self.slopes(s)

    def dual_prox(self, x: Array, step: float) -> Array:
        return self.slopes(self._prox(x, step))

    def jacobian_root(self, x: Array, step: float) -> Sparse:
        curvatures = self.curvatures(self._prox(x, step))
        return diagonal_root(curvatures / (curvatures + step))

    def allowance(self, u: Array, noise: Array) -> Scalar:
        return np.vecdot(self.curvatures(0 * noise), 8 * noise**2)

    def row_units(self, sizes: Array) -> Array:
        """By default its argument has no unit to change, as log-odds have none."""
        return np.ones(len(sizes))

    def rescaled(self, unit: Array, cost: float) -> Function:
        return replace(self, weights=self.weights / cost)

    def _prox(self, x: Array, step: float) -> Array:
        """The root of step·s + slopes(s) = x, by Newton's method kept within a bracket."""
        s = np.zeros(len(x))
        far = (x - self.slopes(s)) / step
        low, high = np.minimum(far, 0), np.maximum(far, 0)
        with np.errstate(all="ignore"):
            for _ in range(_PROX_STEPS):
                excess = step * s + self.slopes(s) - x
                low, high = np.where(excess < 0, s, low), np.where(excess < 0, high, s)
                new = s - excess / (step + self.curvatures(s))
                new = np.where((low <= new) & (new <= high), new, (low + high) / 2)
                s, move = new, new - s
                # Convergence is quadratic, so a move of √ε leaves rounding.
                if (np.abs(move) <= EPS**0.5 / 16 * (1 + np.abs(s))).all():
                    break
        return s


class Squares(Definite, Smooth):
    """Σ vᵢ sᵢ²."""

    is_quadratic = takes_stacks = True

    def value(self, s: Array) -> Scalar:
        return np.vecdot(s, s if self.unweighted else self.weights * s)

    def expression(self, s: cp.Expression) -> cp.Expression:
        if np.ptp(self.weights):
            return cp.sum_squares(cp.multiply(np.sqrt(self.weights), s))
        return cp.sum_squares(s) if self.unweighted else self.weights[0] * cp.sum_squares(s)

    def slopes(self, s: Array) -> Array:
        return np.asarray(2 * self.weights * s)

    def curvatures(self, s: Array) -> Array:
        return np.broadcast_to(2 * self.weights, s.shape)

    @cached_property
    def dual_box(self) -> tuple[Array, Array]:
        limit = np.where(self.weights > 0, np.inf, 0.0)
        return -limit, limit

    def clip(self, u: Array) -> Array:
        return u if self.unweighted else super().clip(u)

    def gap(self, s: Array, u: Array, noise: Array) -> Scalar:
        mismatch = s - u * (0.5 if self.unweighted else 0.5 * self.inverse_weights)
        return (self.value(mismatch) ** 0.5 + self.value(noise) ** 0.5) ** 2

    def row_units(self, sizes: Array) -> Array:
        return sizes

    def rescaled(self, unit: Array, cost: float) -> Function:
        return Squares(self.weights * unit**2 / cost)

    def _prox(self, x: Array, step: float) -> Array:
        return np.asarray(x / (step + 2 * self.weights))


@dataclass(frozen=True, eq=False)
class Huber(Definite, Smooth):
    """Σ vᵢ ρ(sᵢ), with ρ(s) = s² up to |s| = delta and 2·delta·|s| − delta² beyond."""

    delta: float

    takes_stacks = True

    def value(self, s: Array) -> Scalar:
        core = np.minimum(np.abs(s), self.delta)
        return (core * (2 * np.abs(s) - core)) @ self.weights

    def expression(self, s: cp.Expression) -> cp.Expression:
        return self.weights @ cp.huber(s, self.delta)

    def slopes(self, s: Array) -> Array:
        return self.clip(2 * self.weights * s)

    def curvatures(self, s: Array) -> Array:
        return np.asarray(2 * self.weights * (np.abs(s) <= self.delta))

    @cached_property
    def dual_box(self) -> tuple[Array, Array]:
        limit = 2 * self.delta * self.weights
        return -limit, limit

    def gap(self, s: Array, u: Array, noise: Array) -> Scalar:
        core = np.minimum(np.maximum(s, -self.delta), self.delta)
        mismatch = np.abs(core - 0.5 * u * self.inverse_weights)
        return ((mismatch + noise) ** 2 + 2 * np.abs(s - core) * mismatch) @ self.weights

    def row_units(self, sizes: Array) -> Array:
        return np.full(len(sizes), sizes.max())

    def rescaled(self, unit: Array, cost: float) -> Function:
        return Huber(self.weights * unit**2 / cost, self.delta / unit[0])

    def _prox(self, x: Array, step: float) -> Array:
        inner = x / (step + 2 * self.weights)
        outer = (x - self.slopes(inner)) / step
        return np.asarray(np.where(np.abs(inner) <= self.delta, inner, outer))


@dataclass(frozen=True, eq=False)
class Logistic(Smooth):
    """Σ vᵢ (log(1 + exp(sᵢ)) − yᵢ sᵢ), for labels y in {0, 1}."""

    labels: Array

    lower_bound, takes_stacks = 0.0, True

    @cached_property
    def signs(self) -> Array:
        """Each row's loss is log(1 + exp(sign·s)), which keeps small losses accurate."""
        return np.where(self.labels, -1.0, 1.0)

    def value(self, s: Array) -> Scalar:
        return (np.maximum(self.signs * s, 0) + np.log1p(np.exp(-np.abs(s)))) @ self.weights

    def expression(self, s: cp.Expression) -> cp.Expression:
        return self.weights @ cp.logistic(cp.multiply(self.signs, s))

    def slopes(self, s: Array) -> Array:
        return np.asarray(self._signed_weights * _sigmoid(self.signs * s))

    def curvatures(self, s: Array) -> Array:
        odds = np.exp(-np.abs(s))
        return np.asarray(self.weights * odds / (1 + odds) ** 2)

    @cached_property
    def dual_box(self) -> tuple[Array, Array]:
        return -self.weights * self.labels, self.weights * (1 - self.labels)

    def gap(self, s: Array, u: Array, noise: Array) -> Scalar:
        """The Kullback-Leibler divergence between the chances of error that u and s stand for."""
        margin, claimed = self.signs * s, np.minimum(np.abs(u) * self.inverse_weights, 1)
        of_error, of_success = _sigmoid(margin), _sigmoid(-margin)
        # The smaller of the two chances gives the claim's excess to full precision.
        excess = np.where(margin < 0, claimed - of_error, of_success - (1 - claimed))
        wrong = _divergence(claimed, of_error, excess)
        right = _divergence(1 - claimed, of_success, -excess)
        # The sigmoid stops short of underflow. Past that point the divergence is linear.
        beyond = np.maximum(np.abs(margin) - _LARGEST_EXPONENT, 0)
        slopes = np.where(margin > 0, 1 - claimed, claimed)
        return (np.abs(wrong + right) + beyond * slopes) @ self.weights

    def zero_set(self) -> Function:
        raise InfeasibleError(
            "residual=0 cannot be met: the logistic loss is always positive.", ("residual=0",)
        )

    def falling_sides(self) -> Array:
        return np.where(self.weights > 0, -self.signs, 0.0)

    @cached_property
    def _signed_weights(self) -> Array:
        return self.signs * self.weights


def _sigmoid(margin: Array) -> Array:
    """NumPy's vectorised exponential makes this several times as fast as SciPy's expit."""
    return np.asarray(1 / (1 + np.exp(np.minimum(-margin, _LARGEST_EXPONENT))))


def _divergence(p: Array, q: Array, excess: Array) -> Array:
    """p·log(p/q) − excess, where excess is p − q."""
    return np.asarray(p * np.log1p(np.maximum(excess / q, EPS - 1)) - excess)
