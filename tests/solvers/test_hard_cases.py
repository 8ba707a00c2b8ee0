"""Ordinary inputs that other packages get wrong."""

import cvxpy as cp
import mpmath
import numpy as np
import pytest
from helpers import DATA, answered, assert_close, random_problem
from scipy import signal, sparse

import cvxreg as cr


def lasso_on_first_three(X, y, lam):
    """The closed form, given the base problem's support and signs."""
    A = X[:, :3]
    return np.append(np.linalg.solve(A.T @ A, A.T @ y - lam / 2 * np.array([1, -1, 1])), [0, 0, 0])


@pytest.mark.parametrize("form", ["lam", "t", "residual"])
@pytest.mark.parametrize(
    ("both", "response"), [(1, 1), (1e-8, 1), (1e-4, 1), (1e4, 1), (1e8, 1), (1, 1e6)]
)
def test_zeros_are_exact_in_any_units(base, solver, form, both, response):
    X, y = base
    expected = lasso_on_first_three(X, y, 10) * response
    X, y = X * both, y * both * response
    levels = {
        "lam": 10 * both**2 * response,
        "t": abs(expected).sum(),
        "residual": np.linalg.norm(X @ expected - y),
    }
    solution = cr.lasso(X, y, **{form: levels[form]}).solve(solver)
    assert_close(solution.w, expected, 1e-10)
    assert solution.w[3:].tolist() == [0.0, 0.0, 0.0]
    assert solution.lam == pytest.approx(levels["lam"], rel=1e-8)


def test_y_as_a_column(base):
    X, y = base
    assert_close(cr.lasso(X, y[:, None], lam=10).solve().w, lasso_on_first_three(X, y, 10))


@pytest.mark.parametrize("X", [np.eye(3), None])
def test_ties(X, solver):
    assert_close(cr.lasso(X, [5.2, 5.2, 2.2], lam=3).solve(solver).w, [3.7, 3.7, 0.7], 1e-12)


@pytest.mark.parametrize("level", [{"lam": 1e-6}, {"lam": 1e-12}, {"residual": 0}])
def test_noise_free_recovery(level, solver):
    X, truth = np.random.default_rng(1).standard_normal((30, 60)), np.zeros(60)
    truth[[3, 20, 41]] = 1, -2, 3
    solution = cr.lasso(X, X @ truth, **level).solve(solver)
    assert_close(solution.w, truth, 1e-6)
    assert len(solution.support) <= (3 if "residual" in level else 30)


def test_levels_at_the_ends(base, solver):
    X, y = base
    model, lam_max = cr.lasso(X, y), 2 * np.abs(X.T @ y).max()
    assert model.lam_max == pytest.approx(lam_max)
    for level in ({"t": 0}, {"lam": lam_max}, {"lam": 1e6 * lam_max}, {"residual": 1e3}):
        solution = model.at(**level).solve(solver)
        assert not solution.w.any()
        assert solution.lam >= lam_max * (1 - 1e-9)
    slack = model.at(t=100).solve(solver)
    assert_close(slack.w, np.linalg.lstsq(X, y)[0], 1e-12)
    assert slack.lam == 0


def test_quadratic_penalties_at_the_ends(base, solver):
    X, y = base
    zero = cr.ridge(X, y, t=0).solve(solver)
    assert not zero.w.any()
    assert zero.lam == np.inf
    assert not cr.ridge(X, y, residual=1e3).solve(solver).w.any()
    x = np.arange(40)
    line = cr.tikhonov(None, y, cr.operators.difference(40), t=0).solve(solver)
    assert_close(line.w, np.polyval(np.polyfit(x, y, 1), x))


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("shape", [(40, 6), (10, 30)])
@pytest.mark.parametrize("multiple", [1, 3])
def test_ridge_at_zero_has_least_norm(shape, layout, multiple):
    X, y = random_problem(2, shape)
    X[:, 1] = multiple * X[:, 0]
    assert_close(cr.ridge(layout(X), y, lam=0).solve().w, np.linalg.pinv(X) @ y)


def test_sparse_ridge_with_uneven_columns(solver):
    rng = np.random.default_rng(3)
    X = rng.standard_normal((200, 30)) * (rng.random((200, 30)) < 0.2) * np.logspace(0, 4, 30)
    y = rng.standard_normal(200)
    expected = np.linalg.lstsq(np.vstack([X, np.eye(30)]), np.append(y, np.zeros(30)))[0]
    assert_close(cr.ridge(sparse.csr_array(X), y, lam=1).solve(solver).w, expected)


