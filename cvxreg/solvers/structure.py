"""Tests of a problem's structure that need no compiled code."""

import numpy as np

from cvxreg.formulation.functions import Squares
from cvxreg.formulation.problem import Problem
from cvxreg.formulation.spaces.line import Line
from cvxreg.formulation.term import Term


def is_free_spline(problem: Problem) -> bool:
    """Least squares on a line with nothing added. An intercept must be one that F can take up."""
    space, loss = problem.space, problem.loss
    if not isinstance(space, Line) or problem.added:
        return False
    return type(loss.function) is Squares and (space.free > 0 or not loss.intercept)


def is_staircase(term: Term) -> bool:
    """Whether each row starts to the right of the one above, so that the rows are independent."""
    if term.matrix is None:
        return True
    if term.is_dense or term.matrix.format != "csr" or not np.diff(term.matrix.indptr).all():
        return False
    starts = np.minimum.reduceat(term.matrix.indices, term.matrix.indptr[:-1])
    return bool((np.diff(starts) > 0).all())
