"""Labels are matched by name wherever they meet coefficients, or the call is refused."""

import pickle
import subprocess
import sys

import cvxpy as cp
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr
from helpers import assert_close, random_problem
from scipy import sparse

import cvxreg as cr
from cvxreg import estimators

NAMES = list("abc")
EYE = pd.DataFrame(np.eye(3), columns=NAMES)
MU = pd.Series([1.0, 2, 3], NAMES)
COVARIANCE = pd.DataFrame([[4.0, 1, 0], [1, 2, 0.5], [0, 0.5, 1]], NAMES, NAMES)
RETURNS = pd.DataFrame([[1.0, 2, 3], [4, 0, 1]], pd.date_range("2020", periods=2), NAMES)


def through_a_variable(w, s):
    u = cp.Variable(3)
    return [u @ s <= 3, cp.abs(w) <= u]


# Each takes w, a vector s, a square matrix S and a table R with a column for each coefficient.
SPELLINGS = {
    "scaled": lambda w, s, S, R: 2 * w @ s <= 3,
    "negated": lambda w, s, S, R: -w @ s >= -3,
    "shifted": lambda w, s, S, R: (w - s) @ s <= 3,
    "on the left": lambda w, s, S, R: s @ (2 * w) <= 3,
    "multiply": lambda w, s, S, R: cp.multiply(s, w) <= 3,
    "abs": lambda w, s, S, R: cp.abs(w) @ s <= 3,
    "subtracted from": lambda w, s, S, R: s - 2 * w >= 0,
    "compared": lambda w, s, S, R: s >= 2 * w,
    "divided": lambda w, s, S, R: (w + 1) / s <= 1,
    "maximum": lambda w, s, S, R: cp.sum(cp.maximum(w, s)) <= 7,
    "quad_form": lambda w, s, S, R: cp.quad_form(w, S) <= 3,
    "psd_wrap": lambda w, s, S, R: cp.quad_form(w, cp.psd_wrap(S)) <= 3,
    "sandwich": lambda w, s, S, R: w @ S @ w <= 3,
    "square product": lambda w, s, S, R: S @ (2 * w) <= s,
    "transposed": lambda w, s, S, R: w @ R.T <= 3,
    "table": lambda w, s, S, R: R @ cp.abs(w) <= 3,
    "broadcast": lambda w, s, S, R: cp.sum(cp.multiply(R, w), axis=0) <= s,
    "diag": lambda w, s, S, R: cp.diag(s) @ w <= 3,
    "column": lambda w, s, S, R: cp.reshape(w, (3, 1), "F").T @ s <= 3,
    "new axis": lambda w, s, S, R: w[None, :] @ s <= 3,
    "restacked": lambda w, s, S, R: cp.hstack([w[0], w[1:]]) @ s <= 3,
    "plain matrix": lambda w, s, S, R: np.eye(3) @ w <= s,
    "cumsum": lambda w, s, S, R: cp.cumsum(w) <= s,
    "geo_mean": lambda w, s, S, R: cp.geo_mean(6 - w, s) >= 4,
    "bounds": lambda w, s, S, R: w == cp.Variable(3, bounds=[0, s]),
    "variable": lambda w, s, S, R: through_a_variable(w, s),
}


def fit(spelling, *data):
    model = cr.ridge(EYE, [5, 5, 5], lam=0)
    return model.subject_to(spelling(model.w, *data)).solve(tol=1e-7).w


@pytest.mark.parametrize("spelling", SPELLINGS.values(), ids=SPELLINGS)
def test_data_in_order_pass_and_others_are_refused(spelling):
    data = MU, COVARIANCE, RETURNS
    assert_close(fit(spelling, *data), fit(spelling, *(part.to_numpy() for part in data)))
    with pytest.raises(cr.InputError, match=r"data labelled c, b, a meet .*to_numpy"):
        fit(spelling, MU[::-1], COVARIANCE.iloc[::-1, ::-1], RETURNS.iloc[:, ::-1])


