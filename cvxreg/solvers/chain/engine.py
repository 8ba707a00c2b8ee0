"""A primal active-set method (Nocedal and Wright, 2006, §16.5) with banded least-squares steps.

It covers the fused lasso, trend filtering, and non-negative, monotone or convex smoothing. The
nonsmooth term has rows C. Each is either active (held at 0) or free on one side of 0, where its
dual is the slope on that side. The active rows' duals follow by forward substitution.
"""

from dataclasses import replace

import numpy as np

from cvxreg.formulation.functions import Interval, Squares
from cvxreg.formulation.problem import LOSS, PENALTY, Candidate, Problem
from cvxreg.formulation.term import Term
from cvxreg.linalg import banded
from cvxreg.solvers.chain.fused import fuse
from cvxreg.solvers.chain.grid import round_to_grid
from cvxreg.solvers.chain.substitution import is_stable, substitute
from cvxreg.solvers.levels import Engine, StalledError
from cvxreg.solvers.structure import is_staircase
from cvxreg.support import work
from cvxreg.support.arrays import EPS, Array, reciprocal
from cvxreg.support.jit import kernel

# Caps against cycling on rounding errors; both loops normally end on their own tests.
_MAX_ITERATIONS, _REFINEMENTS = 3000, 5
# A step costs n·bandwidth², so the band must be narrow, both outright and relative to n.
_MAX_BAND, _BAND_DIVISOR, _ALWAYS_NARROW = 16, 4, 4


