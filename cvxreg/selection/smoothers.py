"""A quadratic problem as a linear smoother: its fit and its trace at any lam, without a solve."""

import math
from abc import ABC, abstractmethod
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cvxreg.arrays import Array
from cvxreg.formulation.problem import Problem
from cvxreg.solvers import banded
from cvxreg.solvers.levels import typical_lam
from cvxreg.solvers.tikhonov.engine import TikhonovEngine
from cvxreg.solvers.tikhonov.sparse import Banded
from cvxreg.solvers.tikhonov.spectral import Spectral

# Below this share of the typical lam, the coefficients grow until rounding in them spoils the fit.
_LEAST_SHARE = 1e-13


class Fits(NamedTuple):
    """One entry for each lam. `held_out` is the leave-one-out sum of squares, if asked for."""

    loss: Array
    penalty: Array
    dof: Array
    held_out: Array


class Smoother(ABC):
    has_trace = True
    levels_per_decade = 2.0

    def __init__(self, engine: TikhonovEngine) -> None:
        self.engine, self.problem = engine, engine.problem
        self._known: dict[tuple[float, bool], tuple[float, float, float, float]] = {}

    def fits(self, lams: Array, held_out: bool = False) -> Fits:
        for lam in lams.tolist():
            if (lam, held_out) not in self._known:
                self._known[lam, held_out] = self._fit(lam, held_out)
        return Fits(*np.array([self._known[lam, held_out] for lam in lams.tolist()]).T)

    @abstractmethod
    def _fit(self, lam: float, held_out: bool) -> tuple[float, float, float, float]: ...

    def grid(self) -> Array:
        """Descending levels, out to where the fit stops changing on either side."""
        step = 10 ** (1 / self.levels_per_decade)
        # Nodes that all but coincide make the typical lam far too small to start from.
        start = typical_lam(self.problem)
        for _ in range(40):
            if self.fits(np.array([start])).dof[0] < 0.3 * self.problem.width + 10:
                break
            start *= 100
        lams = [start]
        for factor in (step, 1 / step):
            lam, largest = lams[0], 0.0
            for _ in range(round(40 * self.levels_per_decade)):
                change = self._change(lam, lam * factor) * (1 if factor > 1 else -1)
                lam *= factor
                # Interpolation leaves nothing to judge a fit by.
                if (
                    factor < 1
                    and self.fits(np.array([lam])).dof[0] > observations(self.problem) - 1
                ):
                    break
                lams.append(lam)
                largest = max(largest, change)
                if change < 0.01 and change <= 0.5 * largest:
                    break
        return np.sort(lams)[::-1]

    def _change(self, before: float, after: float) -> float:
        """How much smoother the fit becomes, on a scale on which 0.01 is little."""
        dof = self.fits(np.array([before, after])).dof
        # Near interpolation a degree of freedom more or less matters as little as elsewhere.
        return float((dof[0] - dof[1]) / math.sqrt(max(dof.min(), 1)))


def observations(problem: Problem) -> int:
    return problem.reduced_from or int(np.count_nonzero(problem.loss.function.weights))


def smoother(problem: Problem) -> Smoother:
    engine = TikhonovEngine(problem, one_level=False)
    ladder = engine.ladder(1.0)
    if ladder == [Banded] and not problem.loss.intercept:
        return _BandedSmoother(engine)
    is_small = min(problem.loss.rows, problem.width) <= 2500
    return (
        _SpectralSmoother(engine)
        if Spectral in ladder or (Banded in ladder and is_small)
        else _SolvingSmoother(engine)
    )