@pytest.mark.parametrize(
    "constraint",
    [
        lambda w: w @ MU[::-1] >= 14,
        lambda w: MU[::-1] @ w >= 14,
        lambda w: RETURNS.iloc[:1, ::-1] @ w >= 14,
        lambda w: pl.DataFrame({"c": [3], "a": [1], "b": [2]}) @ w >= 14,
        lambda w: w @ xr.DataArray(MU[::-1]) >= 14,
        lambda w: sparse.csr_array([[1, 2, 3]]) @ w >= 14,
        lambda w: MU[::-1] - w <= 0,
        lambda w: MU[::-1] <= w,
        lambda w: w / MU[::-1] >= 1,
        lambda w: w[::-1] @ MU[::-1] >= 14,
        lambda w: w[["c", "a"]] @ MU[["c", "a"]] + w[["b"]] @ MU[["b"]] >= 14,
        lambda w: cp.hstack([w, 0]) @ pd.concat([MU, pd.Series({"cash": 9})]) >= 14,
        lambda w: [w[MU[::-1] > 2] == 3, w[:2] == [1, 2]],
        lambda w: 2 * w @ pd.Series([1, 2, 3]) >= 28,
    ],
)
def test_what_is_certain_is_matched(constraint):
    assert_close(cr.ridge(EYE, [0, 0, 0], lam=0).subject_to(constraint).solve().w, [1, 2, 3])


@pytest.mark.parametrize(
    "constraint",
    [
        lambda w: w[::-1] @ MU >= 14,
        lambda w: w[["a", "b"]] @ MU[["b", "a"]] >= 1,
        lambda w: w[["a", "b"]] @ MU[["a", "c"]] >= 1,
        lambda w: cp.hstack([w["b"], w["a"], w["c"]]) @ MU >= 1,
        lambda w: cp.vec(cp.vstack([w["b"], w["a"], w["c"]]), "F") @ MU >= 1,
        lambda w: through_a_variable(w[::-1], MU),
        lambda w: 2 * w @ MU.rename(str.upper) >= 1,
        lambda w: 2 * w <= MU[:1],
        lambda w: cp.abs(w)[MU[::-1] > 2] <= 1,
        lambda w: COVARIANCE[::-1] @ w <= MU,
        lambda w: cp.quad_form(w, COVARIANCE[::-1].iloc[:, ::-1]) <= 1,
    ],
)
def test_what_is_not_is_refused(constraint):
    with pytest.raises(cr.InputError, match="data labelled"):
        cr.ridge(EYE, [0, 0, 0], lam=0).subject_to(constraint).solve()


def test_a_parameter_is_checked_at_each_solve():
    caps = cp.Parameter(3, value=[1, 2, 3])
    model = cr.ridge(EYE, [5, 5, 5], lam=0).subject_to(lambda w: w <= caps)
    caps.project_and_assign(MU[::-1])
    with pytest.raises(cr.InputError, match="data labelled c, b, a"):
        model.solve()
    caps.value = [3, 2, 1]
    assert_close(model.solve().w, [3, 2, 1])


def test_row_labels_are_not_column_names():
    X, y = random_problem(0, (4, 6))
    rows = [5, 0, 3, 1]
    frame, series = pd.DataFrame(X, rows), pd.Series(y, rows)
    model = cr.ridge(pd.DataFrame(np.eye(6)), np.zeros(6), lam=0)
    for table in (frame, X):
        solution = model.plus(cp.sum_squares(table @ model.w - series)).solve()
        assert_close(solution.w, np.linalg.solve(X.T @ X + np.eye(6), X.T @ y))


