"""A quick slice of the fuzzer, and proof that each of its checks can fail."""

import time
from dataclasses import replace
from functools import cache
from itertools import count

import cvxpy as cp
import numpy as np
import pytest
from scipy.interpolate import CubicSpline

import cvxreg as cr

from .additions import ATOMS
from .drawing import draw
from .running import FAILURES, examine
from .subject import Claim, Subject
from .twin import spline_root

SLICE = range(40)
result_of = cache(examine)


@pytest.mark.parametrize("seed", SLICE)
def test_agrees_with_the_twin(seed):
    result = result_of(seed)
    assert result.outcome not in FAILURES, f"python -m tests.fuzz --seed {seed}\n{result}"


def test_most_of_the_slice_is_judged():
    """Refusing everything would also give no wrong answer."""
    assert sum(result_of(seed).outcome == "ok" for seed in SLICE) > len(SLICE) / 2


@pytest.mark.parametrize("name", ATOMS)
def test_an_atom_has_the_degree_in_its_table(name):
    """A wrong degree would give cvxreg another problem than the twin, and raise false alarms."""
    atom, e = ATOMS[name], np.array([0.05, 0.7, 2.0])
    value, scaled = (atom.function(cp.Constant(unit * e), unit).value for unit in (1.0, 100.0))
    assert scaled == pytest.approx(value * 100.0**atom.degree, rel=1e-12)


def test_the_twins_spline_penalty_is_the_integral():
    nodes, w = np.array([0, 0.5, 2, 2.75, 4]), np.array([1, -1, 0.5, 2, 0])
    curvature = CubicSpline(nodes, w, bc_type="natural")(nodes, 2)
    left, right = curvature[:-1], curvature[1:]
    integral = np.diff(nodes) @ (left**2 + left * right + right**2) / 3
    assert np.sum((spline_root(nodes, 2) @ w) ** 2) == pytest.approx(integral, rel=1e-12)


@cache
def plain_seed(form):
    """The first seed that draws a small lasso with nothing added, and puts every check to work."""
    wanted = ("lasso", "squared", "builder", form, [])
    checks = {"lam": {"path"}, "t": {"violated for violated", "suboptimal for suboptimal"}}[form]
    for seed in range(2000):
        d = draw(seed)
        drawn = (d.builder, d.loss, d.spelling, d.form, d.additions)
        if drawn == wanted and checks <= set(result_of(seed).notes):
            return seed
    pytest.fail(f"No plain lasso passes the checks {checks}.")


def faulty(method, fault):
    """A Subject whose `method` passes its result through `fault`."""

    def broken(self, *args):
        return fault(getattr(Subject, method)(self, *args))

    return type("Faulty", (Subject,), {method: broken})


def changed(field, change):
    return lambda claim: replace(claim, **{field: change(getattr(claim, field))})


def mistaken(right, wrong):
    return changed("verdict", lambda verdict: wrong if verdict == right else verdict)


shrunk = changed("w", lambda w: 0.9 * w)
PLANTED = {
    "not the minimum": ("t", "solve", shrunk, "wrong answer"),
    "infeasible by": ("t", "solve", changed("w", lambda w: 100 * w), "wrong answer"),
    "not finite": ("t", "solve", changed("w", lambda w: np.nan * w), "wrong answer"),
    "misreported": ("t", "solve", changed("objective", lambda f: f + 0.01), "wrong answer"),
    "path: not the minimum": ("lam", "path", lambda path: map(shrunk, path), "wrong answer"),
    "infeasible, but": ("t", "solve", lambda claim: Claim("infeasible"), "wrong verdict"),
    "unbounded, but": ("t", "solve", lambda claim: Claim("unbounded"), "wrong verdict"),
    "lower bound": ("t", "solve", changed("lower_bound", lambda f: f + 0.01), "wrong verdict"),
    "own answer": ("t", "verify_answer", mistaken("optimal", "violated"), "wrong verdict"),
    "worse by": ("t", "verify", mistaken("suboptimal", "optimal"), "wrong verdict"),
    "says suboptimal": ("t", "verify", mistaken("violated", "suboptimal"), "wrong verdict"),
    "ZeroDivisionError": ("t", "solve", lambda claim: 1 / 0, "traceback"),
    "InputError": ("t", "solve", lambda claim: cr.lasso(None, [1.0], lam=-1), "refused"),
}


@pytest.mark.parametrize("evidence", PLANTED)
def test_a_planted_fault_is_caught(evidence):
    form, method, fault, outcome = PLANTED[evidence]
    result = examine(plain_seed(form), faulty(method, fault))
    assert result.outcome == outcome
    assert evidence in result.evidence


@pytest.mark.parametrize("truth", ["infeasible", "unbounded"])
def test_an_answer_to_a_problem_without_one_is_caught(truth):
    class Credulous:
        def __init__(self, d):
            self.solve = lambda: Claim("optimal", d.anchor)

    seed = next(seed for seed in count() if draw(seed).planted == truth)
    result = examine(seed, Credulous)
    assert (result.outcome, result.evidence) == (
        "wrong verdict",
        f"solve: optimal, but it is {truth}",
    )


def test_a_stall_is_cut_short():
    result = examine(plain_seed("t"), faulty("solve", lambda claim: time.sleep(30)), limit=0.2)
    assert (result.outcome, result.evidence) == ("slow", "solve: timed out")
