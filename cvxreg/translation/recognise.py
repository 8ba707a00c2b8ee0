"""Sums of squares and L1 norms, in their usual CVXPY spellings.

Whatever does not match with certainty is left alone.
"""

from collections.abc import Iterator
from typing import NamedTuple

import cvxpy as cp
import numpy as np
from scipy import sparse

from cvxreg.formulation.functions import Absolute, Function, Squares
from cvxreg.formulation.term import Term
from cvxreg.linalg.maps import as_map
from cvxreg.support.arrays import Array, dense
from cvxreg.translation import internals as atoms
from cvxreg.translation.affine import Affine, constant_entries, is_readable, read_affine
from cvxreg.translation.atoms import kind
from cvxreg.translation.quadratic import signed_root


class Reading(NamedTuple):
    """function(image), for an image that may still involve any variables."""

    function: Function
    image: Affine

    def term(self, w: cp.Variable, *, is_data: bool = False) -> Term | None:
        """The plain term, if w is the only variable."""
        if set(self.image.blocks) != {w.id}:
            return None
        function, matrix, offset = self.function, self.image.blocks[w.id], -self.image.constant
        if is_data and as_map(matrix).is_full:
            matrix = matrix.astype(float, copy=False)
        else:
            matrix = sparse.csr_array(matrix, dtype=float, copy=True)
            matrix.eliminate_zeros()
            diagonal = matrix.diagonal()
            is_diagonal = (
                matrix.shape == (w.size, w.size) and matrix.nnz == w.size and diagonal.all()
            )
            if is_diagonal:
                function = function.rescaled(abs(diagonal), 1)
                matrix = None
                offset = offset / diagonal
            elif is_data:  # engines take the columns of the data
                matrix = matrix.tocsc()
        return Term(function, matrix, offset if offset.any() else None)


def summands(expression: cp.Expression) -> Iterator[tuple[cp.Expression, cp.Expression]]:
    """A scalar expression as a sum of products: a factor without variables, and a body."""
    parts, atom = expression.args, kind(expression)
    if is_readable(expression) or atom is None or any(part.size > 1 for part in parts):
        yield cp.Constant(1.0), expression
    elif atom is atoms.AddExpression:
        for part in parts:
            yield from summands(part)
    elif atom is atoms.NegExpression:
        yield from ((-factor, body) for factor, body in summands(parts[0]))
    elif (scaled := _split_factor(expression)) is not None:
        yield from ((cp.sum(scaled[0]) * factor, body) for factor, body in summands(scaled[1]))
    else:
        yield cp.Constant(1.0), expression


def read(expression: cp.Expression, factor: float) -> Reading | None:
    """The reading of factor × expression, or None."""
    if kind(expression) is atoms.QuadForm and is_readable(expression.args[0]):
        sign, root = signed_root(expression)
        if sign * factor < 0:
            return None
        squares = Squares(np.full(root.shape[0], abs(factor)))
        return Reading(squares, read_affine(expression.args[0]).mapped(root))
    match = _match(expression, np.array([factor]))
    if match is None:
        return None
    function, weights, inner = match
    if not is_readable(inner) or weights.min() < 0:
        return None
    return Reading(function(np.broadcast_to(weights, inner.size).copy()), read_affine(inner))


def is_norm2(expression: cp.Expression) -> bool:
    is_norm = kind(expression) in (atoms.Pnorm, atoms.PnormApprox)
    return is_norm and expression.p == 2 and expression.size == 1


def _match(
    expression: cp.Expression, weights: Array
) -> tuple[type[Squares] | type[Absolute], Array, cp.Expression] | None:
    """Match Σ weights·expression, summed over its entries, as a function of an inner one."""
    parts, atom, scalar = expression.args, kind(expression), expression.size == 1
    if atom is cp.abs or (scalar and atom is cp.norm1):
        return Absolute, weights, parts[0]
    if atom in (atoms.Power, atoms.PowerApprox) and expression.p.value == 2:
        return Squares, weights, parts[0].args[0] if is_norm2(parts[0]) else parts[0]
    if scalar and atom is cp.quad_over_lin and not parts[1].variables():
        divisor = dense(parts[1].value).item()
        return (Squares, weights / divisor, parts[0]) if divisor > 0 else None
    if scalar and atom is atoms.Sum:
        return _match(parts[0], weights)
    if (scaled := _split_factor(expression)) is not None:
        return _match(scaled[1], weights * constant_entries(scaled[0], scaled[1].shape))
    return None


def _split_factor(expression: cp.Expression) -> tuple[cp.Expression, cp.Expression] | None:
    """Constants c and an expression e, if this is c·e or e/c entry by entry, or the sum c @ e."""
    if kind(expression) not in (atoms.MulExpression, cp.multiply, atoms.DivExpression):
        return None
    rest, data = expression.args
    if not expression.variables():
        return None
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
