"""Refuse CVXPY terms and constraints that are wrong, before any work is done."""

from collections.abc import Iterator, Sequence
from typing import Any

import cvxpy as cp
import numpy as np

from cvxreg import inputs
from cvxreg.errors import InputError
from cvxreg.support.arrays import dense
from cvxreg.translation import internals as atoms
from cvxreg.translation.labels import require_aligned
from cvxreg.translation.named import Coefficients


def describe(item: Any) -> str:
    """A term or a constraint on one short line."""
    with np.printoptions(threshold=6, edgeitems=2, precision=4):
        text = " ".join(str(item).split())
    for variable in item.variables():
        if isinstance(variable, Coefficients):
            text = variable.spell(text)
    return text if len(text) <= 90 else f"{text[:55]} … {text[-30:]}"


def term(value: Any, w: cp.Variable) -> cp.Expression:
    if not isinstance(value, cp.Expression):
        raise InputError(
            f"plus got {type(value).__name__}. Pass a CVXPY expression, or a function of w that "
            "returns one; constraints go to subject_to."
        )
    _check_parts(value, w)
    if value.size != 1:
        raise InputError(
            f"The term {describe(value)} has shape {value.shape}. Make it a scalar, as with cp.sum."
        )
    if not value.is_convex():
        raise InputError(
            f"The term {describe(value)} is not convex by CVXPY's DCP rules. Rewrite it with "
            "convex atoms, and declare Parameters that multiply it nonneg=True."
        )
    return value


def constraint(value: Any, w: cp.Variable) -> cp.Constraint:
    if not isinstance(value, cp.Constraint):
        raise InputError(
            f"subject_to got {type(value).__name__}. Pass CVXPY constraints on model.w, or a "
            "function of w that returns them."
        )
    _check_parts(value, w)
    if isinstance(value, cp.FiniteSet) or not value.is_dcp():
        raise InputError(
            f"The constraint {describe(value)} is not convex by CVXPY's DCP rules. "
            "Write it as convex <= concave, or as affine == affine."
        )
    return value


def require_values(items: Sequence[Any]) -> None:
    require_aligned(items, describe)
    for item in items:
        for parameter in item.parameters():
            if parameter.value is None:
                raise InputError(f"The Parameter {parameter.name()} has no value. Set its .value.")
            _require_numbers(f"Parameter {parameter.name()}", parameter, item)


def _check_parts(item: Any, w: cp.Variable) -> None:
    for variable in item.variables():
        if variable is not w and isinstance(variable, Coefficients):
            raise InputError(
                f"{describe(item)} uses another model's w. Use this model's w, or pass a function."
            )
        if variable.attributes["boolean"] or variable.attributes["integer"]:
            raise InputError(f"{variable.name()} is an integer Variable, which is not convex.")
    for node in _nodes(item):
        if isinstance(node, cp.Expression) and not node.args and node.is_complex():
            raise InputError(f"{describe(item)} holds complex values. Use real ones only.")
        if isinstance(node, cp.Constant):
            _require_numbers("a constant", node, item)
        elif len(node.args) > 1 and isinstance(node, atoms.ENTRYWISE) and len(node.shape) > 1:
            shapes = [_before_broadcast(part).shape for part in node.args]
            if all(np.prod(shape) < node.size for shape in shapes):
                raise InputError(
                    f"In {describe(item)}, the shapes {' and '.join(map(str, shapes))} broadcast "
                    f"to a {node.shape} matrix. Flatten the column, as with .ravel()."
                )
    require_aligned([item], describe)


def _require_numbers(name: str, leaf: cp.Expression, item: Any) -> None:
    values = leaf.value if hasattr(leaf.value, "nnz") else np.atleast_1d(leaf.value)
    if isinstance(item, atoms.Inequality) and any(leaf is side for side in item.args):
        values = dense(values)
        # An infinite limit on the open side of an inequality only says that there is no limit.
        values = np.where(values == (np.inf if leaf is item.args[1] else -np.inf), 0.0, values)
    try:
        inputs.require_finite(name, values.astype(float, copy=False))
    except InputError as error:
        raise InputError(f"In {describe(item)}, {error}") from None


def _nodes(item: Any) -> Iterator[Any]:
    yield item
    for part in item.args:
        if isinstance(part, cp.Expression):
            yield from _nodes(part)


def _before_broadcast(part: cp.Expression) -> cp.Expression:
    """CVXPY broadcasts with an atom, or with a product by ones."""
    if isinstance(part, atoms.broadcast_to):
        return part.args[0]
    if type(part) is atoms.MulExpression and part.ndim == 2 and part.args[0].shape[1:] == (1,):
        for ones, other in (part.args, part.args[::-1]):
            if isinstance(ones, cp.Constant) and np.all(ones.value == 1):
                return other
    return part
