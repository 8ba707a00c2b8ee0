"""The cp.Problem that a Model shows its user, in the user's units."""

from collections.abc import Sequence

import cvxpy as cp

from cvxreg.formulation.problem import Problem
from cvxreg.formulation.term import Term


def affine(term: Term, w: cp.Expression, intercept: cp.Expression | None = None) -> cp.Expression:
    image = w if term.matrix.is_exact else term.matrix.explicit @ w
    if term.intercept:
        image = image + intercept
    return image if term.offset is None else image - term.offset


def state(
    problem: Problem,
    w: cp.Variable,
    intercept: cp.Variable | None,
    level: cp.Parameter,
    terms: Sequence[cp.Expression],
    constraints: Sequence[cp.Constraint],
) -> cp.Problem:
    """The problem with the user's own terms and constraints; DCP, and DPP in the level."""
    if problem.space is not None:
        shown, w = w, cp.Variable(problem.loss.width, name="coefficients")
        constraints = [*constraints, shown == problem.space.values @ w + problem.space.datum]
    loss, penalty, *fixed = (
        term.function.expression(affine(term, w, intercept)) for term in problem.terms.values()
    )
    for term in problem.constraints.values():
        constraints = [*constraints, *term.function.constraints(affine(term, w))]
    if problem.level.form == "lam":
        objective, bound = loss + level * penalty, []
    elif problem.level.form == "t":
        objective, bound = loss, [penalty <= level]
    elif problem.loss.function.is_quadratic:
        residuals, roots = affine(problem.loss, w, intercept), problem.loss.data.roots
        residuals = residuals if roots is None else cp.multiply(roots, residuals)
        objective, bound = penalty, [cp.norm2(residuals) <= level]
    else:
        # level**2 is not DPP; level times a variable that is at most the level is.
        root = cp.Variable(name="root_loss")
        objective, bound = penalty, [loss <= level * root, root <= level]
    return cp.Problem(cp.Minimize(sum([*fixed, *terms], objective)), [*bound, *constraints])
