"""Answers hold for the problem as the user wrote it, in any units and in any spelling."""

import math
from contextlib import suppress
from dataclasses import dataclass, replace

import cvxpy as cp
import numpy as np
import pytest
from helpers import assert_close, base_problem, clarabel
from scipy import sparse
from scipy.special import kl_div, lambertw

import cvxreg as cr
from cvxreg.formulation.functions import Absolute, Function
from cvxreg.formulation.functions.base import diagonal_root
from cvxreg.formulation.problem import Level, Problem
from cvxreg.formulation.term import Term
from cvxreg.importing import outline
from cvxreg.translation import additions, linear

X, y = base_problem()
UNITS = [1e-8, 1e-6, 1e-4, 1, 1e4, 1e6, 1e8]

# Each holds the fit of (3, 4) to the point given, in units of u.
BALL = np.array([0.6, 0.8])
SETS = {
    "sum_squares": (lambda w, u: cp.sum_squares(w) <= u**2, BALL),
    "square": (lambda w, u: cp.sum(cp.square(w)) <= u**2, BALL),
    "quad_form": (lambda w, u: cp.quad_form(w, np.eye(2)) <= u**2, BALL),
    "norm": (lambda w, u: cp.norm2(w) <= u, BALL),
    "SOC": (lambda w, u: cp.SOC(cp.Constant(u), w), BALL),
    "huber": (lambda w, u: cp.sum(cp.huber(w, 2 * u)) <= u**2, BALL),
    "matrix_frac": (lambda w, u: cp.matrix_frac(w, np.eye(2)) <= u**2, BALL),
    "fourth power": (lambda w, u: w**4 <= u**4, [1, 1]),
    "exact power": (lambda w, u: cp.power(w, 3, approx=False) <= u**3, [1, 1]),
    "irrational power": (lambda w, u: cp.power(w, math.pi) <= u**math.pi, [1, 1]),
    "inv_pos": (lambda w, u: cp.inv_pos(w) <= 0.2 / u, [5, 5]),
    "shifted root": (lambda w, u: cp.sqrt(w + 4 * u) >= 3 * u**0.5, [5, 5]),
    "log": (lambda w, u: cp.log(w) >= math.log(5 * u), [5, 5]),
    "entropy": (lambda w, u: cp.kl_div(w, u / math.e) <= u / math.e, [1, 1]),
    "exp": (lambda w, u: cp.exp(w / u) <= math.e, [1, 1]),
    "PSD": (lambda w, u: cp.bmat([[u**2, w[0]], [w[0], 1]]) >> 0, [1, 4]),
}


@pytest.mark.parametrize("unit", UNITS)
@pytest.mark.parametrize("name", SETS)
def test_a_curved_constraint_holds_in_any_units(name, unit):
    constraint, expected = SETS[name]
    model = cr.lasso(None, [3 * unit, 4 * unit], lam=0)
    model = model.subject_to(constraint(model.w, unit))
    solution = model.solve()
    assert_close(solution.w / unit, expected, 1e-7)
    assert model.verify(solution.w).ok
    assert model.verify([3 * unit, 4 * unit]).verdict == "violated"


@pytest.mark.parametrize("radius", [1e6, 1e3, 1])
def test_a_ball_on_house_prices(radius):
    model = cr.lasso(None, [3e6, 4e6], lam=1e5).subject_to(lambda w: cp.sum_squares(w) <= radius**2)
    shrunk = np.array([2.95, 3.95])
    solution = model.solve()
    assert np.linalg.norm(solution.w) <= radius * (1 + 1e-9)
    best = radius * shrunk / np.linalg.norm(shrunk)
    least = ((best - [3e6, 4e6]) ** 2).sum() + 1e5 * best.sum()
    assert solution.objective == pytest.approx(least, rel=1e-9)
    assert model.verify(1.001 * solution.w).verdict == "violated"


def test_a_point_outside_an_atoms_domain_is_violated():
    model = cr.ridge(None, [-1.0], lam=0).plus(lambda w: cp.sum(cp.power(w, 3)))
    assert model.solve().w == pytest.approx([0], abs=1e-9)
    assert model.verify([-1]).verdict == "violated"


