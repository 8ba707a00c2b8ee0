"""What every loss, penalty and set must satisfy, from convex analysis alone."""

import inspect

import cvxpy as cp
import numpy as np
import pytest
from helpers import clarabel

from cvxreg.formulation import functions as fn
from cvxreg.formulation.functions import cones
from cvxreg.formulation.functions.norms import Slopes
from cvxreg.formulation.functions.recession import recession

ROWS = 12
WEIGHTS = np.array([1, 0.5, 2, 0, 3, 1, 1, 0.25, 2, 1, 4, 1.0])
ONES, GROUPS = np.ones(ROWS), np.array([0, 1, 1, 2, 0, 3, 3, 3, 4, 4, 0, 1])
LOWER = np.tile([-1, -np.inf, 0.5, -np.inf], 3)
UPPER = np.tile([0.5, 0.25, 0.5, np.inf], 3)

FUNCTIONS = [
    fn.Squares(WEIGHTS),
    fn.Huber(WEIGHTS, 0.7),
    fn.Logistic(WEIGHTS, np.arange(ROWS) % 2.0),
    fn.Absolute(WEIGHTS),
    fn.Quantile(WEIGHTS, 0.2),
    fn.Linear(WEIGHTS),
    Slopes(WEIGHTS, np.linspace(-2, 1, ROWS), np.linspace(-1, 3, ROWS)),
    fn.GroupNorm(np.array([1, 0.5, 0, 2, 3])[GROUPS], GROUPS),
    fn.Interval(ONES, LOWER, UPPER),
    cones.SecondOrderCone(ONES, 4),
    cones.RotatedCone(ONES, 4),
    cones.SemidefiniteCone(ONES, 6),
    cones.ExponentialCone(ONES, 3),
    cones.PowerCone(ONES, 3, np.array([0.2, 0.5, 0.6, 0.9])),
]
NO_NOISE = np.zeros(ROWS)


@pytest.fixture(params=FUNCTIONS, ids=lambda h: type(h).__name__)
def h(request):
    return request.param


@pytest.fixture(params=range(3))
def rng(request):
    return np.random.default_rng(request.param)


def pair(h, x, step=1.0):
    """Moreau's decomposition of x: a point s, and a subgradient u there."""
    u = h.dual_prox(x, step)
    return (x - u) / step, u


def minimum(h, s, other):
    """The least of h(s) + other, by CVXPY."""
    constraints = h.constraints(s) if isinstance(h, fn.ConvexSet) else []
    return clarabel(cp.Problem(cp.Minimize(h.expression(s) + other), constraints))


def test_every_function_is_here():
    def family(cls):
        return {cls}.union(*map(family, cls.__subclasses__()))

    ours = {cls for cls in family(fn.Function) if cls.__module__.startswith("cvxreg")}
    assert {cls for cls in ours if not inspect.isabstract(cls)} == set(map(type, FUNCTIONS))


def test_the_cvxpy_expression_has_the_same_value(h, rng):
    s = 2 * rng.standard_normal(ROWS)
    assert h.expression(cp.Constant(s)).value == pytest.approx(h.value(s), abs=1e-12)
    assert h.expression(cp.Variable(ROWS)).is_convex()
    assert h.value(s) >= h.lower_bound


@pytest.mark.parametrize("step", [0.3, 4.0])
def test_moreau_gives_the_proximal_point(h, rng, step):
    x, s = 3 * rng.standard_normal(ROWS), cp.Variable(ROWS)
    minimum(h, s, step / 2 * cp.sum_squares(s - x / step))
    np.testing.assert_allclose(pair(h, x, step)[0], s.value, atol=2e-4)


def test_fenchel_young(h, rng):
    (s, u), (other, _) = (pair(h, 3 * rng.standard_normal(ROWS)) for _ in range(2))
    assert h.gap(s, u, NO_NOISE) == pytest.approx(0, abs=1e-9)
    # u is a subgradient at s, so h*(u) = u·s − h(s).
    expected = h.value(other) - h.value(s) - u @ (other - s)
    assert expected >= -1e-9
    assert h.gap(other, u, NO_NOISE) == pytest.approx(expected, abs=1e-8)
    assert h.gap(other, u, np.full(ROWS, 1e-3)) >= expected - 1e-8


