"""A lower bound from a dual point, and a point's gap to it. docs/certificate.md derives both."""

import math
from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np

from cvxreg.certificate.point import Point
from cvxreg.formulation.problem import LOSS, PENALTY, Candidate
from cvxreg.formulation.term import Term
from cvxreg.formulation.units import variable_units
from cvxreg.support.arrays import EPS, Array, Scalar, per_row

# A dual point may miss stationarity by this share of the products that make it up. It is then
# exactly stationary for data within rounding of the user's.
STATIONARITY = 32 * EPS
# Where the loss is a constraint, rounding is granted at most this share of the objective.
_CAPPED_SHARE = 1e-6
# A difference between the user's terms and ours needs no closer look below this share of tol.
_NEGLIGIBLE = 1e-3


class Products(NamedTuple):
    """Minus the sum of the adjoints of some terms, already formed on the `columns` that matter.

    error: a bound on the rounding in it that goes beyond that of a plain product.
    """

    names: Collection[str] = ()
    imbalance: Array | None = None
    columns: Array | slice = slice(None)
    error: Array | None = None


class DualPoint:
    """A candidate's duals, made feasible for a hardened problem. `valid` says if that worked.

    `duals` are those of the unweighted functions; `weights` are the terms' multipliers.
    """

    def __init__(
        self,
        reference: Point,
        candidate: Candidate,
        tol: float,
        known: Products = Products(),  # noqa: B008
    ) -> None:
        """`reference` is the candidate's own point, which stands for the optimum."""
        self.problem, self.reference = reference.problem, reference
        self.tol, self._known = tol, known
        self.terms = {name: part.term for name, part in reference.parts.items()}
        weights = self.problem.weights(candidate.lam)
        is_finite = all(isinstance(w, np.ndarray) or 0 <= w < math.inf for w in weights.values())
        if not is_finite:
            weights = self.problem.costs(dict.fromkeys(weights, 1.0))
        # A term of weight 0 takes no part.
        self.weights = {name: w for name, w in weights.items() if isinstance(w, np.ndarray) or w}
        self.duals = {
            name: self._feasible(self.terms[name], _scaled(candidate.duals[name], 1 / weight))
            for name, weight in self.weights.items()
        }
        self.valid: Scalar = is_finite and self._make_stationary()

    def gap(self, point: Point, is_feasible: Scalar = True) -> Scalar:
        """An upper bound on how far the point's objective is above the optimum."""
        # The terms' own bound knows no multipliers, so it cannot see what a violation has gained.
        above_floor = _or_inf(abs(point.cost - self.problem.lower_bound), is_feasible)
        gap = np.fmin(_or_inf(self._gap(point), self.valid), above_floor)
        return np.maximum(gap, 0.0) + point.misreading(_NEGLIGIBLE * self.tol * point.scale)

    def allowance(self) -> Scalar:
        """The gap that rounding can leave at the optimum."""
        problem, loss, reference = self.problem, self.problem.loss, self.reference
        noises = {name: part.noise for name, part in reference.parts.items()}
        if is_residual := problem.level.form == "residual":
            # Rounding in the bound moves w by a share of its natural size, even from 0.
            natural = variable_units(problem, loss.data.spread) / loss.width
            sizes = np.maximum(np.abs(reference.w), natural)
            noises |= {name: term.noise(sizes) for name, term in problem.regularisers.items()}
        floors = {}
        for name, u in self.duals.items():
            term = self.terms[name]
            is_exact = term.matrix.is_exact and term.offset is None and name != LOSS
            if is_residual or not is_exact:
                floor = term.function.allowance(u, noises[name])
                floors[name] = floor * self.valid if term.is_constraint else floor
        if (bounded := problem.level.bounded) in self.weights:
            floors[bounded] = floors.get(bounded, 0.0) + 4 * reference.parts[bounded].rounding
        # Huge coefficients or multipliers must not buy a huge allowance.
        if is_residual or loss.is_constraint:
            own = (floors[n] for n in floors if n != LOSS and not self.terms[n].is_constraint)
            cap = _CAPPED_SHARE * reference.scale + sum(own)
        else:
            cap = loss.rounding_cap
        return np.minimum(self._weighted(floors) + reference.conic_rounding, cap)

    def _gap(self, point: Point) -> Scalar:
        parts, level = point.parts, self.problem.level
        gaps = {
            name: self.terms[name].function.gap(parts[name].image, u, parts[name].noise)
            for name, u in self.duals.items()
        }
        if level.bounded in gaps:
            gaps[level.bounded] += abs(level.bound - point.values[level.bounded])
        return self._weighted(gaps)

    def _weighted(self, amounts: Mapping[str, Scalar]) -> Scalar:
        return sum(self.weights[name] * amount for name, amount in amounts.items())

    def _feasible(self, term: Term, u: Array) -> Array:
        return term.function.clip(u)

    def _make_stationary(self) -> Scalar:
        imbalance, sizes = self._imbalance(), STATIONARITY * self._product_sizes(self.duals)
        excess = imbalance - np.minimum(np.maximum(imbalance, -sizes), sizes)
        return self._absorb(excess) & self._balances_intercept(STATIONARITY)

    def _balances_intercept(self, share: float) -> Scalar:
        loss = self.terms[LOSS]
        if not loss.intercept or LOSS not in self.duals:
            return True
        u = self.duals[LOSS]
        size = loss.data.total_weight**0.5 * loss.function.dual_norm(u)
        return abs(u.sum(axis=-1)) <= share * size

    def _imbalance(self) -> Array:
        """Minus the sum of the adjoints."""
        total = self._zeros() if self._known.imbalance is None else self._known.imbalance.copy()
        for name, u in self.duals.items():
            if name not in self._known.names:
                adjoint = self.terms[name].adjoint(u)
                total[..., : adjoint.shape[-1]] -= _scaled(adjoint, self.weights[name])
        return np.asarray(total)

    def _product_sizes(self, names: Collection[str]) -> Array:
        """For each variable, the size of the products that these terms add to the imbalance."""
        sizes, stacked_columns, stacked_dual = self._zeros(), self._zeros(), 0.0
        for name in names:
            term, weight, u = self.terms[name], self.weights[name], self.duals[name]
            is_on_w = term.on_coefficients and name != LOSS
            if is_on_w and not term.function.is_quadratic:
                sizes[..., : u.shape[-1]] += np.abs(_scaled(term.adjoint(u), weight))
                continue
            squares = self.problem.terms[name].data.column_squares[self._known.columns]
            norm = term.function.dual_norm(u)
            if term.function.is_quadratic:
                stacked_dual = stacked_dual + weight * norm**2
            # The loss and the squares of w itself count as one least-squares problem. Any other
            # matrix stays out: under a huge weight, its rounding would excuse any slope.
            if term.function.is_quadratic and (is_on_w or name == LOSS):
                stacked_columns[..., : len(squares)] += _scaled(squares, weight)
            else:
                sizes[..., : len(squares)] += np.sqrt(squares) * per_row(weight * norm)
        return np.asarray(sizes + np.sqrt(stacked_columns * per_row(stacked_dual)))

    def _absorb(self, excess: Array) -> Scalar:
        """Let a penalty on w itself take up the imbalance, and shrink the duals until it can."""
        penalty, error = self.terms[PENALTY], self._known.error
        if error is None and not np.count_nonzero(excess):
            return True
        if not penalty.on_coefficients or PENALTY not in self.weights:
            return ~excess.any(axis=-1) & (error is None)
        unit = penalty.matrix.diagonal * per_row(self.weights[PENALTY])
        u = self.duals[PENALTY] + excess / unit
        farthest = u if error is None else u + np.copysign(error / unit, u)
        factor = penalty.function.shrinkage(farthest)
        self.duals = {name: per_row(factor) * dual for name, dual in self.duals.items()}
        self.duals[PENALTY] = penalty.function.clip(per_row(factor) * u)
        # A conjugate is finite at 0, and so on the way there, if its function is bounded below.
        can_shrink = all(term.function.lower_bound > -math.inf for term in self.terms.values())
        return factor > 0 if can_shrink else factor == 1

    def _zeros(self) -> Array:
        w, columns = self.reference.w, self._known.columns
        return np.zeros(w.shape if isinstance(columns, slice) else (len(w), len(columns)))


def _or_inf(value: Scalar, condition: Scalar) -> Scalar:
    if isinstance(condition, np.ndarray):
        return np.where(condition, value, math.inf)
    return value if condition else math.inf


def _scaled(values: Array, factor: Scalar) -> Array:
    return values if isinstance(factor, float) and factor == 1 else values * per_row(factor)
