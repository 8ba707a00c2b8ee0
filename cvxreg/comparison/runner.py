"""Run the methods on one constrained LASSO, and verify what each returns."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from cvxreg import inputs
from cvxreg.builders import lasso
from cvxreg.certificate import SOLVE_TOL, VERIFY_TOL
from cvxreg.comparison.methods import METHODS
from cvxreg.comparison.qp import Instance
from cvxreg.comparison.table import Comparison
from cvxreg.errors import InputError
from cvxreg.solution import Solution
from cvxreg.solvers import route
from cvxreg.verification import judge

MEMORY_LIMIT = 2**30
TIME_LIMIT = 60.0


def compare(
    X: Any,
    y: Any,
    *,
    t: float | None = None,
    methods: Iterable[str] | str | None = None,
    intercept: bool = False,
    time_limit: float = TIME_LIMIT,
    memory_limit: float = MEMORY_LIMIT,
) -> Comparison:
    """Minimise ‖Xw + b − y‖² subject to ‖w‖₁ ≤ t by each method, all on OSQP.

    methods: any of "polyhedron", "sign_set", "compact" and "cvxpy"; all by default.
    time_limit: seconds for each method.
    memory_limit: bytes that the polyhedron may take; the default admits k ≤ 18.
    """
    if t is None:
        raise InputError("t is missing. Pass the bound on ‖w‖₁ as t=.")
    names = inputs.choices("method", methods, METHODS)
    time_limit = inputs.number("time_limit", time_limit, positive=True)
    memory_limit = inputs.number("memory_limit", memory_limit)
    problem = lasso(X, y, t=t, intercept=intercept).plain()

    answer = route.solve(problem, SOLVE_TOL)
    solution = Solution.of(problem, *answer)
    scale = np.abs(solution.w).max() or 1.0
    runs = {}
    for name in names:
        run = METHODS[name](Instance(problem.loss, problem.level.value, time_limit, memory_limit))
        if run.w is not None:
            b = judge.best_intercept(problem.loss, run.w)
            certificate = judge.verify(problem, answer.candidate, run.w, b, VERIFY_TOL)
            distance = float(np.abs(run.w - solution.w).max() / scale)
            run = replace(run, intercept=b, certificate=certificate, distance=distance)
        runs[name] = run
    return Comparison(runs, solution, problem.level.value)
