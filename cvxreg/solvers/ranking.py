"""The candidates for one problem, each snapped and certified, and the best of them so far."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cvxreg.certificate import Certificate, certify
from cvxreg.formulation.problem import PENALTY, Candidate, Problem
from cvxreg.solvers.snap import variants
from cvxreg.support.arrays import Array


class Answer(NamedTuple):
    candidate: Candidate
    certificate: Certificate


class Ranking:
    """It is done once a candidate is certified, or has a certificate that is `enough`."""

    def __init__(
        self, problem: Problem, tol: float, enough: Callable[[Certificate], bool] = bool
    ) -> None:
        self.problem, self._tol, self._enough = problem, tol, enough
        self.best: Answer | None = None
        self.is_done = False

    @property
    def proved_duals(self) -> dict[str, Array] | None:
        """The duals of the certified candidate, if there is one."""
        return self.best.candidate.duals if self.best and self.is_done else None

    def offer(self, found: Candidate) -> bool:
        problem, penalty = self.problem, self.problem.penalty.function
        if problem.level == ("t", 0) and penalty.sparsifies and math.isinf(found.lam):
            # Under a norm, t = 0 has a finite multiplier, which the dual of the zero set gives.
            found = replace(found, lam=penalty.gauge(found.duals[PENALTY]))
        for candidate in variants(problem, found):
            answer = Answer(candidate, certify(problem, candidate, self._tol))
            self.is_done = answer.certificate.ok or self._enough(answer.certificate)
            if self.is_done or self.best is None or _shortfall(answer) < _shortfall(self.best):
                self.best = answer
            if self.is_done:
                break
        return self.is_done

    def offer_last(self, latest: Candidate | None, method: str) -> None:
        """When time is up: an engine's latest point or, if there is nothing else, w = 0."""
        problem = self.problem
        if latest is None and self.best is None:
            w = np.zeros(problem.width)
            latest = problem.unproved(w, float(problem.loss.data.intercept(w)), math.nan, method)
        if latest is not None:
            self.offer(latest)


def _shortfall(answer: Answer) -> tuple[float, float, float]:
    certificate = answer.certificate
    return max(certificate.violation, certificate.tol), certificate.gap, certificate.objective
