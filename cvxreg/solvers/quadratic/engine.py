"""Ridge and Tikhonov: a factorisation that suits the structure, refined against the data.

Every factorisation only preconditions conjugate gradients on the stacked least-squares problem.
A good one converges in a step or two; one that does not gives way to the next.
"""

import math
from typing import TypeVar, cast

import numpy as np

from cvxreg.formulation.problem import PENALTY, Candidate
from cvxreg.formulation.structure import Structure
from cvxreg.linalg import banded
from cvxreg.solvers.engine import Engine, Settings
from cvxreg.solvers.least_squares import LeastSquares, squares_dual, weighted_rows
from cvxreg.solvers.levels import StalledError
from cvxreg.solvers.quadratic.dense import Cholesky, StackedQR, StackedSVD
from cvxreg.solvers.quadratic.refinement import Refinement
from cvxreg.solvers.quadratic.sparse import Banded, Diagonal, SparseLU
from cvxreg.solvers.quadratic.spectral import Spectral, StandardForm
from cvxreg.solvers.quadratic.system import Factorisation, System
from cvxreg.support import work
from cvxreg.support.caching import cached_property

Kind = TypeVar("Kind", bound=Factorisation)

# The largest side of a dense matrix that is made for sparse data, or for an unstructured D.
_DENSE_SIDE = 2500
# A banded factorisation pays if the band is a small part of the width, or narrow outright.
_BAND_DIVISOR, _ALWAYS_NARROW = 4, 8


class QuadraticEngine(Engine):
    @staticmethod
    def suits(structure: Structure) -> bool:
        return structure.is_quadratic and not structure.scales_extras

    def __init__(self, structure: Structure, settings: Settings) -> None:
        super().__init__(structure, settings)
        problem = self.problem
        self.least_squares = LeastSquares(problem.loss, problem.extras)
        D, self.penalty_target = weighted_rows(problem.penalty)
        self.system = System(self.least_squares, D, problem.penalty)
        self._one_level = problem.level.form == "lam" and not settings.many_levels
        self._built: dict[type[Factorisation], Factorisation] = {}
        self._failed: set[type[Factorisation]] = set()
        self.name = self.ladder(problem.level.value or 1.0)[0].name

    def solve(self, lam: float) -> Candidate:
        candidate = None
        for kind in self.ladder(lam):
            if kind in self._failed:
                continue
            try:
                candidate, converged = self._refine(self.factorised(kind), lam)
            except np.linalg.LinAlgError:
                converged = False
            if candidate is not None and converged:
                return candidate
            work.give_up(kind.name)
            if kind is Diagonal:
                self._failed.add(kind)
        if candidate is None:
            raise StalledError
        return candidate

    def factorised(self, kind: type[Kind]) -> Kind:
        if kind not in self._built:
            work.count(0, factorisations=kind.serves_all_levels)
            self._built[kind] = kind(self.system)
        return cast(Kind, self._built[kind])

    def at_zero_penalty(self) -> Candidate | None:
        if not self._has_standard_form:
            return None
        form = StandardForm(self.system)
        w, residual = form.best_unpenalised(self.least_squares.target, self.penalty_target)
        self.least_squares.centre(residual)
        duals = self.least_squares.duals(residual)
        gradient = form.penalty_dual(self.system.design.tdot(residual))
        duals[PENALTY] = squares_dual(self.problem.penalty, -gradient)
        intercept = float(self.problem.loss.data.intercept(w))
        return Candidate(w, intercept, math.inf, duals, Spectral.name)

    def ladder(self, lam: float) -> list[type[Factorisation]]:
        """The factorisations that suit the structure, the fastest first."""
        design = self.system.design
        rows, width = design.shape
        if self._is_banded:
            return [Banded]
        is_ridge = self.problem.penalty.on_coefficients
        if design.is_sparse and (min(rows, width) if is_ridge else width) > _DENSE_SIDE:
            return [Diagonal, SparseLU]
        ladder: list[type[Factorisation]] = [Spectral] if self._has_standard_form else []
        if width <= rows and (self._one_level or lam == 0):
            ladder.insert(0, Cholesky)
        if width <= max(rows, _DENSE_SIDE):
            return [*ladder, StackedQR, StackedSVD]
        return [*ladder, SparseLU]

    @cached_property
    def _is_banded(self) -> bool:
        widest = min(banded.WIDEST_BAND, max(self.problem.width // _BAND_DIVISOR, _ALWAYS_NARROW))
        is_narrow = all(term.matrix.bandwidth <= widest for term in self.problem.terms.values())
        # Columns that are mostly their mean have been filled in by centring.
        if is_narrow and self.problem.loss.intercept:
            return banded.bandwidth(self.system.design.X) <= widest
        return is_narrow

    @cached_property
    def _has_standard_form(self) -> bool:
        D = self.system.D
        return D.shape[1] <= _DENSE_SIDE or banded.bandwidth(D) <= banded.WIDEST_BAND

    def _refine(self, factorisation: Factorisation, lam: float) -> tuple[Candidate, bool]:
        penalty, start = self.problem.penalty, None
        if penalty.offset is not None and self._has_standard_form:
            start = self.system.whitening.centre(self.penalty_target)
        fit = Refinement(self.system, lam, self.penalty_target, start)
        work.count(0, factorisations=factorisation.factorises_each_level)
        converged = fit.conjugate(factorisation.inverse(lam), factorisation.steps)
        if not converged and lam > 0 and isinstance(factorisation, StackedQR | Banded):
            converged = fit.damped_steps(factorisation)
        duals = self.least_squares.duals(fit.residual)
        duals[PENALTY] = squares_dual(penalty, lam * fit.penalty_residual)
        intercept = float(self.problem.loss.data.intercept(fit.w))
        return Candidate(fit.w, intercept, lam, duals, factorisation.name), converged
