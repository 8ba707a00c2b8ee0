"""The ways of writing ‖w‖₁ ≤ t. Each builds its own rows and takes its solver's answer as it is."""

from collections.abc import Callable

import cvxpy as cp
import numpy as np
from scipy import sparse

from cvxreg.builders import lasso
from cvxreg.comparison.qp import SETTINGS, TOLERANCE, Instance
from cvxreg.comparison.run import Round, Run, Status
from cvxreg.translation import internals

# Peak memory for each entry of the 2ᵏ × k matrix: our copy, OSQP's, its KKT matrix and the factor.
BYTES_PER_ENTRY = 128
# OSQP indexes with 32 bits, and its factorisation holds the entries more than once.
_MOST_ENTRIES = 2**29


def polyhedron(instance: Instance) -> Run:
    """s·w ≤ t for all 2ᵏ sign vectors s."""
    k = instance.k
    count, needed = 2**k, BYTES_PER_ENTRY * k * 2**k
    if needed > instance.memory_limit or k * count > _MOST_ENTRIES:
        return Run("polyhedron", "too_large", count, k, bytes=needed)
    numbers = np.arange(count, dtype=np.int32)
    columns = [np.where(numbers >> j & 1, -cost, cost) for j, cost in enumerate(instance.costs)]
    rows = sparse.csc_matrix(
        (np.concatenate(columns), np.tile(numbers, k), count * np.arange(k + 1))
    )
    result = instance.solve(rows, np.full(count, instance.bound))
    w = instance.coefficients(result.x)
    return Run("polyhedron", result.status, count, k, 1, instance.seconds, w, bytes=needed)


def sign_set(instance: Instance) -> Run:
    """Tibshirani's method: while ‖w‖₁ > t, add the row sign(w)·w ≤ t and solve again."""
    cuts = np.empty((0, instance.k))
    history: list[Round] = []
    result, status = None, None
    while status is None:
        rows = sparse.csc_matrix(cuts * instance.costs)
        result = instance.solve(rows, np.full(len(cuts), instance.bound), result)
        if result.x is None:
            status = result.status
            break
        z, w = result.x, result.x * instance.units
        last_cut = cuts[-1].astype(np.int8) if len(cuts) else None
        history.append(Round(last_cut, w, float(np.abs(w).sum()), instance.loss_at(z)))
        cut = np.where(z < 0, -1.0, 1.0)
        excess = instance.costs @ np.abs(z) - instance.bound
        status = _sign_set_status(instance, result.status, excess, (cuts == cut).all(axis=1).any())
        if status is None:
            cuts = np.vstack([cuts, cut])
    assert result is not None
    answer = instance.coefficients(result.x)
    count, seconds = len(cuts), instance.seconds
    return Run(
        "sign_set", status, count, instance.k, count + 1, seconds, answer, history=tuple(history)
    )


def _sign_set_status(
    instance: Instance, last: Status, excess: float, repeats: bool
) -> Status | None:
    """How the loop ends, or None to go on."""
    # If the row is there already, only the QP solver's own tolerance separates w from the ball.
    if repeats or excess <= 10 * TOLERANCE * (instance.bound or 1.0):
        return last
    return "time_limit" if instance.seconds >= instance.time_limit else None


def compact(instance: Instance) -> Run:
    """−u ≤ w ≤ u and Σu ≤ t: 2k + 1 rows on 2k variables."""
    k, eye = instance.k, sparse.eye_array(instance.k)
    total = sparse.csr_array(instance.costs[None])
    rows = sparse.block_array([[eye, -eye], [-eye, -eye], [None, total]], format="csc")
    result = instance.solve(rows, np.append(np.zeros(2 * k), instance.bound))
    w = instance.coefficients(result.x)
    return Run("compact", result.status, rows.shape[0], rows.shape[1], 1, instance.seconds, w)


def cvxpy(instance: Instance) -> Run:
    """Whatever CVXPY makes of `model.problem`."""
    model = lasso(*instance.data, t=instance.bound, penalty_weight=instance.costs)
    data, chain, _ = model.problem.get_problem_data(cp.OSQP)
    settings = {**SETTINGS, "time_limit": instance.seconds_left}
    raw = chain.solve_via_data(model.problem, data, solver_opts=settings)
    result, w = instance.read(raw), None
    if result.x is not None:
        w = instance.coefficients(result.x[internals.first_column(data, model.w) :])
    return Run("cvxpy", result.status, data["F"].shape[0], len(data["q"]), 1, instance.seconds, w)


METHODS: dict[str, Callable[[Instance], Run]] = {
    method.__name__: method for method in (polyhedron, sign_set, compact, cvxpy)
}