@pytest.mark.parametrize("dtype", [np.float32, np.int32])
@pytest.mark.parametrize("builder", [cr.ridge, cr.lasso])
def test_narrow_types_are_widened_first(dtype, builder):
    rng = np.random.default_rng(4)
    X = (rng.integers(0, 10**6, (50, 1)) + rng.integers(0, 3, (50, 4))).astype(dtype)
    y = rng.standard_normal(50)
    assert (
        builder(X, y, lam=0.1).solve().w == builder(X.astype(float), y, lam=0.1).solve().w
    ).all()


def test_a_column_of_ones_is_penalised(solver):
    assert cr.lasso(np.ones((4, 1)), [2, 2, 2, 2], lam=4).solve(solver).w == pytest.approx([1.5])


def test_penalty_weights_are_not_renormalised(base, solver):
    X, y = base
    tripled = cr.lasso(X, y, lam=10, penalty_weight=np.full(6, 3)).solve(solver)
    assert_close(tripled.w, lasso_on_first_three(X, y, 30))
    free = cr.lasso(X, y, lam=1e5, penalty_weight=[0, 0, 0, 1, 1, 1]).solve(solver)
    assert_close(free.w, lasso_on_first_three(X, y, 0))


def test_constraints_stay_in_the_users_units(base, solver):
    X, y = base
    model = cr.lasso(X * np.logspace(-2, 2, 6), y, lam=1, standardize=True)
    w = model.subject_to(cp.sum(model.w) == 0).solve(solver).w
    assert abs(w.sum()) <= 1e-12 * np.abs(w).sum()
    assert np.abs(w).max() > 0.1


def test_wide_correlated_constrained_lasso(solver):
    rng = np.random.default_rng(5)
    X = signal.lfilter([1], [1, -0.5], rng.standard_normal((200, 2000)), axis=1)
    y = X[:, ::50] @ rng.standard_normal(40) + rng.standard_normal(200)
    w = cr.lasso(X, y, t=15).solve(solver).w
    pull = X.T @ (y - X @ w)
    assert np.abs(w).sum() == pytest.approx(15, rel=1e-12)
    assert_close(pull[w != 0], np.sign(w[w != 0]) * np.abs(pull).max(), 1e-9)


def smooth_to_60_digits(y, order, lam):
    """Banded Gaussian elimination on (I + lam·DᵀD)w = y."""
    D, n = cr.operators.difference(len(y), order), len(y)
    with mpmath.workdps(60):
        rows, right = [{i: mpmath.mpf(1)} for i in range(n)], [mpmath.mpf(v) for v in y]
        for (i, j), entry in sparse.dok_array(D.T @ D).items():
            rows[i][j] = rows[i].get(j, 0) + mpmath.mpf(lam) * entry
        for i in range(n):
            later = range(i + 1, min(i + order + 1, n))
            for j in later:
                factor = rows[j][i] / rows[i][i]
                right[j] -= factor * right[i]
                for c in later:
                    rows[j][c] -= factor * rows[i][c]
        for i in reversed(range(n)):
            known = sum(rows[i][c] * right[c] for c in range(i + 1, min(i + order + 1, n)))
            right[i] = (right[i] - known) / rows[i][i]
        return np.array(right, dtype=float)


@pytest.mark.parametrize(("n", "method"), [(1000, "banded"), (200, "qr"), (300, "qr")])
def test_order_six_at_lam_1e14(n, method):
    y = np.sin(np.arange(n) / 80) + 0.3 * np.random.default_rng(6).standard_normal(n)
    X = None if method == "banded" else np.eye(n)
    solution = cr.tikhonov(X, y, cr.operators.difference(n, 6), lam=1e14).solve()
    # At such a lam the faster dense factorisations are expected to give up.
    assert solution.stats.attempts == ((method,) if X is None else ("cholesky", "svd", method))
    assert_close(solution.w, smooth_to_60_digits(y, 6, 1e14), 1e-7)


def test_an_image_in_c_order_from_operators_and_from_terms():
    image = np.random.default_rng(7).standard_normal((5, 8))
    by_operator = cr.tikhonov(
        None, image.ravel(), cr.operators.gradient(image.shape), lam=2
    ).solve()
    model = cr.ridge(None, image.ravel(), lam=0)
    grid = cp.reshape(model.w, image.shape, order="C")
    by_terms = model.plus(
        *(2 * cp.sum_squares(cp.diff(grid, axis=axis)) for axis in (0, 1))
    ).solve()
    assert_close(by_terms.w, by_operator.w)
    assert by_terms.certificate.basis == "data"


def test_the_nile_has_one_definite_jump(solver):
    y, lam = np.loadtxt(DATA / "nile.csv"), 3000
    solution = cr.generalized_lasso(None, y, cr.operators.difference(100, 1), lam=lam).solve(solver)
    levels = y[:28].mean() - lam / 56, y[28:].mean() + lam / 144
    assert list(solution.support) == [27]  # between 1898 and 1899
    assert_close(solution.w, np.repeat(levels, [28, 72]), 1e-12)


