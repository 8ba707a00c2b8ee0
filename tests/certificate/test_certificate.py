"""The certificate must be sound whatever dual point it is handed."""

import math
from dataclasses import replace

import cvxpy as cp
import numpy as np
import pytest
from helpers import clarabel, random_problem, seeds
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import cvxreg as cr
from cvxreg.certificate import certify
from cvxreg.certificate import path as stacks
from cvxreg.formulation.functions import cones
from cvxreg.formulation.problem import Candidate
from cvxreg.solvers import driver, ranking

X, y = random_problem(0, (20, 8))
D = cr.operators.difference(8)
MODELS = [
    cr.lasso(X, y, lam=3, intercept=True),
    cr.lasso(X, y, t=1.5, penalty_weight=np.arange(8)),
    cr.lasso(X, y, residual=7).subject_to(lambda w: [cp.sum(w) == 1, w >= -0.2]),
    cr.ridge(X, y, t=1),
    cr.tikhonov(X, y, D, lam=3),
    cr.generalized_lasso(X, y, D, lam=3, loss="huber"),
    cr.group_lasso(X, y > 0, np.arange(8) // 2, lam=1, loss="logistic"),
    cr.lasso(X, y, lam=1, loss="quantile", tau=0.3).plus(lambda w: 0.1 * cp.sum(w)),
]
OPTIMA = [clarabel(model.problem) for model in MODELS]


@given(seeds, st.sampled_from(range(len(MODELS))), st.integers(-14, 1), st.integers(-14, 1))
def test_no_dual_point_lifts_the_bound_above_the_optimum(seed, which, dual_power, point_power):
    problem, rng = MODELS[which].plain(), np.random.default_rng(seed)
    good = driver.solve(problem, 1e-9).candidate
    noisy = replace(
        good,
        w=good.w + 10.0**point_power * rng.standard_normal(8),
        duals={
            n: u + 10.0**dual_power * rng.standard_normal(len(u)) for n, u in good.duals.items()
        },
    )
    assert certify(problem, noisy, 1e-9).lower_bound <= OPTIMA[which] * (1 + 1e-8)


@pytest.mark.parametrize("which", range(len(MODELS)))
def test_the_bound_is_tight_and_a_moved_answer_fails(which):
    model = MODELS[which]
    solution = model.solve()
    assert solution.certificate.lower_bound == pytest.approx(OPTIMA[which], rel=1e-7)
    moved = model.verify(solution.w + np.linspace(0.01, -0.01, 8))
    assert moved.verdict in ("suboptimal", "violated")
    assert not moved.ok


def test_the_gap_of_a_known_suboptimal_point():
    # (w − 3)² + 2|w| is least at w = 2, with value 5; at w = 1 it is 6.
    certificate = cr.lasso(None, [3], lam=2).verify([1])
    assert (certificate.verdict, certificate.basis) == ("suboptimal", "data")
    assert (certificate.gap, certificate.lower_bound) == pytest.approx((1, 5))


def test_a_large_gap_alone_is_undecided():
    problem = MODELS[0].plain()
    good = driver.solve(problem, 1e-9).candidate
    unproved = replace(good, duals={name: 0 * u for name, u in good.duals.items()})
    assert certify(problem, unproved, 1e-9, (good.w, good.intercept)).verdict == "undecided"


def test_a_wrong_intercept_is_caught_and_none_means_the_best():
    for loss in ("squared", "huber", "quantile"):
        model = cr.lasso(X, y + 5, lam=3, intercept=True, loss=loss)
        solution = model.solve()
        assert model.verify(solution.w).ok
        assert model.verify(solution.w, solution.intercept + 1).verdict == "suboptimal"


def test_t_zero_demands_exact_zeros():
    model = cr.lasso(X, y, t=0)
    assert model.verify(np.zeros(8)).ok
    assert model.verify(np.full(8, 1e-200)).verdict == "violated"


def test_huge_coefficients_buy_no_allowance():
    twins = np.column_stack([X[:, 0], X[:, 0]])
    assert not cr.ridge(twins, y, lam=0).verify([1e17, -1e17]).ok


def test_an_offset_in_y_does_not_hide_an_error():
    model = cr.lasso(X, y + 1e8, lam=3, intercept=True)
    assert model.verify(model.solve().w * 1.01).verdict == "suboptimal"


def test_no_answer_is_returned_without_a_proof(monkeypatch):
    def refuse(*arguments):
        return replace(certify(*arguments), verdict="undecided")

    monkeypatch.setattr(ranking, "certify", refuse)
    with pytest.raises(cr.NotCertifiedError) as caught:
        cr.lasso(None, [3.0, 0.5], lam=2).solve()
    assert caught.value.candidate.w == pytest.approx([2, 0])


@pytest.mark.parametrize(
    "cone",
    [
        cones.SecondOrderCone(np.ones(60), 4),
        cones.SemidefiniteCone(np.ones(60), 6),
        cones.ExponentialCone(np.ones(60), 3),
        cones.PowerCone(np.ones(60), 3, np.linspace(0.1, 0.9, 20)),
    ],
    ids=lambda cone: type(cone).__name__,
)
def test_projections_onto_cones_match_clarabel(cone):
    point, nearest = np.random.default_rng(1).standard_normal(60), cp.Variable(60)
    clarabel(cp.Problem(cp.Minimize(cp.sum_squares(nearest - point)), cone.constraints(nearest)))
    np.testing.assert_allclose(cone.project(point), nearest.value, atol=1e-4)


@pytest.mark.parametrize("by_gram", [False, True])
@pytest.mark.parametrize("design", ["gaussian", "scaled", "correlated"])
def test_a_path_certificate_bounds_the_optimum_from_any_point(design, by_gram):
    X, y = random_problem(5, (200, 8), design)
    model = cr.elastic_net(X + 3, y + 10, l2=1, intercept=True, sample_weight=np.arange(200) % 3)
    lams = model.lam_max * np.array([0.5, 0.1, 0.01])
    solutions = [model.at(lam=lam).solve("CLARABEL") for lam in lams]
    ws, intercepts = np.array([s.w for s in solutions]), np.array([s.intercept for s in solutions])
    problem = model.at(lam=0).plain()
    for scale, shift in ((1, 0), (0.999, 0), (1, 1e-3), (0, 5)):
        stack = Candidate(scale * ws, intercepts + shift, lams, {}, "given")
        found = stacks._certify(problem, stack, 1e-9, by_gram)
        for certificate, best in zip(found, solutions, strict=True):
            values = list(problem.values(scale * best.w, best.intercept + shift).values())
            assert certificate.objective == pytest.approx(np.dot([1, best.lam, 1], values), 1e-12)
            assert certificate.lower_bound <= best.objective * (1 + 1e-13)
            assert certificate.ok == ((scale, shift) == (1, 0))


@pytest.mark.parametrize("lam", [1e30, 1e40])
@pytest.mark.parametrize("is_added", [False, True])
def test_a_huge_weight_on_differences_does_not_excuse_the_loss(lam, is_added):
    line, D = np.arange(8.0), cr.operators.difference(8)
    model = cr.tikhonov(X, X @ line + y, D, lam=0 if is_added else lam)
    if is_added:
        model = model.plus(lam * cp.sum_squares(D @ model.w))
    certificate = model.verify(np.zeros(8))
    assert not certificate.ok
    assert certificate.lower_bound <= y @ y  # the objective of the line, which costs no penalty


@pytest.mark.parametrize("layout", [np.asarray, sparse.csc_array])
def test_repeated_values_do_not_round_a_tall_path_above_its_objective(layout):
    rng = np.random.default_rng(0)
    X = 0.7 * (rng.random((500_000, 6)) < 0.4)
    y = 0.7 * (X.sum(axis=1) > 1) + X @ np.arange(6)
    path = cr.lasso(layout(X), y).path(8)
    for w, lam, certificate in zip(path.ws, path.lams, path.certificates, strict=True):
        objective = math.fsum((X @ w - y) ** 2) + lam * np.abs(w).sum()
        assert certificate.lower_bound <= objective * (1 + 1e-12)
