"""The levels that a choice of lam searches, when the user gives none."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cvxreg.formulation.functions import Squares
from cvxreg.formulation.problem import Problem
from cvxreg.selection.path import default_grid
from cvxreg.selection.result import Choice
from cvxreg.selection.smoothers import Smoother, smoother
from cvxreg.solvers.driver import Driver
from cvxreg.support.arrays import Array

# Levels in a grid: few where each is a solve, and then a few more between the best's neighbours.
_COARSE, _FINE, _CLOSER = 25, 100, 5
# While the least lam is best, the grid grows downwards: so many times at most, by so many
# decades, and by about its first length over this divisor.
_DEEPENINGS, _DECADES, _LENGTH_DIVISOR = 5, 2, 4
# Columns within this factor of the largest need no deeper grid; none counts below the second.
_SCALE_MARGIN, _MIN_SCALE = 3, 1e-24
# The share of the loss that the last level has to gain for the search to go deeper.
_GAIN = 1e-3


class Range(NamedTuple):
    """Descending levels to start with, and the least that may be added to them."""

    lams: Array
    least: float = 0.0
    is_coarse: bool = False

    def search(self, choose: Callable[[Array], Choice], unit: float | None = None) -> Choice:
        """Go deeper while that pays. Gains are relative to `unit`, or else to the last score."""
        lams, choice = self.lams, choose(self.lams)
        for _ in range(_DEEPENINGS if len(choice.lams) > 1 else 0):
            gain = choice.scores[:-1].min() - choice.scores[-1]
            if choice.lams[-1] > lams[-1] or not gain > _GAIN * (unit or choice.scores[-1]):
                break
            deeper = lams[-1] * np.logspace(0, -_DECADES, 2 + len(self.lams) // _LENGTH_DIVISOR)[1:]
            if deeper[-1] < self.least:
                break
            lams = np.append(lams, deeper)
            choice = choose(lams)
        if not self.is_coarse or len(choice.lams) < 2:
            return choice
        best = int(np.argmax(lams == choice.lam))
        beside = (lams[j] for j in (best - 1, best + 1) if 0 <= j < len(lams))
        closer = [np.geomspace(choice.lam, other, _CLOSER)[1:-1] for other in beside]
        return choose(np.unique(np.concatenate([lams, *closer]))[::-1])


def for_solves(driver: Driver, known: Smoother | None) -> Range:
    """For criteria that solve at each level. `known` is the problem's smoother, if it has one."""
    # Where each level is a solve of its own, a coarse search and a closer look must do.
    problem = driver.problem
    is_coarse = not (driver.first_engine.traces_paths or (known is not None and known.shares_work))
    count = _COARSE if is_coarse else _FINE
    has_no_y = problem.loss.offset is None and problem.space is None
    if has_no_y or not problem.penalty.function.is_quadratic:
        levels = default_grid(driver, count)
        lams = np.geomspace(levels[0], levels[-1] * _least_unit(problem), count)
        return Range(lams, is_coarse=is_coarse)
    proxy = known or _bare_smoother(problem)
    grid = proxy.grid()
    # A function swings wildly between nodes that it all but interpolates.
    levels = (grid if problem.space is None else proxy.far_from_interpolation(grid)).tolist()
    return Range(np.geomspace(levels[0], levels[-1], count), proxy.least, is_coarse)


def _bare_smoother(problem: Problem) -> Smoother:
    loss = replace(problem.loss, function=Squares(problem.loss.function.weights))
    if problem.space is not None:
        loss = replace(loss, intercept=False)
    found = smoother(Driver(problem.bare(loss), many_levels=True))
    assert found is not None
    return found


def _least_unit(problem: Problem) -> float:
    """Columns in small units enter only at a small lam: their scale, relative to the largest."""
    loss, penalty = problem.loss, problem.penalty
    if not penalty.matrix.is_exact:
        return 1.0
    scales = loss.data.effective_norms * penalty.function.inverse_weights
    if not scales.any():
        return 1.0
    # On wide data the fit is complete long before the last column enters.
    least = np.quantile(scales[scales > 0], 0 if loss.rows > loss.width else 0.5)
    return float(np.clip(_SCALE_MARGIN * least / scales.max(), _MIN_SCALE, 1))
