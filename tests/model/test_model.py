import copy
import dataclasses

import cvxpy as cp
import numpy as np
import pytest
from helpers import assert_close, clarabel
from scipy import sparse

import cvxreg as cr


@pytest.mark.parametrize("loss", ["squared", "huber"])
@pytest.mark.parametrize("level", [{"lam": 2}, {"t": 3}, {"residual": 5}])
def test_problem_is_dpp_and_has_the_same_optimum(base, level, loss):
    X, y = base
    model = cr.lasso(X, y + 3, intercept=True, sample_weight=np.arange(40) % 3, loss=loss, **level)
    assert model.problem is model.problem
    assert model.problem.is_dpp()
    assert [parameter is model.level for parameter in model.problem.parameters()] == [True]
    solution = model.solve()
    assert solution.objective == pytest.approx(clarabel(model.problem), rel=1e-7)


def test_derived_models_share_w_and_own_their_level(base):
    model = cr.lasso(*base, lam=1)
    model.level.value = 10
    for derived in (model.subject_to(model.w >= 0), model.plus(cp.norm1(model.w)), model.at(t=10)):
        assert derived.w is model.w
        assert derived.level is not model.level
        assert derived.level.value == 10
    assert model.problem.constraints == []


def test_solve_reads_the_current_parameters():
    ceiling, weight = cp.Parameter(value=10.0), cp.Parameter(nonneg=True, value=0.0)
    model = cr.lasso(None, [5.0], lam=2).subject_to(lambda w: w <= ceiling)
    model = model.plus(weight * cp.sum_squares(model.w))
    assert model.solve().w == pytest.approx([4])
    model.level.value, weight.value = 4, 1
    assert model.solve().w == pytest.approx([1.5])
    ceiling.value = 1
    assert model.solve().w == model.w.value == 1


def test_a_solution_is_an_immutable_snapshot(base):
    model = cr.lasso(*base, lam=10)
    first = model.solve()
    kept = first.w.copy()
    model.w.value[:] = 7
    model.at(lam=50).solve()
    assert (first.w == kept).all()
    with pytest.raises(ValueError, match="read-only"):
        first.w[0] = 1
    with pytest.raises(dataclasses.FrozenInstanceError):
        first.lam = 1


def test_only_solve_writes_to_cvxpy_objects(base):
    extra = cp.Variable()
    model = cr.lasso(*base, lam=10)
    constraints = [cp.sum(model.w) == 1, model.w <= extra]
    model = model.subject_to(constraints).plus(extra)
    model.verify(np.ones(6) / 6)
    model.path(3)
    model.cross_check("CLARABEL")
    assert [model.w.value, extra.value, *(c.dual_value for c in constraints)] == [None] * 4


@pytest.mark.parametrize("layout", [np.array, sparse.csc_array])
def test_inputs_are_neither_modified_nor_watched(base, layout):
    X, y, weights = layout(base[0]), base[1].copy(), np.arange(40.0)
    before = copy.deepcopy((X, y, weights))
    model = cr.lasso(X, y, lam=10, intercept=True, standardize=True, sample_weight=weights)
    w = model.solve().w
    assert all(
        abs(now - then).max() == 0 for now, then in zip((X, y, weights), before, strict=True)
    )
    X *= 2
    y[:] = 0
    assert (model.solve().w == w).all()


def test_predict_and_the_prior():
    solution = cr.ridge(None, [4.0, 0.0], lam=1, prior=[2.0, 2.0]).solve()
    assert_close(solution.w, [3, 1])
    assert (solution.objective, solution.t) == pytest.approx((4, 2))
    assert_close(solution.predict(sparse.csr_array([[1, 1], [0, 2]])), [4, 2])


def test_the_default_path(base):
    model = cr.lasso(*base)
    path = model.path()
    assert path.ws.shape == (100, 6)
    assert path.lams[[0, -1]] == pytest.approx([model.lam_max, model.lam_max / 1000])
    assert not path.ws[0].any()
    assert model.path([1, 0, 5, 1]).lams.tolist() == [5, 1, 1, 0]


@pytest.mark.parametrize("order", range(5))
def test_difference_is_numpys(order):
    assert (cr.operators.difference(7, order).toarray() == np.diff(np.eye(7), order, axis=0)).all()


def test_gradient_and_incidence():
    grid = np.random.default_rng(0).random((3, 1, 4, 2))
    expected = np.concatenate([np.diff(grid, axis=axis).ravel() for axis in range(4)])
    assert_close(cr.operators.gradient(grid.shape) @ grid.ravel(), expected)
    assert (cr.operators.incidence([(0, 2), (2, 1)], 3) @ [1, 10, 100]).tolist() == [99, -90]
