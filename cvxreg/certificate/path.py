"""The certificates of many levels at once. The rules are those of a single level.

Two things make a stack cheap. Columns that are 0 and have no cause to move at any level add nothing
to the gap, and are left out. A squared loss whose dual is its own residual is reduced to two rows.
"""

from dataclasses import replace

import numpy as np

from cvxreg.certificate.duality import STATIONARITY, DualPoint, Products
from cvxreg.certificate.point import Part, Point
from cvxreg.certificate.verdict import Certificate, judge_point
from cvxreg.formulation.duals import balancing_duals
from cvxreg.formulation.functions import Squares
from cvxreg.formulation.functions.base import HUGE
from cvxreg.formulation.problem import LOSS, PENALTY, Candidate, Problem
from cvxreg.formulation.term import Term
from cvxreg.support.arrays import EPS, Array

# With this many times more rows than columns, products with the Gram matrix save time.
_TALL = 4
# BLAS adds rows in blocks of about this many, and repeated values round the same way in each.
_BLAS_BLOCK = 512
_TWO_SQUARES = Term(Squares(np.ones(2)))


def certify_path(problem: Problem, stack: Candidate, tol: float) -> list[Certificate]:
    """A certificate for each row of the stack, whose levels are positive and in the lam form.

    The stack may lack the duals of the terms on the coefficients, and of sums of squares.
    """
    loss = problem.loss
    is_tall = loss.rows > _TALL * loss.width
    by_gram = is_tall and LOSS not in stack.duals and loss.data.design.has_gram
    certificates = _certify(problem, stack, tol, by_gram)
    if by_gram and (left := [i for i, proof in enumerate(certificates) if not proof.ok]):
        duals = {name: u[left] for name, u in stack.duals.items()}
        rest = Candidate(stack.w[left], stack.intercept[left], stack.lam[left], duals, stack.method)
        for i, certificate in zip(left, _certify(problem, rest, tol, False), strict=True):
            certificates[i] = certificate
    return certificates


@np.errstate(over="ignore", invalid="ignore")
def _certify(problem: Problem, stack: Candidate, tol: float, by_gram: bool) -> list[Certificate]:
    problem, w, lams = problem.at("lam", stack.lam), stack.w, stack.lam[:, None]
    weights = problem.weights(stack.lam)
    on_w = {name: term for name, term in problem.regularisers.items() if term.on_coefficients}
    on_rows = [name for name in problem.terms if name not in on_w]
    duals, parts, error, charge = {}, {}, None, np.zeros(len(w))

    # The slopes of the terms on rows, over lam, which is how the penalty sees them.
    slopes = None
    for name in on_rows:
        term, weight = problem.terms[name], np.reshape(weights[name], (-1, 1))
        if name == LOSS and name not in stack.duals:
            parts[LOSS], adjoint, doubts, charge = _residuals(term, stack, by_gram)
            # The dual is twice the residual about its mean, which balances the intercept.
            duals[LOSS] = parts[LOSS].image * (2.0, 0.0)
            error = 2 * doubts[:, None] * term.data.column_norms if by_gram else None
        else:
            if name in stack.duals:
                u = stack.duals[name] / weight
            else:
                u = term.function.subgradient(image := term.image(w), image)
            duals[name] = weight * term.function.clip(u)
            adjoint = term.adjoint(duals[name] / -lams)
        slopes = adjoint if slopes is None else slopes + adjoint
    assert slopes is not None

    columns = np.arange(problem.width) if by_gram else _columns_that_matter(on_w, w, slopes)
    used, imbalance = w[:, columns], lams * slopes[:, columns]
    on_w = {name: term.block(columns) for name, term in on_w.items()}
    parts |= {name: Part(t, t.image(used), t.noise(used), columns) for name, t in on_w.items()}
    duals |= balancing_duals(on_w, weights, used, imbalance)
    point = Point(problem, w, stack.intercept, parts)
    known = Products(on_rows, imbalance, columns, error)
    return judge_point(point, DualPoint(point, replace(stack, duals=duals), tol, known), charge)


def _columns_that_matter(on_w: dict[str, Term], w: Array, slopes: Array) -> Array:
    """A column that stays 0, with a slope that is a subgradient there, adds nothing to the gap."""
    penalty, zero = on_w.get(PENALTY), np.zeros(w.shape[1])
    is_least_at_zero = all(
        t.offset is None and t.function.value(zero) == t.function.lower_bound == 0
        for t in on_w.values()
    )
    if penalty is None or not (penalty.function.sparsifies and is_least_at_zero):
        return np.arange(w.shape[1])
    function, unit = penalty.function, penalty.matrix.diagonal
    if function.separable:
        ends = unit * function.subgradient(zero, np.outer([-HUGE, HUGE], 1 + zero))
        is_held = (ends.min(axis=0) <= slopes) & (slopes <= ends.max(axis=0))
    else:
        is_held = function.subgradient(zero, slopes / unit) == slopes / unit
    matters = ~is_held.all(axis=0) | (w != 0).any(axis=0)
    for term in on_w.values():
        matters |= term.function.project(zero) != 0
    matters[0] = True  # a term needs at least one row
    return np.flatnonzero(function.row_units(1.0 * matters))


def _residuals(loss: Term, stack: Candidate, by_gram: bool) -> tuple[Part, Array, Array, Array]:
    """A squared loss as two rows: the norms of its residual about the mean, and of that mean.

    With them come minus its gradient over lam, the rounding that the Gram matrix leaves in its
    products with a column of norm 1, and what that rounding can add to the gap.
    """
    data, w, b, lams = loss.data, stack.w, stack.intercept, stack.lam[:, None]
    used = np.flatnonzero(w.any(axis=0))
    sizes = np.abs(w[:, used]) @ data.column_norms[used] + loss.function.value(loss.target) ** 0.5
    # With the Gram matrix, only the last level's residual is formed, and the others are reached
    # from it. Expanding about w = 0 would give a small loss as the difference of large numbers.
    rows = slice(-1, None) if by_gram else slice(None)
    residuals = loss.image(w[rows], b[rows])
    means = residuals @ data.weights * (loss.intercept / data.total_weight)
    if loss.intercept:
        residuals -= means[:, None]
    squares, doubts = loss.function.value(residuals), np.zeros(len(w))
    if not loss.function.unweighted:
        residuals = residuals * data.weights
    if by_gram:
        last, moves, sizes = loss.adjoint(residuals), w - w[-1], sizes + sizes[-1]
        products = last + moves @ data.design.gram()
        squares = np.maximum(squares + np.vecdot(moves, products + last), 0)
        means = means + (b - b[-1] + moves @ data.column_means if loss.intercept else 0 * b)
        share = STATIONARITY + EPS * loss.rows / _BLAS_BLOCK
        doubts = share * (np.abs(moves) @ data.column_norms)
        slopes = products * (-2 / lams)
    else:
        slopes = loss.adjoint(residuals * (-2 / lams))
    root = data.total_weight**0.5
    noise = np.outer(EPS * (sizes + np.abs(b) * root), (1.0, 0.0))
    part = Part(_TWO_SQUARES, np.column_stack([np.sqrt(squares), root * means]), noise)
    return part, slopes, doubts, 4 * doubts * sizes
