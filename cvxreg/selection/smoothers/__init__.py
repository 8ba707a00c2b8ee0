"""A quadratic problem as a linear smoother: its fit and its trace at any lam, without a solve."""

from cvxreg.selection.smoothers.base import Smoother
from cvxreg.selection.smoothers.sparse import BandedSmoother, SolvingSmoother
from cvxreg.selection.smoothers.spectral import SpectralSmoother
from cvxreg.selection.smoothers.spline import SplineSmoother
from cvxreg.solvers.driver import Driver
from cvxreg.solvers.quadratic.engine import QuadraticEngine
from cvxreg.solvers.quadratic.sparse import Banded
from cvxreg.solvers.quadratic.spectral import Spectral
from cvxreg.solvers.spline.engine import SplineEngine

__all__ = ["Smoother", "smoother"]

# Up to this size, a dense SVD is affordable even for sparse data.
_MAX_SVD_SIDE = 2500


def smoother(driver: Driver) -> Smoother | None:
    """The smoother that goes with the driver's engine, or None if the fit is not linear in y."""
    problem, engine = driver.problem, driver.first_engine
    if isinstance(engine, SplineEngine):
        return SplineSmoother(engine)
    if not isinstance(engine, QuadraticEngine):
        return None
    ladder = engine.ladder(1.0)
    if ladder == [Banded] and not problem.loss.intercept:
        return BandedSmoother(engine)
    is_small = min(problem.loss.rows, problem.width) <= _MAX_SVD_SIDE
    if Spectral in ladder or (Banded in ladder and is_small):
        return SpectralSmoother(engine)
    return SolvingSmoother(engine)