def test_a_misread_term_or_constraint_is_never_certified(monkeypatch):
    def doubled(read):
        return lambda expression, factor: read(expression, 2 * factor)

    with monkeypatch.context() as patch:
        patch.setattr(additions, "read", doubled(additions.read))
        with pytest.raises(cr.NotCertifiedError):
            cr.lasso(X, y, lam=1).plus(cp.sum_squares).solve()
    with monkeypatch.context() as patch:
        patch.setattr(outline, "read", doubled(outline.read))
        w = cp.Variable(6)
        with pytest.raises(cr.NotCertifiedError):
            cp.Problem(cp.Minimize(cp.sum_squares(X @ w - y))).solve(method="cvxreg")
    read = linear.read_affine
    monkeypatch.setattr(linear, "read_affine", lambda e: read(e)._replace(constant=np.zeros(1)))
    model = cr.lasso(X, y, lam=1).subject_to(lambda w: cp.sum(w) == 1)
    with pytest.raises(cr.NotCertifiedError):
        model.solve()
    assert model.verify(np.zeros(6)).verdict == "violated"


@pytest.mark.parametrize(
    "term",
    [
        lambda w: cp.sum(w) + 1e10,
        lambda w: cp.sum(w + 1e10),
        lambda w: [1e10 * cp.sum(w), (1 - 1e10) * cp.sum(w)],
        lambda w: cp.sum(cp.pos(w) + 1e10),
        lambda w: cp.max(w) - 1e10,
    ],
)
def test_constants_do_not_loosen_the_tolerance(term):
    model = cr.lasso(None, [3.0], lam=1).plus(term)
    assert model.solve().w == pytest.approx([2])
    assert model.verify([20]).verdict == "suboptimal"


def test_a_constant_that_cancels_a_linear_term_tightens_the_tolerance():
    model = cr.ridge(None, [1e10 + 3], lam=0).plus(lambda w: cp.sum(w - 1e10))
    assert model.verify([1e10 + 5]).verdict == "suboptimal"


@pytest.mark.parametrize("slope", [1e-3, 1e-9, 1e-14])
@pytest.mark.parametrize(
    "floor",
    [lambda z, w: z >= 0, lambda z, w: z >= w[0], lambda z, w: [z <= (v := cp.Variable()), v >= 1]],
)
def test_a_weak_slope_is_still_unbounded(slope, floor):
    model, z = cr.lasso(X, y, lam=1), cp.Variable()
    with pytest.raises(cr.UnboundedError):
        model.plus(-slope * z).subject_to(floor(z, model.w)).solve()


def test_a_weak_slope_is_followed_to_a_far_bound():
    z = cp.Variable()
    model = cr.lasso(None, [3.0], lam=2).plus(-1e-9 * z).subject_to(z >= 1, z <= 1e12)
    assert model.solve().objective == pytest.approx(5 - 1e3)


@pytest.mark.parametrize("as_bound", [False, True])
def test_a_quadratic_form_is_read_whole(as_bound):
    P = np.array([[2.0, 2.0], [0.0, 2.0]])
    model = cr.ridge(None, [4.0, 4.0], lam=0)
    form = cp.quad_form(model.w, cp.psd_wrap(P))
    model = model.subject_to(form <= 6) if as_bound else model.plus(form)
    assert_close(model.solve().w, [1, 1])


@pytest.mark.parametrize("P", [np.diag([1, -1]), [[1, 2], [2, 1]], [[0, 1], [1, 0]], -np.eye(2)])
def test_an_indefinite_form_is_refused(P):
    model = cr.ridge(None, [4.0, 4.0], lam=0)
    wrapped = cp.quad_form(model.w, cp.psd_wrap(np.array(P)))
    for wrong in (model.plus(wrapped), model.subject_to(wrapped <= 1)):
        with pytest.raises(cr.InputError, match="not positive semidefinite"):
            wrong.solve()


def test_an_indefinite_form_in_small_units_is_refused():
    model = cr.ridge(None, [4e6, 4e6], lam=0)
    with pytest.raises(cr.InputError, match="semidefinite"):
        model.plus(cp.quad_form(model.w, 1e-12 * np.array([[1, 2], [2, 1]]))).solve()


def test_a_sparse_variable_keeps_its_zeros():
    w = cp.Variable(2, sparsity=[(0,)])
    cost = cp.sum_squares(np.array([[1, 1], [0, 1]]) @ w - np.array([3, 2])) + 0.1 * cp.norm1(w)
    assert cp.Problem(cp.Minimize(cost)).solve(method="cvxreg") == pytest.approx(4.2975)
    assert w.value_sparse.toarray() == pytest.approx([2.95, 0])


