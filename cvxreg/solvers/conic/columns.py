"""The general route's working set: a sparse problem is solved on the columns that matter."""

from dataclasses import replace

import numpy as np

from cvxreg.formulation.duals import balancing_duals
from cvxreg.formulation.problem import BOUNDS, LOSS, PENALTY, Candidate, Problem
from cvxreg.formulation.structure import Structure
from cvxreg.solvers.composite.engine import CompositeEngine
from cvxreg.solvers.composite.working_set import most_violated
from cvxreg.solvers.curvature import best_intercept
from cvxreg.solvers.engine import Settings
from cvxreg.support.arrays import EPS, Array

# Each growth costs a whole solve, so the set starts large, and larger than a pilot's support.
_FIRST_SIZE, _MARGIN, _PILOT_TOL = 100, 1.5, 1e-6


class Columns:
    def __init__(self, problem: Problem) -> None:
        self._level, self._member = problem.level, np.ones(problem.width, dtype=bool)
        loss, penalty, level = problem.loss, problem.penalty, problem.level
        first = _FIRST_SIZE if level.form != "residual" else max(_FIRST_SIZE, loss.rows)
        on_w = penalty.function.sparsifies and penalty.matrix.is_exact and penalty.offset is None
        if not on_w or loss.width <= 2 * first or level == ("lam", 0):
            return
        self._member[: loss.width] = penalty.function.weights == 0
        if BOUNDS in problem.extras:
            nearest = problem.extras[BOUNDS].function.project(np.zeros(loss.width))
            self._member[: loss.width] |= nearest != 0
        if level == ("t", 0):
            self._member[0] = True  # a solver needs a variable
            return
        # The problem without its additions, or else w = 0, shows which columns may matter.
        bare, w, pilot = Structure(Problem(loss, penalty, level=level)), np.zeros(loss.width), None
        if problem.extras and CompositeEngine.suits(bare):
            pilot = next(CompositeEngine(bare, Settings(_PILOT_TOL)).candidates(level), None)
        if pilot is not None:
            w, dual = pilot.w, pilot.duals[LOSS]
        else:
            dual = loss.function.dual_prox(loss.image(w, best_intercept(loss, w)), 1.0)
            dual -= loss.intercept * loss.function.weights * dual.sum() / loss.data.total_weight
        self._promise = np.abs(loss.adjoint(dual)) * penalty.function.inverse_weights
        self._add(problem, self._promise, max(first, int(_MARGIN * np.count_nonzero(w))))

    @property
    def index(self) -> Array:
        return np.flatnonzero(self._member)

    def serves(self, problem: Problem) -> bool:
        """A level of 0 has columns of its own."""
        level = problem.level
        return level.form == self._level.form and bool(level.value) == bool(self._level.value)

    def double(self, problem: Problem) -> bool:
        """Take more columns, since the present ones may be too few to be feasible."""
        count = 3 * len(self.index)
        return not self._is_final and self._add(problem, self._promise + 1e-300, count)

    def admit(self, problem: Problem, candidate: Candidate, margin: float) -> bool:
        """Take the columns left out that the candidate's duals call for, if there are any."""
        if self._is_final:
            return False
        penalty, weight = problem.penalty, problem.weights(candidate.lam)[PENALTY]
        wanted = self.completed(problem, candidate).duals[PENALTY] / (1 + margin)
        granted = weight * penalty.function.clip(wanted / weight) if weight else 0 * wanted
        excess = np.abs(wanted - granted) / problem.column_scales
        excess[excess <= 4 * EPS * problem.loss.function.dual_norm(candidate.duals[LOSS])] = 0
        count = max(_FIRST_SIZE, self._member[: penalty.width].sum() // 2)
        return self._add(problem, excess, count)

    def completed(self, problem: Problem, candidate: Candidate) -> Candidate:
        """The candidate with duals for the columns left out: of the bounds, or else the penalty."""
        if self._member.all():
            return candidate
        duals, own = dict(candidate.duals), slice(problem.penalty.width)
        imbalance = (problem.imbalance(duals) * ~self._member)[own]
        if BOUNDS in duals:
            bounds = {BOUNDS: problem.extras[BOUNDS]}
            taken = balancing_duals(bounds, {BOUNDS: 1.0}, candidate.w[own], imbalance)[BOUNDS]
            duals[BOUNDS], imbalance = duals[BOUNDS] + taken, imbalance - taken
        return replace(candidate, duals=duals | {PENALTY: duals[PENALTY] + imbalance})

    @property
    def _is_final(self) -> bool:
        return bool(self._member.all()) or self._level == ("t", 0)

    def _add(self, problem: Problem, scores: Array, count: int) -> bool:
        own, chosen = self._member[: len(scores)], np.zeros(len(scores))
        chosen[most_violated(np.where(own, 0, scores), count)] = 1
        new = problem.penalty.function.row_units(chosen) > 0  # a group comes in whole
        own |= new
        return bool(new.any())
