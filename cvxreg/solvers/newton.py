"""A smooth loss on the engines for squares: each Newton step is one of their solves."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from cvxreg.formulation.functions import Squares
from cvxreg.formulation.problem import LOSS, Candidate, Problem
from cvxreg.formulation.structure import Structure
from cvxreg.solvers.chain.engine import ChainEngine
from cvxreg.solvers.curvature import LossModel, best_intercept
from cvxreg.solvers.engine import Engine, Settings
from cvxreg.solvers.levels import StalledError
from cvxreg.solvers.quadratic.engine import QuadraticEngine
from cvxreg.solvers.spline.engine import SplineEngine
from cvxreg.solvers.spline.interior import InteriorEngine
from cvxreg.support import work
from cvxreg.support.arrays import reciprocal

_STEPS = 100
# The relative gap at which the coefficients, too, are right to about nine digits.
_CLOSE = 1e-19


def _inner_engine(structure: Structure) -> type[Engine] | None:
    problem = structure.problem
    squared = Structure(problem.with_function(LOSS, Squares(problem.loss.function.weights)))
    engines = SplineEngine, InteriorEngine, QuadraticEngine, ChainEngine
    return next((engine for engine in engines if engine.suits(squared)), None)


class NewtonEngine(Engine):
    name = "newton"

    def __init__(self, structure: Structure, settings: Settings) -> None:
        super().__init__(structure, settings)
        loss, w = self.problem.loss, np.zeros(self.problem.width)
        self._model = LossModel(loss, loss.image(w, best_intercept(loss, w)))
        self._last: Candidate | None = None

    @staticmethod
    def suits(structure: Structure) -> bool:
        return structure.loss == "smooth" and _inner_engine(structure) is not None

    def solve(self, lam: float) -> Candidate:
        return self._iterate(self.problem.penalised(lam), lambda engine: engine.solve(lam))

    def latest(self, lam: float) -> Candidate | None:
        return self._last

    def at_zero_penalty(self) -> Candidate | None:
        self._last = None
        try:
            return self._iterate(self.problem.penalised(0.0), lambda e: e.at_zero_penalty())
        except StalledError:
            return None

    def first_guess(self) -> float:
        fit = self.at_zero_penalty() if self.problem.penalty.function.sparsifies else None
        return 0.5 * fit.lam if fit is not None and fit.lam else super().first_guess()

    def _iterate(self, problem: Problem, ask: Callable[[Engine], Candidate | None]) -> Candidate:
        loss, model, inner = problem.loss, self._model, _inner_engine(self.structure)
        assert inner is not None
        for _ in range(_STEPS):
            work.count()
            model.refresh()
            target = model.image + loss.target - model.slopes * reciprocal(2 * model.curvature)
            squares = replace(loss, function=Squares(model.curvature), offset=target)
            fit = ask(inner(Structure(replace(problem, loss=squares)), Settings(0.0)))
            if fit is None:
                raise StalledError
            # The first step is taken whole: only from then on are the constraints met.
            model.advance(loss.image(fit.w, fit.intercept) - model.image, self._last is None)
            self._last = fit = replace(fit, method=f"newton, {fit.method}")
            costs = problem.costs(problem.values(fit.w, fit.intercept)).values()
            if model.is_converged(_CLOSE, sum(map(abs, costs)) or 1.0):
                shrinkage = loss.function.shrinkage(fit.duals[LOSS])
                if shrinkage > 0.5:
                    duals = {name: shrinkage * u for name, u in fit.duals.items()}
                    return replace(fit, duals=duals)
        raise StalledError
