"""What cvxreg/translation/internals.py relies on. A CVXPY release that breaks it fails here."""

import cvxpy as cp
import numpy as np
import pytest

from cvxreg import Stats
from cvxreg.translation import internals


def test_tree_shapes():
    w = cp.Variable(3)
    for expression, kind in [
        (w + w, internals.AddExpression),
        (-w, internals.NegExpression),
        (w / 2, internals.DivExpression),
        (np.eye(3) @ w, internals.MulExpression),
        (cp.square(w), internals.Power),
        (cp.norm(w), internals.Pnorm),
        (cp.sum(w), internals.Sum),
        (cp.quad_form(w, np.eye(3)), internals.QuadForm),
        ((w + np.ones((3, 1))).args[0], internals.broadcast_to),
        (w == 1, internals.Equality),
        (w >= 1, internals.Inequality),
        (cp.maximum(w, 1), internals.ENTRYWISE),
    ]:
        assert isinstance(expression, kind)
    assert (w >= 1).args[1] is w


def test_cone_program_and_its_inverse():
    other, w = cp.Variable(2), cp.Variable(1)
    floor = w >= 2
    program = internals.ConeProgram(
        cp.Problem(cp.Minimize(cp.sum_squares(other) + 3 * w + 5), [floor])
    )
    column = internals.first_column(program.data, w)
    assert (program.constant, program.c[column], program.A[0, column], program.b[0]) == (
        5,
        3,
        -1,
        -2,
    )
    assert program.P.sum() == 4
    primal, dual = program.invert(np.arange(3.0), np.array([7.0]))
    assert (primal[w.id], dual[floor.id]) == (column, 7)


def test_writing_an_answer_back():
    w = cp.Variable(2)
    floor = w >= 1
    problem = cp.Problem(cp.Minimize(cp.sum(w)), [floor])
    internals.write_value(w, np.ones(2))
    internals.write_dual(floor, np.ones(2))
    internals.mark_solved(problem, cp.OPTIMAL, 2.0, {w: np.ones(2)}, Stats(("a",), 3, 1, 0.5))
    assert (problem.solution.opt_val, problem.solver_stats.num_iters) == (2, 3)
    assert (problem.status, problem.value) == (cp.OPTIMAL, 2)
    assert floor.dual_value == pytest.approx([1, 1])


def test_the_nodes_that_labels_are_carried_through():
    w, bound = cp.Variable(3), cp.Parameter(3)
    for node in (-w, (w + 1).args[1], cp.psd_wrap(np.eye(3)), cp.cumsum(w), cp.abs(w), w <= 1):
        assert isinstance(node, internals.IN_PLACE)
    for key in (1, slice(None, None, -1), [2, 0]):
        assert isinstance(w[key], internals.INDEXING)
        assert internals.index_key(w[key]) == key
    assert isinstance(cp.hstack([w, 1]), internals.Hstack)
    assert isinstance(cp.geo_mean(w), internals.GeoMean)
    assert isinstance(cp.sum(cp.diag(w), axis=0), internals.AxisAtom)
    assert internals.expressions_in(cp.Variable(3, bounds=[0, bound]))[-1] is bound
    assert [part.value for part in internals.expressions_in(cp.huber(w, 7))] == [7]
