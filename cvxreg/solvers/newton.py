"""Smooth losses by Newton's method: each step is the same problem with a weighted squared loss.

Where the loss has too little curvature to trust, a share of the curvature of a quadratic that lies
above it stands in. The share falls while whole steps succeed, as in Levenberg and Marquardt.
"""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from cvxreg.formulation.functions import Squares
from cvxreg.formulation.functions.smooth import Smooth
from cvxreg.formulation.problem import LOSS, Candidate, Problem
from cvxreg.solvers.levels import Engine, StalledError
from cvxreg.support import work
from cvxreg.support.arrays import Array, reciprocal

_STEPS = 100
_LEAST_SHARE = 1e-6
_CLOSE = 1e-19

# The engine for a problem with the squared loss, which may start from given coefficients.
Picker = Callable[[Problem, Array | None], Engine | None]


class NewtonEngine(Engine):
    name = "newton"

    def __init__(self, problem: Problem, pick: Picker) -> None:
        assert isinstance(problem.loss.function, Smooth)
        self.problem, self.function, self._pick = problem, problem.loss.function, pick
        self._last: Candidate | None = None
        self._reached: Candidate | None = None
        self._share = 1.0

    def solve(self, lam: float) -> Candidate:
        return self._iterate(self.problem.penalised(lam), lambda engine: engine.solve(lam))

    def latest(self, lam: float) -> Candidate | None:
        return self._reached

    def top(self) -> Candidate | None:
        self._last = None
        try:
            return self._iterate(self.problem.penalised(0.0), lambda engine: engine.top())
        except StalledError:
            return None

    def first_guess(self, problem: Problem) -> float:
        top = self.top() if problem.penalty.function.sparsifies else None
        return 0.5 * top.lam if top is not None and top.lam else super().first_guess(problem)

    def _iterate(self, problem: Problem, ask: Callable[[Engine], Candidate | None]) -> Candidate:
        loss, here, previous = problem.loss, self._last, math.inf
        self._share = 1.0 if here is None else max(self._share, 1e-3)
        s = loss.target_mean * loss.intercept - loss.target
        if here is not None:
            s = loss.image(here.w, here.intercept)
        for _ in range(_STEPS):
            work.count()
            self._reached = here
            exact, above = self.function.curvatures(s)
            weights = 0.5 * np.maximum(exact, self._share * above)
            aims = np.divide(self.function.slopes(s), 2 * weights, out=0 * s, where=weights > 0)
            squares = replace(loss, function=Squares(weights), offset=s + loss.target - aims)
            engine = self._pick(replace(problem, loss=squares), None if here is None else here.w)
            if engine is None or (fit := ask(engine)) is None:
                raise StalledError
            if here is None:  # only from now on are the constraints met
                here, s = fit, loss.image(fit.w, fit.intercept)
                continue
            move, cost = loss.image(fit.w, fit.intercept) - s, self._cost(problem, here, s)
            size = self._distance(s + move, fit.duals[LOSS], above, abs(cost) or 1.0)
            # Near rounding, a distance that is no smaller than the last is noise.
            if size <= _CLOSE or 0.25 * previous <= size <= 1e-15:
                self._last = fit
                shrink = self.function.reach(fit.duals[LOSS])
                if shrink < 0.5 and self._share:
                    # A borrowed curvature has flipped the sign of a slope that is next to 0.
                    here, s, self._share = fit, s + move, 0.0
                    continue
                duals = [shrink * u for u in fit.duals]
                return replace(fit, duals=duals, method=f"newton, {fit.method}")
            here, s = self._descend(problem, here, fit, s, move, cost)
            previous = size
        raise StalledError

    def _distance(self, s: Array, u: Array, curvatures: Array, cost: float) -> float:
        """A step's duals balance, so it is optimal once they are the loss's own slopes."""
        squared = (self.function.slopes(s) - u) ** 2 @ reciprocal(curvatures) / cost
        # Where the loss is straight, a miss in the slope costs more than its square.
        return max(float(squared), 1e-7 * self.function.gap(s, u, 0 * s) / cost)

    def _descend(
        self, problem: Problem, here: Candidate, fit: Candidate, s: Array, move: Array, cost: float
    ) -> tuple[Candidate, Array]:
        """A point towards `fit` that costs no more, and its image."""
        length, there = 1.0, fit
        while self._cost(problem, there, s + length * move) > cost + 1e-13 * abs(cost):
            length /= 3
            if length < 1e-8:
                raise StalledError
            intercept = here.intercept + length * (fit.intercept - here.intercept)
            there = replace(fit, w=here.w + length * (fit.w - here.w), intercept=intercept)
        self._share = min(max(self._share * (0.1 if length == 1 else 3 / length), _LEAST_SHARE), 1)
        return there, s + length * move

    def _cost(self, problem: Problem, point: Candidate, s: Array) -> float:
        values = [term.function.value(term.image(point.w)) for term in problem.terms[LOSS + 1 :]]
        return sum(problem.costs([self.function.value(s), *values]))
