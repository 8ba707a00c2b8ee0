import joblib
import matplotlib.figure
import mpmath
import numpy as np
import pytest
from helpers import assert_close, random_problem
from scipy import sparse, stats
from sklearn import linear_model, model_selection

import cvxreg as cr
from cvxreg.operators import difference

X, y = random_problem(0, (60, 6), "correlated")
v, LAMS = 1 + np.arange(60) % 3, [30.0, 3.0, 0.3]
WIDE = random_problem(1, (20, 50))
t = np.linspace(0, 1, 80)
SIGNAL = np.sin(7 * t) + 0.2 * np.random.default_rng(0).standard_normal(80)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("builder", [cr.lasso, cr.ridge])
@pytest.mark.parametrize(
    "splitter",
    [
        model_selection.KFold(4),
        model_selection.TimeSeriesSplit(3),
        model_selection.ShuffleSplit(1, random_state=0),
    ],
    ids=str,
)
def test_cv_is_what_refitting_by_hand_gives(splitter, builder, intercept, layout):
    def model(rows):
        built = builder(
            layout(X[rows] + 2),
            y[rows],
            sample_weight=v[rows],
            standardize=True,
            intercept=intercept,
        )
        return built.subject_to(built.w >= -0.3)

    total, weight = np.zeros(3), 0
    for train, test in splitter.split(X):
        fits = [model(train).at(lam=lam * v[train].sum() / v.sum()).solve() for lam in LAMS]
        total += [v[test] @ (fit.predict(X[test] + 2) - y[test]) ** 2 for fit in fits]
        weight += v[test].sum()
    whole = model(slice(None))
    selection = whole.select("cv", folds=splitter, lams=LAMS, n_jobs=2)
    assert_close(selection.scores, total / weight)
    assert whole.w.value is None
    assert_close(selection.solution.w, whole.at(lam=LAMS[np.argmin(total)]).solve().w)


def test_cv_matches_lasso_cv_and_the_one_se_rule_is_simpler():
    model, folds = cr.lasso(X, y, intercept=True), model_selection.KFold(5)
    best, simple = model.select(folds=folds), model.select(folds=folds, one_se=True)
    theirs = linear_model.LassoCV(alphas=best.lams / 120, cv=folds, tol=1e-12, max_iter=10**5).fit(
        X, y
    )
    assert_close(best.scores, theirs.mse_path_.mean(axis=1), 1e-7)
    assert best.lam == pytest.approx(120 * theirs.alpha_)
    within = best.scores <= best.scores.min() + best.errors[best.scores.argmin()]
    assert simple.lam == best.lams[within].max() > best.lam
    assert simple.dof == len(simple.solution.support) + 1


def test_groups_stay_together():
    groups, model = np.arange(60) // 20, cr.ridge(X, y)
    by_splitter = model.select(folds=model_selection.GroupKFold(3), groups=groups, lams=LAMS)
    assert_close(model.select(folds=3, groups=groups, lams=LAMS).scores, by_splitter.scores)


@pytest.mark.parametrize(
    "model",
    [
        cr.lasso(X, y > 0, loss="logistic", intercept=True),
        cr.group_lasso(X, y, [0, 0, 1, 1, 2, 2], loss="huber", standardize=True),
        cr.elastic_net(*WIDE, l2=1, standardize=True),
        cr.generalized_lasso(None, SIGNAL, difference(80)),
        cr.smoothing_spline(t, SIGNAL),
    ],
)
def test_cv_takes_every_model(model):
    selection = model.select(folds=3, lams=[1e4, 1])
    assert (selection.lam, selection.at_end, selection.solution.certificate.ok) == (1, True, True)
    assert "end of the range" in repr(selection)


