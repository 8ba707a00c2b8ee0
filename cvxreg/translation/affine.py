"""The matrix and the constant of an affine CVXPY expression."""

from typing import NamedTuple

import cvxpy as cp
import numpy as np
from scipy import sparse

from cvxreg.arrays import Array, Matrix, dense, scale_rows
from cvxreg.translation import internals as atoms


class Affine(NamedTuple):
    """The entries of an expression, in Fortran order: Σ blocks[v.id] @ v + constant."""

    blocks: dict[int, Matrix]
    constant: Array

    def times(self, factors: Array) -> "Affine":
        blocks = {key: scale_rows(factors, block) for key, block in self.blocks.items()}
        return Affine(blocks, factors * self.constant)


def constant_entries(expression: cp.Expression, shape: tuple[int, ...]) -> Array:
    return np.broadcast_to(dense(expression.value), shape).astype(float).ravel(order="F")


def read_affine(expression: cp.Expression) -> Affine:
    """Sums and products with data are read directly, so that a dense X stays dense."""
    size, parts = expression.size, expression.args
    if not expression.variables():
        return Affine({}, constant_entries(expression, expression.shape))
    if isinstance(expression, cp.Variable):
        return Affine({expression.id: sparse.eye_array(size, format="csr")}, np.zeros(size))
    if isinstance(expression, atoms.NegExpression):
        return read_affine(parts[0]).times(np.full(size, -1.0))
    if isinstance(expression, atoms.AddExpression) and all(p.size == size for p in parts):
        return _add([read_affine(part) for part in parts])
    if type(expression) is atoms.MulExpression:
        data, variable = parts
        if isinstance(variable, cp.Variable) and variable.ndim == 1:
            value = data.value
            matrix = sparse.csr_array(value) if sparse.issparse(value) else np.atleast_2d(value)
            return Affine({variable.id: matrix}, np.zeros(size))
    return _differentiate(expression)


def _add(parts: list[Affine]) -> Affine:
    blocks: dict[int, Matrix] = {}
    for part in parts:
        for key, block in part.blocks.items():
            blocks[key] = blocks[key] + block if key in blocks else block
    return Affine(blocks, np.sum([part.constant for part in parts], axis=0))


def _differentiate(expression: cp.Expression) -> Affine:
    """Value and gradient at 0, on a copy: the user's variables keep their values."""
    variables = expression.variables()
    zeros = [cp.Variable(v.shape, value=np.zeros(v.shape)) for v in variables]
    copy = expression.tree_copy({id(v): zero for v, zero in zip(variables, zeros, strict=True)})
    gradient = copy.grad
    blocks = {}
    for variable, zero in zip(variables, zeros, strict=True):
        block = gradient[zero]
        block = block if sparse.issparse(block) else np.reshape(block, (zero.size, copy.size))
        blocks[variable.id] = sparse.csr_array(block.T, dtype=float)
    return Affine(blocks, constant_entries(copy, copy.shape))
