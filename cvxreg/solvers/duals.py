"""Duals for the terms that act on each coefficient alone: the penalty and the simple bounds."""

from dataclasses import replace

import numpy as np

from cvxreg.formulation.problem import PENALTY, Candidate, Problem
from cvxreg.support.arrays import Array


def share_pull(problem: Problem, candidate: Candidate, columns: Array) -> Candidate:
    """Balance `columns` (a mask) by the bounds that they sit on, and else by the penalty."""
    term = problem.terms[PENALTY]
    pull = (problem.pull(candidate.duals) * columns)[: term.width]
    duals = list(candidate.duals)
    if problem.box is not None:
        taken = bound_multipliers(problem, candidate.w, pull)
        duals[problem.box[0]] = duals[problem.box[0]] + taken
        pull -= taken
    duals[PENALTY] = duals[PENALTY] + pull
    return replace(candidate, duals=duals)


def bound_multipliers(problem: Problem, w: Array, pull: Array) -> Array:
    """The part of the pull that presses a coefficient against a bound that it has reached."""
    assert problem.box is not None
    box = problem.box[1]
    own = w[: len(box.lower)]
    return np.where(np.where(pull > 0, own >= box.upper, own <= box.lower), pull, 0.0)
