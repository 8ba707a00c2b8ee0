"""Whether a loss falls for ever along a direction that costs nothing, as under separated classes.

The test is a linear program (Konis, 2007): maximise the total fall over the directions along which
no row's loss rises. Rows join it only when a direction breaks them.
"""

import numpy as np
from scipy import sparse
from scipy.optimize import linprog

from cvxreg.errors import NoMinimiserError
from cvxreg.formulation.functions.recession import level_directions
from cvxreg.formulation.problem import LOSS, Problem
from cvxreg.support import work
from cvxreg.support.arrays import Array, Matrix, Sparse, dense, reciprocal, scale_rows, widen

# A row whose dual is above this share of its weight cannot be one that is still falling.
_HELD = 1e-5
# With rows and the direction of size 1: a smaller rise of a row is rounding, and a fall counts
# from the second.
_LEVEL, _FALLING = 1e-11, 1e-7
_ROWS_AT_ONCE = 500
_LARGEST_GRAM = 2000


def require_minimiser(problem: Problem, duals: dict[str, Array] | None) -> None:
    """The `duals` of a certified answer, if there is one, usually settle the matter at no cost."""
    loss = problem.loss
    sides = loss.function.falling_sides()
    if sides is None or problem.level.form == "residual":
        return
    weights = loss.function.weights
    held = np.abs(duals[LOSS]) >= _HELD * weights if duals else weights == 0
    if held.all():
        return
    lower, upper, rows = _free_directions(problem)
    free = np.flatnonzero(lower < upper)
    own_units = loss.data.total_weight**0.5 / problem.column_scales
    units = np.append(own_units, np.ones(problem.width - loss.width))[free]
    data = loss.data.written_out(free, units, 1.0 if loss.intercept else None).explicit
    if not data.shape[1] or _has_full_rank(data[held & (weights > 0)]):
        return
    bounds = np.vstack([np.column_stack([lower, upper])[free], *[(-1, 1)] * loss.intercept])
    rows = widen(rows[:, free] @ sparse.diags_array(units), data.shape[1])
    step = _steepest(_unit_rows(scale_rows(sides, data)), _unit_rows(rows), bounds)
    if step is None:
        return
    direction = np.zeros(problem.width)
    direction[free] = step[: len(free)] * units
    intercept = step[-1] - loss.data.shifts @ direction[: loss.width] if loss.intercept else 0.0
    raise _error(problem, direction[: loss.width], float(intercept * (abs(intercept) > _LEVEL)))


def _free_directions(problem: Problem) -> tuple[Array, Array, Sparse]:
    """Limits on each variable's move d, and rows with rows @ d ≤ 0, at no other cost."""
    lower, upper = -np.ones(problem.width), np.ones(problem.width)
    rows = [sparse.csr_array((0, problem.width))]
    for name, term in problem.regularisers.items():
        # The rows of a cone count as closed on both sides.
        cannot_fall, cannot_rise = np.isfinite(level_directions(term.function).limits)
        if not problem.weights(1.0)[name]:
            continue
        if term.on_coefficients:
            lower[: term.width][cannot_fall], upper[: term.width][cannot_rise] = 0, 0
        else:
            matrix = widen(term.matrix.explicit, problem.width)
            rows += [-matrix[cannot_fall], matrix[cannot_rise]]
    return lower, upper, sparse.vstack(rows, format="csr")


def _unit_rows(rows: Matrix) -> Matrix:
    return scale_rows(reciprocal(abs(rows).sum(axis=1)), rows)


def _has_full_rank(rows: Matrix) -> bool:
    if not rows.shape[1] <= min(rows.shape[0], _LARGEST_GRAM):
        return False
    squares = np.linalg.eigvalsh(dense(rows.T @ rows))
    return bool(squares[0] > _FALLING * max(squares[-1], 1.0))


def _steepest(falls: Matrix, others: Sparse, bounds: Array) -> Array | None:
    """A d within the bounds with falls @ d ≥ 0, and not all 0, and with others @ d ≤ 0."""
    total, taken = falls.sum(axis=0), np.empty(0, dtype=int)
    while True:
        work.count()
        rows = sparse.vstack([-sparse.csr_array(falls[taken]), others])
        step = linprog(-total, rows, np.zeros(rows.shape[0]), bounds=bounds).x
        if step is None or (gains := falls @ step).max() <= _FALLING:
            return None
        broken = np.setdiff1d(np.flatnonzero(gains < -_LEVEL), taken)
        if not broken.size:
            is_exact = gains.min() >= -_LEVEL and (others @ step).max(initial=0) <= _LEVEL
            return np.asarray(step) if is_exact else None
        count = max(_ROWS_AT_ONCE, len(taken) // 2)
        taken = np.append(taken, broken[np.argsort(gains[broken])[:count]])


def _error(problem: Problem, direction: Array, intercept: float) -> NoMinimiserError:
    names = problem.coefficient_names
    shown = problem.shown(direction) - problem.shown(0 * direction)
    size = np.abs(shown).max() or abs(intercept)
    shown, intercept = shown / size + 0.0, intercept / size
    moves = [f"{names[j] if names else f'w[{j}]'} by {shown[j]:.4g}" for j in np.flatnonzero(shown)]
    moves = moves[:6] + ["…"] * (len(moves) > 6)
    moves += [f"the intercept by {intercept:.4g}"] * bool(intercept)
    return NoMinimiserError(
        "No minimiser exists: the data are separated, and the loss falls for ever along the "
        f"direction that moves {', '.join(moves)}. "
        + ("Penalise or bound those coefficients." if shown.any() else "y needs both classes."),
        shown,
        intercept,
    )
