"""Run somebody's solver on the battery, or put that check into their own tests."""

from __future__ import annotations

import copy
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from cvxreg import inputs
from cvxreg.certificate import VERIFY_TOL, Certificate
from cvxreg.errors import InputError
from cvxreg.inputs.types import ByColumn, Estimator
from cvxreg.model import Model
from cvxreg.support.arrays import dense
from cvxreg.support.signatures import shares_arguments
from cvxreg.testing.battery import Case, cases
from cvxreg.testing.planting import ProblemName

if TYPE_CHECKING:
    import pytest

Solver = Callable[..., ByColumn | Estimator]


@dataclass(frozen=True, eq=False)
class Failure:
    """A case that a solver did not pass.

    Attributes:
        case: which one.
        diagnosis: what went wrong, in a sentence.
        certificate: None if the solver gave nothing that could be judged.
    """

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
    """The result of `check_solver`. It is true if every case passed.

    Attributes:
        cases: all that were run.
        failures: those that did not pass.
    """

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
    fn: Solver, problem: ProblemName = "lasso", *, tol: float = VERIFY_TOL, seed: int = 0
) -> Report:
    """Run a solver on each case of the battery, and verify its answers.

    Args:
        fn: fn(X, y, lam) returns w, or a fitted estimator. For "constrained_lasso" the third
            argument is t. For "tikhonov" a fourth is D.
        problem: "lasso", "constrained_lasso", "ridge" or "tikhonov".
        tol: the relative gap and constraint violation to allow.
        seed: of the random data.
    """
    if not callable(fn):
        raise InputError(f"fn is of type {type(fn).__name__}. Pass a function of X, y and lam.")
    battery = tuple(cases(problem, seed))
    return Report(battery, tuple(failure for case in battery if (failure := _try(fn, case, tol))))


@shares_arguments(check_solver)
def assert_solves(fn: Solver, case: Case, tol: float = VERIFY_TOL) -> None:
    """Raise AssertionError, with the diagnosis, unless fn solves the case.

    Args:
        case: one of `cases`.
        ...: as in `check_solver`.
    """
    __tracebackhide__ = True
    if (failure := _try(fn, case, tol)) is not None:
        raise AssertionError(str(failure))


@shares_arguments(Model.verify)
def assert_optimal(
    model: Model, w: ByColumn | Estimator, intercept: float | None = None, tol: float = VERIFY_TOL
) -> None:
    """Raise AssertionError, with the diagnosis, unless the answer is proved optimal.

    Args:
        model: the problem that was solved.
        ...: as in `Model.verify`.
    """
    __tracebackhide__ = True
    if not (certificate := model.verify(w, intercept, tol)).ok:
        raise AssertionError(str(certificate))


def parametrize(problem: ProblemName = "lasso", seed: int = 0) -> pytest.MarkDecorator:
    """A pytest mark that runs a test once for each case, passed as `case`.

    Args:
        problem: "lasso", "constrained_lasso", "ridge" or "tikhonov".
        seed: of the random data.
    """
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
