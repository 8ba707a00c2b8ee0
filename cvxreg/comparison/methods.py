"""Every method by name, and one timed and verified run of it."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cvxreg.certificate import VERIFY_TOL
from cvxreg.comparison import formulations, models, sign_set
from cvxreg.comparison.qp import Instance
from cvxreg.comparison.run import Run
from cvxreg.formulation.problem import Candidate, Form, Problem
from cvxreg.solvers.curvature import best_intercept
from cvxreg.verification import judge


class Method(NamedTuple):
    penalty: str
    form: Form
    solve: Callable[[Instance], Run]
    # Whether it has compiled code to load before it is timed.
    compiles: bool = False


METHODS = {
    "polyhedron": Method("lasso", "t", formulations.polyhedron),
    "sign_set": Method("lasso", "t", sign_set.sign_set),
    "sign_set_warm": Method("lasso", "t", sign_set.sign_set_warm, compiles=True),
    "compact": Method("lasso", "t", formulations.compact),
    "split": Method("lasso", "t", formulations.split),
    "cvxpy": Method("lasso", "t", models.through_cvxpy),
    "engine": Method("lasso", "t", models.engine, compiles=True),
    "penalised": Method("lasso", "lam", models.through_cvxpy),
}
for _penalty in ("ridge", "tikhonov"):
    METHODS[f"{_penalty}_cvxpy"] = Method(_penalty, "lam", models.through_cvxpy)
    METHODS[f"{_penalty}_constrained"] = Method(_penalty, "t", models.through_cvxpy)
    METHODS[f"{_penalty}_closed_form"] = Method(_penalty, "lam", models.closed_form)

CONSTRAINED_LASSO = tuple(name for name, method in METHODS.items() if method[:2] == ("lasso", "t"))


def verified(run: Run, problem: Problem, best: Candidate) -> Run:
    """The run with its verdict, and its distance from the certified answer."""
    if run.w is None:
        return run
    intercept = best_intercept(problem.loss, run.w)
    certificate = judge.verify(problem, best, run.w, intercept, VERIFY_TOL)
    distance = float(np.abs(run.w - best.w).max() / (np.abs(best.w).max() or 1.0))
    return replace(run, intercept=intercept, certificate=certificate, distance=distance)
