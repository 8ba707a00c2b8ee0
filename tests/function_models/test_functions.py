"""Smoothing splines and regularization networks."""

import cvxpy as cp
import mpmath
import numpy as np
import pytest
from helpers import answered, assert_close, clarabel, reference
from scipy.integrate import simpson
from scipy.interpolate import RBFInterpolator, make_smoothing_spline
from sklearn.gaussian_process import kernels

import cvxreg as cr

MCYCLE, OZONE = reference("mcycle_scipy_mgcv"), reference("ozone_fields")
rng = np.random.default_rng(0)
x = np.append(rng.uniform(0, 3, 28), [1.0, 1.0])
y = np.sin(2 * x) + 0.2 * rng.standard_normal(30)
MODELS = {
    "linear": cr.smoothing_spline(x, y, 1),
    "cubic": cr.smoothing_spline(x, y),
    "quintic": cr.smoothing_spline(x, y, 3),
    "tension": cr.smoothing_spline(x, y, {1: 3, 2: 0.5}),
    "gaussian": cr.regularization_network(x, y, scale=0.5),
    "matern": cr.regularization_network(x, y, "matern", nu=2.5),
    "thin plate": cr.smoothing_spline(np.c_[x, np.cos(5 * x)], y),
}


@pytest.mark.parametrize("fit", MCYCLE["fits"], ids=lambda fit: fit["lam"])
def test_mcycle_with_its_ties_in_any_order(fit):
    times, accel = np.random.default_rng(1).permutation(MCYCLE["rows"]).T
    model = cr.smoothing_spline(times, accel, lam=fit["lam"])
    solution, selection = model.solve(), model.select("gcv", lams=[fit["lam"]])
    assert (model.nodes == np.unique(times)).all()
    assert_close(solution.w, fit["fitted_at_unique_x"])
    assert_close(solution.predict(MCYCLE["x_new"]), fit["pred"])
    assert (solution.t, selection.dof, *selection.scores) == pytest.approx(
        (fit["penalty"], fit["edf"], fit["gcv"]), rel=1e-7
    )


@pytest.mark.parametrize("unit", [1e-3, 1, 1e5])
def test_gcv_over_all_rows_in_any_units(unit):
    times, accel = np.transpose(MCYCLE["rows"])
    selection = cr.smoothing_spline(unit * times, accel).select("gcv")
    assert selection.lam / unit**3 == pytest.approx(MCYCLE["gcv_lam"], rel=1e-4)
    best = min(MCYCLE["fits"], key=lambda fit: fit["gcv"])
    assert_close(selection.solution.w, best["fitted_at_unique_x"], 1e-4)


@pytest.mark.parametrize("fit", OZONE["fits"], ids=lambda fit: fit["lam"])
def test_thin_plates_match_fields(fit):
    rows = np.array(OZONE["rows"])
    model = cr.smoothing_spline(rows[:, :2], rows[:, 2], lam=fit["lam"])
    solution = model.solve()
    assert_close(solution.predict(rows[:, :2]), fit["fitted"])
    assert_close(solution.predict(OZONE["x_new"]), fit["pred"])
    assert solution.t == pytest.approx(fit["bending_energy"], rel=1e-7)
    assert model.select("gcv", lams=[fit["lam"]]).dof == pytest.approx(fit["edf"], rel=1e-7)
    assert model.select("gcv").lam == pytest.approx(OZONE["gcv_lam"], rel=1e-4)


def test_thin_plates_in_three_dimensions_match_scipy():
    points, new = rng.random((30, 3)), rng.random((5, 3))
    theirs = RBFInterpolator(points, y, kernel="linear", degree=1, smoothing=8 * np.pi * 0.01)
    assert_close(cr.smoothing_spline(points, y, lam=0.01).solve().predict(new), theirs(new))


@pytest.mark.parametrize(
    ("model", "kernel"),
    [
        (MODELS["gaussian"], kernels.RBF(0.5)),
        (cr.regularization_network(x, y, "matern", nu=2.5, scale=2), kernels.Matern(2, nu=2.5)),
        # (1 − d²/dx²)²/4 has the Green's function (1 + r)·exp(−r).
        (cr.smoothing_spline(x, y, {0: 0.25, 1: 0.5, 2: 0.25}), kernels.Matern(3**0.5, nu=1.5)),
    ],
)
def test_sums_of_greens_functions(model, kernel):
    new, strengths = (
        np.linspace(-1, 4, 23),
        np.linalg.solve(kernel(x[:, None]) + 0.1 * np.eye(30), y),
    )
    assert_close(
        model.at(lam=0.1).solve().predict(new), kernel(new[:, None], x[:, None]) @ strengths, 1e-7
    )


