"""The general route's driver: a sparse problem is solved on the columns that matter."""

from collections.abc import Iterator

import numpy as np

from cvxreg.formulation.functions.cones import Cone, ExponentialCone, PowerCone
from cvxreg.formulation.problem import LOSS, PENALTY, Candidate, Problem
from cvxreg.formulation.scaling import Scaled
from cvxreg.solvers.conic import backend, interior
from cvxreg.solvers.conic.polish import polish
from cvxreg.solvers.duals import share_pull
from cvxreg.solvers.engines import pick_engine
from cvxreg.solvers.levels import at_level
from cvxreg.support.arrays import Array

_FIRST_SIZE = 100
# The polish holds a dense square for each cone.
_LARGEST_POLISHED_CONE = 3000
# A solver resolves about four digits of a point's size, so a very small one takes several looks.
_DEEPEST_ZOOM, _ZOOMS = 1e-4, 5


def general_candidates(
    problem: Problem, solver: str, uniform: bool = False, quick: bool = False, zooms: bool = False
) -> Iterator[Candidate]:
    """The solver's answer, polished. `quick` spends little on either, as easy cases allow.

    With `zooms`, the problem is solved again in units that follow the answer.
    """
    columns, near, zoom = _WorkingSet(problem), None, 1.0
    looks_left = _ZOOMS * zooms
    while True:
        scaled = Scaled(problem, columns.index, near, uniform, zoom)
        is_ours = solver == interior.NAME
        rough = interior.run(scaled) if is_ours else backend.run(scaled, solver, quick)
        if rough is None:
            if quick or not columns.double():
                return
        elif not columns.admit(rough, margin=1e-3 if quick else 1e-6):
            if looks_left:
                size = max(scaled.size_of(rough), _DEEPEST_ZOOM)
                near, zoom, looks_left = rough, zoom * size, looks_left - 1
            for candidate in _attempts(
                Scaled(problem, columns.index, rough, uniform, zoom), rough, quick
            ):
                if candidate is not rough and columns.admit(candidate, margin=1e-12):
                    break
                yield columns.completed(candidate)
            else:
                if not looks_left or (looks_left < _ZOOMS - 1 and 0.1 < size < 10):
                    return


def _attempts(scaled: Scaled, rough: Candidate, quick: bool) -> Iterator[Candidate]:
    functions = [term.function for term in scaled.terms]
    cones = [function for function in functions if isinstance(function, Cone)]
    if all(cone.size <= _LARGEST_POLISHED_CONE for cone in cones):
        # Projections by bisection make the later stages slow, and the rough answer often passes.
        if any(isinstance(cone, ExponentialCone | PowerCone) for cone in cones):
            yield from polish(scaled, rough, stages=1)
            yield rough
        yield from polish(scaled, rough, stages=3 if quick else None)
    if not quick:
        yield rough


class _WorkingSet:
    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.member = np.ones(problem.width, dtype=bool)
        loss, penalty, level = problem.loss, problem.penalty, problem.level
        first = _FIRST_SIZE if level.form != "residual" else max(_FIRST_SIZE, loss.rows)
        on_w = penalty.function.sparsifies and penalty.matrix is None and penalty.offset is None
        if not on_w or loss.width <= 2 * first or level == ("lam", 0):
            return
        self.member[: loss.width] = penalty.function.weights == 0
        if problem.box is not None:
            self.member[: loss.width] |= problem.box[1].project(np.zeros(loss.width)) != 0
        if level == ("t", 0):
            self.member[0] = True  # a solver needs a variable
            return
        duals, support = _pilot(problem)
        self.promise = np.abs(loss.adjoint(duals)) * penalty.function.inverse_weights
        self._add(self.promise, max(first, 3 * support // 2))

    @property
    def index(self) -> Array:
        return np.flatnonzero(self.member)

    @property
    def is_final(self) -> bool:
        return bool(self.member.all()) or self.problem.level == ("t", 0)

    def double(self) -> bool:
        """Take more columns, since the present ones may be too few to be feasible."""
        return not self.is_final and self._add(self.promise + 1e-300, 3 * len(self.index))

    def admit(self, candidate: Candidate, margin: float) -> bool:
        """Take the columns left out that the candidate's duals call for, if there are any."""
        if self.is_final:
            return False
        penalty = self.problem.penalty
        weight = self.problem.weights(candidate.lam)[PENALTY]
        wanted = self.completed(candidate).duals[PENALTY] / (1 + margin)
        granted = weight * penalty.function.clip(wanted / weight) if weight else 0 * wanted
        rounding = 1e-15 * self.problem.loss.dual_norm(candidate.duals[LOSS])
        excess = np.abs(wanted - granted) / self.problem.loss.column_scales
        excess[excess <= rounding] = 0
        return self._add(excess, max(_FIRST_SIZE, self.member[: penalty.width].sum() // 2))

    def completed(self, candidate: Candidate) -> Candidate:
        """The candidate with duals for the rows of the columns left out."""
        return candidate if self.member.all() else share_pull(self.problem, candidate, ~self.member)

    def _add(self, scores: Array, count: int) -> bool:
        own = self.member[: len(scores)]
        scores = np.where(own, 0, scores)
        chosen = np.zeros(len(scores))
        chosen[np.argsort(-scores)[:count]] = 1
        # A group comes in whole.
        new = self.problem.penalty.function.row_units(chosen * (scores > 0)) > 0
        own |= new
        return bool(new.any())


def _pilot(problem: Problem) -> tuple[Array, int]:
    """A guess at the loss's dual and the support's size: the bare LASSO's, or else those at 0."""
    loss = problem.loss
    bare = Problem(loss, problem.penalty, level=problem.level)
    if problem.extras and (engine := pick_engine(bare, 1e-6)) is not None:
        for fit in at_level(bare, engine):
            return fit.duals[LOSS], int(np.count_nonzero(fit.w))
    slopes = loss.function.dual_prox(loss.image(np.zeros(loss.width), loss.target_mean), 1.0)
    return slopes - loss.intercept * loss.function.weights * slopes.sum() / loss.total_weight, 0
