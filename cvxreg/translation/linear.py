"""Affine constraints as simple bounds and general rows, and their multipliers back again."""

from collections.abc import Iterator, Mapping, Sequence

import cvxpy as cp
import numpy as np
from scipy import sparse

from cvxreg.formulation.functions import Interval
from cvxreg.formulation.problem import BOUNDS
from cvxreg.formulation.term import Term
from cvxreg.support.arrays import Array, reciprocal
from cvxreg.translation import internals as atoms
from cvxreg.translation.affine import is_readable, read_affine

_ROWS = "rows"
# The limits that each kind of constraint puts on its expression.
_LIMITS = {
    atoms.Equality: (0.0, 0.0),
    cp.Zero: (0.0, 0.0),
    atoms.Inequality: (-np.inf, 0.0),
    cp.NonNeg: (0.0, np.inf),
}


def is_linear(constraint: cp.Constraint, w: cp.Variable) -> bool:
    is_on_w = all(variable is w for variable in constraint.variables())
    return type(constraint) in _LIMITS and is_on_w and is_readable(constraint.expr)


class LinearConstraints:
    """`terms` holds the simple bounds and the other rows, where there are any."""

    def __init__(self, constraints: Sequence[cp.Constraint], w: cp.Variable) -> None:
        self._constraints = constraints
        blocks, lowers, uppers = [], [], []
        for constraint in constraints:
            image = read_affine(constraint.expr)
            (low, high) = _LIMITS[type(constraint)]
            blocks.append(sparse.csr_array(image.blocks.get(w.id, (constraint.size, w.size))))
            lowers.append(low - image.constant if low == 0 else np.full(constraint.size, low))
            uppers.append(high - image.constant if high == 0 else np.full(constraint.size, high))
        matrix = sparse.vstack(blocks, format="csr", dtype=float)
        matrix.eliminate_zeros()
        lower, upper = np.concatenate(lowers), np.concatenate(uppers)

        single = np.flatnonzero(np.diff(matrix.indptr) == 1)
        columns, slopes = (part[matrix.indptr[single]] for part in (matrix.indices, matrix.data))
        low, high = np.sort([lower[single] / slopes, upper[single] / slopes], axis=0) + 0.0
        self._box = Interval(np.ones(w.size), np.full(w.size, -np.inf), np.full(w.size, np.inf))
        np.maximum.at(self._box.lower, columns, low)
        np.minimum.at(self._box.upper, columns, high)
        # Bounds that cross stay general rows, so that the conflict can be proved and named.
        crossed = self._box.lower > self._box.upper
        self._box.lower[crossed], self._box.upper[crossed] = -np.inf, np.inf
        kept = ~crossed[columns]
        self._bounds = single[kept], columns[kept], slopes[kept], low[kept], high[kept]
        self._general = np.delete(np.arange(len(lower)), single[kept])

        self.terms = {BOUNDS: Term(self._box)} if kept.any() else {}
        if self._general.size:
            rows = matrix[self._general]
            weights = reciprocal(rows.power(2).sum(axis=1))
            limits = Interval(weights + (weights == 0), lower[self._general], upper[self._general])
            self.terms[_ROWS] = Term(limits, rows)

    def multipliers(self, duals: Mapping[str, Array]) -> Iterator[tuple[cp.Constraint, Array]]:
        """Each constraint's dual value, in CVXPY's convention, from the duals of `terms`."""
        values = np.zeros(sum(constraint.size for constraint in self._constraints))
        rows, columns, slopes, low, high = self._bounds
        if rows.size:
            dual = duals[BOUNDS][columns]
            binds = np.where(
                dual > 0, high == self._box.upper[columns], low == self._box.lower[columns]
            )
            # Of several equal bounds on one coefficient, the first takes the multiplier.
            first = np.flatnonzero(binds)[np.unique(columns[binds], return_index=True)[1]]
            values[rows[first]] = dual[first] / slopes[first]
        if self._general.size:
            values[self._general] = duals[_ROWS]
        start = 0
        for constraint in self._constraints:
            value = values[start : start + constraint.size].reshape(constraint.shape, order="F")
            yield constraint, -value if isinstance(constraint, cp.NonNeg) else value
            start += constraint.size
