"""The fused lasso in O(n), by dynamic programming (Johnson, 2013).

The derivative of the best cost of a prefix, as a function of its last value, is piecewise
linear and rising. Each difference clips it to ±cost, which removes knots at both ends and adds
one at each. The places of the clips then give the solution, from the last value back.
"""

import numpy as np

from cvxreg.support.arrays import Array
from cvxreg.support.jit import kernel


@kernel
def fuse(y: Array, weights: Array, costs: Array) -> Array:
    """The w that minimises Σ weights·(w − y)² + Σ costs·|w[i+1] − w[i]|, for positive weights."""
    n = len(y)
    places = np.empty(2 * n)
    slope_jumps = np.empty(2 * n)
    level_jumps = np.empty(2 * n)
    lows, highs, w = np.empty(n), np.empty(n), np.empty(n)
    left, right, carried = n, n - 1, 0.0
    for i in range(n):
        # The last value has no difference after it: its derivative is clipped to 0.
        limit = 0.5 * costs[i] if i < n - 1 else 0.0
        slope, level = weights[i], -weights[i] * y[i] - carried
        while left <= right and slope * places[left] + level < -limit:
            slope, level = slope + slope_jumps[left], level + level_jumps[left]
            left += 1
        lows[i] = (-limit - level) / slope
        top_slope, top_level = weights[i], -weights[i] * y[i] + carried
        while left <= right and top_slope * places[right] + top_level > limit:
            top_slope, top_level = top_slope - slope_jumps[right], top_level - level_jumps[right]
            right -= 1
        highs[i] = (limit - top_level) / top_slope
        left, right, carried = left - 1, right + 1, limit
        places[left], slope_jumps[left], level_jumps[left] = lows[i], slope, level + limit
        places[right] = highs[i]
        slope_jumps[right] = -top_slope
        level_jumps[right] = limit - top_level
    w[n - 1] = lows[n - 1]
    for i in range(n - 2, -1, -1):
        w[i] = min(max(w[i + 1], lows[i]), highs[i])
    return w
