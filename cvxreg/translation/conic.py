"""Unrecognised terms and constraints as CVXPY's cone program, and its answer back again."""

import math
from collections.abc import Sequence
from typing import Any

import cvxpy as cp
import numpy as np
from scipy import sparse

from cvxreg.arrays import Array, square_root
from cvxreg.formulation.functions import Function, Interval, Linear, Squares, cones
from cvxreg.formulation.term import Term
from cvxreg.translation import internals
from cvxreg.translation.checks import has_attributes


class ConicPart:
    """`terms` read w and, after it, the cone program's own variables."""

    def __init__(
        self, terms: Sequence[cp.Expression], constraints: Sequence[cp.Constraint], w: cp.Variable
    ) -> None:
        # CVXPY replaces a variable that has attributes, so a plain twin marks its columns.
        plain = cp.Variable(w.shape) if has_attributes(w) else w
        ties = [] if plain is w else [plain == w]
        # A row that always holds keeps w in the program, and SCS's format needs one row at least.
        ties.append(0 * cp.sum(plain) <= 1)
        objective = cp.Minimize(sum(terms, cp.Constant(0.0)))
        self._program = program = internals.ConeProgram(
            cp.Problem(objective, [*constraints, *ties])
        )
        self.constant = program.constant
        own = internals.first_column(program.data, plain) + np.arange(w.size)
        self._order = np.concatenate([own, np.setdiff1d(np.arange(len(program.c)), own)])

        matrix = sparse.csr_array(-program.A[:, self._order])
        blocks = [block for block in _cones(program.dims) if len(block[1])]
        self._rows = [rows for _, rows in blocks]
        self.terms = [Term(cone, matrix[rows], -program.b[rows]) for cone, rows in blocks]
        if program.P is not None and program.P.count_nonzero():
            root = square_root(program.P / 2)[:, self._order]
            self.terms.append(Term(Squares(np.ones(root.shape[0])), root))
        if program.c.any():
            self.terms.append(
                Term(Linear(np.ones(1)), sparse.csr_array(program.c[None, self._order]))
            )

    def answer(self, w: Array, duals: Sequence[Array]) -> tuple[dict[int, Any], dict[int, Any]]:
        """The values of the user's variables and the duals of the constraints, by their ids."""
        x, y = np.zeros(len(self._order)), np.zeros(len(self._program.b))
        x[self._order[: len(w)]] = w
        for rows, dual in zip(self._rows, duals, strict=False):
            y[rows] = -dual
        return self._program.invert(x, y)


def _cones(dims: Any) -> list[tuple[Function, Array]]:
    """Each function with the rows that it takes; cones of one kind and size share a function."""
    flat = dims.zero + dims.nonneg
    upper = np.repeat([0.0, math.inf], [dims.zero, dims.nonneg])
    found: list[tuple[Function, Array]] = [
        (Interval(np.ones(flat), np.zeros(flat), upper), np.arange(flat))
    ]
    start = flat
    for kind, sizes in (
        (cones.SecondOrderCone, dims.soc),
        (cones.SemidefiniteCone, [side * (side + 1) // 2 for side in dims.psd]),
        (cones.ExponentialCone, [3] * dims.exp),
    ):
        size_of_row = np.repeat(sizes, sizes)
        for size in sorted(set(sizes)):
            rows = start + np.flatnonzero(size_of_row == size)
            found.append((kind(np.ones(len(rows)), size), rows))
        start += len(size_of_row)
    rows = start + np.arange(3 * len(dims.p3d))
    return [*found, (cones.PowerCone(np.ones(len(rows)), 3, np.array(dims.p3d)), rows)]
