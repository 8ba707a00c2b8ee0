"""The three forms, once: an engine solves the lam form, and this finds the lam for the others."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from scipy.optimize import brentq

from cvxreg.formulation.problem import LOSS, PENALTY, Candidate, Problem
from cvxreg.support import work
from cvxreg.support.arrays import EPS

if TYPE_CHECKING:
    from cvxreg.solvers.engine import Engine

# Steps of the search, as factors on lam. A piecewise linear path takes small ones, which keep its
# working set small; a smooth path takes large ones.
_UP, _MOST_STEPS_UP = 4.0, 20
_DOWN, _SMOOTH_DOWN, _BOLD, _SMOOTH_BOLD = 0.5, 0.1, 0.3, 0.03
# The secant is followed a little too far, so that the root is bracketed.
_OVERSHOOT = 0.9
# A secant that aims below the first share of lam will not arrive. Below the second share of the
# first guess, lam = 0 is tried, and below the third the search ends.
_LEAST_AIM, _NEAR_ZERO, _ZERO = 1e-2, 1e-3, 1e-40


class StalledError(Exception):
    """An engine cannot make progress; the next one should try."""


def typical_lam(problem: Problem) -> float:
    """A lam at which loss and penalty are of like size."""
    loss, penalty = problem.loss, problem.penalty
    size = loss.data.natural_size
    cost = penalty.function.value(penalty.magnitude(size / loss.data.column_scales))
    return float(size**2 * loss.width / cost) if cost else 1.0


def search(problem: Problem, engine: "Engine") -> Iterator[Candidate]:
    """Candidates for the problem in its own form."""
    level = problem.level
    with suppress(StalledError):
        if level.form == "lam":
            yield engine.solve(level.value)
        elif level.form == "residual" or level.value > 0:
            yield from _Search(problem, engine).candidates()
        elif (smoothest := engine.at_zero_penalty()) is not None:
            yield smoothest


class _Search:
    """Bracket the lam at which the bounded term meets its bound, then close in on it."""

    def __init__(self, problem: Problem, engine: "Engine") -> None:
        self.problem, self.engine, self.level = problem, engine, problem.level
        self.is_residual = problem.level.form == "residual"
        self.term = problem.terms[LOSS if self.is_residual else PENALTY]
        # Between knots of an L1 path, t is linear in lam and the loss in lam²: secants are exact.
        self.piecewise = problem.penalty.function.sparsifies
        self.power = 2 if self.is_residual else 1
        self.values: dict[float, float] = {}
        self.fit: Candidate

    def candidates(self) -> Iterator[Candidate]:
        lam = self.engine.first_guess()
        yield from (self._ascend(lam) if self._surplus(lam) < 0 else self._descend(lam))

    def _value(self, fit: Candidate) -> float:
        return float(self.term.value(fit.w, fit.intercept))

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
        for step in range(_MOST_STEPS_UP):
            asks_smoothest = self.is_residual and step == (0 if self.piecewise else 2)
            smoothest = self.engine.at_zero_penalty() if asks_smoothest else None
            generous = self.level.bound * (1 + 16 * EPS)
            if smoothest is not None and self._value(smoothest) <= generous:
                yield self._in_form(smoothest)
            low, lam = lam, lam * _UP ** min(step + 1, 4)
            if self._surplus(lam) >= 0:
                yield self._root(low, lam)
                return
            if step > 1 and math.isclose(self.values[low], self.values[lam], rel_tol=1e-9):
                return

    def _descend(self, lam: float) -> Iterator[Candidate]:
        first, factor = lam, _DOWN if self.piecewise else _SMOOTH_DOWN
        floor: Candidate | None = None
        while self._surplus(lam) > 0 and lam > _ZERO * first:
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
            if aim > _LEAST_AIM:
                secant = max(_OVERSHOOT * aim ** (1 / self.power), _BOLD)
                factor = secant if self.piecewise else _SMOOTH_DOWN
            elif lam > _NEAR_ZERO * first:
                factor = _BOLD if self.piecewise else _SMOOTH_BOLD
            else:
                factor, near = _SMOOTH_BOLD, self.fit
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
        return replace(fit, duals={name: u / fit.lam for name, u in fit.duals.items()})
