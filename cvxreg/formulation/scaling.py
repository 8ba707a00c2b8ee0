"""A problem in units that suit a numerical solver, beside the map back to the user's units."""

import math

import numpy as np
from scipy import sparse

from cvxreg.arrays import Array, Matrix, dense, norm, reciprocal, scale_rows, widen
from cvxreg.formulation.functions import Interval, Squares
from cvxreg.formulation.functions.cones import SecondOrderCone
from cvxreg.formulation.problem import LOSS, PENALTY, Candidate, Problem
from cvxreg.formulation.term import Term


class Scaled:
    """Minimise the sum of `terms` over z, with the term at `bounded`, if any, held to 1 or less.

    z holds the variables in `columns` (the others are 0) and then the intercept. Dense data are
    centred; columns, rows and the objective are of size 1; tall squares become a triangle.
    `near`, a rough answer, sets the sizes more closely than the data can. `uniform` gives all
    coefficients one unit, which suits constraints and penalties that tie them to one another.
    """

    def __init__(
        self,
        problem: Problem,
        columns: Array | None = None,
        near: Candidate | None = None,
        uniform: bool = False,
    ) -> None:
        self.stated, self.problem = problem, problem.hardened()
        self.bounded = self.problem.level.bounded
        self.columns = np.arange(problem.width) if columns is None else columns
        loss = problem.loss
        size = _fit_size(problem)
        self._units = variable_units(problem, size, uniform)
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
            dual[rows] * units / self._cost
            for dual, rows, units in zip(candidate.duals, self._rows, self._row_units, strict=True)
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
            restored[position][self._rows[position]] = dual * self._cost / self._row_units[position]
        level = self.stated.level
        if level.bounded is None:
            lam = level.value
        else:
            lam = level.multiplier(
                multiplier * self._cost / level.bound if level.bound else math.inf
            )
        return Candidate(w, float(intercept), lam, restored, method)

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
        rough = sum(map(abs, problem.costs(values))) or 1.0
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
            rows = np.flatnonzero((np.diff(matrix.indptr) > 0) | (offset != 0) | (rows < 2))
            function = SecondOrderCone(function.weights[rows], len(rows))
            offset, matrix = offset[rows], matrix[rows]
        if position == LOSS:
            sizes = np.full(term.rows, size / math.sqrt(term.total_weight / term.rows))
            offset = offset - term.target_mean if term.intercept else offset
        else:
            sizes = np.sqrt(matrix.power(2).sum(axis=1))
        units = function.row_units(sizes)
        units = np.where(units > 0, units, units.max() or 1.0)
        if position == self.bounded:
            cost = problem.level.bound
        else:
            weight = problem.weights(1.0)[position]
            cost = self._cost / weight if weight else math.inf
        scaled = Term(function.rescaled(units, cost), scale_rows(1 / units, matrix), offset / units)
        self.terms.append(scaled)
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


def _fit_size(problem: Problem) -> float:
    """How large X @ w has to be: to match y, or to reach a constraint that excludes w = 0."""
    loss = problem.loss
    size = loss.spread
    for term in problem.extras:
        if isinstance(term.function, Interval) and term.width == loss.width:
            distance = np.abs(term.function.project(-term.target) + term.target)
            reach = abs(term.explicit) @ (1 / loss.column_scales)
            size = max(size, float((distance * reciprocal(reach)).max()))
    return size or math.sqrt(loss.total_weight)


def variable_units(problem: Problem, size: float, uniform: bool = False) -> Array:
    """For each variable, the change that moves the fit by `size`."""
    units = np.zeros(problem.width)
    scales = problem.loss.column_scales
    units[: len(scales)] = size / (norm(scales) if uniform else scales)
    if units.all():
        return units
    # A variable outside the loss takes its unit from the rows that tie it to known ones.
    tied = [term for term in problem.extras if term.is_constraint]
    for _ in range(5):
        found = np.zeros(problem.width)
        for term in tied:
            entries = sparse.coo_array(term.explicit)
            sizes = term.function.row_units(term.magnitude(units))[entries.row]
            np.maximum.at(found, entries.col, sizes * reciprocal(np.abs(entries.data)))
        units = np.where(units > 0, units, found)
    return np.where(units > 0, units, 1.0)
