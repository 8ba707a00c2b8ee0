"""Run somebody's solver on the battery, or put that check into their own tests."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from cvxreg import inputs
from cvxreg.certificate import VERIFY_TOL, Certificate
from cvxreg.errors import InputError
from cvxreg.model import Model
from cvxreg.support.arrays import dense
from cvxreg.testing.battery import Case, cases

Solver = Callable[..., Any]


@dataclass(frozen=True, eq=False)
class Failure:
    """`certificate` is None if the solver gave nothing that could be judged."""

    case: Case
    diagnosis: str
    certificate: Certificate | None = None

    @property
    def rebuild(self) -> str:
        return self.case.rebuild

    def __str__(self) -> str:
        return f"{self.case.name} ({self.case.grade}): {self.diagnosis}\n    {self.rebuild}"


@dataclass(frozen=True, eq=False)
class Report:
    cases: tuple[Case, ...]
    failures: tuple[Failure, ...]

    @property
    def ok(self) -> bool:
        return not self.failures

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        summary = f"{len(self.cases) - len(self.failures)} of {len(self.cases)} cases passed."
        return "\n".join([summary, *map(str, self.failures)])


def check_solver(
    fn: Solver, problem: str = "lasso", *, tol: float = VERIFY_TOL, seed: int = 0
) -> Report:
    """Call fn(X, y, lam) on each case; it returns w, or a fitted estimator.

    For "constrained_lasso" the third argument is t. For "tikhonov" a fourth is D.
    """
    if not callable(fn):
        raise InputError(f"fn is of type {type(fn).__name__}. Pass a function of X, y and lam.")
    battery = tuple(cases(problem, seed))
    return Report(battery, tuple(failure for case in battery if (failure := _try(fn, case, tol))))


def assert_solves(fn: Solver, case: Case, tol: float = VERIFY_TOL) -> None:
    """Raise AssertionError, with the diagnosis, unless fn solves the case."""
    __tracebackhide__ = True
    if (failure := _try(fn, case, tol)) is not None:
        raise AssertionError(str(failure))


def assert_optimal(
    model: Model, w: Any, intercept: float | None = None, tol: float = VERIFY_TOL
) -> None:
    """Raise AssertionError, with the diagnosis, unless the answer is proved optimal."""
    __tracebackhide__ = True
    if not (certificate := model.verify(w, intercept, tol)).ok:
        raise AssertionError(str(certificate))


def parametrize(problem: str = "lasso", seed: int = 0) -> Any:
    """A pytest mark that runs a test once for each case, passed as `case`."""
    import pytest

    return pytest.mark.parametrize("case", cases(problem, seed), ids=lambda case: case.name)


def _try(fn: Solver, case: Case, tol: float) -> Failure | None:
    data, model = case.data, case.data.model()
    tol = inputs.number("tol", tol, positive=True)
    originals = {"X": data.X, "y": data.y} | ({} if data.D is None else {"D": data.D})
    X, y, *D = lent = copy.deepcopy(list(originals.values()))
    try:
        answer = fn(X, y, data.level, *D)
    except (Exception, SystemExit) as error:
        return Failure(case, f"The solver raised {type(error).__name__}: {error}")
    for (name, original), after in zip(originals.items(), lent, strict=True):
        if not np.array_equal(dense(original), dense(after)):
            return Failure(case, f"The solver modified its input {name}.")
    try:
        certificate = model.verify(answer, tol=tol)
    except InputError as error:
        return Failure(case, f"The answer cannot be judged: {error}")
    return None if certificate.ok else Failure(case, str(certificate.diagnosis), certificate)
