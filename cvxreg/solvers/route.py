"""Choose the algorithms for a problem, and return only what the certificate accepts."""

import logging
import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from cvxreg.certificate import SOLVE_TOL, Certificate, certify
from cvxreg.errors import InfeasibleError, InputError, NotCertifiedError, UnboundedError
from cvxreg.formulation.problem import PENALTY, Candidate, Problem
from cvxreg.formulation.spaces.line import Line
from cvxreg.solution import Solution
from cvxreg.solvers import evidence
from cvxreg.solvers.conic import interior
from cvxreg.solvers.conic.backend import UnsupportedError
from cvxreg.solvers.conic.working_set import general_candidates
from cvxreg.solvers.engines import pick_engine
from cvxreg.solvers.levels import Engine, Rebuilding, StalledError, at_level, typical_lam
from cvxreg.solvers.separation import require_minimiser
from cvxreg.solvers.snap import variants
from cvxreg.support import work

logger = logging.getLogger("cvxreg")


class Answer(NamedTuple):
    candidate: Candidate
    certificate: Certificate


class _Stage(NamedTuple):
    method: str
    candidates: Iterable[Candidate]
    engine: Engine | None = None


class _Attempts:
    """Runs stages on one problem, and keeps the best answer that they have given."""

    def __init__(
        self, problem: Problem, tol: float, enough: Callable[[Certificate], bool] = bool
    ) -> None:
        self._problem, self._tol, self._enough = problem, tol, enough
        self.best: Answer | None = None
        self.is_done = False

    def run(self, stages: Iterable[_Stage]) -> None:
        for stage in stages:
            method = stage.method
            with work.metered() as meter:
                try:
                    work.count(0)
                    for found in stage.candidates:
                        method = found.method
                        if self.offer(found):
                            break
                except work.TimeLimitReached:
                    self._offer_latest(stage)
                    stopped = True
                else:
                    stopped = False
            work.current().attempts += [*(m for m in meter.attempts if m != method), method]
            if logger.isEnabledFor(logging.DEBUG):
                outcome = "no answer" if self.best is None else self.best.certificate
                logger.debug(
                    "%s, %s=%g: %d iterations, %.3g s; %s",
                    method, *self._problem.level, meter.iterations, meter.stats.seconds, outcome,
                )  # fmt: skip
            if self.is_done:
                return
            if stopped:
                raise work.TimeLimitReached

    def offer(self, found: Candidate) -> bool:
        problem = self._problem
        for candidate in variants(problem, _with_lam_at_zero(problem, found)):
            answer = Answer(candidate, certify(problem, candidate, self._tol))
            self.is_done = answer.certificate.ok or self._enough(answer.certificate)
            if self.is_done or self.best is None or _shortfall(answer) < _shortfall(self.best):
                self.best = answer
            if self.is_done:
                break
        return self.is_done

    def _offer_latest(self, stage: _Stage) -> None:
        problem = self._problem
        lam = problem.level.value if problem.level.form == "lam" else math.nan
        latest = None if stage.engine is None else stage.engine.latest(lam)
        if latest is None and self.best is None:
            duals = [np.zeros(term.rows) for term in problem.terms]
            intercept = problem.loss.intercept * problem.loss.target_mean
            latest = Candidate(np.zeros(problem.width), intercept, lam, duals, stage.method)
        if latest is not None:
            self.offer(latest)


def solve(
    problem: Problem, tol: float, solver: str | None = None, engine: Engine | None = None
) -> Answer:
    """The certified answer, or an error that says why there is none.

    An `engine` that has already done work on this data is tried first.
    """
    answer = best_answer(problem, tol, solver, engine)
    if answer is not None and answer.certificate.ok:
        return answer
    raise refusal(problem, answer, tol)


def refusal(problem: Problem, answer: Answer | None, tol: float) -> NotCertifiedError:
    stats = work.current().stats
    if work.seconds_left() <= 0:
        cause = "The time limit was reached before an answer was certified"
        advice = "Pass a larger time_limit"
    else:
        cause = f"No answer could be certified at tol={tol:g}"
        advice = "The error's candidate has the best point, and a larger tol may accept it"
    if answer is None:
        return NotCertifiedError(f"{cause}: no method that was tried gave a point.")
    return NotCertifiedError(
        f"{cause}. The best was {answer.certificate}. {advice}.",
        Solution.of(problem, *answer, stats),
    )


