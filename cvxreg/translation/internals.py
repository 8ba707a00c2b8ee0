"""Every use of CVXPY beyond its public names. tests/test_cvxpy_contract.py pins each one."""

import warnings
from collections.abc import Mapping
from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.atoms.affine import wraps
from cvxpy.atoms.affine.add_expr import AddExpression
from cvxpy.atoms.affine.binary_operators import DivExpression, MulExpression
from cvxpy.atoms.affine.broadcast_to import broadcast_to
from cvxpy.atoms.affine.concatenate import Concatenate
from cvxpy.atoms.affine.diag import diag_mat, diag_vec
from cvxpy.atoms.affine.hstack import Hstack
from cvxpy.atoms.affine.index import index, special_index
from cvxpy.atoms.affine.promote import Promote
from cvxpy.atoms.affine.sum import Sum
from cvxpy.atoms.affine.trace import Trace
from cvxpy.atoms.affine.unary_operators import NegExpression
from cvxpy.atoms.affine.vstack import Vstack
from cvxpy.atoms.atom import Atom
from cvxpy.atoms.elementwise.elementwise import Elementwise
from cvxpy.atoms.elementwise.power import Power, PowerApprox
from cvxpy.atoms.geo_mean import GeoMeanApprox
from cvxpy.atoms.perspective import PerspectiveAtom
from cvxpy.atoms.pnorm import Pnorm, PnormApprox
from cvxpy.atoms.quad_form import QuadForm
from cvxpy.atoms.suppfunc import SuppFuncAtom
from cvxpy.constraints import Equality, Inequality
from cvxpy.problems.problem import SolverStats
from cvxpy.reductions.solution import Solution
from cvxpy.reductions.solvers.conic_solvers.scs_conif import SCS
from cvxpy.transforms.indicator import indicator

from cvxreg.support.arrays import Array
from cvxreg.support.work import Stats

__all__ = [
    "ENTRYWISE",
    "IMPLICIT",
    "WRAPS",
    "AddExpression",
    "Atom",
    "Concatenate",
    "ConeProgram",
    "DivExpression",
    "Equality",
    "GeoMeanApprox",
    "Hstack",
    "Inequality",
    "MulExpression",
    "NegExpression",
    "Pnorm",
    "PnormApprox",
    "Power",
    "PowerApprox",
    "Promote",
    "QuadForm",
    "Sum",
    "Trace",
    "Vstack",
    "broadcast_to",
    "diag_mat",
    "diag_vec",
    "first_column",
    "index",
    "indicator",
    "mark_solved",
    "special_index",
    "write_dual",
    "write_value",
]

# The nodes whose arguments are broadcast against one another.
ENTRYWISE = (AddExpression, DivExpression, Elementwise, Equality, Inequality, cp.multiply)
# The atoms that hold a problem or a function of their own, beside their arguments.
IMPLICIT = (PerspectiveAtom, SuppFuncAtom)
# The atoms that assert a property, and leave the value as it is.
WRAPS = (
    wraps.hermitian_wrap,
    wraps.nonneg_wrap,
    wraps.nonpos_wrap,
    wraps.nsd_wrap,
    wraps.psd_wrap,
    wraps.skew_symmetric_wrap,
    wraps.symmetric_wrap,
)


class ConeProgram:
    """Minimise ½xᵀPx + c·x + constant, with b − Ax in the cones `dims`, in the format of SCS."""

    def __init__(self, problem: cp.Problem) -> None:
        data, self._chain, self._inverse = problem.get_problem_data(cp.SCS, ignore_dpp=True)
        self.A = data["A"]
        self.b = data["b"]
        self.c = data["c"]
        self.P = data.get("P")
        self.dims = data["dims"]
        self.data = data
        self.constant = float(self._solution(0 * self.c, 0 * self.b).opt_val)

    def invert(self, x: Array, y: Array) -> tuple[dict[int, Any], dict[int, Any]]:
        solution = self._solution(x, y)
        return solution.primal_vars, solution.dual_vars

    def _solution(self, x: Array, y: Array) -> Solution:
        solved = next(code for code, status in SCS.STATUS_MAP.items() if status == cp.OPTIMAL)
        info = {"status_val": solved, "pobj": 0.0, "solve_time": 0, "setup_time": 0, "iter": 0}
        with np.errstate(all="ignore"):
            return self._chain.invert({"x": x, "y": y, "s": 0 * y, "info": info}, self._inverse)


def first_column(data: dict[str, Any], variable: cp.Variable) -> int:
    """Where a variable starts in the vector that a solver sees, given `get_problem_data`'s data."""
    return int(data["param_prob"].var_id_to_col[variable.id])


def write_value(variable: cp.Variable, value: Any) -> None:
    """Set a value without the setter's checks, which cost as much as a small solve."""
    variable.save_value(value)


def write_dual(constraint: cp.Constraint, value: Any) -> None:
    constraint.save_dual_value(value)


def mark_solved(
    problem: cp.Problem, status: str, value: float, values: Mapping[Any, Array], stats: Stats
) -> None:
    """Leave the problem as a solver does. The duals of a solution are already written."""
    primal = {variable.id: np.array(value) for variable, value in values.items()}
    dual = {c.id: c.dual_value for c in problem.constraints} if status == cp.OPTIMAL else {}
    solution = Solution(status, value, primal, {}, {})
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
        problem.unpack(solution)
    # CVXPY evaluates the objective again, and gets NaN for 0·log(0).
    solution.opt_val = problem._value = problem.value if np.isfinite(problem.value) else value
    solution.dual_vars = dual
    problem._solver_stats = SolverStats("cvxreg", stats.seconds, None, stats.iterations, stats)


# Nodes whose entries stand where those of their arguments do, up to broadcasting.
IN_PLACE = (
    *ENTRYWISE,
    NegExpression,
    broadcast_to,
    Promote,
    wraps.Wrap,
    cp.cumsum,
    cp.cummax,
    cp.NonNeg,
    cp.Zero,
)
INDEXING = (index, special_index)
AxisAtom = cp.atoms.axis_atom.AxisAtom
GeoMean = cp.atoms.GeoMean


def index_key(node: cp.Expression) -> Any:
    """The key of an INDEXING node, as it was written."""
    return getattr(node, "_orig_key", node.key)


def expressions_in(node: Any) -> list[cp.Expression]:
    """Expressions that a node holds beside its arguments, such as an exponent or a bound."""
    held = node.bounds if isinstance(node, cp.Variable) else node.args and node.get_data()
    return [part for part in held or () if isinstance(part, cp.Expression)]
