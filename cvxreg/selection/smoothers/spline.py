"""The smoother of a spline on a line, from sweeps that carry many levels at once.

In log lam, the least objective has the slope lam·penalty, and log det(Hessian/lam) has the slope
−dof. So two close levels give a whole fit, and no smoothing pass is needed.
"""

import math

import numpy as np

from cvxreg.selection.smoothers.base import Fits, Smoother, held_out_loss
from cvxreg.solvers.spline.engine import SplineEngine
from cvxreg.solvers.spline.sweep import HUGE, LANES, sweep
from cvxreg.solvers.spline.unwind import advance, unwind
from cvxreg.support.arrays import Array
from cvxreg.support.progress import with_progress

# Half the distance within a pair of levels. Its square and rounding over it are both near 1e-9.
_HALF_SPACING = 3e-5
# A smaller share of the cost is below the accuracy of that central difference.
_MIN_SHARE = 1e-9
# A spline's dof changes slowly with lam, so a coarse grid does.
_LEVELS_PER_DECADE = 1.4
# The grid runs past the lams for the widest and the narrowest features, to where the fit settles.
_ABOVE, _BELOW = 30, 3e-3
# The count of levels is a multiple of this, so that their pairs fill vector registers.
_BATCH = 4
# The filter gives 1 − leverage without cancellation, so only division by 0 needs a guard.
_MIN_COMPLEMENT = 1e-100


class SplineSmoother(Smoother):
    engine: SplineEngine

    def __init__(self, engine: SplineEngine) -> None:
        super().__init__(engine.problem, engine)
        self._scatter = engine.problem.loss.function.value(engine.scatter)

    def grid(self) -> Array:
        engine, nodes = self.engine, self.engine.line.nodes
        gaps = np.diff(nodes)
        # A few narrow gaps hold too few degrees of freedom to extend the grid for.
        narrow = float(np.partition(gaps, rank := int(math.sqrt(len(gaps)) - 1))[rank])
        high = _ABOVE * engine.lam_for(float(nodes[-1] - nodes[0]))
        low = _BELOW * engine.lam_for(narrow)
        count = _BATCH * math.ceil(_LEVELS_PER_DECADE * math.log10(high / low) / _BATCH)
        lams = np.geomspace(high, low, count)
        # Interpolation leaves nothing to judge a fit by.
        dofs = self.fits(lams).dof
        return np.asarray(lams[dofs <= max(self.problem.observations - 1, dofs[0])])

    def coefficients(self, lams: Array) -> tuple[Array, Array]:
        system = self.engine.system
        ws = [advance(system, self.engine.factorise(system, lam)).ravel() for lam in lams.tolist()]
        return np.array(ws), np.zeros(len(lams))

    def _fit(self, lams: Array, held_out: bool) -> Fits:
        spacings = [1 - _HALF_SPACING, 1 + _HALF_SPACING]
        pairs = np.outer(lams * self.engine.line.cost, spacings).ravel()
        starts = range(0, len(pairs), LANES)
        sweeps = [sweep(self.engine.system, pairs[i : i + LANES], None) for i in starts]
        costs, products, powers = np.hstack(sweeps).reshape(3, -1, 2)
        cost, slope = costs.mean(axis=1), np.diff(costs)[:, 0] / (2 * _HALF_SPACING)
        growth = np.log(products[:, 1] / products[:, 0]) + math.log(HUGE) * np.diff(powers)[:, 0]
        losses, penalties = np.maximum([cost - slope, slope], _MIN_SHARE * cost)
        errors = lams * np.nan
        if held_out:
            errors[:] = [self._held_out(lam) for lam in with_progress(lams, len(lams), "levels")]
        return Fits(self._scatter + losses, penalties / lams, -growth / (2 * _HALF_SPACING), errors)

    def _held_out(self, lam: float) -> float:
        engine = self.engine
        covariance = np.zeros((engine.line.order + 1,) * 2)
        factor = engine.factorise(engine.system, lam)
        residuals, _, complements = unwind(engine.system, factor, covariance)
        inverse_roots = np.sqrt(self.problem.loss.function.inverse_weights)
        row_residuals = engine.weighted_residuals(residuals) * inverse_roots
        of_rows = 1 - engine.shares + engine.shares * complements[engine.node_of]
        return float(held_out_loss(row_residuals, of_rows, least=_MIN_COMPLEMENT))
