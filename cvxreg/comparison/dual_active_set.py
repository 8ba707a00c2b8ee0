"""Least squares under a growing set of cuts, each solve continuing from the last.

A new cut makes the last solution infeasible but leaves its multipliers feasible, which is the
start that a dual active-set method needs (Goldfarb and Idnani, 1983). With H = AᵀA and the active
cuts N, the rows of `basis` satisfy basis·H·basisᵀ = I and basis·N = [triangle; 0].
"""

import math

import numpy as np
from scipy import linalg

from cvxreg.support.arrays import Array
from cvxreg.support.jit import kernel

# The method needs a strictly convex loss. This much ridge is added where the loss is not.
_RIDGE = 1e-9
# A cut depends on the active ones if less than this share of its squared norm lies outside them.
_DEPENDENT = 1e-24


class DualActiveSet:
    def __init__(self, A: Array, c: Array) -> None:
        k, gram = A.shape[1], A.T @ A
        try:
            root = linalg.cholesky(gram, lower=True, check_finite=False)
            if (root.diagonal() ** 2 < _RIDGE * gram.diagonal()).any():
                raise np.linalg.LinAlgError
        except np.linalg.LinAlgError:
            root = linalg.cholesky(gram + _RIDGE * (gram.max() or 1.0) * np.eye(k), lower=True)
        self.basis = np.ascontiguousarray(linalg.lapack.dtrtri(root, lower=True)[0])
        self.z = (self.basis @ (c @ A)) @ self.basis
        self.triangle = np.zeros((k, k))
        self.multipliers = np.zeros(k)
        self.active = 0

    def cut(self, normal: Array, bound: float) -> bool:
        """Move to the optimum with normal·z ≤ bound as well; False if rounding forbids it."""
        self.active, moved = _cut(
            self.basis, self.triangle, self.multipliers, self.active, self.z, normal, bound
        )
        return moved


@kernel
def _cut(
    basis: Array,
    triangle: Array,
    multipliers: Array,
    active: int,
    z: Array,
    normal: Array,
    bound: float,
) -> tuple[int, bool]:
    k, new_multiplier = len(z), 0.0
    image, rates = basis @ normal, np.empty(k)
    while True:
        # As the new multiplier grows, the old ones fall at these rates. A partial step ends when
        # one of them reaches 0, and a full step when z meets the new cut.
        partial_step, blocking = np.inf, -1
        for i in range(active - 1, -1, -1):
            total = image[i]
            for j in range(i + 1, active):
                total -= triangle[i, j] * rates[j]
            rates[i] = total / triangle[i, i]
            if rates[i] > 0 and multipliers[i] < partial_step * rates[i]:
                partial_step, blocking = multipliers[i] / rates[i], i
        outside = np.sum(image[active:] ** 2)
        is_independent = outside > _DEPENDENT * (image @ image)
        full_step = (normal @ z - bound) / outside if is_independent else np.inf
        length = min(partial_step, full_step)
        if length == np.inf:
            return active, False
        new_multiplier += length
        for i in range(active):
            multipliers[i] = max(multipliers[i] - length * rates[i], 0.0)
        if full_step < np.inf:
            for i in range(active, k):
                for j in range(k):
                    z[j] -= length * image[i] * basis[i, j]
        if full_step <= partial_step:
            for i in range(k - 2, active - 1, -1):
                _rotate(basis, image, i, image[i], image[i + 1])
            for i in range(active + 1):
                triangle[i, active] = image[i]
            multipliers[active] = new_multiplier
            return active + 1, True
        active -= 1
        _drop(basis, triangle, multipliers, image, active, blocking)


@kernel
def _drop(
    basis: Array, triangle: Array, multipliers: Array, image: Array, left: int, position: int
) -> None:
    for i in range(left + 1):
        for j in range(max(position, i - 1), left):
            triangle[i, j] = triangle[i, j + 1]
    for i in range(position, left):
        multipliers[i] = multipliers[i + 1]
        cos, sin = _rotate(basis, image, i, triangle[i, i], triangle[i + 1, i])
        _apply_givens(triangle[i, i:left], triangle[i + 1, i:left], cos, sin)


@kernel
def _rotate(basis: Array, image: Array, i: int, kept: float, cleared: float) -> tuple[float, float]:
    """Rotate rows i and i + 1 by the angle that takes (kept, cleared) onto its first axis."""
    radius = math.hypot(kept, cleared)
    cos, sin = (kept / radius, cleared / radius) if radius else (1.0, 0.0)
    _apply_givens(basis[i], basis[i + 1], cos, sin)
    _apply_givens(image[i : i + 1], image[i + 1 : i + 2], cos, sin)
    return cos, sin


@kernel
def _apply_givens(upper: Array, lower: Array, cos: float, sin: float) -> None:
    for j in range(len(upper)):
        upper[j], lower[j] = cos * upper[j] + sin * lower[j], cos * lower[j] - sin * upper[j]
