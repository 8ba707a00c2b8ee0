"""Every engine on every structure that it claims, against the general route."""

import tracemalloc
from functools import partial

import cvxpy as cp
import numpy as np
import pytest
from helpers import answered, assert_close, clarabel, random_problem
from scipy import sparse
from scipy.special import expit
from sklearn.datasets import load_breast_cancer

import cvxreg as cr
from cvxreg.operators import difference, gradient, incidence

rng = np.random.default_rng(0)
TALL, WIDE = random_problem(1, (120, 20)), random_problem(2, (30, 150))
SPARSE = sparse.csr_array(WIDE[0] * (rng.random((30, 150)) < 0.3)), WIDE[1]
SIGNAL = np.sin(np.arange(120) / 15) + np.arange(120) / 40 + 0.3 * rng.standard_normal(120)
BLUR = sparse.diags_array([0.25, 0.5, 0.25], offsets=[-1, 0, 1], shape=(120, 120))
WEIGHTS, ROWS = rng.integers(0, 3, 120), rng.standard_normal((4, 150))
RING = incidence([(i, (i + 1) % 20) for i in range(20)], 20)
DENSE_D = rng.standard_normal((15, 20))

# name: (model, the methods that may answer)
STRUCTURES = {
    "tall lasso": (cr.lasso(*TALL), "active_set"),
    "wide lasso": (cr.lasso(*WIDE, intercept=True), "active_set"),
    "Fortran order": (cr.lasso(np.asfortranarray(WIDE[0]), WIDE[1]), "active_set"),
    "sparse lasso": (cr.lasso(*SPARSE, intercept=True, standardize=True), "active_set"),
    "identity lasso": (cr.lasso(None, SIGNAL), "active_set"),
    "weights": (cr.lasso(*TALL, sample_weight=WEIGHTS, intercept=True), "active_set"),
    "free columns": (cr.lasso(*WIDE, penalty_weight=np.arange(150) > 2), "active_set"),
    "prior": (cr.lasso(*WIDE, prior=np.full(150, 0.1)), "active_set"),
    "elastic net": (cr.elastic_net(*WIDE, l2=2, intercept=True), "active_set"),
    "sparse elastic net": (cr.elastic_net(*SPARSE, l2=2), "active_set"),
    "non-negative": (cr.lasso(*WIDE).subject_to(lambda w: w >= 0), "active_set"),
    "box": (cr.lasso(*TALL).subject_to(lambda w: [w >= -0.5, w <= 1]), "active_set"),
    "zero sum": (cr.lasso(*WIDE).subject_to(lambda w: cp.sum(w) == 0), "active_set"),
    "sparse zero sum": (
        cr.lasso(*SPARSE, intercept=True).subject_to(lambda w: cp.sum(w) == 0),
        "active_set",
    ),
    "portfolio": (cr.lasso(*TALL).subject_to(lambda w: cp.sum(w) == 1), "active_set"),
    "inequalities": (cr.lasso(*WIDE).subject_to(lambda w: ROWS @ w <= -1), "active_set"),
    "turnover": (cr.lasso(*TALL).plus(lambda w: cp.norm1(w - 0.1)), "active_set"),
    "non-negative Tikhonov": (
        cr.tikhonov(*TALL, difference(20)).subject_to(lambda w: w >= 0),
        "active_set",
    ),
    "dense fused": (cr.generalized_lasso(*TALL, difference(20, 1)), "active_set"),
    "groups": (cr.group_lasso(*WIDE, np.arange(150) % 50, intercept=True), "group_newton"),
    "scaled and free groups": (
        cr.group_lasso(*TALL, np.arange(20) // 5, penalty_weight=[0, 1, 2, 1], standardize=True),
        "group_newton",
    ),
    "sparse groups": (
        cr.group_lasso(*SPARSE, np.arange(150) // 3, prior=np.full(150, 0.1)),
        "group_newton",
    ),
    "tall ridge": (cr.ridge(*TALL, intercept=True), "cholesky svd"),
    "wide ridge": (cr.ridge(*WIDE, intercept=True, penalty_weight=np.arange(150) % 40), "svd"),
    "sparse ridge": (cr.ridge(*SPARSE, intercept=True), "svd"),
    "tall Tikhonov": (
        cr.tikhonov(*TALL, difference(20), prior=np.arange(20) ** 2 / 400),
        "cholesky svd",
    ),
    "wide Tikhonov": (cr.tikhonov(*WIDE, difference(150)), "svd"),
    "dense D": (cr.tikhonov(*TALL, DENSE_D), "cholesky svd"),
    "dependent rows of D": (cr.tikhonov(*TALL, RING), "cholesky svd"),
    "smoothing": (cr.tikhonov(None, SIGNAL, difference(120), sample_weight=WEIGHTS), "banded"),
    "deblurring": (cr.tikhonov(BLUR, SIGNAL, difference(120, 1), intercept=True), "banded"),
    "fused": (
        cr.generalized_lasso(None, SIGNAL, difference(120, 1), sample_weight=WEIGHTS + 1),
        "fused",
    ),
    "trend": (cr.generalized_lasso(None, SIGNAL, difference(120, 2)), "banded_active_set"),
    "trend with gaps": (
        cr.generalized_lasso(None, SIGNAL, difference(120, 3), sample_weight=WEIGHTS + 0.5),
        "banded_active_set",
    ),
    "monotone": (
        cr.tikhonov(None, SIGNAL, difference(120)).subject_to(lambda w: cp.diff(w) >= 0),
        "banded_active_set",
    ),
    "non-negative deblurring": (
        cr.tikhonov(BLUR, SIGNAL - 1, difference(120)).subject_to(lambda w: w >= 0),
        "banded_active_set",
    ),
}

# name: (builder, data, the methods that may take the steps)
SMOOTH_LOSSES = {
    "lasso": (partial(cr.lasso, intercept=True), WIDE, "active_set"),
    "sparse lasso": (cr.lasso, SPARSE, "active_set"),
    "weights": (partial(cr.elastic_net, l2=1, sample_weight=WEIGHTS), TALL, "active_set"),
    "zero sum": (
        lambda *data, **options: cr.lasso(*data, **options).subject_to(lambda w: cp.sum(w) == 0),
        TALL,
        "active_set",
    ),
    "ridge": (partial(cr.ridge, intercept=True), TALL, "cholesky svd"),
    "groups": (partial(cr.group_lasso, groups=np.arange(150) // 3), WIDE, "group_newton"),
    "smoothing": (partial(cr.tikhonov, D=difference(120)), (None, SIGNAL), "banded"),
    "fused": (partial(cr.generalized_lasso, D=difference(120, 1)), (None, SIGNAL), "fused"),
}

# Working sets grow geometrically, and a factorisation leaves only a step or two of refinement.
MOST_STEPS = {
    "active_set": 12,
    "group_newton": 40,
    "cholesky": 3,
    "svd": 4,
    "banded": 4,
    "fused": 2,
    "banded_active_set": 40,
}

LONG, BROAD = random_problem(4, (700, 30)), random_problem(5, (50, 420))
POLYHEDRAL = {
    "quantile": cr.lasso(*LONG, loss="quantile", tau=0.3, intercept=True),
    "working set": cr.elastic_net(*BROAD, l2=1, loss="quantile"),
    "constrained": cr.generalized_lasso(
        *LONG, difference(30, 1), loss="quantile", sample_weight=np.arange(700) % 3
    ).subject_to(lambda w: [cp.sum(w) == 1, w >= -0.5, w[:3] <= 1]),
}


@pytest.mark.parametrize("form", ["lam", "t", "residual"])
@pytest.mark.parametrize("name", STRUCTURES)
def test_engine_agrees_with_the_general_route(name, form):
    model, methods = STRUCTURES[name]
    model = model.at(lam=3.0)
    if form != "lam":
        first = model.solve()
        loss = model.plain().values(first.w, first.intercept)["loss"]
        model = model.at(t=0.9 * first.t) if form == "t" else model.at(residual=1.02 * loss**0.5)
    engine, general = model.solve(), model.solve("CLARABEL")
    assert answered(engine) in methods.split()
    assert answered(general) == "CLARABEL"
    # The other forms solve at several levels, each from the last.
    assert engine.stats.iterations <= MOST_STEPS[engine.method] * (1 if form == "lam" else 12)
    assert engine.objective == pytest.approx(clarabel(model.problem), rel=1e-6)
    assert engine.lam == pytest.approx(general.lam, rel=1e-6)
    assert_close(engine.w, general.w, 1e-7)


@pytest.mark.parametrize("form", ["lam", "t"])
@pytest.mark.parametrize("loss", ["huber", "logistic"])
@pytest.mark.parametrize("name", SMOOTH_LOSSES)
def test_newton_hands_each_step_to_the_engine_of_the_squared_loss(name, loss, form):
    build, (X, y), methods = SMOOTH_LOSSES[name]
    model = build(X, y > np.median(y) if loss == "logistic" else y, lam=1.0, loss=loss)
    if form == "t":
        model = model.at(t=0.8 * model.solve().t)
    engine, general = model.solve(), model.solve("CLARABEL")
    assert answered(engine) in [f"newton, {method}" for method in methods.split()]
    assert engine.stats.iterations <= (80 if form == "lam" else 500)
    assert engine.objective == pytest.approx(clarabel(model.problem), rel=1e-6)
    assert_close(engine.w, general.w, 1e-6)


@pytest.mark.parametrize("form", ["lam", "t"])
@pytest.mark.parametrize("name", POLYHEDRAL)
def test_the_interior_point_method_agrees_with_cvxpy(name, form):
    model = POLYHEDRAL[name].at(lam=10.0)
    if form == "t":
        model = model.at(t=0.9 * model.solve().t)
    solution = model.solve()
    assert answered(solution) == "interior_point"
    assert solution.objective == pytest.approx(clarabel(model.problem), rel=1e-7)


def test_wide_tikhonov_is_stationary_in_directions_that_the_data_do_not_see():
    (X, y), D = random_problem(4, (60, 6000)), difference(6000)
    solution = cr.tikhonov(X, y, D, lam=100).solve()
    assert answered(solution) == "svd"
    assert_close(100 * (D.T @ (D @ solution.w)), X.T @ (y - X @ solution.w), 1e-7)


def test_a_wide_fused_lasso_needs_no_square_matrix():
    X, y = random_problem(6, (20, 4000))
    tracemalloc.start()
    solution = cr.generalized_lasso(X, y, difference(4000, 1), lam=30).solve()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    # The dual of the differences is the running sum of the gradient.
    duals = np.cumsum(2 * X.T @ (X @ solution.w - y))
    assert_close(duals[solution.support], 30 * np.sign(np.diff(solution.w))[solution.support], 1e-7)
    assert np.abs(duals).max() <= 30 * (1 + 1e-7)
    assert peak < 40e6  # the square would be 128 MB


@pytest.mark.parametrize("share", [0.999, 1.001, 1.2])
def test_a_zero_sum_stays_with_its_engine_around_lam_max(share):
    pulls = 2 * WIDE[0].T @ WIDE[1]
    model = STRUCTURES["zero sum"][0]
    assert model.lam_max == pytest.approx(np.ptp(pulls) / 2, rel=1e-9)
    solution = model.at(lam=share * np.ptp(pulls) / 2).solve()
    assert (answered(solution), len(solution.support)) == ("active_set", 2 if share < 1 else 0)


def test_the_fused_lasso_skips_rows_without_weight():
    D, seen = difference(120, 1), WEIGHTS > 0
    gaps = cr.generalized_lasso(None, SIGNAL, D, sample_weight=WEIGHTS, lam=1).solve()
    D = difference(seen.sum(), 1)
    closed = cr.generalized_lasso(None, SIGNAL[seen], D, sample_weight=WEIGHTS[seen], lam=1).solve()
    assert answered(gaps) == "fused"
    assert_close(gaps.w[seen], closed.w)


@pytest.mark.parametrize("name", STRUCTURES)
def test_path_agrees_with_single_solves(name):
    model = STRUCTURES[name][0]
    path = model.path(25)
    assert len(path) == len(path.certificates) == 25
    assert answered(path) in STRUCTURES[name][1].split()
    assert path.stats.iterations <= 26 * MOST_STEPS[path.methods[0]]
    assert (np.diff(path.lams) < 0).all()
    assert all(certificate.ok for certificate in path.certificates)
    for i in (0, 7, 24):
        solution = model.at(lam=path.lams[i]).solve()
        assert path.certificates[i].objective == pytest.approx(solution.objective, rel=2e-9)
        assert model.at(lam=path.lams[i]).verify(path.ws[i], path.intercepts[i]).ok


@pytest.mark.parametrize("name", STRUCTURES)
def test_lam_max_is_the_least_lam_with_no_penalty(name):
    model = STRUCTURES[name][0]
    lam_max = model.lam_max
    if lam_max == np.inf:
        assert model.at(lam=1e4).solve().t > 0
    else:
        below, above = (model.at(lam=lam_max * factor).solve().t for factor in (0.999, 1.000001))
        assert above < 1e-6 * below


@pytest.mark.parametrize("name", ["wide lasso", "free columns", "elastic net", "box", "prior"])
def test_the_path_is_linear_between_knots(name):
    model = STRUCTURES[name][0]
    knots = model.path(knots=True)
    middles = model.path((knots.lams[1:] + knots.lams[:-1]) / 2)
    assert_close(middles.ws, (knots.ws[1:] + knots.ws[:-1]) / 2)


@pytest.mark.parametrize("form", ["lam", "t"])
def test_thousands_of_non_zeros_in_sparse_data_stay_sparse(form):
    X = sparse.random_array((4000, 12_000), density=2e-3, rng=1, data_sampler=rng.standard_normal)
    y = np.random.default_rng(1).standard_normal(4000) + 5
    model = cr.lasso(X, y, intercept=True, **({"lam": 3} if form == "lam" else {"t": 500}))
    model.solve()
    tracemalloc.start()
    solution = model.solve()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    pull = 2 * X.T @ (y - solution.predict(X))
    assert (answered(solution), len(solution.support) > 1500) == ("active_set", True)
    assert_close(pull[solution.support], solution.lam * np.sign(solution.w[solution.support]))
    assert np.abs(pull).max() <= solution.lam * (1 + 1e-8)
    assert peak < 30e6  # dense, X alone would be 384 MB


@pytest.mark.parametrize(("lam", "method"), [(5, "conjugate_gradients"), (1e4, "sparse_lu")])
def test_a_large_image(lam, method):
    image, D = np.random.default_rng(2).random(256 * 256), gradient((256, 256))
    D = D.T @ D  # the Laplacian
    solution = cr.tikhonov(None, image, D, lam=lam).solve()
    assert solution.stats.attempts == tuple(dict.fromkeys(["conjugate_gradients", method]))
    assert_close(solution.w + lam * (D.T @ (D @ solution.w)), image)


def test_total_variation_on_an_image_has_flat_regions():
    image = np.repeat([[0.0] * 6 + [1.0] * 6], 10, axis=0)
    solution = cr.generalized_lasso(None, image.ravel(), gradient(image.shape), lam=1.2).solve()
    assert_close(solution.w, 0.1 + 0.8 * image.ravel(), 1e-12)
    assert len(solution.support) == 10


def test_groups_are_shrunk_and_dropped_whole():
    y, groups = [3.0, 4.0, 0.3, 0.4, 2.0], ["b", "b", "c", "c", "a"]
    solution = cr.group_lasso(None, y, groups, lam=2, penalty_weight=[0.5, 1, 1]).solve()
    assert_close(solution.w, [2.4, 3.2, 0, 0, 1.5], 1e-12)
    assert list(solution.support) == [0, 1, 4]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"loss": "quantile", "tau": 0.5}, 2.0),
        ({"loss": "quantile", "tau": 0.7}, 3.0),
        ({"loss": "huber", "delta": 10}, 4.0),  # (0 + 1 + 2 + 3 + delta) / 4
    ],
)
def test_robust_losses_locate_as_their_formulas_say(options, expected):
    solution = cr.ridge(np.ones((5, 1)), [0, 1, 2, 3, 100], lam=0, **options).solve()
    assert solution.w == pytest.approx([expected], rel=1e-12)
    assert solution.certificate.basis == "data"


