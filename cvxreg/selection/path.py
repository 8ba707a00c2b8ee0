"""Solutions of the lam form over many levels, each with its certificate."""

from __future__ import annotations

import math
import numbers
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from cvxreg import inputs
from cvxreg.certificate import Certificate
from cvxreg.certificate.lasso_path import certify_path, is_plain_lasso
from cvxreg.errors import InputError
from cvxreg.formulation.functions import Absolute, Squares
from cvxreg.formulation.problem import Problem
from cvxreg.selection.lam_max import lam_max
from cvxreg.solvers import route
from cvxreg.solvers.engines import pick_engine, precision
from cvxreg.solvers.levels import StalledError, typical_lam
from cvxreg.support import work
from cvxreg.support.arrays import BLOCK_ENTRIES, Array, frozen

MOST_LEVELS, MOST_ENTRIES = 100_000, 2 * 10**9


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
    names: tuple[str, ...] | None = None

    def __len__(self) -> int:
        return len(self.lams)

    def __repr__(self) -> str:
        first, last = self.lams[[0, -1]]
        return f"Path({len(self)} certified levels, lam from {first:.6g} to {last:.6g})"


class Levels(NamedTuple):
    ws: Array
    intercepts: Array
    certificates: list[Certificate]
    methods: list[str]


def trace(problem: Problem, lams: Any, knots: bool, tol: float) -> Path:
    problem = problem.at("lam", 0.0)
    if knots and lams is not None:
        raise InputError("lams and knots=True were given together. Pass only one.")
    if knots:
        levels = _knots(problem)
    elif lams is None or isinstance(lams, numbers.Integral):
        count = 100 if lams is None else inputs.count("lams", lams, 1)
        _require_room(problem, count)
        with work.metered():
            levels = default_grid(problem, count)
    else:
        levels = sorted(
            inputs.nonnegative("lams", inputs.vector("lams", lams)).tolist(), reverse=True
        )

    ws, intercepts, certificates, methods = coefficient_path(problem, levels, tol, one_by_one=knots)
    ws = problem.shown(ws)
    ws.flags.writeable = False
    return Path(
        frozen(np.array(levels)),
        ws,
        frozen(intercepts),
        tuple(certificates),
        tuple(methods),
        work.current().stats,
        problem.coefficient_names,
    )


def coefficient_path(
    problem: Problem, lams: list[float], tol: float, one_by_one: bool = False
) -> Levels:
    """The coefficients, the intercept and the certificate at each of the descending lams."""
    _require_room(problem, len(lams))
    ws = np.zeros((len(lams), problem.loss.width))
    intercepts = np.zeros(len(lams))
    proofs: list[Certificate | None] = [None] * len(lams)
    methods, attempts = ["active_set"] * len(lams), work.current().attempts
    is_traced = is_plain_lasso(problem) and not one_by_one
    if is_traced:
        attempts.append("active_set")
        proofs[:] = _trace_plain_lasso(problem, lams, ws, intercepts, tol)
        route.logger.debug("active_set: %d of %d levels", sum(map(bool, proofs)), len(lams))
    engine = None if all(proofs) else pick_engine(problem, tol, one_level=False)
    certificates = []
    for i, certificate in enumerate(proofs):
        if not certificate:
            with work.metered() as meter:
                candidate, certificate = route.solve(problem.at("lam", lams[i]), tol, engine=engine)
            ws[i], intercepts[i] = candidate.w[: ws.shape[1]], candidate.intercept
            methods[i] = candidate.method
            attempts += meter.attempts[not is_traced and meter.attempts[0] in attempts :]
        certificates.append(certificate)
    return Levels(ws, intercepts, certificates, methods)


def _require_room(problem: Problem, count: int) -> None:
    if count > MOST_LEVELS or count * problem.loss.width > MOST_ENTRIES:
        raise InputError(
            f"lams asks for {count:,} levels of {problem.loss.width:,} coefficients. A path holds "
            f"at most {MOST_LEVELS:,} levels and {MOST_ENTRIES:,} coefficients in all. Pass fewer."
        )


def default_grid(problem: Problem, count: int) -> list[float]:
    """Evenly spaced in log lam, over the range in which the solution changes."""
    loss = problem.loss
    if not problem.penalty.function.sparsifies:
        top, depth = 1e4 * typical_lam(problem), 1e-8
    else:
        top, depth = lam_max(problem), 1e-2 if loss.rows < loss.width else 1e-3
        if not 0 < top < math.inf:
            # Constraints keep the penalty from vanishing, or it always does.
            top = lam_max(Problem(loss, problem.penalty)) or 1.0
    return [float(lam) for lam in np.geomspace(top, depth * top, count)]


def _knots(problem: Problem) -> list[float]:
    from cvxreg.solvers.composite.knots import find_knots

    is_lasso = type(problem.penalty.function) is Absolute and problem.penalty.matrix is None
    smooth = [
        problem.loss,
        *(t for t in problem.extras if not t.is_constraint or t.matrix is not None),
    ]
    if problem.conic or not is_lasso or any(type(t.function) is not Squares for t in smooth):
        raise InputError(
            "knots=True needs a lasso or an elastic net with the squared loss and at most simple "
            "bounds. Leave it out to get a grid."
        )
    return find_knots(problem)


def _trace_plain_lasso(
    problem: Problem, lams: list[float], ws: Array, intercepts: Array, tol: float
) -> list[Certificate]:
    """Fill `ws` and `intercepts`, and return the certificates, which may be undecided."""
    from cvxreg.solvers.composite.path import PathEngine

    engine, loss = PathEngine(problem, precision(tol)), problem.loss
    with suppress(StalledError, work.TimeLimitReached):
        engine.trace(lams, ws)
    if loss.intercept:
        intercepts[:] = loss.target_mean - ws @ loss.column_means
    levels, proofs = np.array(lams), dict[int, Certificate]()
    # If the engine has had the Gram matrix of tall dense data made, most levels need no more.
    if engine.columns is loss.design and loss.is_dense and loss.rows > 4 * loss.width:
        proofs.update(enumerate(certify_path(problem, levels, ws, intercepts, tol, by_gram=True)))
    left = [i for i in range(len(lams)) if not proofs.get(i)]
    size = max(1, 4 * BLOCK_ENTRIES // (loss.rows + loss.width))
    for part in (left[start : start + size] for start in range(0, len(left), size)):
        found = certify_path(problem, levels[part], ws[part], intercepts[part], tol)
        proofs.update(zip(part, found, strict=True))
    return list(proofs.values())
