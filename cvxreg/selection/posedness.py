"""Hadamard's three conditions: a solution exists, is unique, and depends stably on the data."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

import numpy as np
from scipy import linalg
from scipy.optimize import linprog

from cvxreg.certificate import SOLVE_TOL
from cvxreg.errors import InfeasibleError, InputError, UnboundedError
from cvxreg.formulation.problem import LOSS, Candidate, Problem
from cvxreg.formulation.structure import Structure
from cvxreg.solvers import driver
from cvxreg.solvers.least_squares import LeastSquares, weighted_rows
from cvxreg.support.arrays import Array, dense, reciprocal
from cvxreg.support.axes import Axes, or_new

MOST_COLUMNS = 3000
MOST_ENTRIES = 5 * 10**7
# Singular values and slacks below this, relatively, count as 0.
_ZERO = 1e-10
# A dual within this share of its limit is at the limit, so its row may leave the kink.
_DUAL_TOL = 1e-8
# Relative to the largest, a row norm or a singular value below these is rounding.
_ZERO_ROW, _SINGULAR = 1e-13, 1e-15


@dataclass(frozen=True, eq=False)
class WellPosedness:
    """Hadamard's three conditions, from `Model.well_posedness`.

    Attributes:
        exists: whether the problem has a solution.
        unique: whether it has only one; None if there is none.
        null_vector: if the solution is not unique, a direction in which w can move at no cost.
        condition: of the least-squares matrix [X; √lam·D], on the coefficients that are free to
            move at the solution.
        amplification: the largest ‖change in w‖ for a unit ‖change in y‖, at the solution.
        raw_condition: `condition` without the penalty.
        raw_amplification: `amplification` without the penalty.
        singular_values: the σᵢ of X.
        projections: |uᵢ·y| for each left singular vector uᵢ.
    """

    exists: bool
    unique: bool | None
    null_vector: Array | None = field(repr=False)
    condition: float
    amplification: float
    raw_condition: float
    raw_amplification: float
    singular_values: Array = field(repr=False)
    projections: Array = field(repr=False)

    def picard(self, ax: Axes | None = None) -> Axes:
        """Where |uᵢ·y| stops falling with σᵢ, it is noise, and an unpenalised fit blows it up.

        Args:
            ax: the Matplotlib axes to draw on, which are returned; by default new ones.
        """
        ax, index = or_new(ax), 1 + np.arange(len(self.singular_values))
        ax.semilogy(index, self.singular_values, label="σᵢ")
        ax.semilogy(index, self.projections, ".", label="|uᵢ·y|")
        ax.semilogy(
            index, self.projections * reciprocal(self.singular_values), ".", label="|uᵢ·y| / σᵢ"
        )
        ax.set_xlabel("i")
        ax.legend()
        return ax


def examine(problem: Problem) -> WellPosedness:
    loss = problem.loss
    if not Structure(problem).is_polyhedral:
        raise InputError(
            "well_posedness needs the squared loss, with squares, L1 norms and linear constraints."
        )
    if loss.width > MOST_COLUMNS or loss.rows * loss.width > MOST_ENTRIES:
        raise InputError(
            f"well_posedness makes X dense, and takes at most {MOST_COLUMNS:,} columns and "
            f"{MOST_ENTRIES:,} entries. This X is {loss.rows:,} × {loss.width:,}."
        )
    least_squares = LeastSquares(loss, {})
    data = np.vstack(list(least_squares.design.row_blocks())) * (least_squares.norms > 0)
    left, sizes, right = linalg.svd(data, full_matrices=False)
    data = sizes[:, None] * right
    # What the user calls w: the coefficients, or a function's values at its nodes.
    output = np.eye(loss.width) if problem.space is None else dense(problem.space.values)
    raw = (
        *_stability(data, data, np.eye(loss.width), output),
        sizes,
        np.abs(least_squares.target @ left),
    )
    try:
        best = driver.solve(problem, SOLVE_TOL).candidate
    except (InfeasibleError, UnboundedError):
        return WellPosedness(False, None, None, math.nan, math.nan, *raw)

    stacked, pinned, one_way = _local_rows(problem, best, data)
    direction = _free_direction(np.vstack([stacked, pinned]), one_way, loss.data.column_scales)
    if direction is not None:
        direction = output @ direction
        direction /= direction[np.argmax(np.abs(direction))]
    face = _null_space(np.vstack([pinned, one_way]))
    condition, amplification = _stability(stacked, data, face, output)
    return WellPosedness(True, direction is None, direction, condition, amplification, *raw)


def _local_rows(problem: Problem, best: Candidate, data: Array) -> tuple[Array, Array, Array]:
    """At the solution: the rows of all squares, then the strongly and the weakly active rows."""
    problem = problem.hardened()
    weights = {name: w if w < math.inf else 1.0 for name, w in problem.weights(best.lam).items()}
    stacked, equalities, inequalities = [data * math.sqrt(weights[LOSS])], [data[:0]], [data[:0]]
    for name, term in problem.regularisers.items():
        weight, u = weights[name], best.duals[name]
        function = term.function
        rows = dense(term.matrix.explicit)
        s = term.image(best.w)
        if function.is_quadratic:
            stacked.append(math.sqrt(weight) * dense(weighted_rows(term)[0]))
            continue
        tolerance = _ZERO * term.magnitude(np.full(term.width, np.abs(best.w).max()))
        if function.is_set:
            lower, upper = function.limits
            side = (s - lower <= tolerance).astype(int) - (upper - s <= tolerance)
            negligible = _ZERO * np.abs(best.duals[LOSS]).max()
            strongly_active = (lower == upper) | (np.abs(u) > negligible)
            weakly_active = (side != 0) & ~strongly_active
        else:
            costs, side = 0.5 * weight * np.ptp(function.dual_box, axis=0), np.sign(u)
            at_kink = (np.abs(s) <= tolerance) & (costs > 0)
            strongly_active = at_kink & (np.abs(u) < costs * (1 - _DUAL_TOL))
            weakly_active = at_kink & ~strongly_active
        equalities.append(rows[strongly_active])
        inequalities.append(side[weakly_active, None] * rows[weakly_active])
    return np.vstack(stacked), np.vstack(equalities), np.vstack(inequalities)


def _free_direction(equal: Array, one_way: Array, scales: Array) -> Array | None:
    """A non-zero d with equal @ d = 0 and one_way @ d ≥ 0, if there is one."""
    basis = _null_space(equal / scales) / scales[:, None]
    if not basis.size:
        return None
    slopes = one_way @ (basis / np.abs(basis).max())
    slopes[np.abs(slopes) < _ZERO] = 0
    if (both_ways := _null_space(slopes)).size:
        return np.asarray(basis @ both_ways[:, 0])
    limits = np.repeat([0.0, 1.0], len(slopes))
    found = linprog(-slopes.sum(axis=0), np.vstack([-slopes, slopes]), limits, bounds=(None, None))
    return basis @ found.x if found.fun < -0.5 else None


def _null_space(rows: Array) -> Array:
    lengths = np.linalg.norm(rows, axis=1)
    kept = lengths > _ZERO_ROW * lengths.max(initial=0)
    if not kept.any():
        return np.eye(rows.shape[1])
    return np.asarray(linalg.null_space(np.linalg.qr(rows[kept] / lengths[kept, None], "r"), _ZERO))


def _stability(stacked: Array, data: Array, face: Array, output: Array) -> tuple[float, float]:
    if not face.size:
        return 1.0, 0.0
    left, sizes, right = linalg.svd(stacked @ face, full_matrices=False)
    if len(sizes) < face.shape[1] or sizes[-1] <= _SINGULAR * sizes[0]:
        return math.inf, math.inf
    response = output @ face @ (right.T / sizes) @ left[: len(data)].T
    # The data's rows may carry the loss's multiplier.
    unit = np.linalg.norm(stacked[: len(data)]) / (np.linalg.norm(data) or 1.0)
    return float(sizes[0] / sizes[-1]), float(unit * np.linalg.norm(response, 2))
