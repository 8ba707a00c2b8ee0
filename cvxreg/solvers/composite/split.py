"""A problem as the LASSO engine sees it: least squares, and a kink and bounds for each variable.

A constraint or an L1 term on rows C·w gets variables s of its own, which carry its bounds or
its kink. Heavy least-squares rows tie s to C·w, and the method of multipliers makes that exact.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse

from cvxreg.formulation.functions import Absolute, Interval, Squares
from cvxreg.formulation.problem import PENALTY, Candidate, Problem
from cvxreg.solvers.composite.active_set import FIXED, KINK, LOWER, UPPER, WEIGHT
from cvxreg.solvers.duals import bound_multipliers
from cvxreg.solvers.least_squares import LeastSquares
from cvxreg.support.arrays import EPS, Array, Sparse, reciprocal, scale_rows

# How much heavier than the data a tie is. Each multiplier update gains about its square.
_STIFFNESS = 1000.0


class Split:
    def __init__(self, problem: Problem) -> None:
        self.problem, width = problem, problem.loss.width
        if isinstance(problem.penalty.function, Squares):
            # It joins the least squares, so this split serves the problem's own lam alone.
            self.problem = problem = replace(
                problem, penalty=problem.penalty.times(problem.level.value)
            )
        others = list(enumerate(problem.terms))[1:]
        squares = [p for p, term in others if isinstance(term.function, Squares)]
        on_w = [p for p, term in others if type(term.function) is Absolute and term.matrix is None]
        self._kinked = on_w[0] if on_w else None
        direct = (self._kinked, None if problem.box is None else problem.box[0])

        # The columns of the profile that carry each term.
        self._places: dict[int, slice] = {}
        tied, size = [], width
        for position, term in others:
            if position in direct:
                self._places[position] = slice(0, width)
            elif position not in squares:
                tied.append(term.explicit)
                self._places[position] = slice(size, size := size + term.rows)
        self.ties = self._tie_rows(sparse.vstack(tied, format="csr"), squares) if tied else None
        more = None if self.ties is None else (self.ties, np.zeros(size - width))
        self.least_squares = LeastSquares(problem, squares, more)

        self.profile = profile = np.zeros((5, size))
        profile[LOWER], profile[UPPER] = -np.inf, np.inf
        for position, place in self._places.items():
            term = problem.terms[position]
            if isinstance(term.function, Interval):
                profile[LOWER, place] = term.function.lower + term.target
                profile[UPPER, place] = term.function.upper + term.target
            else:
                profile[KINK, place] = term.target
                profile[WEIGHT if position == PENALTY else FIXED, place] = term.function.weights
        self.start = np.minimum(np.maximum(profile[KINK], profile[LOWER]), profile[UPPER])
        # A column that moves nothing stays where its penalty is least.
        idle = self.least_squares.norms == 0
        if idle.any():
            profile[LOWER, idle] = profile[UPPER, idle] = self.start[idle]

    def tie_misses(self, w: Array) -> Array | None:
        """What the ties' residuals should move by; None once they hold to rounding."""
        if self.ties is None:
            return None
        misses = -(self.ties @ w)
        norms = self.least_squares.norms
        sizes = np.maximum(np.abs(w), 1e-3 * (norms * np.abs(w)).max() * reciprocal(norms))
        return None if (np.abs(misses) <= 4 * EPS * (abs(self.ties) @ sizes)).all() else misses

    def candidate(self, w: Array, residual: Array, gradient: Array, lam: float) -> Candidate:
        problem, profile, width = self.problem, self.profile, self.problem.loss.width
        duals = self.least_squares.duals(residual)
        slopes = np.sign(w - profile[KINK]) * (profile[FIXED] + lam * profile[WEIGHT])
        pull = 2 * gradient
        if problem.box is not None:
            duals[problem.box[0]] = bound_multipliers(problem, w, (pull - slopes)[:width])
            pull[:width] -= duals[problem.box[0]]
        for position, place in self._places.items():
            if position == self._kinked:
                duals[position] = np.where(slopes[place] != 0, slopes[place], pull[place])
            elif place.start:
                duals[position] = pull[place]
        return Candidate(
            w[:width].copy(), self.least_squares.intercept(w), lam, duals, "active_set"
        )

    def _tie_rows(self, rows: Sparse, squares: list[int]) -> Sparse:
        terms = self.problem.terms
        scales = np.sqrt(
            terms[0].column_scales ** 2 + sum(terms[p].column_squares for p in squares)
        )
        largest = abs(rows @ sparse.diags_array(1 / scales)).max(axis=1).toarray().ravel()
        stiffness = _STIFFNESS / np.where(largest > 0, largest, 1.0)
        ties = sparse.hstack([rows, -sparse.eye_array(rows.shape[0])], format="csr")
        return scale_rows(stiffness, ties)