@pytest.mark.parametrize("build", [cr.lasso, cr.ridge])
@pytest.mark.parametrize("layout", [np.asarray, sparse.csc_array])
def test_separated_classes_have_no_minimiser(build, layout):
    x = layout(np.array([[0.0], [1], [1], [2]]))
    model = build(x, [0, 0, 1, 1], lam=0, loss="logistic", intercept=True)
    with pytest.raises(cr.NoMinimiserError, match=r"w\[0\] by 1, the intercept by -1") as caught:
        model.solve()
    assert (*caught.value.direction, caught.value.intercept) == pytest.approx((1, -1))
    assert not model.verify([35.6]).ok
    assert model.at(lam=0.1).solve().w[0] > 0
    assert model.subject_to(model.w <= 3).solve().w[0] == 3


@pytest.mark.parametrize("level", [{"lam": 5}, {"t": 1}])
def test_a_free_column_that_separates_some_rows_of_large_data(level):
    rng = np.random.default_rng(0)
    data = rng.standard_normal((20_000, 30))
    labels = rng.random(20_000) < 0.5
    data[:, 7] = labels * (rng.random(20_000) < 0.01)
    options = {"loss": "logistic", "intercept": True, "penalty_weight": np.arange(30) > 9}
    with pytest.raises(cr.NoMinimiserError, match=r"moves w\[7\] by 1\. "):
        cr.lasso(data, labels, **options, **level).solve()


def test_other_ways_to_have_no_logistic_minimiser():
    with pytest.raises(cr.NoMinimiserError, match="both classes"):
        cr.lasso(X, np.ones(40), lam=1, loss="logistic", intercept=True).solve()
    steps = np.arange(12) > 5  # a line costs no second differences
    with pytest.raises(cr.NoMinimiserError):
        cr.tikhonov(None, steps, cr.operators.difference(12), lam=1, loss="logistic").solve()
    with pytest.raises(cr.NoMinimiserError):
        cr.smoothing_spline(np.arange(12), steps, lam=1, loss="logistic").solve()
    with pytest.raises(cr.InfeasibleError, match="always positive"):
        cr.lasso(X, y > 0, residual=0, loss="logistic").solve()


@dataclass(frozen=True, eq=False)
class Poisson(Function):
    """Σ v(exp(s) − y·s), which is negative at its least. It states no lower bound."""

    counts: np.ndarray

    def value(self, s):
        return float(self.weights @ (np.exp(s) - self.counts * s))

    def expression(self, s):
        return self.weights @ (cp.exp(s) - cp.multiply(self.counts, s))

    @property
    def dual_box(self):
        return -self.weights * self.counts, np.full(len(self.counts), np.inf)

    def gap(self, s, u, noise):
        return float(self.weights @ np.abs(kl_div(u / self.weights + self.counts, np.exp(s))))

    def _mean(self, x, step):
        power = (x + self.weights * self.counts) / step
        return step * lambertw(self.weights / step * np.exp(power)).real / self.weights

    def dual_prox(self, x, step):
        return self.weights * (self._mean(x, step) - self.counts)

    def jacobian_root(self, x, step):
        curvature = self.weights * self._mean(x, step)
        return diagonal_root(curvature / (curvature + step))

    def row_units(self, sizes):
        return np.ones(len(sizes))

    def rescaled(self, unit, cost):
        return replace(self, weights=self.weights / cost)


def test_a_loss_with_negative_values_gets_no_false_proof():
    counts = np.array([30.0, 12.0, 1.0])
    problem = Problem(Term(Poisson(np.ones(3), counts)), Term(Absolute(np.ones(3))))
    model = cr.Model(problem, Level("lam", 2.0))
    assert_close(model.solve().w, np.log([28, 10, 1]))
    for wrong in ([2.0, 2.0, 0.0], np.log(counts)):
        assert model.verify(wrong).verdict == "suboptimal"


def test_select_needs_to_know_which_term_is_the_data():
    w, counts = cp.Variable(6), np.random.default_rng(0).poisson(2, 40)
    poisson = cp.sum(cp.exp(X @ w)) - counts @ (X @ w)
    for loss in (poisson, cp.norm1(X @ w - y), cp.sum(cp.huber(X @ w - y))):
        for ridge in (cp.sum_squares(w), cp.sum_squares(w - 1)):
            model = cr.from_cvxpy(cp.Problem(cp.Minimize(loss + ridge + cp.norm1(w))))
            with pytest.raises(cr.InputError, match="which term"):
                model.select("cv")
    squares = cp.sum_squares(X @ w - y) + cp.sum_squares(w - 1) + cp.norm1(w)
    theirs = cr.from_cvxpy(cp.Problem(cp.Minimize(squares))).select("cv")
    ours = cr.lasso(X, y).plus(lambda w: cp.sum_squares(w - 1)).select("cv")
    assert theirs.lam == pytest.approx(ours.lam)


