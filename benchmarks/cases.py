"""LASSO, ridge and Tikhonov problems. Each case makes a Task from a data.Generator."""

from functools import partial

import cvxpy as cp
import data
import numpy as np
import peers
from peers import EXACT, Peer, load, timed
from timing import Task
from workers import Worker, r_script

import cvxreg as cr


def lasso(make, divisor, levels, rng, cleanup):
    X, y = make(rng)
    lam_max = 2 * np.abs(X.T @ y).max()
    lams = np.geomspace(lam_max / divisor, lam_max, levels)[::-1]

    def ours():
        return cr.lasso(X, y, lam=lams[0]).solve() if levels == 1 else cr.lasso(X, y).path(lams)

    def objective(ws):
        return ((X @ ws.T - y[:, None]) ** 2).sum(axis=0) + lams * np.abs(ws).sum(axis=1)

    return Task(ours, objective, peers.lasso_peers(X, y, lams, cleanup))


def _medium(rng):
    X, y = data.gaussian(rng, *rng.shape(200, 2000), "AR", 0.5)
    return X, y, np.abs(X.T @ y).max() / 2.5


def _cvxpy_objective(problem, w):
    def objective(ws):
        w.save_value(ws[0])
        size = np.abs(ws[0]).sum()
        feasible = all(np.max(c.violation()) <= 1e-6 * size for c in problem.constraints)
        return np.array([problem.objective.value if feasible else np.inf])

    return objective


def constrained_lasso(rng, cleanup):
    X, y, lam = _medium(rng)
    t = cr.lasso(X, y, lam=lam).solve().t
    model = cr.lasso(X, y, t=t)
    objective = _cvxpy_objective(model.problem, model.w)
    return Task(lambda: cr.lasso(X, y, t=t).solve(), objective, [peers.spgl1_peer(X, y, t)])


def custom_lasso(kind, rng, cleanup):
    X, y, lam = _medium(rng)
    rows = rng.standard_normal((5, X.shape[1]))
    constraints = {
        "sum": lambda w: [cp.sum(w) == 0],
        "box": lambda w: [w >= -0.3, w <= 0.3],
        "rows": lambda w: [rows @ w <= -1],
    }.get(kind, lambda w: [])

    def terms(w):
        return [lam / 4 * cp.norm2(w)] if kind == "norm" else []

    def state():
        w = cp.Variable(X.shape[1])
        cost = cp.sum_squares(X @ w - y) + lam * cp.norm1(w)
        return cp.Problem(cp.Minimize(sum(terms(w), cost)), constraints(w)), w

    def ours():
        return cr.lasso(X, y, lam=lam).subject_to(constraints).plus(terms).solve()

    return Task(ours, _cvxpy_objective(*state()), peers.cvxpy_peers(state))


def trend(order, lam, rng, cleanup):
    y = data.noisy_signal(rng, *rng.shape(20_000), order)
    D = cr.operators.difference(len(y), order)

    def state():
        w = cp.Variable(len(y))
        return cp.Problem(cp.Minimize(cp.sum_squares(w - y) + lam * cp.norm1(D @ w))), w

    def ours():
        return cr.generalized_lasso(None, y, D, lam=lam).solve()

    return Task(ours, _cvxpy_objective(*state()), peers.cvxpy_peers(state, ("CLARABEL", "OSQP")))


def ridge(rng, cleanup):
    (X, y), lam = data.gaussian(rng, *rng.shape(20_000, 500), "AR", 0.9), 100.0

    def sklearn(_):
        return load("sklearn.linear_model").Ridge(lam, fit_intercept=False).fit(X, y).coef_

    def objective(ws):
        return ((ws @ X.T - y) ** 2).sum(axis=1) + lam * (ws**2).sum(axis=1)

    peer = Peer("scikit-learn", EXACT, timed(sklearn))
    return Task(lambda: cr.ridge(X, y, lam=lam).solve(), objective, [peer])


def smoothing(rng, cleanup):
    y, lam = data.noisy_signal(rng, *rng.shape(10**6), 2), 1600.0
    values = y.tolist()

    def whittaker(_):
        return load("whittaker_eilers").WhittakerSmoother(lam, 2, len(y)).smooth(values)

    def objective(ws):
        return ((ws - y) ** 2).sum(axis=1) + lam * (np.diff(ws, 2) ** 2).sum(axis=1)

    def ours():
        return cr.tikhonov(None, y, cr.operators.difference(len(y)), lam=lam).solve()

    return Task(ours, objective, [Peer("whittaker-eilers", EXACT, timed(whittaker))])


