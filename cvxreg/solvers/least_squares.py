"""A problem's sums of squares as one least-squares problem, and its residual as their duals."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse

from cvxreg.formulation.problem import LOSS, Problem
from cvxreg.formulation.term import Term
from cvxreg.support.arrays import Array, Sparse, scale_rows, widen


def weighted_rows(term: Term) -> tuple[Sparse, Array]:
    """The matrix and the target of a sum of squares, with its weights taken in."""
    if term.function.unweighted:
        return term.explicit, term.target
    roots = np.sqrt(term.function.weights)
    return scale_rows(roots, term.explicit), roots * term.target


class LeastSquares:
    """‖design·w − target‖²: the loss, then the sums of squares at `positions`, then `more` rows."""

    def __init__(
        self, problem: Problem, positions: Sequence[int], more: tuple[Sparse, Array] | None = None
    ) -> None:
        self._problem, self._positions, loss = problem, positions, problem.loss
        self.design, self.target, self._roots = loss.design, loss.design_target, loss.design.roots
        # Rounding in a product with X goes by `raw_norms`; its effect on the fit by `norms`.
        self.norms, self.raw_norms = loss.effective_norms, loss.column_norms

        blocks = [weighted_rows(problem.terms[position]) for position in positions]
        width = loss.width if more is None else more[0].shape[1]
        if blocks or more:
            padding = (0, width - loss.width)
            fixed = sum(problem.terms[position].column_squares for position in positions)
            self.raw_norms = np.pad(np.sqrt(self.raw_norms**2 + fixed), padding)
            blocks += [more] if more else []
            extra = sparse.vstack([widen(matrix, width) for matrix, _ in blocks], format="csc")
            self.norms = np.sqrt(np.pad(self.norms, padding) ** 2 + extra.power(2).sum(axis=0))
            self.design = replace(self.design, extra=extra)
            self.target = np.concatenate([self.target, *(target for _, target in blocks)])

    def centre(self, residual: Array) -> None:
        """Remove, in place, the part that the intercept takes up; rounding lets it creep in."""
        loss = self._problem.loss
        if loss.intercept:
            own = residual[..., : loss.rows]
            if self._roots is None:
                own -= own.sum(axis=-1, keepdims=True) / loss.rows
            else:
                own -= (own @ self._roots)[..., None] * (self._roots / loss.total_weight)

    def intercept(self, w: Array) -> float:
        loss = self._problem.loss
        return (
            loss.target_mean - float(loss.column_means @ w[: loss.width]) if loss.intercept else 0.0
        )

    def duals(self, residual: Array) -> list[Array]:
        """The dual of each stacked term at this residual (target − fit); zeros for the others."""
        terms = self._problem.terms
        duals = [np.zeros(term.rows) for term in terms]
        start = 0
        for position in (LOSS, *self._positions):
            term = terms[position]
            duals[position] = squares_dual(term, residual[start : start + term.rows])
            start += term.rows
        return duals


def squares_dual(term: Term, residual: Array) -> Array:
    return residual * (-2 if term.function.unweighted else -2 * np.sqrt(term.function.weights))