def test_our_own_answer_is_verified_on_columns_of_all_sizes():
    scales = np.logspace(-2, 7, 6)
    model = cr.lasso(X * scales, y, lam=3, standardize=True)
    model = model.plus(5 * cp.norm(cp.multiply(scales, model.w)))
    assert model.verify(model.solve().w).ok


def test_a_constraint_that_is_added_twice_has_its_dual():
    model = cr.lasso(None, [-3.0, 4.0], lam=0)
    floor, ball = model.w >= 0, cp.norm2(model.w) <= 1
    model.subject_to(floor, floor).solve()
    assert floor.dual_value == pytest.approx([6, 0])
    model.subject_to(ball, ball).solve()
    assert ball.dual_value == pytest.approx(8)


def test_an_imported_level_follows_its_parameter_until_it_is_set():
    w, lam = cp.Variable(1), cp.Parameter(nonneg=True, value=2.0)
    model = cr.from_cvxpy(cp.Problem(cp.Minimize(cp.sum_squares(w - 5) + lam * cp.norm1(w))))
    lam.value = 5
    assert (model.level.value, model.solve().lam) == (5, 5)
    assert clarabel(model.problem) == pytest.approx(18.75)
    model.level.value = 2
    assert (model.level.value, model.solve().lam, model.plus(0 * w).solve().lam) == (2, 2, 2)


@pytest.mark.parametrize("sense", [1, -1])
def test_the_problem_records_this_solve(sense):
    w = cp.Variable(1)
    cost = 3 * cp.sum_squares(w - 5) + 6 * cp.norm1(w) + 1
    problem = cp.Problem(cp.Minimize(cost) if sense == 1 else cp.Maximize(-cost), [w >= 0])
    problem.solve("SCS")
    problem.solve(cp.OSQP, method="cvxreg")
    assert problem.solution.opt_val == problem.value == pytest.approx(sense * 28)
    assert problem.solution.primal_vars[w.id] == pytest.approx([4])
    assert problem.solver_stats.solver_name == "cvxreg"
    assert problem.solver_stats.extra_stats.attempts == ("OSQP",)


def _diagonal(w):
    extra = cp.Variable((6, 6), diag=True)
    return cp.sum_squares(extra - 1), [cp.diag(extra) >= w]


VALID = {
    "zero times a norm": lambda w: (0 * cp.norm_inf(w), []),
    "zero times entropy": lambda w: (0 * cp.sum(cp.entr(w)), []),
    "a Parameter at zero": lambda w: (-cp.Parameter(nonneg=True, value=0) * cp.sum(cp.log(w)), []),
    "zero in a constraint": lambda w: (0, [0 * cp.norm2(w) + w[0] <= 1]),
    "zero inside an atom": lambda w: (cp.sum_squares(w + 0 * cp.abs(w)), []),
    "first power": lambda w: (cp.sum(w**1), [w**1 <= 2]),
    "zeroth power": lambda w: (cp.sum(w**0), []),
    "upper_tri": lambda w: (
        cp.norm1(cp.upper_tri(cp.reshape(cp.hstack([w, w[:3]]), (3, 3), "C"))),
        [],
    ),
    "upper_tri in a cone": lambda w: (cp.norm_inf(cp.upper_tri(cp.diag(w) + w[0])), []),
    "sparse limit": lambda w: (0, [cp.reshape(w, (2, 3), "C") <= sparse.csr_array(np.eye(2, 3))]),
    "sparse conic limit": lambda w: (0, [cp.abs(cp.diag(w)) <= sparse.csr_array(np.eye(6))]),
    "diagonal Variable": _diagonal,
    "indicator": lambda w: (cp.transforms.indicator([cp.norm2(w) <= 1]), []),
    "support function": lambda w: (cp.suppfunc(v := cp.Variable(6), [cp.norm1(v) <= 9])(w), []),
    "a bare Variable": lambda w: (0 * cp.abs(cp.Variable(nonneg=True)), []),
}


