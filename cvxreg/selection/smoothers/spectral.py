"""The smoother of a dense problem, from the filter factors of one SVD (Hansen, 1998)."""

import math
from functools import cached_property

import numpy as np

from cvxreg.selection.smoothers.base import Fits, Smoother, held_out_loss
from cvxreg.solvers.levels import typical_lam
from cvxreg.solvers.quadratic.engine import QuadraticEngine
from cvxreg.solvers.quadratic.spectral import Spectral
from cvxreg.support.arrays import EPS, Array, norm, reciprocal

# Below this share of the typical lam, the coefficients grow until rounding in them spoils the fit.
_LEAST_SHARE = 1e-13
# Levels are cheap here, so the grid is fine.
_LEVELS_PER_DECADE, _MAX_LEVELS = 8, 150
# With lam this far above or below a squared singular value, its filter factor is all but 0 or 1.
_ABOVE, _BELOW = 1e3, 1e-3
# Rounding is estimated, with a margin, from the norms of the modes above this share of the largest.
_STRONG_SHARE, _NOISE_MARGIN = 1e-3, 100
# A fit that misses this share of the objective gives scores that are wrong in the sixth digit.
_MISSED = 1e-12


class SpectralSmoother(Smoother):
    shares_work = True

    def __init__(self, engine: QuadraticEngine) -> None:
        super().__init__(engine.problem, engine)
        system, loss = engine.system, self.problem.loss
        self._system, self._penalty_target = system, engine.penalty_target
        self.squares, modes, directions, free, self._along = engine.factorised(Spectral).modes()
        target, centre = system.least_squares.target, np.zeros(loss.width)
        if self.problem.penalty.offset is not None:
            centre = system.whitening.centre(engine.penalty_target)
            target = target - system.design.dot(centre)
        self._smoothest, self.coordinates, remainder = centre, np.zeros(len(modes)), target
        for _ in range(2):  # the modes are not orthogonal enough for a target far from its fit
            step = free @ remainder
            self._smoothest = self._smoothest + step @ directions
            remainder = remainder - step @ free
            step = modes @ remainder
            self.coordinates, remainder = self.coordinates + step, remainder - step @ modes
        # The residual at lam = 0. Larger levels add to it, so nothing cancels near interpolation.
        self.least_residual, self.modes = remainder[: loss.rows], modes[:, : loss.rows]
        self.shares = np.einsum("ij,ij->i", self.modes, self.modes)
        fixed = (free[:, : loss.rows] ** 2).sum(axis=0)
        fixed += loss.intercept * loss.function.weights / loss.data.total_weight
        # One minus each row's leverage when lam = 0. Where it is rounding, the row is interpolated.
        self.complements = np.maximum(1 - fixed - np.einsum("ij,ij->j", self.modes, self.modes), 0)
        is_strong = self.squares > _STRONG_SHARE * self.squares.max(initial=0)
        defects = np.abs(np.vecdot(modes, modes) - 1)
        noise = _NOISE_MARGIN * defects.max(initial=EPS, where=is_strong)
        is_fitted = np.abs(self.least_residual) <= noise * norm(target)
        interpolated = (self.complements < noise) & is_fitted
        self.complements[interpolated] = self.least_residual[interpolated] = 0
        largest = self.squares.max(initial=0)
        self.least = min(_LEAST_SHARE * typical_lam(self.problem), _BELOW * largest)
        if system.dwarfed_lam is not None:
            self.is_resolved = self._missed_share(system.dwarfed_lam) <= _MISSED

    @cached_property
    def _mode_squares(self) -> Array:
        return np.asarray(self.modes**2)

    def _missed_share(self, lam: float) -> float:
        """The share of the objective that moving one coefficient alone could still gain."""
        system, (w,) = self._system, self.coefficients(np.array([lam]))[0]
        residual = system.least_squares.target - system.design.dot(w)
        system.least_squares.centre(residual)
        roughness = system.D @ w - self._penalty_target
        slopes = system.design.tdot(residual) - lam * (roughness @ system.D)
        curvatures = system.least_squares.norms**2 + lam * system.penalty.data.column_squares
        objective = residual @ residual + lam * (roughness @ roughness)
        rounding = _NOISE_MARGIN * EPS * norm(system.least_squares.target) ** 2
        return float((slopes**2 * reciprocal(curvatures)).max() / (objective + rounding or 1.0))

    def coefficients(self, lams: Array) -> tuple[Array, Array]:
        loss, filters = self.problem.loss, self.squares / (self.squares + lams[:, None])
        ws = self._smoothest + self._along(filters * self.coordinates)
        return ws, loss.data.intercept(ws)

    def _fit(self, lams: Array, held_out: bool) -> Fits:
        shrinkage = lams[:, None] / (self.squares + lams[:, None])
        residuals = self.least_residual + (shrinkage * self.coordinates) @ self.modes
        errors = lams * np.nan
        if held_out:
            errors = held_out_loss(residuals, self.complements + shrinkage @ self._mode_squares)
        losses = np.einsum("ij,ij->i", residuals, residuals)
        penalties = ((1 - shrinkage) * self.coordinates) ** 2 @ (1 / self.squares)
        dof = (1 - self.complements).sum() - shrinkage @ self.shares
        return Fits(losses, penalties, dof, errors)

    def grid(self) -> Array:
        if not self.squares.size:
            return np.ones(1)
        high, low = _ABOVE * self.squares.max(), max(_BELOW * self.squares.min(), self.least)
        if (dwarfed := self._system.dwarfed_lam) is not None:
            low = min(low, _BELOW * dwarfed)
        count = round(_LEVELS_PER_DECADE * math.log10(high / low))
        return np.geomspace(high, low, min(count, _MAX_LEVELS))
