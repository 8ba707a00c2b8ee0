"""Find the loss, the penalty and the level in a problem that the user wrote."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
from scipy import sparse

from cvxreg.errors import InputError
from cvxreg.formulation.functions import Squares
from cvxreg.formulation.problem import Form, Level, Problem
from cvxreg.formulation.term import Term
from cvxreg.formulation.units import idle_scales
from cvxreg.support.arrays import Array, dense
from cvxreg.translation import checks, internals
from cvxreg.translation.additions import Additions
from cvxreg.translation.affine import Affine
from cvxreg.translation.atoms import attributes
from cvxreg.translation.recognise import Reading, is_norm2, read, summands
from cvxreg.translation.written import Written


class _Piece(NamedTuple):
    """factor × body: a summand of the objective, or the left side of `constraint`."""

    factor: cp.Expression
    body: cp.Expression
    constraint: Any = None

    @property
    def bound(self) -> cp.Expression:
        return self.constraint.args[1] / self.factor


class Outline:
    """Which parts play which role. Roles are fixed once; `read` takes the current numbers."""

    def __init__(self, problem: cp.Problem, variable: cp.Variable | None) -> None:
        if not isinstance(problem, cp.Problem):
            raise InputError(f"problem is of type {type(problem).__name__}. Pass a cp.Problem.")
        self.w = w = _coefficients(problem, variable)
        objective = problem.objective.expr
        objective = objective if isinstance(problem.objective, cp.Minimize) else -objective
        checks.term(objective, w)
        constraints = [checks.constraint(item, w) for item in problem.constraints]
        checks.require_values([problem])
        self._source = problem
        self._cached: tuple[list[Array], Problem] | None = None

        terms = [_Piece(*summand) for summand in summands(objective)]
        self._others = [*(piece.body for piece in terms), *constraints]
        self._assign_roles(terms, [piece for c in constraints if (piece := _as_bound(c))])
        used = [piece for piece in (self._loss, self._penalty) if piece is not None]
        self.additions = Additions(
            tuple(
                p.body * (p.factor * cp.inv_pos(self._unit))
                for p in terms
                if all(p is not u for u in used)
            ),
            tuple(c for c in constraints if all(c is not piece.constraint for piece in used)),
        )

    def read(self) -> Problem:
        """The loss and the penalty, at the level, for the Parameters' current values."""
        checks.require_values([self._source])
        pieces = [piece for piece in (self._loss, self._penalty) if piece is not None]
        values = [dense(p.value).copy() for piece in pieces for p in piece.body.parameters()]
        if self._cached is None or not all(map(np.array_equal, values, self._cached[0])):
            # With no loss of its own, a problem gets one that is identically 0.
            nothing = Term(Squares(np.ones(1)), np.zeros((1, self.w.size)))
            loss = nothing if self._loss is None else self._read_loss(self._loss)
            penalty = self._penalty and self._read_penalty(self._penalty)
            assert loss is not None
            sources = tuple(
                Written(
                    (term,),
                    False,
                    0.0,
                    [self.w],
                    [(1.0, _squared(piece))],
                    intercept=self.intercept,
                )
                for piece, term in ((self._loss, loss), (self._penalty, penalty))
                if piece is not None and term is not None
            )
            penalty = penalty or Term(Squares(np.zeros(self.w.size)))
            problem = Problem(loss, penalty, sources=sources)
            self._cached = values, replace(problem, scales=idle_scales(problem))
        base, level = self._cached[1], self.level()
        if base.level != level:
            base = replace(base, level=level)
            self._cached = self._cached[0], base
        return base

    @property
    def unit(self) -> float:
        """The user's objective over ours."""
        return _number(self._unit)

    def has_data(self) -> bool:
        """Whether the rows of the loss are surely the observations."""
        loss = self.read().loss
        is_doubtful = any(self._could_be_data(piece, loss) for piece in self._rivals)
        return loss.offset is not None and not is_doubtful

    def rescale_duals(self, lam: float, w: Array, intercept: float) -> None:
        """Bring the duals that a solve wrote to the user's scaling, and add that of the level."""
        unit, level = self.unit, self.level()
        for constraint in {id(c): c for c in self.additions.constraints}.values():
            for dual in constraint.dual_variables:
                if dual.value is not None:
                    internals.write_value(dual, unit * dual.value)
        if level.bounded is not None:
            piece = self._loss if level.form == "residual" else self._penalty
            assert piece is not None
            problem = self.read()
            slack = problem.values(w, intercept)[level.bounded] < level.bound * (1 - 1e-6)
            multiplier = 0.0 if slack else unit * level.multiplier(lam) / _number(piece.factor)
            if is_norm2(piece.body):
                multiplier *= 2 * math.sqrt(level.bound) or 1.0
            internals.write_dual(piece.constraint, np.full(piece.constraint.shape, multiplier))

    def _assign_roles(self, terms: list[_Piece], bounds: list[_Piece]) -> None:
        def losses(pieces: list[_Piece]) -> list[tuple[_Piece, Term]]:
            found = [
                (piece, self._read_loss(piece)) for piece in pieces if _number(piece.factor) > 0
            ]
            # Of several sums of squares, the loss is the one that looks most like data.
            return sorted(((p, t) for p, t in found if t), key=lambda pair: _likeness(pair[1]))

        def penalty(pieces: list[_Piece], loss: _Piece | None) -> _Piece | None:
            found = [(piece, self._read_penalty(piece)) for piece in pieces if piece is not loss]
            norms = [p for p, term in found if term and term.function.sparsifies]
            return next(iter(norms + [p for p, term in found if term]), None)

        stated, bounded = losses(terms), losses(bounds)
        self._form: Form = "lam"
        self._loss = stated[-1][0] if stated else None
        self._penalty = penalty(terms, self._loss)
        fits_in_bound = bounded and (
            not stated or _likeness(bounded[-1][1]) > _likeness(stated[-1][1])
        )
        if fits_in_bound and (cost := penalty(terms, None)) and _number(cost.factor) > 0:
            self._form, self._loss, self._penalty = "residual", bounded[-1][0], cost
        elif self._loss is not None and self._penalty is None and (cost := penalty(bounds, None)):
            self._form, self._penalty = "t", cost
        leading = self._penalty if self._form == "residual" else self._loss
        self._unit = cp.Constant(1.0) if leading is None else leading.factor
        others = [] if self._loss is None else self._loss.body.variables()
        self._rivals = [piece for piece in terms if piece is not self._loss]
        self.intercept = next((v for v in others if v is not self.w), None)

    def level(self) -> Level:
        checks.require_values([self._source])
        if self._penalty is None:
            return Level("lam", 0.0)
        if not _number(self._unit) > 0:
            raise InputError(f"The factor {checks.describe(self._unit)} is 0. Make it positive.")
        if self._form == "lam":
            return Level("lam", _number(self._penalty.factor) / _number(self._unit))
        piece = self._loss if self._form == "residual" else self._penalty
        assert piece is not None
        if (bound := _number(piece.bound)) < 0:
            raise InputError(f"{checks.describe(piece.constraint)} has a negative bound.")
        squared = bound**2 if is_norm2(piece.body) else bound
        return Level(self._form, math.sqrt(squared) if self._form == "residual" else squared)

    def _reading(self, piece: _Piece) -> Reading | None:
        is_cost = piece.body.variables() and piece.body.is_convex()
        return read(_squared(piece), 1.0) if is_cost else None

    def _could_be_data(self, piece: _Piece, loss: Term) -> bool:
        """Whether it holds as many numbers as the loss, and is no plain penalty."""
        if piece.body.is_affine():
            return False
        least = _entries(loss.matrix.explicit)
        if (term := self._read_penalty(piece)) is not None:
            is_full = 2 * _entries(term.matrix.explicit) > term.rows * term.width
            return term.offset is not None and is_full and _entries(term.matrix.explicit) >= least
        leaves = (*piece.body.constants(), *piece.body.parameters())
        return any(_entries(leaf.value) >= max(least, 2) for leaf in leaves)

    def _read_penalty(self, piece: _Piece) -> Term | None:
        reading = self._reading(piece)
        return None if reading is None else reading.term(self.w)

    def _read_loss(self, piece: _Piece) -> Term | None:
        reading = self._reading(piece)
        if reading is None or not reading.function.is_quadratic:
            return None
        function, image = reading
        others = [v for v in piece.body.variables() if v is not self.w]
        if others:
            if (
                len(others) > 1
                or not self._is_free_scalar(others[0])
                or self.w.id not in image.blocks
            ):
                return None
            # Rows are divided by the intercept's coefficient: a sign, or the root of a weight.
            slopes = dense(image.blocks[others[0].id]).ravel()
            if not slopes.all():
                return None
            image = Affine({self.w.id: image.blocks[self.w.id]}, image.constant)
            if (slopes != 1).any():
                function = function.rescaled(np.abs(slopes), 1)
                image = image.times(1 / slopes)
        term = Reading(function, image).term(self.w, is_data=True)
        if term is None or not function.weights.any():
            return None
        return replace(term, intercept=bool(others))

    def _is_free_scalar(self, variable: cp.Variable) -> bool:
        uses = sum(any(v is variable for v in item.variables()) for item in self._others)
        return variable.size == 1 and uses == 1 and not attributes(variable)


