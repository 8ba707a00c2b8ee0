"""The matrix and the constant of an affine CVXPY expression that is made of known atoms."""

from typing import NamedTuple

import cvxpy as cp
import numpy as np
from scipy import sparse

from cvxreg.support.arrays import Array, Matrix, Sparse, dense, scale_rows
from cvxreg.translation import internals as atoms
from cvxreg.translation.atoms import LINEAR, REARRANGING, kind


class Affine(NamedTuple):
    """The entries of an expression, in Fortran order: Σ blocks[v.id] @ v + constant."""

    blocks: dict[int, Matrix]
    constant: Array

    def times(self, factors: Array) -> "Affine":
        blocks = {key: scale_rows(factors, block) for key, block in self.blocks.items()}
        return Affine(blocks, factors * self.constant)

    def mapped(self, matrix: Matrix) -> "Affine":
        blocks = {key: matrix @ block for key, block in self.blocks.items()}
        return Affine(blocks, matrix @ self.constant)


def constant_entries(expression: cp.Expression, shape: tuple[int, ...]) -> Array:
    return np.broadcast_to(dense(expression.value), shape).astype(float).ravel(order="F")


def is_readable(expression: cp.Expression) -> bool:
    """Whether it is affine by its known atoms alone. CVXPY also calls 0·|w| and w**1 affine."""
    if isinstance(expression, cp.Variable) or not expression.variables():
        return True
    known = kind(expression) in REARRANGING or kind(expression) in LINEAR
    return known and expression.is_affine() and all(map(is_readable, expression.args))


def read_affine(expression: cp.Expression) -> Affine:
    size, parts, atom = expression.size, expression.args, type(expression)
    if not expression.variables():
        return Affine({}, constant_entries(expression, expression.shape))
    if isinstance(expression, cp.Variable):
        return Affine({expression.id: _selection(np.arange(size), size)}, np.zeros(size))
    if atom in REARRANGING:
        return _rearranged(expression)
    if atom is atoms.NegExpression:
        return read_affine(parts[0]).times(np.full(size, -1.0))
    if atom is atoms.AddExpression:
        return _add([_broadcast(part, expression.shape) for part in parts])
    place = 0 if parts[0].variables() else 1
    if atom in (cp.multiply, atoms.DivExpression):
        data = constant_entries(parts[1 - place], expression.shape)
        factors = data if atom is cp.multiply else 1 / data
        return _broadcast(parts[place], expression.shape).times(factors)
    matrix = _jacobian(expression, place)
    if isinstance(parts[place], cp.Variable):  # so that a dense X stays dense, and is not copied
        return Affine({parts[place].id: matrix}, np.zeros(size))
    return read_affine(parts[place]).mapped(matrix)


def _jacobian(expression: cp.Expression, place: int) -> Matrix:
    """Of an atom that is linear in its argument at `place`."""
    parts, argument = expression.args, expression.args[place]
    if isinstance(expression, atoms.Sum):
        sums = np.zeros(argument.shape).sum(axis=expression.axis, keepdims=True)
        return _selection(np.broadcast_to(_positions(sums.shape), argument.shape), sums.size).T
    if type(expression) is atoms.MulExpression and argument.ndim == 1:
        data = parts[1 - place].value
        if data.ndim in (1, 2):
            data = data if place else data.T
            rows = data.reshape(-1, argument.size)
            return sparse.csr_array(rows) if sparse.issparse(rows) else rows
    # On a copy, so that the user's variables keep their values.
    zero = cp.Variable(argument.shape, value=np.zeros(argument.shape))
    block = expression.copy([zero if part is argument else part for part in parts]).grad[zero]
    block = block if sparse.issparse(block) else np.reshape(block, (zero.size, expression.size))
    return sparse.csr_array(block.T, dtype=float)


def _rearranged(expression: cp.Expression) -> Affine:
    """The atom itself says where each entry goes, when it is applied to their numbers."""
    parts = expression.args
    starts = np.cumsum([0, *(part.size for part in parts)])
    numbers = [1.0 + start + _positions(p.shape) for p, start in zip(parts, starts, strict=False)]
    sources = dense(expression.numeric(numbers)).astype(int) - 1
    pieces = zip(parts, starts, strict=False)
    return _add([read_affine(p).mapped(_selection(sources - start, p.size)) for p, start in pieces])


def _broadcast(part: cp.Expression, shape: tuple[int, ...]) -> Affine:
    if not part.variables():
        return Affine({}, constant_entries(part, shape))
    image = read_affine(part)
    if part.size == np.prod(shape):
        return image
    return image.mapped(_selection(np.broadcast_to(_positions(part.shape), shape), part.size))


def _positions(shape: tuple[int, ...]) -> Array:
    return np.arange(np.prod(shape, dtype=int)).reshape(shape, order="F")


def _selection(sources: Array, width: int) -> Sparse:
    """The matrix whose rows pick these entries. A row whose source is out of range is 0."""
    sources = sources.ravel(order="F")
    picks = (sources >= 0) & (sources < width)
    columns, starts = sources[picks], np.append(0, np.cumsum(picks))
    return sparse.csr_array((np.ones(len(columns)), columns, starts), (len(sources), width))


def _add(parts: list[Affine]) -> Affine:
    blocks: dict[int, Matrix] = {}
    for part in parts:
        for key, block in part.blocks.items():
            blocks[key] = blocks[key] + block if key in blocks else block
    return Affine(blocks, np.sum([part.constant for part in parts], axis=0))
