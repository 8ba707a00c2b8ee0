"""Why an answer is not optimal. A cause is named only if the answer is proved optimal under it."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from cvxreg.arrays import Array
from cvxreg.certificate import Certificate, Finding
from cvxreg.formulation.problem import Candidate, Problem
from cvxreg.verification import judge
from cvxreg.verification.suspects import Suspect, suspects


class _OtherLevel(NamedTuple):
    text: str
    lam: float
    is_convention: bool


def diagnose(
    problem: Problem,
    rival: Candidate,
    given: Array,
    answer: tuple[Array, float | None],
    certificate: Certificate,
    omissions: Iterable[Suspect],
) -> Finding:
    """`answer` holds the variables that the `given` w stands for, and the intercept.

    `omissions` are the problems that lack one of the user's own terms or constraints.
    """
    w, intercept = answer
    if (digits := _rounded_to(given, problem.shown(rival.w))) is not None:
        sentence = f"The answer agrees with the optimum to its {digits}. Give it in full precision."
        return Finding("rounded", sentence)
    cause, sentence, lam = _cause(problem, w, intercept, certificate, omissions)
    return Finding(cause, sentence + _worst_coordinates(problem, rival, given), lam)


def _rounded_to(w: Array, best: Array) -> str | None:
    """How the optimum was rounded, if that gives w."""
    if not w.any() or np.allclose(w, best, rtol=1e-12, atol=0):
        return None
    for digits in range(1, 10):
        for style, unit in (("f", "decimal"), ("g", "significant digit")):
            pairs = zip(w, best, strict=True)
            if all(
                math.isclose(a, float(f"{b:.{digits}{style}}"), rel_tol=1e-12) for a, b in pairs
            ):
                return f"{digits} {unit}{'s' * (digits > 1)}"
    return None


def _cause(
    problem: Problem,
    w: Array,
    intercept: float | None,
    certificate: Certificate,
    omissions: Iterable[Suspect],
) -> tuple[str, str, float | None]:
    tol = certificate.tol
    if certificate.verdict == "undecided":
        return (
            "undecided",
            "The gap is too large for a proof, but no better point was found.",
            None,
        )
    # The fewer things a cause has to assume, the earlier it is tried.
    level = _other_level(problem, w, intercept, tol)
    if level is not None and level.is_convention:
        return problem.level.form, f"The answer is optimal {level.text}.", level.lam
    lineup = [*omissions, *suspects(problem, w, intercept)]
    for suspect in lineup:
        if _is_optimal(suspect.problem, suspect.w, suspect.intercept, tol):
            return suspect.cause, f"The answer is optimal {suspect.claim}.", None
    if level is not None:
        return problem.level.form, f"The answer is optimal {level.text}.", level.lam
    matches = [
        (s, found) for s in lineup if (found := _other_level(s.problem, s.w, s.intercept, tol))
    ]
    if matches:
        suspect, level = max(matches, key=lambda match: match[1].is_convention)
        return suspect.cause, f"The answer is optimal {suspect.claim}, and {level.text}.", level.lam

    if certificate.verdict == "violated":
        miss = f"It breaks a constraint by a relative {certificate.violation:.1e}"
    else:
        miss = (
            f"Its objective is {certificate.gap:.3g} above {certificate.lower_bound:.6g}, the least"
        )
    return (
        "not_converged",
        f"{miss}. It has probably not converged.",
        None,
    )


def _is_optimal(problem: Problem, w: Array, intercept: float | None, tol: float) -> bool:
    return judge.verify(problem, judge.reference(problem, tol), w, intercept, tol).ok


def _other_level(
    problem: Problem, w: Array, intercept: float | None, tol: float
) -> _OtherLevel | None:
    """The level at which the answer is optimal, if there is one. Its own R(w) points to it."""
    form, asked = problem.level
    size = problem.penalty.function.value(problem.penalty.image(w))
    bounded = problem.at("t", size)
    rival = judge.reference(bounded, tol)
    if not judge.verify(bounded, rival, w, intercept, tol).ok:
        return None
    if form != "lam":
        b = judge.best_intercept(problem.loss, w) if intercept is None else intercept
        value = (
            size
            if form == "t"
            else math.sqrt(problem.loss.function.value(problem.loss.image(w, b)))
        )
        if not _is_optimal(problem.at(form, value), w, intercept, tol):
            return None
        return _OtherLevel(f"for {form} = {value:.6g}, not {asked:.6g}", rival.lam, False)

    lam = rival.lam
    if size == 0:
        text = f"for every lam from {lam:.6g} up, which suggests a lam that is too large"
        return _OtherLevel(text, lam, False) if asked < lam < math.inf else None
    for factor, name, whose in _conventions(problem):
        near = math.isclose(lam, factor * asked, rel_tol=0.02)
        if near and _is_optimal(problem.at("lam", factor * asked), w, intercept, tol):
            text = (
                f"for lam = {factor * asked:.6g}, which is {name} times the lam asked for: {whose}"
            )
            return _OtherLevel(text, factor * asked, True)
    if not (lam < math.inf and _is_optimal(problem.at("lam", lam), w, intercept, tol)):
        return None
    return _OtherLevel(f"for lam = {lam:.6g}, not {asked:.6g}", lam, False)


def _conventions(problem: Problem) -> list[tuple[float, str, str]]:
    """Factors by which lam commonly differs: (factor, its name, whose convention it is)."""
    n = problem.loss.total_weight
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


def _worst_coordinates(problem: Problem, rival: Candidate, w: Array) -> str:
    if math.isnan(rival.lam):
        return " The problem itself has no certified solution."
    best, names = problem.shown(rival.w), problem.coefficient_names
    effects = np.abs(w - best) * (problem.loss.column_scales if problem.space is None else 1)
    worst = [j for j in np.argsort(-effects)[:3] if effects[j] > 1e-9 * problem.loss.spread]
    parts = [f"{names[j] if names else f'w[{j}]'} is {w[j]:.6g}, not {best[j]:.6g}" for j in worst]
    return f" Furthest off: {'; '.join(parts)}." if parts else ""
