"""Peers for a Regression. Each returns a row for each level: w, then the intercept."""

import cvxpy as cp
import numpy as np
from peers import DECADES, Peer, cvxpy_peers, load, timed
from workers import ADELIE, GLMNET, Worker

# At 0.1 skglm can stop before its first epoch, and its compilation would fall in a timed run.
SKGLM_TOLERANCES = DECADES[1:]


def path_peers(problem, lams, cleanup):
    """The likely winner goes first, so that slow peers can be cut short."""
    is_grouped, settings = problem.group_size > 1, {"intercept": True}
    if is_grouped:
        settings["starts"] = problem.starts
    if problem.loss == "logistic":
        settings["logistic"] = True

    def worker(name, command):
        run = Worker(command, problem.X, problem.y, problem.alphas(lams), cleanup, **settings)
        return Peer(name, DECADES[4:], run)

    if problem.loss != "huber":
        yield worker("adelie", ADELIE)
        if not is_grouped:
            yield worker("glmnet", GLMNET)
    if problem.loss == "squared" and is_grouped:  # celer's logistic loss has no intercept
        yield _celer_groups(problem, lams)
    yield skglm_peer(problem, lams)


def _celer_groups(problem, lams):
    X, y = problem.X, problem.y
    sizes = np.diff(problem.starts, append=X.shape[1]).tolist()

    def solve(tol):
        # X is centred, so the intercept is the mean of y.
        settings = {"alphas": problem.alphas(lams), "tol": tol, "prune": True, "max_iter": 1000}
        ws = load("celer").celer_path(X, y - y.mean(), "grouplasso", groups=sizes, **settings)[1]
        return np.column_stack([ws.T, np.full(len(lams), y.mean())])

    return Peer("celer", DECADES, timed(solve))


def skglm_peer(problem, lams, l1_share=0.0, positive=False):
    """Warm started from level to level. Groups may have `l1_share`·lam·‖w‖₁ added, or w ≥ 0."""
    X, (n, k) = problem.X, problem.X.shape
    # X is centred, so the squared loss's intercept is the mean of y. That spares skglm some work,
    # and its sparse group penalty cannot fit an intercept.
    is_squared = problem.loss == "squared"
    offset = problem.y.mean() if is_squared else 0
    y = 2 * problem.y - 1 if problem.loss == "logistic" else problem.y - offset

    def solve(tol):
        solver, datafit, penalty = _skglm_parts(problem, l1_share, positive)
        solver.tol, solver.max_iter, solver.fit_intercept = tol, 1000, not is_squared
        datafit.initialize(X, y)
        fit, predictions, fits = np.zeros(k + solver.fit_intercept), np.zeros(n), []
        for alpha in problem.alphas(lams):
            # Both `fit` and `predictions` are updated in place.
            fits.append(solver.solve(X, y, datafit, penalty(alpha), fit, predictions)[0].copy())
        return np.column_stack([fits, np.full(len(fits), offset)]) if is_squared else fits

    return Peer("skglm", SKGLM_TOLERANCES, timed(solve))


def _skglm_parts(problem, l1_share, positive):
    """The solver, the datafit, and the penalty as a function of its level."""
    solvers, datafits, penalties = (
        load(f"skglm.{name}") for name in ("solvers", "datafits", "penalties")
    )
    if problem.group_size == 1:
        if problem.loss == "huber":
            return solvers.AndersonCD(), datafits.Huber(**problem.loss_options), penalties.L1
        return solvers.ProxNewton(), datafits.Logistic(), penalties.L1

    k, ones = problem.X.shape[1], np.ones(len(problem.starts))
    groups = np.append(problem.starts, k).astype(np.int32), np.arange(k, dtype=np.int32)

    def penalty(alpha):
        if l1_share:
            return penalties.WeightedL1GroupL2(alpha, ones, np.full(k, l1_share), *groups)
        return penalties.WeightedGroupL2(alpha, ones, *groups, positive)

    if problem.loss == "logistic":
        return solvers.GroupProxNewton(), datafits.LogisticGroup(*groups), penalty
    solver = solvers.GroupBCD(ws_strategy="fixpoint" if l1_share else "subdiff")
    return solver, datafits.QuadraticGroup(*groups), penalty


def cvxpy_least_squares(problem, penalty, solvers):
    """The squared loss plus `penalty(w)`, a CVXPY expression."""

    def state():
        fit = cp.Variable(problem.X.shape[1] + 1)
        loss = cp.sum_squares(problem.X @ fit[:-1] + fit[-1] - problem.y)
        return cp.Problem(cp.Minimize(loss + penalty(fit[:-1]))), fit

    return cvxpy_peers(state, solvers)


def cvxpy_group_norms(w, group_size):
    """One atom for all whole groups, which CVXPY compiles much faster than one for each."""
    whole = w.size - w.size % group_size
    norms = cp.sum(cp.norm(cp.reshape(w[:whole], (-1, group_size), order="C"), 2, axis=1))
    return norms if whole == w.size else norms + cp.norm2(w[whole:])
