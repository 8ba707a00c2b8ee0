"""Factorisations that keep sparse data sparse. They leave centring to conjugate gradients."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from cvxreg.linalg.banded import BandedRows, Triangle
from cvxreg.solvers.quadratic.system import Factorisation, Inverse, System
from cvxreg.support.arrays import EPS, Array, reciprocal


class Banded(Factorisation):
    """O(n) for each lam, from rows that are laid out once."""

    name = "banded"
    steps = 40  # more than the default, since the factor ignores centring

    def __init__(self, system: System) -> None:
        super().__init__(system)
        design = system.design
        self.rows = BandedRows([m for m in (design.X, design.extra, system.D) if m is not None])
        self._weights = np.ones(design.shape[0] + system.D.shape[0])
        if design.roots is not None:
            self._weights[: len(design.roots)] = design.roots**2

    def factor(self, lam: float, targets: Array | None = None) -> Triangle:
        self._weights[self.system.design.shape[0] :] = lam
        return self.rows.factor(self._weights, targets)

    def inverse(self, lam: float) -> Inverse:
        system, lam = self.system, self.system.positive_lam(lam)
        triangle = self.factor(lam)
        sizes = system.least_squares.raw_norms**2 + lam * system.penalty.data.column_squares
        units = reciprocal(triangle.pivots * (triangle.pivots > (64 * EPS) ** 2 * sizes))
        return lambda g: triangle.solve(units * triangle.solve_transposed(g))


class Diagonal(Factorisation):
    """No factorisation at all: on large, well-conditioned problems, iterating is cheaper."""

    name = "conjugate_gradients"
    steps = 1500  # a weak preconditioner, but each step is only two sparse products
    factorises_each_level = False

    def inverse(self, lam: float) -> Inverse:
        system, penalty = self.system, self.system.penalty
        rows, width = system.design.shape
        if (
            penalty.on_coefficients
            and penalty.data.column_squares.all()
            and (lam == 0 or rows < width)
        ):
            # This keeps the steps out of the data's null space.
            diagonal = penalty.data.column_squares
        else:
            diagonal = system.least_squares.norms**2 + lam * penalty.data.column_squares
        units = reciprocal(diagonal)
        return lambda g: units * g


class SparseLU(Factorisation):
    """Of [lam·DᵀD, Aᵀ; A, −I], from which the ordering eliminates rows or columns as suits."""

    name = "sparse_lu"
    steps = 100  # the factor ignores centring, and its diagonal is perturbed

    def inverse(self, lam: float) -> Inverse:
        system = self.system
        A, lam = system.design.uncentred[0], system.positive_lam(lam)
        squares = system.least_squares.raw_norms**2 + lam * system.penalty.data.column_squares
        floor = sparse.diags_array(np.where(squares > 0, 64 * EPS * squares, 1.0))
        matrix = sparse.block_array(
            [
                [lam * (system.D_transposed @ system.D) + floor, A.T],
                [A, -sparse.eye_array(A.shape[0])],
            ],
            format="csc",
        )
        try:
            factor = splu(matrix, "MMD_AT_PLUS_A", 0.0, options={"SymmetricMode": True})
        except RuntimeError as error:
            raise np.linalg.LinAlgError from error

        def apply(g: Array) -> Array:
            return np.asarray(factor.solve(np.pad(g, (0, A.shape[0])))[: len(g)])

        return apply
