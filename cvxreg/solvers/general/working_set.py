"""The general route's driver: a sparse problem is solved on the columns that matter."""

from collections.abc import Iterator

import numpy as np

from cvxreg.arrays import Array
from cvxreg.formulation.functions.cones import Cone
from cvxreg.formulation.problem import LOSS, PENALTY, Candidate, Problem
from cvxreg.formulation.scaling import Scaled
from cvxreg.solvers.duals import share_pull
from cvxreg.solvers.general import backend
from cvxreg.solvers.general.polish import polish

_FIRST_SIZE = 100
# The polish holds a dense square for each cone.
_LARGEST_POLISHED_CONE = 3000


def general_candidates(problem: Problem, solver: str, uniform: bool = False) -> Iterator[Candidate]:
    """The solver's answer, polished; last of all, as it came."""
    columns = _WorkingSet(problem)
    while True:
        rough = backend.run(Scaled(problem, columns.index, uniform=uniform), solver)
        if rough is None:
            if not columns.double():
                return
        elif not columns.admit(rough, margin=1e-6):
            scaled = Scaled(problem, columns.index, rough, uniform)
            for candidate in polish(scaled, rough) if columns.polishable else ():
                if columns.admit(candidate, margin=1e-12):
                    break
                yield columns.completed(candidate)
            else:
                yield columns.completed(rough)
                return


class _WorkingSet:
    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.member = np.ones(problem.width, dtype=bool)
        self.polishable = not any(
            isinstance(term.function, Cone) and term.function.size > _LARGEST_POLISHED_CONE
            for term in problem.extras
        )
        loss, penalty, level = problem.loss, problem.penalty, problem.level
        first = _FIRST_SIZE if level.form != "residual" else max(_FIRST_SIZE, loss.rows)
        on_w = penalty.function.sparsifies and penalty.matrix is None and penalty.offset is None
        if not on_w or loss.width <= 2 * first or (level.value == 0 and level.form != "residual"):
            return
        self.member[: loss.width] = penalty.function.weights == 0
        if problem.box is not None:
            self.member[: loss.width] |= problem.box[1].project(np.zeros(loss.width)) != 0
        slopes = loss.function.dual_prox(loss.image(np.zeros(loss.width), loss.target_mean), 1.0)
        slopes -= loss.intercept * loss.function.weights * slopes.sum() / loss.total_weight
        self.promise = np.abs(loss.adjoint(slopes)) * penalty.function.inverse_weights
        self._add(self.promise, first)

    @property
    def index(self) -> Array:
        return np.flatnonzero(self.member)

    def double(self) -> bool:
        """Take more columns, since the present ones may be too few to be feasible."""
        return not self.member.all() and self._add(self.promise + 1e-300, 3 * len(self.index))

    def admit(self, candidate: Candidate, margin: float) -> bool:
        """Take the columns left out that the candidate's duals call for, if there are any."""
        if self.member.all():
            return False
        penalty = self.problem.penalty
        weight = self.problem.hardened().weights(candidate.lam)[PENALTY]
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
