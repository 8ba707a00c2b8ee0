"""`compare`: run the methods on one data set, and verify what each returns."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import cache
from typing import Any, Literal, TypeAlias, get_args

import cvxpy as cp
import numpy as np

from cvxreg import builders, inputs, operators
from cvxreg.certificate import SOLVE_TOL
from cvxreg.comparison.methods import METHODS, Method, verified
from cvxreg.comparison.own import own_method
from cvxreg.comparison.qp import Instance
from cvxreg.comparison.table import Comparison
from cvxreg.errors import InputError
from cvxreg.formulation.problem import PENALTY, Candidate, Form, Level, Problem
from cvxreg.inputs.types import MatrixLike, VectorLike
from cvxreg.operators.differences import default_roughness
from cvxreg.solution import Solution
from cvxreg.solvers import driver
from cvxreg.support import work
from cvxreg.support.progress import with_progress

Penalty: TypeAlias = Literal["lasso", "ridge", "tikhonov"]
MethodLike: TypeAlias = str | Callable[..., object]

PENALTIES = get_args(Penalty)
# The default limits keep a comparison interactive on a laptop.
MEMORY_LIMIT = 2**30
TIME_LIMIT = 60.0


def compare(
    X: MatrixLike | None,
    y: VectorLike,
    *,
    t: float | None = None,
    lam: float | None = None,
    methods: MethodLike | Iterable[MethodLike] | Mapping[str, MethodLike] | None = None,
    penalties: Penalty | Iterable[Penalty] = "lasso",
    D: MatrixLike | None = None,
    intercept: bool = False,
    solver: str = "OSQP",
    time_limit: float = TIME_LIMIT,
    memory_limit: float = MEMORY_LIMIT,
) -> Comparison:
    """Minimise ‖Xw + b − y‖² subject to ‖w‖₁ ≤ t by each method, and verify every answer.

    Args:
        X: the n × k data.
        y: the n responses.
        t: the bound on ‖w‖₁.
        lam: in place of t, a weight on the penalty. The methods for a bound get the equivalent t.
        methods: names, such as "polyhedron", "sign_set", "sign_set_warm", "compact", "split",
            "cvxpy" and "engine"; functions of (X, y, t) or (X, y, lam) that return w; or a dict
            of either by label. By default, all the methods of `penalties`.
        penalties: any of "lasso", "ridge" and "tikhonov". All share the one lam.
        D: adds Tikhonov with this matrix; without one it takes second differences.
        intercept: whether to fit an unpenalised b.
        solver: the CVXPY solver that the QP methods share.
        time_limit: seconds for each method.
        memory_limit: bytes that the polyhedron may take; the default admits k ≤ 18.

    Examples:
        >>> import cvxreg as cr
        >>> data = cr.datasets.load("prostate").standardized()
        >>> table = cr.compare(data.X, data.y, t=0.8, methods=["polyhedron", "compact"])
        >>> {name: run.constraints for name, run in table.items()}
        {'polyhedron': 256, 'compact': 17}
    """
    level = Level.from_keywords(lam, t, None)
    if level is None:
        raise InputError("t is missing. Pass the bound on ‖w‖₁ as t=, or the penalty as lam=.")
    families = inputs.choices("penalty", penalties, PENALTIES) + ["tikhonov"] * (D is not None)
    chosen = _choose(methods, families, with_penalised=lam is not None or len(families) > 1)
    limits = (
        inputs.number("time_limit", time_limit, positive=True),
        inputs.number("memory_limit", memory_limit),
    )
    solver = inputs.choice("solver", solver, cp.installed_solvers())
    lasso = builders.lasso(X, y, intercept=intercept, lam=0).plain().at(*level)
    stated, k = {"lasso": lasso}, lasso.width
    for penalty in {method.penalty for method in chosen.values()} - {"lasso"}:
        if penalty == "ridge":
            matrix = operators.difference(k, 0)
        else:
            matrix = default_roughness(k) if D is None else D
        stated[penalty] = builders.tikhonov(X, y, matrix, lam=0, intercept=intercept).plain()

    with work.metered() as meter:
        solution = Solution.of(lasso, *driver.solve(lasso, SOLVE_TOL), meter.stats)
    bound, runs = solution.t if t is None else level.value, {}

    @cache
    def reference(penalty: str, form: Form) -> tuple[Problem, Candidate]:
        problem = stated[penalty].at("lam", solution.lam)
        if (penalty, form) == ("lasso", "t"):
            problem = problem.at("t", bound)
        best = driver.solve(problem, SOLVE_TOL).candidate
        if form == "t" and penalty != "lasso":
            problem = problem.at("t", problem.values(best.w, best.intercept)[PENALTY])
        return problem, best

    for name, method in with_progress(chosen.items(), len(chosen), "methods"):
        problem, best = reference(method.penalty, method.form)
        if method.compiles:
            warm_up(method, solver)
        run = verified(method.solve(Instance(problem, solver, *limits)), problem, best)
        runs[name] = replace(
            run, method=name, names=problem.about.names, problem=f"{method.penalty}, {method.form}"
        )
    return Comparison(runs, solution, bound)


def warm_up(method: Method, solver: str) -> None:
    """Run a method once on a tiny LASSO, so that loading its code is not timed."""
    X = np.vander(np.linspace(-1, 1, 6), 3)
    problem = builders.lasso(X, X.sum(axis=1), t=1).plain()
    method.solve(Instance(problem, solver, TIME_LIMIT, MEMORY_LIMIT))


def _choose(methods: Any, penalties: list[str], with_penalised: bool) -> dict[str, Method]:
    if methods is None:
        names = (name for name in METHODS if name != "penalised" or with_penalised)
        return {name: METHODS[name] for name in names if METHODS[name].penalty in penalties}
    if isinstance(methods, Mapping):
        named = [(str(name), item) for name, item in methods.items()]
    else:
        named = [("", item) for item in inputs.several(methods)]
    chosen: dict[str, Method] = {}
    for name, item in named:
        if callable(item):
            label, method = name or getattr(item, "__name__", "custom"), own_method(item)
        else:
            known = inputs.choice("method", item, METHODS)
            label, method = name or known, METHODS[known]
        if chosen.setdefault(label, method) is not method:
            raise InputError(f"Two methods are named {label!r}. Pass a dict of name to method.")
    if not chosen:
        raise InputError(f"methods is empty. Choose from {', '.join(METHODS)}.")
    return chosen
