import csv
import io
import itertools
import json
import subprocess
import sys
import tracemalloc
from functools import partial

import numpy as np
import pytest
from helpers import assert_close, random_problem, reference, seeds
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import cvxreg as cr
from cvxreg.comparison import qp

METHODS = ["polyhedron", "sign_set", "sign_set_warm", "compact", "split", "cvxpy", "engine"]


def test_counts(base):
    table = cr.compare(*base, t=2)
    assert list(table) == METHODS
    assert (table["polyhedron"].constraints, table["polyhedron"].variables) == (64, 6)
    assert (table["compact"].constraints, table["compact"].variables) == (13, 12)
    assert table["cvxpy"].constraints == 13
    assert table["sign_set"].qp_solves == table["sign_set"].constraints + 1 > 1


def test_the_polyhedron_hands_osqp_every_sign_vector(base, monkeypatch):
    seen, solve = [], qp.Instance.solve
    monkeypatch.setattr(
        qp.Instance,
        "solve",
        lambda self, rows, upper: seen.append(rows) or solve(self, rows, upper),
    )
    cr.compare(*base, t=2, methods="polyhedron")
    assert sorted(map(tuple, np.sign(seen[0].toarray()))) == list(
        itertools.product([-1, 1], repeat=6)
    )


@pytest.mark.parametrize("method", ["sign_set", "sign_set_warm"])
def test_the_sign_set_starts_at_least_squares_and_its_objective_rises(base, method):
    history = cr.compare(*base, t=2, methods=method)[method].history
    assert history[0].cut is None
    assert_close(history[0].w, np.linalg.lstsq(*base)[0])
    for before, after in itertools.pairwise(history):
        assert before.l1_norm > 2
        assert after.cut @ before.w == pytest.approx(before.l1_norm)
        assert after.objective >= before.objective * (1 - 1e-8)


@settings(max_examples=80)
@given(
    seeds,
    st.sampled_from([(40, 6), (5, 9), (8, 8)]),
    st.sampled_from(["gaussian", "duplicated", "correlated", "binary"]),
    st.sampled_from([0, 0.3, 1.5, 100]),
    st.booleans(),
    st.sampled_from([1e-6, 1, 1e6]),
)
def test_all_methods_agree(seed, shape, design, t, intercept, unit):
    X, y = random_problem(seed, shape, design)
    table = cr.compare(X, unit * y, t=unit * t, intercept=intercept)
    for run in table.values():
        assert (run.status, run.verdict) == ("solved", "optimal")
        assert_close(X @ run.w + run.intercept + unit, table.solution.predict(X) + unit, 1e-5)


def test_sparse_input_and_a_slack_bound(base):
    run = cr.compare(sparse.csr_array(base[0]), base[1], t=100)["sign_set"]
    assert (run.constraints, run.qp_solves, run.verdict) == (0, 1, "optimal")


def test_sixteen_columns_solve_by_default():
    run = cr.compare(*random_problem(0, (80, 16)), t=2, methods=["polyhedron"])["polyhedron"]
    assert (run.status, run.constraints, run.verdict) == ("solved", 65_536, "optimal")


@pytest.mark.parametrize("k", [19, 40, 2000, 15_000])
def test_a_large_polyhedron_is_counted_and_not_built(k):
    X, y = random_problem(0, (10, k))
    cr.lasso(X, y, t=1).solve()
    tracemalloc.start()
    table = cr.compare(X, y, t=1, methods=["polyhedron"])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    run = table["polyhedron"]
    assert (run.status, run.w) == ("too_large", None)
    assert run.constraints == 2**k
    assert run.bytes >= 8 * k * 2**k
    assert peak < 10e6
    assert "too_large" in repr(table)
    for exported in (
        json.loads(table.to_json())["runs"][0]["constraints"],
        table.to_frame()["constraints"][0],
    ):
        assert exported == 2**k if k < 15_000 else exported.endswith(str(2**k % 10**9))


def test_a_time_limit_is_a_status():
    table = cr.compare(*random_problem(0, (60, 12)), t=1, time_limit=1e-6, methods=METHODS[:-1])
    assert {run.status for run in table.values()} == {"time_limit"}
    assert not any(run.verdict == "optimal" for run in table.values())


def test_exports(base, tmp_path):
    table = cr.compare(*base, t=2)
    table.to_csv(tmp_path / "runs.csv")
    rows = list(csv.DictReader(io.StringIO((tmp_path / "runs.csv").read_text())))
    assert [row["method"] for row in rows] == table.to_frame()["method"].tolist() == METHODS
    assert float(rows[3]["objective"]) == table["compact"].objective
    assert json.loads(table.to_json())["runs"][0]["w"] == table["polyhedron"].w.tolist()
    assert table._repr_html_().count("<tr>") == len(str(table).splitlines()) == 8


def test_the_warm_sign_set_follows_the_fresh_one():
    X, y = random_problem(0, (400, 80))
    fresh, warm = cr.compare(X, y, t=4, methods=["sign_set", "sign_set_warm"]).values()
    assert (warm.verdict, warm.distance < 1e-8) == ("optimal", True)
    assert 0 < warm.peak_active <= warm.constraints == len(warm.history) - 1
    for ours, theirs in zip(warm.history[:8], fresh.history, strict=False):
        assert_close(ours.w, theirs.w, 1e-7)


