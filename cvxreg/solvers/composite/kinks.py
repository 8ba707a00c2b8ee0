"""The penalty that is piecewise linear in each variable, as in the LASSO."""

import numpy as np

from cvxreg.linalg.design import Design
from cvxreg.solvers.composite.active_set import ActiveSet, gains_at_levels
from cvxreg.solvers.composite.descent import Descent
from cvxreg.solvers.composite.inner import LEFT_RATE, RIGHT_RATE, InnerSolver, Penalty
from cvxreg.support.arrays import Array
from cvxreg.support.caching import cached_property

# Sparse columns get no Gram matrix beyond the first width, nor beyond the second if it would have
# so many times more entries than they do.
_WIDEST_GRAM, _WIDE_GRAM, _FILL = 6000, 600, 10


class Kinks(Penalty):
    @cached_property
    def rates(self) -> Array:
        return np.asarray(0.5 * np.maximum(self.profile[RIGHT_RATE], -self.profile[LEFT_RATE]))

    def violations(self, gradients: Array, w: Array, lams: Array) -> Array:
        return gains_at_levels(gradients, w, self.profile, lams)

    def on(self, index: Array) -> Penalty:
        return Kinks(self.profile.take(index, axis=1))

    def solver(self, columns: Design) -> type[InnerSolver]:
        width = columns.shape[1]
        if not columns.is_sparse or width <= _WIDE_GRAM:
            return ActiveSet
        fills_in = width**2 > _FILL * columns.uncentred[0].nnz
        return Descent if width > _WIDEST_GRAM or fills_in else ActiveSet
