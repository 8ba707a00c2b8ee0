"""The smoother of a dense problem, from one singular value decomposition."""

import math
from functools import cached_property

import numpy as np

from cvxreg.arrays import Array
from cvxreg.selection.smoothers.base import Fits, Smoother, held_out_loss
from cvxreg.solvers.levels import typical_lam
from cvxreg.solvers.tikhonov.engine import TikhonovEngine
from cvxreg.solvers.tikhonov.spectral import Spectral

# Below this share of the typical lam, the coefficients grow until rounding in them spoils the fit.
_LEAST_SHARE = 1e-13
_LEVELS_PER_DECADE = 8


class SpectralSmoother(Smoother):
    shares_work = True

    def __init__(self, engine: TikhonovEngine) -> None:
        super().__init__(engine.problem, engine)
        system, loss = engine.system, self.problem.loss
        self.squares, modes, directions, free, self._along = engine.factorised(Spectral).modes()
        target, centre = system.least_squares.target, np.zeros(loss.width)
        if self.problem.penalty.offset is not None:
            centre = system.whitening.centre(engine.penalty_target)
            target = target - system.design.dot(centre)
        self._smoothest = centre + (free @ target) @ directions
        self.amounts, self.modes = modes @ target, modes[:, : loss.rows]
        # What is left when lam = 0. Larger levels add to it, so nothing cancels near interpolation.
        self.floor = (target - self.amounts @ modes - (free @ target) @ free)[: loss.rows]
        self.fixed = (free[:, : loss.rows] ** 2).sum(axis=0)
        self.fixed += loss.intercept * loss.function.weights / loss.total_weight
        self.shares = np.einsum("ij,ij->i", self.modes, self.modes)
        self.least = min(
            _LEAST_SHARE * typical_lam(self.problem), 1e-3 * self.squares.max(initial=0)
        )

    @cached_property
    def _mode_squares(self) -> Array:
        return np.asarray(self.modes**2)

    def coefficients(self, lams: Array) -> tuple[Array, Array]:
        loss, kept = self.problem.loss, self.squares / (self.squares + lams[:, None])
        ws = self._smoothest + self._along(kept * self.amounts)
        return ws, loss.intercept * (loss.target_mean - ws @ loss.column_means)

    def _fit(self, lams: Array, held_out: bool) -> Fits:
        lost = lams[:, None] / (self.squares + lams[:, None])
        residuals, errors = self.floor + (lost * self.amounts) @ self.modes, lams * np.nan
        if held_out:
            least = np.maximum(1 - self.fixed - self._mode_squares.sum(axis=0), 0)
            errors = held_out_loss(residuals, least + lost @ self._mode_squares)
        losses = np.einsum("ij,ij->i", residuals, residuals)
        penalties = ((1 - lost) * self.amounts) ** 2 @ (1 / self.squares)
        return Fits(losses, penalties, self.fixed.sum() + (1 - lost) @ self.shares, errors)

    def grid(self) -> Array:
        if not self.squares.size:
            return np.ones(1)
        high, low = 1e3 * self.squares.max(), max(1e-3 * self.squares.min(), self.least)
        return np.geomspace(high, low, min(round(_LEVELS_PER_DECADE * math.log10(high / low)), 150))
