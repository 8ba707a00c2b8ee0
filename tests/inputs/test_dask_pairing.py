"""A Dask X, y and weights are computed as one."""

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from helpers import assert_close
from scipy import sparse

import cvxreg as cr
from cvxreg import estimators

rng = np.random.default_rng(0)
X = rng.standard_normal((400, 2))
y = X @ [3, -2]
# Rows without weight have a wrong response, so weights that go astray show.
v = 1.0 * (np.arange(400) % 3 > 0)
TABLE = pd.DataFrame(X, columns=["a", "b"]).assign(
    y=y, v=v, z=y + 9 * (1 - v), key=np.arange(400) % 7
)
KEYS = dd.from_pandas(pd.DataFrame({"key": range(7), "other": 1}), 3)
SHUFFLES = {
    "set_index": lambda frame: frame.set_index("key"),
    "merge": lambda frame: frame.merge(KEYS, on="key", broadcast=False),
    "shuffle": lambda frame: frame.shuffle("key"),
    "sort_values": lambda frame: frame.sort_values("key"),
}


@pytest.fixture(autouse=True)
def threads():
    with dask.config.set(scheduler="threads"):
        yield


@pytest.fixture(params=SHUFFLES)
def shuffled(request):
    return SHUFFLES[request.param](dd.from_pandas(TABLE, 8))


def test_shuffled_rows_stay_paired(shuffled):
    columns = shuffled[["a", "b"]]
    solution = cr.ridge(columns, shuffled["z"], lam=0, sample_weight=shuffled["v"]).solve()
    assert_close(solution.w, [3, -2])
    assert_close(*dask.compute(solution.predict(shuffled), shuffled["y"]))
    assert_close(estimators.Ridge(0).fit(columns, shuffled["y"]).coef_, [3, -2])
    line = cr.smoothing_spline(shuffled["a"], 2 * shuffled["a"], lam=1).solve()
    assert_close(line.predict([1.0]), [2])
    array = shuffled[["a", "b", "y"]].values
    assert_close(cr.ridge(array[:, :2], array[:, 2], lam=0).solve().w, [3, -2])


def test_rows_that_are_shuffled_apart_are_refused(shuffled):
    columns = shuffled[["a", "b"]]
    for pair in ((columns, shuffled["y"].values), (columns, y), (X, shuffled["y"])):
        with pytest.raises(cr.InputError, match="X and y cannot be paired"):
            cr.ridge(*pair)
    with pytest.raises(cr.InputError, match="could not be paired"):
        estimators.Ridge().fit(X, y).predict(columns)
    kept = shuffled.persist()
    assert_close(cr.ridge(kept[["a", "b"]], kept["y"].values, lam=0).solve().w, [3, -2])
    assert_close(cr.ridge(kept[["a", "b"]], kept["y"].compute(), lam=0).solve().w, [3, -2])


def test_the_data_are_read_once():
    reads = []

    def read(i):
        reads.append(i)
        return TABLE[100 * i : 100 * (i + 1)]

    frame = dd.from_map(read, range(4), meta=TABLE[:0])
    frame = frame[frame["a"] > -1]
    model = cr.ridge(frame[["a", "b"]], frame["z"], lam=0, sample_weight=frame["v"])
    assert sorted(reads) == [0, 1, 2, 3]
    assert_close(model.solve().w, [3, -2])


def test_blocks_of_different_unknown_lengths():
    rows, response = da.from_array(X, chunks=(200, 2)), da.from_array(y, chunks=((150, 250),))
    fit = cr.ridge(rows[rows @ np.array([3, -2]) > 0], response[response > 0], lam=0).solve()
    assert_close(fit.w, [3, -2])
    with pytest.raises(cr.InputError, match=r"y has \d+ rows but X has 400"):
        cr.ridge(rows, response[response > 0])


@pytest.mark.parametrize("layout", [sparse.csr_matrix, sparse.coo_array, np.asarray])
def test_sparse_chunks_and_one_weight_for_all(layout):
    tall = da.from_array(X, chunks=(90, 1)).map_blocks(layout)
    solution = cr.ridge(tall, y, lam=50, sample_weight=2).solve()
    w = np.linalg.solve(X.T @ X + 25 * np.eye(2), X.T @ y)
    assert_close(solution.w, w)
    assert_close(solution.predict(tall).compute(), X @ w)


def test_a_chunked_data_array():
    tall = xr.DataArray(TABLE[["a", "b"]]).chunk(100)
    solution = cr.ridge(tall, xr.DataArray(TABLE["y"]).chunk(70), lam=0).solve()
    assert solution.coefficients == pytest.approx({"a": 3, "b": -2})
    assert_close(solution.predict(tall[:, ::-1]).compute(), y)