def _coefficients(problem: cp.Problem, variable: cp.Variable | None) -> cp.Variable:
    vectors = [v for v in problem.variables() if v.ndim == 1]
    if variable is not None:
        if not any(v is variable for v in vectors):
            raise InputError("variable is not a vector Variable of this problem. Pass one that is.")
        return variable
    longer = [v for v in vectors if v.size > 1] or vectors
    if len(longer) != 1:
        raise InputError(
            f"The problem's Variables have the shapes {[v.shape for v in problem.variables()]}. "
            "Declare the coefficients as cp.Variable(k); if there are several such, name them "
            "with variable=."
        )
    return longer[0]


def _as_bound(constraint: cp.Constraint) -> _Piece | None:
    if not isinstance(constraint, internals.Inequality) or constraint.size != 1:
        return None
    left, right = constraint.args
    (factor, body), *more = summands(left)
    if more or right.variables() or _number(right) < 0 or not _number(factor) > 0:
        return None
    return _Piece(factor, body, constraint) if math.isfinite(_number(right)) else None


def _squared(piece: _Piece) -> cp.Expression:
    """A bound on a 2-norm is a bound on its square."""
    is_root = piece.constraint is not None and is_norm2(piece.body)
    return cp.square(piece.body) if is_root else piece.body


def _entries(data: Any) -> int:
    return int(data.count_nonzero() if sparse.issparse(data) else np.count_nonzero(data))


def _likeness(term: Term) -> tuple[bool, bool, bool, int]:
    return term.intercept, term.offset is not None, term.matrix.is_full, term.rows


def _number(expression: cp.Expression) -> float:
    return float(np.asarray(expression.value).item())
