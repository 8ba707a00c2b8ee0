"""Other losses, penalties and constraints. Each case makes a Task from a data.Generator."""

from functools import partial

import cvxpy as cp
import numpy as np
import portfolios
import quantile_cv
from regression import GROUP_SIZE, generate
from regression_peers import cvxpy_group_norms, cvxpy_least_squares, path_peers, skglm_peer
from timing import Goal, Task

# One level is at lam_max over this.
DIVISOR = 20


def path(shape, loss, group_size, rng, cleanup):
    problem = generate(rng, shape, loss, group_size)
    lams = problem.levels()
    return Task(
        lambda: problem.model().path(lams),
        partial(problem.objective, lams=lams),
        list(path_peers(problem, lams, cleanup)),
    )


def sparse_group(rng, cleanup):
    problem = generate(rng, (200, 1000), group_size=GROUP_SIZE)
    lam, l1_share = problem.model().lam_max / DIVISOR, 0.5

    def ours():
        return problem.model(lam=lam).plus(lambda w: l1_share * lam * cp.norm1(w)).solve()

    def objective(fits):
        return problem.objective(fits, lam) + l1_share * lam * np.abs(fits[:, :-1]).sum(axis=1)

    def penalty(w):
        return lam * (cvxpy_group_norms(w, GROUP_SIZE) + l1_share * cp.norm1(w))

    conic = cvxpy_least_squares(problem, penalty, ("SCS", "CLARABEL"))
    return Task(ours, objective, [skglm_peer(problem, [lam], l1_share), *conic])


def nonnegative_group(rng, cleanup):
    problem = generate(rng, (500, 2000), group_size=GROUP_SIZE)
    lam = problem.model().lam_max / DIVISOR

    def ours():
        return problem.model(lam=lam).subject_to(lambda w: w >= 0).solve()

    def objective(fits):
        # Rounding may leave a coefficient just below zero.
        return problem.objective(np.column_stack([fits[:, :-1].clip(0), fits[:, -1]]), lam)

    return Task(ours, objective, [skglm_peer(problem, [lam], positive=True)])


def fused_plus_l1(rng, cleanup):
    problem = generate(rng, (200, 1000))
    lam = problem.model().lam_max / DIVISOR

    def ours():
        return problem.model(lam=lam).plus(lambda w: lam * cp.tv(w)).solve()

    def objective(fits):
        return problem.objective(fits, lam) + lam * np.abs(np.diff(fits[:, :-1])).sum(axis=1)

    def penalty(w):
        return lam * (cp.norm1(w) + cp.tv(w))

    return Task(ours, objective, cvxpy_least_squares(problem, penalty, ("CLARABEL", "SCS", "OSQP")))


def cases():
    """(name, floor, target, case)."""
    for name, floor, target, shape, loss, group_size in (
        ("logistic", 1, 2, (400, 5000), "logistic", 1),
        ("logistic", 0.8, 2, (10_000, 200), "logistic", 1),
        ("group", 1, 2, (400, 5000), "squared", GROUP_SIZE),
        ("group", 1, 2, (10_000, 200), "squared", GROUP_SIZE),
        ("logistic group", 0.8, 2, (400, 2000), "logistic", GROUP_SIZE),
        ("Huber", 2, 4, (400, 5000), "huber", 1),
    ):
        case = partial(path, shape, loss, group_size)
        yield f"{name} path, {shape[0]:,} × {shape[1]:,}", floor, target, case
    yield "sparse group lasso, 200 × 1,000", Goal(10, "CVXPY"), Goal(2, "skglm"), sparse_group
    yield "non-negative group lasso, 500 × 2,000", 1, 2, nonnegative_group
    yield "fused plus L1, 200 × 1,000", 3, 10, fused_plus_l1
    barro = quantile_cv.barro()
    name = f"quantile, 10-fold CV, 161 × 13 ({'barro' if barro else 'generated'})"
    yield name, 1, 2, partial(quantile_cv.case, barro)
    yield "500 assets, a covariance", 2, 10, portfolios.case
    yield "500 assets, a covariance and costs", 2, 10, partial(portfolios.case, cost=1.0)
    yield "500 assets, a covariance and a turnover cap", 2, 10, partial(portfolios.case, cap=0.5)
