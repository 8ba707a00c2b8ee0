"""The objective and a dual bound in rational arithmetic, for the LASSO and ridge.

Every float is a rational number, so the problem is taken exactly as it is stored. The dual point
is made exactly feasible, and no allowance is granted.
"""

import math
from dataclasses import replace
from fractions import Fraction

import numpy as np

from cvxreg.certificate.verdict import SOLVE_TOL, Certificate, Verdict, certify
from cvxreg.errors import InputError
from cvxreg.formulation.problem import LOSS, PENALTY, Candidate, Problem
from cvxreg.formulation.structure import Structure
from cvxreg.support.arrays import Array, dense

MOST_ENTRIES = 200_000
MOST_FREE_COLUMNS = 30


def require_exactly_checkable(problem: Problem) -> None:
    loss, penalty = problem.loss, problem.penalty
    structure = Structure(problem)
    is_even = np.array_equal(-penalty.function.weights, penalty.function.dual_box[0])
    is_bare = penalty.matrix.is_exact and not problem.extras and not problem.space
    if not (is_bare and (structure.is_quadratic or (structure.is_lasso and is_even))):
        raise InputError(
            "exact=True needs a lasso or ridge with the squared loss and no added terms or "
            "constraints. Leave it out for this model."
        )
    if loss.rows * loss.width > MOST_ENTRIES:
        raise InputError(
            f"exact=True takes at most {MOST_ENTRIES:,} entries of X, and this X has "
            f"{loss.rows * loss.width:,}. Leave it out, or check a smaller problem."
        )


def certify_exactly(
    problem: Problem, rival: Candidate, answer: tuple[Array, float], tol: float
) -> Certificate:
    rounded = certify(problem, rival, tol, answer)
    exact = _Rational(problem)
    objective, bound = exact.objective(*answer), exact.lower_bound(rival)
    margin = Fraction(tol) * objective
    verdict: Verdict = "undecided"
    if rounded.verdict == "violated":
        verdict = "violated"
    elif objective - bound <= margin:
        verdict = "optimal"
    elif certify(problem, rival, SOLVE_TOL).verdict != "violated":
        better = objective - exact.objective(rival.w, rival.intercept) > margin
        verdict = "suboptimal" if better else verdict
    # Rounded outwards, so that the floats are bounds too.
    gap = float(max(objective - bound, Fraction(0))) * (1 + 1e-15) + 2 * math.ulp(
        float(objective)
    ) * bool(objective)
    return replace(
        rounded,
        verdict=verdict,
        objective=float(objective + Fraction(problem.constant)),
        gap=gap,
        allowance=0.0,
        exact=(bound, objective),
    )


class _Rational:
    def __init__(self, problem: Problem) -> None:
        self.problem, loss, penalty = problem, problem.loss, problem.penalty
        data = dense(loss.matrix.explicit), loss.target, loss.function.weights
        self.X, self.y, self.v = map(_rational, data)
        self.prior, self.f = map(_rational, (penalty.target, penalty.function.weights))
        self.is_lasso = penalty.function.sparsifies

    def objective(self, w: Array, intercept: float) -> Fraction:
        w = _rational(w)
        residual = self.X @ w + Fraction(intercept) - self.y
        shift = w - self.prior
        values = self.v @ residual**2, self.f @ (abs(shift) if self.is_lasso else shift**2)
        costs = self.problem.costs({LOSS: 1.0, PENALTY: 1.0}).values()
        return Fraction(
            sum(Fraction(cost) * value for cost, value in zip(costs, values, strict=True))
        )

    def lower_bound(self, rival: Candidate) -> Fraction:
        """The dual function at the rival's dual point, once that is exactly feasible."""
        level = self.problem.level
        floats = self.problem.hardened().weights(rival.lam)
        if not all(0 <= weight < math.inf for weight in floats.values()) or floats[LOSS] == 0:
            return Fraction(0)
        weights = {name: Fraction(weight) for name, weight in floats.items()}
        # A bound of 0 is a set of equalities, which put no limit or cost on their dual.
        pinned = level.bounded if level.value == 0 else None
        costs, counted = weights[PENALTY] * self.f, self.v > 0
        u = self._orthogonal(_rational(rival.duals[LOSS]) * counted, costs == 0)
        pull, costs = (u @ self.X)[costs > 0], costs[costs > 0]
        if self.is_lasso and pinned != PENALTY:
            factor = 1 / max([Fraction(1), *(abs(pull) / costs)])
            u, pull = factor * u, factor * pull
        bound = -u @ self.y + pull @ self.prior[weights[PENALTY] * self.f > 0]
        if pinned != LOSS:
            bound -= sum(u[counted] ** 2 / (4 * weights[LOSS] * self.v[counted]))
        if not self.is_lasso and pinned != PENALTY:
            bound -= sum(pull**2 / (4 * costs))
        if level.bounded is not None:
            bound -= weights[level.bounded] * Fraction(level.value) ** (
                2 if level.bounded == LOSS else 1
            )
        return max(Fraction(bound), Fraction(0))

    def _orthogonal(self, u: Array, free: Array) -> Array:
        """u, made exactly orthogonal to the unpenalised columns."""
        columns = [*self.X.T[free], *([_rational(np.ones(len(u)))] * self.problem.loss.intercept)]
        if len(columns) > MOST_FREE_COLUMNS:
            raise InputError(
                f"exact=True takes at most {MOST_FREE_COLUMNS} unpenalised columns, and at this "
                f"level there are {len(columns)}. Leave it out."
            )
        if not columns:
            return u
        A = np.array(columns)
        weighted = A * self.v
        return np.asarray(u - _solve(weighted @ A.T, A @ u) @ weighted)


def _solve(gram: Array, right: Array) -> Array:
    """A solution of a consistent, positive semidefinite system, by Gauss-Jordan elimination."""
    rows = np.column_stack([gram, right])
    for i in range(len(rows)):
        if rows[i, i]:
            pivot = rows[i] / rows[i, i]
            rows -= np.outer(rows[:, i], pivot)
            rows[i] = pivot
    return rows[:, -1]


def _rational(values: Array) -> Array:
    return np.array([Fraction(x) for x in values.ravel().tolist()], dtype=object).reshape(
        values.shape
    )
