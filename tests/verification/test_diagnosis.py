"""Broken solvers, each with the cause that `verify` must name."""

import pickle
from fractions import Fraction

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from helpers import random_problem, seeds
from hypothesis import given
from hypothesis import strategies as st
from sklearn import linear_model

import cvxreg as cr

rng = np.random.default_rng(0)
X = rng.standard_normal((50, 8)) * np.linspace(0.5, 3, 8) + 1
y = X @ [3, -2, 0, 0, 1.5, 0, 0.5, -1] + 6 + rng.standard_normal(50)
v, f, LAM = rng.uniform(0.2, 3, 50), np.linspace(0.2, 3, 8), 2.0
centred, scales = (X - X.mean(axis=0), y - y.mean()), X.std(axis=0)


def descend(X, y, lam, sweeps=1500, lower=-np.inf):
    """Plain coordinate descent, which shares nothing with cvxreg."""
    w, gram, pull, lam = np.zeros(X.shape[1]), X.T @ X, X.T @ y, np.broadcast_to(lam, X.shape[1])
    for _ in range(sweeps):
        for j in range(len(w)):
            aim = pull[j] - gram[j] @ w + gram[j, j] * w[j]
            w[j] = max(np.sign(aim) * max(abs(aim) - lam[j] / 2, 0) / gram[j, j], lower)
    return w


plain, fitted = cr.lasso(X, y, lam=LAM), cr.lasso(X, y, lam=LAM, intercept=True)
weighted, costed = (
    cr.lasso(X, y, lam=LAM, sample_weight=v),
    cr.lasso(X, y, lam=LAM, penalty_weight=f),
)
roots = np.sqrt(v / v.mean())

# name: (model, the broken solver's answer, cause, words in the diagnosis)
BROKEN = {
    "threshold doubled": (plain, lambda: descend(X, y, 2 * LAM), "lam", "2 times .* ½"),
    "threshold halved": (plain, lambda: descend(X, y, LAM / 2), "lam", "1/2 times"),
    "mean loss": (plain, lambda: descend(X, y, 50 * LAM), "lam", "is n times"),
    "alpha for lam": (
        plain,
        lambda: linear_model.Lasso(LAM, fit_intercept=False, tol=1e-12).fit(X, y),
        "lam",
        "2n times .* scikit-learn",
    ),
    "another lam": (plain, lambda: descend(X, y, 7 * LAM), "lam", "lam = 14, not 2"),
    "no penalty": (plain, lambda: np.linalg.lstsq(X, y)[0], "lam", "not 2"),
    "always zero": (plain, lambda: np.zeros(8), "lam", "every lam from"),
    "no intercept": (
        fitted,
        lambda: descend(X, y, LAM),
        "missing_intercept",
        "without its intercept",
    ),
    "column of ones": (
        fitted,
        lambda: descend(np.c_[X, np.ones(50)], y, LAM)[:-1],
        "penalised_intercept",
        "penalised",
    ),
    "centres unasked": (plain, lambda: descend(*centred, LAM), "extra_intercept", "has none"),
    "standardises": (
        fitted,
        lambda: descend(centred[0] / scales, centred[1], LAM) / scales,
        "standardised",
        "columns\\.",
    ),
    "stays standardised": (
        fitted,
        lambda: descend(centred[0] / scales, centred[1], LAM),
        "standardised",
        "not converted back",
    ),
    "glmnet's defaults": (
        fitted,
        lambda: descend(*centred, 100 * LAM * scales),
        "standardised",
        "2n times",
    ),
    "no sample weights": (
        weighted,
        lambda: descend(X, y, LAM),
        "ignored_weights",
        "sample weights",
    ),
    "rows times weights": (
        weighted,
        lambda: descend(X * v[:, None], y * v, LAM),
        "squared_weights",
        "squared",
    ),
    "renormalises": (
        weighted,
        lambda: descend(X * roots[:, None], y * roots, LAM),
        "lam",
        r"mean\(v\)",
    ),
    "no penalty weights": (
        costed,
        lambda: descend(X, y, LAM),
        "ignored_weights",
        "penalty weights",
    ),
    "no bound": (
        plain.subject_to(lambda w: [w >= -0.5, w <= 777]),
        lambda: descend(X, y, LAM),
        "ignored_constraint",
        "-0.5 <= w",
    ),
    "no added term": (
        plain.plus(lambda w: 5 * cp.sum_squares(w)),
        lambda: descend(X, y, LAM),
        "ignored_term",
        "quad_over_lin",
    ),
    "sign flipped": (plain, lambda: -descend(X, y, LAM), "sign", "sign"),
    "stops early": (plain, lambda: descend(X, y, LAM, sweeps=4), "not_converged", "not converged"),
    "clips afterwards": (
        plain.subject_to(lambda w: w >= 0),
        lambda: np.maximum(descend(X, y, LAM), 0),
        "not_converged",
        "above",
    ),
    "ridge with a half": (
        cr.ridge(X, y, lam=LAM),
        lambda: np.linalg.solve(X.T @ X + 2 * LAM * np.eye(8), X.T @ y),
        "lam",
        "2 times",
    ),
    "t overshot": (plain.at(t=5), lambda: descend(X, y, LAM), "t", "not 5"),
}


