"""The manual's loss and penalty, each one class, get everything that a built-in one has."""

import re
from dataclasses import dataclass
from pathlib import Path

import cvxpy as cp
import numpy as np
import pytest
from helpers import answered, assert_close, clarabel, random_problem
from scipy import sparse

import cvxreg as cr
from cvxreg.formulation.functions import Absolute, Function, Huber, Squares
from cvxreg.formulation.problem import Problem
from cvxreg.formulation.term import Term

MANUAL = {"__name__": __name__}
TEXT = (Path(__file__).parents[2] / "docs" / "extending.md").read_text(encoding="utf-8")
exec("\n".join(re.findall(r"```python\n(.*?)```", TEXT, re.DOTALL)), MANUAL)


def _cases():
    X, y = random_problem(0, (60, 12))
    counts = np.random.default_rng(1).poisson(np.exp(y / y.std()))
    rows, columns = np.ones(60), np.ones(12)
    losses = {
        "squares": lambda X: Term(Squares(rows), X, y, intercept=True),
        "poisson": lambda X: Term(MANUAL["Poisson"](rows, counts), X, intercept=True),
    }
    penalties = {"l1": Absolute(columns), "hinge": MANUAL["Hinge"](columns)}
    penalties["huber"] = Huber(columns, 0.1)
    for loss, penalty, matrix, method in [
        ("poisson", "l1", np.asarray, "newton, active_set"),
        ("poisson", "l1", sparse.csc_array, "newton, active_set"),
        ("squares", "hinge", np.asarray, "proximal_newton"),
        ("squares", "hinge", sparse.csc_array, "proximal_newton"),
        ("squares", "huber", np.asarray, "proximal_newton"),
        ("poisson", "hinge", np.asarray, "newton, proximal_newton"),
    ]:
        problem = Problem(losses[loss](matrix(X)), Term(penalties[penalty]))
        yield pytest.param(problem, method, id=f"{loss}-{penalty}-{matrix.__name__}")


every_case = pytest.mark.parametrize(("problem", "method"), list(_cases()))


@every_case
@pytest.mark.parametrize("form", ["lam", "t", "residual"])
def test_an_engine_solves_each_form_with_a_proof_on_the_data(problem, method, form):
    model = cr.Model(problem, None).at(lam=5.0)
    first = model.solve()
    levels = {"lam": 5.0, "t": first.t, "residual": (first.objective - 5 * first.t) ** 0.5}
    model = model.at(**{form: levels[form]})
    solution = model.solve()
    assert answered(solution) == method
    assert solution.certificate.basis == "data"
    assert solution.objective == pytest.approx(clarabel(model.problem), rel=1e-6)
    assert_close(solution.w, first.w, 1e-6)
    assert model.verify(solution.w + 0.01).verdict != "optimal"


@every_case
def test_the_engine_traces_the_default_path(problem, method):
    model = cr.Model(problem, None)
    path = model.path(12)
    assert path.stats.attempts == (method,)
    assert all(path.certificates)
    for i in (0, 5, 11):
        expected = clarabel(model.at(lam=path.lams[i]).problem)
        assert path.certificates[i].objective == pytest.approx(expected, rel=1e-6)


@every_case
def test_cross_validation_scores_the_held_out_loss(problem, method):
    train, test = np.arange(40), np.arange(40, 60)
    folds = [(train, test), (test, train)]
    selection = cr.Model(problem, None).select("cv", lams=[20.0, 6.0], folds=folds)
    assert answered(selection.solution) == method
    for lam, score in zip(selection.lams, selection.scores, strict=True):
        held_out = 0.0
        for fitted, held in folds:
            part = Problem(problem.loss.subset(fitted), problem.penalty)
            fit = cr.Model(part, None).at(lam=lam * len(fitted) / 60).solve("CLARABEL")
            held_out += problem.loss.subset(held).value(fit.w, fit.intercept)
        assert score == pytest.approx(held_out / 60, rel=1e-6)
    assert cr.Model(problem, None).select("cv", folds=3).solution.certificate.ok


def test_a_new_loss_takes_constraints():
    problem = next(_cases()).values[0]
    model = cr.Model(problem, None).at(lam=2.0).subject_to(lambda w: [cp.sum(w) == 0, w <= 0.2])
    solution = model.solve()
    assert answered(solution) == "newton, active_set"
    assert solution.objective == pytest.approx(clarabel(model.problem), rel=1e-6)


@pytest.mark.parametrize("has_zero_set", [True, False])
def test_a_wrong_answer_is_diagnosed_under_a_penalty_with_fields(has_zero_set):
    @dataclass(frozen=True, eq=False)
    class Tagged(MANUAL["Hinge"]):
        tags: np.ndarray
        zero_set = MANUAL["Hinge"].zero_set if has_zero_set else Function.zero_set

        def value(self, s):
            return (self.weights * self.tags) @ np.maximum(s, 0)

    X, y = random_problem(0, (30, 3))
    loss = Term(Squares(np.ones(30)), X, y, intercept=True)
    model = cr.Model(Problem(loss, Term(Tagged(np.ones(3), np.ones(3)))), None).at(lam=5)
    assert str(model.verify(np.ones(3))).startswith("suboptimal")
