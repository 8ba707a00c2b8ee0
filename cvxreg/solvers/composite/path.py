"""The path of a plain LASSO: many levels on one working set, checked with one matrix product."""

from collections.abc import Sequence

import numpy as np

from cvxreg.solvers.composite.active_set import WEIGHT, ActiveSet
from cvxreg.solvers.composite.engine import ROUNDS, LassoEngine
from cvxreg.solvers.levels import StalledError
from cvxreg.solvers.snap import NOISE
from cvxreg.support import work
from cvxreg.support.arrays import Array, norm

# A column joins the working set if the trend of its gradient takes it this close to entering.
_CLOSENESS = 0.97


class PathEngine(LassoEngine):
    def trace(self, lams: Sequence[float], ws: Array) -> None:
        """Write the solution at each of the descending lams into the rows of `ws`, which are 0."""
        done, trend = 0, np.zeros(len(self.w))
        rows, width = self.design.shape
        if width <= min(rows, 2000) and lams[-1] < 0.02 * self._first_critical_lam:
            self._admit(None)  # a long path on tall data comes to use most columns
        while done < len(lams):
            lam, gradient = min(self.lam, self._first_critical_lam), self.gradient
            # Small data afford a working set that reaches further ahead.
            reach = 0.4 if self.design.X.size < 10**6 else 0.63
            reach = 0 if len(self.index) == len(self.w) else reach
            batch = [level for level in lams[done:] if level > reach * lam]
            if not batch or not isinstance(self.inner, ActiveSet):
                batch = [lams[done]]
            ahead = np.abs(gradient + (batch[-1] - lam) * trend)
            self._grow(ahead - 0.5 * _CLOSENESS * batch[-1] * self.profile[WEIGHT], generous=True)
            if len(batch) > 1 and isinstance(self.inner, ActiveSet) and self.columns is not None:
                self._solve_batch(np.array(batch), ws[done : done + len(batch)])
            else:
                batch = batch[:1]
                self.settle(batch[0])
                ws[done] = self.w
            if self.lam < lam:
                trend = (self.gradient - gradient) / (self.lam - lam)
            done += len(batch)

    def _solve_batch(self, lams: Array, ws: Array) -> None:
        """Solve the levels on the working set, and redo those that a column outside it spoils."""
        pending = np.arange(len(lams))
        for _ in range(ROUNDS):
            gradients = self._solve_on_working_set(lams[pending], ws, pending)
            if len(self.index) == len(self.w):
                return
            np.abs(gradients, out=gradients)
            gradients *= self._inverse_weights
            gradients[:, self.index] = 0
            spoiled = gradients.max(axis=1) > 0.5 * (1 + self.precision) * lams[pending]
            if not spoiled.any():
                return
            pending = pending[spoiled]
            closeness = (gradients[spoiled] / (0.5 * lams[pending, None])).max(axis=0)
            self._grow((closeness - _CLOSENESS) * self.profile[WEIGHT], generous=True)
            # Going back up the path starts from where the factor stands now.
            pending = pending[::-1]
        raise StalledError

    def _solve_on_working_set(self, lams: Array, ws: Array, rows: Array) -> Array:
        """Solve each level into its row of `ws`; return the gradients of all columns."""
        assert self.columns is not None
        work.count()
        w, gradient, profile = self._on_working_set()
        slack = self._slack(lams.min(), norm(self.residual))[self.index]
        start = w.copy()
        found = np.empty((len(lams), len(w)))
        residual = self.residual.copy()
        for i, lam in enumerate(lams.tolist()):
            self.inner.settle(gradient, w, profile, lam, slack, residual)
            found[i] = w
        # With every column in the working set, only the last level's residual is of use.
        steps = found[-1:] - start if len(w) == len(self.w) else found - start
        residuals = self.residual - self.columns.dot(steps)
        self.least_squares.centre(residuals)
        gradients = self.design.tdot(residuals)
        self.w[self.index], self.lam = w, float(lams[-1])
        self.residual, self.gradient = residuals[-1], gradients[-1].copy()
        found[np.abs(found) * self.least_squares.norms[self.index] <= NOISE * self._target_size] = 0
        ws[np.ix_(rows, self.index)] = found
        return gradients
