"""The smoother of a dense problem, from one singular value decomposition."""

import math
from functools import cached_property

import numpy as np

from cvxreg.selection.smoothers.base import Fits, Smoother, held_out_loss
from cvxreg.solvers.levels import typical_lam
from cvxreg.solvers.quadratic.engine import TikhonovEngine
from cvxreg.solvers.quadratic.spectral import Spectral
from cvxreg.support.arrays import EPS, Array, norm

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
        self._smoothest, self.amounts, left = centre, np.zeros(len(modes)), target
        for _ in range(2):  # the modes are not orthogonal enough for a target far from its fit
            step = free @ left
            self._smoothest, left = self._smoothest + step @ directions, left - step @ free
            step = modes @ left
            self.amounts, left = self.amounts + step, left - step @ modes
        # What is left when lam = 0. Larger levels add to it, so nothing cancels near interpolation.
        self.floor, self.modes = left[: loss.rows], modes[:, : loss.rows]
        self.shares = np.einsum("ij,ij->i", self.modes, self.modes)
        fixed = (free[:, : loss.rows] ** 2).sum(axis=0)
        fixed += loss.intercept * loss.function.weights / loss.total_weight
        # One minus each row's leverage when lam = 0. Where it is rounding, the row is interpolated.
        self.slack = np.maximum(1 - fixed - np.einsum("ij,ij->j", self.modes, self.modes), 0)
        is_strong = self.squares > 1e-3 * self.squares.max(initial=0)
        noise = 100 * np.abs(np.vecdot(modes, modes) - 1).max(initial=EPS, where=is_strong)
        interpolated = (self.slack < noise) & (np.abs(self.floor) <= noise * norm(target))
        self.slack[interpolated] = self.floor[interpolated] = 0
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
            errors = held_out_loss(residuals, self.slack + lost @ self._mode_squares)
        losses = np.einsum("ij,ij->i", residuals, residuals)
        penalties = ((1 - lost) * self.amounts) ** 2 @ (1 / self.squares)
        return Fits(losses, penalties, (1 - self.slack).sum() - lost @ self.shares, errors)

    def grid(self) -> Array:
        if not self.squares.size:
            return np.ones(1)
        high, low = 1e3 * self.squares.max(), max(1e-3 * self.squares.min(), self.least)
        return np.geomspace(high, low, min(round(_LEVELS_PER_DECADE * math.log10(high / low)), 150))
