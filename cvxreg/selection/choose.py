"""Which criteria apply to a problem, and the choice by one of them."""

import math
import numbers
from collections.abc import Callable
from functools import partial
from typing import Any, get_args

import numpy as np

from cvxreg import inputs
from cvxreg.errors import InputError
from cvxreg.formulation.problem import Problem
from cvxreg.inputs.types import Criterion
from cvxreg.selection import criteria
from cvxreg.selection.cross_validation import CrossValidation
from cvxreg.selection.folds import Folds
from cvxreg.selection.path import require_room
from cvxreg.selection.ranges import Range, for_solves
from cvxreg.selection.result import Choice
from cvxreg.selection.smoothers import smoother
from cvxreg.selection.splits import split
from cvxreg.solvers.driver import Driver
from cvxreg.support.arrays import Array

_OPTIONS = {
    "cv": ["folds", "groups", "one_se", "n_jobs", "seed"],
    **{criterion: ["noise"] for criterion in ("discrepancy", "aic", "bic")},
}


class Chooser:
    def __init__(self, problem: Problem, tol: float) -> None:
        self.problem = problem = problem.at("lam", 0.0)
        self.driver = Driver(problem, tol, many_levels=True)
        self.smoother, structure = smoother(self.driver), self.driver.structure
        has_likelihood = structure.loss == "squares" or structure.is_likelihood
        is_bare = not problem.extras and problem.penalty.matrix.is_staircase
        self.counts_support = structure.penalty == "kink" and has_likelihood and is_bare

    @property
    def applicable(self) -> list[str]:
        problem = self.problem
        has_trace = self.smoother is not None and self.smoother.has_trace
        adds_no_cost = len(problem.constraints) == len(problem.extras)
        bounded = problem.loss.function.is_quadratic and adds_no_cost
        has_dof, reduction = has_trace or self.counts_support, problem.about.reduction
        applies = {
            "cv": reduction is None or reduction.parts.any(),
            "loo": reduction is None and has_trace,
            "gcv": has_trace,
            "lcurve": self.smoother is not None and bounded,
            "discrepancy": bounded,
            "aic": has_dof,
            "bic": has_dof,
        }
        return [name for name in get_args(Criterion) if applies[name]]

    def choose(
        self, criterion: str, lams: Any, noise: float | None, options: dict[str, Any]
    ) -> Choice:
        self._check(criterion, noise, options)
        if noise is not None:
            noise = inputs.number("noise", noise, positive=True)
        if lams is not None:
            lams = np.unique(inputs.nonnegative("lams", inputs.vector("lams", lams)))[::-1]
            require_room(self.problem, len(lams))
        problem, driver, smoother = self.problem, self.driver, self.smoother
        is_given = lams is not None
        if criterion == "discrepancy":
            assert noise is not None
            if is_given:
                raise InputError("lams was given, but 'discrepancy' solves for lam. Leave it out.")
            return criteria.discrepancy(driver, noise, for_solves(driver, smoother).lams)
        if criterion == "cv":
            by = self._cross_validation(**options)
            # On separated classes the score falls for ever, so gains go by that of a coin toss.
            unit = math.log(2) if driver.structure.is_likelihood else None
            return by(lams) if is_given else for_solves(driver, smoother).search(by, unit)
        unit = problem.observations if criterion in ("aic", "bic") else None
        if smoother is None:
            by = partial(criteria.by_support, driver, criterion, noise, is_given)
            return by(lams) if is_given else for_solves(driver, None).search(by, unit)
        if is_given and not lams.all():
            raise InputError(
                f"lams holds 0, where {criterion!r} is not defined. Pass positive levels."
            )
        if criterion == "lcurve":
            return criteria.corner(smoother, lams)
        by = partial(criteria.by_smoother, smoother, criterion, noise, is_given)
        return by(lams) if is_given else Range(smoother.grid(), smoother.least).search(by, unit)

    def dof(self, lam: float, w: Array) -> float | None:
        if self.smoother is not None and self.smoother.has_trace and self.smoother.is_resolved:
            return float(self.smoother.fits(np.array([max(lam, 1e-300)])).dof[0])
        return float(criteria.count_free(self.problem, w)) if self.counts_support else None

    def _cross_validation(
        self,
        folds: Any = 10,
        groups: Any = None,
        one_se: bool = False,
        n_jobs: int | None = None,
        seed: int = 0,
    ) -> Callable[[Array], Choice]:
        pairs = split(self.problem, folds, groups, seed)
        if inputs.flag("one_se", one_se) and len(pairs) < 2:
            raise InputError("one_se=True needs a standard error. Pass at least two folds.")
        if n_jobs is not None and (not isinstance(n_jobs, numbers.Integral) or n_jobs == 0):
            raise InputError(
                f"n_jobs is {n_jobs!r}. Pass a number of threads, or -1 for all cores."
            )
        return CrossValidation(Folds(self.problem, pairs), one_se, n_jobs, self.driver.tol)

    def _check(self, criterion: str, noise: float | None, options: dict[str, Any]) -> None:
        if criterion not in self.applicable:
            raise InputError(
                f"{criterion!r} does not apply to this model. "
                f"Choose from {', '.join(self.applicable)}."
            )
        takes = _OPTIONS.get(criterion, [])
        for name in {*options, *(["noise"] * (noise is not None))} - {*takes}:
            raise InputError(
                f"{name} is not an option of {criterion!r}, "
                f"which takes {', '.join(['lams', *takes])}."
            )
        if criterion == "discrepancy" and noise is None:
            raise InputError("noise is missing. Pass the standard deviation of the noise in y.")
