"""The well-scaled problem in plain CVXPY, written from the docs. It never imports cvxreg."""

import time
from dataclasses import dataclass

import cvxpy as cp
import numpy as np
from scipy.optimize import minimize_scalar

from .additions import split
from .units import Units

# Clarabel's tolerances: the second serves where it cannot reach the first.
TOLERANCES = (1e-10, 1e-8)
# The share of the objective by which a reference may gain from missing its constraints
ACCURACY = 1e-7
# Beyond these log-odds the classes may be separable, so that no minimiser exists.
LARGEST_LOG_ODDS = 14
# Beyond this coefficient the twin is no longer well scaled.
LARGEST_COEFFICIENT = 1e3
# A step towards the anchor that brings a point back from rounding on the edge of a domain
NUDGE = 1e-9


@dataclass(frozen=True)
class Reference:
    """`status` is optimal, infeasible or unbounded, or else says why the twin cannot judge."""

    status: str
    seconds: float = 0.0
    objective: float = np.nan
    w: np.ndarray | None = None


def column_deviations(d):
    mean = np.average(d.X, axis=0, weights=d.sample_weight)
    return np.sqrt(np.average((d.X - mean) ** 2, axis=0, weights=d.sample_weight))


def spline_root(nodes, order):
    """D such that ‖Dw‖² is the least ∫(F⁽ᵐ⁾)² over all F with the values w at the nodes."""
    gaps = np.diff(nodes)
    slopes = np.diff(np.eye(nodes.size), axis=0) / gaps[:, None]
    if order == 1:
        return np.sqrt(gaps)[:, None] * slopes
    # F'' is linear between nodes, and this is the Gram matrix of its hat functions.
    gram = (
        np.diag(gaps[:-1] + gaps[1:]) / 3 + (np.diag(gaps[1:-1], 1) + np.diag(gaps[1:-1], -1)) / 6
    )
    return np.linalg.solve(np.linalg.cholesky(gram), np.diff(slopes, axis=0))


def _loss(d, z):
    v = np.ones(d.y.size) if d.sample_weight is None else d.sample_weight
    r = d.y - z
    rows = {
        "squared": lambda: cp.square(r),
        "huber": lambda: cp.huber(r, d.delta),
        "quantile": lambda: cp.maximum(d.tau * r, (d.tau - 1) * r),
        "logistic": lambda: cp.logistic(z) - cp.multiply(d.y, z),
    }[d.loss]()
    return v[v > 0] @ rows[v > 0]


def _penalty(d, e):
    if d.groups is not None:
        parts = cp.hstack([cp.norm(e[d.groups == label], 2) for label in np.unique(d.groups)])
    else:
        e = e if d.D is None else d.D @ e
        parts = cp.abs(e) if d.degree == 1 else cp.square(e)
    f = np.ones(parts.size) if d.penalty_weight is None else d.penalty_weight
    return f[f > 0] @ parts[f > 0]


class Twin:
    def __init__(self, d):
        self.draw = d
        self.w, self.b = cp.Variable(d.X.shape[1]), cp.Variable()
        self.z = d.X @ self.w + self.b if d.intercept else d.X @ self.w
        e = self.w if d.prior is None else self.w - d.prior
        e = cp.multiply(column_deviations(d), e) if d.standardize else e
        self.loss, self.penalty = _loss(d, self.z), _penalty(d, e)
        written = {
            "lam": [self.loss, d.level * self.penalty] if d.level else [self.loss],
            "t": [self.loss, self.penalty <= d.level],
            "residual": [self.penalty, self.loss <= d.level**2],
        }[d.form]
        if d.l2:
            written.append(d.l2 * cp.sum_squares(e))
        for item in d.additions:
            written += (item.eliminated or item.write)(self.w, Units.unchanged(self.w.size))
        self.terms, self.constraints = split(written)
        self.domain = [constraint for item in written for constraint in _domain(item)]

    def place(self, w, b):
        self.w.value, self.b.value = w, b

    def best_intercept(self, w):
        def loss(b):
            self.place(w, b)
            return self.loss.value

        if not self.draw.intercept:
            return 0.0
        reach = np.abs(self.draw.y - self.draw.X @ w).max() + LARGEST_LOG_ODDS
        return minimize_scalar(loss, bounds=(-reach, reach), options={"xatol": 1e-10}).x

    def measure(self, w, b):
        """The objective, the size of its terms and the worst relative violation at a point."""
        for point in (w, w + NUDGE * (self.draw.anchor - w)):
            self.place(point, b)
            terms = np.array([float(term.value) for term in self.terms])
            misses = np.array([_violation(item) for item in self.constraints + self.domain] + [0])
            if np.isfinite(terms).all() and np.isfinite(misses).all():
                return terms.sum(), 1 + np.abs(terms).sum(), misses.max()
        return np.inf, 1.0, misses[np.isfinite(misses)].max()

    def solve(self):
        if self.draw.planted == "unbounded":
            return Reference("unbounded")
        for tol in TOLERANCES:
            reference = self._solve(tol)
            if reference.status != "inaccurate":
                break
        return reference

    def _solve(self, tol):
        problem = cp.Problem(cp.Minimize(sum(self.terms)), self.constraints)
        start = time.process_time()
        try:
            # With a quadratic objective, CVXPY 1.10 fails on quad_form(cumsum(w), P).
            problem.solve(
                "CLARABEL", use_quad_obj=False, tol_gap_abs=tol, tol_gap_rel=tol, tol_feas=tol
            )
        except cp.SolverError:
            return Reference("inaccurate")
        seconds = time.process_time() - start
        infeasible = self.draw.planted == "infeasible"
        if problem.status == ("infeasible" if infeasible else "unbounded"):
            return Reference(problem.status, seconds)
        if problem.status != "optimal" or infeasible:
            return Reference("inaccurate", seconds)

        w = self.w.value
        objective, size, violation = self.measure(w, self.b.value if self.draw.intercept else 0.0)
        gain = sum(np.abs(item.dual_value * item.residual).sum() for item in self.constraints)
        if not (np.isfinite(objective) and violation <= ACCURACY and gain <= ACCURACY * size):
            return Reference("inaccurate", seconds)
        separable = self.draw.loss == "logistic" and np.abs(self.z.value).max() > LARGEST_LOG_ODDS
        if separable or np.abs(w).max() > LARGEST_COEFFICIENT:
            return Reference("minimiser far away or absent", seconds)
        return Reference("optimal", seconds, objective, w)


def _domain(item):
    return item.expr.domain if isinstance(item, cp.Constraint) else item.domain


def _violation(constraint):
    smaller_side = min(np.abs(side.value).max() for side in constraint.args)
    return constraint.violation() / (1 + smaller_side)
