"""What the criteria need of a smoother."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from cvxreg.errors import NotCertifiedError
from cvxreg.formulation.problem import Problem
from cvxreg.solvers.engine import Engine
from cvxreg.support import work
from cvxreg.support.arrays import Array

# Below this, 1 − leverage is rounding.
_MIN_COMPLEMENT = 1e-14


class Fits(NamedTuple):
    """One entry for each lam. `held_out` is the leave-one-out sum of squares, if asked for."""

    loss: Array
    penalty: Array
    dof: Array
    held_out: Array


class Smoother(ABC):
    has_trace = True
    # Whether many levels cost little more than one.
    shares_work = False
    # False if rounding in large columns has hidden small ones, so that its fits are wrong.
    is_resolved = True
    # Below this lam, rounding would spoil the fit.
    least = 0.0

    def __init__(self, problem: Problem, engine: Engine) -> None:
        self.problem, self.engine = problem, engine
        self._known: dict[float, Array] = {}

    def fits(self, lams: Array, held_out: bool = False) -> Fits:
        levels, known = lams.tolist(), self._known
        new = [lam for lam in levels if lam not in known or (held_out and np.isnan(known[lam][3]))]
        if new:
            work.count(0)
            if not self.is_resolved:
                raise NotCertifiedError(
                    "The columns differ so much in size that rounding in the large ones hides the "
                    "small ones from this criterion. Rescale them, pass standardize=True, or "
                    "choose by 'cv'."
                )
            known.update(zip(new, np.transpose(self._fit(np.array(new), held_out)), strict=True))
        return Fits(*np.transpose([known[lam] for lam in levels]))

    def coefficients(self, lams: Array) -> tuple[Array, Array]:
        """A row of coefficients and an intercept for each lam."""
        fits = [self.engine.solve(lam) for lam in lams.tolist()]
        return np.array([fit.w for fit in fits]), np.array([fit.intercept for fit in fits])

    @abstractmethod
    def _fit(self, lams: Array, held_out: bool) -> Fits: ...

    @abstractmethod
    def grid(self) -> Array:
        """Descending levels, out to where the fit stops changing on either side."""

    def far_from_interpolation(self, lams: Array) -> Array:
        """Those of the descending levels that leave half the degrees of freedom unused."""
        dofs = self.fits(lams).dof
        return np.asarray(lams[dofs <= max(self.problem.observations / 2, dofs[0])])


def held_out_loss(residuals: Array, complements: Array, least: float = _MIN_COMPLEMENT) -> Array:
    """Σ (residual/(1 − leverage))². A row that alone fixes a coefficient cannot be predicted."""
    return np.asarray(((residuals / np.maximum(complements, least)) ** 2).sum(axis=-1))
