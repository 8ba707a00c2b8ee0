"""Every use of CVXPY beyond its public names. tests/test_cvxpy_contract.py pins each one."""

from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.atoms.affine.add_expr import AddExpression
from cvxpy.atoms.affine.binary_operators import DivExpression, MulExpression
from cvxpy.atoms.affine.broadcast_to import broadcast_to
from cvxpy.atoms.affine.sum import Sum
from cvxpy.atoms.affine.unary_operators import NegExpression
from cvxpy.atoms.elementwise.elementwise import Elementwise
from cvxpy.atoms.elementwise.power import Power
from cvxpy.atoms.pnorm import Pnorm
from cvxpy.atoms.quad_form import QuadForm
from cvxpy.constraints import Equality, Inequality
from cvxpy.reductions.solution import Solution
from cvxpy.reductions.solvers.conic_solvers.scs_conif import SCS

from cvxreg.arrays import Array

__all__ = [
    "ENTRYWISE",
    "AddExpression",
    "ConeProgram",
    "DivExpression",
    "Equality",
    "Inequality",
    "MulExpression",
    "NegExpression",
    "Pnorm",
    "Power",
    "QuadForm",
    "Sum",
    "broadcast_to",
    "first_column",
    "mark_solved",
    "write_dual",
    "write_value",
]

# The nodes whose arguments are broadcast against one another.
ENTRYWISE = (AddExpression, DivExpression, Elementwise, Equality, Inequality, cp.multiply)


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


def mark_solved(problem: cp.Problem, status: str, value: float) -> None:
    """Set the status and the value of a problem whose variables and duals are already written."""
    values = {variable.id: variable.value for variable in problem.variables()}
    problem.unpack(Solution(status, value, values, {}, {}))


# Nodes whose entries stand where those of their arguments do, up to broadcasting.
IN_PLACE = (
    *ENTRYWISE,
    NegExpression,
    broadcast_to,
    cp.atoms.affine.promote.Promote,
    cp.atoms.affine.wraps.Wrap,
    cp.cumsum,
    cp.cummax,
    cp.NonNeg,
    cp.Zero,
)
INDEXING = (cp.atoms.affine.index.index, cp.atoms.affine.index.special_index)
AxisAtom = cp.atoms.axis_atom.AxisAtom
GeoMean = cp.atoms.GeoMean
Hstack = cp.atoms.affine.hstack.Hstack


def index_key(node: cp.Expression) -> Any:
    """The key of an INDEXING node, as it was written."""
    return getattr(node, "_orig_key", node.key)


def expressions_in(node: Any) -> list[cp.Expression]:
    """Expressions that a node holds beside its arguments, such as an exponent or a bound."""
    held = node.bounds if isinstance(node, cp.Variable) else node.args and node.get_data()
    return [part for part in held or () if isinstance(part, cp.Expression)]