def ridge_loo(rng, cleanup):
    (X, y), lams = (
        data.gaussian(rng, *rng.shape(20_000, 500), "AR", 0.9),
        np.geomspace(1e5, 1e-2, 100),
    )

    def sklearn(_):
        return load("sklearn.linear_model").RidgeCV(lams, fit_intercept=False).fit(X, y).coef_

    return Task(
        lambda: cr.ridge(X, y).select("loo", lams=lams),
        None,
        [Peer("RidgeCV", EXACT, timed(sklearn))],
    )


def lasso_cv(rng, cleanup):
    X, y = data.gaussian(rng, *rng.shape(20_000, 500), "AR", 0.9)

    def sklearn(_):
        return load("sklearn.linear_model").LassoCV(cv=10, fit_intercept=False).fit(X, y).coef_

    return Task(lambda: cr.lasso(X, y).select("cv"), None, [Peer("LassoCV", EXACT, timed(sklearn))])


def tikhonov_gcv(rng, cleanup):
    n, k = rng.shape(1000, 1000)
    x, D = np.linspace(0, 1, k), cr.operators.difference(k)
    X = np.exp(-np.abs(np.linspace(0, 1, n)[:, None] - x) / 0.05)
    y = X @ np.sin(9 * x) + rng.standard_normal(n)

    def pytikhonov(_):
        package = load("pytikhonov")
        return package.gcvmin(package.TikhonovFamily(X, D.toarray(), y))["x_lambdah"]

    return Task(
        lambda: cr.tikhonov(X, y, D).select("gcv"),
        None,
        [Peer("pytikhonov", EXACT, timed(pytikhonov))],
    )


def spline_gcv(rng, cleanup):
    x = np.linspace(0, 1, *rng.shape(20_000))
    y = np.sin(12 * x) + 0.3 * rng.standard_normal(len(x))
    worker = Worker(r_script("spline_worker.R"), x[None], y, [], cleanup)
    return Task(
        lambda: cr.smoothing_spline(x, y).select("gcv"),
        None,
        [Peer("R smooth.spline", EXACT, worker)],
    )


def _gaussian(n, k, correlation, rho, rng):
    return data.gaussian(rng, *rng.shape(n, k), correlation, rho)


def _sparse(rng):
    return data.sparse_gaussian(rng, *rng.shape(10_000, 50_000), density=1e-3)


def _lasso_rows(name, make, divisors, depth, path_target, target=2):
    for divisor in divisors:
        yield f"{name}, lam_max/{divisor}", target, partial(lasso, make, divisor, 1)
    if depth:
        yield f"{name}, path", path_target, partial(lasso, make, depth, 100)


def cases(files):
    """(name, target ratio, case). `files` are more data sets: .npz with keys X and y."""
    for name, shape, divisors, depth, path_target in (
        ("500 × 10,000 independent", (500, 10_000, "independent", 0), (20, 100), 100, 3),
        ("500 × 10,000 AR(0.9)", (500, 10_000, "AR", 0.9), (20, 100), 100, 4),
        ("500 × 5,000 equicorrelated", (500, 5000, "equicorrelated", 0.5), (20, 100), 100, 4),
        ("20,000 × 500 AR(0.9)", (20_000, 500, "AR", 0.9), (20,), 1000, 1.2),
    ):
        make = partial(_gaussian, *shape)
        yield from _lasso_rows(name, make, divisors, depth, path_target)
    diabetes = cr.datasets.load("diabetes").standardized()
    yield from _lasso_rows(
        "diabetes", lambda _: data.centred(diabetes.X, diabetes.y), (20,), 0, 0, 1
    )
    yield from _lasso_rows("sparse 10,000 × 50,000", _sparse, (20, 100), 100, 2)
    for file in files:
        make = partial(lambda table, _: data.centred(table["X"], table["y"]), np.load(file))
        yield from _lasso_rows(file.stem, make, (20, 100), 100, 2)
    yield "200 × 2,000 with `t=`", 3, constrained_lasso
    yield "200 × 2,000, sum(w) = 0", 50, partial(custom_lasso, "sum")
    yield "200 × 2,000, a box", 50, partial(custom_lasso, "box")
    yield "200 × 2,000, five general rows", 50, partial(custom_lasso, "rows")
    yield "200 × 2,000 plus ‖w‖₂ (unrecognised)", 4, partial(custom_lasso, "norm")
    yield "fused lasso, n = 20,000", 50, partial(trend, 1, 40.0)
    yield "trend filtering, n = 20,000", 4, partial(trend, 2, 1000.0)
    yield "ridge, 20,000 × 500", 1, ridge
    yield "X = I, second differences, n = 1e6", 4, smoothing
    yield "ridge, leave-one-out over 100 levels, 20,000 × 500", 20, ridge_loo
    yield "LASSO, 10-fold CV, 20,000 × 500", 4, lasso_cv
    yield "dense Tikhonov with GCV, 1,000 × 1,000", 2, tikhonov_gcv
    yield "cubic spline with GCV, n = 20,000", 2, spline_gcv
