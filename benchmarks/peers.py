"""Other solvers, each as a function of a tolerance that returns seconds and coefficients."""

import functools
import importlib
import time
from collections.abc import Callable
from dataclasses import dataclass

import cvxpy as cp
import numpy as np
from scipy import sparse
from timing import MissingError
from workers import ADELIE, GLMNET, Worker

DECADES = [10.0**-power for power in range(1, 15)]
EXACT = [None]


@dataclass
class Peer:
    name: str
    tolerances: list
    run: Callable


def timed(solve):
    def run(tolerance):
        start = time.perf_counter()
        ws = solve(tolerance)
        return time.perf_counter() - start, np.atleast_2d(ws)

    return run


def load(module):
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingError from error


def lasso_peers(X, y, lams, cleanup):
    """Penalised LASSO without an intercept, at one level or along a path."""
    alphas = lams / (2 * len(y))

    def estimator(module, **settings):
        def solve(tol):
            model = load(module).Lasso(alphas[0], tol=tol, fit_intercept=False, **settings)
            return model.fit(X, y).coef_

        return solve

    def skglm_path(tol):
        model = load("skglm").Lasso(tol=tol, fit_intercept=False, max_iter=1000)
        return model.path(X, y, alphas)[1].T

    def celer_path(tol):
        path = load("celer").celer_path
        return path(X, y, "lasso", alphas=alphas, tol=tol, prune=True, max_iter=1000)[1].T

    def sklearn_path(tol):
        path = load("sklearn.linear_model").lasso_path
        return path(X, y, alphas=alphas, tol=tol, max_iter=100_000)[1].T

    def lars(_):
        gram = "auto" if X.shape[0] > X.shape[1] else None
        knots, _, ws = load("sklearn.linear_model").lars_path(
            X, y, Gram=gram, alpha_min=alphas[-1], method="lasso", max_iter=100_000
        )
        after = np.clip(np.searchsorted(-knots, -alphas), 1, len(knots) - 1)
        share = (knots[after - 1] - alphas) / (knots[after - 1] - knots[after])
        return (ws[:, after - 1] * (1 - share) + ws[:, after] * share).T

    one = len(lams) == 1
    skglm = estimator("skglm", max_iter=1000) if one else skglm_path
    celer = estimator("celer", max_iter=1000) if one else celer_path
    sklearn = estimator("sklearn.linear_model", max_iter=100_000) if one else sklearn_path
    python_peers = [
        Peer("skglm", DECADES, timed(skglm)),
        Peer("celer", DECADES, timed(celer)),
        Peer("scikit-learn", DECADES, timed(sklearn)),
        *([] if sparse.issparse(X) else [Peer("LARS", EXACT, timed(lars))]),
    ]
    others = [
        Peer(name, DECADES[4:], Worker(command, X, y, alphas, cleanup))
        for name, command in (("adelie", ADELIE), ("glmnet", GLMNET))
    ]
    # The likely winner goes first, so that slow peers can be cut short.
    return python_peers + others if one else others + python_peers


def spgl1_peer(X, y, t):
    def solve(tol):
        return load("spgl1").spgl1(X, y, tau=t, opt_tol=tol, iter_lim=100_000)[0]

    return Peer("spgl1", DECADES, timed(solve))


def cvxpy_peers(state, solvers=("SCS", "CLARABEL", "OSQP")):
    """`state()` writes the problem as a CVXPY user would, and returns it with its variable."""

    def solve(solver, tol):
        problem, w = state()
        settings = {
            "SCS": {"eps_abs": tol, "eps_rel": tol, "time_limit_secs": 10},
            "OSQP": {"eps_abs": tol, "eps_rel": tol, "time_limit": 10},
            "CLARABEL": {"tol_gap_abs": tol, "tol_gap_rel": tol, "tol_feas": tol},
        }
        try:
            problem.solve(solver=solver, **settings[solver])
        except cp.SolverError:
            return np.full(w.size, np.nan)
        return np.full(w.size, np.nan) if w.value is None else w.value

    return [
        Peer(f"CVXPY ({solver})", DECADES[2:11], timed(functools.partial(solve, solver)))
        for solver in solvers
    ]
