"""A problem without its cone constraints. If its answer meets them, their multipliers are 0."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from cvxreg.certificate.feasibility import violation
from cvxreg.certificate.point import Point
from cvxreg.formulation.problem import Candidate, Level, Problem
from cvxreg.formulation.structure import Structure
from cvxreg.solvers.composite.engine import CompositeEngine
from cvxreg.solvers.engine import Engine, Settings
from cvxreg.solvers.newton import NewtonEngine
from cvxreg.solvers.quadratic.engine import QuadraticEngine


class Relaxation:
    def __init__(self, problem: Problem, settings: Settings) -> None:
        self._problem = problem
        self._engine: Engine | None = None
        source = next((s for s in problem.live_sources if s.is_cone_program), None)
        if source is None or source.other_entries or not all(t.is_constraint for t in source.terms):
            return
        kept = {name: term for name, term in problem.extras.items() if term not in source.terms}
        relaxed = Structure(replace(problem, extras=kept, conic=False))
        kinds = QuadraticEngine, NewtonEngine, CompositeEngine
        self._engine = next((k(relaxed, settings) for k in kinds if k.suits(relaxed)), None)

    def candidates(self, level: Level) -> Iterator[Candidate]:
        """The relaxed answer, if it is feasible."""
        problem = self._problem.at(*level)
        if self._engine is None or (fit := next(self._engine.candidates(level), None)) is None:
            return
        w = np.pad(fit.w, (0, problem.width - len(fit.w)))
        whole = problem.unproved(w, fit.intercept, fit.lam, fit.method)
        with np.errstate(all="ignore"):
            is_feasible = violation(Point(problem, w, fit.intercept)) <= 0
        if is_feasible:
            yield replace(whole, duals=whole.duals | fit.duals)