@pytest.mark.parametrize("solver", ["OSQP", "CLARABEL"])
def test_penalised_and_quadratic_problems_side_by_side(base, solver):
    (X, y), D = base, cr.operators.difference(6, 1)
    X = X * np.linspace(1, 3, 6)
    table = cr.compare(X, y, lam=30, penalties=["lasso", "ridge"], D=D, solver=solver)
    assert len(table) == 14
    assert {(run.status, run.verdict) for run in table.values()} == {("solved", "optimal")}
    assert_close(table["penalised"].w, table["polyhedron"].w, 1e-6)
    for name, matrix in (("ridge", np.eye(6)), ("tikhonov", (D.T @ D).toarray())):
        for way in ("cvxpy", "constrained", "closed_form"):
            assert_close(
                table[f"{name}_{way}"].w, np.linalg.solve(X.T @ X + 30 * matrix, X.T @ y), 1e-3
            )
    assert (table["penalised"].constraints, table["ridge_cvxpy"].constraints) == (12, 0)


def test_a_users_own_method_is_verified_and_its_name_stays_text(base):
    def shrunk(X, y, t):
        w = np.linalg.lstsq(X, y)[0]
        return w * t / np.abs(w).sum(), 1

    methods = {"=1+<b>": shrunk, "right": lambda X, y, t: cr.lasso(X, y, t=t).solve().w}
    table = cr.compare(base[0] + 5, base[1], t=2, intercept=True, methods=methods)
    assert [(run.verdict, run.constraints) for run in table.values()] == [
        ("suboptimal", 1),
        ("optimal", None),
    ]
    assert "\n'=1+<b>," in table.to_csv()
    assert "=1+&lt;b&gt;" in table._repr_html_()
    assert list(cr.compare(*base, t=2, methods=["compact", shrunk])) == ["compact", "shrunk"]


def soft_threshold(X, y, lam):
    """The LASSO's solution where X is the identity."""
    return np.sign(y) * np.maximum(np.abs(y) - lam / 2, 0)


class Thresholder:
    def __call__(self, X, y, lam):
        return soft_threshold(X, y, lam)


@pytest.mark.parametrize("level", [{"lam": 2}, {"t": 5}])
def test_a_users_method_gets_the_level_that_it_names(level):
    # For y = (4, −3, ½), lam = 2 gives w = (3, −2, 0), and so t = 5.
    penalised = [
        soft_threshold,
        Thresholder(),
        Thresholder().__call__,
        lambda X, y, lam, /: soft_threshold(X, y, lam),
        lambda X, y, *, lam=0: soft_threshold(X, y, lam),
        lambda X, y, tol=0, *, lam: soft_threshold(X, y, lam),
        partial(lambda X, y, tol, lam: soft_threshold(X, y, lam), tol=0),
        partial(lambda tol, X, y, lam: soft_threshold(X, y, lam), 0),
    ]
    bounded = [
        lambda X, y, bound, lam=0: soft_threshold(X, y, 7 - bound),
        lambda X, y, *, t: soft_threshold(X, y, 7 - t),
        lambda *given: soft_threshold(*given[:2], 7 - given[2]),
    ]
    methods = dict(enumerate(penalised + bounded))
    table = cr.compare(np.eye(3), [4, -3, 0.5], methods=methods, **level)
    assert [run.problem for run in table.values()] == ["lasso, lam"] * 8 + ["lasso, t"] * 3
    for run in table.values():
        assert run.verdict == "optimal"
        assert_close(run.w, [3, -2, 0])


def command(*arguments):
    return subprocess.run(
        [sys.executable, "-m", "cvxreg", "compare", *arguments], capture_output=True, text=True
    )


def test_the_command_with_no_arguments():
    result = command()
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout.count("optimal") == 7
    assert all(word in result.stdout for word in ("diabetes", "1,024", "QP solves", "bmi"))


def test_the_command_reproduces_tibshiranis_table():
    result = json.loads(command("--dataset", "prostate", "--fraction", "0.44", "--json").stdout)
    kept = {name: round(value, 2) for name, value in result["coefficients"].items() if value}
    assert kept == {"lcavol": 0.56, "lweight": 0.10, "svi": 0.16}
    fit = next(fit for fit in reference("prostate_lasso2") if fit["relative_bound"] == 0.44)
    assert result["t"] == pytest.approx(fit["t"], rel=1e-10)


@pytest.mark.parametrize(
    "arguments",
    [("--dataset", "iris"), ("--fraction", "-1"), ("--fraction", "half"), ("--methods", "lars")],
)
def test_the_command_reports_bad_input_on_one_line(arguments):
    result = command(*arguments)
    assert (result.returncode, result.stdout) == (2, "")
    assert result.stderr.startswith("InputError: ")
    assert arguments[1] in result.stderr
    assert result.stderr.count("\n") == 1
