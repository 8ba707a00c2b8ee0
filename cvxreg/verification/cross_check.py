"""Every CVXPY solver, raw, beside our own answer: what each claims, and what is so."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar

import cvxpy as cp
import numpy as np

from cvxreg.certificate import SOLVE_TOL, Certificate
from cvxreg.errors import CvxregError
from cvxreg.formulation.problem import Problem
from cvxreg.solvers import driver
from cvxreg.support.arrays import Array
from cvxreg.support.tables import KeyedTable, duration
from cvxreg.verification import judge
from cvxreg.verification.answers import judge_answer


@dataclass(frozen=True, eq=False)
class Check:
    """`status` is the solver's own claim. w and the certificate are None if it gave no point."""

    solver: str
    status: str
    seconds: float
    w: Array | None = None
    certificate: Certificate | None = None

    @property
    def verdict(self) -> str | None:
        return None if self.certificate is None else self.certificate.verdict

    @property
    def gap(self) -> float | None:
        return None if self.certificate is None else self.certificate.gap

    @property
    def zeros(self) -> int | None:
        """How many coefficients are exactly 0."""
        return None if self.w is None else int(np.sum(self.w == 0))


class CrossCheck(KeyedTable[Check]):
    """The checks by solver name; ours is "cvxreg"."""

    headings: ClassVar = {
        "solver": "<",
        "claimed": "<",
        "verdict": "<",
        "gap": ">",
        "zeros": ">",
        "time": ">",
    }

    def cells(self) -> Iterator[Sequence[str]]:
        for check in self.values():
            judged = (
                ("-",) * 3
                if check.verdict is None
                else (check.verdict, f"{check.gap:.1e}", str(check.zeros))
            )
            yield check.solver, check.status, *judged, duration(check.seconds)


def cross_check(
    problem: Problem,
    stated: cp.Problem,
    variables: tuple[cp.Variable, cp.Variable | None],
    solvers: Sequence[str],
    tol: float,
) -> CrossCheck:
    """`stated` is the same problem in CVXPY, and `variables` are its w and its intercept."""
    rival = judge.reference(problem, tol)  # this also compiles, so the timed solve does not

    def judged(solver: str, status: str, start: float, w: Array | None, b: float = 0.0) -> Check:
        seconds = time.perf_counter() - start
        if w is None or not np.isfinite([*w, b]).all():
            return Check(solver, status, seconds)
        return Check(solver, status, seconds, w, judge_answer(problem, rival, w, b, tol)[0])

    start = time.perf_counter()
    try:
        ours = driver.solve(problem, SOLVE_TOL).candidate
        checks = [judged("cvxreg", "optimal", start, problem.shown(ours.w), ours.intercept)]
    except CvxregError as error:
        checks = [judged("cvxreg", type(error).__name__, start, None)]
    for solver in solvers:
        start = time.perf_counter()
        status, values = _run_raw(stated, solver)
        w, b = (values.get(getattr(variable, "id", -1)) for variable in variables)
        checks.append(judged(solver, status, start, w, 0.0 if b is None else float(np.sum(b))))
    return CrossCheck({check.solver: check for check in checks})


def _run_raw(stated: cp.Problem, solver: str) -> tuple[str, dict[int, Array]]:
    """What `stated.solve(solver)` would find, without writing to the user's variables."""
    problem = cp.Problem(stated.objective, stated.constraints)
    try:
        data, chain, inverse = problem.get_problem_data(solver, solver_opts={})
    except cp.SolverError:
        return "unsupported", {}
    try:
        solution = chain.invert(chain.solve_via_data(problem, data, solver_opts={}), inverse)
    except Exception as error:  # a solver's crash, of whatever type, is a result here
        return f"raised {type(error).__name__}", {}
    return str(solution.status), dict(solution.primal_vars)
