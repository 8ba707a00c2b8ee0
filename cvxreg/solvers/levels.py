"""The three forms, once: an engine solves the lam form, and this finds the lam for the others."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace

from scipy.optimize import brentq

from cvxreg.formulation.problem import LOSS, PENALTY, Candidate, Problem
from cvxreg.support import work
from cvxreg.support.arrays import EPS


class StalledError(Exception):
    """An engine cannot make progress; the next route should try."""


class Engine(ABC):
    """Solves `problem.penalised(lam)` for one lam after another, reusing what it can."""

    # The method that it is known by until it has a candidate.
    name: str

    @abstractmethod
    def solve(self, lam: float) -> Candidate: ...

    def latest(self, lam: float) -> Candidate | None:
        """The point that it had reached when it was stopped, if it keeps one."""
        return None

    def top(self) -> Candidate | None:
        """The best fit among those with a penalty of 0, if the engine can find it."""
        return None

    def first_guess(self, problem: Problem) -> float:
        return typical_lam(problem)


class Rebuilding(Engine):
    """For problems whose factorisation changes with lam: `solve_one` starts afresh each time."""

    def __init__(
        self,
        problem: Problem,
        name: str,
        solve_one: Callable[[Problem, Candidate | None], Candidate],
    ) -> None:
        self._problem, self.name, self._solve_one = problem, name, solve_one
        self._last: Candidate | None = None

    def solve(self, lam: float) -> Candidate:
        self._last = self._solve_one(self._problem.penalised(lam), self._last)
        return self._last

    def latest(self, lam: float) -> Candidate | None:
        return self._last


def typical_lam(problem: Problem) -> float:
    """A lam at which loss and penalty are of like size."""
    loss, penalty = problem.loss, problem.penalty
    size = loss.natural_size
    cost = penalty.function.value(penalty.magnitude(size / loss.column_scales))
    return size**2 * loss.width / cost if cost else 1.0


def at_level(problem: Problem, engine: Engine) -> Iterator[Candidate]:
    """Candidates for the problem in its own form."""
    level = problem.level
    with suppress(StalledError):
        if level.form == "lam":
            yield engine.solve(level.value)
        elif level.form == "residual" or level.value > 0:
            yield from _Search(problem, engine).candidates()
        elif (top := engine.top()) is not None:
            yield top


class _Search:
    """Bracket the lam at which the bounded term meets its bound, then close in on it."""

    def __init__(self, problem: Problem, engine: Engine) -> None:
        self.problem, self.engine, self.level = problem, engine, problem.level
        self.is_residual = problem.level.form == "residual"
        self.term = problem.terms[LOSS if self.is_residual else PENALTY]
        # Between knots of an L1 path, t is linear in lam and the loss in lam²: secants are exact.
        self.piecewise = problem.penalty.function.sparsifies
        self.power = 2 if self.is_residual else 1
        self.values: dict[float, float] = {}
        self.fit: Candidate

    def candidates(self) -> Iterator[Candidate]:
        lam = self.engine.first_guess(self.problem)
        yield from (self._ascend(lam) if self._surplus(lam) < 0 else self._descend(lam))

    def _value(self, fit: Candidate) -> float:
        return self.term.function.value(self.term.image(fit.w, fit.intercept))

    def _surplus(self, lam: float) -> float:
        """Positive if lam is too large, negative if too small, and 0 within rounding."""
        if lam not in self.values:
            work.count(0)
            self.fit = self.engine.solve(lam)
            self.values[lam] = self._value(self.fit)
        value, bound = self.values[lam], self.level.bound
        if bound == 0:
            return 1.0
        ratio = value / bound - 1 if self.piecewise else math.log(max(value / bound, 1e-300))
        return 0.0 if abs(ratio) <= 16 * EPS else ratio if self.is_residual else -ratio

    def _ascend(self, lam: float) -> Iterator[Candidate]:
        for step in range(20):
            asks_top = self.is_residual and step == (0 if self.piecewise else 2)
            top = self.engine.top() if asks_top else None
            if top is not None and self._value(top) <= self.level.bound * (1 + 16 * EPS):
                yield self._in_form(top)
            low, lam = lam, lam * 4.0 ** min(step + 1, 4)
            if self._surplus(lam) >= 0:
                yield self._root(low, lam)
                return
            if step > 1 and math.isclose(self.values[low], self.values[lam], rel_tol=1e-9):
                return

    def _descend(self, lam: float) -> Iterator[Candidate]:
        first, factor = lam, 0.5 if self.piecewise else 0.1
        floor: Candidate | None = None
        while self._surplus(lam) > 0 and lam > 1e-40 * first:
            high, lam = lam, lam * factor
            if self._surplus(lam) <= 0:
                if floor is not None:
                    yield from self._at_floor(floor, self.fit)
                yield self._root(lam, high)
                return
            # Follow the secant, with a little overshoot. If it never arrives, try lam = 0.
            before, left = (abs(self.values[x] - self.level.bound) for x in (high, lam))
            share = left / (before - left) if before > left else math.inf
            aim = 1 - share * ((high / lam) ** self.power - 1)
            if aim > 1e-2:
                factor = max(0.9 * aim ** (1 / self.power), 0.3) if self.piecewise else 0.1
            elif lam > 1e-3 * first:
                factor = 0.3 if self.piecewise else 0.03
            else:
                factor, near = 0.03, self.fit
                if floor is None or self.piecewise:
                    floor = self.engine.solve(0.0)
                yield from self._at_floor(floor, near)
        if self._surplus(lam) == 0:
            yield self._in_form(self.fit)

    def _at_floor(self, floor: Candidate, near: Candidate) -> Iterator[Candidate]:
        value, bound = self._value(floor), self.level.bound
        if not self.is_residual:
            if value <= bound * (1 + 1e-12):
                yield floor
            return
        noise = self.term.noise(floor.w, floor.intercept)
        rounding = 4 * self.term.function.rounding(self.term.image(floor.w, floor.intercept), noise)
        if value - 16 * rounding > bound * (1 + 1e-9):
            raise StalledError
        if value + rounding >= bound:
            # No multiplier is finite at the least loss, but those of a small lam prove as much.
            proof = self._in_form(near)
            yield replace(proof, w=floor.w, intercept=floor.intercept, lam=near.lam if bound else 0)

    def _root(self, low: float, high: float) -> Candidate:
        def place(lam: float) -> float:
            return (lam / high) ** self.power if self.piecewise else math.log(lam / high)

        def lam_at(x: float) -> float:
            lam = high * (x ** (1 / self.power) if self.piecewise else math.exp(x))
            return low if x == place(low) else lam

        x = brentq(
            lambda x: self._surplus(lam_at(x)), place(low), place(high), xtol=1e-15, disp=False
        )
        lam = lam_at(x)
        return self._in_form(self.fit if self.fit.lam == lam else self.engine.solve(lam))

    def _in_form(self, fit: Candidate) -> Candidate:
        """The residual form's Lagrangian is the penalised one over lam, and so are its duals."""
        if not self.is_residual or fit.lam == 0:
            return fit
        return replace(fit, duals=[u / fit.lam for u in fit.duals])
