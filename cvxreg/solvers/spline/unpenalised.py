"""Where the penalty does not count, a spline is any function through the best values."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from cvxreg.formulation.functions import Squares
from cvxreg.formulation.problem import Candidate, Problem
from cvxreg.formulation.term import Term
from cvxreg.solvers.spline.engine import SplineEngine


def through_best_values(
    problem: Problem, solve: Callable[[Problem], Candidate | None]
) -> Iterator[Candidate]:
    """The candidate for lam = 0, which is also that for a t that is slack."""
    assert problem.space is not None
    fit = solve(replace(problem, extras=problem.added, space=None).at("lam", 0.0))
    if fit is None:
        return
    values, own = problem.space.values, problem.loss.width
    through = Term(Squares(np.ones(values.shape[0])), values, values @ fit.w[:own])
    smoothest = SplineEngine(problem.bare(through)).solve(0.0)
    duals = [*fit.duals[:2], smoothest.duals[2], *fit.duals[2:]]
    yield replace(fit, w=np.append(smoothest.w, fit.w[own:]), duals=duals)
