"""Scores stay right beside a timestamp in nanoseconds, whose column is 1e16 times the others."""

import numpy as np
import pytest
from helpers import random_problem

import cvxreg as cr


def stamped(shape, unit):
    X, y = random_problem(0, shape)
    seconds = 1.7e9 + np.random.default_rng(1).uniform(0, 3e7, len(y))
    return np.column_stack([seconds * unit, X]), y


def hat_matrix(X, D, lam):
    """By least squares on columns of norm 1, where their units do not matter."""
    stacked = np.vstack([X - X.mean(axis=0), np.sqrt(lam) * D])
    basis = np.linalg.qr(stacked / np.linalg.norm(stacked, axis=0))[0][: len(X)]
    return basis @ basis.T + 1 / len(X)


@pytest.mark.parametrize("unit", [1, 1e3, 1e6, 1e9])
@pytest.mark.parametrize("shape", [(80, 6), (20, 50)])
def test_ridge_scores(shape, unit):
    X, y = stamped(shape, unit)
    model, hat = cr.ridge(X, y, intercept=True), hat_matrix(X, np.eye(X.shape[1]), 3.0)
    left_out = np.mean(((y - hat @ y) / (1 - hat.diagonal())) ** 2)
    selection = model.select("loo", lams=[3.0])
    assert selection.scores[0] == pytest.approx(left_out, rel=1e-7)
    assert selection.dof == pytest.approx(hat.trace(), rel=1e-7)
    assert model.select("gcv").scores.min() <= model.select("gcv", lams=[3.0]).scores[0]


@pytest.mark.parametrize("unit", [1, 1e6, 1e9])
@pytest.mark.parametrize("order", [0, 1])
def test_cross_validation_scores(order, unit):
    X, y = stamped((80, 6), unit)
    D = np.diff(np.eye(7), order, axis=0)
    halves = np.arange(40), np.arange(40, 80)
    folds, expected = [halves, halves[::-1]], 0.0
    for train, test in folds:
        fit = cr.tikhonov(X[train], y[train], D, lam=1.5, intercept=True).solve()
        expected += np.sum((fit.predict(X[test]) - y[test]) ** 2) / 80
    selection = cr.tikhonov(X, y, D, intercept=True).select(lams=[3.0], folds=folds)
    assert selection.scores[0] == pytest.approx(expected, rel=1e-7)


@pytest.mark.parametrize("builder", [cr.lasso, cr.ridge])
def test_the_default_range_reaches_the_small_columns(builder):
    X, y = stamped((80, 6), 1e9)
    assert builder(X, y, intercept=True).select().solution.w[1] == pytest.approx(2, abs=0.4)


def test_dependent_timestamps_are_cross_validated_by_solves_and_gcv_says_why_not():
    X, y = stamped((80, 6), 1e9)
    model = cr.ridge(np.column_stack([X[:, 0], X]), y, intercept=True)
    # Neither copy of the timestamp feels the penalty, so the fits are those of one copy.
    expected = cr.ridge(X, y, intercept=True).select(lams=[3.0]).scores
    assert model.select(lams=[3.0]).scores == pytest.approx(expected, rel=1e-6)
    assert model.select().solution.w[2] == pytest.approx(2, abs=0.4)
    with pytest.raises(cr.NotCertifiedError, match="standardize=True"):
        model.select("gcv")


GRID = np.arange(60)
KERNELS = {
    "blur": np.exp(-((GRID[:25, None] - GRID) ** 2) / 8),
    "laplace": np.exp(-np.outer(np.linspace(0.1, 5, 40), np.geomspace(0.1, 1000, 60))),
}


@pytest.mark.parametrize("criterion", ["cv", "gcv"])
@pytest.mark.parametrize("order", [0, 2])
@pytest.mark.parametrize("kernel", KERNELS)
def test_the_vanishing_tail_of_a_kernel_does_not_mislead(kernel, order, criterion):
    X, w = KERNELS[kernel], np.exp(-((GRID - 12) ** 2) / 30)
    y = X @ w + 1e-4 * np.random.default_rng(0).standard_normal(len(X))
    fit = cr.tikhonov(X, y, np.diff(np.eye(60), order, axis=0)).select(criterion).solution
    assert np.abs(fit.w - w)[:22].max() < 0.1
