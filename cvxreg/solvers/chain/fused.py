"""The fused lasso in O(n), by dynamic programming (Johnson, 2013).

The derivative of the best cost of a prefix, as a function of its last value, is piecewise
linear and rising. Each difference clips it to ±cost, which removes knots at both ends and adds
one at each. The clipping points then give the solution, from the last value back.
"""

import numpy as np

from cvxreg.support.arrays import Array
from cvxreg.support.jit import kernel


@kernel
def fuse(y: Array, weights: Array, costs: Array) -> Array:
    """The w that minimises Σ weights·(w − y)² + Σ costs·|w[i+1] − w[i]|, for positive weights."""
    n = len(y)
    knots = np.empty(2 * n)
    slope_jumps = np.empty(2 * n)
    intercept_jumps = np.empty(2 * n)
    lows, highs, w = np.empty(n), np.empty(n), np.empty(n)
    left, right, last_limit = n, n - 1, 0.0
    for i in range(n):
        # The last value has no difference after it: its derivative is clipped to 0.
        limit = 0.5 * costs[i] if i < n - 1 else 0.0
        slope, intercept = weights[i], -weights[i] * y[i] - last_limit
        while left <= right and slope * knots[left] + intercept < -limit:
            slope, intercept = slope + slope_jumps[left], intercept + intercept_jumps[left]
            left += 1
        lows[i] = (-limit - intercept) / slope
        right_slope, right_intercept = weights[i], -weights[i] * y[i] + last_limit
        while left <= right and right_slope * knots[right] + right_intercept > limit:
            right_slope -= slope_jumps[right]
            right_intercept -= intercept_jumps[right]
            right -= 1
        highs[i] = (limit - right_intercept) / right_slope
        left, right, last_limit = left - 1, right + 1, limit
        knots[left], slope_jumps[left], intercept_jumps[left] = lows[i], slope, intercept + limit
        knots[right] = highs[i]
        slope_jumps[right] = -right_slope
        intercept_jumps[right] = limit - right_intercept
    w[n - 1] = lows[n - 1]
    for i in range(n - 2, -1, -1):
        w[i] = min(max(w[i + 1], lows[i]), highs[i])
    return w
