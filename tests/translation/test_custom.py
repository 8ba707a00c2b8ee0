"""Users' own terms and constraints."""

import cvxpy as cp
import numpy as np
import pytest
from helpers import assert_close, base_problem, clarabel, random_problem

import cvxreg as cr

X, y = base_problem()
M, f = X[:4], np.arange(1.0, 7)

RECOGNISED = {
    "sum_squares": lambda w: cp.sum_squares(M @ w - 1) / 2,
    "squared norm": lambda w: 3 * cp.norm(w - 1, 2) ** 2,
    "sum of square": lambda w: cp.sum(cp.square(cp.diff(w))) * 2,
    "mean of powers": lambda w: cp.mean((w @ M.T) ** 2),
    "weighted squares": lambda w: f @ cp.square(w),
    "quad_form": lambda w: cp.quad_form(w - 1, M.T @ M),
    "quad_over_lin": lambda w: cp.quad_over_lin(w, 4),
    "norm1": lambda w: cp.norm(cp.multiply(-f, w) + 1, 1),
    "sum of abs": lambda w: cp.sum(cp.multiply(f, cp.abs(w - 1))),
    "tv": lambda w: 2 * (cp.tv(w) + 1) - (-cp.abs(w[0])),
    "cumsum": lambda w: cp.norm1(cp.cumsum(w)),
    "a matrix of w": lambda w: cp.sum(
        cp.multiply(f.reshape(2, 3), cp.abs(cp.reshape(w, (2, 3), "C")))
    ),
    "linear": lambda w: 4 - f @ w,
}
UNRECOGNISED = {
    "induced norm": lambda w: cp.norm(cp.reshape(w, (2, 3), "C"), 1),
    "2-norm": lambda w: 5 * cp.norm2(w),
    "squared L1 norm": lambda w: cp.norm1(w) ** 2,
    "squared hinge": lambda w: cp.sum_squares(cp.pos(w)),
    "fourth power": lambda w: cp.sum(w**4),
    "log_sum_exp": lambda w: 10 * cp.log_sum_exp(w),
    "entropy": lambda w: -cp.sum(cp.entr(w + 3)),
    "nuclear norm": lambda w: 5 * cp.normNuc(cp.reshape(w, (2, 3), "C")),
    "power cone": lambda w: cp.sum(cp.power(cp.abs(w), 1.5, approx=False)),
    "largest": lambda w: 20 * cp.max(w) + 2,
}


@pytest.mark.parametrize("name", RECOGNISED | UNRECOGNISED)
def test_terms_keep_their_meaning(name):
    model = cr.lasso(X, y, lam=10).plus((RECOGNISED | UNRECOGNISED)[name])
    solution = model.solve()
    assert solution.certificate.basis == ("data" if name in RECOGNISED else "conic")
    assert solution.objective == pytest.approx(model.problem.objective.value, rel=1e-9)
    assert solution.objective == pytest.approx(clarabel(model.problem), rel=1e-7)
    assert model.verify(solution.w).ok
    assert model.verify(solution.w + 0.01).verdict == "suboptimal"


@pytest.mark.parametrize("level", [{"lam": 10}, {"t": 3.9}, {"residual": 16}])
def test_multipliers_match_cvxpys(level, solver):
    model = cr.lasso(X, y, **level)
    w = model.w
    constraints = [
        cp.sum(w) == 1,
        2 * w[:2] <= 3,
        -3 * w[1] <= 3,
        w[2] == 1,
        M[:2] @ w >= -9,
        cp.NonNeg(w[3] - 0.1),
    ]
    model = model.subject_to(constraints)
    model.solve(solver)
    ours = [np.array(constraint.dual_value) for constraint in constraints]
    clarabel(model.problem)
    for dual, constraint in zip(ours, constraints, strict=True):
        assert dual.shape == constraint.shape
        np.testing.assert_allclose(dual, constraint.dual_value, rtol=1e-4, atol=1e-5)
    assert sum(np.abs(dual).max() > 1e-3 for dual in ours) >= 3


