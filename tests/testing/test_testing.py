from fractions import Fraction

import cvxpy as cp
import numpy as np
import pytest
from helpers import assert_close, clarabel
from sklearn import linear_model

import cvxreg
from cvxreg import testing
from cvxreg.testing.planting import PROBLEMS

OURS = {
    "lasso": lambda X, y, lam: cvxreg.lasso(X, y, lam=lam).solve().w,
    "constrained_lasso": lambda X, y, t: cvxreg.lasso(X, y, t=t).solve().w,
    "ridge": lambda X, y, lam: cvxreg.ridge(X, y, lam=lam).solve().w,
    "tikhonov": lambda X, y, lam, D: cvxreg.tikhonov(X, y, D, lam=lam).solve().w,
}


@pytest.mark.parametrize("problem", PROBLEMS)
def test_planted_solutions_are_what_clarabel_finds(problem):
    data = testing.planted(problem, condition=10, x_unit=2, y_unit=5, seed=1)
    model = data.model()
    assert clarabel(model.problem) == pytest.approx(data.objective, rel=1e-9)
    assert_close(model.w.value, data.w, 1e-6)


@pytest.mark.parametrize("problem", PROBLEMS)
def test_the_battery_is_sound_and_we_pass_it(problem):
    for case in testing.cases(problem):
        assert case.data.model().verify(case.data.w, tol=1e-12).ok, case.name
    report = testing.check_solver(OURS[problem], problem, tol=1e-9)
    assert report.ok, report


def exact_objective(data, w):
    X, y, w = (np.vectorize(Fraction, otypes=[object])(part) for part in (data.X, data.y, w))
    loss = ((X @ w - y) ** 2).sum()
    if data.problem == "constrained_lasso":
        return loss
    image = w if data.D is None else data.D.toarray().astype(int).astype(object) @ w
    return loss + Fraction(data.lam) * (abs(w).sum() if data.problem == "lasso" else image @ image)


def test_no_bad_answer_is_called_optimal_in_a_thousand_problems():
    rng, counts = np.random.default_rng(0), {True: 0, False: 0}
    for seed in range(1200):
        data = testing.planted(
            PROBLEMS[seed % 4],
            *map(int, rng.integers(4, 14, 2)),
            seed=seed,
            condition=10 ** rng.uniform(0, 6),
            strength=10 ** rng.uniform(-5, 1),
            margin=10 ** rng.uniform(-9, 0),
            x_unit=10 ** rng.uniform(-8, 8),
            y_unit=10 ** rng.uniform(-8, 8),
        )
        # Errors of many sizes, so that many answers lie close to the tolerance.
        where = data.w != 0 if seed % 3 else 1
        error = where * rng.standard_normal(len(data.w)) * np.abs(data.w).max()
        w = data.w + error * 10 ** rng.uniform(-10, -2)
        certificate = data.model().verify(w)
        objective = exact_objective(data, w)
        excess = objective - exact_objective(data, data.w)
        is_bad = excess > 1e-7 * objective + certificate.allowance
        assert not (is_bad and certificate.ok), seed
        assert not (excess < 1e-8 * objective and certificate.verdict == "suboptimal"), seed
        counts[bool(is_bad)] += 1
    assert min(counts.values()) > 300


def tight_clarabel(X, y, lam):
    w, norms, size = cp.Variable(X.shape[1]), np.linalg.norm(X, axis=0), np.linalg.norm(y)
    clarabel(
        cp.Problem(
            cp.Minimize(cp.sum_squares(X / norms @ w - y / size) + lam / size / norms @ cp.abs(w))
        )
    )
    return w.value * size / norms


def tight_sklearn(X, y, lam):
    settings = cvxreg.convert.to_sklearn(lam, len(y))
    return linear_model.Lasso(**settings, fit_intercept=False, tol=1e-12, max_iter=10**5).fit(X, y)


@pytest.mark.parametrize("solver", [tight_clarabel, tight_sklearn])
@pytest.mark.parametrize(
    "name", ["tall", "larger", "correlated", "wide", "near tie", "exact ties", "huge y"]
)
def test_correct_solvers_are_not_accused(solver, name):
    for seed in range(8):
        testing.assert_solves(solver, testing.case(name, seed=seed))


@testing.parametrize("ridge")
def test_the_pytest_mark(case):
    def stacked(X, y, lam):
        k = X.shape[1]
        return np.linalg.lstsq(np.vstack([X, lam**0.5 * np.eye(k)]), np.pad(y, (0, k)))[0]

    testing.assert_solves(stacked, case)


def overwrites(X, y, lam):
    w = OURS["lasso"](X, y, lam)
    y[0] += 1
    return w


@pytest.mark.parametrize(
    ("solver", "words"),
    [
        (lambda X, y, lam: 1 / 0, "raised ZeroDivisionError"),
        (lambda X, y, lam: np.full(X.shape[1], np.nan), "NaN"),
        (lambda X, y, lam: np.zeros(X.shape[1] + 1), "entries"),
        (lambda X, y, lam: None, "None"),
        (overwrites, "modified its input y"),
    ],
)
def test_misbehaviour_fails_each_case_and_not_the_run(solver, words):
    report = testing.check_solver(solver)
    assert not report.ok
    assert len(report.failures) == len(report.cases) > 15
    assert all(words in failure.diagnosis for failure in report.failures)


def test_a_failure_has_its_diagnosis_and_rebuilds_its_case():
    report = testing.check_solver(lambda X, y, lam: OURS["lasso"](X, y, 2 * lam), seed=3)
    failure = report.failures[0]
    assert failure.certificate.implied_lam == 2 * failure.case.data.lam
    assert (eval(failure.rebuild).data.X == failure.case.data.X).all()
    assert failure.rebuild in repr(report)
