"""The general route: a rough solver on scaled data and a working set, then the polish."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache, cached_property
from typing import ClassVar

from cvxreg.errors import InputError
from cvxreg.formulation.problem import Candidate, Level, Problem
from cvxreg.formulation.scaling import Scaled
from cvxreg.formulation.structure import Structure
from cvxreg.solvers.conic import interior
from cvxreg.solvers.conic.columns import Columns
from cvxreg.solvers.conic.polish import polished
from cvxreg.solvers.conic.program import Program, UnsupportedError
from cvxreg.solvers.conic.relaxation import Relaxation
from cvxreg.solvers.engine import Engine, Settings
from cvxreg.solvers.levels import StalledError, search, typical_lam
from cvxreg.solvers.ranking import Ranking

# From this many entries on, dense data make each step of Clarabel dear.
_LARGE = 20_000
# The share by which a column left out may be violated: for a quick, a rough and a polished dual.
_QUICK_MARGIN, _ROUGH_MARGIN, _MARGIN = 1e-3, 1e-6, 1e-12
# A solver resolves about four digits of a point's size, so a very small one takes several looks.
_DEEPEST_ZOOM = 1e-4
# Below this share of the typical lam, the residual form is at its least residual.
_LEAST_LAM = 1e-6


class ConicEngine(Engine):
    """Its subclasses differ in these settings.

    is_quick: spend little on the solver and the polish, as easy cases allow.
    is_uniform: give all coefficients one unit.
    zooms: how often to solve again, in units that follow the answer.
    """

    name = "CLARABEL"
    is_quick: ClassVar[bool] = False
    is_uniform: ClassVar[bool] = False
    zooms: ClassVar[int] = 0

    def __init__(self, structure: Structure, settings: Settings) -> None:
        super().__init__(structure, settings)
        self._columns: Columns | None = None
        self._program: Program | None = None

    @staticmethod
    def suits(structure: Structure) -> bool:
        return True

    def solve(self, lam: float) -> Candidate:
        problem = self.problem.penalised(lam)
        ranking = Ranking(problem, self.settings.tol)
        any(map(ranking.offer, self._polished(problem)))
        if ranking.best is None:
            raise StalledError
        return ranking.best.candidate

    def candidates(self, level: Level) -> Iterator[Candidate]:
        problem = self.problem.at(*level)
        yield from self._relaxation.candidates(level)
        with suppress(UnsupportedError):
            yield from self._polished(problem)
        if level.form == "residual" and type(self) is ConicEngine:
            yield from self._penalty_free(problem)

    @cached_property
    def _relaxation(self) -> Relaxation:
        return Relaxation(self.problem, self.settings)

    def _penalty_free(self, problem: Problem) -> Iterator[Candidate]:
        """A generous residual is met at R(w) = 0, which no relative tolerance can approach."""
        if (fit := self.settings.subsolve(problem.at("t", 0.0))) is not None:
            yield fit

    def _polished(self, problem: Problem) -> Iterator[Candidate]:
        if self._columns is None or not self._columns.serves(problem):
            self._columns = Columns(problem)
        columns, near, zoom, looks, zooms = self._columns, None, 1.0, 0, self.zooms * problem.conic
        while True:
            scaled, rough = self._rough(problem, columns, near, zoom)
            if rough is None:
                if self.is_quick or not columns.double(problem):
                    return
                continue
            if columns.admit(problem, rough, _QUICK_MARGIN if self.is_quick else _ROUGH_MARGIN):
                continue
            size = max(scaled.size_of(rough), _DEEPEST_ZOOM)
            if zooms:
                near, zoom, looks = rough, zoom * size, looks + 1
            closer = Scaled(problem, columns.index, rough, self.is_uniform, zoom)
            for fit in polished(closer, rough, self.is_quick):
                if fit is not rough and columns.admit(problem, fit, _MARGIN):
                    break
                yield columns.completed(problem, fit)
            else:
                if looks >= zooms or (looks > 1 and 0.1 < size < 10):
                    return

    def _rough(
        self, problem: Problem, columns: Columns, near: Candidate | None, zoom: float
    ) -> tuple[Scaled, Candidate | None]:
        program = self._program
        if near is not None or program is None or not program.serves(problem, columns.index):
            scaled = Scaled(problem, columns.index, near, self.is_uniform, zoom)
            # Most problems are solved once, so the level is a Parameter only from the second time.
            is_reused = self.settings.many_levels or program is not None
            is_reused &= near is None
            program = self._program = Program(scaled, self.name, self.is_quick, is_reused)
        return program.scaled, program.run(problem.level)


class QuickSCS(ConicEngine):
    """The polish needs only a rough start."""

    name, is_quick = "SCS", True

    @staticmethod
    def suits(structure: Structure) -> bool:
        loss = structure.problem.loss
        return structure.has_dense_data and loss.rows * loss.width > _LARGE


class DenseInterior(QuickSCS):
    name = interior.NAME

    @staticmethod
    def suits(structure: Structure) -> bool:
        bounded, kinds = structure.problem.level.bounded, structure.kinds
        is_linear = bounded is None or kinds[bounded] == "kink" or not structure.problem.level.value
        is_polyhedral = set(kinds.values()) <= {"squares", "kink", "interval"}
        return QuickSCS.suits(structure) and is_linear and is_polyhedral

    def _rough(
        self, problem: Problem, columns: Columns, near: Candidate | None, zoom: float
    ) -> tuple[Scaled, Candidate | None]:
        scaled = Scaled(problem, columns.index)
        return scaled, interior.run(scaled)


class Zooming(ConicEngine):
    zooms = 5

    @staticmethod
    def suits(structure: Structure) -> bool:
        return structure.problem.conic


class UniformUnits(ConicEngine):
    """These suit constraints and penalties that relate coefficients to one another."""

    is_uniform, zooms = True, 5


class PatientSCS(ConicEngine):
    name = "SCS"


class _Forced(ConicEngine):
    """The solver that the user named, which has to do all that the engines would."""

    def candidates(self, level: Level) -> Iterator[Candidate]:
        problem = self.problem.at(*level)
        try:
            try:
                for fit in self._polished(problem):
                    if level.form == "residual" and 0 < fit.lam < _LEAST_LAM * typical_lam(problem):
                        # At the least residual the form is ill-posed; the lam form's limit is not.
                        yield from search(problem, self)
                    yield fit
            except UnsupportedError:
                # A QP solver cannot bound a sum of squares, but it can solve for each lam in turn.
                yield from search(problem, self)
        except UnsupportedError:
            raise InputError(
                f"solver is {self.name!r}, which cannot solve this kind of problem. "
                "Pass solver='CLARABEL', or leave it out."
            ) from None
        if level.form == "residual":
            yield from self._penalty_free(problem)


@cache
def forced(solver: str) -> tuple[type[Engine], ...]:
    kinds = ConicEngine, Zooming, UniformUnits
    return tuple(type(kind.__name__, (_Forced, kind), {"name": solver}) for kind in kinds)