def test_extra_variables_and_conic_multipliers():
    cap = cp.Variable(nonneg=True)
    model = cr.ridge(None, [4.0, 1.0], lam=0)
    below = model.w <= cap
    model = model.subject_to(below).plus(2 * cap)
    solution = model.solve()
    assert_close(solution.w, [3, 1])
    assert solution.values[cap] == cap.value == pytest.approx(3)
    assert_close(below.dual_value, [2, 0])
    assert model.verify([3, 1]).ok
    assert model.verify([2, 1]).verdict == "suboptimal"


def test_a_conic_constraint_is_checked():
    model = cr.ridge(None, [3.0, 4.0], lam=0).subject_to(lambda w: cp.norm2(w) <= 1)
    assert_close(model.solve().w, [0.6, 0.8], 1e-12)
    verdicts = [model.verify(np.array([0.6, 0.8]) * c).verdict for c in (0.99, 1, 1 + 1e-10, 1.01)]
    assert verdicts == ["suboptimal", "optimal", "optimal", "violated"]


@pytest.mark.parametrize("shape", [(30, 500), (600, 12)])
def test_an_unrecognised_term_on_a_shrunken_problem(shape):
    model = cr.lasso(*random_problem(1, shape), lam=4, intercept=True).plus(
        lambda w: 3 * cp.norm2(w)
    )
    solution = model.solve()
    assert solution.objective == pytest.approx(clarabel(model.problem), rel=1e-7)
    assert len(solution.support) == (np.abs(model.w.value) > 1e-6).sum()


CONFLICTS = {
    "crossed bounds": lambda w: [w >= 1, w[2] <= 0],
    "a sum": lambda w: [w >= 0, cp.sum(w) == -1],
    "by a hair": lambda w: [cp.sum(w) >= 1, cp.sum(w) <= 1 - 1e-6],
    "a cycle": lambda w: [w[0] >= w[1] + 1, w[1] >= w[2], w[2] >= w[0]],
    "a ball": lambda w: [cp.norm2(w) <= 1, w[0] >= 2],
}


@pytest.mark.parametrize("name", CONFLICTS)
def test_conflicts_are_named_and_bystanders_are_not(name):
    model = cr.lasso(X, y, lam=1)
    model = model.subject_to(model.w[4] <= 777, CONFLICTS[name], model.w[5] >= -777)
    with pytest.raises(cr.InfeasibleError) as caught:
        model.solve()
    assert len(caught.value.conflict) == len(CONFLICTS[name](model.w))
    assert "777" not in str(caught.value)
    assert model.verify(np.arange(6) - 0.5).verdict == "violated"


def test_an_impossible_level_is_named_with_the_least_possible(solver):
    model = cr.lasso(X, y, t=0.5).subject_to(lambda w: [cp.sum(w) == 1, w <= 777])
    with pytest.raises(
        cr.InfeasibleError, match=r"t=0\.5 .* least possible is 1\. .*Sum"
    ) as caught:
        model.solve(solver)
    assert len(caught.value.conflict) == 2
    least = np.linalg.lstsq(X, y)[1][0] ** 0.5
    for builder in (cr.lasso, cr.ridge):
        for residual in (0, 0.999 * least):
            with pytest.raises(cr.InfeasibleError, match=f"least possible is {str(least)[:8]}"):
                builder(X, y, residual=residual).solve(solver)


def test_unbounded_only_when_it_is():
    model = cr.lasso(X[:3], y[:3], lam=0.01)
    with pytest.raises(cr.UnboundedError):
        model.plus(100 * model.w[0]).solve()
    with pytest.raises(cr.UnboundedError):
        model.plus(cp.Variable()).solve()
    assert model.plus(100 * model.w[0]).subject_to(model.w >= -1).solve().w[0] == -1
