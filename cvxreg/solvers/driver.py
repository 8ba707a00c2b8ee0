"""The one way from a problem to an answer, for solves, paths, folds and re-solves alike.

The driver tries the engines that suit the structure in order, keeps each between levels, and
returns only what the certificate accepts.
"""

import logging
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import NamedTuple, cast

import numpy as np

from cvxreg.certificate import SOLVE_TOL, Certificate
from cvxreg.certificate.path import certify_path
from cvxreg.errors import NotCertifiedError
from cvxreg.formulation.problem import Candidate, Level, Problem
from cvxreg.formulation.structure import Structure
from cvxreg.solution import Solution
from cvxreg.solvers import evidence
from cvxreg.solvers.engine import Engine, Settings
from cvxreg.solvers.levels import StalledError
from cvxreg.solvers.ranking import Answer, Ranking
from cvxreg.solvers.separation import require_minimiser
from cvxreg.solvers.snap import snap_path
from cvxreg.support import work
from cvxreg.support.arrays import BLOCK_ENTRIES, Array
from cvxreg.support.caching import cached_property

logger = logging.getLogger("cvxreg")


class Levels(NamedTuple):
    """A row or an entry for each level of a path."""

    ws: Array
    intercepts: Array
    certificates: list[Certificate]
    methods: list[str]


