"""Where the penalty does not count, a spline is any function through the best values."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from cvxreg.formulation.functions import Squares
from cvxreg.formulation.problem import CONTINUITY, Candidate, Level
from cvxreg.formulation.structure import Structure
from cvxreg.formulation.term import Term
from cvxreg.solvers.engine import Engine
from cvxreg.solvers.levels import StalledError
from cvxreg.solvers.spline.engine import SplineEngine


class UnpenalisedEngine(Engine):
    name = SplineEngine.name

    @staticmethod
    def suits(structure: Structure) -> bool:
        return structure.is_on_line

    def candidates(self, level: Level) -> Iterator[Candidate]:
        """The answer for lam = 0 is also that for a t that is slack."""
        with suppress(StalledError):
            yield from [self.solve(0.0)] if level.form == "t" or level == ("lam", 0) else []

    def solve(self, lam: float) -> Candidate:
        problem = self.problem
        assert problem.space is not None
        values, own = problem.space.values, problem.loss.width
        plain = replace(problem, extras=problem.added, space=None, sources=())
        fit = self.settings.subsolve(plain.at("lam", 0.0))
        if fit is None:
            raise StalledError
        through = Term(Squares(np.ones(values.shape[0])), values, values @ fit.w[:own])
        smoothest = SplineEngine(Structure(problem.bare(through)), self.settings).solve(0.0)
        duals = fit.duals | {CONTINUITY: smoothest.duals[CONTINUITY]}
        return replace(fit, w=np.append(smoothest.w, fit.w[own:]), duals=duals)
