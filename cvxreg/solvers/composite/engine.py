"""The LASSO engine: an inner solver on a growing set of columns, checked against all of them.

The residual is updated by each step and never recomputed from w. Every round is then a step of
iterative refinement, and the residual is a dual point that is accurate however small lam is.
"""

import math

import numpy as np

from cvxreg.formulation.problem import Candidate, Problem
from cvxreg.linalg.design import Design
from cvxreg.solvers.composite.active_set import KINK, WEIGHT, ActiveSet, gains
from cvxreg.solvers.composite.descent import Descent
from cvxreg.solvers.composite.split import Split
from cvxreg.solvers.levels import Engine, StalledError, typical_lam
from cvxreg.solvers.snap import NOISE
from cvxreg.support import work
from cvxreg.support.arrays import EPS, Array, norm, reciprocal

_FIRST_COLUMNS = 64
# A far lam is approached in stages, which keeps wrong columns out of the working set.
_STAGE_RATIO = 0.25
ROUNDS = 200


class LassoEngine(Engine):
    """`precision` is the share of a variable's cost by which it may miss optimality."""

    name = "active_set"

    def __init__(self, problem: Problem, precision: float, start: Array | None = None) -> None:
        self.split = split = Split(problem)
        self.least_squares, self.profile = split.least_squares, split.profile
        self.design, self.precision = self.least_squares.design, precision
        self.w = split.start.copy()
        if start is not None:
            self.w[: len(start)] = start
        self.residual = self.least_squares.target.copy()
        if self.w.any():
            self.residual -= self.design.dot(self.w)
        if split.ties is not None:
            # Unmet ties would drown the data's gradient; a multiplier update brings them in.
            self.residual[-split.ties.shape[0] :] = 0
        self.least_squares.centre(self.residual)
        self.gradient = self.design.tdot(self.residual)
        self.lam = math.inf if start is None else 0.0

        self.index = np.empty(0, dtype=np.int64)
        self.columns: Design | None = None
        self.inner: ActiveSet | Descent = ActiveSet()
        self._inverse_norms = reciprocal(self.least_squares.norms)
        self._inverse_weights = reciprocal(self.profile[WEIGHT])
        self._target_size = norm(self.least_squares.target)
        self._first_critical_lam = self._critical_lam()
        self._is_plain = split.ties is None and bool(self.profile[WEIGHT].all())
        if start is not None:
            self._grow(1.0 * (self.w != self.profile[KINK]))

    def solve(self, lam: float) -> Candidate:
        self.settle(lam)
        return self.latest(lam)

    def latest(self, lam: float) -> Candidate:
        return self.split.candidate(self.w, self.residual, self.gradient, lam)

    def settle(self, lam: float) -> None:
        """Bring `w`, `residual` and `gradient` to the optimum at lam."""
        if lam == 0 and self.lam > 0:
            # If there are many best fits, find the one at which the path ends.
            self.settle(1e-6 * min(self.lam, self._first_critical_lam) or 1.0)
        stage = min(self.lam, self._first_critical_lam)
        # Sparse columns barely interact, so few wrong ones come in from further away.
        ratio = _STAGE_RATIO**2 if self.design.is_sparse else _STAGE_RATIO
        # Until a first step is made, the residual may still hold the rounding of the last one.
        size = max(norm(self.residual), self._target_size if lam == 0 else 0.0)
        for _ in range(ROUNDS):
            whole = len(self.index) == len(self.w)
            stage = (
                lam if whole or stage < 1e-6 * self._first_critical_lam else max(lam, ratio * stage)
            )
            slack = self._slack(stage, size)
            excess = gains(self.gradient, self.w, self.profile, stage) - slack
            if excess.max() > 0:
                self._grow(excess)
                self._step(stage, slack)
            elif stage == lam and not self._update_multipliers(slack):
                break
            size = norm(self.residual)
            if lam == 0 and size <= EPS * (
                self._target_size + self.least_squares.raw_norms @ np.abs(self.w)
            ):
                break
        else:
            raise StalledError
        self.lam = lam

    def top(self) -> Candidate | None:
        if self.lam < math.inf or not self._is_plain:
            # Without ties, no penalised column can enter at this lam: the residual only shrinks.
            start = norm(self.least_squares.target - self.design.dot(self.split.start))
            norms, penalised = self.least_squares.norms, self.profile[WEIGHT] > 0
            self.settle(4 * start * float((norms * self._inverse_weights).max()))
            effects = norms * np.abs(self.w - self.profile[KINK])
            if self.split.ties is not None and (effects[penalised] > NOISE * start).any():
                return None
        self.lam = self._critical_lam()
        return self.split.candidate(self.w, self.residual, self.gradient, self.lam)

    def first_guess(self, problem: Problem) -> float:
        return 0.5 * self._first_critical_lam or typical_lam(problem)

    def _critical_lam(self) -> float:
        """The lam at which the first penalised column wants to leave its kink."""
        pulls = np.maximum(gains(self.gradient, self.w, self.profile, 0.0), 0)
        return 2 * float((pulls * self._inverse_weights).max())

    def _slack(self, lam: float, size: float) -> Array:
        """For each variable, the gain that is too small to pursue."""
        least_squares, ties = self.least_squares, self.split.ties
        slack: Array = (0.5 * self.precision * lam) * self.profile[WEIGHT]
        slack += (8 * EPS * size) * least_squares.raw_norms
        if ties is not None:
            tie_size = norm(self.residual[-ties.shape[0] :])
            slack += 8 * EPS * (tie_size + 1e-3 * size) * least_squares.norms
        return slack

    def _on_working_set(self) -> tuple[Array, Array, Array]:
        return self.w[self.index], self.gradient[self.index], self._working_profile

    def _step(self, lam: float, slack: Array) -> None:
        assert self.columns is not None
        work.count()
        w, gradient, profile = self._on_working_set()
        step = self.inner.settle(gradient, w, profile, lam, slack[self.index], self.residual.copy())
        self.w[self.index] = w
        self.residual = self.residual - self.columns.dot(step)
        self.least_squares.centre(self.residual)
        self.gradient = self.design.tdot(self.residual)

    def _update_multipliers(self, slack: Array) -> bool:
        """The ties' residuals are their multipliers: each moves by its tie's miss."""
        misses = self.split.tie_misses(self.w)
        if misses is None:
            return False
        # Where w is all but 0, the misses end as noise that is too small for it to respond to.
        pull, own = misses @ self.split.ties, slice(self.split.problem.loss.width)
        if (np.abs(pull[own]) <= 2 * slack[own]).all():
            return False
        self.residual[-len(misses) :] += misses
        self.gradient = self.gradient + pull
        return True

    def _grow(self, excess: Array, generous: bool = False) -> None:
        """Add the columns of the greatest positive excess to the working set."""
        (rows, width), known = self.design.shape, len(self.index)
        if known == width:
            return
        scores = np.maximum(excess, 0) * self._inverse_norms
        scores[self.index] = 0
        new = np.flatnonzero(scores > 0)
        if not new.size:
            return
        support = int(np.count_nonzero(self.w != self.profile[KINK]))
        # On wide data a pass over all columns costs more than a larger Gram matrix.
        room = max(_FIRST_COLUMNS * (2 if width > 4 * rows else 1), support)
        room *= 4 if generous or self.design.is_sparse else 1
        if len(new) > room:
            new = new[np.argpartition(-scores[new], room)[:room]]
            new.sort()
        # Beyond a point, the Gram matrix of all columns is cheaper than a copy of most.
        crowded = width <= _FIRST_COLUMNS or (width <= rows and known + len(new) > 0.6 * width)
        self._admit(None if crowded else new)

    def _admit(self, new: Array | None) -> None:
        """Put these columns in the working set; None stands for all."""
        if new is None:
            self.inner.renumber(self.index)
            self.index, self.columns = np.arange(len(self.w)), self.design
        else:
            self.columns = self.design.take(new, self.columns)
            self.index = np.concatenate([self.index, new])
        if self.design.is_sparse and _too_wide_for_gram(self.columns):
            self.inner = Descent()
        self.inner.extend(self.columns)
        self._working_profile = np.ascontiguousarray(self.profile[:, self.index])


def _too_wide_for_gram(columns: Design) -> bool:
    width = columns.shape[1]
    return width > 6000 or (width > 600 and width**2 > 10 * columns.uncentred[0].nnz)
