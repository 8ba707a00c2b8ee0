"""Answers made by other programs; tests/data/README.md says which."""

import numpy as np
import pytest
from helpers import DATA, assert_close, reference
from scipy import sparse
from sklearn.datasets import load_breast_cancer

import cvxreg as cr

KNOTS = reference("diabetes_lars")


def unit_norm_diabetes():
    data = cr.datasets.load("diabetes").standardized()
    return data.X / np.sqrt(441), data.y


@pytest.mark.parametrize("fit", reference("prostate_lasso2"), ids=lambda fit: fit["relative_bound"])
def test_prostate_matches_lasso2(fit, solver):
    data = cr.datasets.load("prostate").standardized()
    solution = cr.lasso(data.X, data.y, t=fit["t"], intercept=True).solve(solver)
    assert_close(solution.w, fit["coef"])
    assert solution.intercept == pytest.approx(fit["intercept"], rel=1e-8)
    assert solution.lam == pytest.approx(fit["lam"], rel=1e-8, abs=1e-8)
    assert list(solution.support) == list(np.flatnonzero(fit["coef"]))


@pytest.mark.parametrize("form", ["lam", "t", "residual"])
@pytest.mark.parametrize("knot", KNOTS, ids=range(len(KNOTS)))
def test_diabetes_matches_lars_at_every_knot(knot, form, solver):
    level = np.sqrt(knot["rss"]) if form == "residual" else knot[form]
    solution = cr.lasso(*unit_norm_diabetes(), intercept=True, **{form: level}).solve(solver)
    assert_close(solution.w, knot["coef"])
    assert solution.intercept == pytest.approx(knot["intercept"], rel=1e-8)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_knots_match_lars(layout):
    X, y = unit_norm_diabetes()
    model = cr.lasso(layout(X), y, intercept=True)
    path = model.path(knots=True)
    assert_close(path.lams, [knot["lam"] for knot in KNOTS], 1e-10)
    assert_close(path.ws, [knot["coef"] for knot in KNOTS])
    assert ((path.ws != 0) == (np.array([knot["coef"] for knot in KNOTS]) != 0)).all()
    assert model.lam_max == pytest.approx(KNOTS[0]["lam"], rel=1e-12)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("fit", reference("longley"), ids=lambda fit: fit["lam"])
def test_longley_matches_nist_and_60_digits_in_every_entry(fit, layout, solver):
    table = np.loadtxt(DATA / "longley.csv", delimiter=",", skiprows=1)
    model = cr.ridge(layout(table[:, :-1]), table[:, -1], lam=fit["lam"], intercept=True)
    solution = model.solve(solver)
    np.testing.assert_allclose(solution.w, fit["coef"], rtol=1e-8)
    assert solution.intercept == pytest.approx(fit["intercept"], rel=1e-8)


@pytest.mark.parametrize("name", reference("diabetes_glmnet"))
def test_weights_and_bounds_match_glmnet(name, solver):
    case, data = reference("diabetes_glmnet")[name], cr.datasets.load("diabetes").standardized()
    lower = np.array([-np.inf if x is None else x for x in case["lower"]])
    upper = np.array([np.inf if x is None else x for x in case["upper"]])
    model = cr.lasso(
        data.X,
        data.y,
        intercept=True,
        sample_weight=case["sample_weight"],
        penalty_weight=case["penalty_factor"],
    ).subject_to(lambda w: [w >= lower, w <= upper])
    path = model.path([fit["lam"] for fit in case["fits"]])
    for fit, on_path in zip(case["fits"], path.ws, strict=True):
        solution = model.at(lam=fit["lam"]).solve(solver)
        assert_close(solution.w, fit["coef"])
        assert_close(on_path, fit["coef"])
        assert solution.intercept == pytest.approx(fit["intercept"], rel=1e-8)
        assert ((lower <= solution.w) & (solution.w <= upper)).all()


@pytest.mark.parametrize("fit", reference("wdbc_glmnet"), ids=lambda fit: fit["lam"])
def test_logistic_matches_glmnet(fit):
    X, y = load_breast_cancer(return_X_y=True)
    X = (X - X.mean(axis=0)) / X.std(axis=0, ddof=1)
    solution = cr.lasso(X, y, lam=fit["lam"], loss="logistic", intercept=True).solve()
    assert_close(solution.w, fit["coef"])
    assert solution.objective == pytest.approx(fit["objective_value"], rel=1e-10)
    assert list(solution.support) == list(np.flatnonzero(fit["coef"]))
    assert solution.certificate.basis == "data"


def test_hodrick_prescott_matches_statsmodels(solver):
    case = reference("gdp_statsmodels")
    D = cr.operators.difference(len(case["y"]), 2)
    assert_close(cr.tikhonov(None, case["y"], D, lam=case["lam"]).solve(solver).w, case["trend"])
