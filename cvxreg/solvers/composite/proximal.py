"""Any penalty on w that is known only by its prox, by the forward-backward Newton method
(Stella, Themelis and Patrinos, 2017): semismooth Newton steps, guarded by proximal gradient steps.
"""

from dataclasses import dataclass

import numpy as np

from cvxreg.formulation.functions import Function
from cvxreg.linalg.design import Design
from cvxreg.solvers.composite.inner import KINK, LOWER, UPPER, InnerSolver, Penalty
from cvxreg.solvers.levels import StalledError
from cvxreg.support import work
from cvxreg.support.arrays import EPS, Array, dense
from cvxreg.support.caching import cached_property

_STEPS, _BACKTRACKS = 300, 20
# Keeps the Newton matrix nonsingular when columns are dependent.
_DAMPING = 1e-12


@dataclass(frozen=True, eq=False)
class ProxPenalty(Penalty):
    """lam·function(z) within the bounds, where z = (w − kink)/units has columns of about norm 1."""

    function: Function
    units: Array

    @cached_property
    def rates(self) -> Array:
        return 0.5 * self.function.weights / self.units

    def violations(self, gradients: Array, w: Array, lams: Array) -> Array:
        z = (w - self.profile[KINK]) / self.units
        pairs = zip(z + gradients * self.units, lams.tolist(), strict=True)
        moves = np.abs([self.prox(x, 0.5 * lam) - z for x, lam in pairs]) - 8 * EPS * np.abs(z)
        return np.asarray(moves / self.units)

    def on(self, index: Array) -> Penalty:
        return ProxPenalty(self.profile[:, index], self.function.subset(index), self.units[index])

    def solver(self, columns: Design) -> type[InnerSolver]:
        return ForwardBackwardNewton

    def prox(self, x: Array, weight: float) -> Array:
        """Of weight·function within the bounds, by Moreau's decomposition."""
        z = x - weight * self.function.dual_prox(x / weight, 1 / weight) if weight else x
        return np.clip(np.where(np.abs(z) <= 4 * EPS * np.abs(x), 0.0, z), *self.bounds)

    @cached_property
    def bounds(self) -> Array:
        return np.asarray((self.profile[[LOWER, UPPER]] - self.profile[KINK]) / self.units)


class ForwardBackwardNewton(InnerSolver):
    name = "proximal_newton"

    def settle(
        self, gradient: Array, w: Array, penalty: Penalty, lam: float, slack: Array, residual: Array
    ) -> Array:
        assert isinstance(penalty, ProxPenalty)
        units, function, identity = penalty.units, penalty.function, np.eye(len(w))
        gram = self.gram[: len(w), : len(w)] * np.outer(units, units)
        length = 1 / (np.abs(gram).sum(axis=0).max() or 1.0)
        start = (w - penalty.profile[KINK]) / units
        slopes, weight = gradient * units, 0.5 * lam * length

        def forward(z: Array) -> Array:
            return np.asarray(z + length * (slopes - gram @ (z - start)))

        def cost(z: Array) -> float:
            squares = (z - start) @ (0.5 * gram @ (z - start) - slopes)
            return float(squares + 0.5 * lam * function.value(z))

        z = start
        for _ in range(_STEPS):
            work.count(factorisations=1)
            safe = penalty.prox(x := forward(z), weight)
            if (np.abs(safe - z) <= 0.5 * length * slack * units + 4 * EPS * np.abs(x)).all():
                step = (z - start) * units
                gradient -= self.gram[: len(w), : len(w)] @ step
                w[:] = penalty.profile[KINK] + z * units
                return np.asarray(step)
            root = dense(function.jacobian_root(x / weight, 1 / weight)) if weight else identity[:0]
            is_free = (penalty.bounds[0] < safe) & (safe < penalty.bounds[1])
            jacobian = is_free[:, None] * (identity - root.T @ root)
            matrix = identity - jacobian + jacobian @ (length * gram + _DAMPING * identity)
            direction, limit = np.linalg.solve(matrix, safe - z), cost(safe)
            points = (z + 0.5**i * direction for i in range(_BACKTRACKS))
            trials = (penalty.prox(forward(point), weight) for point in points)
            limit += 8 * EPS * (abs(limit) + abs(lam * function.value(safe)))
            z = next((trial for trial in trials if cost(trial) <= limit), safe)
        raise StalledError
