"""Data frames, scikit-learn and Dask."""

import datetime
import pickle

import cvxpy as cp
import dask.array as da
import dask.dataframe as dd
import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from distributed import Client, LocalCluster
from helpers import assert_close, random_problem
from sklearn import model_selection, pipeline, preprocessing
from sklearn.utils.estimator_checks import parametrize_with_checks

import cvxreg as cr
from cvxreg import estimators

X, y = random_problem(0, (300, 5))
COLUMNS = dict(zip("abcde", X.T, strict=True))


@pytest.mark.parametrize("library", [pd, pl])
def test_names_stand_for_positions(library):
    frame = library.DataFrame(COLUMNS)
    named = cr.lasso(
        frame, library.Series(y), lam=90, penalty_weight={"e": 0, "b": 2}, prior={"d": 1}
    )
    plain = cr.lasso(X, y, lam=90, penalty_weight=[1, 2, 1, 1, 0], prior=[0, 0, 0, 1, 0])
    named = named.subject_to(named.w["a"] <= 1, cp.sum(named.w[["c", "b"]]) == 0)
    solution, expected = (
        named.solve(),
        plain.subject_to(plain.w[0] <= 1, plain.w[1] == -plain.w[2]).solve(),
    )
    assert_close(list(solution.coefficients.values()), expected.w)
    assert "a=1" in repr(solution)
    assert named.path(2).names == tuple("abcde")
    assert named.verify(pd.Series(solution.coefficients)[::-1]).ok
    assert_close(solution.predict(frame[list("edcba")]), X @ expected.w)
    with pytest.raises(cr.InputError, match="no column 'e'"):
        solution.predict(frame[list("abcd")])
    grouped = cr.group_lasso(frame, y, dict(zip("edcba", "qqqpp", strict=True)), lam=90).solve()
    assert_close(grouped.w, cr.group_lasso(X, y, [0, 0, 1, 1, 1], lam=90).solve().w)


def test_misaligned_rows_and_unknown_names_are_refused():
    frame, shuffled = pd.DataFrame(COLUMNS), pd.Series(y).sample(frac=1, random_state=0)
    for build in (
        lambda: cr.ridge(frame, shuffled),
        lambda: cr.ridge(frame, y, sample_weight=shuffled**2),
        lambda: cr.smoothing_spline(frame["a"], shuffled),
        lambda: estimators.Ridge().fit(frame, shuffled),
    ):
        with pytest.raises(cr.InputError, match=r"index of .* differs"):
            build()
    with pytest.raises(cr.InputError, match="'z', which is unknown"):
        cr.lasso(frame, y, penalty_weight={"z": 0})


def test_results_survive_pickling():
    model, plate = (
        cr.lasso(pd.DataFrame(COLUMNS), y, lam=9),
        cr.smoothing_spline(X[:30, :2], y[:30], lam=1).solve(),
    )
    for result in (model.solve(), model.path(3), model.select("bic"), cr.compare(X, y, t=1), plate):
        assert repr(pickle.loads(pickle.dumps(result))) == repr(result)
    assert_close(pickle.loads(pickle.dumps(plate)).predict(X[:30, :2]), plate.predict(X[:30, :2]))


@parametrize_with_checks([estimators.Lasso(), estimators.Ridge(), estimators.Tikhonov()])
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


def test_a_constrained_pipeline_in_a_parallel_search():
    steps = pipeline.make_pipeline(
        preprocessing.StandardScaler(), estimators.Lasso(constraints=lambda w: w >= 0)
    )
    search = model_selection.GridSearchCV(
        steps, {"lasso__lam": [1e4, 1.0]}, n_jobs=2, error_score="raise"
    ).fit(X, y)
    best = search.best_estimator_[-1]
    assert (best.lam_, best.coef_[1], best.certificate_.ok) == (1, 0, True)
    assert (
        estimators.Ridge("gcv").fit(X, y).lam_ == cr.ridge(X, y, intercept=True).select("gcv").lam
    )


@pytest.fixture(scope="module")
def cluster():
    settings = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **settings) as local, Client(local) as client:
        yield client


@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("as_frame", [False, True])
def test_dask_data_give_the_in_memory_answers(cluster, as_frame, intercept):
    table = np.c_[X + 5, np.full(300, 0.1)]
    options = {"intercept": intercept, "standardize": True, "sample_weight": np.arange(300) % 3}
    if as_frame:
        frame = dd.from_pandas(
            pd.DataFrame(table, columns=list("abcdef")).assign(y=y), npartitions=11
        )
        tall = frame[list("abcdef")], frame["y"]
    else:
        tall = da.from_array(table, chunks=(23, 4)), da.from_array(y, chunks=100)
    for builder, criterion in ((cr.lasso, "bic"), (cr.ridge, "gcv")):
        reduced, whole = builder(*tall, **options), builder(table, y, **options)
        assert_close(*(m.select(criterion, lams=[1, 50]).scores for m in (reduced, whole)))
        ours, theirs = (m.at(lam=20).subject_to(m.w >= -0.5).solve() for m in (reduced, whole))
        assert_close(
            [*ours.w, ours.intercept, ours.objective],
            [*theirs.w, theirs.intercept, theirs.objective],
            1e-10,
        )
    assert_close(ours.predict(tall[0]).compute(), theirs.predict(table))
    parts = (np.arange(300) * (5**0.5 - 1) / 2 % 1 * 10).astype(int)
    chosen = reduced.select("cv", lams=[1, 50]), whole.select("cv", lams=[1, 50], groups=parts)
    assert_close(*([*each.scores, *each.errors] for each in chosen))
    with pytest.raises(cr.InputError, match="does not apply"):
        reduced.select("loo")


