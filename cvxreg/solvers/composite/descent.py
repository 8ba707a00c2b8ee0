"""The inner solver for large supports in sparse data, where a Gram matrix would be too big.

Coordinate descent (Friedman, Hastie and Tibshirani, 2010) finds the support, and conjugate
gradients (Hestenes and Stiefel, 1952) converge on it.
"""

import numpy as np

from cvxreg.linalg.design import Design
from cvxreg.solvers.composite.inner import KINK, LOWER, UPPER, InnerSolver, Penalty
from cvxreg.solvers.levels import StalledError
from cvxreg.support import work
from cvxreg.support.arrays import EPS, Array, norm, reciprocal
from cvxreg.support.jit import kernel

# A cap against stalling, and the few sweeps that update the support between Newton steps.
_ROUNDS, _SWEEPS = 400, 4
# Conjugate gradients get many steps within the face. Once outside it, the move will be clipped,
# so they stop after fewer, or when the squared residual has fallen by this factor.
_STEPS_INSIDE, _STEPS_OUTSIDE, _REDUCTION_OUTSIDE = 600, 60, 1e-2
# A move that still ascends after this many halvings is left to coordinate descent.
_BACKTRACKS = 10


class Descent(InnerSolver):
    name, shares_work = "active_set", False

    def extend(self, columns: Design) -> None:
        self.columns = columns
        matrix, self._direction, self._shifts = columns.uncentred
        self._csc = matrix.indptr.astype(np.uint64), matrix.indices.astype(np.uint32), matrix.data
        self._squares = np.maximum(matrix.power(2).sum(axis=0) - self._shifts**2, 0)
        self._inverse_squares = reciprocal(self._squares)

    def settle(
        self, gradient: Array, w: Array, penalty: Penalty, lam: float, slack: Array, residual: Array
    ) -> Array:
        step = np.zeros(len(w))
        profile, half_slopes = penalty.profile, penalty.half_slopes(lam)
        slack = slack + 8 * EPS * norm(residual) * np.sqrt(self._squares)
        for _ in range(_ROUNDS):
            excess = penalty.violations(gradient[None], w, np.array([lam]))[0] - slack
            if excess.max() <= 0:
                return step
            work.count()
            off_kink = w != profile[KINK]
            for _ in range(_SWEEPS):
                visited = np.flatnonzero(off_kink | (excess > 0))
                columns = *self._csc, self._direction, self._shifts, self._inverse_squares
                _sweep(*columns, visited, profile, half_slopes, w, step, residual)
            self._converge_on_face(w, step, residual, profile, half_slopes, slack)
            gradient[:] = self.columns.tdot(residual)
        raise StalledError

    def _converge_on_face(
        self,
        w: Array,
        step: Array,
        residual: Array,
        profile: Array,
        half_slopes: Array,
        slack: Array,
    ) -> None:
        left, right = half_slopes
        side = np.sign(w - profile[KINK]) * (left < right)
        lower = np.where(side > 0, np.maximum(profile[LOWER], profile[KINK]), profile[LOWER])
        upper = np.where(side < 0, np.minimum(profile[UPPER], profile[KINK]), profile[UPPER])
        face = np.flatnonzero((lower < w) & (w < upper) & ((side != 0) | (left == right)))
        slopes = np.where(side > 0, right, left)[face]
        low, high = (lower - w)[face], (upper - w)[face]
        move = _conjugate_gradients(
            *self._csc, self._direction, self._shifts, self._inverse_squares,
            face, slopes, slack[face], low, high, residual,
        )  # fmt: skip
        # Clipping at the kinks can undo the descent; a shorter move clips less.
        clipped = np.zeros(len(w))
        for _ in range(_BACKTRACKS):
            clipped[face] = np.clip(move, low, high)
            change = self.columns.dot(clipped)
            if change @ (0.5 * change - residual) + slopes @ clipped[face] <= 0:
                w[face] = np.where(
                    move <= low, lower[face], np.where(move >= high, upper[face], w[face] + move)
                )
                step += clipped
                residual -= change
                return
            move *= 0.5


@kernel
def _sweep(
    indptr: Array,
    indices: Array,
    data: Array,
    direction: Array,
    shifts: Array,
    inverse_squares: Array,
    chosen: Array,
    profile: Array,
    half_slopes: Array,
    w: Array,
    step: Array,
    residual: Array,
) -> None:
    """Minimise over each chosen variable in turn. The centring is applied once, at the end."""
    deferred_shift = 0.0
    for j in chosen:
        slope = deferred_shift * shifts[j]
        for p in range(indptr[j], indptr[j + 1]):
            slope += data[p] * residual[indices[p]]
        if_left = (slope - half_slopes[0, j]) * inverse_squares[j]
        if_right = (slope - half_slopes[1, j]) * inverse_squares[j]
        to_kink = profile[KINK, j] - w[j]
        change = min(max(to_kink, if_right), if_left)
        new = profile[KINK, j] if change == to_kink else w[j] + change
        if not profile[LOWER, j] <= new <= profile[UPPER, j]:
            new = min(max(new, profile[LOWER, j]), profile[UPPER, j])
            change = new - w[j]
        if change != 0:
            for p in range(indptr[j], indptr[j + 1]):
                residual[indices[p]] -= change * data[p]
            w[j] = new
            step[j] += change
            deferred_shift += change * shifts[j]
    for i in range(len(residual)):
        residual[i] += deferred_shift * direction[i]


@kernel
def _conjugate_gradients(
    indptr: Array,
    indices: Array,
    data: Array,
    direction: Array,
    shifts: Array,
    inverse_squares: Array,
    face: Array,
    slopes: Array,
    slack: Array,
    low: Array,
    high: Array,
    residual: Array,
) -> Array:
    """The Newton move on a face. Once the move leaves the face, precision is wasted: it stops."""
    size, image = len(face), np.empty(len(residual))
    move, search, negative_gradient = np.zeros(size), np.zeros(size), np.empty(size)
    for i in range(size):
        negative_gradient[i] = -slopes[i]
        for p in range(indptr[face[i]], indptr[face[i] + 1]):
            negative_gradient[i] += data[p] * residual[indices[p]]
    previous, first = np.inf, 0.0
    for iteration in range(_STEPS_INSIDE):
        rho, unconverged, outside = 0.0, False, False
        for i in range(size):
            rho += negative_gradient[i] ** 2 * inverse_squares[face[i]]
            unconverged |= abs(negative_gradient[i]) > 0.5 * slack[i]
            outside |= (move[i] < low[i]) | (move[i] > high[i])
        first = max(first, rho)
        has_done_enough = rho < _REDUCTION_OUTSIDE * first or iteration > _STEPS_OUTSIDE
        if not unconverged or (outside and has_done_enough):
            break
        for row in range(len(image)):
            image[row] = 0.0
        shift = 0.0
        for i in range(size):
            j = face[i]
            entry = negative_gradient[i] * inverse_squares[j] + rho / previous * search[i]
            search[i] = entry
            shift += entry * shifts[j]
            for p in range(indptr[j], indptr[j + 1]):
                image[indices[p]] += entry * data[p]
        curvature = 0.0
        for row in range(len(image)):
            image[row] -= shift * direction[row]
            curvature += image[row] ** 2
        if not curvature > 0:
            break
        length, previous = rho / curvature, rho
        for i in range(size):
            product = 0.0
            for p in range(indptr[face[i]], indptr[face[i] + 1]):
                product += data[p] * image[indices[p]]
            negative_gradient[i] -= length * product
            move[i] += length * search[i]
    return move
