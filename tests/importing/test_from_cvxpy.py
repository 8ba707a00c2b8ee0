import cvxpy as cp
import numpy as np
import pytest
from helpers import assert_close, base_problem, clarabel
from scipy import sparse

import cvxreg as cr

X, y = base_problem()
y = y + 2
roots = np.sqrt(np.arange(1.0, 41))

# name: (w, b) -> (objective, constraints), the form that it is read as, and its level
PROBLEMS = {
    "half": (lambda w, b: (0.5 * cp.sum_squares(X @ w - y) + 5 * cp.norm1(w), []), "lam", 10),
    "1/2n": (lambda w, b: (cp.norm(w, 1) / 8 + cp.sum_squares(y - X @ w - b) / 80, []), "lam", 10),
    "ridge": (lambda w, b: (3 * cp.sum_squares(w) + cp.norm(X @ w + b - y) ** 2, []), "lam", 3),
    "sparse": (lambda w, b: (cp.sum_squares(sparse.csr_array(X) @ w - y) + cp.tv(w), []), "lam", 1),
    "weighted": (
        lambda w, b: (cp.sum_squares(cp.multiply(roots, X @ w + b - y)) + cp.norm1(w), []),
        "lam",
        1,
    ),
    "elastic": (
        lambda w, b: (
            cp.sum_squares(X @ w - y) / 2 + cp.sum_squares(w) + 2 * cp.norm1(w) + 7,
            [w >= 0.1],
        ),
        "lam",
        4,
    ),
    "bounded": (
        lambda w, b: (cp.sum_squares(X @ w - y) / 40, [2 * cp.norm1(w) <= 6, cp.sum(w) == 1]),
        "t",
        3,
    ),
    "ball": (lambda w, b: (cp.sum_squares(X @ w - y), [cp.norm2(w) <= 2]), "t", 4),
    "denoising": (
        lambda w, b: (3 * cp.norm1(w), [cp.norm2(X @ w + b - y) <= 5, w <= 2.6]),
        "residual",
        5,
    ),
    "squared bound": (
        lambda w, b: (cp.sum_squares(w), [cp.sum_squares(X @ w + b - y) <= 25]),
        "residual",
        5,
    ),
    "basis pursuit": (lambda w, b: (cp.norm1(w), [X[:3] @ w == y[:3]]), "lam", 1),
    "concave form": (
        lambda w, b: (cp.norm1(w) - cp.quad_form(w, -X.T @ X) - y @ X @ w, []),
        "lam",
        1,
    ),
    "least squares": (lambda w, b: (cp.sum_squares(X @ w - y), []), "lam", 0),
    "held intercept": (
        lambda w, b: (cp.sum_squares(X @ w + b - y) + cp.norm1(w), [b <= 1]),
        "lam",
        1,
    ),
    "other loss": (lambda w, b: (cp.sum(cp.huber(X @ w - y)) + 4 * cp.norm1(w), []), "lam", 4),
}


@pytest.mark.parametrize("sense", [1, -1])
@pytest.mark.parametrize("name", PROBLEMS)
def test_values_duals_and_status_match_clarabel(name, sense):
    write, form, level = PROBLEMS[name]
    w, b = cp.Variable(6), cp.Variable()
    objective, constraints = write(w, b)
    problem = cp.Problem(
        cp.Minimize(objective) if sense == 1 else cp.Maximize(-objective), constraints
    )
    model = cr.from_cvxpy(problem)
    assert model.w is w
    assert (model.form, model.level.value) == (form, pytest.approx(level))

    value = problem.solve(method="cvxreg")
    assert (problem.status, problem.value) == (cp.OPTIMAL, value)
    ours = [np.array(v.value) for v in problem.variables()] + [
        np.array(c.dual_value) for c in constraints
    ]
    assert value == pytest.approx(clarabel(problem), rel=1e-7)
    theirs = [v.value for v in problem.variables()] + [c.dual_value for c in constraints]
    for mine, other in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(mine, other, rtol=1e-3, atol=1e-4)


def test_parameters_stay_live():
    w, alpha, target = (
        cp.Variable(2),
        cp.Parameter(nonneg=True, value=1.0),
        cp.Parameter(2, value=[3.0, 0.5]),
    )
    problem = cp.Problem(cp.Minimize(cp.sum_squares(w - target) / 2 + alpha * cp.norm1(w)))
    model = cr.from_cvxpy(problem)
    boxed, pinned = model.subject_to(w <= 2.5), model.at(lam=2)
    assert model.solve().w.tolist() == pytest.approx([2, 0])
    alpha.value, target.value = 2.0, np.array([5.0, -3.0])
    assert_close(model.solve().w, [3, -1])
    assert_close(boxed.solve().w, [2.5, -1])
    assert_close(pinned.solve().w, [4, -2])
    assert clarabel(model.problem) == pytest.approx(model.solve().objective)
    assert problem.solve(method="cvxreg") == pytest.approx(12)


@pytest.mark.parametrize(
    ("attributes", "expected"),
    [
        ({"nonneg": True}, [2, 0]),
        ({"nonpos": True}, [0, -2]),
        ({"bounds": [-1, np.array([1.5, 9])]}, [1.5, -1]),
    ],
)
def test_variable_attributes_are_bounds(attributes, expected):
    w = cp.Variable(2, **attributes)
    problem = cp.Problem(cp.Minimize(cp.sum_squares(w - np.array([3, -3])) + 2 * cp.norm1(w)))
    solution = cr.from_cvxpy(problem).solve()
    assert_close(solution.w, expected, 1e-12)
    assert solution.certificate.basis == "data"
    assert cr.from_cvxpy(problem).plus(0 * cp.max(w)).solve().w == pytest.approx(expected)


def test_a_models_own_problem_comes_back(base):
    model = cr.lasso(*base, t=3, intercept=True)
    assert model.problem.solve(method="cvxreg") == pytest.approx(model.solve().objective)


def test_statuses_follow_cvxpy():
    w = cp.Variable(6)
    infeasible = cp.Problem(cp.Minimize(cp.sum_squares(X @ w - y)), [w >= 1, cp.sum(w) <= 0])
    assert (infeasible.solve(method="cvxreg"), infeasible.status, w.value) == (
        np.inf,
        cp.INFEASIBLE,
        None,
    )
    unbounded = cp.Problem(cp.Minimize(cp.norm1(w) + 2 * w[0]))
    assert (unbounded.solve(method="cvxreg"), unbounded.status) == (-np.inf, cp.UNBOUNDED)


def test_several_vectors_need_a_name():
    w, outliers = cp.Variable(6), cp.Variable(40)
    problem = cp.Problem(
        cp.Minimize(cp.sum_squares(X @ w + outliers - y) + cp.norm1(outliers) + cp.norm1(w))
    )
    with pytest.raises(cr.InputError, match="variable="):
        cr.from_cvxpy(problem)
    solution = cr.from_cvxpy(problem, w).solve()
    assert solution.objective == pytest.approx(clarabel(problem), rel=1e-7)
    assert_close(solution.values[outliers], outliers.value, 1e-5)
