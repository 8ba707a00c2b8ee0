"""The matrices of a Tikhonov problem, and what a factorisation of them has to offer."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import ClassVar

import numpy as np

from cvxreg.formulation.term import Term
from cvxreg.linalg.factors import cholesky, triangular_factor
from cvxreg.solvers.least_squares import LeastSquares
from cvxreg.solvers.quadratic.whitening import Whitening
from cvxreg.support.arrays import Array, Sparse, reciprocal
from cvxreg.support.caching import cached_property

# Replaces lam = 0, relative to the data: about √EPS, which balances bias against rounding.
_SMALL_LAM = 1e-8

# Ratios of squared column norms. Past the first, the usual decompositions start to lose the small
# columns. No feature is smaller than a timestamp by the second.
_DWARFED, _NEGLIGIBLE = 1e18, 1e44
# Features lie within the first ratio of a typical one, and the second is a gap among them.
_CLUSTER, _APART = 1e6, 1e10

Inverse = Callable[[Array], Array]


class System:
    """A (`design`) and D of ‖Aw − c‖² + lam·‖Dw − d‖², with the work that is worth keeping."""

    def __init__(self, least_squares: LeastSquares, D: Sparse, penalty: Term) -> None:
        self.least_squares, self.design = least_squares, least_squares.design
        self.D, self.D_transposed, self.penalty = D, D.T, penalty

    @cached_property
    def gram(self) -> Array:
        """AᵀA. Centring leaves only rounding in a constant column, which is cleared."""
        nonconstant = self.least_squares.norms > 0
        gram = self.design.gram()
        return gram if nonconstant.all() else gram * np.outer(nonconstant, nonconstant)

    @cached_property
    def triangle(self) -> Array:
        """R with RᵀR = AᵀA, as accurate as a QR factorisation where that matters."""
        try:
            return cholesky(self.gram)
        except np.linalg.LinAlgError:
            return triangular_factor(self.design.row_blocks()) * (self.least_squares.norms > 0)

    @cached_property
    def whitening(self) -> Whitening:
        return Whitening(self.D)

    def positive_lam(self, lam: float) -> float:
        """A lam to factorise at. For 0, a small one leads to the solution of least penalty."""
        if lam > 0:
            return lam
        return _SMALL_LAM * float(np.median(self._halving_lams))

    @cached_property
    def dwarfed_lam(self) -> float | None:
        """If a few columns dwarf others, as timestamps do: a lam that suits the small ones.

        Those are a cluster, apart from the rest. The tail of a kernel fades away, and is no such.
        """
        lams = np.sort(self._halving_lams)
        small = lams[(lams * _DWARFED < lams[-1]) & (lams * _NEGLIGIBLE > lams[-1])]
        if not small.size:
            return None
        usual = float(small[len(small) // 2])
        is_cluster = np.mean((usual / _CLUSTER < small) & (small < usual * _CLUSTER)) >= 0.5
        is_apart = (lams[1:] > _APART * lams[:-1])[lams[:-1] >= usual].any()
        return usual if is_cluster and is_apart else None

    @cached_property
    def _halving_lams(self) -> Array:
        """For each column alone, the lam that would halve its coefficient."""
        ratios = self.least_squares.norms**2 * reciprocal(self.penalty.data.column_squares)
        return np.asarray(ratios[ratios > 0]) if ratios.any() else np.array([1 / _SMALL_LAM])


class Factorisation(ABC):
    name: ClassVar[str]
    # Steps of conjugate gradients to allow before giving up on it.
    steps: ClassVar[int] = 12
    serves_all_levels: ClassVar[bool] = False
    factorises_each_level: ClassVar[bool] = True

    def __init__(self, system: System) -> None:
        self.system = system

    @abstractmethod
    def inverse(self, lam: float) -> Inverse:
        """Nearly the map g ↦ (AᵀA + lam·DᵀD)⁺g. Raises LinAlgError if it cannot be had."""