def best_answer(
    problem: Problem, tol: float, solver: str | None = None, engine: Engine | None = None
) -> Answer | None:
    """The first certified answer, else the best. Raises if there is proof that none exists."""
    attempts, stages = _Attempts(problem, tol), _stages(problem, tol, solver, engine)
    try:
        attempts.run([next(stages)])
        if not attempts.is_done:
            with work.metered():
                _raise_if_unsolvable(problem)
        is_proved = attempts.is_done and attempts.best is not None
        require_minimiser(problem, attempts.best.candidate if attempts.best and is_proved else None)
        attempts.run(() if attempts.is_done else stages)
    except work.TimeLimitReached:
        if attempts.best is not None and attempts.is_done:  # but it is not known to be a minimiser
            return Answer(attempts.best[0], replace(attempts.best[1], verdict="undecided"))
    return attempts.best


def constraints_conflict(problem: Problem) -> bool:
    # The least miss leaves most variables undetermined, which slows the engines.
    return evidence.constraints_conflict(problem, partial(_prove, first="CLARABEL"))


def least_level(problem: Problem) -> float | None:
    return evidence.least_level(problem, _prove)


def _stages(
    problem: Problem, tol: float, solver: str | None, warm: Engine | None = None
) -> Iterator[_Stage]:
    def general(method: str, **options: bool) -> _Stage:
        return _Stage(method, general_candidates(problem, method, **options))

    is_residual = problem.level.form == "residual"
    if solver is not None:
        yield _Stage(solver, _forced(problem, solver))
        if problem.conic:
            yield general(solver, zooms=True)
        if is_residual:
            yield _Stage(solver, _penalty_free(problem, solver))
        return
    if warm is not None:
        yield _Stage(warm.name, at_level(problem, warm), warm)
    if (engine := pick_engine(problem, tol)) is not None:
        yield _Stage(engine.name, at_level(problem, engine), engine)
    if isinstance(problem.space, Line) and (
        problem.level.form == "t" or problem.level == ("lam", 0)
    ):
        from cvxreg.solvers.spline.unpenalised import through_best_values

        yield _Stage("spline", through_best_values(problem, _best_candidate))
    if problem.loss.is_dense and problem.loss.explicit.size > 20_000:
        if interior.suits(problem):
            yield general(interior.NAME, quick=True)
        # Dense data make each step of Clarabel dear, and the polish needs only a rough start.
        yield general("SCS", quick=True)
    yield general("CLARABEL")
    if is_residual:
        yield _Stage("CLARABEL", _penalty_free(problem, None))
    if problem.conic:
        yield general("CLARABEL", zooms=True)
    yield general("CLARABEL", uniform=True, zooms=problem.conic)
    yield general("SCS")


def _penalty_free(problem: Problem, solver: str | None) -> Iterator[Candidate]:
    """A generous residual is met at R(w) = 0, which no relative tolerance can approach."""
    if answer := _search(problem.at("t", 0.0), solver):
        yield answer.candidate


def _forced(problem: Problem, solver: str) -> Iterator[Candidate]:
    def solve_one(penalised: Problem, _: Candidate | None) -> Candidate:
        attempts = _Attempts(penalised, SOLVE_TOL)
        any(map(attempts.offer, general_candidates(penalised, solver)))
        if attempts.best is None:
            raise StalledError
        return attempts.best.candidate

    is_residual = problem.level.form == "residual"
    try:
        with suppress(UnsupportedError):
            for uniform in (False, True):
                for candidate in general_candidates(problem, solver, uniform):
                    if is_residual and 0 < candidate.lam < 1e-6 * typical_lam(problem):
                        # At the least residual the form is ill-posed; the lam form's limit is not.
                        yield from at_level(problem, Rebuilding(problem, solver, solve_one))
                    yield candidate
            return
        # A QP solver cannot bound a sum of squares, but it can solve for each lam in turn.
        yield from at_level(problem, Rebuilding(problem, solver, solve_one))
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
    attempts = _Attempts(problem, SOLVE_TOL, enough)
    with work.metered():
        attempts.run(_stages(problem, SOLVE_TOL, solver))
    return attempts.best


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
