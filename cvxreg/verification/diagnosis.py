"""Why an answer is not optimal.

A cause is named only if the answer is proved optimal under it, and under no other that is as good.
"""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from cvxreg.certificate import Certificate, Finding
from cvxreg.formulation.problem import Candidate, Problem
from cvxreg.support.arrays import Array
from cvxreg.verification.levels import is_optimal, other_level
from cvxreg.verification.suspects import Suspect, suspects, wrong_intercept

# An answer that stays optimal when the level moves by this factor does not pin the level down.
_NUDGE = 1.05
_NO_EVIDENCE = "Many faults give such an answer, so it points to none."


class _Explanation(NamedTuple):
    """The answer is proved optimal `claim`."""

    cause: str
    claim: str
    lam: float | None = None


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
    if (digits := _rounded_to(given, problem.shown(rival.w))) is not None:
        sentence = f"The answer agrees with the optimum to its {digits}. Give it in full precision."
        return Finding("rounded", sentence)
    if certificate.verdict == "undecided":
        sentence = "The gap is too large for a proof, but no better point was found."
        cause, lam = "undecided", None
    elif not given.any():
        cause, sentence, lam = _all_zeros(problem, *answer, certificate)
    else:
        cause, sentence, lam = _cause(problem, *answer, certificate, omissions)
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


def _all_zeros(
    problem: Problem, w: Array, intercept: float | None, certificate: Certificate
) -> tuple[str, str, float | None]:
    """Zero is optimal under most causes, so it is held against the user's own problem alone."""
    tol = certificate.tol
    if (level := other_level(problem, w, intercept, tol)) is not None:
        sentence = f"The answer is all zeros, which is optimal {level.text}. {_NO_EVIDENCE}"
        return problem.level.form, sentence, level.lam
    lineup = list(wrong_intercept(problem, w, intercept))
    found = [_Explanation(s.cause, s.claim) for s in _proved(lineup, tol)]
    for cause, claim, lam in found or _at_other_levels(lineup, tol, may_fit_level=True):
        return cause, f"The answer is all zeros, which is optimal {claim}.", lam
    sentence = f"The answer is all zeros, which is optimal at no level. {_NO_EVIDENCE}"
    return "ambiguous", f"{sentence} {_miss(certificate)}.", None


def _cause(
    problem: Problem,
    w: Array,
    intercept: float | None,
    certificate: Certificate,
    omissions: Iterable[Suspect],
) -> tuple[str, str, float | None]:
    tol, form = certificate.tol, problem.level.form
    level = other_level(problem, w, intercept, tol)
    if level is not None and level.kind == "limit":
        sentence = f"The penalty vanishes at the answer, which is optimal {level.text}."
        return form, f"{sentence} {_NO_EVIDENCE}", level.lam
    lineup = [*omissions, *suspects(problem, w, intercept)]
    proved = _proved(lineup, tol)
    found = [_Explanation(suspect.cause, suspect.claim) for suspect in proved]
    # A level that was fitted to the answer gives way to a cause that predicts the answer sharply.
    is_pinned = (_pins_level(suspect, tol) for suspect in proved)
    if level is not None and (level.kind == "convention" or not any(is_pinned)):
        found.insert(0, _Explanation(form, level.text, level.lam))
    # A fitted level can match any single coefficient, which leaves none to test a second cause.
    found = _distinct(found or _at_other_levels(lineup, tol, len(w[w != 0]) > 1))
    if not found:
        return "not_converged", f"{_miss(certificate)}. It has probably not converged.", None
    sentence = f"The answer is optimal {'; and also '.join(e.claim for e in found)}."
    if len(found) > 1:
        return "ambiguous", f"{sentence} It does not tell these causes apart.", found[0].lam
    return found[0].cause, sentence, found[0].lam


def _proved(lineup: list[Suspect], tol: float) -> list[Suspect]:
    return [s for s in lineup if is_optimal(s.problem, s.w, s.intercept, tol)]


def _pins_level(suspect: Suspect, tol: float) -> bool:
    form, value = suspect.problem.level
    nearby = (suspect.problem.at(form, value * factor) for factor in (_NUDGE, 1 / _NUDGE))
    return not any(is_optimal(problem, suspect.w, suspect.intercept, tol) for problem in nearby)


def _at_other_levels(lineup: list[Suspect], tol: float, may_fit_level: bool) -> list[_Explanation]:
    """Two faults at once: a suspect, and a level that is a known convention if any is."""
    levels = [(s, at) for s in lineup if (at := other_level(s.problem, s.w, s.intercept, tol))]
    known = [(s, at) for s, at in levels if at.kind == "convention"]
    return [
        _Explanation(s.cause, f"{s.claim}, and {at.text}", at.lam)
        for s, at in known or (levels if may_fit_level else [])
    ]


def _distinct(found: list[_Explanation]) -> list[_Explanation]:
    """Without the explanations that only restate an earlier or a more exact one."""
    causes = {explanation.cause for explanation in found}
    if "wrong_intercept" in causes:
        # w itself is right, so no cause outside the intercept is needed.
        exact = causes & {"missing_intercept", "penalised_intercept"}
        found = [e for e in found if e.cause in (exact or {"wrong_intercept"})]
    firsts: dict[str, _Explanation] = {}
    for explanation in found:
        # Omissions come from the smallest up, and a larger one contains the smaller.
        firsts.setdefault(explanation.cause.replace("_constraint", "_term"), explanation)
    return list(firsts.values())


def _miss(certificate: Certificate) -> str:
    if certificate.verdict == "violated":
        return f"It breaks a constraint by a relative {certificate.violation:.1e}"
    return f"Its objective is {certificate.gap:.3g} above {certificate.lower_bound:.6g}, the least"


def _worst_coordinates(problem: Problem, rival: Candidate, w: Array) -> str:
    if math.isnan(rival.lam):
        return " The problem itself has no certified solution."
    best, names = problem.shown(rival.w), problem.coefficient_names
    effects = np.abs(w - best) * (problem.loss.data.column_scales if problem.space is None else 1)
    worst = [j for j in np.argsort(-effects)[:3] if effects[j] > 1e-9 * problem.loss.data.spread]
    parts = [f"{names[j] if names else f'w[{j}]'} is {w[j]:.6g}, not {best[j]:.6g}" for j in worst]
    return f" Furthest off: {'; '.join(parts)}." if parts else ""
