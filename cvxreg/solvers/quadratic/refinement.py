"""Preconditioned CGLS (Hestenes and Stiefel, 1952) on the stacked least-squares problem."""

import math

import numpy as np

from cvxreg.solvers.quadratic.system import Factorisation, Inverse, System
from cvxreg.support import work
from cvxreg.support.arrays import EPS, Array, norm

# Damped steps scale lam and the step length by this. They only remove rounding, so a few do.
_DAMPING, _DAMPED_STEPS = 1e-6, 3


class Refinement:
    """w and its two residuals. Those are updated, never recomputed: they are the duals."""

    def __init__(self, system: System, lam: float, target: Array, start: Array | None) -> None:
        self._system, self._lam = system, lam
        self.w = np.zeros(system.design.shape[1]) if start is None else start
        self.residual, self.penalty_residual = system.least_squares.target.copy(), target.copy()
        if start is not None:
            self.residual -= system.design.dot(start)
            self.penalty_residual -= system.D @ start
        self._first_size = 0.0

    def conjugate(self, inverse: Inverse, steps: int) -> bool:
        """Whether conjugate gradients bring the gradient to rounding within so many steps."""
        design, D = self._system.design, self._system.D
        search, rho = self.w, math.inf
        for step in range(steps):
            if (gradient := self._negative_gradient()) is None:
                return True
            work.count()
            direction = inverse(gradient)
            previous, rho = rho, float(direction @ gradient)
            search = direction + (rho / previous) * search if step else direction
            fit_change, penalty_change = design.dot(search), D @ search
            curvature = fit_change @ fit_change + self._lam * (penalty_change @ penalty_change)
            if not (rho > 0 and 0 < curvature < math.inf):
                return False
            self._move((search @ gradient) / curvature, search, fit_change, penalty_change)
        return self._negative_gradient() is None

    def damped_steps(self, factorisation: Factorisation) -> bool:
        """Whether short steps, preconditioned at a far smaller lam, bring it to rounding.

        Under a huge lam, the smooth part of each full step leaves new rounding in the penalty's
        gradient. These steps have next to no smooth part.
        """
        inverse = factorisation.inverse(_DAMPING * self._lam)
        for _ in range(_DAMPED_STEPS):
            if (gradient := self._negative_gradient()) is None:
                return True
            step = inverse(gradient)
            self._move(_DAMPING, step, self._system.design.dot(step), self._system.D @ step)
        return self._negative_gradient() is None

    def _move(self, length: float, step: Array, fit_change: Array, penalty_change: Array) -> None:
        self.w = self.w + length * step
        self.residual -= length * fit_change
        self.penalty_residual -= length * penalty_change

    def _negative_gradient(self) -> Array | None:
        """Minus half the gradient, or None once it is only rounding."""
        system, lam = self._system, self._lam
        system.least_squares.centre(self.residual)
        gradient = system.design.tdot(self.residual)
        gradient += lam * (system.D_transposed @ self.penalty_residual)
        penalty_norm = norm(self.penalty_residual)
        size = math.sqrt(self.residual @ self.residual + lam * penalty_norm**2)
        self._first_size = max(self._first_size, size)
        tolerance = (8 * EPS * size) * system.least_squares.raw_norms
        tolerance += (8 * EPS * lam * penalty_norm) * system.penalty.data.column_norms
        is_rounding = size <= EPS * self._first_size or (np.abs(gradient) <= tolerance).all()
        return None if is_rounding else gradient
