"""A problem in units that suit a numerical solver, beside the map back to the user's units."""

import math

import numpy as np
from scipy import sparse

from cvxreg.formulation.functions import Squares
from cvxreg.formulation.problem import LOSS, PENALTY, Candidate, Problem
from cvxreg.formulation.term import Term
from cvxreg.formulation.units import fit_size, row_units, variable_units
from cvxreg.linalg.compression import compressed
from cvxreg.support.arrays import Array, Sparse

# A row is shrunk until its slack bound is this near: one that is far away spoils a solver's start.
_FARTHEST_BOUND = 1e3
# An objective below this share of the cost of no fit is taken for 0.
_LEAST_COST = 1e-12


class Scaled:
    """Minimise the sum of `terms` over z, with the term at `bounded`, if any, held to 1 or less.

    z holds the variables in `columns` (the others are 0) and then the intercept. Dense data are
    centred; columns, rows and the objective are of size 1; tall squares become a triangle.
    `near`, a rough answer, sets the sizes more closely than the data can. `uniform` gives all
    coefficients one unit, which suits constraints and penalties that relate them to one another.
    `zoom` multiplies those units, for an answer that is far from its expected size.
    """

    def __init__(
        self,
        problem: Problem,
        columns: Array | None = None,
        near: Candidate | None = None,
        uniform: bool = False,
        zoom: float = 1.0,
    ) -> None:
        self.stated, self.problem = problem, problem.hardened()
        self.bounded = self.problem.level.bounded
        self.columns = np.arange(problem.width) if columns is None else columns
        loss = problem.loss
        size = fit_size(problem)
        self._units = variable_units(problem, zoom * size, uniform)
        if near is not None:
            self._units[loss.width :] = np.maximum(self._units, np.abs(near.w))[loss.width :]
        self._intercept_unit = size / math.sqrt(loss.data.total_weight)
        self._shifts = np.pad(loss.data.shifts, (0, problem.width - loss.width))
        self._cost = self._objective_size(near)

        self.terms: dict[str, Term] = {}
        # For each term, the rows that are kept, and their units.
        self._rows: dict[str, tuple[Array, Array]] = {}
        for name in problem.terms:
            self._add_term(name, size)
        self._basis, loss = None, self.terms[LOSS]
        if loss.function.is_quadratic and (small := compressed(loss.data)) is not None:
            self._basis, rows, weights = small
            self.terms[LOSS] = Term(Squares(weights), rows[:, :-1], rows[:, -1])

    @property
    def width(self) -> int:
        return self.terms[LOSS].width

    def reduce(self, candidate: Candidate) -> tuple[Array, dict[str, Array]]:
        """A candidate's point and duals in the scaled units."""
        loss, z = self.problem.loss, (candidate.w / self._units)[self.columns]
        if loss.intercept:
            shift = self._shifts @ candidate.w - loss.data.target_mean
            z = np.append(z, (candidate.intercept + shift) / self._intercept_unit)
        duals = {
            name: candidate.duals[name][rows] @ self._change(name, 1 / units) / self._cost
            for name, (rows, units) in self._rows.items()
        }
        if self._basis is not None:
            duals[LOSS] = (duals[LOSS] * loss.function.inverse_weights) @ self._basis
            duals[LOSS] *= loss.function.weights.mean()
        return z, duals

    def restore(
        self, z: Array, duals: dict[str, Array], multiplier: float, method: str
    ) -> Candidate:
        """The candidate for a scaled point, its duals and the multiplier of the bounded term."""
        problem, level, intercept = self.problem, self.stated.level, 0.0
        w = np.zeros(problem.width)
        w[self.columns] = z[: len(self.columns)] * self._units[self.columns]
        if problem.loss.intercept:
            mean = problem.loss.data.target_mean
            intercept = z[-1] * self._intercept_unit + mean - self._shifts @ w
        lam = level.value
        if level.bounded is not None:
            lam = level.multiplier(
                multiplier * self._cost / level.bound if level.bound else math.inf
            )
        fit = problem.unproved(w, float(intercept), lam, method)
        for name, (rows, units) in self._rows.items():
            dual = duals[name] if name != LOSS or self._basis is None else self._basis @ duals[name]
            fit.duals[name][rows] = self._cost * dual @ self._change(name, units)
        return fit

    def size_of(self, candidate: Candidate) -> float:
        """Its largest coefficient, in the scaled units."""
        return float(np.abs(candidate.w / self._units)[: self.problem.loss.width].max())

    def _change(self, name: str, units: Array) -> Sparse:
        return self.terms[name].function.row_change(units)

    def _objective_size(self, near: Candidate | None) -> float:
        """The cost of no fit at all, or else that of moving a typical coefficient by its unit."""
        problem, loss = self.problem, self.problem.loss

        def total(values: dict[str, float]) -> float:
            return float(sum(map(abs, problem.costs(values).values())))

        values = problem.values(np.zeros(problem.width), loss.data.target_mean)
        values[LOSS] = values[LOSS] or loss.function.value(np.full(loss.rows, self._intercept_unit))
        typical = {
            name: term.function.value(term.magnitude(self._units))
            for name, term in problem.regularisers.items()
        }
        if self.stated.level.form == "residual":
            values[PENALTY] = typical[PENALTY] / problem.penalty.rows
        rough = total(values)
        if problem.conic or not rough:
            # A penalty can be far above the objective, which it only holds w against.
            rough += total(typical | {PENALTY: 0.0} if rough else typical) / loss.width
        if near is None:
            return rough or 1.0
        return max(total(problem.values(near.w, near.intercept)), _LEAST_COST * (rough or 1.0))

    def _add_term(self, name: str, size: float) -> None:
        problem, term = self.problem, self.problem.terms[name]
        function = term.function
        offset = term.target - term.data.target_mean if term.intercept else term.target
        last = self._intercept_unit * term.intercept if problem.loss.intercept else None
        matrix = term.data.written_out(self.columns, self._units[self.columns], last).explicit
        rows = np.arange(term.rows)
        if name == LOSS:
            sizes = np.full(term.rows, size / math.sqrt(term.data.total_weight / term.rows))
        else:
            matrix = sparse.csr_array(matrix)
            if term.on_coefficients and term.offset is None:
                function = function.subset(rows := self.columns[self.columns < term.width])
            else:
                function, rows = function.compacted((np.diff(matrix.indptr) == 0) & (offset == 0))
            matrix, offset, (lower, upper) = matrix[rows], offset[rows], function.limits
            # A constant in a cone is the measure of the rows beside it.
            sizes = np.sqrt(matrix.power(2).sum(axis=1) + (function.block_size > 1) * offset**2)
            room = np.minimum(upper + offset, -offset - lower)
            room = np.where(room < math.inf, room, 0.0)
            sizes = np.maximum(sizes, np.where(sizes > 0, room / _FARTHEST_BOUND, room))
        units, weight = row_units(function, sizes), problem.weights(1.0)[name]
        cost = self._cost / weight if weight else math.inf
        scaled = function.rescaled(units, problem.level.bound if name == self.bounded else cost)
        change = function.row_change(units)
        self.terms[name] = Term(scaled, change @ matrix, change @ offset)
        self._rows[name] = rows, units
