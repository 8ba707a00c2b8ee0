"""One piece of a problem: a convex function of an affine image of the variables."""

from dataclasses import dataclass, field, replace

import numpy as np

from cvxreg.formulation.functions import Function
from cvxreg.linalg.data import Data
from cvxreg.linalg.maps import DiagonalMap, LinearMap, as_map
from cvxreg.support.arrays import EPS, Array, Matrix, Scalar, per_row
from cvxreg.support.caching import cached_property

# However large the coefficients are, rounding is granted at most this share of the loss of no fit.
_CAPPED_SHARE = 1e-9


@dataclass(frozen=True, eq=False, init=False)
class Term:
    """function(matrix @ w + b − offset), where b is 0 unless `intercept`.

    A matrix of None is the identity. The term reads only the first `width` variables.
    Methods that take vectors also take a stack of them, one a row.
    """

    function: Function
    matrix: LinearMap
    offset: Array | None
    intercept: bool
    rows: int = field(init=False)
    width: int = field(init=False)

    def __init__(
        self,
        function: Function,
        matrix: Matrix | None = None,
        offset: Array | None = None,
        intercept: bool = False,
    ) -> None:
        matrix = as_map(matrix, len(function.weights))
        vars(self).update(function=function, matrix=matrix, offset=offset, intercept=intercept)
        vars(self)["rows"], vars(self)["width"] = matrix.shape

    @property
    def is_constraint(self) -> bool:
        return self.function.is_set

    @property
    def on_coefficients(self) -> bool:
        """Whether row j reads coefficient j alone, so that its dual can balance that one."""
        return self.matrix.diagonal is not None

    @cached_property
    def target(self) -> Array:
        """The offset, with zeros spelled out."""
        return np.zeros(self.rows) if self.offset is None else self.offset

    @cached_property
    def data(self) -> Data:
        """The rows with the function's weights: their statistics, and their centred form."""
        return Data(self.matrix, self.target, self.function.weights, self.intercept)

    def times(self, factor: float) -> "Term":
        if self.is_constraint:
            return self
        weights = factor * self.function.weights
        return replace(self, function=replace(self.function, weights=weights))

    def subset(self, rows: Array) -> "Term":
        """The term of these rows."""
        offset = None if self.offset is None else self.offset[rows]
        return Term(self.function.subset(rows), self.matrix.rows(rows), offset, self.intercept)

    def keeping(self, rows: Array) -> "Term":
        """The same sum over these rows. Weights of 0 for the others keep a band as it is."""
        if self.matrix.is_full:
            return self.subset(rows)
        weights = self.function.weights * np.bincount(rows, minlength=self.rows)
        return replace(self, function=replace(self.function, weights=weights))

    def block(self, columns: Array) -> "Term":
        """For a term on the coefficients: the term of these coefficients alone."""
        assert isinstance(self.matrix, DiagonalMap)
        offset = None if self.offset is None else self.offset[columns]
        return Term(self.function.subset(columns), self.matrix.block(columns), offset)

    def image(self, w: Array, intercept: Scalar = 0.0) -> Array:
        s = self.matrix.apply(w[..., : self.width])
        if self.offset is not None:
            s = s - self.offset
        return s + per_row(intercept) if self.intercept else s

    def value(self, w: Array, intercept: Scalar = 0.0) -> Scalar:
        return self.function.value(self.image(w, intercept))

    def adjoint(self, u: Array) -> Array:
        return self.matrix.adjoint(u)

    def magnitude(self, w: Array, intercept: Scalar = 0.0) -> Array:
        """For each row, the total size of the numbers that are added to make its image."""
        size = self.matrix.magnitude(np.abs(w[..., : self.width]), self.data.typical_row)
        if self.offset is not None:
            size = size + np.abs(self.offset)
        return size + abs(per_row(intercept)) if self.intercept else size

    def noise(self, w: Array, intercept: Scalar = 0.0) -> Array:
        """For each row, the rounding error in its image."""
        return EPS * self.magnitude(w, intercept)

    def support(self, w: Array) -> Array:
        """The rows whose image is not 0. Unlike w itself, D @ w cannot always be made exactly 0."""
        if self.on_coefficients:
            return np.flatnonzero(self.image(w))
        rounding = 16 * self.noise(np.full(len(w), np.abs(w).max()))
        return np.flatnonzero(np.abs(self.image(w)) > rounding)

    @cached_property
    def rounding_cap(self) -> float:
        """The most that may be put down to rounding in a problem with this loss."""
        no_fit = abs(self.function.value(self.data.target_mean - self.target))
        rounding = self.function.allowance(self.target, 2 * EPS * np.abs(self.target))
        return float(_CAPPED_SHARE * no_fit + rounding)