class Driver:
    """Serves the problem's own form at any level; one for lam also serves t.

    solver: a CVXPY solver to use in place of the engines.
    many_levels, start: see `Settings`.
    """

    def __init__(
        self,
        problem: Problem,
        tol: float = SOLVE_TOL,
        solver: str | None = None,
        many_levels: bool = False,
        start: Array | None = None,
    ) -> None:
        self.problem, self.tol, self.solver = problem, tol, solver
        self.structure = Structure(problem)
        self._settings = Settings(tol, many_levels, start, partial(best_candidate, solver=solver))
        self._engines: dict[type[Engine], Engine] = {}

    def solve(self, level: Level | None = None) -> Answer:
        """The certified answer, or an error that says why there is none."""
        answer = self.best(level)
        if answer is None or not answer.certificate.ok:
            raise self.refusal(answer, level)
        return answer

    def best(self, level: Level | None = None) -> Answer | None:
        """The first certified answer, else the best. Raises if there is proof that none exists."""
        problem = self.problem if level is None else self.problem.at(*level)
        ranking = Ranking(problem, self.tol)
        try:
            # Before any slow fallback, see whether there is an answer to be found at all.
            if not self._try(ranking, islice(self._suitable(), 1)):
                evidence.require_solvable(problem, prove)
            require_minimiser(problem, ranking.proved_duals)
            if not ranking.is_done:
                self._try(ranking, islice(self._suitable(), 1, None))
        except work.TimeLimitReached:
            # Even a certified point is not yet known to be a minimiser.
            if ranking.best is not None:
                return Answer(ranking.best[0], replace(ranking.best[1], verdict="undecided"))
        return ranking.best

    def path(self, lams: Sequence[float], in_stacks: bool = True) -> Levels:
        """Certified answers at descending lams."""
        attempts, width = work.current().attempts, self.problem.loss.width
        ws, intercepts = np.zeros((len(lams), width)), np.zeros(len(lams))
        proofs: list[Certificate | None] = [None] * len(lams)
        methods = [""] * len(lams)
        for rows, stack, certificates in self._stacks(np.array(lams)) if in_stacks else ():
            if len(certificates) == len(lams):  # a copy would double the memory of a wide path
                ws = stack.w
            else:
                ws[rows] = stack.w
            intercepts[rows], proofs[rows] = stack.intercept, certificates
            methods[rows] = [stack.method] * len(certificates)
            attempts += [stack.method] * (stack.method not in attempts)
        for i in [i for i, proof in enumerate(proofs) if not proof]:
            with work.metered() as meter:
                fit, proofs[i] = self.solve(Level("lam", lams[i]))
            ws[i], intercepts[i], methods[i] = fit.w[:width], fit.intercept, fit.method
            first, *fallbacks = meter.attempts
            attempts += fallbacks if first in attempts else meter.attempts
        return Levels(ws, intercepts, cast(list[Certificate], proofs), methods)

    def refusal(self, answer: Answer | None, level: Level | None = None) -> NotCertifiedError:
        if work.seconds_left() <= 0:
            cause = "The time limit was reached before an answer was certified"
            advice = "Pass a larger time_limit"
        else:
            cause = f"No answer could be certified at tol={self.tol:g}"
            advice = "The error's candidate has that point"
        if answer is None:
            return NotCertifiedError(f"{cause}: no method that was tried gave a point.")
        problem = self.problem if level is None else self.problem.at(*level)
        return NotCertifiedError(
            f"{cause}. The best was {answer.certificate}. {advice}.",
            Solution.of(problem, *answer, work.current().stats),
        )

    @cached_property
    def first_engine(self) -> Engine:
        return self._engine(next(self._suitable()))

    def _suitable(self) -> Iterator[type[Engine]]:
        from cvxreg.solvers.table import suitable

        return suitable(self.structure, self.solver)

    def _engine(self, kind: type[Engine]) -> Engine:
        if kind not in self._engines:
            self._engines[kind] = kind(self.structure, self._settings)
        return self._engines[kind]

    def _try(self, ranking: Ranking, kinds: Iterable[type[Engine]]) -> bool:
        """Try one engine after another until the ranking is done, and say if it is."""
        for kind in kinds:
            # What an engine kept from other levels may be why it fails, so it gets a fresh start.
            for _ in range(1 + (kind in self._engines)):
                self._attempt(self._engine(kind), ranking)
                if ranking.is_done:
                    return True
                del self._engines[kind]
        return False

    def _attempt(self, engine: Engine, ranking: Ranking) -> None:
        level, method, attempts = ranking.problem.level, engine.name, work.current().attempts
        with work.metered() as meter:
            try:
                work.count(0)
                for candidate in engine.candidates(level):
                    method = candidate.method
                    if ranking.offer(candidate):
                        break
            except work.TimeLimitReached:
                lam = level.value if level.form == "lam" else math.nan
                ranking.offer_last(engine.latest(lam), method)
                if not ranking.is_done:
                    raise
            finally:
                attempts += [*(other for other in meter.attempts if other != method), method]
                best = "no answer" if ranking.best is None else ranking.best.certificate
                logger.debug("%s, %s=%g: %d iterations; %s", method, *level, meter.iterations, best)

    def _stacks(self, lams: Array) -> Iterator[tuple[slice, Candidate, list[Certificate]]]:
        """The levels that the first engine can do in stacks, each with its place and its proofs."""
        problem, lams = self.problem, lams[lams > 0]
        size = max(1, 8 * BLOCK_ENTRIES // (problem.loss.rows + problem.width))
        for start in range(0, len(lams), size):
            try:
                stack = self.first_engine.path(lams[start : start + size])
            except (StalledError, work.TimeLimitReached):
                # It is listed for this attempt, and for the next, which goes level by level.
                work.current().attempts += [self.first_engine.name] * 2
                logger.debug("%s: stopped on its way along the path", self.first_engine.name)
                return
            if stack is None:
                return
            proofs = certify_path(problem, snap_path(problem, stack), self.tol)
            logger.debug("%s: %d levels at once", stack.method, len(proofs))
            proved = next((i for i, proof in enumerate(proofs) if proof), None)
            # Whether a minimiser exists is the same for every positive lam.
            if proved is not None and not start:
                duals = {name: u[proved] for name, u in stack.duals.items()}
                require_minimiser(problem.at("lam", lams[0]), duals)
            yield slice(start, start + len(proofs)), stack, proofs


def solve(problem: Problem, tol: float = SOLVE_TOL) -> Answer:
    """The certified answer of a problem that is solved once."""
    return Driver(problem, tol).solve()


def best_candidate(problem: Problem, solver: str | None = None) -> Candidate | None:
    answer = _search(problem, bool, solver)
    return None if answer is None else answer.candidate


def prove(
    problem: Problem, enough: Callable[[Certificate], bool], first: str | None = None
) -> Certificate | None:
    """An `evidence.Prover`."""
    answer = _search(problem, enough, first)
    if first and not (answer and (answer.certificate.ok or enough(answer.certificate))):
        return prove(problem, enough)
    return None if answer is None else answer.certificate


def _search(
    problem: Problem, enough: Callable[[Certificate], bool], solver: str | None
) -> Answer | None:
    """For a problem that is a step in another's solution, and so is no attempt of that one."""
    ranking = Ranking(problem, SOLVE_TOL, enough)
    with work.metered():
        driver = Driver(problem, SOLVE_TOL, solver)
        driver._try(ranking, driver._suitable())
    return ranking.best
