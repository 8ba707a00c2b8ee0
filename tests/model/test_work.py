"""The work behind an answer can be seen, and limited."""

import dataclasses
import logging
import pickle
import time

import cvxpy as cp
import numpy as np
import pytest
from helpers import answered, assert_close, base_problem, clarabel, random_problem

import cvxreg as cr
from cvxreg.solvers.composite.engine import CompositeEngine
from cvxreg.solvers.conic.program import Program
from cvxreg.solvers.levels import StalledError
from cvxreg.support import work

X, y = base_problem()
MODELS = {
    "lasso": cr.lasso(X, y, lam=1),
    "bounded": cr.lasso(X, y, t=1),
    "ridge": cr.ridge(X, y, lam=1),
    "logistic": cr.lasso(X, y > 0, lam=1, loss="logistic"),
    "groups": cr.group_lasso(X, y, np.arange(6) // 2, lam=1),
    "trend": cr.generalized_lasso(None, y, cr.operators.difference(40), lam=1),
    "spline": cr.smoothing_spline(X[:, 0], y, lam=1),
    "conic": cr.lasso(X, y, lam=1).plus(cp.norm2),
}


def stall(*arguments):
    raise StalledError


@pytest.mark.parametrize("name", MODELS)
def test_stats_count_the_work(name):
    solution = MODELS[name].plus().solve(time_limit=600)
    stats = solution.stats
    assert stats.attempts == (solution.method,)
    assert min(stats.iterations, stats.factorisations, stats.seconds) > 0
    with pytest.raises(dataclasses.FrozenInstanceError):
        stats.iterations = 0


def test_a_dead_engine_shows_in_the_attempts_and_the_log(monkeypatch, caplog):
    monkeypatch.setattr(CompositeEngine, "settle", stall)
    with caplog.at_level(logging.DEBUG, "cvxreg"):
        solution = cr.lasso(X, y, lam=1).solve()
    assert solution.stats.attempts == ("active_set", "CLARABEL")
    first, second = (record.getMessage() for record in caplog.records)
    assert first.startswith("active_set")
    assert "no answer" in first
    assert second.startswith("CLARABEL")
    assert "optimal" in second


def test_a_dead_path_engine_shows(monkeypatch):
    assert cr.lasso(X, y).path(5).stats.attempts == ("active_set",)
    monkeypatch.setattr(CompositeEngine, "path", stall)
    assert len(cr.lasso(X, y).path(5).stats.attempts) > 1
    monkeypatch.setattr(CompositeEngine, "settle", stall)
    assert cr.lasso(X, y).path([5, 1]).methods == ("CLARABEL", "CLARABEL")


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("call", ["solve", "path", "select"])
def test_the_time_limit_gives_the_best_candidate(name, call):
    model = MODELS[name].plus()  # one that has not been solved yet
    with pytest.raises(cr.NotCertifiedError, match="time limit") as caught:
        getattr(model, call)(time_limit=1e-9)
    assert caught.value.candidate.w.shape == model.w.shape
    assert not caught.value.candidate.certificate.ok


def test_a_stopped_engine_hands_over_its_progress(monkeypatch):
    data = random_problem(0, (100, 400))
    model, clock = cr.lasso(*data, lam=0.5), iter(range(10**6))
    # Each look at this clock takes a second.
    fake = type("Clock", (), {"time": lambda: next(clock), "perf_counter": time.perf_counter})
    monkeypatch.setattr(work, "time", fake)
    with pytest.raises(cr.NotCertifiedError, match="time limit") as caught:
        model.solve(time_limit=6.5)
    candidate = caught.value.candidate
    assert candidate.stats.attempts == ("active_set",)
    assert model.solve().objective < candidate.objective < 0.5 * data[1] @ data[1]


def test_select_takes_a_tolerance():
    for criterion in ("cv", "bic"):
        assert cr.lasso(X, y).select(criterion, tol=1e-5).solution.certificate.tol == 1e-5
    with pytest.raises(cr.InputError, match="time_limit is -1"):
        cr.lasso(X, y).select(time_limit=-1)


def test_too_many_levels_and_wrong_functions_are_refused_at_once():
    with pytest.raises(cr.InputError, match="at most 100,000 levels"):
        cr.lasso(X, y).path(10**9)
    with pytest.raises(cr.InputError, match="cannot be called with w alone"):
        cr.lasso(X, y).subject_to(lambda: True)


def test_the_general_route_compiles_its_program_once_for_a_path(monkeypatch):
    built, build = [], Program.__init__
    monkeypatch.setattr(Program, "__init__", lambda *args: built.append(1) or build(*args))
    model = cr.lasso(*base_problem()).plus(lambda w: cp.log_sum_exp(w))
    path = model.path(np.geomspace(50, 1, 8))
    assert answered(path) == "CLARABEL"
    assert len(built) == 1
    expected = clarabel(model.at(lam=path.lams[5]).problem)
    assert path.certificates[5].objective == pytest.approx(expected, rel=1e-7)


@pytest.mark.parametrize("loss", ["squared", "logistic"])
def test_a_new_level_starts_from_the_state_of_the_last_solve(loss):
    X, y = random_problem(0, (60, 400))
    model = cr.lasso(X, y > 0 if loss == "logistic" else y, lam=1.0, loss=loss)
    cold = model.solve()
    model.level.value = 1.01
    warm = model.solve()
    assert answered(warm) == cold.method
    assert 2 * warm.stats.iterations <= cold.stats.iterations
    assert_close(warm.w, model.at(lam=1.01).solve().w)


@pytest.mark.parametrize("loss", ["squared", "logistic"])
@pytest.mark.parametrize(("share", "is_slack"), [(2.0, True), (0.5, False)])
def test_a_slack_cone_constraint_stays_with_the_engine(loss, share, is_slack):
    free = cr.lasso(X, y > 0 if loss == "logistic" else y, lam=1.0, loss=loss)
    alone = free.solve()
    ball = cp.norm2(free.w) <= share * np.linalg.norm(alone.w)
    model = free.subject_to(ball)
    solution = model.solve()
    assert answered(solution) == (alone.method if is_slack else "CLARABEL")
    assert (ball.dual_value == 0) == is_slack
    assert solution.objective == pytest.approx(clarabel(model.problem), rel=1e-7)
    assert pickle.loads(pickle.dumps(model)).solve().objective == pytest.approx(solution.objective)


def test_a_huber_path_on_wide_data_with_outliers_needs_no_second_attempt():
    X, y = random_problem(2, (120, 1500))
    y[::20] += 30
    path = cr.lasso(X, y, loss="huber", delta=0.5, intercept=True).path()
    assert answered(path) == "newton, active_set"
    assert path.stats.iterations <= 8 * len(path)


@pytest.mark.filterwarnings("error")
def test_empty_columns_on_a_wide_path_raise_no_warning():
    X, y = random_problem(0, (30, 400))
    X[:, 5::7] = 0
    assert not cr.lasso(X, y).path().ws[:, 5::7].any()