@pytest.mark.parametrize(
    ("name", "orders"), [("cubic", {2: 1}), ("quintic", {3: 1}), ("tension", {1: 3, 2: 0.5})]
)
def test_the_gateaux_differential_vanishes_at_the_solution_and_not_beside_it(name, orders):
    grid, h = np.linspace(-4, 7, 110_001), np.polynomial.Chebyshev.basis(5, [0, 3]) / 50

    def differential(F):
        bending = sum(a * F.predict(grid, j) * h.deriv(j)(grid) for j, a in orders.items())
        return -(y - F.predict(x)) @ h(x) + 0.05 * simpson(bending, x=grid)

    if name == "tension":  # its tails reach far, so the direction has to be tame there
        h = np.polynomial.Polynomial([0, 0, 0.1])
        grid = np.linspace(-12, 15, 110_001)
    at, beside = (differential(MODELS[name].at(lam=lam).solve()) for lam in (0.05, 0.1))
    assert abs(at) < 1e-4 * abs(beside)


@pytest.mark.parametrize("name", list(MODELS)[1:-1])
def test_derivatives_match_differences(name):
    F, new = MODELS[name].at(lam=0.05).solve(), np.linspace(-0.7, 3.7, 12)
    for order in (1, 2):
        slopes = (F.predict(new + 1e-5, order - 1) - F.predict(new - 1e-5, order - 1)) / 2e-5
        assert_close(F.predict(new, order), slopes, 1e-5)


@pytest.mark.parametrize("name", MODELS)
def test_they_are_ordinary_models(name):
    free = MODELS[name].at(lam=0.05)
    solution = free.solve()
    assert_close(solution.predict(free.nodes), solution.w, 1e-7)
    assert_close(free.at(t=solution.t).solve().w, solution.w, 1e-7)
    assert_close(free.path([1, 0.05]).ws[1], solution.w)
    assert free.verify(solution.w).ok
    assert not free.verify(solution.w + 1e-2 * np.cos(np.arange(len(solution.w)))).ok
    assert free.verify(free.at(lam=0.1).solve().w).implied_lam == 0.1
    for constraint in (cp.diff(free.w) <= 0, free.w >= -0.5, cp.norm2(free.w) <= 2):
        model = free.subject_to(constraint)
        held = model.solve()
        assert np.max(constraint.violation()) < 1e-9
        assert held.objective > 1.01 * solution.objective
        assert held.objective == pytest.approx(clarabel(model.problem), rel=1e-5)


def test_many_uneven_points_and_a_monotone_fit():
    x = np.random.default_rng(2).random(20_000)
    y = x + 0.1 * np.sin(12 * x) + 0.1 * np.random.default_rng(3).standard_normal(20_000)
    model = cr.smoothing_spline(x, y)
    selection = model.select("gcv")
    assert (answered(selection.solution), selection.at_end) == ("spline", False)
    assert np.abs(selection.solution.predict(x) - x - 0.1 * np.sin(12 * x)).max() < 0.02
    rising = model.at(lam=selection.lam).subject_to(cp.diff(model.w) >= 0).solve()
    assert answered(rising) == "spline_interior_point"
    assert np.diff(rising.w).min() > -1e-12


def by_greens_functions(x, y, order, lam):
    """F at x, with 80 digits: Σ cᵢ·G(· − xᵢ) plus a polynomial to which c is orthogonal."""
    with mpmath.workdps(80):
        n, power, x = len(x), 2 * order - 1, [mpmath.mpf(value) for value in x]
        system = mpmath.zeros(n + order)
        for i in range(n):
            for j in range(n):
                system[i, j] = (
                    (-1) ** order * abs(x[i] - x[j]) ** power / mpmath.factorial(power) / 2
                )
            system[i, i] = lam
            for j in range(order):
                system[i, n + j] = system[n + j, i] = x[i] ** j
        c = mpmath.lu_solve(system, [*y, *[0] * order])
        return np.array([float(y[i] - lam * c[i]) for i in range(n)])


@pytest.mark.parametrize("order", [1, 2, 4, 6])
@pytest.mark.parametrize("width", [0.03, 3])
def test_nodes_that_all_but_coincide(order, width):
    near, lam = np.append(x[:20], x[:10] + 1e-11), 10 * width ** (2 * order)
    solution = cr.smoothing_spline(near, y, order, lam=lam).solve()
    assert_close(solution.predict(near), by_greens_functions(near, y, order, lam))


