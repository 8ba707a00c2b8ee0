"""Judge somebody else's answer: solve the problem ourselves for the dual point and a rival."""

import math
from dataclasses import replace

import numpy as np
from scipy import sparse

from cvxreg.certificate import SOLVE_TOL, Certificate, certify
from cvxreg.certificate.exact import certify_exactly
from cvxreg.errors import InfeasibleError, NoMinimiserError, UnboundedError
from cvxreg.formulation.functions import Absolute, Squares
from cvxreg.formulation.problem import Candidate, Level, Problem
from cvxreg.formulation.term import Term
from cvxreg.formulation.units import fit_size
from cvxreg.solvers.curvature import best_intercept
from cvxreg.solvers.driver import Driver
from cvxreg.support.arrays import Array


def reference(problem: Problem, tol: float) -> Candidate:
    """Our best candidate, or one that proves nothing if there is none."""
    try:
        answer = Driver(problem, min(tol, SOLVE_TOL)).best()
    except (InfeasibleError, NoMinimiserError, UnboundedError):
        answer = None
    if answer is not None:
        return answer.candidate
    return problem.unproved(np.zeros(problem.width), 0.0, math.nan, "none")


def verify(
    problem: Problem,
    rival: Candidate,
    w: Array,
    intercept: float | None,
    tol: float,
    exact: bool = False,
) -> Certificate:
    if intercept is None:
        intercept = best_intercept(problem.loss, w)
    if problem.width > len(w):
        # The user's own terms need no values for the cone program's variables.
        is_settled = any(s.is_cone_program and not s.other_entries for s in problem.live_sources)
        w = np.append(w, rival.w[len(w) :] if is_settled else _other_variables(problem, rival, w))
    if exact:
        return certify_exactly(problem, rival, (w, intercept), tol)
    return certify(problem, rival, tol, (w, intercept))


def _other_variables(problem: Problem, rival: Candidate, w: Array) -> Array:
    """The best values of the variables beyond w.

    A steep penalty holds w in place. Equalities would make an almost feasible w infeasible.
    """
    scales = problem.column_scales
    size = max((scales * np.abs(x[: len(w)])).max() for x in (w, rival.w)) or fit_size(problem)
    sizes = np.maximum(np.abs(w), 1e-3 * size / scales)
    points = (rival.w, np.concatenate([w, rival.w[len(w) :]]))
    costs = (problem.costs(problem.values(z, rival.intercept)) for z in points)
    cost = sum(abs(c) for by_term in costs for c in by_term.values())
    anchor = Term(Absolute(1e4 * (cost or 1.0) / sizes), offset=w)
    # A loss that is 0 at w gives the variables their units.
    units = sparse.diags_array(1 / sizes).tocsr()
    scale = Term(Squares(np.full(len(w), cost or 1.0)), units, w / sizes)
    others = {name: term for name, term in problem.extras.items() if term.width > len(w)}
    held = Problem(scale, anchor, others, Level("lam", 1.0), conic=True)
    held = replace(held, space=problem.space, sources=problem.sources)
    return reference(held, SOLVE_TOL).w[len(w) :]
