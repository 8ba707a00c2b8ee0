"""An active-set method in which every step is one banded least-squares solve.

It covers the fused lasso, trend filtering, and non-negative, monotone or convex smoothing. The
kinked term has rows C. Each is either pinned (its image is 0) or free on one side of 0, where
its dual is the slope on that side. The pinned rows' duals follow by substitution.
"""

from dataclasses import replace

import numpy as np

from cvxreg.formulation.functions import Interval, Squares
from cvxreg.formulation.problem import LOSS, PENALTY, Candidate, Problem
from cvxreg.formulation.term import Term
from cvxreg.linalg import banded
from cvxreg.solvers.chain.fused import fuse
from cvxreg.solvers.chain.grid import exactly_pinned
from cvxreg.solvers.chain.substitution import is_stable, substitute
from cvxreg.solvers.levels import Engine, StalledError
from cvxreg.solvers.structure import is_staircase
from cvxreg.support import work
from cvxreg.support.arrays import EPS, Array, reciprocal
from cvxreg.support.jit import kernel

_ROUNDS = 3000
_REFINEMENTS = 5


def suits(problem: Problem) -> bool:
    loss = problem.loss
    kinked = [term for term in problem.terms if not isinstance(term.function, Squares)]
    if len(kinked) != 1 or loss.is_dense or loss.intercept or loss.width < 2:
        return False
    function = kinked[0].function
    if isinstance(function, Interval):
        sides = np.isfinite(function.lower).astype(int) + np.isfinite(function.upper)
        if (sides != 1).any():
            return False
    widest = min(16, max(loss.width // 4, 4))
    narrow = (t.matrix is None or banded.bandwidth(t.matrix) <= widest for t in problem.terms)
    return is_staircase(kinked[0]) and all(narrow) and is_stable(kinked[0])


class ChainEngine(Engine):
    def __init__(self, problem: Problem) -> None:
        self.problem, terms = problem, problem.terms
        self.position = next(p for p, t in enumerate(terms) if not isinstance(t.function, Squares))
        self.smooth = [p for p in range(len(terms)) if p != self.position]
        self.kinked = kinked = _kink_at_zero(terms[self.position])
        ordered = [*(terms[p] for p in self.smooth), kinked]
        self.rows = banded.BandedRows([term.explicit for term in ordered])
        self.targets = np.concatenate([term.target for term in ordered])
        self.own = slice(len(self.targets) - kinked.rows, None)
        self.kinked_rows = self.rows.starts[self.own], self.rows.windows[self.own]
        self.pinned_weight = (
            banded.PINNED * problem.loss.column_squares.max() / kinked.column_squares.max()
        )
        self.is_fused = len(terms) == 2 and _is_fused_lasso(problem)
        self.name = "fused" if self.is_fused else "banded_active_set"
        self.side = np.zeros(kinked.rows)
        self.w: Array | None = None

    def solve(self, lam: float) -> Candidate:
        weights = self.problem.at("lam", lam).weights(lam)
        low, high = (weights[self.position] * side for side in self.kinked.function.dual_box)
        if self.is_fused:
            self.side, self.w = _fused_sides(self.problem.loss, high), None
        previous = np.empty(0)
        for _ in range(_ROUNDS):
            self._descend(weights, low, high)
            duals = self._duals(weights, low, high)
            u = duals[self.position]
            size = 16 * EPS * np.abs(u).max()
            entering = _peaks(np.where(self.side == 0, np.maximum(u - high, low - u) - size, 0.0))
            # If the rows just freed were all pinned again, what called for them was rounding.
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
        limit = np.where(self.kinked.function.weights > 0, np.inf, 0.0)
        weights = [1.0] * len(self.problem.terms)
        self.side, self.w = np.zeros(len(limit)), None
        self._descend(weights, -limit, limit)
        duals = self._duals(weights, -limit, limit)
        return self._candidate(self.kinked.function.gauge(duals[PENALTY]), duals, weights)

    def first_guess(self, problem: Problem) -> float:
        top = self.top()
        return 0.5 * top.lam if top is not None and top.lam else super().first_guess(problem)

    def _candidate(self, lam: float, duals: list[Array], weights: list[float]) -> Candidate:
        assert self.w is not None
        w, loss = self.w, self.problem.loss
        if loss.matrix is None:
            # What imbalance is left costs only its square if the loss's dual takes it up.
            duals[LOSS] += self.problem.pull(duals) * (loss.function.weights > 0)
        if self.position == PENALTY and not self.is_fused and self.kinked.offset is None:
            pinned = (self.side == 0) & (self.kinked.function.weights > 0)
            exact = exactly_pinned(*self.kinked_rows, self.kinked.image(w) * ~pinned, w)
            weights = [lam if p == PENALTY else weight for p, weight in enumerate(weights)]
            w = min(w, exact, key=lambda v: np.dot(weights, self.problem.values(v, 0.0)))
        return Candidate(w, 0.0, lam, duals, self.name)

    def _slopes(self, low: Array, high: Array) -> Array:
        return np.where(self.side > 0, high, np.where(self.side < 0, low, 0.0))

    def _on_face(self, weights: list[float], low: Array, high: Array) -> Array:
        """The minimiser with the pinned rows at 0 and the others linear."""
        work.count(factorisations=1)
        terms = self.problem.terms
        row_weights = [weights[p] * terms[p].function.weights for p in self.smooth]
        row_weights.append(self.pinned_weight * ((self.side == 0) & (low < high)))
        # A free row's linear term rides on a row of negligible weight with a far target.
        targets, slopes = self.targets.copy(), self._slopes(low, high)
        light = self.pinned_weight / banded.PINNED**2
        row_weights[-1] += light * (slopes != 0)
        targets[self.own] -= slopes / (2 * light)
        triangle = self.triangle = self.rows.factor(np.concatenate(row_weights), targets)
        return triangle.solve(triangle.fitted)

    def _descend(self, weights: list[float], low: Array, high: Array) -> None:
        """Reach the optimum of a face on which every free row lies on its own side."""
        side, start, boldly = self.side.copy(), self.w, True
        while True:
            aim = self._on_face(weights, low, high)
            reached = self.side * self.kinked.image(aim)
            crossed = np.flatnonzero((reached < 0) & (low < high))
            if not crossed.size:
                fell = (
                    start is None
                    or not boldly
                    or self._cost(aim, self.side, weights) < self._cost(start, side, weights)
                )
                if fell or (side == self.side).all():
                    self.w = aim
                    return
                # Pinning every crossing row at once usually descends. If not, go one at a time.
                self.side, boldly = side, False
            elif boldly or start is None:
                self.side[crossed] = 0
            else:
                margins = np.maximum(self.side * self.kinked.image(start), 0)[crossed]
                ratios = margins / (margins - reached[crossed])
                start = start + ratios.min() * (aim - start)
                self.side[crossed[ratios == ratios.min()]] = 0

    def _cost(self, w: Array, side: Array, weights: list[float]) -> float:
        """The objective, without the rounding that a large lam would magnify in pinned rows."""
        values = self.problem.values(w, 0.0)
        values[self.position] = self.kinked.function.value(self.kinked.image(w) * (side != 0))
        return float(np.dot(weights, values))

    def _duals(self, weights: list[float], low: Array, high: Array) -> list[Array]:
        """The smooth terms' slopes at w, and the kinked term's dual that balances them.

        Substitution magnifies the rounding in w by a power of n, so the free rows' duals miss
        their slopes. Corrections are computed from those misses alone, and are added on.
        """
        assert self.w is not None
        terms = self.problem.terms
        free, slopes = (self.side != 0) | (low == high), self._slopes(low, high)
        duals = [np.zeros(term.rows) for term in terms]
        unbalanced = np.zeros(len(self.w))
        images = {p: 2 * terms[p].image(self.w) for p in self.smooth}
        for _ in range(_REFINEMENTS):
            for p, image in images.items():
                change = weights[p] * terms[p].function.weights * image
                duals[p] += change
                unbalanced -= terms[p].adjoint(change)
            duals[self.position] += substitute(*self.kinked_rows, unbalanced)
            misses = (duals[self.position] - slopes) * free
            size = np.abs(duals[self.position]).max()
            if max(np.abs(misses).max(), np.abs(unbalanced).max()) <= 4 * EPS * size:
                break
            pull = self.triangle.solve_transposed(unbalanced + self.kinked.adjoint(misses))
            step = self.triangle.solve(reciprocal(self.triangle.pivots) * pull)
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
