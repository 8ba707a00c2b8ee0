"""A cp.Problem that the user already has, as a Model; and `problem.solve(method="cvxreg")`."""

from __future__ import annotations

import math
from functools import wraps
from typing import Any

import cvxpy as cp

from cvxreg.errors import InfeasibleError, InputError, UnboundedError
from cvxreg.formulation.problem import Level, Problem
from cvxreg.importing.outline import Outline
from cvxreg.model import Model
from cvxreg.selection.result import Selection
from cvxreg.support import work
from cvxreg.translation import internals
from cvxreg.translation.additions import Additions


def from_cvxpy(problem: cp.Problem, variable: cp.Variable | None = None) -> Model:
    """The Model of a CVXPY problem, which can then be solved, traced, selected and verified.

    The objective is divided by the factor in front of the loss, so that lam and the objective
    follow cvxreg's convention. Parameters stay live. Whatever is not recognised is kept as it is.

    Args:
        problem: a convex problem, with any constraints.
        variable: the vector that holds the coefficients, where there is more than one candidate.

    Examples:
        >>> import cvxpy as cp, numpy as np, cvxreg as cr
        >>> w = cp.Variable(2)
        >>> objective = 0.5 * cp.sum_squares(w - np.array([3, 0.5])) + cp.norm1(w)
        >>> solution = cr.from_cvxpy(cp.Problem(cp.Minimize(objective))).solve()
        >>> solution.w.round(3), solution.lam
        (array([2., 0.]), 2.0)
    """
    return _Imported.of(Outline(problem, variable))


def solve_in_place(
    problem: cp.Problem,
    solver: str | None = None,
    warm_start: bool = True,
    verbose: bool = False,
    *,
    variable: cp.Variable | None = None,
    **options: Any,
) -> float:
    """Fill in the problem's values, duals and status, and return its own objective.

    The first arguments are those of CVXPY's own solve. `warm_start` and `verbose` are ignored.
    """
    for name in options.keys() - {"tol", "time_limit"}:
        raise InputError(
            f"{name} is not an option of method='cvxreg'. Use solver, tol, time_limit or variable."
        )
    sense = 1 if isinstance(problem.objective, cp.Minimize) else -1
    with work.metered() as meter:
        outline = Outline(problem, variable)
        try:
            solution = _Imported.of(outline).solve(solver, **options)
        except (InfeasibleError, UnboundedError) as error:
            is_infeasible = isinstance(error, InfeasibleError)
            status, sign = (cp.INFEASIBLE, sense) if is_infeasible else (cp.UNBOUNDED, -sense)
            internals.mark_solved(problem, status, sign * math.inf, {}, meter.stats)
        else:
            outline.rescale_duals(solution.lam, solution.w, solution.intercept)
            value = sense * outline.unit * solution.objective
            internals.mark_solved(problem, cp.OPTIMAL, value, solution.values, solution.stats)
    return float(problem.value)


class _Imported(Model):
    """Reads its data again whenever the user's Parameters may have changed."""

    def __init__(
        self, outline: Outline, level: Level | None, additions: Additions, follows_source: bool
    ) -> None:
        super().__init__(outline.read(), level, outline.w, additions, outline.intercept)
        self._outline = outline
        if follows_source:
            self.level = _FollowingLevel(self.form, outline)

    @classmethod
    def of(cls, outline: Outline) -> _Imported:
        return cls(outline, outline.read().level, outline.additions, follows_source=True)

    @wraps(Model.select)
    def select(self, *arguments: Any, **options: Any) -> Selection:
        if not self._outline.has_data():
            raise InputError(
                "select cannot tell which term of this problem holds the data. State the problem "
                "with a builder, such as cr.lasso(X, y, loss=...), and add other terms with plus."
            )
        return super().select(*arguments, **options)

    def _derive(self, level: Level | None, additions: Additions) -> Model:
        follows = isinstance(self.level, _FollowingLevel) and self.level.is_following
        follows = follows and additions is not self._additions
        return _Imported(self._outline, level, additions, follows)

    def _read_base(self) -> Problem:
        return self._outline.read()


class _FollowingLevel(cp.Parameter):  # type: ignore[misc]
    """Its value is the level that the user's own Parameters give, until it is set."""

    def __init__(self, form: str, outline: Outline) -> None:
        super().__init__(nonneg=True, name=form)
        self._outline, self.is_following = outline, True

    @property
    def value(self) -> Any:
        return self._outline.level().value if self.is_following else super().value

    @value.setter
    def value(self, value: Any) -> None:
        cp.Parameter.value.fset(self, value)
        self.is_following = False