@pytest.mark.parametrize("name", VALID)
def test_valid_cvxpy_is_solved(name):
    w = cp.Variable(6)
    term, constraints = VALID[name](w)
    problem = cp.Problem(cp.Minimize(cp.sum_squares(X @ w - y) + cp.norm1(w) + term), constraints)
    with np.errstate(all="ignore"):
        clarabel(problem)
    expected = problem.value if np.isfinite(problem.value) else problem.solution.opt_val
    assert problem.solve(method="cvxreg") == pytest.approx(expected, rel=1e-7)


def test_an_intercept_of_shape_one_by_one():
    w, b = cp.Variable(6), cp.Variable((1, 1))
    problem = cp.Problem(cp.Minimize(cp.sum_squares(X @ w + b - y - 2) + cp.norm1(w)))
    assert problem.solve(method="cvxreg") == pytest.approx(clarabel(problem), rel=1e-7)


def test_the_textbook_sparse_classifier():
    rng = np.random.default_rng(0)
    data = rng.standard_normal((120, 300))
    signs = np.sign(data[:, :5].sum(axis=1) + rng.standard_normal(120))
    w, b = cp.Variable(300), cp.Variable()
    loss = cp.sum(cp.logistic(-cp.multiply(signs, data @ w + b)))
    value = cp.Problem(cp.Minimize(loss + 6 * cp.norm1(w))).solve(method="cvxreg")
    fit = cr.lasso(data, signs > 0, lam=6, loss="logistic", intercept=True).solve()
    assert value == pytest.approx(fit.objective, rel=1e-8)


@pytest.mark.parametrize("slack", [cp.abs, cp.norm2, cp.norm_inf])
def test_a_slack_cone_does_not_hide_a_weak_direction(slack):
    rng = np.random.default_rng(0)
    sent, noise, delay = 1.7e9 + rng.uniform(0, 3e8, 60), *rng.standard_normal((2, 60))
    times = np.column_stack([sent, sent + 0.1 * (5 + delay)])
    model = cr.lasso(times, 10 * np.diff(times).ravel() + 0.1 * noise, lam=1e-4, intercept=True)
    free, held = model.solve(), model.subject_to(slack(model.w) <= 1e4)
    assert free.objective < 1  # the delay explains all but the noise
    certificate = held.verify(np.zeros(2))
    assert not certificate.ok
    assert certificate.lower_bound <= free.objective + 1e-4  # products of 1e10 round at 1e-6


def test_an_impossible_value_of_the_users_term_proves_nothing():
    model, P = cr.lasso(None, [30.0, 40, 5], lam=1), cp.Variable((3, 3), PSD=True)
    model = model.plus(cp.matrix_frac(model.w, P) + 10 * cp.trace(P))
    # The term is 2·√10·‖w‖ at its best P, which is singular.
    shrunk = np.linalg.norm([29.5, 39.5, 4.5])
    least = 30**2 + 40**2 + 5**2 - (shrunk - 10**0.5) ** 2
    with suppress(cr.NotCertifiedError):
        assert model.solve(time_limit=1).objective == pytest.approx(least, rel=1e-8)


def test_verdicts_at_the_edges_of_cones():
    model = cr.lasso(None, [-1.0, -3, -2], lam=0)
    assert model.subject_to(cp.ExpCone(*model.w)).verify([-1, -3, -2]).verdict == "violated"
    model = cr.lasso(None, [0.1, 0.2], lam=1)
    assert model.subject_to(cp.quad_over_lin(model.w[1], model.w[0]) <= 1).verify([0, 0]).ok


def test_an_offset_does_not_hide_a_violation_that_pays():
    times = 1.7e9 + np.array([0, 100, 0, 200.0])
    model = cr.lasso(None, times, lam=0).subject_to(lambda w: cp.diff(w) >= 0)
    assert model.solve().objective == pytest.approx(5000)
    assert model.verify(times).verdict == "violated"


def test_a_far_feasible_point_is_not_taken_for_a_conflict():
    model = cr.lasso(None, [3.0, 4], lam=1).subject_to(lambda w: cp.inv_pos(w[0]) <= 1e-12)
    with suppress(cr.NotCertifiedError):
        assert model.solve(time_limit=1).w[0] == pytest.approx(1e12)


def test_one_tiny_row_against_the_rest_keeps_a_minimiser():
    x = np.array([-1.0, 1, -1e-6, 1e6])
    w = cr.lasso(x[:, None], [0, 1, 1, 1], lam=0, loss="logistic").solve().w[0]
    assert w == pytest.approx(math.log(4e6), rel=1e-3)  # 2·exp(−w) = 1e-6/2
