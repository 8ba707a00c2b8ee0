"""A primal active-set method (Nocedal and Wright, 2006, §16.5) with banded least-squares steps.

It covers the fused lasso, trend filtering, and non-negative, monotone or convex smoothing. The
nonsmooth term has rows C. Each is either active (held at 0) or free on one side of 0, where its
dual is the slope on that side. The active rows' duals follow by forward substitution.
"""

from dataclasses import replace

import numpy as np

from cvxreg.formulation.functions import Interval
from cvxreg.formulation.problem import LOSS, PENALTY, Candidate, Problem
from cvxreg.formulation.structure import Structure
from cvxreg.formulation.term import Term
from cvxreg.linalg import banded
from cvxreg.solvers.chain.fused import fuse
from cvxreg.solvers.chain.grid import round_to_grid
from cvxreg.solvers.chain.substitution import is_stable, substitute
from cvxreg.solvers.engine import Engine, Settings
from cvxreg.solvers.levels import StalledError
from cvxreg.support import work
from cvxreg.support.arrays import EPS, Array, reciprocal
from cvxreg.support.jit import kernel

# Caps against cycling on rounding errors; both loops normally end on their own tests.
_MAX_ITERATIONS, _REFINEMENTS = 3000, 5
# A step costs n·bandwidth², so the band must be narrow, both outright and relative to n.
_MAX_BAND, _BAND_DIVISOR, _ALWAYS_NARROW = 16, 4, 4