@pytest.mark.parametrize(
    ("A", "b", "D", "options"),
    [
        (X, y, np.eye(6), {"intercept": True, "sample_weight": v}),
        (*WIDE, np.eye(50), {"intercept": True}),
        (*WIDE, difference(50).toarray(), {"prior": np.arange(50) ** 2 / 2500}),
        (None, SIGNAL, difference(80).toarray(), {"sample_weight": 1 + np.arange(80) % 2}),
    ],
)
def test_criteria_match_the_explicit_hat_matrix(A, b, D, options):
    model, n = cr.tikhonov(A, b, D, **options), len(b)
    A, weights = np.eye(n) if A is None else A, options.get("sample_weight", np.ones(n))
    b = b - A @ options.get("prior", np.zeros(A.shape[1]))
    if options.get("intercept"):
        A, D = np.c_[A, np.ones(n)], np.c_[D, np.zeros(len(D))]
    expected = []
    for lam in LAMS:
        hat = A @ np.linalg.solve(A.T * weights @ A + lam * D.T @ D, A.T * weights)
        residual, dof = b - hat @ b, hat.trace()
        loss, fit = weights @ residual**2, n * np.log(weights @ residual**2 / n)
        held_out = np.average((residual / (1 - hat.diagonal())) ** 2, weights=weights)
        expected.append([held_out, n * loss / (n - dof) ** 2, fit + 2 * dof, fit + np.log(n) * dof])
    for criterion, scores in zip(("loo", "gcv", "aic", "bic"), np.transpose(expected), strict=True):
        assert_close(model.select(criterion, lams=LAMS).scores, scores, 1e-7)


@pytest.mark.parametrize("identity", [None, np.eye(200)])
@pytest.mark.parametrize(("ripple", "rough"), [(0.17, False), (0.4, True)])
def test_gcv_finds_the_global_one_of_two_minima(identity, ripple, rough):
    x = np.linspace(0, 1, 200)
    y = (
        np.sin(4 * x)
        + ripple * np.sin(120 * x)
        + 0.2 * np.random.default_rng(1).standard_normal(200)
    )
    sizes, axes = np.linalg.eigh((difference(200).T @ difference(200)).toarray())
    lams = np.logspace(-3, 9, 3000)[:, None]
    lost = lams * sizes.clip(0) / (1 + lams * sizes.clip(0))
    scores = 200 * ((lost * (y @ axes)) ** 2).sum(axis=1) / lost.sum(axis=1) ** 2
    assert np.sum((scores[1:-1] < scores[:-2]) & (scores[1:-1] < scores[2:])) >= 2
    selection = cr.tikhonov(identity, y, difference(200)).select("gcv")
    assert selection.lam == pytest.approx(lams[scores.argmin(), 0], rel=0.01)
    assert (selection.lam < 100) == rough


def blurred():
    A = np.exp(-(((t[:, None] - t) / 0.08) ** 2))
    return A, A @ np.sin(7 * t) + 0.05 * np.random.default_rng(2).standard_normal(80)


def test_the_corner_has_the_greatest_curvature():
    A, b = blurred()
    left, sizes, _ = np.linalg.svd(A)
    lams = np.logspace(-5, 2, 4000)[:, None]
    x, y = (
        np.log(np.linalg.norm(f / (sizes**2 + lams) * (b @ left), axis=1)) for f in (lams, sizes)
    )
    dx, dy = np.gradient(x), np.gradient(y)
    curvature = (dx * np.gradient(dy) - dy * np.gradient(dx)) / np.hypot(dx, dy) ** 3
    selection = cr.ridge(A, b).select("lcurve")
    assert selection.lam == pytest.approx(lams[curvature.argmax(), 0], rel=0.02)
    ax = matplotlib.figure.Figure().subplots()
    assert selection.plot(ax) is ax


@pytest.mark.parametrize("builder", [cr.ridge, cr.lasso])
def test_the_discrepancy_matches_the_noise(builder):
    A, b = blurred()
    selection = builder(A, b).select("discrepancy", noise=0.06)
    # Tables of χ² give 112.329 as the 99% point for 80 degrees of freedom.
    assert np.linalg.norm(A @ selection.solution.w - b) == pytest.approx(0.06 * 112.329**0.5)
    assert not selection.at_end
    assert builder(A, b).select("discrepancy", noise=100).at_end