@pytest.mark.parametrize("order", [2, 4, {1: 3, 2: 0.5}], ids=str)
def test_an_offset_in_y_moves_the_fit_and_its_bounds(order):
    rng = np.random.default_rng(4)
    x = rng.random(5000)
    y = np.round(np.sin(6 * x) + 0.2 * rng.standard_normal(5000), 3)
    fits = []
    for offset in (0, 1e8):
        model = cr.smoothing_spline(x, y + offset, order, lam=1e-5)
        capped = model.subject_to(model.w <= offset + 0.5).solve()
        assert capped.w.max() == offset + 0.5
        fits.append(np.array([model.solve().predict(x), capped.w]) - offset)
    assert_close(*fits, 1e-7)


@pytest.mark.parametrize("order", [1, 2, 3, {0: 1, 2: 0.1}], ids=str)
def test_several_constraints_beside_rows_of_no_weight(order):
    model = cr.smoothing_spline(x, y, order, lam=0.01, sample_weight=np.arange(30) % 4)
    w, gaps = model.w, np.diff(model.nodes)
    for constraints in (
        [w[0] == 0, w[9] == w[10]],
        [cp.diff(w) <= 0, w[3] == 0.25, w >= -0.5],
        [cp.diff(cp.diff(w) / gaps) <= 0],
    ):
        held = model.subject_to(constraints)
        solution = held.solve()
        assert answered(solution) == "spline_interior_point"
        assert solution.objective == pytest.approx(held.problem.solve("CLARABEL"), rel=1e-6)
    with pytest.raises(cr.InfeasibleError):
        model.subject_to(cp.diff(w) <= 0, w[-1] >= w[0] + 1).solve()


def test_scipys_spline_is_judged_without_its_rounding():
    rng = np.random.default_rng(5)
    x = np.linspace(0, 1, 3000)
    y = np.sin(6 * x) + 0.2 * rng.standard_normal(3000)
    model = cr.smoothing_spline(x, y, lam=1e-4)
    assert model.verify(make_smoothing_spline(x, y, lam=1e-4)(x)).ok
    assert model.verify(make_smoothing_spline(x, y, lam=2e-4)(x)).verdict == "suboptimal"


@pytest.mark.parametrize(
    ("build", "words"),
    [
        (
            lambda: cr.regularization_network(np.arange(10**5), np.ones(10**5)),
            "would need about 640 GB",
        ),
        (lambda: cr.smoothing_spline(np.c_[x, x], y), "lie on a line"),
        (lambda: cr.smoothing_spline([1, 1], [1, 2]), "1 distinct"),
        (lambda: cr.smoothing_spline(x, y[1:]), "y has 29 rows"),
        (lambda: cr.smoothing_spline(x, y, 0), "highest order"),
        (lambda: cr.regularization_network(x, y, "cosine"), "unknown"),
        (lambda: MODELS["thin plate"].at(lam=1).solve().predict(x), "coordinates"),
    ],
)
def test_bad_input(build, words):
    with pytest.raises(cr.InputError, match=words):
        build()


@pytest.mark.parametrize(("order", "n"), [(2, 1000), (3, 1000), (4, 1000)])
@pytest.mark.parametrize("seed", range(3))
def test_degrees_of_freedom_fall_to_the_order(order, n, seed):
    rng = np.random.default_rng(seed)
    x = rng.random(n)
    model = cr.smoothing_spline(x, np.sin(6 * x) + 0.2 * rng.standard_normal(n), order)
    dofs = [model.select("gcv", lams=[lam]).dof for lam in (1e-9, 1e-5, 1e-1)]
    assert dofs[0] > dofs[1] > dofs[2] > order - 1e-3
    for criterion in ("gcv", "bic"):
        assert np.abs(model.select(criterion).solution.predict(x) - np.sin(6 * x)).mean() < n**-0.5


@pytest.mark.parametrize("level", [{"lam": 0}, {"t": 1000}])
def test_with_no_penalty_a_monotone_spline_pools_adjacent_violators(level):
    model = cr.smoothing_spline(np.arange(6.0), [0, 2, 1, 3, 2, 4], **level)
    solution = model.subject_to(cp.diff(model.w) >= 0).solve()
    assert_close(solution.w, [0, 1.5, 1.5, 2.5, 2.5, 4])
    assert_close(solution.predict(np.arange(6.0)), solution.w)


def test_wrong_values_get_a_diagnosis():
    model = MODELS["cubic"].at(lam=1)
    w = model.solve().w
    assert model.verify(w.round(2)).cause == "rounded"
    assert model.verify(w + 0.01 * np.cos(np.arange(len(w)))).cause == "not_converged"


def test_cross_validation_of_a_monotone_spline_of_high_order():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 2, 100)
    model = cr.smoothing_spline(x, np.tanh(4 * (x - 1)) + 0.2 * rng.standard_normal(100), 4)
    fit = model.subject_to(cp.diff(model.w) >= 0).select(folds=3).solution
    assert np.abs(fit.predict(x) - np.tanh(4 * (x - 1))).mean() < 0.1
