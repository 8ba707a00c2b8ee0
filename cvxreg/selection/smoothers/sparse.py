"""The smoothers of sparse problems, which factorise again at each lam."""

import math

import numpy as np

from cvxreg.linalg import banded
from cvxreg.selection.smoothers.base import Fits, Smoother, held_out_loss
from cvxreg.solvers.levels import typical_lam
from cvxreg.solvers.quadratic.engine import QuadraticEngine
from cvxreg.solvers.quadratic.sparse import Banded
from cvxreg.support import work
from cvxreg.support.arrays import Array
from cvxreg.support.progress import with_progress

# Without a trace to guide it, the grid is fixed: nine decades around the typical lam.
_RELATIVE_GRID = np.logspace(4, -5, 19)
# Each level costs a factorisation, so take two a decade, with a cap on each direction.
_STEP, _MAX_LEVELS = math.sqrt(10), 80
# The start rises in long strides until the fit is clearly smoothed: dof < share·width + margin.
_STRIDE, _MAX_STRIDES, _DOF_SHARE, _DOF_MARGIN = 100, 40, 0.3, 10
# The grid ends where a step changes dof by less than this times √dof.
_MIN_CHANGE = 0.01


class SolvingSmoother(Smoother):
    """Large sparse problems, whose trace costs too much to compute."""

    has_trace = False

    def __init__(self, engine: QuadraticEngine) -> None:
        super().__init__(engine.problem, engine)

    def grid(self) -> Array:
        return typical_lam(self.problem) * _RELATIVE_GRID

    def _fit(self, lams: Array, held_out: bool) -> Fits:
        levels = with_progress(lams.tolist(), len(lams), "levels")
        return Fits(*np.transpose([self._fit_one(lam, held_out) for lam in levels]))

    def _fit_one(self, lam: float, held_out: bool) -> tuple[float, ...]:
        fit = self.engine.solve(lam)
        loss, penalty = self.problem.loss, self.problem.penalty
        return loss.value(fit.w, fit.intercept), penalty.value(fit.w), math.nan, math.nan


class BandedSmoother(SolvingSmoother):
    """A band gives the leverages in O(n) too."""

    has_trace = True

    def __init__(self, engine: QuadraticEngine) -> None:
        super().__init__(engine)
        self._factorisation = engine.factorised(Banded)
        self._order = np.argsort(self._factorisation.rows.starts[: self.problem.loss.rows])
        y = self.problem.loss.target  # the data's weights go on the rows, not on the targets
        self._targets = np.concatenate(
            [y, engine.least_squares.target[len(y) :], engine.penalty_target]
        )

    def grid(self) -> Array:
        # Rows of D that dwarf the rest make the typical lam far too small to start from.
        start = typical_lam(self.problem)
        for _ in range(_MAX_STRIDES):
            if self._dof(start) < _DOF_SHARE * self.problem.width + _DOF_MARGIN:
                break
            start *= _STRIDE
        return np.array([*self._walk(start, _STEP)[::-1], start, *self._walk(start, 1 / _STEP)])

    def coefficients(self, lams: Array) -> tuple[Array, Array]:
        triangles = (self._factorisation.factor(lam, self._targets) for lam in lams.tolist())
        return np.array([each.solve(each.fitted) for each in triangles]), np.zeros(len(lams))

    def _walk(self, lam: float, factor: float) -> list[float]:
        levels, largest = [], 0.0
        for _ in range(_MAX_LEVELS):
            before, after = self._dof(lam), self._dof(lam * factor)
            # Interpolation leaves nothing to judge a fit by.
            if factor < 1 and after > self.problem.observations - 1:
                break
            levels.append(lam := lam * factor)
            # The more degrees of freedom there are, the less one more or less matters.
            change = (before - after) * math.copysign(1, factor - 1)
            change /= math.sqrt(max(min(before, after), 1))
            largest = max(largest, change)
            if change < min(_MIN_CHANGE, 0.5 * largest):
                break
        return levels

    def _dof(self, lam: float) -> float:
        return float(self.fits(np.array([lam])).dof[0])

    def _fit_one(self, lam: float, held_out: bool) -> tuple[float, ...]:
        work.count(factorisations=1)
        loss, rows = self.problem.loss, self._factorisation.rows
        triangle = self._factorisation.factor(lam, self._targets)
        w, weights = triangle.solve(triangle.fitted), loss.function.weights
        leverages = weights * banded.inverse_forms(
            triangle.band, self._order, rows.starts[: loss.rows], rows.windows[: loss.rows]
        )
        errors = held_out_loss(np.sqrt(weights) * loss.image(w), 1 - leverages)
        return loss.value(w), self.problem.penalty.value(w), leverages.sum(), float(errors)
