"""A problem in units that suit a numerical solver, beside the map back to the user's units."""

import math

import numpy as np
from scipy import sparse

from cvxreg.formulation.functions import Interval, Squares
from cvxreg.formulation.functions.cones import Cone, SecondOrderCone
from cvxreg.formulation.problem import LOSS, PENALTY, Candidate, Problem
from cvxreg.formulation.term import Term
from cvxreg.formulation.units import fit_size, row_units, variable_units
from cvxreg.support.arrays import Array, Matrix, Sparse, dense, widen

# A row is shrunk until its slack bound is this near: one that is far away spoils a solver's start.
_FARTHEST_BOUND = 1e3


class Scaled:
    """Minimise the sum of `terms` over z, with the term at `bounded`, if any, held to 1 or less.

    z holds the variables in `columns` (the others are 0) and then the intercept. Dense data are
    centred; columns, rows and the objective are of size 1; tall squares become a triangle.
    `near`, a rough answer, sets the sizes more closely than the data can. `uniform` gives all
    coefficients one unit, which suits constraints and penalties that tie them to one another.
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
        self._intercept_unit = size / math.sqrt(loss.total_weight)
        self._means = np.zeros(problem.width)
        if loss.intercept:
            self._means[: loss.width] = (
                loss.column_means if loss.is_dense else loss.partly_centred[1]
            )
        self._cost = self._objective_size(near)

        self.terms: list[Term] = []
        self._rows: list[Array] = []
        self._row_units: list[Array] = []
        for position in range(len(problem.terms)):
            self._add_term(position, size)
        self._basis = self._compress_loss()

    @property
    def width(self) -> int:
        return self.terms[LOSS].width

    def reduce(self, candidate: Candidate) -> tuple[Array, list[Array]]:
        """A candidate's point and duals in the scaled units."""
        z = (candidate.w / self._units)[self.columns]
        if self.problem.loss.intercept:
            shift = self._means @ candidate.w - self.problem.loss.target_mean
            z = np.append(z, (candidate.intercept + shift) / self._intercept_unit)
        duals = [
            dual[rows] @ self._change(position, inverse=True) / self._cost
            for position, (dual, rows) in enumerate(zip(candidate.duals, self._rows, strict=True))
        ]
        if self._basis is not None:
            duals[LOSS] = (duals[LOSS] * self.problem.loss.function.inverse_weights) @ self._basis
            duals[LOSS] *= self.problem.loss.function.weights.mean()
        return z, duals

    def restore(self, z: Array, duals: list[Array], multiplier: float, method: str) -> Candidate:
        """The candidate for a scaled point, its duals and the multiplier of the bounded term."""
        problem, intercept = self.problem, 0.0
        w = np.zeros(problem.width)
        w[self.columns] = z[: len(self.columns)] * self._units[self.columns]
        if problem.loss.intercept:
            intercept = z[-1] * self._intercept_unit + problem.loss.target_mean - self._means @ w
        restored = [np.zeros(term.rows) for term in problem.terms]
        for position, dual in enumerate(duals):
            if position == LOSS and self._basis is not None:
                dual = self._basis @ dual
            restored[position][self._rows[position]] = self._cost * dual @ self._change(position)
        level = self.stated.level
        if level.bounded is None:
            lam = level.value
        else:
            lam = level.multiplier(
                multiplier * self._cost / level.bound if level.bound else math.inf
            )
        return Candidate(w, float(intercept), lam, restored, method)

    def size_of(self, candidate: Candidate) -> float:
        """Its largest coefficient, in the scaled units."""
        return float(np.abs(candidate.w / self._units)[: self.problem.loss.width].max())

    def _change(self, position: int, inverse: bool = False) -> Sparse:
        units = self._row_units[position]
        return self.terms[position].function.row_change(1 / units if inverse else units)

    def _objective_size(self, near: Candidate | None) -> float:
        problem = self.problem
        # What moving a typical coefficient by its unit costs, or else the cost of no fit at all.
        zero = np.zeros(problem.width)
        values = problem.values(zero, problem.loss.target_mean)
        values[LOSS] = values[LOSS] or problem.loss.function.value(
            np.full(problem.loss.rows, self._intercept_unit)
        )
        if self.stated.level.form == "residual":
            steps = problem.penalty.magnitude(self._units)
            values[PENALTY] = problem.penalty.function.value(steps) / problem.penalty.rows
        rough = sum(map(abs, problem.costs(values)))
        if problem.conic or not rough:
            typical = [term.function.value(term.magnitude(self._units)) for term in problem.terms]
            typical[LOSS] = 0.0
            if rough:  # a penalty can be far above the objective, which it only holds w against
                typical[PENALTY] = 0.0
            rough += sum(map(abs, problem.costs(typical))) / problem.loss.width
        rough = rough or 1.0
        if near is None:
            return rough
        return max(
            sum(map(abs, problem.costs(problem.values(near.w, near.intercept)))), 1e-12 * rough
        )

    def _add_term(self, position: int, size: float) -> None:
        problem = self.problem
        term = problem.terms[position]
        function = term.function
        offset = term.target
        matrix = self._on_scaled_columns(term)
        rows = np.arange(term.rows)
        if position != LOSS and term.matrix is None and term.offset is None:
            rows = self.columns[self.columns < term.width]
            function = function.subset(rows)
            offset = offset[rows]
            matrix = matrix[rows]
        elif isinstance(function, SecondOrderCone) and function.size == term.rows:
            # A norm of w has no use for the rows of the columns left out.
            rows = np.flatnonzero((np.diff(matrix.indptr) > 0) | (offset != 0) | (rows < 3))
            function = type(function)(function.weights[rows], len(rows))
            offset, matrix = offset[rows], matrix[rows]
        if position == LOSS:
            sizes = np.full(term.rows, size / math.sqrt(term.total_weight / term.rows))
            offset = offset - term.target_mean if term.intercept else offset
        else:
            # A constant in a cone is the measure of the rows beside it.
            sizes = np.sqrt(matrix.power(2).sum(axis=1) + isinstance(function, Cone) * offset**2)
        if isinstance(function, Interval):
            room = np.minimum(function.upper + offset, -offset - function.lower)
            sizes = np.maximum(sizes, np.where(room < math.inf, room, 0.0) / _FARTHEST_BOUND)
        units = row_units(function, sizes)
        if position == self.bounded:
            cost = problem.level.bound
        else:
            weight = problem.weights(1.0)[position]
            cost = self._cost / weight if weight else math.inf
        change = function.row_change(units)
        self.terms.append(Term(function.rescaled(units, cost), change @ matrix, change @ offset))
        self._rows.append(rows)
        self._row_units.append(units)

    def _on_scaled_columns(self, term: Term) -> Matrix:
        has_intercept = self.problem.loss.intercept
        ones = np.full((term.rows, int(has_intercept)), self._intercept_unit * term.intercept)
        if term.is_dense:
            own = self.columns[self.columns < term.width]
            block = (term.explicit[:, own] - term.intercept * self._means[own]) * self._units[own]
            return np.hstack([block, np.zeros((term.rows, len(self.columns) - len(own))), ones])
        block = term.partly_centred[0] if term.intercept else term.explicit
        block = widen(block, self.problem.width)[:, self.columns]
        block = block @ sparse.diags_array(self._units[self.columns])
        return sparse.hstack([block, sparse.csr_array(ones)], format="csr")

    def _compress_loss(self) -> Array | None:
        """Replace tall dense squares by their triangular factor; return the map for the dual."""
        loss = self.terms[LOSS]
        if not (
            isinstance(loss.function, Squares) and loss.is_dense and loss.rows > 2 * loss.width
        ):
            return None
        weight = loss.function.weights.mean()
        roots = np.sqrt(loss.function.weights / weight)[:, None]
        basis, triangle = np.linalg.qr(roots * np.column_stack([dense(loss.matrix), loss.target]))
        squares = Squares(np.full(len(triangle), weight))
        self.terms[LOSS] = Term(squares, triangle[:, :-1], triangle[:, -1])
        return np.asarray(roots * basis)