def shaw(n):
    """Hansen's model of one-dimensional image restoration: the matrix and the true solution."""
    angles = (np.arange(n) + 0.5) * np.pi / n - np.pi / 2
    cosines, sines = (np.add.outer(f(angles), f(angles)) for f in (np.cos, np.sin))
    truth = 2 * np.exp(-6 * (angles - 0.8) ** 2) + np.exp(-2 * (angles + 0.5) ** 2)
    return np.pi / n * (cosines * np.sinc(sines)) ** 2, truth


@pytest.mark.parametrize("seed", range(12))
def test_the_true_noise_gives_a_usable_fit(seed):
    A, truth = shaw(128)
    noise = 1e-3 * np.linalg.norm(A @ truth) / 128**0.5
    b = A @ truth + noise * np.random.default_rng(seed).standard_normal(128)
    w = cr.ridge(A, b).select("discrepancy", noise=noise).solution.w
    assert np.linalg.norm(w - truth) < 0.2 * np.linalg.norm(truth)


@pytest.mark.parametrize("reduced", [False, True])
def test_the_discrepancy_counts_the_rows_that_have_weight(reduced):
    import dask.array as da

    model = cr.ridge(da.from_array(X, chunks=25) if reduced else X, y, sample_weight=v - 1)
    w = model.select("discrepancy", noise=1.2).solution.w
    assert (v - 1) @ (X @ w - y) ** 2 == pytest.approx(1.2**2 * stats.chi2.ppf(0.99, 40))


def test_the_least_noise_that_is_advised_is_enough():
    with pytest.raises(cr.InputError, match="Pass at least") as caught:
        cr.ridge(X, y).select("discrepancy", noise=0.01)
    advised = float(str(caught.value).split()[-1].rstrip("."))
    least = np.sqrt(np.linalg.lstsq(X, y)[1][0] / stats.chi2.ppf(0.99, 60))
    assert least < advised < 1.002 * least
    assert not cr.ridge(X, y).select("discrepancy", noise=advised).at_end


@pytest.mark.parametrize("backend", ["sequential", "threading", "loky", "multiprocessing"])
def test_cv_under_every_joblib_backend(backend):
    network = cr.regularization_network(t, SIGNAL, kernel="matern", scale=0.3)
    for model in (cr.lasso(X, y).subject_to(lambda w: w >= 0), network):
        # Arrays over max_nbytes reach other processes as read-only memory maps.
        with joblib.parallel_config(backend=backend, max_nbytes=100):
            scores = model.select(folds=3, lams=LAMS, n_jobs=2).scores
        assert_close(scores, model.select(folds=3, lams=LAMS).scores)


def test_bic_for_the_lasso_counts_the_support():
    selection = cr.lasso(X, y).select("bic", lams=LAMS, noise=1)
    fits = [cr.lasso(X, y, lam=lam).solve() for lam in LAMS]
    assert_close(
        selection.scores, [np.sum((X @ f.w - y) ** 2) + np.log(60) * len(f.support) for f in fits]
    )


@pytest.mark.parametrize(
    ("criterion", "options", "words"),
    [
        ("gcv", {}, "does not apply .* cv, discrepancy, aic, bic"),
        ("discrepancy", {}, "noise is missing"),
        ("discrepancy", {"noise": 0.01}, "Pass at least"),
        ("discrepancy", {"noise": 2, "lams": [1]}, "solves for lam"),
        ("aic", {"folds": 3}, "not an option"),
        ("cv", {"folds": 1}, "folds is 1"),
        ("cv", {"folds": [([0], [99])]}, "folds cannot be used"),
        ("best", {}, "unknown"),
    ],
)
def test_refusals(criterion, options, words):
    with pytest.raises(cr.InputError, match=words):
        cr.lasso(X, y).select(criterion, **options)


