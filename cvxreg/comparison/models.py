"""Methods that start from a Model: what CVXPY makes of it, the closed form, and our own engine."""

from typing import Any

from scipy import linalg, sparse

from cvxreg import builders
from cvxreg.certificate import SOLVE_TOL
from cvxreg.comparison.qp import Instance
from cvxreg.comparison.run import Run
from cvxreg.model import Model
from cvxreg.solvers import driver
from cvxreg.support.arrays import dense

# The normal equations square the condition number, so only what is near rounding counts as 0.
_RANK_TOL = 1e-14


def through_cvxpy(instance: Instance) -> Run:
    """Whatever CVXPY makes of `model.problem`, counted from its solver data."""
    model = _scaled_model(instance)
    # A QP solver cannot bound a sum of squares.
    solver = instance.solver if model.problem.is_qp() or instance.solver != "OSQP" else "CLARABEL"
    result, data = instance.solve_stated(model.problem, model.w, solver)
    if "F" in data:
        count, entries, variables = data["F"].shape[0], data["F"].nnz, len(data["q"])
    else:
        dims, variables = data["dims"], len(data["c"])
        count, entries = dims.nonneg + len(dims.soc), data["A"][dims.zero :].nnz
    return instance.run(result.status, result.x, count, variables, entries)


def closed_form(instance: Instance) -> Run:
    """(XᵀX + lam·DᵀD)⁻¹Xᵀy, as textbooks give it; a pseudo-inverse where that is singular."""
    problem, (A, c) = _scaled_model(instance).plain(), instance.data
    D = dense(problem.penalty.matrix.explicit)
    matrix = A.T @ A + problem.level.value * D.T @ D
    with instance.solving():
        z = linalg.lstsq(matrix, c @ A, cond=_RANK_TOL, lapack_driver="gelsy")[0]
    return instance.run("solved", z, 0, instance.k, 0, qp_solves=0)


def engine(instance: Instance) -> Run:
    """cvxreg's own solve, with its certificate, for scale. It writes no rows."""
    problem = _scaled_model(instance).plain()
    with instance.solving():
        z = driver.solve(problem, SOLVE_TOL).candidate.w
    return instance.run("solved", z, 0, instance.k, 0, qp_solves=0)


def _scaled_model(instance: Instance) -> Model:
    """The instance's problem in its scaled units."""
    (form, level), penalty = instance.problem.level, instance.problem.penalty
    is_lasso = penalty.function.sparsifies
    unit = instance.units.max() ** (1 if is_lasso else 2)
    scaled: Any = {form: level / unit if form == "t" else level * unit / instance.size**2}
    if is_lasso:
        return builders.lasso(*instance.data, penalty_weight=instance.costs, **scaled)
    D = penalty.matrix.explicit @ sparse.diags_array(instance.costs)
    return builders.tikhonov(*instance.data, D, **scaled)
