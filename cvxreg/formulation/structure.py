"""The one place that asks what kind of function a term has. All else reads the answer from here."""

from functools import cache
from typing import Literal, TypeAlias

from cvxreg.formulation import functions
from cvxreg.formulation.problem import LOSS, PENALTY, Problem
from cvxreg.formulation.spaces.line import Line

Kind: TypeAlias = Literal["squares", "smooth", "kink", "groups", "interval", "cone", "other"]

_KINDS: tuple[tuple[type, Kind], ...] = (
    (functions.Squares, "squares"),
    (functions.PiecewiseLinear, "kink"),
    (functions.Interval, "interval"),
    (functions.Smooth, "smooth"),
    (functions.GroupNorm, "groups"),
    (functions.ConvexSet, "cone"),
    (functions.Function, "other"),
)


@cache
def _kind(function: type) -> Kind:
    return next(kind for cls, kind in _KINDS if issubclass(function, cls))


class Structure:
    """The kind of each term by name, and the classes of problem that those make up."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.kinds = {name: _kind(type(term.function)) for name, term in problem.terms.items()}
        self._others = {kind for name, kind in self.kinds.items() if name != LOSS}
        self.loss, self.penalty = self.kinds[LOSS], self.kinds[PENALTY]

    def named(self, *kinds: Kind) -> list[str]:
        """The terms of these kinds, the loss aside."""
        return [name for name, kind in self.kinds.items() if kind in kinds and name != LOSS]

    def has_only(self, *kinds: Kind) -> bool:
        """Whether all terms but the loss are of these kinds, and read only the coefficients."""
        return not self.problem.conic and self._others.issubset(kinds)

    @property
    def is_quadratic(self) -> bool:
        """Whether the fit is linear in y."""
        return self.loss == "squares" and self.has_only("squares")

    @property
    def is_polyhedral(self) -> bool:
        """Whether it is least squares with kinks and linear constraints: a quadratic program."""
        return self.loss == "squares" and self.has_only("squares", "kink", "interval")

    @property
    def has_lasso_penalty(self) -> bool:
        return self.penalty == "kink" and self.problem.penalty.on_coefficients

    @property
    def is_lasso(self) -> bool:
        """A LASSO or an elastic net, with at most simple bounds."""
        extras = self.problem.extras
        is_simple = all(
            self.kinds[name] == "squares" or (term.is_constraint and term.on_coefficients)
            for name, term in extras.items()
        )
        return self.is_polyhedral and self.has_lasso_penalty and is_simple

    @property
    def is_plain_lasso(self) -> bool:
        return self.has_lasso_penalty and not self.problem.extras

    @property
    def is_ridge(self) -> bool:
        """‖Xw − y‖² + lam·‖w‖², with no penalty weights, prior or other term."""
        penalty = self.problem.penalty
        is_on_w = penalty.matrix.is_exact and penalty.offset is None
        is_alone = self.is_quadratic and not self.problem.extras
        return is_alone and is_on_w and penalty.function.unweighted

    @property
    def scales_extras(self) -> bool:
        """Whether lam multiplies fixed terms, as it does where they stand beside the penalty."""
        problem = self.problem
        return problem.level.form == "residual" and len(problem.constraints) < len(problem.extras)

    @property
    def takes_stacks(self) -> bool:
        """Whether the levels of a path can be certified at once."""
        return all(term.function.takes_stacks for term in self.problem.terms.values())

    @property
    def is_on_line(self) -> bool:
        return isinstance(self.problem.space, Line)

    @property
    def is_spline(self) -> bool:
        """Least squares on a line, extras aside. An intercept must be one that F can take up."""
        space, intercept = self.problem.space, self.problem.loss.intercept
        is_squares = self.loss == "squares"
        return isinstance(space, Line) and is_squares and (space.free > 0 or not intercept)

    @property
    def is_likelihood(self) -> bool:
        """Whether the loss is minus a log-likelihood with no scale to estimate."""
        return isinstance(self.problem.loss.function, functions.Logistic)

    @property
    def has_dense_data(self) -> bool:
        return self.problem.loss.matrix.is_full