class _SpectralSmoother(Smoother):
    levels_per_decade = 8.0

    def __init__(self, engine: TikhonovEngine) -> None:
        super().__init__(engine)
        system, loss = engine.system, self.problem.loss
        self.squares, modes, free = engine.factorised(Spectral).modes()
        target = system.least_squares.target
        if self.problem.penalty.offset is not None:
            target = target - system.design.dot(system.whitening.centre(engine.penalty_target))
        self.amounts, self.modes = modes @ target, modes[:, : loss.rows]
        # What is left when lam = 0. Larger levels add to it, so nothing cancels near interpolation.
        self.floor = (target - self.amounts @ modes - (free @ target) @ free)[: loss.rows]
        self.fixed = (free[:, : loss.rows] ** 2).sum(axis=0)
        self.fixed += loss.intercept * loss.function.weights / loss.total_weight
        self.shares = np.einsum("ij,ij->i", self.modes, self.modes)

    @cached_property
    def mode_squares(self) -> Array:
        return np.asarray(self.modes**2)

    def fits(self, lams: Array, held_out: bool = False) -> Fits:
        lost = lams[:, None] / (self.squares + lams[:, None])
        residuals = self.floor + (lost * self.amounts) @ self.modes
        penalty = ((1 - lost) * self.amounts) ** 2 @ (1 / self.squares)
        errors = np.full(len(lams), np.nan)
        if held_out:
            least = np.maximum(1 - self.fixed - self.mode_squares.sum(axis=0), 0)
            errors = _held_out(residuals, least + lost @ self.mode_squares)
        dof = self.fixed.sum() + (1 - lost) @ self.shares
        return Fits(np.einsum("ij,ij->i", residuals, residuals), penalty, dof, errors)

    def _fit(self, lam: float, held_out: bool) -> tuple[float, float, float, float]:
        return tuple(np.ravel(self.fits(np.array([lam]), held_out)).tolist())

    def grid(self) -> Array:
        if not self.squares.size:
            return np.ones(1)
        high, low = 1e3 * self.squares.max(), 1e-3 * self.squares.min()
        low = max(low, min(_LEAST_SHARE * typical_lam(self.problem), 1e-6 * high))
        return np.geomspace(
            high, low, min(round(self.levels_per_decade * math.log10(high / low)), 150)
        )


class _BandedSmoother(Smoother):
    def __init__(self, engine: TikhonovEngine) -> None:
        super().__init__(engine)
        self._factorisation = engine.factorised(Banded)
        self._order = np.argsort(self._factorisation.rows.starts[: self.problem.loss.rows])
        y = self.problem.loss.target  # the data's weights go on the rows, not on the targets
        self._targets = np.concatenate(
            [y, engine.least_squares.target[len(y) :], engine.penalty_target]
        )

    def _fit(self, lam: float, held_out: bool) -> tuple[float, float, float, float]:
        loss, rows = self.problem.loss, self._factorisation.rows
        triangle = self._factorisation.factor(lam, self._targets)
        w, weights = triangle.solve(triangle.fitted), loss.function.weights
        leverages = weights * banded.inverse_forms(
            triangle.band, self._order, rows.starts[: loss.rows], rows.windows[: loss.rows]
        )
        errors = (
            _held_out(np.sqrt(weights) * loss.image(w), 1 - leverages) if held_out else math.nan
        )
        values = self.problem.values(w, 0.0)
        return values[0], values[1], float(leverages.sum()), float(errors)


class _SolvingSmoother(Smoother):
    """Large sparse problems, whose trace is out of reach."""

    has_trace = False

    def _fit(self, lam: float, held_out: bool) -> tuple[float, float, float, float]:
        fit = self.engine.solve(lam)
        values = self.problem.values(fit.w, fit.intercept)
        return values[0], values[1], math.nan, math.nan

    def grid(self) -> Array:
        return typical_lam(self.problem) * np.logspace(4, -5, 19)


def _held_out(residuals: Array, complements: Array) -> Array:
    """Σ (residual/(1 − leverage))². A row that alone fixes a coefficient cannot be predicted."""
    return np.asarray(((residuals / np.maximum(complements, 1e-14)) ** 2).sum(axis=-1))
