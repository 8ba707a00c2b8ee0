"""Somebody's answer, as coefficients and an intercept."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from cvxreg import inputs
from cvxreg.certificate import Certificate
from cvxreg.errors import InputError
from cvxreg.formulation.functions import Squares
from cvxreg.formulation.problem import Candidate, Problem
from cvxreg.formulation.term import Term
from cvxreg.inputs import naming
from cvxreg.support.arrays import EPS, Array, dense
from cvxreg.verification import judge

_TRACE = 1e-10


def read_answer(problem: Problem, w: Any, intercept: Any) -> tuple[Array, float | None]:
    loss = problem.loss
    if hasattr(w, "fit"):
        if not hasattr(w, "coef_"):
            raise InputError(
                f"The {type(w).__name__} has no coef_. Pass a fitted linear estimator."
            )
        # If the model has no intercept, the estimator's is left for the diagnosis to find.
        if intercept is None and loss.intercept:
            intercept = getattr(w, "intercept_", None)
        # Our own estimators also remember labels that are not text.
        fitted_on = getattr(w, "feature_names_in_", getattr(w, "columns_", None))
        w = dense(w.coef_).T
        if fitted_on is not None and problem.coefficient_names is not None:
            w = dict(zip(fitted_on, w.ravel(), strict=False))
    w = naming.in_column_order("w", w, problem.coefficient_names)
    size = loss.width if problem.space is None else len(problem.space.nodes)
    w = inputs.sized_vector("w", w, size, "coefficient")
    if intercept is None:
        return w, None
    b = float(inputs.sized_vector("intercept", np.ravel(intercept), 1, "model")[0])
    if b and not loss.intercept:
        raise InputError(
            f"intercept is {b:g} but the model has none. Build it with intercept=True."
        )
    return w, b


def judge_answer(
    problem: Problem,
    rival: Candidate,
    w: Array,
    intercept: float | None,
    tol: float,
    exact: bool = False,
) -> tuple[Certificate, Array]:
    """The certificate of the user's w, and the variables that w stands for.

    In a function model those are the coefficients of the smoothest function through the values w.
    """
    if problem.space is None:
        return judge.verify(problem, rival, w, intercept, tol, exact), w
    coefficients, miss = _function_through(problem, rival, w, tol)
    certificate = judge.verify(problem, rival, coefficients, intercept, tol)
    if miss > tol:  # the values are too rough for any function of a smooth kernel
        certificate = replace(certificate, verdict="violated", violation=miss)
    return certificate, coefficients


def _function_through(
    problem: Problem, rival: Candidate, w: Array, tol: float
) -> tuple[Array, float]:
    """The coefficients of the smoothest function through w, and its relative miss."""
    assert problem.space is not None
    rounding = 4 * EPS * np.abs(w).max()
    if np.abs(w - problem.shown(rival.w)).max() <= rounding:
        return rival.w[: problem.loss.width], 0.0
    through = Term(Squares(np.ones(len(w))), problem.space.values, w - problem.space.datum)
    size = np.abs(through.target).max() or 1.0
    # Interpolation would charge for the rounding in w, so a trace of smoothing is tried first.
    trace = _TRACE * rival.lam / problem.loss.function.weights.mean()
    for lam in (trace, 0.0) if 0 < trace < math.inf else (0.0,):
        coefficients = judge.reference(problem.bare(through).at("lam", lam), tol).w
        if (miss := float(np.abs(through.image(coefficients)).max() - rounding) / size) <= tol:
            break
    return coefficients, miss