@pytest.mark.parametrize("criterion", ["cv", "bic"])
def test_the_range_reaches_columns_in_small_units(criterion):
    rng = np.random.default_rng(0)
    mixed, w = rng.standard_normal((500, 3)) * [2e4, 0.02, 1], np.array([1e-4, 100, 1])
    chosen = cr.lasso(mixed, mixed @ w + 0.3 * rng.standard_normal(500)).select(criterion)
    assert chosen.solution.w == pytest.approx(w, rel=0.05)


@pytest.mark.parametrize(
    ("builder", "criterion"), [(cr.ridge, "gcv"), (cr.ridge, "cv"), (cr.lasso, "cv")]
)
def test_the_range_goes_as_deep_as_low_noise_asks(builder, criterion):
    rng = np.random.default_rng(0)
    tall = rng.standard_normal((5000, 8))
    chosen = builder(tall, tall.sum(axis=1) + 1e-4 * rng.standard_normal(5000)).select(criterion)
    assert chosen.scores.min() == pytest.approx(1e-8, rel=0.1)


def test_interpolation_wins_by_no_accident():
    rng = np.random.default_rng(3)
    x = rng.uniform(0, 2, 1000)
    model = cr.smoothing_spline(x, np.tanh(4 * (x - 1)) + 0.2 * rng.standard_normal(1000))
    assert model.select("lcurve").dof < 50
    for criterion in ("loo", "gcv"):
        assert model.select(criterion, lams=[1e-2, 1e-30, 1e-40]).lam == 1e-2


@pytest.mark.parametrize("criterion", ["cv", "loo", "gcv"])
@pytest.mark.parametrize("D", [sparse.eye_array(50), difference(50)], ids=["ridge", "smooth"])
@pytest.mark.parametrize("flaw", ["zero weights", "repeated rows"])
def test_an_offset_in_wide_data_of_low_rank_changes_no_score(flaw, D, criterion):
    (X, y), v = WIDE, np.ones(20)
    if flaw == "zero weights":
        v[::4] = 0
    else:
        X = X[np.arange(20) % 14]
    near, far = (
        cr.tikhonov(X + offset, y, D, intercept=True, sample_weight=v).select(
            criterion, lams=np.geomspace(1e3, 1e-9, 7)
        )
        for offset in (0, 1e4)
    )
    np.testing.assert_allclose(far.scores, near.scores, rtol=1e-4)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("flaw", ["scales", "offset"])
def test_cross_validation_of_wide_smooth_fits_agrees_with_80_digits(flaw, seed):
    rng = np.random.default_rng(seed)
    X, y, prior = rng.standard_normal((24, 20)), rng.standard_normal(24), rng.standard_normal(20)
    X = X * 10 ** rng.uniform(-4, 4, 20) if flaw == "scales" else X + 1e4
    v, D, lams = np.arange(24) % 4, difference(20).toarray(), [1.0, 1e-8, 1e-16]
    model = cr.tikhonov(X, y, D, sample_weight=v, prior=prior)
    scores = model.select("cv", folds=[(np.arange(16), np.arange(16, 24))], lams=lams).scores
    with mpmath.workdps(80):
        A, E = mpmath.matrix(X), mpmath.matrix(D.T @ D)
        target = mpmath.matrix(y) - A * mpmath.matrix(prior)
        pull = A.T * mpmath.diag((1.5 * v * (np.arange(24) < 16)).tolist())
        for lam, score in zip(lams, scores, strict=True):
            misses = A * mpmath.lu_solve(pull * A + lam * E, pull * target) - target
            squares = [float(misses[row]) ** 2 for row in range(16, 24)]
            assert score == pytest.approx(np.average(squares, weights=v[16:]), rel=1e-4)
