"""Round a piecewise polynomial so that the differences in its active set are exactly 0.

A correctly rounded w has differences of rounding size, and a large lam makes their cost exceed
any tolerance. On a binary grid, sums with whole coefficients are exact. Moving w onto one stays
within its face, and so costs only the square of the move.
"""

import math

import numpy as np

from cvxreg.linalg.banded import Triangle
from cvxreg.support.arrays import Array


def round_to_grid(starts: Array, windows: Array, jumps: Array, w: Array) -> Array:
    """A neighbour of w whose rows give `jumps`; w itself unless the rows are like differences."""
    leads = windows[:, 0]
    if (np.abs(leads) != 1).any() or (windows != windows.round()).any() or not w.any():
        return w
    spacing = math.ulp(np.abs(w).max() * np.abs(windows).sum(axis=1).max() / 2)
    band, right = np.zeros((len(w), windows.shape[1])), w.copy()
    band[starts], right[starts] = windows * leads[:, None], jumps * leads
    return Triangle(band, right).solve((right / spacing).round() * spacing)