@pytest.mark.parametrize("loss", ["squared", "huber", "logistic"])
def test_the_working_set_finds_every_group(loss):
    X, y = random_problem(3, (40, 450))
    model = cr.group_lasso(X, y > 0, np.arange(450) // 3, lam=1.5, loss=loss).subject_to(
        lambda w: w >= 0
    )
    assert model.solve().objective == pytest.approx(clarabel(model.problem), rel=1e-7)


@pytest.mark.parametrize("lam", [1, 1e-5])
@pytest.mark.parametrize("build", [cr.lasso, cr.ridge])
def test_newton_proves_a_logistic_fit_that_is_sure_of_most_rows(build, lam):
    X, y = load_breast_cancer(return_X_y=True)
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    solution = build(X, y, lam=lam, loss="logistic", intercept=True).solve()
    assert answered(solution).startswith("newton")
    pull = X.T @ (y - expit(X @ solution.w + solution.intercept)) / lam
    slopes = np.sign(solution.w) if build is cr.lasso else 2 * solution.w
    assert_close(pull[solution.support], slopes[solution.support], 1e-4)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_a_free_group_may_hold_columns_that_the_intercept_makes_idle(layout):
    X, y = TALL[0].copy(), TALL[1]
    X[:, 0], X[:, 1] = 0, 1
    options = {"groups": np.arange(20) // 5, "penalty_weight": [0, 1, 1, 1], "intercept": True}
    model = cr.group_lasso(layout(X), y, lam=0.1, sample_weight=WEIGHTS, **options)
    solution = model.solve()
    assert answered(solution) == "group_newton"
    assert solution.objective == pytest.approx(clarabel(model.problem), rel=1e-7)
