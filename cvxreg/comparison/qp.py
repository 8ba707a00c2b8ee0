"""What all compared methods share: one scaling, one QP solver, one tolerance and one clock."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
import osqp
from scipy import sparse

from cvxreg.comparison.run import Run, Status
from cvxreg.errors import InputError
from cvxreg.formulation.problem import Problem
from cvxreg.support.arrays import Array, Sparse, dense, norm

# Asked of every QP solver: tight enough for their answers to pass `verify`.
TOLERANCE = 1e-10
# How far an iterate may exceed t, relatively. It leaves room for the QP solver's own error.
_BOUND_TOL = 10 * TOLERANCE
# Coefficients, and a residual, that are 0 as far as a solver at that tolerance can tell.
_ZERO_COEFFICIENT, _ZERO_RESIDUAL = 1e3 * TOLERANCE, 1e4 * TOLERANCE
# Singular values below this share of the largest are rounding, and are not inverted.
_RANK_TOL = 1e-12
_OSQP = {
    "eps_abs": TOLERANCE,
    "eps_rel": TOLERANCE,
    "max_iter": 200_000,
    # OSQP's polish prints even when told not to, so the tolerance is met by iterating alone.
    "polishing": False,
    # These QPs are always feasible and bounded, but often singular, which the defaults mistake
    # for infeasibility or let drift.
    "eps_prim_inf": 1e-15,
    "eps_dual_inf": 1e-15,
    "sigma": 1e-3,
}
_CLARABEL = {"tol_gap_abs": TOLERANCE, "tol_gap_rel": TOLERANCE, "tol_feas": TOLERANCE}


class Result(NamedTuple):
    status: Status
    x: Array | None
    y: Array | None


class Instance:
    """A problem with the loss ‖Az − c‖², where w = units·z. ‖w‖₁ ≤ t is Σ costs·|z| ≤ bound.

    The data are centred, and c has norm 1. Column norms and costs are at most 1.
    """

    def __init__(
        self, problem: Problem, solver: str, time_limit: float, memory_limit: float
    ) -> None:
        self.problem, self.loss, self.solver = problem, problem.loss, solver
        self.time_limit, self.memory_limit = time_limit, memory_limit
        self.k, self.size = self.loss.width, self.loss.data.spread or 1.0
        is_ball = problem.level.form == "t" and problem.penalty.function.sparsifies
        self.t = problem.level.value if is_ball else math.inf
        # A coefficient of this size would explain all of y.
        natural = self.size / self.loss.data.column_scales
        self.units = np.minimum(natural, max(self.t, natural.min()))  # no coefficient can exceed t
        self.costs = self.units / self.units.max()
        self.bound = self.t / self.units.max()
        self.started, self.solve_seconds = time.perf_counter(), 0.0

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self.started

    @property
    def is_late(self) -> bool:
        return self.seconds >= self.time_limit

    def is_inside(self, z: Array) -> bool:
        """Whether z meets the L1 bound."""
        return bool(self.costs @ np.abs(z) <= self.bound + _BOUND_TOL * (self.bound or 1.0))

    @contextmanager
    def solving(self) -> Iterator[None]:
        """Time that is spent in here counts as solving, and all the rest as building."""
        start = self.seconds
        yield
        self.solve_seconds += self.seconds - start

    @cached_property
    def data(self) -> tuple[Array, Array]:
        """A and c."""
        loss = self.loss
        X, y = dense(loss.matrix.explicit), loss.target
        if loss.intercept:
            X = (X - loss.data.column_means) * (loss.data.centred_norms > 0)
            y = y - loss.data.target_mean
        roots = np.sqrt(loss.function.weights) / self.size  # reduced rows carry weights
        return roots[:, None] * X * self.units, roots * y

    @cached_property
    def quadratic(self) -> tuple[Sparse, Array]:
        """P and q of ½zᵀPz + q·z."""
        A, c = self.data
        return sparse.csc_array(2 * A.T @ A), -2 * c @ A

    @cached_property
    def _upper_triangle(self) -> Sparse:
        return sparse.csc_matrix(sparse.triu(self.quadratic[0]))

    def solve(
        self, rows: Sparse, upper: Array, start: Result | None = None, to_z: Sparse | None = None
    ) -> Result:
        """Minimise the loss subject to rows @ x ≤ upper, where z = to_z @ x. The result holds z."""
        if self.solver != "OSQP":
            x, (A, c) = cp.Variable(rows.shape[1]), self.data
            cost = cp.sum_squares(A @ (x if to_z is None else to_z @ x) - c)
            stated = cp.Problem(cp.Minimize(cost), [rows @ x <= upper] if len(upper) else [])
            result = self.solve_stated(stated, x, self.solver)[0]
        else:
            result = self._solve_osqp(sparse.csc_matrix(rows), upper, start, to_z)
        return result if to_z is None or result.x is None else result._replace(x=to_z @ result.x)

    def solve_stated(
        self, stated: cp.Problem, x: cp.Variable, solver: str
    ) -> tuple[Result, dict[str, Any]]:
        """Solve a CVXPY problem for x. Also returns the data that the solver was given."""
        try:
            data, chain, inverse = stated.get_problem_data(solver, solver_opts={})
        except cp.SolverError:
            raise InputError(
                f"solver is {solver!r}, which cannot solve this problem. Pass 'CLARABEL'."
            ) from None
        settings = self._settings(solver)
        if not stated.is_qp():  # on cones, an interior-point method cannot reach the QPs' tolerance
            settings = {name: v for name, v in settings.items() if not name.startswith("tol_")}
        with self.solving():
            raw = chain.solve_via_data(stated, data, solver_opts=settings)
        solution = chain.invert(raw, inverse)
        status = "solved" if solution.status == cp.OPTIMAL else self._unfinished()
        return Result(status, solution.primal_vars.get(x.id), None), data

    def run(
        self,
        status: Status,
        z: Array | None,
        constraints: int | None,
        variables: int,
        nonzeros: int | None,
        qp_solves: int = 1,
    ) -> Run:
        """Stop the clock, and record the answer in the user's units."""
        w, sizes = self._coefficients(z), (constraints, variables, nonzeros)
        return Run(status, *sizes, qp_solves, self.seconds, self.solve_seconds, w)

    def _settings(self, solver: str) -> dict[str, Any]:
        left = max(self.time_limit - self.seconds, 1e-9)  # solvers want a positive limit
        settings: dict[str, dict[str, Any]] = {
            "OSQP": {**_OSQP, "time_limit": left},
            "CLARABEL": {**_CLARABEL, "time_limit": left},
            "SCS": {"eps_abs": TOLERANCE, "eps_rel": TOLERANCE, "time_limit_secs": left},
            "HIGHS": {"time_limit": left},
        }
        return settings.get(solver, {})

    def _unfinished(self) -> Status:
        return "time_limit" if self.is_late else "stalled"

    def _solve_osqp(
        self, rows: Sparse, upper: Array, start: Result | None, to_z: Sparse | None
    ) -> Result:
        P, q = self.quadratic
        if to_z is None:
            P = self._upper_triangle
        else:
            P, q = sparse.csc_matrix(sparse.triu(to_z.T @ P @ to_z)), q @ to_z
        lower = np.full(len(upper), -np.inf)
        with self.solving():
            solver = osqp.OSQP()
            solver.setup(P, q, rows, lower, upper, verbose=False, **self._settings("OSQP"))
            if start is not None and start.y is not None:
                solver.warm_start(x=start.x, y=np.pad(start.y, (0, len(upper) - len(start.y))))
            raw = solver.solve(raise_error=False)
        code, statuses = raw.info.status_val, osqp.SolverStatus
        if code == statuses.OSQP_SIGINT:
            raise KeyboardInterrupt
        if code == statuses.OSQP_SOLVED:
            return Result("solved", raw.x, raw.y)
        # After a claim of infeasibility, OSQP's x is not a point.
        stopped = {statuses.OSQP_SOLVED_INACCURATE, statuses.OSQP_MAX_ITER_REACHED}
        has_point = code in stopped or code == statuses.OSQP_TIME_LIMIT_REACHED
        return Result(self._unfinished(), *((raw.x, raw.y) if has_point else (None, None)))

    def _coefficients(self, z: Array | None) -> Array | None:
        if z is None or not np.isfinite(z).all():
            return None
        A, c = self.data
        # A bound of 0 and a loss of 0 leave no room for a relative error, so an iterate that is
        # within the solver's tolerance of either is moved the rest of the way.
        if self.t == 0 and np.abs(z).max() < _ZERO_COEFFICIENT:
            return np.zeros(self.k)
        if self.t < math.inf and norm(A @ z - c) < _ZERO_RESIDUAL:
            exact = z - np.linalg.lstsq(A, A @ z - c, rcond=_RANK_TOL)[0]
            z = exact if self.costs @ np.abs(exact) <= self.bound * (1 + _BOUND_TOL) else z
        return np.asarray(z * self.units)
