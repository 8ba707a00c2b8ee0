"""The smoother of a spline on a line, from sweeps that carry many levels at once.

In log lam, the least objective has the slope lam·penalty, and log det(Hessian/lam) has the slope
−dof. So two close levels give a whole fit, and no sweep has to be unwound.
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
_NUDGE = 3e-5
_LEVELS_PER_DECADE = 1.4


class SplineSmoother(Smoother):
    engine: SplineEngine

    def __init__(self, engine: SplineEngine) -> None:
        super().__init__(engine.problem, engine)
        self._scatter = engine.problem.loss.function.value(engine.scatter)

    def grid(self) -> Array:
        engine, nodes = self.engine, self.engine.line.nodes
        gaps = np.diff(nodes)
        # A few narrow gaps hold too few degrees of freedom to wait for.
        narrow = float(np.partition(gaps, rank := int(math.sqrt(len(gaps)) - 1))[rank])
        high = 30 * engine.lam_for(float(nodes[-1] - nodes[0]))
        low = 3e-3 * engine.lam_for(narrow)
        # Four pairs fill a vector register.
        count = 4 * math.ceil(_LEVELS_PER_DECADE * math.log10(high / low) / 4)
        lams = np.geomspace(high, low, count)
        # Interpolation leaves nothing to judge a fit by.
        dofs = self.fits(lams).dof
        return np.asarray(lams[dofs <= max(self.problem.observations - 1, dofs[0])])

    def coefficients(self, lams: Array) -> tuple[Array, Array]:
        chain = self.engine.chain
        ws = [advance(chain, self.engine.swept(chain, lam)).ravel() for lam in lams.tolist()]
        return np.array(ws), np.zeros(len(lams))

    def _fit(self, lams: Array, held_out: bool) -> Fits:
        pairs = np.outer(lams * self.engine.line.cost, [1 - _NUDGE, 1 + _NUDGE]).ravel()
        starts = range(0, len(pairs), LANES)
        swept = [sweep(self.engine.chain, pairs[i : i + LANES], None) for i in starts]
        costs, products, powers = np.hstack(swept).reshape(3, -1, 2)
        cost, slope = costs.mean(axis=1), np.diff(costs)[:, 0] / (2 * _NUDGE)
        growth = np.log(products[:, 1] / products[:, 0]) + math.log(HUGE) * np.diff(powers)[:, 0]
        # Smaller shares of the cost are rounding.
        losses, penalties = np.maximum([cost - slope, slope], 1e-9 * cost)
        errors = lams * np.nan
        if held_out:
            errors[:] = [self._held_out(lam) for lam in with_progress(lams, len(lams), "levels")]
        return Fits(self._scatter + losses, penalties / lams, -growth / (2 * _NUDGE), errors)

    def _held_out(self, lam: float) -> float:
        engine = self.engine
        spread = np.zeros((engine.line.order + 1,) * 2)
        residuals, _, complements = unwind(engine.chain, engine.swept(engine.chain, lam), spread)
        misses = engine.weighted_misses(residuals) * np.sqrt(
            self.problem.loss.function.inverse_weights
        )
        of_rows = 1 - engine.shares + engine.shares * complements[engine.members]
        return float(held_out_loss(misses, of_rows, least=1e-100))
