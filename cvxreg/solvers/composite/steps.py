"""The composite engine's state, and its steps on the working set: exact ones, or Newton's."""

import math
from dataclasses import replace

import numpy as np

from cvxreg.formulation.problem import LOSS, Candidate
from cvxreg.solvers.composite.splitting import Splitting
from cvxreg.solvers.composite.working_set import WorkingSet
from cvxreg.solvers.curvature import LossModel, best_intercept
from cvxreg.solvers.levels import StalledError
from cvxreg.support import work
from cvxreg.support.arrays import EPS, Array, Scalar, norm, per_row, reciprocal

# An equation's terms count as at least this share of the largest variable's, for its rounding.
_PEER_SHARE = 1e-3
_NEWTON_STEPS = 200
# The share of its cost by which a variable may be violated in a step from far away.
_FAR_PRECISION = 0.1
# Relative gaps: for a stage on the way, and for coefficients that are right to about nine digits.
_ROUGH, _CLOSE = 1e-4, 1e-19
# On a path the steps stop at this share of the gap asked for.
_PATH_SHARE = 0.05
# A line through two levels is trusted up to this many of their spacings, and this far in log lam.
_FARTHEST_SHARE, _FARTHEST_LOG = 2, 0.3
# A batch that goes back up the path needs the images of about this many levels.
_KEPT_IMAGES = 32
# A Gram matrix and its factor cost about as much as one step for so many of their columns.
_COLUMNS_PER_STEP = 12


class Steps:
    """`residual` is that of the least squares at `w`. Its last rows hold the multipliers."""

    residual: Array

    def __init__(self, splitting: Splitting, lam: float, start: Array | None) -> None:
        self.splitting, self.loss = splitting, splitting.problem.loss
        self._assemble(lam)
        self.penalty = splitting.penalty(self.least_squares.norms)
        self.w = self.penalty.rest.copy()
        if start is not None:
            terms = splitting.problem.terms
            images = (terms[name].matrix.apply(start) for name in splitting.slacks)
            self.w = self.penalty.clip(np.concatenate([start, *images]))
        self._load(np.zeros(len(self.w) - self.loss.width))

    @property
    def name(self) -> str:
        return self.working_set.solver.name

    def gradient(self) -> Array:
        """Minus half the gradient of the smooth terms, for all columns."""
        return self.design.tdot(self.residual)

    def intercept(self) -> float:
        return float(self.loss.data.intercept(self.w))

    def duals(self) -> dict[str, Array]:
        return self.least_squares.duals(self.residual)

    def finished(self, candidate: Candidate) -> Candidate:
        return candidate

    def is_exact_at(self, lam: float) -> bool:
        """Whether the residual is that of the loss itself, and not only of a model."""
        return True

    def begin_path(self, tol: float) -> None:
        self._loosen(True)

    def end_path(self) -> None:
        self._loosen(False)

    def _loosen(self, is_loose: bool) -> None:
        self.penalty = self.working_set.whole_penalty = self.penalty.loosened(is_loose)
        self.working_set.penalty = self.working_set.penalty.loosened(is_loose)

    def residual_at_rest(self) -> float:
        if not self.penalty.rest.any():
            return self.target_size
        return norm(self.least_squares.target - self.design.dot(self.penalty.rest))

    def rounding(self, size: float) -> Array:
        """In each variable's violation, at a residual of this norm."""
        rounding = self.penalty.block_sizes(self.least_squares.rounding(self.residual, size))
        if self.equations is not None:
            multipliers = norm(self.residual[-self.equations.shape[0] :])
            rounding += 8 * EPS * (multipliers + _PEER_SHARE * size) * self.norms
        return rounding

    def move_to(self, lam: float) -> bool:
        """Follow the squares that lam multiplies, if there are any, and say so."""
        if self.splitting.has_fixed_gram or lam == self._lam:
            return False
        index, multipliers = self.working_set.index, self.gradient()[self.loss.width :]
        self._assemble(lam)
        self._load(multipliers)
        if index.size:
            self.working_set.admit(index)
        return True

    def take(
        self,
        lams: Array,
        gradient: Array,
        slack: Array,
        is_final: bool = True,
        all_residuals: bool = True,
    ) -> tuple[Array, Scalar, Array]:
        """Solve each level on the working set: its variables, the intercept and the residual."""
        work.count()
        working_set, index = self.working_set, self.working_set.index
        if working_set.columns is None:
            residuals = np.tile(self.residual, (len(lams), 1))
            return np.empty((len(lams), 0)), self.intercept(), residuals
        own = gradient[index], self.w[index], working_set.penalty
        ws, steps = working_set.solver.trace(*own, lams, slack[index], self.residual.copy())
        residuals = self.residual - working_set.columns.dot(steps if all_residuals else steps[-1:])
        self.least_squares.centre(residuals)
        self.w[index], self.residual = ws[-1], residuals[-1]
        if not self.loss.intercept or len(lams) == 1:
            return ws, self.intercept(), residuals
        return ws, self.intercept() - (ws - ws[-1]) @ self.loss.data.column_means[index], residuals

    def update_multipliers(self, slack: Array) -> Array | None:
        """Move each by its equation's violation. Returns the gradient's change; None if done."""
        if self.equations is None:
            return None
        violations, norms, w = -(self.equations @ self.w), self.least_squares.norms, np.abs(self.w)
        sizes = np.maximum(w, _PEER_SHARE * (norms * w).max() * reciprocal(norms))
        change, own = violations @ self.equations, slice(self.loss.width)
        # Where w is all but 0, the violations end as noise that is too small for it to respond to.
        is_met = (np.abs(violations) <= 4 * EPS * (abs(self.equations) @ sizes)).all()
        if is_met or (self.penalty.block_sizes(np.abs(change))[own] <= 2 * slack[own]).all():
            return None
        self.residual[-len(violations) :] += violations
        return np.asarray(change)

    def _assemble(self, lam: float) -> None:
        self._lam = lam
        self.least_squares, self.equations = self.splitting.least_squares(lam)
        self.design, self.raw_norms = self.least_squares.design, self.least_squares.raw_norms
        self.target_size = norm(self.least_squares.target)

    def _load(self, multipliers: Array) -> None:
        """`multipliers` are given as the gradient of the slack variables."""
        self.working_set = WorkingSet(self.design, self.penalty)
        self.norms = self.penalty.block_sizes(self.least_squares.norms)
        self.inverse_norms = reciprocal(self.norms)
        fit = self.design.dot(self.w) if np.count_nonzero(self.w) else 0.0
        self.residual = self.least_squares.target - fit
        if self.equations is not None:
            # Unmet equations would drown the data's gradient; a multiplier update brings them in.
            stiffness = self.equations.diagonal(self.loss.width)
            self.residual[-len(multipliers) :] = multipliers / stiffness
        self.least_squares.centre(self.residual)