def test_integer_labels():
    model = cr.ridge(pd.DataFrame(np.eye(3), columns=[2, 0, 1]), [5, 6, 7], lam=0)
    w = model.w
    for key in (2, np.int64(2), [0, 1], np.array([2])):
        with pytest.raises(cr.InputError, match=r"w.loc\[.\] for the label, or w.iloc"):
            w[key]
    assert model.subject_to(w.loc[2] == 0).solve().coefficients == pytest.approx({2: 0, 0: 6, 1: 7})
    assert_close(model.subject_to(w.iloc[2] == 0).solve().w, [5, 6, 0])
    assert_close(model.subject_to(sum(w) == 15, cp.geo_mean(w) >= 1).solve().w, [4, 5, 6], 1e-6)
    with pytest.raises(cr.InfeasibleError, match=r"w.loc\[2\] <= 0"):
        model.subject_to(w.loc[2] <= 0, w >= 1).solve()
    with pytest.raises(cr.InputError, match="data labelled 0, 1, 2"):
        model.subject_to(2 * w <= pd.Series([1, 2, 3]))
    agreeing = cr.ridge(pd.DataFrame(np.eye(3)), [5, 6, 7], lam=0)
    assert_close(agreeing.subject_to(agreeing.w[2] == 0).solve().w, [5, 6, 0])


LIBRARIES = {
    "pandas": pd.DataFrame,
    "polars": pl.DataFrame,
    "lazy": pl.LazyFrame,
    "pyarrow": pa.table,
    "batch": pa.record_batch,
    "xarray": lambda columns: xr.DataArray(pd.DataFrame(columns)),
}


@pytest.mark.parametrize("make", LIBRARIES.values(), ids=LIBRARIES)
def test_every_library_goes_wherever_arrays_do(make):
    (X, y), v, D = random_problem(0, (20, 3)), 1 + np.arange(20.0), np.array([[1.0, -2, 0]])

    def table(matrix, order=(0, 1, 2)):
        return make({NAMES[j]: matrix[:, j] for j in order})

    response, weights, backwards = make({"y": y}), make({"v": v}), table(X, (2, 1, 0))
    solution = cr.tikhonov(table(X), response, table(D, (2, 0, 1)), lam=1, sample_weight=weights)
    solution, w = solution.solve(), np.linalg.solve(X.T * v @ X + D.T @ D, X.T @ (v * y))
    assert solution.coefficients == pytest.approx(dict(zip(NAMES, w, strict=True)))
    assert_close(solution.predict(backwards), X @ w)
    plate = cr.smoothing_spline(table(X), response, lam=0).solve()
    assert_close(pickle.loads(pickle.dumps(plate)).predict(backwards), y, 1e-6)
    fitted = estimators.Ridge(0, fit_intercept=False).fit(table(X), y, weights)
    assert_close(fitted.predict(table(X)), X @ np.linalg.solve(X.T * v @ X, X.T @ (v * y)))
    assert cr.ridge(backwards, y, lam=0, sample_weight=v).verify(fitted).ok


def test_lazy_queries_are_collected_together():
    X = np.random.default_rng(0).standard_normal((5000, 2))
    rows = pl.LazyFrame({"key": np.arange(5000), "a": X[:, 0], "b": X[:, 1], "y": X @ [3, -2]})
    rows = rows.group_by("key").sum()
    assert_close(cr.ridge(rows.select("a", "b"), rows.select("y"), lam=0).solve().w, [3, -2])


def test_labelled_arguments():
    prior = cr.ridge(EYE, [0, 0, 0], lam=1, prior=MU[::-1].to_frame()).solve().w
    assert_close(prior, [0.5, 1, 1.5])
    D = cr.operators.noise(EYE, COVARIANCE.iloc[[1, 2, 0], ::-1])
    assert_close((D.T @ D).toarray(), 3 * COVARIANCE.to_numpy())
    assert_close(
        cr.operators.stack([RETURNS, RETURNS.iloc[:, ::-1]]).toarray()[2:], RETURNS.to_numpy()
    )
    with pytest.raises(cr.InputError, match="D names 'z'"):
        cr.tikhonov(EYE, [0, 0, 0], RETURNS.rename(columns={"a": "z"}))
    with pytest.raises(cr.InputError, match="index of y"):
        cr.ridge(xr.DataArray(EYE), xr.DataArray(pd.Series([1, 2, 3])[::-1]))


def test_arrays_never_load_narwhals():
    code = (
        "import sys, cvxreg as cr; m = cr.ridge([[1.0], [2]], [1, 2], lam=1, names=['a']);"
        "m.subject_to(m.w['a'] <= [1]).solve().predict([[3]]); print('narwhals' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
