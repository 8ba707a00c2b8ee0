"""Which criteria apply to a problem, and the choice by one of them."""

import numbers
from dataclasses import replace
from typing import Any

import numpy as np

from cvxreg import inputs
from cvxreg.arrays import Array
from cvxreg.certificate import SOLVE_TOL
from cvxreg.errors import InputError
from cvxreg.formulation.functions import Absolute, Logistic, Squares
from cvxreg.formulation.problem import Problem
from cvxreg.selection import criteria
from cvxreg.selection.cross_validation import Refit, cross_validate
from cvxreg.selection.folds import Folds
from cvxreg.selection.path import default_grid
from cvxreg.selection.result import Choice
from cvxreg.selection.smoothers import Smoother, smoother
from cvxreg.selection.splits import split
from cvxreg.solvers.engines import pick_engine
from cvxreg.solvers.levels import Rebuilding
from cvxreg.solvers.structure import is_staircase

CRITERIA = ("cv", "loo", "gcv", "lcurve", "discrepancy", "aic", "bic")
_CV_OPTIONS = ["folds", "groups", "one_se", "n_jobs", "seed"]


class Chooser:
    def __init__(self, problem: Problem) -> None:
        self.problem = problem = problem.at("lam", 0.0)
        self.smoother = smoother(problem)
        self.engine = None if self.smoother is None else self.smoother.engine
        self.counts_support = (
            type(problem.penalty.function) is Absolute
            and isinstance(problem.loss.function, Squares | Logistic)
            and not problem.extras
            and is_staircase(problem.penalty)
        )

    @property
    def applicable(self) -> list[str]:
        problem = self.problem
        has_trace = self.smoother is not None and self.smoother.has_trace
        bounded = type(problem.loss.function) is Squares and all(
            t.is_constraint for t in problem.extras
        )
        has_dof, reduction = has_trace or self.counts_support, problem.reduction
        applies = {
            "cv": reduction is None or reduction.parts.any(),
            "loo": reduction is None and has_trace,
            "gcv": has_trace,
            "lcurve": self.smoother is not None and bounded,
            "discrepancy": bounded,
            "aic": has_dof,
            "bic": has_dof,
        }
        return [name for name in CRITERIA if applies[name]]

    def choose(
        self, criterion: str, lams: Any, noise: float | None, options: dict[str, Any]
    ) -> Choice:
        self._check(criterion, noise, options)
        if noise is not None:
            noise = inputs.number("noise", noise, positive=True)
        given = (
            None
            if lams is None
            else np.unique(inputs.nonnegative("lams", inputs.vector("lams", lams)))[::-1]
        )
        if criterion == "discrepancy":
            assert noise is not None
            if given is not None:
                raise InputError("lams was given, but 'discrepancy' solves for lam. Leave it out.")
            return criteria.discrepancy(self.problem, noise, self._grid())
        if criterion == "cv":
            return self._cross_validate(self._grid() if given is None else given, **options)
        if self.smoother is None:
            return criteria.by_support(
                self.problem,
                criterion,
                self._grid() if given is None else given,
                noise,
                given is not None,
            )
        if given is not None and not given.all():
            raise InputError(
                f"lams holds 0, where {criterion!r} is not defined. Pass positive levels."
            )
        if criterion == "lcurve":
            return criteria.corner(self.smoother, given)
        return criteria.by_smoother(self.smoother, criterion, given, noise)

    def dof(self, lam: float, w: Array) -> float | None:
        if self.smoother is not None and self.smoother.has_trace:
            return float(self.smoother.fits(np.array([max(lam, 1e-300)])).dof[0])
        return float(criteria.count_free(self.problem, w)) if self.counts_support else None

    def _cross_validate(
        self,
        lams: Array,
        folds: Any = 10,
        groups: Any = None,
        one_se: bool = False,
        n_jobs: int | None = None,
        seed: int = 0,
    ) -> Choice:
        if (reduction := self.problem.reduction) is not None:
            if groups is not None or not isinstance(folds, numbers.Integral) or int(folds) > 10:
                raise InputError(
                    "Dask data were reduced in ten parts, so their rows cannot be regrouped. "
                    "Pass only a count of up to 10 as folds, or call .compute() on them first."
                )
            groups = reduction.parts
        pairs = split(self.problem.loss, folds, groups, seed)
        if inputs.flag("one_se", one_se) and len(pairs) < 2:
            raise InputError("one_se=True needs a standard error. Pass at least two folds.")
        if n_jobs is not None and (not isinstance(n_jobs, numbers.Integral) or n_jobs == 0):
            raise InputError(
                f"n_jobs is {n_jobs!r}. Pass a number of threads, or -1 for all cores."
            )
        parts = Folds(self.problem, pairs)
        if self.engine is None and (whole := parts.whole()) is not None:
            self.engine = Refit(self.problem, whole)
        return cross_validate(parts, lams, one_se, n_jobs)

    def _grid(self) -> Array:
        problem = self.problem
        # Where each level is a solve from scratch, fewer must do.
        engine = pick_engine(problem, SOLVE_TOL)
        count = 30 if engine is None or isinstance(engine, Rebuilding) else 100
        if problem.penalty.function.sparsifies or (
            problem.loss.offset is None and not problem.space
        ):
            return np.array(default_grid(problem, count))
        ends = (self.smoother or _bare_smoother(problem)).grid()
        return np.geomspace(ends[0], ends[-1], count)

    def _check(self, criterion: str, noise: float | None, options: dict[str, Any]) -> None:
        if criterion not in self.applicable:
            raise InputError(
                f"{criterion!r} does not apply to this model. "
                f"Choose from {', '.join(self.applicable)}."
            )
        takes = (
            _CV_OPTIONS
            if criterion == "cv"
            else ["noise"] * (criterion in ("discrepancy", "aic", "bic"))
        )
        for name in {*options, *(["noise"] * (noise is not None))} - {*takes}:
            raise InputError(
                f"{name} is not an option of {criterion!r}, "
                f"which takes {', '.join(['lams', *takes])}."
            )
        if criterion == "discrepancy" and noise is None:
            raise InputError("noise is missing. Pass the standard deviation of the noise in y.")


def _bare_smoother(problem: Problem) -> Smoother:
    """Of the least squares with nothing added, whose range of lam stands in for the problem's."""
    loss = replace(problem.loss, function=Squares(problem.loss.function.weights))
    if problem.space is not None:
        loss = replace(loss, intercept=False)
    found = smoother(problem.bare(loss))
    assert found is not None
    return found
