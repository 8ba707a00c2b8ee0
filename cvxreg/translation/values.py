"""The values of CVXPY expressions at a point, and their sizes, without writing to any Variable."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import cvxpy as cp
import numpy as np
from scipy import sparse

from cvxreg.support.arrays import Array, dense
from cvxreg.translation import internals as atoms
from cvxreg.translation.atoms import LINEAR, REARRANGING

# The share by which an atom's arguments are moved to see how much it depends on them.
_NUDGE = 1e-9


def is_evaluable(node: Any) -> bool:
    """Not so for expressions that are themselves defined by an optimisation problem."""
    if isinstance(node, cp.Variable | cp.Constant | cp.Parameter):
        return True
    is_plain = isinstance(node, atoms.Atom | cp.Constraint) and not isinstance(node, atoms.IMPLICIT)
    return is_plain and all(map(is_evaluable, node.args))


class Values:
    """Each atom is evaluated by CVXPY's own `numeric`, from the Variables' values by their ids.

    An argument that rounding has taken below the edge of its atom's domain counts as on it.
    """

    def __init__(self, variables: Mapping[int, Array], domain: Iterable[cp.Constraint]) -> None:
        self._variables = variables
        self._known: dict[int, Any] = {}
        self._floors = {
            id(c.args[1]): c.args[0].value
            for c in domain
            if type(c) is atoms.Inequality and not c.args[0].variables()
        }

    def of(self, node: cp.Expression) -> Any:
        if id(node) not in self._known:
            if isinstance(node, cp.Variable):
                value = self._variables[node.id]
            elif node.args:
                value = self._apply(node, [self.of(part) for part in node.args])
            else:
                value = node.value if sparse.issparse(node.value) else np.asarray(node.value)
            self._known[id(node)] = value
        return self._known[id(node)]

    def sensitivity(self, node: cp.Expression, sizes: Mapping[int, Array]) -> Array:
        """How far the value can move for a unit relative change in the data and the Variables."""

        def of_atom(atom: cp.Expression) -> Array:
            if isinstance(atom, cp.Variable):
                return sizes[atom.id]
            spreads = [self.sensitivity(part, sizes) for part in atom.args]
            if isinstance(atom, atoms.QuadForm):
                return np.asarray(atom.numeric(spreads))
            points, value = [dense(self.of(part)) for part in atom.args], self.of(atom)
            changes = []
            for way in (lambda x: 1.0, lambda x: -1.0, np.sign):
                nudged = [x + _NUDGE * way(x) * s for x, s in zip(points, spreads, strict=True)]
                changes.append(self._apply(atom, nudged) - value)
            largest = np.abs(np.nan_to_num(changes, posinf=0.0, neginf=0.0)).max(axis=0)
            return np.asarray(np.abs(value) + largest / _NUDGE)

        return dense(self._total(node, of_atom))

    def bulk(self, node: cp.Expression, sizes: Mapping[int, Array]) -> Array:
        """The sum of the absolute values of its summands."""

        def size(leaf: Any) -> Array:
            return sizes[leaf.id] if isinstance(leaf, cp.Variable) else np.abs(self.of(leaf))

        return dense(self._total(node, size))

    def fixed_bulk(self, node: cp.Expression) -> Array:
        """The same, of the summands without Variables."""
        return dense(self._total(node, lambda atom: np.zeros(atom.shape)))

    def _total(self, node: cp.Expression, of_atom: Callable[[cp.Expression], Array]) -> Any:
        """The expression with no cancellation in its linear atoms, and `of_atom` for the rest."""
        if not node.variables():
            return abs(self.of(node))
        if type(node) in LINEAR or type(node) in REARRANGING:
            return abs(self._apply(node, [self._total(part, of_atom) for part in node.args]))
        return of_atom(node)

    def _apply(self, atom: cp.Expression, arguments: list[Any]) -> Any:
        if type(atom) not in (atoms.MulExpression, atoms.QuadForm):
            arguments = [dense(argument) for argument in arguments]
        if self._floors and type(atom) not in LINEAR and type(atom) not in REARRANGING:
            floors = [self._floors.get(id(part)) for part in atom.args]
            pairs = zip(arguments, floors, strict=True)
            arguments = [x if floor is None else np.maximum(x, floor) for x, floor in pairs]
        try:
            with np.errstate(all="ignore"):
                value = atom.numeric(arguments)
                if type(atom) is cp.quad_over_lin and not arguments[1]:
                    value = np.nan_to_num(value, posinf=np.inf)  # 0/0 is the apex of its cone
        except np.linalg.LinAlgError:  # a matrix outside the atom's domain
            return np.full(atom.shape, np.nan)
        return value if sparse.issparse(value) else np.reshape(value, atom.shape)
