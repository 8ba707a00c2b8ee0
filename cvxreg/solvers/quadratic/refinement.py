"""Refinement of the stacked least-squares problem against the data."""

import math

import numpy as np

from cvxreg.solvers.quadratic.system import Factorisation, Inverse, System
from cvxreg.support import work
from cvxreg.support.arrays import EPS, Array, norm

_DAMPING = 1e-6


class Refinement:
    """w and its two residuals. Those are updated, never recomputed: they are the duals."""

    def __init__(self, system: System, lam: float, target: Array, start: Array | None) -> None:
        self._system, self._lam = system, lam
        self.w = np.zeros(system.design.shape[1]) if start is None else start
        self.residual, self.miss = system.least_squares.target.copy(), target.copy()
        if start is not None:
            self.residual -= system.design.dot(start)
            self.miss -= system.D @ start
        self._first_size = 0.0

    def conjugate(self, inverse: Inverse, steps: int) -> bool:
        """Whether conjugate gradients bring the gradient to rounding within so many steps."""
        design, D = self._system.design, self._system.D
        search, energy = self.w, math.inf
        for step in range(steps):
            if (gradient := self._gradient()) is None:
                return True
            work.count()
            direction = inverse(gradient)
            previous, energy = energy, float(direction @ gradient)
            search = direction + (energy / previous) * search if step else direction
            fit, bend = design.dot(search), D @ search
            curvature = fit @ fit + self._lam * (bend @ bend)
            if not (energy > 0 and 0 < curvature < math.inf):
                return False
            self._move((search @ gradient) / curvature, search, fit, bend)
        return self._gradient() is None

    def damp(self, factorisation: Factorisation) -> bool:
        """The same, by steps as if the data counted far more.

        Under a huge lam, the smooth part of each full step leaves new rounding in the penalty's
        slope. These steps have next to no smooth part.
        """
        inverse = factorisation.inverse(_DAMPING * self._lam)
        for _ in range(3):
            if (gradient := self._gradient()) is None:
                return True
            step = inverse(gradient)
            self._move(_DAMPING, step, self._system.design.dot(step), self._system.D @ step)
        return self._gradient() is None

    def _move(self, length: float, step: Array, fit: Array, bend: Array) -> None:
        self.w = self.w + length * step
        self.residual -= length * fit
        self.miss -= length * bend

    def _gradient(self) -> Array | None:
        """Minus half the gradient, or None once it is only rounding."""
        system, lam = self._system, self._lam
        system.least_squares.centre(self.residual)
        gradient = system.design.tdot(self.residual)
        gradient += lam * (system.D_transposed @ self.miss)
        miss = norm(self.miss)
        size = math.sqrt(self.residual @ self.residual + lam * miss**2)
        self._first_size = max(self._first_size, size)
        slack = (8 * EPS * size) * system.least_squares.raw_norms
        slack += (8 * EPS * lam * miss) * system.penalty.column_norms
        is_rounding = size <= EPS * self._first_size or (np.abs(gradient) <= slack).all()
        return None if is_rounding else gradient
