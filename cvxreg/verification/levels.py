"""The level at which an answer is optimal, where that is not the level asked for."""

import math
from contextlib import suppress
from typing import Literal, NamedTuple

from cvxreg.errors import InputError, NotCertifiedError
from cvxreg.formulation.problem import Problem
from cvxreg.selection.lam_max import lam_max
from cvxreg.solvers.curvature import best_intercept
from cvxreg.solvers.driver import Driver
from cvxreg.support.arrays import Array
from cvxreg.verification import judge


class OtherLevel(NamedTuple):
    """The answer is optimal `text`.

    kind: "convention" for a known multiple of the lam asked for, "limit" for every level at which
        the penalty vanishes, and "fitted" for any other.
    """

    text: str
    lam: float | None
    kind: Literal["convention", "limit", "fitted"]


def is_optimal(problem: Problem, w: Array, intercept: float | None, tol: float) -> bool:
    return judge.verify(problem, judge.reference(problem, tol), w, intercept, tol).ok


def other_level(
    problem: Problem, w: Array, intercept: float | None, tol: float
) -> OtherLevel | None:
    """The level at which the answer is optimal, if there is one. Its own R(w) points to it."""
    form, asked = problem.level
    try:
        problem.penalty.function.zero_set()
    except InputError:  # the search needs t = 0, which this penalty does not define
        return None
    if (least := _vanishes_from(problem, w, intercept, tol)) is not None:
        return _limit(problem, least)
    size = problem.penalty.function.value(problem.penalty.image(w))
    bounded = problem.at("t", size)
    rival = judge.reference(bounded, tol)
    if not judge.verify(bounded, rival, w, intercept, tol).ok:
        return None
    if form != "lam":
        b = best_intercept(problem.loss, w) if intercept is None else intercept
        value = (
            size
            if form == "t"
            else math.sqrt(problem.loss.function.value(problem.loss.image(w, b)))
        )
        if not is_optimal(problem.at(form, value), w, intercept, tol):
            return None
        return OtherLevel(f"for {form} = {value:.6g}, not {asked:.6g}", rival.lam, "fitted")

    lam = rival.lam
    for factor, name, whose in _conventions(problem):
        near = math.isclose(lam, factor * asked, rel_tol=0.02)
        if near and is_optimal(problem.at("lam", factor * asked), w, intercept, tol):
            text = (
                f"for lam = {factor * asked:.6g}, which is {name} times the lam asked for: {whose}"
            )
            return OtherLevel(text, factor * asked, "convention")
    if not (lam < math.inf and is_optimal(problem.at("lam", lam), w, intercept, tol)):
        return None
    return OtherLevel(f"for lam = {lam:.6g}, not {asked:.6g}", lam, "fitted")


def _vanishes_from(problem: Problem, w: Array, intercept: float | None, tol: float) -> float | None:
    """lam_max, if the answer is the best one at which the penalty vanishes."""
    pinned = problem.at("t", 0.0)
    rival = judge.reference(pinned, tol)
    lam = rival.lam if problem.penalty.function.sparsifies else math.inf
    # Most solvers leave Dw only near 0. Well past lam_max the optimum no longer changes, while
    # any penalty that is left adds to the gap, so the certificate says whether it is negligible.
    if not judge.verify(pinned, rival, w, intercept, tol).ok and not (
        0 < lam < math.inf and is_optimal(problem.at("lam", 2 * lam), w, intercept, tol)
    ):
        return None
    # Any multiplier of t = 0 makes the claim true, and the least makes it sharp.
    with suppress(NotCertifiedError):
        lam = lam_max(Driver(problem.at("lam", 0.0)))
    return lam


def _limit(problem: Problem, least: float) -> OtherLevel | None:
    form, asked = problem.level
    if form == "lam" and asked >= least:
        return None
    finite = least < math.inf
    text = f"for every lam from {least:.6g} up" if finite else "in the limit of an infinite lam"
    if form == "t":
        text += ", that is for t = 0"
    return OtherLevel(f"{text}, not for {form} = {asked:.6g}", least if finite else None, "limit")


def _conventions(problem: Problem) -> list[tuple[float, str, str]]:
    """Factors by which lam commonly differs: (factor, its name, whose convention it is)."""
    n = problem.loss.data.total_weight
    mean_cost = float(problem.penalty.function.weights.mean())
    known = [
        (2.0, "2", "a loss written with ½, as in most textbooks"),
        (n, "n", "a loss written as the mean squared error"),
        (2 * n, "2n", "a loss with 1/(2n), as in scikit-learn's Lasso and glmnet"),
    ]
    backwards = [
        (
            1 / factor,
            f"1/{name}" if len(name) == 1 else f"1/({name})",
            f"a needless conversion to {whose}",
        )
        for factor, name, whose in known
    ]
    rescaled = [
        (n / problem.loss.rows, "mean(v)", "sample weights rescaled to a mean of 1"),
        (
            1 / (mean_cost or 1),
            "1/mean(f)",
            "penalty weights rescaled to a mean of 1, as in glmnet",
        ),
    ]
    return [entry for entry in known + backwards + rescaled if entry[0] != 1]
