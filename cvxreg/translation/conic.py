"""Unrecognised terms and constraints as CVXPY's cone program, and its answer back again."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import cvxpy as cp
import numpy as np
from scipy import sparse

from cvxreg.errors import InputError
from cvxreg.formulation.functions import ConvexSet, Interval, Linear, Squares, cones
from cvxreg.formulation.term import Term
from cvxreg.linalg.factors import square_root
from cvxreg.support.arrays import Array, Sparse, dense
from cvxreg.translation import internals
from cvxreg.translation.atoms import attributes, kind
from cvxreg.translation.quadratic import signed_root


class ConicPart:
    """`terms` read the `variables`, in that order, and then the cone program's own."""

    def __init__(
        self,
        costs: Sequence[cp.Expression],
        constraints: Sequence[cp.Constraint],
        variables: Sequence[cp.Variable],
    ) -> None:
        # CVXPY replaces a variable that has attributes, so a plain twin marks its columns.
        twins = [cp.Variable(v.shape) if attributes(v) else v for v in variables]
        equations = [twin == v for twin, v in zip(twins, variables, strict=True) if twin is not v]
        # A row that always holds keeps each in the program, and SCS's format needs one at least.
        equations.append(sum(0 * cp.sum(twin) for twin in twins) <= 1)
        objective = sum((_exact(cost, equations) for cost in costs), cp.Constant(0.0))
        constraints = [_exact(constraint, equations) for constraint in constraints]
        try:
            stated = cp.Problem(cp.Minimize(objective), constraints + equations)
            program = internals.ConeProgram(stated)
        except (cp.DCPError, cp.SolverError, NotImplementedError) as error:
            reason = str(error).strip().partition("\n")[0]
            raise InputError(
                f"CVXPY cannot write the problem as a cone program: {reason}"
            ) from None
        self._program, self.constant = program, program.constant
        own = np.concatenate(
            [internals.first_column(program.data, twin) + np.arange(twin.size) for twin in twins]
        )
        self._order = np.concatenate([own, np.setdiff1d(np.arange(len(program.c)), own)])

        matrix = sparse.csr_array(-program.A[:, self._order])
        matrix.eliminate_zeros()
        self._blocks = [block for block in _cones(program.dims, matrix) if len(block[1])]
        self.terms = {
            f"cone {i}": _term(cone, matrix[rows], -program.b[rows])
            for i, (cone, rows) in enumerate(self._blocks)
        }
        if program.P is not None and program.P.count_nonzero():
            root = square_root(program.P / 2)[:, self._order]
            self.terms["conic squares"] = Term(Squares(np.ones(root.shape[0])), root)
        if program.c.any():
            slopes = sparse.csr_array(program.c[None, self._order])
            self.terms["conic cost"] = Term(Linear(np.ones(1)), slopes)

    def multipliers(self, duals: Mapping[str, Array]) -> dict[int, Any]:
        """The dual values of the constraints, by their ids, from the duals of `terms`."""
        y = np.zeros(len(self._program.b))
        for (cone, rows), name in zip(self._blocks, self.terms, strict=False):
            y[rows] = -cone.from_standard(duals[name])
        return self._program.invert(np.zeros(len(self._order)), y)[1]


def _exact(node: Any, equations: list[cp.Constraint]) -> Any:
    """The same expression or constraint, spelled so that its cone program is that of its value."""
    if not isinstance(node, internals.Atom | cp.Constraint) or isinstance(node, internals.IMPLICIT):
        return node
    if not node.variables():
        return node
    parts = [_exact(part, equations) for part in node.args]
    if isinstance(node, cp.Constraint):
        parts = [part if part.variables() else cp.Constant(dense(part.value)) for part in parts]
    if kind(node) is internals.QuadForm:
        sign, root = signed_root(node)
        return sign * cp.sum_squares(root @ parts[0])
    if isinstance(node, internals.Power) and node.p.value == 0:
        return cp.Constant(np.ones(node.shape))
    if kind(node) is internals.PowerApprox and node.approx_error > 0:
        return internals.Power(parts[0], node.p.value)
    if kind(node) is cp.upper_tri:  # its value lacks its shape, which trips CVXPY's own reductions
        return cp.reshape(node.copy(parts), node.shape, order="F")
    is_mean = isinstance(node, internals.GeoMeanApprox)
    is_root = kind(node) is internals.PowerApprox and node.p.value not in (1, 2, 4)
    if (is_mean or is_root) and parts[0].is_affine() and parts[0].args:
        # CVXPY adds 1 to these arguments, which would round away a constant in other units.
        equations.append((name := cp.Variable(parts[0].shape)) == parts[0])
        parts[0] = name
    is_same = all(new is old for new, old in zip(parts, node.args, strict=True))
    return node if is_same else node.copy(parts)


def _term(cone: ConvexSet, matrix: Sparse, offset: Array) -> Term:
    matrix = sparse.csr_array(cone.from_standard(matrix))
    matrix.eliminate_zeros()
    return Term(cone, matrix, cone.from_standard(offset))


def _cones(dims: Any, matrix: Sparse) -> list[tuple[ConvexSet, Array]]:
    """Each function with the rows that it takes; cones of one kind and size share a function."""
    flat = dims.zero + dims.nonneg
    upper = np.repeat([0.0, math.inf], [dims.zero, dims.nonneg])
    found: list[tuple[ConvexSet, Array]] = [
        (Interval(np.ones(flat), np.zeros(flat), upper), np.arange(flat))
    ]
    is_rotated = _rotated(matrix[flat:], dims.soc)
    kinds: list[Any] = [cones.RotatedCone if r else cones.SecondOrderCone for r in is_rotated]
    kinds += [cones.SemidefiniteCone] * len(dims.psd) + [cones.ExponentialCone] * dims.exp
    sizes = [*dims.soc, *(side * (side + 1) // 2 for side in dims.psd), *[3] * dims.exp]
    starts: dict[tuple[type[cones.Cone], int], list[int]] = {}
    for cone, size in zip(kinds, sizes, strict=True):
        starts.setdefault((cone, size), []).append(flat)
        flat += size
    for (cone, size), firsts in starts.items():
        rows = np.add.outer(firsts, np.arange(size)).ravel()
        found.append((cone(np.ones(len(rows)), size), rows))
    rows = flat + np.arange(3 * len(dims.p3d))
    return [*found, (cones.PowerCone(np.ones(len(rows)), 3, np.array(dims.p3d)), rows)]


def _rotated(matrix: Sparse, sizes: Sequence[int]) -> Array:
    """Which second-order cones begin with the rows a + b and a − b."""
    lengths = np.array(sizes, dtype=int)
    firsts = np.cumsum(lengths) - lengths
    heights, seconds = abs(matrix[firsts]), abs(matrix[firsts + (lengths > 2)])
    is_alike = abs(heights - seconds).sum(axis=1) == 0
    return np.asarray((lengths > 2) & is_alike & (np.diff(heights.indptr) > 0))
