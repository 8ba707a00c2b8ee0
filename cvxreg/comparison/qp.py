"""What all compared methods share: one scaling, one QP solver, one tolerance and one clock."""

import time
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import osqp
from scipy import sparse

from cvxreg.arrays import Array, Sparse, dense, norm
from cvxreg.comparison.run import Status
from cvxreg.formulation.term import Term

TOLERANCE = 1e-10
SETTINGS = {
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


class Result(NamedTuple):
    status: Status
    x: Array | None
    y: Array | None


class Instance:
    """Minimise ‖Az − c‖² subject to Σ costs·|z| ≤ bound, where w = units·z.

    The data are centred, and c has norm 1. Column norms and costs are at most 1.
    """

    def __init__(self, loss: Term, t: float, time_limit: float, memory_limit: float) -> None:
        self.loss, self.time_limit, self.memory_limit = loss, time_limit, memory_limit
        self.k, self.t = loss.width, t
        self.size = loss.spread or 1.0
        natural = self.size / loss.column_scales
        self.units = np.minimum(natural, max(t, natural.min()))  # no coefficient can exceed t
        self.costs, self.bound = self.units / self.units.max(), t / self.units.max()
        self.started = time.perf_counter()

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self.started

    @property
    def seconds_left(self) -> float:
        return max(self.time_limit - self.seconds, 1e-9)

    @cached_property
    def data(self) -> tuple[Array, Array]:
        """A and c."""
        loss = self.loss
        X, y = dense(loss.explicit), loss.target
        if loss.intercept:
            X, y = (X - loss.column_means) * (loss.centred_norms > 0), y - loss.target_mean
        return X * (self.units / self.size), y / self.size

    @cached_property
    def quadratic(self) -> tuple[Sparse, Array]:
        """P (its upper triangle) and q of ½zᵀPz + q·z."""
        A, c = self.data
        return sparse.csc_matrix(np.triu(2 * A.T @ A)), -2 * c @ A

    def loss_at(self, z: Array) -> float:
        A, c = self.data
        return float(np.sum((A @ z - c) ** 2)) * self.size**2

    def solve(self, rows: Sparse, upper: Array, start: Result | None = None) -> Result:
        """Minimise the loss subject to rows @ x ≤ upper. x is z, then any variables of the rows."""
        P, q = self.quadratic
        extra = rows.shape[1] - self.k
        if extra:
            P = sparse.block_diag([P, sparse.csc_matrix((extra, extra))], format="csc")
        solver = osqp.OSQP()
        solver.setup(
            P, np.pad(q, (0, extra)), sparse.csc_matrix(rows), np.full(len(upper), -np.inf), upper,
            verbose=False, time_limit=self.seconds_left, **SETTINGS,
        )  # fmt: skip
        if start is not None and start.y is not None:
            solver.warm_start(x=start.x, y=np.pad(start.y, (0, len(upper) - len(start.y))))
        return self.read(solver.solve(raise_error=False))

    def read(self, raw: Any) -> Result:
        """OSQP's result in our terms. After a claim of infeasibility its x is not a point."""
        code, statuses = raw.info.status_val, osqp.SolverStatus
        if code == statuses.OSQP_SIGINT:
            raise KeyboardInterrupt
        if code == statuses.OSQP_SOLVED:
            return Result("solved", raw.x, raw.y)
        status: Status = "time_limit" if self.seconds >= self.time_limit else "stalled"
        stopped = {statuses.OSQP_SOLVED_INACCURATE, statuses.OSQP_MAX_ITER_REACHED}
        stopped.add(statuses.OSQP_TIME_LIMIT_REACHED)
        return Result(status, raw.x, raw.y) if code in stopped else Result(status, None, None)

    def coefficients(self, x: Array | None) -> Array | None:
        """w in the user's units."""
        if x is None:
            return None
        z, (A, c) = x[: self.k], self.data
        # A bound of 0 and a loss of 0 leave no room for a relative error, so an iterate that is
        # within the solver's tolerance of either is moved the rest of the way.
        if self.t == 0 and np.abs(z).max() < 1e3 * TOLERANCE:
            return np.zeros(self.k)
        if norm(A @ z - c) < 1e4 * TOLERANCE:
            exact = z - np.linalg.lstsq(A, A @ z - c, rcond=1e-12)[0]
            z = exact if self.costs @ np.abs(exact) <= self.bound * (1 + 10 * TOLERANCE) else z
        return np.asarray(z * self.units)
