"""Solutions of the lam form over many levels, each with its certificate."""

import itertools
import math
import numbers
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from cvxreg import inputs
from cvxreg.arrays import Array, frozen
from cvxreg.certificate import Certificate, certify_many
from cvxreg.errors import InputError
from cvxreg.formulation.functions import Absolute, Squares
from cvxreg.formulation.problem import Candidate, Problem
from cvxreg.formulation.term import BLOCK_ENTRIES
from cvxreg.selection.lam_max import lam_max
from cvxreg.solvers import route
from cvxreg.solvers.engines import pick_engine
from cvxreg.solvers.levels import Engine, StalledError, typical_lam
from cvxreg.solvers.snap import snap


@dataclass(frozen=True, eq=False)
class Path:
    """`lams` descend; `ws` has a row for each, and `intercepts` and `certificates` an entry."""

    lams: Array
    ws: Array
    intercepts: Array
    certificates: tuple[Certificate, ...]

    def __len__(self) -> int:
        return len(self.lams)

    def __repr__(self) -> str:
        return f"Path({len(self)} certified levels, lam from {self.lams[0]:.6g} to {self.lams[-1]:.6g})"


def trace(problem: Problem, lams: Any, knots: bool, tol: float) -> Path:
    problem = problem.at("lam", 0.0)
    if knots and lams is not None:
        raise InputError("lams and knots=True were given together. Pass only one.")
    if knots:
        levels = _knots(problem)
    elif lams is None or isinstance(lams, numbers.Integral):
        levels = default_grid(problem, 100 if lams is None else inputs.count("lams", lams, 1))
    else:
        levels = sorted(
            inputs.nonnegative("lams", inputs.vector("lams", lams)).tolist(), reverse=True
        )

    ws, intercepts = np.empty((len(levels), problem.loss.width)), np.empty(len(levels))
    certificates = []
    for i, (candidate, certificate) in enumerate(_answers(problem, levels, tol)):
        ws[i], intercepts[i] = candidate.w[: ws.shape[1]], candidate.intercept
        certificates.append(certificate)
    ws.flags.writeable = False
    return Path(frozen(np.array(levels)), ws, frozen(intercepts), tuple(certificates))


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
    from cvxreg.solvers.lasso.knots import find_knots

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


def _answers(problem: Problem, lams: Sequence[float], tol: float) -> Iterator[route.Answer]:
    """The engine's sweep, certified in batches; a level that fails is solved again alone."""
    found = _sweep(pick_engine(problem, tol, one_level=False), lams)
    size, done = max(1, 2 * BLOCK_ENTRIES // (problem.loss.rows + problem.width)), 0
    while batch := [snap(problem, candidate) for candidate in itertools.islice(found, size)]:
        for candidate, certificate in zip(batch, certify_many(problem, batch, tol), strict=True):
            if certificate.ok:
                yield route.Answer(candidate, certificate)
            else:
                yield route.solve(problem.at("lam", candidate.lam), tol)
        done += len(batch)
    for lam in lams[done:]:
        yield route.solve(problem.at("lam", lam), tol)


def _sweep(engine: Engine | None, lams: Sequence[float]) -> Iterator[Candidate]:
    if engine is not None:
        with suppress(StalledError):
            yield from engine.sweep(lams)
