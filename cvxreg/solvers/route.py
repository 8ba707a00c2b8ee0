"""Choose the algorithms for a problem, and return only what the certificate accepts."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from cvxreg.certificate import SOLVE_TOL, Certificate, certify
from cvxreg.errors import InfeasibleError, InputError, NotCertifiedError, UnboundedError
from cvxreg.formulation.functions import Logistic
from cvxreg.formulation.problem import PENALTY, Candidate, Problem
from cvxreg.solution import Solution
from cvxreg.solvers import evidence
from cvxreg.solvers.engines import pick_engine
from cvxreg.solvers.general import interior
from cvxreg.solvers.general.backend import UnsupportedError
from cvxreg.solvers.general.working_set import general_candidates
from cvxreg.solvers.levels import Engine, Rebuilding, StalledError, at_level, typical_lam
from cvxreg.solvers.snap import variants
from cvxreg.spaces.line import Line


class Answer(NamedTuple):
    candidate: Candidate
    certificate: Certificate


def solve(problem: Problem, tol: float, solver: str | None = None) -> Answer:
    """The certified answer, or an error that says why there is none."""
    answer = best_answer(problem, tol, solver)
    if answer is not None and answer.certificate.ok:
        return answer
    advice = "It may be too ill-conditioned for float64: try a larger tol or a less extreme lam."
    if isinstance(problem.loss.function, Logistic):
        advice = f"If unpenalised columns separate the classes, no minimiser exists. {advice}"
    raise NotCertifiedError(
        f"No answer could be certified at tol={tol:g}. The best was "
        f"{'none' if answer is None else answer.certificate}. {advice}",
        None if answer is None else Solution.of(problem, *answer),
    )


def solve_warm(problem: Problem, engine: Engine | None, tol: float) -> Answer:
    """From an engine that has already done work on this data; failing that, by any route."""
    answer = engine and first_certified(problem, at_level(problem, engine), tol)
    return answer if answer and answer.certificate.ok else solve(problem, tol)


def best_answer(problem: Problem, tol: float, solver: str | None = None) -> Answer | None:
    """The first certified answer, else the best. Raises if there is proof that none exists."""
    stages = _stages(problem, tol, solver)
    best = first_certified(problem, next(stages), tol)
    if best is not None and best.certificate.ok:
        return best
    _raise_if_unsolvable(problem)
    return first_certified(problem, itertools.chain.from_iterable(stages), tol, best)


def first_certified(
    problem: Problem,
    candidates: Iterable[Candidate],
    tol: float,
    best: Answer | None = None,
    enough: Callable[[Certificate], bool] = bool,
) -> Answer | None:
    """The first candidate that is certified or `enough`; else the best of them and `best`."""
    for found in candidates:
        for candidate in variants(problem, _with_lam_at_zero(problem, found)):
            answer = Answer(candidate, certify(problem, candidate, tol))
            if answer.certificate.ok or enough(answer.certificate):
                return answer
            best = answer if best is None else min(best, answer, key=_shortfall)
    return best


def constraints_conflict(problem: Problem) -> bool:
    # The least miss leaves most variables undetermined, which slows the engines.
    return evidence.constraints_conflict(problem, partial(_prove, first="CLARABEL"))


def least_level(problem: Problem) -> float | None:
    return evidence.least_level(problem, _prove)


def _stages(problem: Problem, tol: float, solver: str | None) -> Iterator[Iterator[Candidate]]:
    if solver is not None:
        yield _forced(problem, solver)
        yield _penalty_free(problem, solver)
        return
    if (engine := pick_engine(problem, tol)) is not None:
        yield at_level(problem, engine)
    if isinstance(problem.space, Line) and (
        problem.level.form == "t" or problem.level == ("lam", 0)
    ):
        from cvxreg.solvers.spline.unpenalised import through_best_values

        yield through_best_values(problem, _best_candidate)
    if problem.loss.is_dense and problem.loss.explicit.size > 20_000:
        if interior.suits(problem):
            yield general_candidates(problem, interior.NAME, quick=True)
        # Dense data make each step of Clarabel dear, and the polish needs only a rough start.
        yield general_candidates(problem, "SCS", quick=True)
    yield general_candidates(problem, "CLARABEL")
    yield _penalty_free(problem, None)
    yield general_candidates(problem, "CLARABEL", uniform=True)
    yield general_candidates(problem, "SCS")


def _penalty_free(problem: Problem, solver: str | None) -> Iterator[Candidate]:
    """A generous residual is met at R(w) = 0, which no relative tolerance can approach."""
    if problem.level.form == "residual" and (answer := _search(problem.at("t", 0.0), solver)):
        yield answer.candidate


def _forced(problem: Problem, solver: str) -> Iterator[Candidate]:
    def solve_one(penalised: Problem, _: Candidate | None) -> Candidate:
        answer = first_certified(penalised, general_candidates(penalised, solver), SOLVE_TOL)
        if answer is None:
            raise StalledError
        return answer.candidate

    is_residual = problem.level.form == "residual"
    try:
        with suppress(UnsupportedError):
            for uniform in (False, True):
                for candidate in general_candidates(problem, solver, uniform):
                    if is_residual and 0 < candidate.lam < 1e-6 * typical_lam(problem):
                        # At the least residual the form is ill-posed; the lam form's limit is not.
                        yield from at_level(problem, Rebuilding(problem, solve_one))
                    yield candidate
            return
        # A QP solver cannot bound a sum of squares, but it can solve for each lam in turn.
        yield from at_level(problem, Rebuilding(problem, solve_one))
    except UnsupportedError:
        raise InputError(
            f"solver is {solver!r}, which cannot solve this kind of problem. "
            "Pass solver='CLARABEL', or leave it out."
        ) from None


def _raise_if_unsolvable(problem: Problem) -> None:
    if constraints_conflict(problem):
        raise InfeasibleError("The constraints cannot all hold.")
    if (least := least_level(problem)) is not None:
        form, value = problem.level
        raise InfeasibleError(
            f"{form}={value:.10g} cannot be met: the least possible is {least:.10g}.",
            (f"{form}={value:.10g}",),
        )
    if evidence.is_unbounded(problem, _prove):
        raise UnboundedError(
            "The objective falls without limit along a feasible direction. "
            "Add a constraint or a stronger penalty."
        )


def _search(
    problem: Problem, solver: str | None, enough: Callable[[Certificate], bool] = bool
) -> Answer | None:
    candidates = itertools.chain.from_iterable(_stages(problem, SOLVE_TOL, solver))
    return first_certified(problem, candidates, SOLVE_TOL, enough=enough)


def _best_candidate(problem: Problem) -> Candidate | None:
    answer = _search(problem, None)
    return None if answer is None else answer.candidate


def _prove(
    problem: Problem, enough: Callable[[Certificate], bool], first: str | None = None
) -> Certificate | None:
    answer = _search(problem, first, enough)
    if first and not (answer and (answer.certificate.ok or enough(answer.certificate))):
        return _prove(problem, enough)
    return None if answer is None else answer.certificate


def _with_lam_at_zero(problem: Problem, candidate: Candidate) -> Candidate:
    """Under a norm, t = 0 has a finite multiplier, which the dual of the pinned penalty gives."""
    penalty = problem.penalty.function
    if problem.level == ("t", 0) and penalty.sparsifies and math.isinf(candidate.lam):
        return replace(candidate, lam=penalty.gauge(candidate.duals[PENALTY]))
    return candidate


def _shortfall(answer: Answer) -> tuple[float, float, float]:
    certificate = answer.certificate
    return max(certificate.violation, certificate.tol), certificate.gap, certificate.objective
