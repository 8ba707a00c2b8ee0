"""Solutions of the lam form over many levels, each with its certificate."""

from __future__ import annotations

import math
import numbers
from dataclasses import dataclass
from typing import Any

import numpy as np

from cvxreg import inputs
from cvxreg.certificate import Certificate
from cvxreg.errors import InputError
from cvxreg.formulation.problem import Problem
from cvxreg.formulation.structure import Structure
from cvxreg.inputs.naming import Names
from cvxreg.selection.lam_max import lam_max
from cvxreg.solvers.driver import Driver
from cvxreg.solvers.levels import typical_lam
from cvxreg.support import work
from cvxreg.support.arrays import Array, frozen

MOST_LEVELS, MOST_ENTRIES = 100_000, 2 * 10**9
# The default grid: glmnet's count of levels, and the least lam as a share of the largest.
_LEVELS, _WIDE_DEPTH, _TALL_DEPTH, _SMOOTH_DEPTH = 100, 1e-2, 1e-3, 1e-8


@dataclass(frozen=True, eq=False)
class Path:
    """Certified solutions at many levels, from `Model.path`.

    Attributes:
        lams: the levels, descending.
        ws: a row of coefficients for each level.
        intercepts: one for each level.
        certificates: the proof at each level.
        methods: the method that answered at each level.
        stats: the work for all levels. Its `attempts` list a method again only if it had to
            step in.
        names: of the columns, if they have any.

    Examples:
        >>> import cvxreg as cr
        >>> path = cr.lasso(None, [3, 2]).path(20)
        >>> path.ws.shape, float(path.lams[0].round(3)), all(path.certificates)
        ((20, 2), 6.0, True)
    """

    lams: Array
    ws: Array
    intercepts: Array
    certificates: tuple[Certificate, ...]
    methods: tuple[str, ...]
    stats: work.Stats
    names: Names | None = None

    def __len__(self) -> int:
        return len(self.lams)

    def __repr__(self) -> str:
        first, last = self.lams[[0, -1]]
        return f"Path({len(self)} certified levels, lam from {first:.6g} to {last:.6g})"


def trace(problem: Problem, lams: Any, knots: bool, tol: float) -> Path:
    if knots and lams is not None:
        raise InputError("lams and knots=True were given together. Pass only one.")
    driver = Driver(problem.at("lam", 0.0), tol, many_levels=True)
    if knots:
        levels = _knots(driver.structure)
    elif lams is None or isinstance(lams, numbers.Integral):
        count = _LEVELS if lams is None else inputs.count("lams", lams, 1)
        require_room(problem, count)
        with work.metered():
            levels = default_grid(driver, count)
    else:
        levels = sorted(
            inputs.nonnegative("lams", inputs.vector("lams", lams)).tolist(), reverse=True
        )
    require_room(problem, len(levels))
    ws, intercepts, certificates, methods = driver.path(levels, in_stacks=not knots)
    ws = problem.shown(ws)
    ws.flags.writeable = False
    return Path(
        frozen(np.array(levels)), ws, frozen(intercepts), tuple(certificates), tuple(methods),
        work.current().stats, problem.coefficient_names,
    )  # fmt: skip


def require_room(problem: Problem, count: int) -> None:
    if count > MOST_LEVELS or count * problem.loss.width > MOST_ENTRIES:
        raise InputError(
            f"lams asks for {count:,} levels of {problem.loss.width:,} coefficients. A path holds "
            f"at most {MOST_LEVELS:,} levels and {MOST_ENTRIES:,} coefficients in all. Pass fewer."
        )


def default_grid(driver: Driver, count: int) -> list[float]:
    """Evenly spaced in log lam, over the range in which the solution changes."""
    problem, loss = driver.problem, driver.problem.loss
    if not problem.penalty.function.sparsifies:
        largest, depth = typical_lam(problem) / math.sqrt(_SMOOTH_DEPTH), _SMOOTH_DEPTH
    else:
        largest, depth = lam_max(driver), _WIDE_DEPTH if loss.rows < loss.width else _TALL_DEPTH
        if not 0 < largest < math.inf:
            # Constraints keep the penalty from vanishing, or it always does.
            largest = lam_max(Driver(Problem(loss, problem.penalty))) or 1.0
    return [float(lam) for lam in np.geomspace(largest, depth * largest, count)]


def _knots(structure: Structure) -> list[float]:
    from cvxreg.solvers.composite.knots import find_knots

    if not structure.is_lasso:
        raise InputError(
            "knots=True needs a lasso or an elastic net with the squared loss and at most simple "
            "bounds. Leave it out to get a grid."
        )
    return find_knots(structure)
