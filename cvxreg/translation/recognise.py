"""Sums of squares, L1 norms and linear terms, in their usual CVXPY spellings.

Whatever does not match with certainty is left alone.
"""

from collections.abc import Iterator
from typing import NamedTuple

import cvxpy as cp
import numpy as np
from scipy import sparse

from cvxreg.arrays import Array, square_root
from cvxreg.formulation.functions import Absolute, Function, Linear, Squares
from cvxreg.formulation.term import Term
from cvxreg.translation import internals as atoms
from cvxreg.translation.affine import Affine, constant_entries, read_affine


class Reading(NamedTuple):
    """function(image), for an image that may still involve any variables."""

    function: Function
    image: Affine

    def term(self, w: cp.Variable, *, keep_dense: bool = False) -> Term | None:
        """The plain term, if w is the only variable."""
        if set(self.image.blocks) != {w.id}:
            return None
        function, matrix, offset = self.function, self.image.blocks[w.id], -self.image.constant
        if keep_dense and isinstance(matrix, np.ndarray):
            matrix = matrix.astype(float, copy=False)
        else:
            matrix = sparse.csr_array(matrix, dtype=float, copy=True)
            matrix.eliminate_zeros()
            diagonal = matrix.diagonal()
            is_diagonal = (
                matrix.shape == (w.size, w.size) and matrix.nnz == w.size and diagonal.all()
            )
            if is_diagonal and not isinstance(function, Linear):
                function = function.rescaled(abs(diagonal), 1)
                matrix = None
                offset = offset / diagonal
        return Term(function, matrix, offset if offset.any() else None)


def summands(expression: cp.Expression) -> Iterator[tuple[cp.Expression, cp.Expression]]:
    """A scalar expression as a sum of products: a factor without variables, and a body."""
    parts = expression.args
    if expression.is_affine() or any(part.size > 1 for part in parts):
        yield cp.Constant(1.0), expression
    elif isinstance(expression, atoms.AddExpression):
        for part in parts:
            yield from summands(part)
    elif isinstance(expression, atoms.NegExpression):
        yield from ((-factor, body) for factor, body in summands(parts[0]))
    elif (scaled := _split_factor(expression)) is not None:
        yield from ((cp.sum(scaled[0]) * factor, body) for factor, body in summands(scaled[1]))
    else:
        yield cp.Constant(1.0), expression


def read(expression: cp.Expression, factor: float) -> Reading | None:
    """The reading of factor × expression, or None."""
    if expression.is_affine():
        return Reading(Linear(np.ones(1)), read_affine(expression).times(np.array([factor])))
    if isinstance(expression, atoms.QuadForm) and expression.args[0].is_affine():
        image = read_affine(expression.args[0])
        root = square_root(factor * expression.args[1].value)
        blocks = {key: root @ block for key, block in image.blocks.items()}
        return Reading(Squares(np.ones(root.shape[0])), Affine(blocks, root @ image.constant))
    match = _match(expression, np.array([factor]))
    if match is None:
        return None
    kind, weights, inner = match
    if not inner.is_affine() or weights.min() < 0:
        return None
    return Reading(kind(np.broadcast_to(weights, inner.size).copy()), read_affine(inner))


def _match(
    expression: cp.Expression, weights: Array
) -> tuple[type[Squares] | type[Absolute], Array, cp.Expression] | None:
    """Match Σ weights·expression, summed over its entries, as a function of an inner one."""
    parts, scalar = expression.args, expression.size == 1
    if isinstance(expression, cp.abs) or (scalar and isinstance(expression, cp.norm1)):
        return Absolute, weights, parts[0]
    if isinstance(expression, atoms.Power) and expression.p.value == 2:
        base = parts[0]
        if scalar and isinstance(base, atoms.Pnorm) and base.p == 2:
            base = base.args[0]
        return Squares, weights, base
    if scalar and isinstance(expression, cp.quad_over_lin) and not parts[1].variables():
        return (Squares, weights / parts[1].value, parts[0]) if parts[1].value > 0 else None
    if scalar and isinstance(expression, atoms.Sum):
        return _match(parts[0], weights)
    if (scaled := _split_factor(expression)) is not None:
        return _match(scaled[1], weights * constant_entries(scaled[0], scaled[1].shape))
    return None


def _split_factor(expression: cp.Expression) -> tuple[cp.Expression, cp.Expression] | None:
    """Constants c and an expression e, if this is c·e or e/c entry by entry, or the sum c @ e."""
    if not isinstance(expression, atoms.MulExpression | atoms.DivExpression):
        return None
    rest, data = expression.args
    if data.variables():
        if rest.variables() or isinstance(expression, atoms.DivExpression):
            return None
        rest, data = data, rest
    if isinstance(expression, cp.multiply | atoms.DivExpression):
        if rest.shape != expression.shape:
            return None
    elif rest.ndim != 1 or data.shape != rest.shape:
        return None
    return (1 / data if isinstance(expression, atoms.DivExpression) else data), rest
