"""Each claim of docs/theory.md, numerically; and the operators that it uses."""

import matplotlib.figure
import numpy as np
import pytest
from helpers import assert_close, random_problem
from scipy import ndimage, signal

import cvxreg as cr
from cvxreg import operators

X, y = random_problem(0, (25, 4), "correlated")
COVARIANCE = 0.3 * (np.eye(4) + 0.5)
TANGENTS = np.roll(X, 1, axis=1) - X


@pytest.mark.parametrize(
    ("D", "perturb"),
    [
        (operators.noise(X, 0.25), lambda rng, Z: Z + 0.5 * rng.standard_normal(Z.shape)),
        (
            operators.noise(X, COVARIANCE),
            lambda rng, Z: Z + rng.multivariate_normal(np.zeros(4), COVARIANCE, Z.shape[:2]),
        ),
        (operators.dropout(X, 0.2), lambda rng, Z: Z * (rng.random(Z.shape) > 0.2) / 0.8),
        (
            operators.invariance(TANGENTS, 0.7),
            lambda rng, Z: Z + 0.7 * rng.standard_normal((*Z.shape[:2], 1)) * TANGENTS,
        ),
    ],
    ids=["white noise", "correlated noise", "dropout", "invariance"],
)
def test_training_on_perturbed_inputs_is_tikhonov(D, perturb):
    copies = perturb(np.random.default_rng(0), np.tile(X, (40_000, 1, 1))).reshape(-1, 4)
    trained = np.linalg.lstsq(copies, np.tile(y, 40_000))[0]
    assert_close(cr.tikhonov(X, y, D, lam=1).solve().w, trained, 0.01)
    assert np.abs(cr.tikhonov(X, y, D, lam=2).solve().w - trained).max() > 0.05


def test_landweber_filters_the_spectrum_much_as_ridge_does():
    X, y = random_problem(1, (60, 30), "correlated")
    left, sizes, right = np.linalg.svd(X, full_matrices=False)
    model = cr.ridge(X, y)
    steps = model.early_stopping("landweber", 300)
    assert_close(
        steps.ws[-1], ((1 - (1 - (sizes / sizes[0]) ** 2) ** 300) / sizes * (y @ left)) @ right
    )
    ridge = model.path(steps.lams).ws
    # The filters 1 − exp(−x) and x/(1 + x) differ by at most 30%; the first steps are coarser.
    assert (np.linalg.norm(steps.ws - ridge, axis=1) < 0.35 * np.linalg.norm(ridge, axis=1))[
        10:
    ].all()


def test_conjugate_gradients_minimise_over_krylov_spaces():
    steps = cr.ridge(X, y).early_stopping("cg", 50)
    basis = np.array([X.T @ y, X.T @ X @ X.T @ y])
    mix = np.linalg.lstsq(X @ basis.T, y)[0]
    assert_close(steps.ws[1], mix @ basis)
    assert steps.lams[1] == pytest.approx(1 / mix[0])
    assert_close(steps.ws[-1], np.linalg.lstsq(X, y)[0])


def test_fishers_discriminant_is_a_regression_on_class_codes():
    rng = np.random.default_rng(0)
    codes = np.repeat([1.0, -1.0], 6)
    objects = rng.standard_normal((12, 30)) + 0.5 * codes[:, None]
    first, second = objects[:6], objects[6:]
    scatter = 5 * (np.cov(first.T) + np.cov(second.T))
    fisher = np.linalg.solve(scatter + 3 * np.eye(30), first.mean(axis=0) - second.mean(axis=0))
    w = cr.ridge(objects, codes, lam=3, intercept=True).solve().w
    assert_close(w / np.linalg.norm(w), fisher / np.linalg.norm(fisher))


def test_lam_trades_the_data_against_the_prior():
    model = cr.ridge(X, y, prior=np.arange(4))
    assert_close(model.at(lam=1e-10).solve().w, np.linalg.lstsq(X, y)[0])
    assert_close(model.at(lam=1e12).solve().w, np.arange(4))


def test_stability_of_ridge_in_terms_of_singular_values():
    sizes, report = np.linalg.svd(X, compute_uv=False), cr.ridge(X, y, lam=5).well_posedness()
    assert (report.exists, report.unique, report.null_vector) == (True, True, None)
    assert (report.raw_condition, report.raw_amplification) == pytest.approx(
        (sizes[0] / sizes[-1], 1 / sizes[-1])
    )
    assert report.condition == pytest.approx(np.sqrt((sizes[0] ** 2 + 5) / (sizes[-1] ** 2 + 5)))
    assert report.amplification == pytest.approx((sizes / (sizes**2 + 5)).max())
    assert_close(report.picard(matplotlib.figure.Figure().subplots()).lines[0].get_ydata(), sizes)


def test_a_shared_null_vector_breaks_uniqueness():
    blind = X - X.mean(axis=1, keepdims=True)
    report = cr.tikhonov(blind, y, operators.difference(4, 1), lam=1).well_posedness()
    assert (report.unique, report.amplification) == (False, np.inf)
    assert_close(report.null_vector, np.ones(4))
    assert cr.ridge(blind, y, lam=1).well_posedness().unique


def test_the_lasso_is_unique_or_not_at_its_solution():
    assert cr.lasso(*random_problem(0, (10, 40)), lam=1).well_posedness().unique
    twins = cr.lasso(np.c_[X, X[:, 0]], y, lam=5)
    assert_close(np.abs(twins.well_posedness().null_vector), [1, 0, 0, 0, 1])
    assert twins.at(lam=1e4).well_posedness().unique
    assert twins.subject_to(twins.w[4] == 0).well_posedness().unique
    assert not twins.subject_to(twins.w >= 1, twins.w[0] <= 0).well_posedness().exists


@pytest.mark.parametrize("mode", ["valid", "same", "full"])
@pytest.mark.parametrize(
    ("shape", "kernel"), [((9,), [1, 1, -1, -1]), ((5, 6), [[1, 0, 2], [3, -1, 4]])]
)
def test_convolution_is_scipys(shape, kernel, mode):
    a = np.random.default_rng(0).random(shape)
    assert_close(
        operators.convolution(kernel, shape, mode) @ a.ravel(),
        signal.convolve(a, kernel, mode).ravel(),
    )


def test_derivatives_laplacians_and_stacks():
    x = np.sort(np.random.default_rng(0).random(400))
    assert_close(operators.derivative(x[::20], 3) @ x[::20] ** 3, np.full(17, 6.0))
    assert np.sum((operators.derivative(x, 2, integral=True) @ x**3) ** 2) == pytest.approx(
        12, rel=0.03
    )
    a = x[:60].reshape(3, 4, 5) ** 2
    assert_close(operators.laplacian(a.shape) @ a.ravel(), ndimage.laplace(a).ravel())
    D = operators.stack([np.eye(400), operators.difference(400, 1)], [2, 3])
    assert np.sum((D @ x) ** 2) == pytest.approx(2 * x @ x + 3 * np.sum(np.diff(x) ** 2))