@pytest.mark.parametrize("name", BROKEN)
def test_a_broken_solver_is_caught_with_its_cause(name):
    model, solver, cause, words = BROKEN[name]
    answer = solver()
    with pytest.raises(AssertionError, match=words):
        cr.testing.assert_optimal(model, answer)
    certificate = model.verify(answer)
    assert certificate.verdict in ("suboptimal", "violated")
    assert certificate.cause == cause


def test_the_unbroken_solver_passes_with_no_diagnosis():
    for model, w in (
        (plain, descend(X, y, LAM)),
        (plain.subject_to(lambda w: w >= 0), descend(X, y, LAM, lower=0)),
    ):
        certificate = model.verify(w)
        assert (certificate.verdict, certificate.diagnosis, certificate.implied_lam) == (
            "optimal",
            None,
            None,
        )


def test_implied_lam_names_and_pickling():
    model = cr.lasso(pd.DataFrame(X, columns=list("abcdefgh")), y, lam=LAM)
    assert pickle.loads(pickle.dumps(model.verify(descend(X, y, 2 * LAM)))).implied_lam == 2 * LAM
    certificate = model.verify(descend(X, y, LAM) + 0.5 * (np.arange(8) == 4))
    assert certificate.implied_lam is None
    assert "Furthest off: e is" in certificate.diagnosis


def test_an_estimators_intercept_is_judged_too():
    estimator = linear_model.Lasso(LAM / 100, tol=1e-12).fit(X, y)
    assert fitted.verify(estimator).ok
    estimator.intercept_ = y.mean()
    assert fitted.verify(estimator).cause == "wrong_intercept"
    with pytest.raises(cr.InputError, match="fitted"):
        fitted.verify(linear_model.Lasso())


def test_cross_check_sets_claims_beside_verdicts(base):
    table = cr.lasso(*base, lam=10, intercept=True).cross_check()
    assert list(table) == ["cvxreg", *cp.installed_solvers()]
    assert (table["cvxreg"].zeros, table["CLARABEL"].zeros) == (3, 0)
    assert (table["CLARABEL"].verdict, table["SCIPY"].status) == ("optimal", "unsupported")
    tiny = cr.lasso(1e-5 * base[0], 1e-5 * base[1], lam=1e-9).cross_check(["OSQP"])
    assert (tiny["OSQP"].status, tiny["OSQP"].verdict) == ("optimal", "suboptimal")
    assert "suboptimal" in repr(tiny)
    assert tiny["cvxreg"].verdict == "optimal"


def test_exact_bounds_of_a_problem_solved_by_hand():
    # (w − 3)² + 2|w| is least at w = 2, with value 5.
    model = cr.lasso(None, [3], lam=2)
    assert model.verify([2], exact=True).exact[1] == 5
    certificate = model.verify([2.5], exact=True)
    assert (certificate.verdict, certificate.allowance) == ("suboptimal", 0)
    assert 5 - Fraction(1, 10**20) < certificate.exact[0] <= 5
    assert certificate.exact[1] == Fraction(21, 4)


@given(
    seeds,
    st.sampled_from([cr.lasso, cr.ridge]),
    st.booleans(),
    st.sampled_from([{"lam": 3}, {"lam": 0}, {"t": 1}, {"t": 0}, {"t": 99}, {"residual": 9}]),
)
def test_exact_and_rounded_verdicts_agree(seed, builder, intercept, level):
    X, y = random_problem(seed, (14, 6), "duplicated")
    options = {
        "sample_weight": np.arange(14) % 3,
        "penalty_weight": np.arange(6) > 0,
        "prior": np.full(6, 0.25),
    }
    model = builder(X, y, intercept=intercept, **options, **level)
    solution = model.solve()
    certificate = model.verify(solution.w, exact=True)
    assert certificate.ok
    assert (
        certificate.lower_bound
        <= certificate.exact[0]
        <= certificate.exact[1] * (1 + Fraction(1, 10**12))
    )
    assert model.verify(solution.w + 0.1, exact=True).verdict in ("suboptimal", "violated")


def test_exact_refuses_what_it_cannot_do():
    with pytest.raises(cr.InputError, match="needs a lasso or ridge"):
        plain.subject_to(plain.w >= 0).verify(np.zeros(8), exact=True)
    with pytest.raises(cr.InputError, match="at most 200,000 entries"):
        cr.lasso(None, np.ones(1000), lam=1).verify(np.zeros(1000), exact=True)
