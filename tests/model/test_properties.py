"""Seeded properties over random problems."""

import cvxpy as cp
import numpy as np
import pytest
from helpers import DESIGNS, assert_close, clarabel, random_problem, seeds, shapes
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import cvxreg as cr

BUILDERS = {
    "lasso": cr.lasso,
    "ridge": cr.ridge,
    "tikhonov": lambda X, y, **options: cr.tikhonov(
        X, y, cr.operators.difference(X.shape[1]), **options
    ),
}
MORE_BUILDERS = {
    "elastic net": lambda X, y, **options: cr.elastic_net(X, y, l2=0.3, **options),
    "fused": lambda X, y, **options: cr.generalized_lasso(
        X, y, cr.operators.difference(X.shape[1], 1), **options
    ),
    "groups": lambda X, y, **options: cr.group_lasso(X, y, np.arange(X.shape[1]) // 3, **options),
}
# w = 1/k meets them all.
CONSTRAINTS = {
    "non-negative": lambda w: w >= 0,
    "box": lambda w: [w >= -0.5, 2 * w <= 2, w <= 1],
    "budget": lambda w: cp.sum(w) == 1,
    "redundant": lambda w: [2 * cp.sum(w) == 2, cp.sum(w) <= 1, cp.sum(w) >= 1],
    "degenerate": lambda w: [w[0] <= w[1], w[1] <= w[2], w[2] <= w[0]],
    "fixed": lambda w: w[3] == 1 / w.size,
    "monotone": lambda w: cp.diff(w) >= 0,
    "ball": lambda w: cp.norm2(w) <= 1.5,
}
TERMS = {
    "none": lambda w: [],
    "squares": lambda w: 0.1 * cp.sum_squares(w - 0.1),
    "turnover": lambda w: 0.2 * cp.norm1(w - 0.1),
    "distance": lambda w: cp.norm2(w - 0.1),
    "huber": lambda w: cp.sum(cp.huber(w - 0.1, 0.3)),
}

builders, designs = st.sampled_from(list(BUILDERS)), st.sampled_from(DESIGNS)
lams = st.sampled_from([0.03, 0.3, 2.0, 10.0])


@settings(max_examples=200)
@given(seeds, shapes, designs, builders, lams, st.booleans(), st.booleans())
def test_the_three_forms_agree(seed, shape, design, builder, lam, intercept, is_sparse):
    X, y = random_problem(seed, shape, design)
    model = BUILDERS[builder](sparse.csr_array(X) if is_sparse else X, y, intercept=intercept)
    penalised = model.at(lam=lam).solve()
    fit = penalised.predict(X)
    for level in ({"t": penalised.t}, {"residual": np.linalg.norm(fit - y)}):
        other = model.at(**level).solve()
        assert np.abs(other.predict(X) - fit).max() <= 1e-6 * np.abs(y).max()
        assert model.at(lam=lam).verify(other.w).ok


@given(seeds, shapes, designs, builders, lams, st.booleans())
def test_engines_agree_with_the_general_route(seed, shape, design, builder, lam, intercept):
    X, y = random_problem(seed, shape, design)
    model = BUILDERS[builder](X, y, lam=lam, intercept=intercept)
    assert model.solve().objective == pytest.approx(model.solve("CLARABEL").objective, rel=2e-9)


@given(
    seeds,
    shapes,
    builders,
    st.integers(-8, 8),
    st.integers(-8, 8),
    st.sampled_from([None, "CLARABEL"]),
)
def test_units_do_not_matter(seed, shape, builder, x_power, y_power, solver):
    X, y = random_problem(seed, shape)
    a, c = 10.0**x_power, 10.0**y_power
    plain = BUILDERS[builder](X, y, lam=2, intercept=True).solve()
    lam = 2 * (a * c if builder == "lasso" else a * a)
    model = BUILDERS[builder](a * X, c * y, lam=lam, intercept=True)
    assert_close(model.solve(solver).w * a / c, plain.w, 1e-7)
    assert model.verify(plain.w * c / a).ok
    assert model.verify((plain.w + 0.01) * c / a).verdict == "suboptimal"


@given(seeds, shapes, st.sampled_from(["lasso", "ridge"]))
def test_standardising_and_weights_mean_what_they_say(seed, shape, builder):
    X, y = random_problem(seed, shape, "scaled")
    counts = np.random.default_rng(seed).integers(0, 3, len(y)) + (np.arange(len(y)) < 5)
    X_repeated, y_repeated = np.repeat(X, counts, axis=0), np.repeat(y, counts)
    scales = X_repeated.std(axis=0)
    by_hand = BUILDERS[builder](X_repeated / scales, y_repeated, lam=1, intercept=True).solve()
    model = BUILDERS[builder](X, y, lam=1, intercept=True, standardize=True, sample_weight=counts)
    assert_close(model.solve().w * scales, by_hand.w, 1e-7)


@given(seeds, shapes, st.booleans())
def test_the_certificate_rejects_wrong_answers(seed, shape, intercept):
    X, y = random_problem(seed, shape)
    model = cr.lasso(X, y, intercept=intercept)
    lam = model.lam_max / 5
    right = model.at(lam=lam).solve()
    largest = np.arange(X.shape[1]) == np.abs(right.w).argmax()
    wrong = [model.at(lam=2 * lam).solve().w, right.w + 0.02 * largest, right.w * ~largest]
    for form in (model.at(lam=lam), model.at(t=right.t)):
        assert form.verify(right.w).ok
        assert {form.verify(w).verdict for w in wrong} <= {"suboptimal", "violated"}
    assert model.at(t=right.t).verify(right.w * (1 + 1e-5)).verdict == "violated"


@settings(max_examples=150)
@given(
    seeds,
    shapes,
    st.sampled_from(["gaussian", "binary", "duplicated", "correlated"]),
    st.sampled_from([*BUILDERS, *MORE_BUILDERS]),
    st.sampled_from(["squared", "huber", "quantile", "logistic"]),
    st.lists(st.sampled_from(list(CONSTRAINTS)), max_size=3, unique=True),
    st.sampled_from(list(TERMS)),
    st.sampled_from(["lam", "t", "residual"]),
    st.booleans(),
)
def test_compositions_agree_with_clarabel(
    seed, shape, design, builder, loss, constraints, term, form, intercept
):
    X, y = random_problem(seed, shape, design)
    if loss == "logistic":
        y = np.argsort(np.argsort(y)) >= len(y) / 2
    model = (BUILDERS | MORE_BUILDERS)[builder](X, y, lam=0.5, loss=loss, intercept=intercept)
    model = model.subject_to([CONSTRAINTS[name] for name in constraints]).plus(TERMS[term])
    if form != "lam":
        # Clarabel needs a strictly feasible point, so the level is a little generous.
        first = model.solve()
        fit = model.plain().values(
            np.pad(first.w, (0, model.plain().width - shape[1])), first.intercept
        )["loss"]
        model = (
            model.at(t=1.02 * first.t + 1e-3) if form == "t" else model.at(residual=1.02 * fit**0.5)
        )
    solution = model.solve()
    assert solution.certificate.ok
    assert solution.objective == pytest.approx(clarabel(model.problem), rel=1e-6, abs=1e-8)