class NewtonSteps(Steps):
    """The residual is that of the loss's model, whose Gram matrix is kept while it pays."""

    def _load(self, multipliers: Array) -> None:
        super()._load(multipliers)
        loss, roots = self.loss, self.loss.data.roots
        self.model = LossModel(loss, loss.image(self.w, best_intercept(loss, self.w)))
        self._roots = np.ones(loss.rows) if roots is None else roots
        self._inverse_roots = reciprocal(self._roots)
        self.residual[: loss.rows] = -0.5 * self.model.slopes * self._inverse_roots
        self._first_size = self.target_size = norm(self.residual)
        self._exact_at, self._wasted, self._tol = math.nan, 0.0, _CLOSE
        self._images: dict[float, Array] = {}

    @property
    def name(self) -> str:
        return f"newton, {super().name}"

    def intercept(self) -> float:
        data = self.loss.data
        mean = float(data.weights @ self.model.image) / data.total_weight
        return super().intercept() + self.loss.intercept * mean

    def finished(self, candidate: Candidate) -> Candidate:
        """A model's slopes can exceed the loss's own by a trace."""
        factor = per_row(self.loss.function.shrinkage(candidate.duals[LOSS]))
        return replace(candidate, duals={name: factor * u for name, u in candidate.duals.items()})

    def is_exact_at(self, lam: float) -> bool:
        return lam == self._exact_at

    def begin_path(self, tol: float) -> None:
        super().begin_path(tol)
        self._tol = _PATH_SHARE * tol

    def end_path(self) -> None:
        super().end_path()
        self._tol, self._exact_at = _CLOSE, math.nan

    def residual_at_rest(self) -> float:
        return 10 * self._first_size

    def take(
        self,
        lams: Array,
        gradient: Array,
        slack: Array,
        is_final: bool = True,
        all_residuals: bool = True,
    ) -> tuple[Array, Scalar, Array]:
        index = self.working_set.index
        ws, intercepts = np.empty((len(lams), len(index))), np.empty(len(lams))
        residuals = np.empty((len(lams), len(self.residual)))
        for i, lam in enumerate(lams.tolist()):
            self._converge(lam, slack[index], self._tol if is_final else _ROUGH)
            ws[i], intercepts[i], residuals[i] = self.w[index], self.intercept(), self.residual
        return ws, intercepts, residuals

    def _converge(self, lam: float, slack: Array, tol: float) -> None:
        model, guess = self.model, self._predicted_image(lam)
        objective, rates = self._objective(lam), self.penalty.rates[self.working_set.index]
        for count in range(_NEWTON_STEPS):
            work.count()
            if model.is_stale or self._wasted > len(slack) / _COLUMNS_PER_STEP:
                self._refresh()
            if guess is not None and not count:
                model.aim_at(guess)
            # Far from the answer the model is poor, and not worth an exact solve.
            is_rough = model.is_far if count else guess is None and lam != self._exact_at
            self._step(lam, slack + _FAR_PRECISION * lam * rates if is_rough else slack)
            self._wasted += count > 0
            if count > 2:
                objective = self._objective(lam)
            if not is_rough and model.is_converged(tol, objective):
                self._exact_at = lam
                self._images = dict([*self._images.items(), (lam, model.image)][-_KEPT_IMAGES:])
                return
        raise StalledError

    def _objective(self, lam: float) -> float:
        """Enough of it for a relative tolerance: the loss, and the penalty if the loss is small."""
        value = abs(float(self.model.function.value(self.model.image)))
        if self._tol == _CLOSE:
            value += lam * float(self.splitting.problem.penalty.value(self.w))
        return value or 1.0

    def _predicted_image(self, lam: float) -> Array | None:
        """From the nearest levels solved so far, by a line in log lam."""
        if lam in self._images or not lam:
            return self._images.get(lam) if lam != self._exact_at else None
        distances = {known: abs(math.log(known / lam)) for known in self._images if known}
        if len(distances) < 2:
            return None
        first, second = sorted(distances, key=distances.__getitem__)[:2]
        share = math.log(lam / first) / math.log(first / second)
        if abs(share) > _FARTHEST_SHARE or distances[first] > _FARTHEST_LOG:
            return None
        return np.asarray((1 + share) * self._images[first] - share * self._images[second])

    def _refresh(self) -> None:
        self.model.refresh()
        curvature = self.model.curvature
        self._relative, self._wasted = curvature * self._inverse_roots**2, 0.0
        self._inverse_total = self.loss.intercept / (curvature.sum() or 1.0)
        self._intercept_step = curvature * self._inverse_total
        self.working_set.reweigh(self._relative, self._roots if self.loss.intercept else None)

    def _step(self, lam: float, slack: Array) -> None:
        model, working_set, rows = self.model, self.working_set, self.loss.rows
        index, columns, residual = working_set.index, working_set.columns, self.residual.copy()
        # The intercept follows the coefficients: it starts at its best, and takes up their mean.
        shift = -0.5 * model.slopes.sum() * self._inverse_total
        residual[:rows] = (-0.5 * model.slopes - shift * model.curvature) * self._inverse_roots
        w = before = self.w[index]
        fit = np.zeros(len(residual))
        if columns is not None:
            w, weighted = before.copy(), residual.copy()
            if not working_set.solver.shares_work:  # it works on the residual, not on a Gram matrix
                weighted[:rows] *= reciprocal(np.sqrt(self._relative))
            own = columns.tdot(residual), w, working_set.penalty
            step = working_set.solver.settle(*own, lam, slack, weighted)
            fit = columns.dot(step)
        move = fit[:rows] * self._inverse_roots
        move += shift - self._intercept_step @ move
        length = model.advance(move)
        self.w[index] = w if length == 1 else before + length * (w - before)
        residual[:rows] = -0.5 * model.dual * self._inverse_roots
        residual[rows:] -= length * fit[rows:]
        self.residual = residual
