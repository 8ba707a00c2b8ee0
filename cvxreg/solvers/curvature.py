"""A smooth loss as a sequence of weighted squares: the model behind a proximal Newton method
(Lee, Sun and Saunders, 2014).

A step solves the model exactly, so the model's slopes are a dual point that is stationary, and
whose gap is of second order in the step. The curvature may therefore be stale.
"""

import math

import numpy as np
from scipy.optimize import brentq

from cvxreg.formulation.functions import Smooth
from cvxreg.formulation.functions.base import HUGE
from cvxreg.formulation.term import Term
from cvxreg.solvers.levels import StalledError
from cvxreg.support.arrays import EPS, Array, reciprocal

# Where the loss is flat, a share of a secant's curvature stands in, as in Levenberg and Marquardt.
_FIRST_DAMPING, _LEAST_DAMPING = 1e-2, 1e-7
# A step descends if the loss curves less than twice as much as the model. This leaves a margin.
_MOST_CURVATURE = 1.6
# A step that leaves more than this share of its own size to correct calls for a new curvature.
_SLOW = 0.25**2
# Below this relative gap, a step that gains nothing has reached rounding.
_ROUNDING = 1e-15
_SHORTEST_STEP = 1e-12
# A curvature below this share of the largest counts as 0, since its inverse could overflow.
_NEGLIGIBLE = 1e-100
# Past this many log-odds, the slope of the logistic loss is below rounding.
_FAR_INTERCEPT = 40


class LossModel:
    """About `image`, the loss is slopes·d + Σ curvature·d²."""

    def __init__(self, loss: Term, image: Array) -> None:
        self.function: Smooth = loss.function  # type: ignore[assignment]
        self.image, self.slopes = image, self.function.slopes(image)
        self.is_stale, self._damping, self._gap = True, _FIRST_DAMPING, math.inf
        self._is_aimed = False

    @property
    def is_far(self) -> bool:
        """Whether the last step had to be cut short."""
        return self._gap == math.inf

    def refresh(self) -> None:
        exact = self.function.curvatures(self.image)
        sizes = np.abs(self.function.slopes(self.image))
        distances = np.abs(self.image)
        scale = sizes.sum() / exact.sum() if exact.any() else distances.mean()
        secants = sizes * reciprocal(distances + min(scale, max(distances.max(), 1.0)))
        self.curvature = 0.5 * np.maximum(exact, self._damping * secants)
        self.curvature[self.curvature < _NEGLIGIBLE * self.curvature.max()] = 0
        self._inverse_curvature = reciprocal(self.curvature)
        self.is_stale, self._damping = False, max(0.1 * self._damping, _LEAST_DAMPING)

    def aim_at(self, guess: Array) -> None:
        """Take the slopes from a guess of the next image, so that the model is right there."""
        self.slopes = self.function.slopes(guess) + 2 * self.curvature * (self.image - guess)
        self._is_aimed = True

    def advance(self, move: Array, is_forced: bool = False) -> float:
        """Go along the move as far as the model can be trusted, and return that share of it."""
        change, length = self.curvature * move, 1.0
        is_aimed, self._is_aimed = self._is_aimed, False
        self._size, self._previous_gap = float(change @ move), self._gap
        self.dual = self.slopes + 2 * change
        while True:
            image = self.image + length * move
            slopes = self.function.slopes(image)
            rise = float((slopes - self.slopes) @ move)
            rounding = 8 * EPS * float(np.abs(slopes) @ np.abs(move))
            if is_forced or rise <= 2 * _MOST_CURVATURE * self._size + rounding:
                break
            if is_aimed:  # its slopes were a guess, so no part of the move is sure to descend
                self.slopes, self._gap, self.is_stale = (
                    self.function.slopes(self.image),
                    math.inf,
                    True,
                )
                return 0.0
            length *= min(max(2 * self._size / rise, 0.1), 0.7) if math.isfinite(rise) else 0.1
            if length < _SHORTEST_STEP:
                raise StalledError
        self.image, self.slopes, self._gap = image, slopes, math.inf
        if length < 1:
            self.is_stale, self._damping = True, min(100 * self._damping / length, 1.0)
        else:
            self._gap = 0.25 * float((slopes - self.dual) ** 2 @ self._inverse_curvature)
            self.is_stale = self._gap > _SLOW * self._size
        return length

    def is_converged(self, tol: float, objective: float) -> bool:
        """Whether the last step's dual proves its image to this relative gap, or to rounding."""
        is_rounding = 0.25 * self._previous_gap <= self._gap <= _ROUNDING * objective
        if not (self._gap <= tol * objective or is_rounding):
            return False
        # Where the loss is straight, an error in the slope costs more than its square.
        shrinkage = self.function.shrinkage(self.dual)
        gap = self.function.gap(self.image, shrinkage * self.dual, 0 * self.image)
        if gap + (1 - shrinkage) * objective <= max(tol, 1000 * _ROUNDING) * objective:
            self._gap = math.inf
            return True
        self.is_stale |= shrinkage < 0.5
        return False


def best_intercept(loss: Term, w: Array) -> float:
    if not loss.intercept or loss.function.is_quadratic:
        return float(loss.data.intercept(w))
    image, function = loss.image(w), loss.function

    def slope(intercept: float) -> float:
        return float(function.subgradient(image + intercept, HUGE * (image + intercept)).sum())

    low, high = -image.max() - _FAR_INTERCEPT, -image.min() + _FAR_INTERCEPT
    if not slope(low) < 0 < slope(high):
        return float(low if slope(low) >= 0 else high)
    return float(brentq(slope, low, high, xtol=1e-300, rtol=4 * EPS, maxiter=500, disp=False))
