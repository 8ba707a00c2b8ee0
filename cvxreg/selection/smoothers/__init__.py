"""A quadratic problem as a linear smoother: its fit and its trace at any lam, without a solve."""

from cvxreg.formulation.functions import Squares
from cvxreg.formulation.problem import Problem
from cvxreg.selection.smoothers.base import Smoother
from cvxreg.selection.smoothers.sparse import BandedSmoother, SolvingSmoother
from cvxreg.selection.smoothers.spectral import SpectralSmoother
from cvxreg.selection.smoothers.spline import SplineSmoother
from cvxreg.solvers.quadratic.engine import TikhonovEngine
from cvxreg.solvers.quadratic.sparse import Banded
from cvxreg.solvers.quadratic.spectral import Spectral
from cvxreg.solvers.spline.engine import SplineEngine
from cvxreg.solvers.structure import is_free_spline

__all__ = ["Smoother", "smoother"]

# Up to this size, a dense SVD is affordable even for sparse data.
_MAX_SVD_SIDE = 2500


def smoother(problem: Problem) -> Smoother | None:
    """The fastest smoother for the problem, or None if its fit is not linear in y."""
    if is_free_spline(problem):
        return SplineSmoother(SplineEngine(problem))
    if any(type(term.function) is not Squares for term in problem.terms):
        return None
    engine = TikhonovEngine(problem, one_level=False)
    ladder = engine.ladder(1.0)
    if ladder == [Banded] and not problem.loss.intercept:
        return BandedSmoother(engine)
    is_small = min(problem.loss.rows, problem.width) <= _MAX_SVD_SIDE
    if Spectral in ladder or (Banded in ladder and is_small):
        return SpectralSmoother(engine)
    return SolvingSmoother(engine)
