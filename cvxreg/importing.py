"""A cp.Problem that the user already has, as a Model; and `problem.solve(method="cvxreg")`."""

import math
from typing import Any

import cvxpy as cp

from cvxreg.errors import InfeasibleError, InputError, UnboundedError
from cvxreg.formulation.problem import Level, Problem
from cvxreg.model import Model
from cvxreg.translation import internals
from cvxreg.translation.additions import Additions
from cvxreg.translation.outline import Outline


def from_cvxpy(problem: cp.Problem, variable: cp.Variable | None = None) -> Model:
    """The Model of a problem; `variable` says which vector holds the coefficients.

    The objective is divided by the factor in front of the loss, so that lam and the objective
    follow cvxreg's convention. Parameters stay live. Whatever is not recognised is kept as it is.
    """
    return _Imported.of(Outline(problem, variable))


def solve_in_place(problem: cp.Problem, **options: Any) -> float:
    """Fill in the problem's values, duals and status, and return its own objective."""
    variable = options.pop("variable", None)
    # These two change no answer, so calls that pass them keep working.
    options = {name: v for name, v in options.items() if name not in ("verbose", "warm_start")}
    for name in options.keys() - {"solver", "tol"}:
        raise InputError(
            f"{name} is not an option of method='cvxreg'. Use solver, tol or variable."
        )
    outline = Outline(problem, variable)
    model = _Imported.of(outline)
    worst = math.inf if isinstance(problem.objective, cp.Minimize) else -math.inf
    try:
        solution = model.solve(**options)
    except InfeasibleError:
        internals.mark_solved(problem, cp.INFEASIBLE, worst)
    except UnboundedError:
        internals.mark_solved(problem, cp.UNBOUNDED, -worst)
    else:
        outline.rescale_duals(solution.lam, solution.w, solution.intercept)
        internals.mark_solved(problem, cp.OPTIMAL, 0.0)
    return float(problem.value)


class _Imported(Model):
    """Reads its data again whenever the user's Parameters may have changed."""

    def __init__(
        self, outline: Outline, level: Level | None, additions: Additions, follows_source: bool
    ) -> None:
        super().__init__(outline.read(), level, outline.w, additions, outline.intercept)
        self._outline, self._follows_source = outline, follows_source

    @classmethod
    def of(cls, outline: Outline) -> "_Imported":
        return cls(outline, outline.read().level, outline.additions, follows_source=True)

    @property
    def problem(self) -> cp.Problem:
        level = self._read_level()
        if (
            level is not None
            and self._follows_source
            and super()._read_level() == self._first_level
        ):
            self._first_level, self.level.value = level, level.value
        return super().problem

    def _derive(self, level: Level | None, additions: Additions) -> Model:
        follows = self._follows_source and additions is not self._additions
        follows = follows and level == self._outline.read().level
        return _Imported(self._outline, level, additions, follows)

    def _read_base(self) -> Problem:
        return self._outline.read()

    def _read_level(self) -> Level | None:
        own = super()._read_level()
        untouched = self._follows_source and own == self._first_level
        return self._outline.read().level if untouched else own