@pytest.mark.parametrize("order", [1, 2])
def test_trend_filtering_ignores_a_large_offset(order):
    y = np.abs(np.arange(500) - 200) / 50 + np.random.default_rng(8).standard_normal(500)
    D = cr.operators.difference(500, order)
    plain, shifted = (cr.generalized_lasso(None, y + c, D, lam=200).solve() for c in (0, 1e6))
    assert_close(shifted.w - 1e6, plain.w, 1e-5)
    assert list(shifted.support) == list(plain.support)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csc_array])
def test_large_offsets_with_an_intercept(base, solver, layout):
    X, y = base
    expected = lasso_on_first_three(X - X.mean(axis=0), y - y.mean(), 10)
    solution = cr.lasso(layout(X + 1e5), y + 1e7, lam=10, intercept=True).solve(solver)
    assert_close(solution.w, expected)


@pytest.mark.parametrize("builder", [cr.lasso, cr.ridge])
@pytest.mark.parametrize("level", [{"lam": 1}, {"lam": 0}, {"t": 1}, {"t": 0}, {"residual": 100}])
def test_nothing_to_fit(base, builder, level):
    X, y = base
    for model in (
        builder(X, 0 * y, **level),
        builder(0 * X, y, **level),
        builder(X, 0 * y + 0.1, intercept=True, **level),
        builder(0 * X + 0.1, y, intercept=True, **level),
        builder(X[:1], y[:1], intercept=True, **level),
    ):
        assert np.abs(model.solve().w).max() < 1e-15


@pytest.mark.parametrize(("n", "order", "lam"), [(3000, 3, 1e6), (1000, 4, 1e6), (20_000, 2, 1e7)])
def test_trend_filtering_with_a_large_lam(n, order, lam):
    x = np.linspace(0, 1, n)
    y = np.sin(6 * x) + 2 * x + 0.3 * np.random.default_rng(0).standard_normal(n)
    solution = cr.generalized_lasso(None, y, cr.operators.difference(n, order), lam=lam).solve()
    assert answered(solution) == "banded_active_set"
    # The residual is orthogonal to the polynomials that the penalty does not see.
    assert np.abs((y - solution.w) @ np.vander(x, order)).max() < 1e-5 * n


@pytest.mark.parametrize("offset", [1e7, 1e9])
def test_one_huge_coefficient_does_not_loosen_a_bound(base, offset):
    X, y = np.c_[np.ones(40), base[0], base[0][:, 0]], base[1] + offset
    model = cr.lasso(X, y, lam=1, penalty_weight=np.arange(8) > 0)
    w = model.solve().w.copy()
    w[1], w[7] = w[1] + w[7], 0
    assert model.subject_to(model.w[1] <= w[1] - 0.01).verify(w).verdict == "violated"


@pytest.mark.parametrize("intercept", [False, True])
def test_logistic_lam_max_and_path(base, intercept):
    X, labels = base[0], base[1] > 1
    model = cr.lasso(X, labels, loss="logistic", intercept=intercept)
    centre = labels.mean() if intercept else 0.5
    assert model.lam_max == pytest.approx(np.abs((labels - centre) @ X).max())
    assert not model.path(3).ws[0].any()


@pytest.mark.parametrize("seed", range(6))
def test_constraints_at_an_answer_of_zero(seed):
    X, y = random_problem(seed, (60, 12))
    fused = cr.generalized_lasso(X, y, cr.operators.difference(12, 1))
    fused = fused.subject_to(cp.sum(fused.w) == 0)
    assert not fused.at(lam=1e4).solve().w.any()
    groups = cr.group_lasso(X, y, np.arange(12) // 3).subject_to(lambda w: cp.diff(w) <= 0)
    for model in (fused, groups):
        assert np.abs(model.path(3).ws[0]).max() < 1e-5


@pytest.mark.parametrize("seed", range(6))
def test_the_last_knot_is_the_limit_of_the_path(seed):
    X, y = random_problem(seed, (40, 6))
    model = cr.lasso(np.c_[X, X[:, 3] + X[:, 4], X[:, 0] + X[:, 1]], y)
    path = model.path(knots=True)
    assert model.at(lam=path.lams[-2:].mean()).verify(path.ws[-2:].mean(axis=0), tol=1e-10).ok


@pytest.mark.parametrize("seed", range(10))
def test_least_norm_with_duplicates_in_several_units(seed):
    rng = np.random.default_rng(seed)
    X = (rng.standard_normal((40, 6)) * np.geomspace(1, 1e3, 6))[:, [0, 1, 2, 3, 4, 5, 0, 5]]
    y = rng.standard_normal(40)
    assert_close(cr.ridge(X, y, lam=0).solve().w, np.linalg.pinv(X, 1e-12) @ y, 1e-7)
