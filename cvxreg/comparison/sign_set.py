"""Tibshirani's (1996) cutting planes: while ‖w‖₁ > t, add the row sign(w)·w ≤ t and solve again."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from cvxreg.comparison.qp import Instance
from cvxreg.comparison.run import Round, Run, Status
from cvxreg.support.arrays import Array


def sign_set(instance: Instance) -> Run:
    """Each round hands all the cuts to the QP solver afresh."""
    cuts, iterates, result = np.empty((0, instance.k)), [], None
    while True:
        rows = sparse.csc_matrix(cuts * instance.costs)
        result = instance.solve(rows, np.full(len(cuts), instance.bound), result)
        status = result.status
        if result.x is None:
            break
        iterates.append(result.x)
        cut = _signs(result.x)
        # If the row is there already, only the QP solver's own tolerance keeps w from the ball.
        if instance.is_inside(result.x) or (cuts == cut).all(axis=1).any():
            break
        if instance.is_late:
            status = "time_limit"
            break
        cuts = np.vstack([cuts, cut])
    return _finish(instance, status, len(cuts), iterates)


def sign_set_warm(instance: Instance) -> Run:
    """Each round continues from the last, and cuts that are no longer active are dropped."""
    from cvxreg.comparison.dual_active_set import DualActiveSet

    data, peak = instance.data, 0
    status: Status = "solved"
    with instance.solving():
        solver = DualActiveSet(*data)
        iterates = [solver.z.copy()]
        while status == "solved" and not instance.is_inside(solver.z):
            if instance.is_late:
                status = "time_limit"
            elif solver.cut(_signs(solver.z) * instance.costs, instance.bound):
                iterates.append(solver.z.copy())
                peak = max(peak, solver.active)
            else:
                status = "stalled"
    return replace(_finish(instance, status, len(iterates) - 1, iterates), peak_active=peak)


def _signs(z: Array) -> Array:
    return np.copysign(1.0, z)


def _finish(instance: Instance, status: Status, cuts: int, iterates: list[Array]) -> Run:
    last = iterates[-1] if len(iterates) > cuts else None
    run = instance.run(status, last, cuts, instance.k, cuts * instance.k, qp_solves=cuts + 1)
    if not iterates:
        return run
    zs, (A, c) = np.array(iterates), instance.data
    ws = zs * instance.units
    losses = instance.size**2 * np.sum((zs @ A.T - c) ** 2, axis=1)
    added = [None, *_signs(zs[:-1]).astype(np.int8)]
    rounds = map(Round, added, ws, np.abs(ws).sum(axis=1).tolist(), losses.tolist())
    return replace(run, history=tuple(rounds))