def suits(problem: Problem) -> bool:
    loss = problem.loss
    nonsmooth = [term for term in problem.terms if not isinstance(term.function, Squares)]
    if len(nonsmooth) != 1 or loss.is_dense or loss.intercept or loss.width < 2:
        return False
    function = nonsmooth[0].function
    if isinstance(function, Interval):
        sides = np.isfinite(function.lower).astype(int) + np.isfinite(function.upper)
        if (sides != 1).any():
            return False
    widest = min(_MAX_BAND, max(loss.width // _BAND_DIVISOR, _ALWAYS_NARROW))
    narrow = (t.matrix is None or banded.bandwidth(t.matrix) <= widest for t in problem.terms)
    return is_staircase(nonsmooth[0]) and all(narrow) and is_stable(nonsmooth[0])


class ChainEngine(Engine):
    def __init__(self, problem: Problem) -> None:
        self.problem, terms = problem, problem.terms
        self.position = next(p for p, t in enumerate(terms) if not isinstance(t.function, Squares))
        self.smooth = [p for p in range(len(terms)) if p != self.position]
        self.nonsmooth = nonsmooth = _kink_at_zero(terms[self.position])
        ordered = [*(terms[p] for p in self.smooth), nonsmooth]
        self.rows = banded.BandedRows([term.explicit for term in ordered])
        self.targets = np.concatenate([term.target for term in ordered])
        self.own = slice(len(self.targets) - nonsmooth.rows, None)
        self.nonsmooth_rows = self.rows.starts[self.own], self.rows.windows[self.own]
        self.equality_weight = (
            banded.PINNED * problem.loss.column_squares.max() / nonsmooth.column_squares.max()
        )
        self.is_fused = len(terms) == 2 and _is_fused_lasso(problem)
        self.name = "fused" if self.is_fused else "banded_active_set"
        self.side = np.zeros(nonsmooth.rows)
        self.w: Array | None = None

    def solve(self, lam: float) -> Candidate:
        weights = self.problem.at("lam", lam).weights(lam)
        low, high = (weights[self.position] * side for side in self.nonsmooth.function.dual_box)
        if self.is_fused:
            self.side, self.w = _fused_sides(self.problem.loss, high), None
        previous = np.empty(0)
        for _ in range(_MAX_ITERATIONS):
            self._descend(weights, low, high)
            duals = self._duals(weights, low, high)
            u = duals[self.position]
            size = 16 * EPS * np.abs(u).max()
            entering = _peaks(np.where(self.side == 0, np.maximum(u - high, low - u) - size, 0.0))
            # If the rows just freed all became active again, their violations were rounding.
            if not entering.size or np.array_equal(self.side, previous):
                return self._candidate(lam, duals, weights)
            previous = self.side.copy()
            self.side[entering] = np.where(u[entering] > high[entering], 1, -1)
        raise StalledError

    def latest(self, lam: float) -> Candidate | None:
        duals = [np.zeros(term.rows) for term in self.problem.terms]
        return None if self.w is None else Candidate(self.w, 0.0, lam, duals, self.name)

    def top(self) -> Candidate | None:
        if self.position != PENALTY:
            return None
        limit = np.where(self.nonsmooth.function.weights > 0, np.inf, 0.0)
        weights = [1.0] * len(self.problem.terms)
        self.side, self.w = np.zeros(len(limit)), None
        self._descend(weights, -limit, limit)
        duals = self._duals(weights, -limit, limit)
        return self._candidate(self.nonsmooth.function.gauge(duals[PENALTY]), duals, weights)

    def first_guess(self, problem: Problem) -> float:
        top = self.top()
        return 0.5 * top.lam if top is not None and top.lam else super().first_guess(problem)

    def _candidate(self, lam: float, duals: list[Array], weights: list[float]) -> Candidate:
        assert self.w is not None
        w, loss = self.w, self.problem.loss
        if loss.matrix is None:
            # Moved into the loss's dual, the stationarity residual adds only its square to the gap.
            duals[LOSS] += self.problem.pull(duals) * (loss.function.weights > 0)
        if self.position == PENALTY and not self.is_fused and self.nonsmooth.offset is None:
            active = (self.side == 0) & (self.nonsmooth.function.weights > 0)
            exact = round_to_grid(*self.nonsmooth_rows, self.nonsmooth.image(w) * ~active, w)
            weights = [lam if p == PENALTY else weight for p, weight in enumerate(weights)]
            w = min(w, exact, key=lambda v: np.dot(weights, self.problem.values(v, 0.0)))
        return Candidate(w, 0.0, lam, duals, self.name)

    def _slopes(self, low: Array, high: Array) -> Array:
        return np.where(self.side > 0, high, np.where(self.side < 0, low, 0.0))

    def _solve_on_face(self, weights: list[float], low: Array, high: Array) -> Array:
        """The minimiser with the active rows held at 0 and the term linear in the others."""
        work.count(factorisations=1)
        terms = self.problem.terms
        row_weights = [weights[p] * terms[p].function.weights for p in self.smooth]
        row_weights.append(self.equality_weight * ((self.side == 0) & (low < high)))
        # The factorisation takes only squares, so a free row's linear term g·s is written as
        # ε·(s + g/2ε)². Up to a constant that is g·s + ε·s², and ε is negligible.
        targets, slopes = self.targets.copy(), self._slopes(low, high)
        tiny_weight = self.equality_weight / banded.PINNED**2
        row_weights[-1] += tiny_weight * (slopes != 0)
        targets[self.own] -= slopes / (2 * tiny_weight)
        triangle = self.triangle = self.rows.factor(np.concatenate(row_weights), targets)
        return triangle.solve(triangle.fitted)

    def _descend(self, weights: list[float], low: Array, high: Array) -> None:
        """Find the optimum of a face on which every free row lies on its own side."""
        side, start, block_pivot = self.side.copy(), self.w, True
        while True:
            minimiser = self._solve_on_face(weights, low, high)
            new_margins = self.side * self.nonsmooth.image(minimiser)
            crossed = np.flatnonzero((new_margins < 0) & (low < high))
            if not crossed.size:
                decreased = (
                    start is None
                    or not block_pivot
                    or self._cost(minimiser, self.side, weights) < self._cost(start, side, weights)
                )
                if decreased or (side == self.side).all():
                    self.w = minimiser
                    return
                # Activating all crossing rows at once usually descends. If not, use a ratio test.
                self.side, block_pivot = side, False
            elif block_pivot or start is None:
                self.side[crossed] = 0
            else:
                margins = np.maximum(self.side * self.nonsmooth.image(start), 0)[crossed]
                ratios = margins / (margins - new_margins[crossed])
                start = start + ratios.min() * (minimiser - start)
                self.side[crossed[ratios == ratios.min()]] = 0

    def _cost(self, w: Array, side: Array, weights: list[float]) -> float:
        """The objective, without the rounding that a large lam would magnify in active rows."""
        values = self.problem.values(w, 0.0)
        values[self.position] = self.nonsmooth.function.value(self.nonsmooth.image(w) * (side != 0))
        return float(np.dot(weights, values))

    def _duals(self, weights: list[float], low: Array, high: Array) -> list[Array]:
        """The smooth terms' gradients at w, and the nonsmooth term's dual from stationarity.

        Substitution magnifies the rounding in w by a power of n, so the free rows' duals differ
        from their known slopes. Iterative refinement on those errors removes the difference.
        """
        assert self.w is not None
        terms = self.problem.terms
        free, slopes = (self.side != 0) | (low == high), self._slopes(low, high)
        duals = [np.zeros(term.rows) for term in terms]
        residual = np.zeros(len(self.w))
        images = {p: 2 * terms[p].image(self.w) for p in self.smooth}
        for _ in range(_REFINEMENTS):
            for p, image in images.items():
                change = weights[p] * terms[p].function.weights * image
                duals[p] += change
                residual -= terms[p].adjoint(change)
            duals[self.position] += substitute(*self.nonsmooth_rows, residual)
            errors = (duals[self.position] - slopes) * free
            size = np.abs(duals[self.position]).max()
            if max(np.abs(errors).max(), np.abs(residual).max()) <= 4 * EPS * size:
                break
            half_solved = self.triangle.solve_transposed(residual + self.nonsmooth.adjoint(errors))
            step = self.triangle.solve(reciprocal(self.triangle.pivots) * half_solved)
            images = {p: terms[p].explicit @ step for p in self.smooth}
        duals[self.position] = np.where(free, slopes, duals[self.position])
        return duals


def _kink_at_zero(term: Term) -> Term:
    """A one-sided limit moves into the offset."""
    function = term.function
    if not isinstance(function, Interval):
        return term
    limit = np.where(np.isfinite(function.lower), function.lower, function.upper)
    return replace(term, function=function.recession(), offset=term.target + limit)


def _fused_sides(loss: Term, costs: Array) -> Array:
    """The signs of the jumps. Across rows without weight, they are a guess to start from."""
    weights, y = loss.function.weights, loss.target - loss.target_mean
    if weights.all():
        return np.asarray(np.sign(np.diff(fuse(y, weights, costs))))
    seen, sides = np.flatnonzero(weights), np.zeros(len(costs))
    sides[seen[:-1]] = np.sign(np.diff(fuse(y[seen], weights[seen], costs[seen[:-1]])))
    return sides


def _is_fused_lasso(problem: Problem) -> bool:
    loss, D = problem.loss, problem.penalty.matrix
    if loss.matrix is not None or D is None:
        return False
    rows = loss.rows - 1
    return bool(
        problem.penalty.offset is None
        and (D.shape[0], D.nnz) == (rows, 2 * rows)
        and banded.bandwidth(D) == 2
        and (D.data.reshape(-1, 2) == (-1, 1)).all()
    )


@kernel
def _peaks(excess: Array) -> Array:
    """The position of the greatest value in each run of positive ones."""
    peaks, count = np.empty(len(excess), dtype=np.int64), 0
    for i in range(len(excess)):
        if excess[i] > 0:
            if i == 0 or excess[i - 1] <= 0:
                peaks[count] = i
                count += 1
            elif excess[i] > excess[peaks[count - 1]]:
                peaks[count - 1] = i
    return peaks[:count]
