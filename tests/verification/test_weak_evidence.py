"""Answers that many faults could give, and for which `verify` must blame none."""

import re

import numpy as np
import pytest

import cvxreg as cr

rng = np.random.default_rng(0)
X = 100 * rng.standard_normal((60, 30))
y = 0.02 * X[:, 0] + rng.standard_normal(60)
v, f, ZEROS = rng.uniform(0.2, 3, 60), np.linspace(0.5, 40, 30), np.zeros(30)
D, GROUPS = np.diff(np.eye(30), axis=0), np.arange(30) // 3


def assert_optimal_from(certificate, lam_max):
    named = re.search(r"every lam from (\S+) up", certificate.diagnosis)
    assert float(named[1]) == pytest.approx(lam_max, rel=1e-5)
    assert certificate.implied_lam == pytest.approx(lam_max, rel=1e-6)


@pytest.mark.parametrize(
    ("model", "gradient"),
    [
        (cr.lasso(X, y, lam=2000), y @ X),
        (cr.lasso(X, y, t=0.01), y @ X),
        (cr.lasso(X, y, residual=10), y @ X),
        (cr.lasso(X, y, lam=2000, intercept=True), (y - y.mean()) @ X),
        (cr.lasso(X, y, lam=2000, sample_weight=v), (v * y) @ X),
        (cr.lasso(X, y, lam=2000, penalty_weight=f), y @ X / f),
        (cr.lasso(X, -y, lam=200).subject_to(lambda w: w >= 0), np.maximum(-y @ X, 0)),
    ],
)
def test_zeros_are_called_zeros(model, gradient):
    certificate = model.verify(ZEROS)
    assert (certificate.cause, "all zeros" in certificate.diagnosis) == (model.form, True)
    assert_optimal_from(certificate, 2 * np.abs(gradient).max())


@pytest.mark.parametrize(
    ("model", "intercept", "cause", "words"),
    [
        (cr.ridge(X, y, lam=2000), None, "lam", "infinite lam"),
        (cr.lasso(X, y, lam=1e6, prior=np.ones(30)), None, "ambiguous", "no level"),
        (cr.lasso(X, y, lam=1e6).subject_to(lambda w: w >= 1), None, "ambiguous", "breaks"),
        (cr.lasso(X, y, lam=2000, penalty_weight=f > 1), None, "ambiguous", "no level"),
        (cr.lasso(X, y, lam=1e6, intercept=True), 0, "wrong_intercept", f"{y.mean():.6g}"),
        (cr.lasso(X, y, lam=2000, intercept=True), 0, "wrong_intercept", "every lam from"),
    ],
)
def test_zeros_that_no_finite_lam_explains(model, intercept, cause, words):
    certificate = model.verify(ZEROS, intercept)
    assert certificate.cause == cause
    assert re.search(f"all zeros.*{words}", certificate.diagnosis)


def best_along(direction):
    """The least-squares w on a line through 0, and minus the gradient of the loss there."""
    w = direction * (y @ X @ direction) / np.sum((X @ direction) ** 2)
    return w, 2 * (y - X @ w) @ X


@pytest.mark.parametrize("blur", [0, 1e-16, 1e-11])
def test_an_answer_at_which_the_penalty_vanishes(blur):
    flat, flat_pull = best_along(np.ones(30))
    free, free_pull = best_along(np.eye(30)[0])
    prior = np.full(30, 1e-3)
    prior_pull = 2 * (y - X @ prior) @ X
    grouped = cr.group_lasso(X, y, GROUPS, prior=prior, penalty_weight=np.ones(10))
    for model, w, duals in (
        (cr.generalized_lasso(X, y, D), flat, np.cumsum(flat_pull)),
        (cr.lasso(X, y, penalty_weight=np.arange(30) > 0), free, free_pull),
        (cr.lasso(X, y, prior=prior), prior, prior_pull),
        (grouped, prior, np.linalg.norm(prior_pull.reshape(10, 3), axis=1)),
    ):
        lam_max, blurred = np.abs(duals).max(), w + blur * np.abs(w).max() * np.cos(np.arange(30))
        for factor in (2, 7):
            certificate = model.at(lam=lam_max / factor).verify(blurred)
            assert certificate.cause == "lam"
            assert_optimal_from(certificate, lam_max)


def test_what_the_penalty_leaves_free_is_still_evidence():
    model = cr.generalized_lasso(X, y, D, lam=1e7, sample_weight=v)
    assert model.verify(best_along(np.ones(30))[0]).cause == "ignored_weights"


def test_one_coefficient_is_evidence_only_at_the_lam_asked_for():
    model, first = cr.lasso(X, y, lam=100), X[:, 0]
    standardised = np.eye(30)[0] * (first @ y - 50 * first.std()) / (first @ first)
    assert model.verify(standardised).cause == "standardised"
    assert model.verify(-0.0123 * np.eye(30)[0]).cause == "not_converged"


def test_causes_that_give_the_same_answer_are_all_named():
    # With these weights, to square them and to standardise are one and the same.
    scales = X.std(axis=0) * f
    gram, model = (X * f).T @ (X * f), cr.ridge(X * f, y, lam=1e-8, penalty_weight=scales**2)
    certificate = model.verify(np.linalg.solve(gram + np.diag(1e-8 * scales**4), y @ X * f))
    assert certificate.cause == "ambiguous"
    assert re.search("are squared.*standardised", certificate.diagnosis)


def test_a_vertex_does_not_tell_one_cause_from_another_lam():
    # On the simplex, w = (1, 0) is the ridge's answer up to lam = 2, or to 4 without the weights.
    model = cr.ridge(None, [5, 0], lam=3, penalty_weight=[2, 1])
    certificate = model.subject_to(lambda w: [w >= 0, sum(w) == 1]).verify([1, 0])
    assert certificate.cause == "ambiguous"
    assert re.search("for lam = .*weights.*ignored", certificate.diagnosis)
