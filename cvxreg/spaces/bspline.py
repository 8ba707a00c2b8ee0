"""∫(F⁽ᵐ⁾)² on a line. Its minimiser is a spline of degree 2m − 1 with knots at the nodes."""

import math

import numpy as np
from scipy import sparse
from scipy.interpolate import BSpline

from cvxreg.arrays import Array, scale_rows
from cvxreg.operators import difference
from cvxreg.spaces.base import Space


class BSplines(Space):
    def __init__(self, nodes: Array, order: int, weight: float) -> None:
        self.nodes, self._order, self._degree = nodes, order, 2 * order - 1
        knots = self._knots = np.pad(nodes, self._degree, mode="edge")
        self.values = BSpline.design_matrix(nodes, knots, self._degree)

        # The derivative is a spline of lower degree, whose coefficients are scaled differences.
        slopes = sparse.eye_array(self.values.shape[1], format="csr")
        for degree in range(self._degree, order - 1, -1):
            knots = knots[1:-1]
            spans = knots[degree:] - knots[:-degree]
            slopes = scale_rows(degree / spans, difference(len(spans) + 1, 1) @ slopes)
        # Gauss's rule with m points in each interval integrates its square exactly.
        places, shares = np.polynomial.legendre.leggauss(order)
        halves = np.diff(nodes)[:, None] / 2
        points = (nodes[:-1, None] + halves * (1 + places)).ravel().clip(nodes[0], nodes[-1])
        at_points = BSpline.design_matrix(points, knots, order - 1) @ slopes
        self.root = scale_rows(
            np.sqrt(weight * halves * shares).ravel(), at_points
        ).sorted_indices()
        self.weights = np.ones(len(points))

    def evaluate(self, coefficients: Array, x: Array, derivative: int) -> Array:
        """Beyond the nodes, F goes on as the polynomial of degree m − 1 that costs nothing."""
        spline = BSpline(self._knots, coefficients, self._degree)
        inside = x.clip(self.nodes[0], self.nodes[-1])
        result = spline(inside, derivative) * ((x == inside) | (derivative < self._order))
        for power in range(1, self._order - derivative):
            result += (
                spline(inside, derivative + power) * (x - inside) ** power / math.factorial(power)
            )
        return np.asarray(result)