class ChainEngine(Engine):
    @staticmethod
    def suits(structure: Structure) -> bool:
        if structure.has_lasso_penalty or not structure.is_polyhedral:
            return False
        problem, names = structure.problem, structure.named("kink", "interval")
        if len(names) != 1:
            return False
        loss, term = problem.loss, problem.terms[names[0]]
        lower, upper = term.function.dual_box
        is_one_sided = (np.isfinite(lower) != np.isfinite(upper)).all()
        if loss.intercept or loss.width < 2 or not (is_one_sided or term.function.sparsifies):
            return False
        widest = min(_MAX_BAND, max(loss.width // _BAND_DIVISOR, _ALWAYS_NARROW))
        is_narrow = all(t.matrix.bandwidth <= widest for t in problem.terms.values())
        is_chain = is_narrow and term.matrix.is_staircase
        return is_chain and not structure.scales_extras and is_stable(term)

    def __init__(self, structure: Structure, settings: Settings) -> None:
        super().__init__(structure, settings)
        problem, terms = self.problem, self.problem.terms
        (self.nonsmooth_name,) = structure.named("kink", "interval")
        self.smooth = [name for name in terms if name != self.nonsmooth_name]
        self.nonsmooth = nonsmooth = _kink_at_zero(terms[self.nonsmooth_name])
        ordered = [*(terms[name] for name in self.smooth), nonsmooth]
        self.rows = banded.BandedRows([term.matrix.explicit for term in ordered])
        self.targets = np.concatenate([term.target for term in ordered])
        self.own = slice(len(self.targets) - nonsmooth.rows, None)
        self.nonsmooth_rows = self.rows.starts[self.own], self.rows.windows[self.own]
        ratio = problem.loss.data.column_squares.max() / nonsmooth.data.column_squares.max()
        self.equality_weight = banded.EQUALITY_WEIGHT * ratio
        is_bare = structure.penalty == "kink" and not problem.extras
        self.is_fused = is_bare and _is_fused_lasso(problem)
        self.name = "fused" if self.is_fused else "banded_active_set"
        self.side = np.zeros(nonsmooth.rows)
        self.w: Array | None = None

    def solve(self, lam: float) -> Candidate:
        weights = self.problem.at("lam", lam).weights(lam)
        weight = weights[self.nonsmooth_name]
        low, high = (weight * side for side in self.nonsmooth.function.dual_box)
        if self.is_fused:
            self.side, self.w = _fused_sides(self.problem.loss, high), None
        previous = np.empty(0)
        for _ in range(_MAX_ITERATIONS):
            self._descend(weights, low, high)
            duals = self._duals(weights, low, high)
            u = duals[self.nonsmooth_name]
            size = 16 * EPS * np.abs(u).max()
            entering = _peaks(np.where(self.side == 0, np.maximum(u - high, low - u) - size, 0.0))
            # If the rows just freed all became active again, their violations were rounding.
            if not entering.size or np.array_equal(self.side, previous):
                return self._candidate(lam, duals)
            previous = self.side.copy()
            self.side[entering] = np.where(u[entering] > high[entering], 1, -1)
        raise StalledError

    def latest(self, lam: float) -> Candidate | None:
        return None if self.w is None else self.problem.unproved(self.w, 0.0, lam, self.name)

    def at_zero_penalty(self) -> Candidate | None:
        if self.nonsmooth_name != PENALTY:
            return None
        limit = np.where(self.nonsmooth.function.weights > 0, np.inf, 0.0)
        weights = dict.fromkeys(self.problem.terms, 1.0)
        self.side, self.w = np.zeros(len(limit)), None
        self._descend(weights, -limit, limit)
        duals = self._duals(weights, -limit, limit)
        return self._candidate(self.nonsmooth.function.gauge(duals[PENALTY]), duals)

    def first_guess(self) -> float:
        fit = self.at_zero_penalty()
        return 0.5 * fit.lam if fit is not None and fit.lam else super().first_guess()

    def _candidate(self, lam: float, duals: dict[str, Array]) -> Candidate:
        assert self.w is not None
        w, loss = self.w, self.problem.loss
        if loss.matrix.is_exact:
            # Moved into the loss's dual, the stationarity residual adds only its square to the gap.
            duals[LOSS] += self.problem.imbalance(duals) * (loss.function.weights > 0)
        if self.nonsmooth_name == PENALTY and not self.is_fused and self.nonsmooth.offset is None:
            active = (self.side == 0) & (self.nonsmooth.function.weights > 0)
            exact = round_to_grid(*self.nonsmooth_rows, self.nonsmooth.image(w) * ~active, w)
            problem = self.problem.at("lam", lam)
            w = min(w, exact, key=lambda v: sum(problem.costs(problem.values(v, 0.0)).values()))
        return Candidate(w, 0.0, lam, duals, self.name)

    def _slopes(self, low: Array, high: Array) -> Array:
        return np.where(self.side > 0, high, np.where(self.side < 0, low, 0.0))

    def _solve_on_face(self, weights: dict[str, float], low: Array, high: Array) -> Array:
        """The minimiser with the active rows held at 0 and the term linear in the others."""
        work.count(factorisations=1)
        terms = self.problem.terms
        row_weights = [weights[name] * terms[name].function.weights for name in self.smooth]
        row_weights.append(self.equality_weight * ((self.side == 0) & (low < high)))
        # The factorisation takes only squares, so a free row's linear term g·s is written as
        # ε·(s + g/2ε)². Up to a constant that is g·s + ε·s², and ε is negligible.
        targets, slopes = self.targets.copy(), self._slopes(low, high)
        tiny_weight = self.equality_weight / banded.EQUALITY_WEIGHT**2
        row_weights[-1] += tiny_weight * (slopes != 0)
        targets[self.own] -= slopes / (2 * tiny_weight)
        triangle = self.triangle = self.rows.factor(np.concatenate(row_weights), targets)
        return triangle.solve(triangle.fitted)

    def _descend(self, weights: dict[str, float], low: Array, high: Array) -> None:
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

    def _cost(self, w: Array, side: Array, weights: dict[str, float]) -> float:
        """The objective, without the rounding that a large lam would magnify in active rows."""
        values = self.problem.values(w, 0.0)
        off_kinks = self.nonsmooth.image(w) * (side != 0)
        values[self.nonsmooth_name] = self.nonsmooth.function.value(off_kinks)
        return float(sum(weights[name] * value for name, value in values.items()))

    def _duals(self, weights: dict[str, float], low: Array, high: Array) -> dict[str, Array]:
        """The smooth terms' gradients at w, and the nonsmooth term's dual from stationarity.

        Substitution magnifies the rounding in w by a power of n, so the free rows' duals differ
        from their known slopes. Iterative refinement on those errors removes the difference.
        """
        assert self.w is not None
        terms = self.problem.terms
        free, slopes = (self.side != 0) | (low == high), self._slopes(low, high)
        duals = {name: np.zeros(term.rows) for name, term in terms.items()}
        residual = np.zeros(len(self.w))
        images = {name: 2 * terms[name].image(self.w) for name in self.smooth}
        for _ in range(_REFINEMENTS):
            for name, image in images.items():
                change = weights[name] * terms[name].function.weights * image
                duals[name] += change
                residual -= terms[name].adjoint(change)
            duals[self.nonsmooth_name] += substitute(*self.nonsmooth_rows, residual)
            errors = (duals[self.nonsmooth_name] - slopes) * free
            size = np.abs(duals[self.nonsmooth_name]).max()
            if max(np.abs(errors).max(), np.abs(residual).max()) <= 4 * EPS * size:
                break
            half_solved = self.triangle.solve_transposed(residual + self.nonsmooth.adjoint(errors))
            step = self.triangle.solve(reciprocal(self.triangle.pivots) * half_solved)
            images = {name: terms[name].matrix.explicit @ step for name in self.smooth}
        duals[self.nonsmooth_name] = np.where(free, slopes, duals[self.nonsmooth_name])
        return duals


def _kink_at_zero(term: Term) -> Term:
    """A one-sided limit moves into the offset."""
    if not term.is_constraint:
        return term
    lower, upper = term.function.limits
    limit = np.where(np.isfinite(lower), lower, upper)
    function = Interval(term.function.weights, lower - limit, upper - limit)
    return replace(term, function=function, offset=term.target + limit)


def _fused_sides(loss: Term, costs: Array) -> Array:
    """The signs of the jumps. Across rows without weight, they are a guess to start from."""
    weights, y = loss.function.weights, loss.target - loss.data.target_mean
    if weights.all():
        return np.asarray(np.sign(np.diff(fuse(y, weights, costs))))
    seen, sides = np.flatnonzero(weights), np.zeros(len(costs))
    sides[seen[:-1]] = np.sign(np.diff(fuse(y[seen], weights[seen], costs[seen[:-1]])))
    return sides


def _is_fused_lasso(problem: Problem) -> bool:
    loss, D = problem.loss, problem.penalty.matrix.explicit
    rows = loss.rows - 1
    return bool(
        loss.matrix.is_exact
        and problem.penalty.offset is None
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
