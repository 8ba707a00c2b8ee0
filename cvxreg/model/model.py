"""Model: a regularized problem that users extend with CVXPY, solve and verify against."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, Literal, get_args

import cvxpy as cp
import numpy as np

from cvxreg import inputs
from cvxreg.certificate import SOLVE_TOL, VERIFY_TOL, Certificate
from cvxreg.certificate.exact import require_exactly_checkable
from cvxreg.errors import InfeasibleError, InputError
from cvxreg.formulation.problem import Form, Level, Problem
from cvxreg.formulation.term import Term
from cvxreg.inputs.types import (
    ByColumn,
    Constraints,
    Criterion,
    Estimator,
    Folds,
    Terms,
    VectorLike,
)
from cvxreg.model.conflict import name_conflict
from cvxreg.selection import path as paths
from cvxreg.selection.early_stopping import Iterates, iterate
from cvxreg.selection.lam_max import lam_max
from cvxreg.selection.posedness import WellPosedness, examine
from cvxreg.selection.result import Selection
from cvxreg.solution import Solution, Values
from cvxreg.solvers.driver import Driver
from cvxreg.solvers.levels import typical_lam
from cvxreg.support import work
from cvxreg.support.arrays import Array
from cvxreg.support.signatures import checks_keywords, shares_arguments
from cvxreg.translation import checks, internals, to_cvxpy
from cvxreg.translation.additions import Additions, Translation
from cvxreg.translation.named import Coefficients
from cvxreg.verification import judge
from cvxreg.verification.answers import judge_answer, read_answer
from cvxreg.verification.cross_check import CrossCheck, cross_check
from cvxreg.verification.diagnosis import diagnose
from cvxreg.verification.suspects import omissions


class Model:
    """A problem in the coefficients `w`. Builders such as `lasso` make one.

    `subject_to`, `plus` and `at` return a new Model that shares `w` and owns a fresh `level`.

    Attributes:
        w: the CVXPY Variable of the coefficients. Column names index it too, as in `w["age"]`.

    Examples:
        >>> import cvxreg as cr
        >>> model = cr.lasso(None, [3, 2, -4], lam=2)
        >>> model.subject_to(model.w >= 0).solve().w.round(3)
        array([2., 1., 0.])
    """

    def __init__(
        self,
        base: Problem,
        level: Level | None,
        w: cp.Variable | None = None,
        additions: Additions = Additions(),  # noqa: B008
        intercept: cp.Variable | None = None,
    ) -> None:
        size = base.loss.width if base.space is None else len(base.space.nodes)
        self.w = Coefficients(size, base.coefficient_names) if w is None else w
        self._base, self._first_level, self._additions = base, level, additions
        if base.loss.intercept and intercept is None:
            intercept = cp.Variable(name="intercept")
        self._intercept = intercept
        # Each is kept with the data that it was made from.
        self._stated: tuple[Term, cp.Problem] | None = None
        self._translated: tuple[Problem, Translation] | None = None
        self._driver: tuple[Translation, Driver, Array] | None = None

    @property
    def form(self) -> Form:
        """Which of "lam", "t" and "residual" the level is."""
        return "lam" if self._first_level is None else self._first_level.form

    @cached_property
    def level(self) -> cp.Parameter:
        """The Parameter that holds lam, t or residual. `solve` reads its current value."""
        value = None if self._first_level is None else self._first_level.value
        return cp.Parameter(nonneg=True, name=self.form, value=value)

    @property
    def problem(self) -> cp.Problem:
        """The model as a CVXPY problem in the user's units: DCP, and DPP in the level."""
        base, added = self._read_base().at(self.form, 0.0), self._additions
        if self._stated is None or self._stated[0] is not base.loss:
            parts = self.w, self._intercept, self.level, added.terms, added.constraints
            self._stated = base.loss, to_cvxpy.state(base, *parts)
        return self._stated[1]

    @property
    def nodes(self) -> Array | None:
        """For a function model, the distinct x in sorted order, at which `w` holds F."""
        return None if self._base.space is None else self._base.space.nodes

    @property
    def lam_max(self) -> float:
        """The least lam at which the penalty vanishes; inf if there is none."""
        return lam_max(Driver(self._translate().problem))

    def subject_to(self, *constraints: Constraints) -> Model:
        """A new Model with these constraints too.

        Args:
            *constraints: CVXPY constraints, lists of them, or functions of w that return either.

        Examples:
            >>> import cvxreg as cr
            >>> model = cr.ridge(None, [4, 2], lam=1)
            >>> model.subject_to(model.w[0] == model.w[1]).solve().w.round(3)
            array([1.5, 1.5])
        """
        new = tuple(checks.constraint(item, self.w) for item in self._spread(constraints))
        added = replace(self._additions, constraints=self._additions.constraints + new)
        return self._derive(self._read_level(), added)

    def plus(self, *terms: Terms) -> Model:
        """A new Model with these terms added to the objective. lam does not multiply them.

        Args:
            *terms: convex scalar CVXPY expressions, lists of them, or functions of w that return
                either.

        Examples:
            >>> import cvxpy as cp, cvxreg as cr
            >>> model = cr.lasso(None, [5, 3], lam=2)
            >>> model.plus(cp.sum_squares(model.w)).solve().w.round(3)
            array([2., 1.])
        """
        new = tuple(checks.term(item, self.w) for item in self._spread(terms))
        added = replace(self._additions, terms=self._additions.terms + new)
        return self._derive(self._read_level(), added)

    def at(
        self, *, lam: float | None = None, t: float | None = None, residual: float | None = None
    ) -> Model:
        """The same model in another form, or at another level. Pass exactly one.

        Args:
            lam: minimise loss + lam·R(w).
            t: minimise the loss subject to R(w) ≤ t.
            residual: minimise R(w) subject to √loss ≤ residual.

        Examples:
            >>> import cvxreg as cr
            >>> cr.lasso(None, [3, 2]).at(t=3).solve().w.round(3)
            array([2., 1.])
        """
        level = Level.from_keywords(lam, t, residual)
        if level is None:
            raise InputError("at got no level. Pass one of lam=, t= and residual=.")
        return self._derive(level, self._additions)

    def solve(
        self, solver: str | None = None, *, tol: float = SOLVE_TOL, time_limit: float | None = None
    ) -> Solution:
        """The certified minimiser. It is also left in `w.value`, with the constraints' duals.

        Args:
            solver: an installed CVXPY solver to force, such as "OSQP". By default cvxreg chooses.
            tol: the relative duality gap to prove.
            time_limit: seconds, after which NotCertifiedError is raised with the best candidate.

        Raises:
            InfeasibleError: it is proved that the constraints cannot hold.
            UnboundedError: the objective falls without limit.
            NotCertifiedError: no answer could be proved.

        Examples:
            >>> import cvxreg as cr
            >>> solution = cr.lasso(None, [3, 0.5], lam=2).solve()
            >>> solution.w.round(3), solution.certificate.verdict
            (array([2., 0.]), 'optimal')
        """
        tol = inputs.number("tol", tol, positive=True)
        if solver is not None:
            solver = inputs.choice("solver", solver, cp.installed_solvers())
        with work.metered(_deadline(time_limit)) as meter:
            level, translation = self._require_level(), self._translate()
            problem = translation.problem.at(*level)
            driver = self._take_driver(translation, problem, tol, solver)
            try:
                candidate, certificate = driver.solve(level)
            except InfeasibleError as error:
                base = self._read_base().at(*level)
                raise name_conflict(error, base, self.w, self._additions) from None
        self._driver = translation, driver, candidate.w[: problem.loss.width]
        values, duals = translation.answer(candidate)
        values[self.w] = problem.shown(candidate.w).copy()
        if self._intercept is not None:
            values[self._intercept] = np.full(self._intercept.shape, candidate.intercept)
        for variable, value in values.items():
            internals.write_value(variable, value.copy())
            value.flags.writeable = False
        for constraint, value in duals:
            internals.write_dual(constraint, value)
        return Solution.of(problem, candidate, certificate, meter.stats, Values(values))

    def verify(
        self,
        w: ByColumn | Estimator,
        intercept: float | None = None,
        tol: float = VERIFY_TOL,
        *,
        exact: bool = False,
    ) -> Certificate:
        """The Certificate of anybody's answer, with a diagnosis if it is not optimal.

        Args:
            w: the coefficients, in order or by name; or a fitted scikit-learn estimator.
            intercept: the answer's. None stands for the best one, or the estimator's.
            tol: the relative gap and constraint violation to allow.
            exact: whether to check in rational arithmetic, for a LASSO or ridge of modest size.

        Examples:
            >>> import cvxreg as cr
            >>> model = cr.lasso(None, [3, 0.5], lam=2)
            >>> model.verify([2, 0]).verdict, model.verify([1, 0]).verdict
            ('optimal', 'suboptimal')
        """
        tol, problem = inputs.number("tol", tol, positive=True), self.plain()
        w, intercept = read_answer(problem, w, intercept)
        if inputs.flag("exact", exact):
            require_exactly_checkable(problem)
        rival = judge.reference(problem, tol)
        certificate, variables = judge_answer(problem, rival, w, intercept, tol, exact)
        answer = variables, intercept
        if certificate.ok:
            return certificate
        lacking = omissions(self._read_base().at(*problem.level), self.w, self._additions, *answer)
        investigate = partial(diagnose, problem, rival, w, answer, certificate, lacking)
        return replace(certificate, investigate=investigate)

    def cross_check(
        self, solvers: Iterable[str] | None = None, tol: float = VERIFY_TOL
    ) -> CrossCheck:
        """Run CVXPY's solvers raw, at their defaults, and judge each answer.

        Args:
            solvers: their names; by default all that are installed.
            tol: the relative gap and constraint violation to allow.

        Examples:
            >>> import cvxreg as cr
            >>> model = cr.lasso(None, [3, 0.5], lam=2)
            >>> model.cross_check(["CLARABEL"], tol=1e-5)["CLARABEL"].verdict
            'optimal'
        """
        tol = inputs.number("tol", tol, positive=True)
        installed = cp.installed_solvers()
        names = inputs.choices("solver", solvers, installed)
        return cross_check(self.plain(), self.problem, (self.w, self._intercept), names, tol)

    @shares_arguments(solve)
    def path(
        self,
        lams: int | VectorLike | None = None,
        *,
        knots: bool = False,
        tol: float = SOLVE_TOL,
        time_limit: float | None = None,
    ) -> paths.Path:
        """Certified solutions of the lam form, from the largest lam down.

        Args:
            lams: the levels, or how many to take; by default 100, evenly spaced in log lam.
            knots: whether to take the exact levels at which a LASSO's support changes. The
                solution is linear between them.
            ...: as in `solve`.

        Examples:
            >>> import cvxreg as cr
            >>> cr.lasso(None, [3, 2]).path([2, 5]).ws.round(3)
            array([[0.5, 0. ],
                   [2. , 1. ]])
        """
        tol = inputs.number("tol", tol, positive=True)
        with self._limited(time_limit):
            return paths.trace(self._translate().problem, lams, inputs.flag("knots", knots), tol)

    @checks_keywords()
    @shares_arguments(solve)
    def select(
        self,
        criterion: Criterion = "cv",
        *,
        lams: VectorLike | None = None,
        noise: float | None = None,
        folds: Folds | None = None,
        groups: VectorLike | None = None,
        one_se: bool = False,
        n_jobs: int | None = None,
        seed: int = 0,
        tol: float = SOLVE_TOL,
        time_limit: float | None = None,
    ) -> Selection:
        """Choose lam by a criterion, and fit at that lam.

        `folds`, `groups`, `one_se`, `n_jobs` and `seed` are for "cv" only. `tol` holds for the
        folds too, and `time_limit` is for the whole selection.

        Args:
            criterion: "cv" (cross-validation), "loo" (leave one out), "gcv" (generalised
                cross-validation), "lcurve" (the L-curve's corner), "discrepancy" (Morozov's
                principle), "aic" or "bic". One that does not apply is refused, with those that do.
            lams: the levels to choose among; by default a range that follows the data's scale.
            noise: the standard deviation of the noise in y. "discrepancy" needs it; "aic" and
                "bic" can use it.
            folds: a count, a scikit-learn splitter, or pairs of train and test rows; 10 by default.
            groups: a label for each row. Rows with the same label stay in the same fold.
            one_se: whether to take the largest lam within one standard error of the best score.
            n_jobs: how many folds to fit at once, through joblib; 1 by default, -1 for all cores.
            seed: of the shuffle that deals rows into a count of folds.
            ...: as in `solve`.

        Examples:
            >>> import cvxreg as cr
            >>> data = cr.datasets.load("diabetes").standardized()
            >>> model = cr.lasso(data.X, data.y, intercept=True)
            >>> model.select("cv", folds=5, one_se=True).lam > model.select("cv", folds=5).lam
            True
        """
        from cvxreg.selection.choose import Chooser

        criterion = inputs.choice("criterion", criterion, get_args(Criterion))
        # Other criteria refuse these, so only those that differ from their defaults are passed on.
        given = {"folds": folds, "groups": groups, "one_se": one_se, "n_jobs": n_jobs, "seed": seed}
        defaults = {"one_se": False, "seed": 0}
        options = {name: value for name, value in given.items() if value is not defaults.get(name)}
        tol = inputs.number("tol", tol, positive=True)
        with self._limited(time_limit):
            chooser = Chooser(self._translate().problem, tol)
            choice = chooser.choose(criterion, lams, noise, options)
            with work.metered() as meter:
                answer = chooser.driver.solve(Level("lam", choice.lam))
            solution = Solution.of(chooser.problem.at("lam", choice.lam), *answer, meter.stats)
            dof = chooser.dof(choice.lam, answer.candidate.w)
            return Selection(criterion, solution, dof, *choice)

    def well_posedness(self) -> WellPosedness:
        """Whether the solution exists, is unique and is stable, with and without the penalty.

        Examples:
            >>> import cvxreg as cr
            >>> cr.ridge([[1, 1], [2, 2]], [1, 2], lam=1).well_posedness().unique
            True
        """
        return examine(self.plain())

    def early_stopping(
        self, method: Literal["landweber", "cg"] = "landweber", steps: int = 100
    ) -> Iterates:
        """The iterates from w = 0 on a ridge's loss alone, to set beside its path.

        Args:
            method: "landweber" (gradient steps of 1/‖X‖²) or "cg" (conjugate gradients).
            steps: the most to take.

        Examples:
            >>> import cvxreg as cr
            >>> cr.ridge([[1, 0], [0, 2]], [1, 4]).early_stopping("cg", 2).ws[-1].round(3)
            array([1., 2.])
        """
        method = inputs.choice("method", method, ("landweber", "cg"))
        return iterate(self._translate().problem, method, inputs.count("steps", steps, 1))

    def plain(self) -> Problem:
        """The model as the plain data that solvers read, at the Parameters' current values."""
        return self._translate().problem.at(*self._require_level())

    def __repr__(self) -> str:
        level = self._read_level()
        added = self._additions
        return (
            f"Model({self._base.observations} × {self.w.size}, "
            f"{'no level' if level is None else f'{level.form}={level.value:g}'}, "
            f"{len(added.constraints)} constraints, {len(added.terms)} added terms)"
        )

    @contextmanager
    def _limited(self, time_limit: float | None) -> Iterator[None]:
        """For work over many levels, which the limit can also stop outside any solve."""
        with work.metered(_deadline(time_limit)):
            try:
                yield
            except work.TimeLimitReached:
                problem = self._translate().problem
                driver = Driver(problem.at("lam", typical_lam(problem)))
                raise driver.refusal(driver.best()) from None

    def _take_driver(
        self, translation: Translation, problem: Problem, tol: float, solver: str | None
    ) -> Driver:
        """The last solve's if only the level has changed; else one that starts from its answer."""
        kept, self._driver = self._driver, None  # so that no two threads share it
        if kept is None or not problem.level.value:  # a level of 0 may have many answers
            return Driver(problem, tol, solver)
        before, driver, w = kept
        is_same = before is translation and (driver.tol, driver.solver) == (tol, solver)
        return driver if is_same else Driver(problem, tol, solver, start=w)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | dict.fromkeys(["_stated", "_translated", "_driver"])

    def _derive(self, level: Level | None, additions: Additions) -> Model:
        return Model(self._base, level, self.w, additions, self._intercept)

    def _spread(self, items: Iterable[Any]) -> Iterator[Any]:
        for item in items:
            if isinstance(item, list | tuple | Iterator):
                yield from self._spread(item)
            elif callable(item):
                yield from self._spread([_call(item, self.w)])
            else:
                yield item

    def _read_base(self) -> Problem:
        return self._base

    def _read_level(self) -> Level | None:
        if "level" not in vars(self):  # the Parameter is made on first use
            return self._first_level
        value = self.level.value
        return None if value is None else Level(self.form, inputs.number(self.form, value))

    def _require_level(self) -> Level:
        level = self._read_level()
        if level is None:
            raise InputError(
                "This model has no level. Pass lam=, t= or residual= to the builder or to "
                "model.at, or trace every lam with model.path()."
            )
        return level

    def _translate(self) -> Translation:
        base = self._read_base()
        if self._translated is None or self._translated[0] is not base:
            translation = Translation(base, self.w, self._additions)
            if any(item.parameters() for item in (self.w, *self._additions.items)):
                return translation
            self._translated = base, translation
        return self._translated[1]


def _call(function: Callable[..., Any], w: cp.Variable) -> Any:
    try:
        inspect.signature(function).bind(w)
    except TypeError:
        name = getattr(function, "__name__", type(function).__name__)
        raise InputError(
            f"The function {name} cannot be called with w alone. Pass one of a single argument, "
            "such as lambda w: w >= 0."
        ) from None
    return function(w)


def _deadline(time_limit: float | None) -> float:
    if time_limit is None:
        return math.inf
    return work.deadline(inputs.number("time_limit", time_limit, positive=True))
