"""A scaled problem in CVXPY. It is compiled once, and serves other levels through a Parameter."""

import math
import warnings
from dataclasses import replace
from typing import Any

import cvxpy as cp
import numpy as np

from cvxreg.formulation.problem import PENALTY, Candidate, Level, Problem
from cvxreg.formulation.scaling import Scaled
from cvxreg.support import work
from cvxreg.support.arrays import Array
from cvxreg.translation.to_cvxpy import affine

# The polish supplies the last digits, so first-order solvers need only come close.
_SETTINGS: dict[str, dict[str, Any]] = {
    "CLARABEL": {"tol_gap_abs": 1e-11, "tol_gap_rel": 1e-11, "tol_feas": 1e-11},
    "OSQP": {"eps_abs": 1e-7, "eps_rel": 1e-7, "max_iter": 5000, "polishing": False},
    "SCS": {"eps_abs": 1e-7, "eps_rel": 1e-7, "max_iters": 5000},
}
_QUICK_SCS = {"eps_abs": 1e-4, "eps_rel": 1e-4, "max_iters": 1000}
_TIME_LIMITS = dict.fromkeys(("CLARABEL", "HIGHS", "OSQP"), "time_limit") | {
    "SCS": "time_limit_secs"
}
# The scaling suits levels within this factor of the one that it was made for.
_LEVEL_RANGE = 1e4


class UnsupportedError(Exception):
    """The solver does not take the cones of this problem."""


class Program:
    def __init__(self, scaled: Scaled, solver: str, is_quick: bool, is_reused: bool) -> None:
        self.scaled, self._solver, self._z = scaled, solver, cp.Variable(scaled.width)
        self._settings = _QUICK_SCS if is_quick else _SETTINGS.get(solver, {})
        # The level, over the one that the scaling was made for.
        self._ratio = cp.Parameter(nonneg=True) if is_reused and scaled.stated.level.value else None
        ratio = 1.0 if self._ratio is None else self._ratio
        objective, constraints, self._links, self._bound = cp.Constant(0.0), [], {}, None
        for name, term in scaled.terms.items():
            # Naming the image makes the term's dual vector the multiplier of one equality.
            image = cp.Variable(term.rows)
            self._links[name] = affine(term, self._z) == image
            constraints += term.function.constraints(image)
            if name == scaled.bounded:
                self._bound = term.function.expression(image) <= ratio
                constraints.append(self._bound)
            elif term.function.weights.any() and not term.is_constraint:
                cost = term.function.expression(image)
                objective += ratio * cost if name == PENALTY and not scaled.bounded else cost
        self._problem = cp.Problem(cp.Minimize(objective), [*self._links.values(), *constraints])

    def serves(self, problem: Problem, columns: Array) -> bool:
        own = self.scaled.stated
        is_same = own.terms == problem.terms and own.level.form == problem.level.form
        if self._ratio is None or not is_same or len(columns) != len(self.scaled.columns):
            return False
        return 1 / _LEVEL_RANGE <= problem.level.bound / own.level.bound <= _LEVEL_RANGE

    def run(self, level: Level) -> Candidate | None:
        """The solver's point and duals, whatever status it claims; None if it gives no point."""
        work.count(0)
        problem, settings = self._problem, dict(self._settings)
        if self._ratio is not None:
            self._ratio.value = level.bound / self.scaled.stated.level.bound
        try:
            data, chain, inverse = problem.get_problem_data(self._solver, solver_opts={**settings})
        except cp.SolverError as error:
            raise UnsupportedError from error
        if self._solver in _TIME_LIMITS and (seconds := work.seconds_left()) < math.inf:
            settings[_TIME_LIMITS[self._solver]] = max(seconds, 1e-3)
        try:
            raw = chain.solve_via_data(problem, data, solver_opts=settings)
            with warnings.catch_warnings(action="ignore"):
                problem.unpack_results(raw, chain, inverse)
        except (cp.SolverError, ValueError):
            return None
        work.current().iterations += problem.solver_stats.num_iters or 0
        z, duals = self._z.value, {name: link.dual_value for name, link in self._links.items()}
        if not all(v is not None and np.isfinite(v).all() for v in (z, *duals.values())):
            return None
        multiplier = 0.0 if self._bound is None else max(float(np.sum(self._bound.dual_value)), 0.0)
        duals = {name: np.atleast_1d(u).astype(float) for name, u in duals.items()}
        fit = self.scaled.restore(z, duals, multiplier, self._solver)
        return replace(fit, lam=level.value) if level.form == "lam" else fit
