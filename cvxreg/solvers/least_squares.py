"""A problem's sums of squares as one least-squares problem, and its residual as their duals."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from scipy import sparse

from cvxreg.formulation.problem import LOSS
from cvxreg.formulation.term import Term
from cvxreg.support.arrays import EPS, Array, Sparse, norm, scale_rows, widen


def weighted_rows(term: Term) -> tuple[Sparse, Array]:
    """The matrix and the target of a sum of squares, with its weights taken in."""
    matrix, roots = term.matrix.explicit, term.data.roots
    return matrix if roots is None else scale_rows(roots, matrix), term.data.target


class LeastSquares:
    """‖design·w − target‖²: the rows of the loss, then the sums of `squares`, then `more` rows."""

    def __init__(self, loss: Term, squares: Mapping[str, Term], more: Sparse | None = None) -> None:
        self._terms, data = {LOSS: loss, **squares}, loss.data
        self.design, self.target, self.centre = data.design, data.target, data.centre
        # Rounding in a product with X goes by `raw_norms`; its effect on the fit by `norms`.
        self.norms, self.raw_norms = data.effective_norms, data.column_norms
        self._stacked_norms = self.raw_norms
        blocks = [weighted_rows(term) for term in squares.values()]
        blocks += [] if more is None else [(more, np.zeros(more.shape[0]))]
        if blocks:
            width = blocks[-1][0].shape[1]
            padding = (0, width - loss.width)
            fixed = [(term.data.column_squares, term.on_coefficients) for term in squares.values()]
            on_w = data.column_squares + sum(c for c, is_on_w in fixed if is_on_w)
            self._stacked_norms = np.pad(np.sqrt(on_w), padding)
            on_rows = sum(c for c, is_on_w in fixed if not is_on_w)
            self.raw_norms = np.pad(np.sqrt(on_w + on_rows), padding)
            extra = sparse.vstack([widen(matrix, width) for matrix, _ in blocks], format="csc")
            self.norms = np.sqrt(np.pad(self.norms, padding) ** 2 + extra.power(2).sum(axis=0))
            self.design = replace(self.design, extra=extra)
            self.target = np.concatenate([self.target, *(target for _, target in blocks)])

    def rounding(self, residual: Array, size: float) -> Array:
        """In the gradient, as the certificate allows it: each matrix with its own rows alone."""
        rounding, start = size * self._stacked_norms, self._terms[LOSS].rows
        for term in list(self._terms.values())[1:]:
            own = residual[start : (start := start + term.rows)]
            if not term.on_coefficients:
                rounding[: term.width] += norm(own) * term.data.column_norms
        return np.asarray(8 * EPS * rounding)

    def duals(self, residual: Array) -> dict[str, Array]:
        """The dual of each stacked term at this residual (target − fit)."""
        duals, start = {}, 0
        for name, term in self._terms.items():
            duals[name] = squares_dual(term, residual[..., start : (start := start + term.rows)])
        return duals


def squares_dual(term: Term, residual: Array) -> Array:
    return residual * (-2 if term.data.roots is None else -2 * term.data.roots)
