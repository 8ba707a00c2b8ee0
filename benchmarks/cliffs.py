"""Small additions that should cost little. Each case makes two runs: without it, and with it."""

from functools import partial

import cvxpy as cp
import numpy as np
from regression import GROUP_SIZE, generate
from scipy.special import logsumexp
from timing import clocked

MODERATE, SMALL = (400, 2000), (100, 20)
# One level is at lam_max over this.
DIVISOR = 10


# Each of these gives a constraint, as a function of w, that is slack at `optimum`.
def _bound(optimum, rng):
    least = -2 * np.abs(optimum).max()
    return lambda w: w >= least


def _linear(optimum, rng):
    normal = rng.standard_normal(len(optimum))
    most = 2 * np.abs(normal) @ np.abs(optimum)
    return lambda w: normal @ w <= most


def _unrecognised(optimum, rng):
    most = logsumexp(optimum) + 1
    return lambda w: cp.log_sum_exp(w) <= most


def inactive(slack_constraint, loss, group_size, rng, cleanup):
    problem = generate(rng, MODERATE, loss, group_size)
    model = partial(problem.model, lam=problem.model().lam_max / DIVISOR)
    constraint = slack_constraint(model().solve().w, rng)
    return clocked(lambda: model().solve()), clocked(lambda: model().subject_to(constraint).solve())


def free_column(rng, cleanup):
    problem = generate(rng, SMALL)
    weights = np.ones(problem.X.shape[1])
    weights[0] = 0
    return _small_paths(problem, lambda: problem.model(penalty_weight=weights))


def nonnegative(rng, cleanup):
    problem = generate(rng, SMALL)
    return _small_paths(problem, lambda: problem.model().subject_to(lambda w: w >= 0))


def _small_paths(problem, changed_model):
    lams = problem.levels()
    return clocked(lambda: problem.model().path(lams)), clocked(lambda: changed_model().path(lams))


def budget(rng, cleanup):
    problem = generate(rng, SMALL)
    build = partial(problem.model, lam=problem.model().lam_max / DIVISOR)

    def with_budget(_=None):
        # A constraint belongs to one model's w, so the clock stops while CVXPY builds it.
        building, model = clocked(build)()
        constraint = cp.sum(model.w) == 1
        solving, solution = clocked(lambda: model.subject_to(constraint).solve())()
        return building + solving, solution

    return clocked(lambda: build().solve()), with_budget


def cases():
    """(name, floor, target, case). The goals are the most that the ratio of times may be."""
    for addition, constraint in (
        ("bound", _bound),
        ("linear constraint", _linear),
        ("unrecognised constraint", _unrecognised),
    ):
        for model, loss, group_size in (
            ("lasso", "squared", 1),
            ("logistic lasso", "logistic", 1),
            ("group lasso", "squared", GROUP_SIZE),
        ):
            case = partial(inactive, constraint, loss, group_size)
            yield f"inactive {addition}, {model}, 400 × 2,000", 2, 1.2, case
    yield "one unpenalised column, 100 × 20 path", 2, 1.2, free_column
    yield "w ≥ 0, 100 × 20 path", 2, 1.2, nonnegative
    yield "sum(w) = 1, 100 × 20", 4, 2, budget