def test_the_comparison_on_dask_data(cluster):
    tall = da.from_array(X, chunks=100)
    table = cr.compare(tall, y, lam=50, intercept=True, methods=["sign_set", "penalised"])
    assert [run.verdict for run in table.values()] == ["optimal"] * 2


def test_a_bad_block_is_located(cluster):
    with pytest.raises(cr.InputError, match=r"starts at row 200, y\[7\] is NaN"):
        cr.lasso(da.from_array(X, chunks=100), np.where(np.arange(300) == 207, np.nan, y))


def test_cross_validation_on_the_cluster(cluster):
    model = cr.lasso(X, y).subject_to(lambda w: w >= 0)
    with joblib.parallel_config(backend="dask"):
        remote = model.select(folds=3, lams=[1, 100], n_jobs=-1)
    assert_close(remote.scores, model.select(folds=3, lams=[1, 100]).scores)


NAMED = pd.DataFrame(X, columns=list("abcde"))


def test_a_series_that_meets_w_is_matched_by_name():
    caps = pd.Series([0.1, 9, 9, 9, -3], index=list("edcba"))
    model = cr.lasso(NAMED, y, lam=1)
    expected = model.subject_to(model.w <= caps.to_numpy()[::-1]).solve().w
    assert expected[0] == -3
    for constraint in (model.w <= caps, model.w - caps.to_dict() <= 0):
        assert_close(model.subject_to(constraint).solve().w, expected)
    with pytest.raises(cr.InfeasibleError, match=r"w\['b'\] <= 0"):
        model.subject_to(model.w["b"] <= 0, model.w[NAMED.columns[:2]] >= 1).solve()
    fitted = estimators.Lasso(constraints=lambda w: w["d"] == 7).fit(NAMED, y)
    assert fitted.coef_[3] == 7


def test_other_labels_are_never_taken_by_position():
    by_label = cr.group_lasso(NAMED, y, list("zzkkk"), lam=10, penalty_weight={"z": 0, "k": 1e4})
    assert by_label.solve().support.tolist() == [0, 1]
    D = pd.DataFrame([[1.0, 0, 0, 0, 0]], columns=list("edcba"))
    assert abs(cr.tikhonov(NAMED, y, D, lam=1e12).solve().w[4]) < 1e-8
    numbered = estimators.Ridge().fit(pd.DataFrame(X), y)
    assert_close(numbered.predict(pd.DataFrame(X).iloc[:, ::-1]), numbered.predict(X))
    with pytest.raises(cr.InputError, match="index of groups"):
        cr.ridge(NAMED, y).select(groups=pd.Series(np.arange(300) // 7)[::-1])


@pytest.mark.parametrize("labels", [np.arange(300), [f"row {i:03}" for i in range(300)]])
def test_a_dask_index_must_agree(cluster, labels):
    frame, series = NAMED.set_axis(labels), pd.Series(y, labels)
    for table in (frame, dd.from_pandas(frame, 3)):
        aligned = cr.ridge(table, dd.from_pandas(series, 2), lam=0).solve().w
        assert_close(aligned, np.linalg.lstsq(X, y)[0])
        with pytest.raises(cr.InputError, match="index of y"):
            cr.ridge(table, dd.from_pandas(series[::-1], 2, sort=False))
    assert_close(cr.ridge(table, series, lam=0).solve().w, aligned)


def test_a_frame_that_the_cluster_shuffles(cluster):
    frame = dd.from_pandas(NAMED.assign(y=y, key=np.arange(300) % 7), 4).shuffle("key")
    columns, expected = list("abcde"), np.linalg.lstsq(X, y)[0]
    assert_close(cr.ridge(frame[columns], frame["y"], lam=0).solve().w, expected)
    with pytest.raises(cr.InputError, match="cannot be paired"):
        cr.ridge(frame[columns], frame["y"].values)
    kept = frame.persist()
    assert_close(cr.ridge(kept[columns], kept["y"].compute(), lam=0).solve().w, expected)


def test_filtered_dask_rows(cluster):
    tall, response = da.from_array(X, chunks=100), da.from_array(y, chunks=100)
    fit = cr.ridge(tall[response > 0], response[response > 0], lam=0).solve()
    assert_close(fit.w, np.linalg.lstsq(X[y > 0], y[y > 0])[0])


def test_extra_variables_survive_pickling():
    u = cp.Variable()
    solution = cr.ridge(X, y, lam=1).plus(cp.square(u - 2)).solve()
    assert pickle.loads(pickle.dumps(solution)).values[u] == pytest.approx(2)


def test_dates_are_not_numbers():
    days = pl.DataFrame({"a": [1.0, 2.0], "day": [datetime.date(2020, 1, d) for d in (1, 2)]})
    with pytest.raises(cr.InputError, match="'day'"):
        cr.lasso(days, [1, 2])
