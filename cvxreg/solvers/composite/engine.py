"""An inner solver on a growing working set of columns, checked against all of them.

A smooth loss is a sequence of weighted squares. The squared loss is the case in which the weights
never change. Its residual is updated by each step and never recomputed from w, so every round is
a step of iterative refinement, and the residual is an accurate dual point however small lam is.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cvxreg.formulation.problem import PENALTY, Candidate, Level
from cvxreg.formulation.structure import Structure
from cvxreg.linalg.design import Design
from cvxreg.solvers.composite.splitting import Splitting
from cvxreg.solvers.composite.steps import NewtonSteps, Steps
from cvxreg.solvers.engine import Engine, Settings
from cvxreg.solvers.levels import StalledError, typical_lam
from cvxreg.solvers.snap import NOISE
from cvxreg.support.arrays import EPS, Array, norm, reciprocal
from cvxreg.support.caching import cached_property

_ROUNDS = 200
# While the support is this small, wrong columns cost less than passes over X, so stages are long.
_SMALL_SUPPORT, _EARLY_STAGE = 40, 0.2
# A stage only has to find about the right columns.
_STAGE_PRECISION = 0.01
# Below this share of the first critical lam, the solution has stopped changing its support.
_END_OF_PATH = 1e-6
# Data of fewer entries spend their time in Python, and of up to the second, in the cache.
_TINY_DATA, _SMALL_DATA = 10**5, 10**6
# A column joins the working set if the trend of its gradient takes it this close to entering.
_CLOSENESS = 0.97
# A path on tall data of up to this width that goes this deep comes to use most columns.
_NARROW, _DEEP = 2000, 0.02


class _Pace(NamedTuple):
    """How far lam may fall on one working set. Short steps keep wrong columns out of it.

    stage: the ratio of the steps by which a single far level is approached.
    batch: on a path, the least level of a batch over the last one of the batch before.
    """

    stage: float
    batch: float

    @classmethod
    def of(cls, design: Design, is_lean: bool) -> "_Pace":
        (rows, width), size = design.shape, design.X.size
        if is_lean:
            pace = cls(0.2, 0.8)
        elif size < _TINY_DATA:
            pace = cls(0.12, 0.3)
        else:  # tall data have few wrong columns to keep out, and each stage is a pass over them
            pace = cls(0.42 if width > rows else 0.2, 0.42 if size < _SMALL_DATA else 0.63)
        # Sparse columns barely interact, so few wrong ones come in from afar.
        return pace._replace(stage=0.04) if design.is_sparse else pace


def _next_stage(stage: float, lam: float, ratio: float) -> float:
    """The first of the fewest equal steps from stage down to lam, none longer than `ratio`."""
    if lam >= ratio * stage or not lam:
        return max(lam, ratio * stage)
    return float(stage * (lam / stage) ** (1 / math.ceil(math.log(lam / stage, ratio))))


class CompositeEngine(Engine):
    """`w` holds the coefficients and the slack variables, and `lam` is where they are optimal."""

    def __init__(self, structure: Structure, settings: Settings) -> None:
        super().__init__(structure, settings)
        self.splitting = splitting = Splitting(structure)
        form, value = self.problem.level
        lam = 1.0
        if not splitting.has_fixed_gram:  # squares that lam multiplies need some lam to begin with
            lam = (form == "lam" and value) or typical_lam(self.problem)
        kind = Steps if structure.loss == "squares" else NewtonSteps
        self.steps, self._is_bounded = kind(splitting, lam, settings.start), False
        # Only an active set on a fixed Gram matrix pays next to nothing for idle columns.
        self._is_lean = structure.loss != "squares" or not structure.has_lasso_penalty
        self._pace = _Pace.of(self.steps.design, self._is_lean)
        self.traces_paths = splitting.is_simple and structure.takes_stacks
        self.lam = math.inf if settings.start is None else 0.0
        self.gradient = self.steps.gradient()
        self._first = self.gradient, self.w.copy()
        if settings.start is not None:
            self._grow(1.0 * (self.w != self.steps.penalty.rest), generous=True)

    @staticmethod
    def suits(structure: Structure) -> bool:
        is_smooth = structure.loss in ("squares", "smooth")
        if not is_smooth or structure.problem.conic or structure.is_on_line:
            return False
        return structure.is_plain_lasso or Splitting(structure).is_complete

    @property
    def name(self) -> str:  # type: ignore[override]
        return self.steps.name

    @property
    def w(self) -> Array:
        return self.steps.w

    def candidates(self, level: Level) -> Iterator[Candidate]:
        self._is_bounded = level.bounded is not None
        return super().candidates(level)

    def solve(self, lam: float) -> Candidate:
        self.settle(lam)
        return self.latest(lam)

    def latest(self, lam: float) -> Candidate:
        duals = self.steps.duals() | self.splitting.duals(self.w, self.gradient, lam)
        w = self.w[: self.problem.width].copy()
        return self.steps.finished(Candidate(w, self.steps.intercept(), lam, duals, self.name))

    def first_guess(self) -> float:
        return 0.5 * self._critical_lam or super().first_guess()

    def at_zero_penalty(self) -> Candidate | None:
        steps, penalty = self.steps, self.problem.penalty
        if not penalty.function.sparsifies or not self.splitting.has_fixed_gram:
            return None
        # No penalised column can enter at this lam, since the residual only shrinks.
        norms, start = steps.norms, steps.residual_at_rest()
        lam = 4 * start * float((norms * reciprocal(steps.penalty.rates)).max())
        self.settle(lam or 1.0)
        effects = norms * np.abs(self.w - steps.penalty.rest) * (steps.penalty.rates > 0)
        if self.splitting.slacks and (effects > NOISE * start).any():
            return None
        self.lam = penalty.function.gauge(self.latest(lam or 1.0).duals[PENALTY])
        return self.latest(self.lam)

    @np.errstate(over="ignore", invalid="ignore")
    def settle(self, lam: float) -> None:
        """Bring `w` and `gradient` to the optimum at lam."""
        steps = self.steps
        # With every column at hand there are no wrong ones to keep out, and so no stages.
        is_direct = lam and (steps.working_set.is_whole or steps.working_set.is_cheap)
        critical = 0.0 if is_direct else self._critical_lam
        if lam == 0 and self.lam > 0 and critical:
            # If there are many best fits, find the one at which the path ends.
            self.settle(_END_OF_PATH * min(self.lam, critical))
        if steps.move_to(lam):
            self.gradient = steps.gradient()
        stage = min(self.lam, critical)
        # Until a first step is made, the residual may still hold the rounding of the last one.
        size = max(norm(steps.residual), steps.target_size if lam == 0 else 0.0)
        precision = self._precision
        for _ in range(_ROUNDS):
            is_last = steps.working_set.is_whole or stage < _END_OF_PATH * critical
            stage = lam if is_last else _next_stage(stage, lam, self._stage_ratio)
            lams = np.array([stage])
            slack = self._slack(stage, size, precision if stage == lam else _STAGE_PRECISION)
            excess = steps.penalty.violations(self.gradient[None], self.w, lams)[0] - slack
            if not (worst := excess.max()) < math.inf:
                break
            if worst > 0 or not steps.is_exact_at(stage):
                self._grow(excess)
                steps.take(lams, self.gradient, slack, is_final=stage == lam)
                self.gradient = steps.gradient()
            elif stage == lam and (change := steps.update_multipliers(slack)) is None:
                self.lam = lam
                return
            elif stage == lam:
                self.gradient = self.gradient + change
            size = norm(steps.residual)
            if lam == 0 and size <= EPS * (steps.target_size + steps.raw_norms @ np.abs(self.w)):
                self.lam = lam
                return
        raise StalledError

    def path(self, lams: Array) -> Candidate | None:
        steps, (rows, width) = self.steps, self.steps.design.shape
        if not self.traces_paths:
            return None
        self._is_bounded = False
        steps.begin_path(self.settings.tol)
        is_deep = width <= min(rows, _NARROW) and lams[-1] < _DEEP * self._critical_lam
        if is_deep and self.structure.loss == "squares" and not steps.working_set.is_whole:
            steps.working_set.admit(None)
        # A certificate can take a squared loss's dual from w, unless a column has no penalty.
        keeps_duals = self.structure.loss != "squares" or not steps.penalty.rates.all()
        ws, intercepts = np.zeros((len(lams), width)), np.zeros(len(lams))
        if steps.penalty.rest.any():
            ws[:] = steps.penalty.rest
        residuals = np.zeros((len(lams), rows * keeps_duals))
        done, trend = 0, np.zeros(width)
        while done < len(lams):
            lam, gradient = min(self.lam, self._critical_lam), self.gradient
            reach = 0.0 if steps.working_set.is_whole else self._pace.batch * lam
            count = int(np.count_nonzero(lams[done:] > reach))
            batch = slice(done, done + max(count * steps.working_set.solver.shares_work, 1))
            end = lams[batch.stop - 1 : batch.stop]
            if not steps.working_set.is_whole:
                ahead = gradient + (end - lam) * trend
                closeness = steps.penalty.violations(ahead[None], self.w, _CLOSENESS * end)[0]
                if self._is_lean and width > rows:
                    is_used = steps.penalty.block_sizes(np.abs(self.w - steps.penalty.rest)) > 0
                    steps.working_set.prune(is_used | (closeness > 0))
                self._grow(closeness, generous=True)
            if batch.stop - done > 1 and steps.working_set.solver.shares_work:
                self._settle_batch(lams[batch], ws[batch], intercepts[batch], residuals[batch])
            else:
                batch = slice(done, done + 1)
                self.settle(float(lams[done]))
                ws[done], intercepts[done] = self.w, steps.intercept()
                residuals[done] = steps.residual[: residuals.shape[1]]
            if self.lam < lam:
                trend = (self.gradient - gradient) / (self.lam - lam)
            done = batch.stop
        steps.end_path()
        duals = steps.least_squares.duals(residuals) if keeps_duals else {}
        return steps.finished(Candidate(ws, intercepts, lams, duals, self.name))

    def _settle_batch(self, lams: Array, ws: Array, intercepts: Array, kept: Array) -> None:
        """Solve the levels on the working set, and again those that a column outside it spoils."""
        steps, pending = self.steps, np.arange(len(lams))
        slack = self._slack(float(lams[-1]), norm(steps.residual), self._precision)
        for _ in range(_ROUNDS):
            index, is_whole = steps.working_set.index, steps.working_set.is_whole
            # With every column in the working set, the residuals on the way may be of no use.
            found, intercepts[pending], residuals = steps.take(
                lams[pending], self.gradient, slack, all_residuals=bool(kept.size) or not is_whole
            )
            ws[pending[:, None], index] = found
            if kept.size:
                kept[pending] = residuals
            gradients = steps.design.tdot(residuals[-1:] if is_whole else residuals)
            self.gradient, self.lam = gradients[-1].copy(), float(lams[pending[-1]])
            if is_whole:
                return
            levels = lams[pending]
            closeness = steps.penalty.violations(gradients, self.w, _CLOSENESS * levels).max(axis=0)
            closeness[index] = 0
            close = (closeness > 0).nonzero()[0]
            at_close = gradients.take(close, axis=1), self.w[close], levels
            is_spoiled = (steps.penalty.on(close).violations(*at_close) > slack[close]).any(axis=1)
            if not is_spoiled.any():
                return
            self._grow(closeness, generous=True)
            # Going back up the path starts from where the factor stands now.
            pending = pending[is_spoiled][::-1]
        raise StalledError

    @property
    def _stage_ratio(self) -> float:
        is_early = np.count_nonzero(self.w) < _SMALL_SUPPORT
        return min(self._pace.stage, _EARLY_STAGE) if is_early else self._pace.stage

    @property
    def _precision(self) -> float:
        """The share of its cost by which a variable may be violated: well within the tolerance."""
        if self.splitting.is_one_sided:
            return 0.0
        # The bounded forms magnify a violation, by lam·t over the loss.
        return min(self.settings.tol, 1e-6) / (5000 if self._is_bounded else 10)

    @cached_property
    def _critical_lam(self) -> float:
        """The lam at which the first penalised column wanted to leave its rest, at the start."""
        penalty = self.steps.penalty
        violations = penalty.violations(self._first[0][None], self._first[1], np.zeros(1))[0]
        return float((np.maximum(violations, 0) * reciprocal(penalty.rates)).max())

    def _slack(self, lam: float, size: float, precision: float) -> Array:
        """For each variable, the violation that is too small to pursue."""
        return np.asarray((precision * lam) * self.steps.penalty.rates + self.steps.rounding(size))

    def _grow(self, excess: Array, generous: bool = False) -> None:
        steps = self.steps
        if not steps.working_set.is_whole:
            support = int(np.count_nonzero(self.w != steps.penalty.rest))
            steps.working_set.grow(np.maximum(excess, 0) * steps.inverse_norms, support, generous)