def test_clip_and_shrinkage_lead_into_the_conjugates_domain(h, rng):
    x = 9 * rng.standard_normal(ROWS)
    u, (lower, upper) = h.clip(x), h.dual_box
    # As the step vanishes, the dual prox becomes the projection onto that domain.
    np.testing.assert_allclose(u, h.dual_prox(x, 1e-12), atol=1e-8)
    assert ((lower - 1e-12 <= u) & (u <= upper + 1e-12)).all()
    if h.lower_bound == 0 and not isinstance(h, fn.ConvexSet):
        shrunk = h.shrinkage(3 * u) * 3 * u
        np.testing.assert_allclose(h.clip(shrunk), shrunk, atol=1e-12)


def test_the_jacobian_matches_finite_differences(h, rng):
    x = 2 * rng.standard_normal(ROWS)
    columns = [
        (h.dual_prox(x + e, 0.7) - h.dual_prox(x - e, 0.7)) / 2e-6 for e in 1e-6 * np.eye(ROWS)
    ]
    root = h.jacobian_root(x, 0.7)
    np.testing.assert_allclose((root.T @ root).toarray(), columns, atol=1e-5)


@pytest.mark.parametrize("h", [h for h in FUNCTIONS if hasattr(h, "slopes")], ids=type)
def test_slopes_and_curvatures_match_finite_differences(h, rng):
    s, steps = 2 * rng.standard_normal(ROWS), 1e-6 * np.eye(ROWS)
    slopes = [(h.value(s + e) - h.value(s - e)) / 2e-6 for e in steps]
    np.testing.assert_allclose(h.slopes(s), slopes, atol=1e-7)
    exact = h.curvatures(s)
    np.testing.assert_allclose(exact, (h.slopes(s + 1e-6) - h.slopes(s - 1e-6)) / 2e-6, atol=1e-7)


def test_rescaling_keeps_values_and_subgradients(h, rng):
    units = h.row_units(10 ** rng.uniform(-2, 2, ROWS))
    change, inverse, scaled = h.row_change(units), h.row_change(1 / units), h.rescaled(units, 7.0)
    np.testing.assert_allclose((change @ inverse).toarray(), np.eye(ROWS), atol=1e-9)
    s, u = pair(h, 3 * rng.standard_normal(ROWS))
    assert scaled.value(change @ s) == pytest.approx(h.value(s) / 7)
    point, dual = change @ s, u @ inverse / 7
    size = np.abs(point).max() + np.abs(dual).max()
    np.testing.assert_allclose(scaled.dual_prox(point + dual, 1.0), dual, atol=1e-8 * size)


@pytest.mark.parametrize("h", [h for h in FUNCTIONS if not isinstance(h, fn.ConvexSet)], ids=type)
def test_the_recession_is_the_slope_far_out(h, rng):
    s, parts = rng.standard_normal(ROWS), recession(h)
    is_closed = any(isinstance(p, fn.ConvexSet) and (p.project(s) != s).any() for p in parts)
    far = h.value(1e9 * s) / 1e9
    assert far > 1e6 if is_closed else far == pytest.approx(sum(p.value(s) for p in parts), 1e-6)


def test_the_stated_lower_bound_is_the_infimum(h):
    if h.lower_bound == -np.inf:
        assert min(h.value(1e9 * sign * e) for e in np.eye(ROWS) for sign in (-1, 1)) < -1e6
    else:
        assert minimum(h, cp.Variable(ROWS), 0) == pytest.approx(h.lower_bound, abs=1e-6)


@pytest.mark.parametrize("h", [h for h in FUNCTIONS if not isinstance(h, cones.Cone)], ids=type)
def test_a_stack_gives_what_its_rows_do_and_subgradients_are_nearest(h, rng):
    pairs = [pair(h, 3 * rng.standard_normal(ROWS)) for _ in range(3)]
    s, u = map(np.array, zip(*pairs, strict=True))
    s[np.abs(s) < 1e-14], noise = 0, np.full(s.shape, 1e-3)
    for method, arguments in [
        (h.value, [s]),
        (h.gap, [s, u[::-1], noise]),
        (h.allowance, [u, noise]),
        (h.shrinkage, [2 * u]),
    ]:
        expected = [method(*row) for row in zip(*arguments, strict=True)]
        np.testing.assert_allclose(method(*arguments), expected, atol=1e-12)
    nearest = h.subgradient(s, 5 * rng.standard_normal(s.shape))
    np.testing.assert_allclose(h.gap(s, nearest, 0 * s), 0, atol=1e-9)
    if not isinstance(h, fn.Interval):  # there, rounding in s leaves the bound
        np.testing.assert_allclose(h.subgradient(s, u), u, atol=1e-8)
