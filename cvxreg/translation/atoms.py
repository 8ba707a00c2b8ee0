"""The atoms, options and attributes that cvxreg knows. All others go to CVXPY unchanged.

Atoms are known by their exact class, and only while their options are the ones listed here. One
that gains an option in a later CVXPY is therefore not recognised, and so not misread.
"""

import inspect
from functools import cache
from typing import Any

import cvxpy as cp
import numpy as np

from cvxreg.translation import internals as atoms

# Each entry of these is one entry of an argument, or 0.
REARRANGING = {
    atoms.broadcast_to: "expr shape",
    atoms.Concatenate: "args",
    atoms.diag_mat: "expr k",
    atoms.diag_vec: "expr k",
    atoms.Hstack: "args",
    atoms.index: "expr key orig_key",
    atoms.Promote: "expr shape",
    atoms.special_index: "expr key",
    atoms.Vstack: "args",
    cp.conj: "expr",
    cp.real: "expr",
    cp.reshape: "expr shape order",
    cp.transpose: "expr axes",
    cp.upper_tri: "expr",
    **dict.fromkeys(atoms.WRAPS, "arg"),
}
# These are linear in each argument, with no negative coefficient but that of negation.
LINEAR = {
    atoms.AddExpression: "arg_groups",
    atoms.DivExpression: "lh_expr rh_expr",
    atoms.MulExpression: "lh_exp rh_exp",
    atoms.NegExpression: "expr",
    atoms.Sum: "expr axis keepdims",
    atoms.Trace: "expr",
    cp.conv: "lh_expr rh_expr",
    cp.convolve: "args",
    cp.cumsum: "expr axis",
    cp.kron: "lh_expr rh_expr",
    cp.multiply: "lh_expr rh_expr",
}
NONLINEAR = {
    atoms.Pnorm: "x p axis keepdims max_denom",
    atoms.PnormApprox: "x p axis keepdims max_denom",
    atoms.Power: "x p max_denom",
    atoms.PowerApprox: "x p max_denom",
    atoms.QuadForm: "x P",
    cp.abs: "x",
    cp.norm1: "expr axis keepdims",
    cp.quad_over_lin: "x y axis keepdims",
}
OPTIONS = REARRANGING | LINEAR | NONLINEAR

# The attributes of a Variable that amount to linear constraints.
LINEAR_ATTRIBUTES = {"nonneg", "nonpos", "pos", "neg", "bounds", "sparsity"}


def kind(node: Any) -> type | None:
    """The node's class if it is known, else None."""
    cls: type = type(node)
    return _known(cls)


@cache
def _known(cls: type) -> type | None:
    if cls not in OPTIONS:
        return None
    return cls if list(inspect.signature(cls).parameters) == OPTIONS[cls].split() else None


def attributes(variable: cp.Variable) -> set[str]:
    """Those that it was declared with."""
    given = variable.attributes.items()
    return {name for name, value in given if value is not None and value is not False}


def declared_constraints(variable: cp.Variable) -> list[cp.Constraint]:
    """What the linear attributes of a vector demand."""
    declared = attributes(variable)
    constraints = list(variable.domain) if declared else []
    if "pos" in declared:
        constraints.append(variable >= 0)
    if "neg" in declared:
        constraints.append(variable <= 0)
    if "sparsity" in declared and variable.attributes["sparsity"]:
        zeros = np.setdiff1d(np.arange(variable.size), variable.attributes["sparsity"][0])
        constraints += [variable[zeros] == 0] if zeros.size else []
    return constraints
