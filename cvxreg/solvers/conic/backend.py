"""One call of a CVXPY solver on a scaled problem."""

import math
import warnings
from typing import Any

import cvxpy as cp
import numpy as np

from cvxreg.formulation.functions import ConvexSet
from cvxreg.formulation.problem import Candidate
from cvxreg.formulation.scaling import Scaled
from cvxreg.support import work
from cvxreg.translation.to_cvxpy import affine

# The polish supplies the last digits, so first-order solvers need only come close.
_SETTINGS: dict[str, dict[str, Any]] = {
    "CLARABEL": {"tol_gap_abs": 1e-11, "tol_gap_rel": 1e-11, "tol_feas": 1e-11},
    "OSQP": {"eps_abs": 1e-7, "eps_rel": 1e-7, "max_iter": 5000, "polishing": False},
    "SCS": {"eps_abs": 1e-7, "eps_rel": 1e-7, "max_iters": 5000},
}
_QUICK_SCS = {"eps_abs": 1e-4, "eps_rel": 1e-4, "max_iters": 1000}
_TIME_LIMITS = {
    "CLARABEL": "time_limit",
    "HIGHS": "time_limit",
    "OSQP": "time_limit",
    "SCS": "time_limit_secs",
}


class UnsupportedError(Exception):
    """The solver does not take the cones of this problem."""


def run(scaled: Scaled, solver: str, quick: bool = False) -> Candidate | None:
    """The solver's point and duals, whatever status it claims; None if it gives no point."""
    z = cp.Variable(scaled.width)
    objective, constraints, links, bound = cp.Constant(0.0), [], [], None
    for position, term in enumerate(scaled.terms):
        # Naming the image makes the term's dual vector the multiplier of one equality.
        image = cp.Variable(term.rows)
        links.append(affine(term, z) == image)
        if isinstance(term.function, ConvexSet):
            constraints += term.function.constraints(image)
        elif position == scaled.bounded:
            bound = term.function.expression(image) <= 1
            constraints.append(bound)
        elif term.function.weights.any():
            objective += term.function.expression(image)
    problem = cp.Problem(cp.Minimize(objective), links + constraints)

    settings = _QUICK_SCS if quick else _SETTINGS.get(solver, {})
    work.count(0)
    if solver in _TIME_LIMITS and (seconds := work.seconds_left()) < math.inf:
        settings = {**settings, _TIME_LIMITS[solver]: max(seconds, 1e-3)}
    try:
        data, chain, inverse = problem.get_problem_data(solver, solver_opts=dict(settings))
    except cp.SolverError as error:
        raise UnsupportedError from error
    try:
        raw = chain.solve_via_data(problem, data, solver_opts=dict(settings))
        with warnings.catch_warnings(action="ignore"):
            problem.unpack_results(raw, chain, inverse)
    except (cp.SolverError, ValueError):
        return None
    work.current().iterations += problem.solver_stats.num_iters or 0
    if z.value is None or any(link.dual_value is None for link in links):
        return None
    duals = [np.atleast_1d(link.dual_value).astype(float) for link in links]
    if not all(np.isfinite(vector).all() for vector in (z.value, *duals)):
        return None
    multiplier = 0.0 if bound is None else max(float(np.sum(bound.dual_value)), 0.0)
    return scaled.restore(z.value, duals, multiplier, solver)
