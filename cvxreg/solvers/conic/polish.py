"""From a rough primal-dual pair to one that is optimal to rounding.

A pair is optimal when the adjoints of the duals sum to zero and each dual u is a fixed point of
u ↦ dual_prox(u + σ·image, σ). Semismooth Newton (Qi and Sun, 1993) solves these equations fast
once the active set is right. From a poor start, steps of the proximal method of multipliers
(Rockafellar, 1976) find that set.
"""

import math
from collections.abc import Iterator
from contextlib import suppress

import numpy as np
from scipy import sparse
from scipy.optimize import brentq

from cvxreg.formulation.problem import Candidate
from cvxreg.formulation.scaling import Scaled
from cvxreg.linalg.saddle import factor_saddle
from cvxreg.support.arrays import EPS, Array, Sparse, norm

# For each stage: the weight σ of the multiplier step, and the damping of the Newton steps after it.
_STAGES = [(0.0, 1e-9), (1e2, 1e-9), (1e3, 1e-10), (1e4, 1e-11), (1e5, 1e-12), (1e6, 1e-13)]
_STAGES += [(1e7, 1e-15), (1e8, 1e-10), (1e9, 1e-20), (1e10, 1e-12)]
# Newton's method converges in a few steps or not at all. A stall fails to halve the error.
_NEWTON_STEPS, _MAX_STALLS = 20, 3
# Relative errors: at the first only rounding is left; the second is worth trying to certify.
_CONVERGED, _ACCEPTABLE = 1e-14, 1e-10
# A multiplier step only has to find the active set, so it is inexact. The weight of its proximal
# term and its gradient tolerance are divided by σ, so that later stages are more exact.
_INNER_STEPS, _PROXIMAL_WEIGHT, _INNER_TOL = 60, 0.1, 1e-3
# Under a large σ, step lengths can be tiny, so their tolerance is in effect relative.
_LENGTH_ATOL, _LENGTH_RTOL = 1e-18, 1e-6
# A bound's multiplier may have any size: bracket it in long strides, within safe limits.
_STRIDE, _MIN_WEIGHT, _MAX_WEIGHT = 100, 1e-60, 1e60

# From this share of non-zeros on, dense products are the faster ones.
_FULL_SHARE = 0.05
# The polish holds a dense square for each cone.
_LARGEST_CONE, _QUICK_STAGES = 3000, 3


def polished(scaled: Scaled, rough: Candidate, is_quick: bool) -> Iterator[Candidate]:
    """The rough answer polished, as far as its cones allow, and then as it is."""
    if all(term.function.block_size <= _LARGEST_CONE for term in scaled.terms.values()):
        yield from _polish(scaled, rough, _QUICK_STAGES if is_quick else None)
    if not is_quick:
        yield rough


def _polish(scaled: Scaled, start: Candidate, stages: int | None = None) -> Iterator[Candidate]:
    """Candidates from stages of growing σ; the caller stops at the first that it accepts."""
    z, duals = scaled.reduce(start)
    for sigma, damping in _STAGES[:stages]:
        with suppress(np.linalg.LinAlgError):
            if sigma:
                z, duals = _multiplier_step(scaled, z, duals, sigma)
            for finished in _newton(scaled, z, duals, damping):
                yield scaled.restore(*finished, start.method)


class _Prox:
    """Every term's dual_prox at the points u + σ·image."""

    def __init__(self, scaled: Scaled, points: dict[str, Array], sigma: float) -> None:
        self.scaled, self.points, self.sigma = scaled, points, sigma
        self.weights = dict.fromkeys(points, 1.0)
        self.multiplier = 0.0
        if scaled.bounded is not None:
            self.multiplier = self.weights[scaled.bounded] = self._bound_multiplier(scaled.bounded)
        self.duals = {name: self._dual(name, weight) for name, weight in self.weights.items()}

    @classmethod
    def at(cls, scaled: Scaled, z: Array, duals: dict[str, Array], sigma: float) -> "_Prox":
        points = {name: duals[name] + sigma * term.image(z) for name, term in scaled.terms.items()}
        if not all(np.isfinite(point).all() for point in points.values()):
            raise np.linalg.LinAlgError
        return cls(scaled, points, sigma)

    def gradient(self) -> Array:
        return np.asarray(sum(self.scaled.terms[name].adjoint(u) for name, u in self.duals.items()))

    def jacobian_roots(self) -> list[Sparse]:
        return [self._jacobian_root(name) for name in self.points]

    def _dual(self, name: str, weight: float) -> Array:
        function, point = self.scaled.terms[name].function, self.points[name]
        return (
            weight * function.dual_prox(point / weight, self.sigma / weight)
            if weight
            else 0 * point
        )

    def _bound_multiplier(self, name: str) -> float:
        """The weight at which the bounded term's prox is the projection onto its bound."""
        function, point = self.scaled.terms[name].function, self.points[name]

        def excess(weight: float) -> float:
            return float(function.value((point - self._dual(name, weight)) / self.sigma) - 1)

        if not excess(0.0) > 0:
            return 0.0
        high = 1.0
        while excess(high) > 0:
            high *= _STRIDE
            if high > _MAX_WEIGHT:
                raise np.linalg.LinAlgError
        while high > _MIN_WEIGHT and excess(high / _STRIDE) <= 0:
            high /= _STRIDE
        low = high / _STRIDE if high > _MIN_WEIGHT else 0.0
        return float(brentq(excess, low, high, xtol=EPS * high / _STRIDE, rtol=4 * EPS, disp=False))

    def _jacobian_root(self, name: str) -> Sparse:
        term, weight = self.scaled.terms[name], self.weights[name]
        if not weight:
            return sparse.csr_array((0, term.rows))
        root = term.function.jacobian_root(self.points[name] / weight, self.sigma / weight)
        if name != self.scaled.bounded:
            return root
        # The weight moves so as to hold the bound, which adds one row to the derivative.
        normal = self.duals[name]
        along = normal - root.T @ (root @ normal)
        if along @ normal <= 0:
            return root
        row = sparse.csr_array(along[None] / math.sqrt(along @ normal))
        return sparse.vstack([root, row], format="csr")


@np.errstate(all="ignore")
def _direction(
    prox: _Prox, gradient: Array, damping: float, residuals: list[Array] | None = None
) -> tuple[Array, list[Array]]:
    """The Newton step in z and in the duals. Without `residuals` (prox − u), u is held fixed."""
    roots = prox.jacobian_roots()
    terms = prox.scaled.terms.values()
    blocks = [root @ term.matrix.explicit for root, term in zip(roots, terms, strict=True)]
    root = sparse.block_diag(roots, format="csr")
    dual_block = sparse.eye_array(root.shape[0], format="csr")
    bottom = np.zeros(root.shape[0])
    if residuals is not None:
        products = sparse.block_diag(list(map(_row_products, roots)), format="csr")
        dual_block = dual_block - products + damping / prox.sigma * dual_block
        bottom = -(root @ np.concatenate(residuals))
    solve = factor_saddle(blocks, dual_block / prox.sigma, damping)
    step, y = solve(-gradient, bottom / prox.sigma)
    return step, np.split(root.T @ y, np.cumsum([term.rows for term in terms])[:-1])


def _row_products(root: Sparse) -> Sparse:
    """root @ root.T. A large cone makes it a full block, which BLAS multiplies far faster."""
    if root.nnz > _FULL_SHARE * root.shape[0] * root.shape[1]:
        return sparse.csr_array((full := root.toarray()) @ full.T)
    return root @ root.T


def _newton(
    scaled: Scaled, z: Array, duals: dict[str, Array], damping: float
) -> Iterator[tuple[Array, dict[str, Array], float]]:
    """Newton's method on the optimality equations: its first point to converge, and its best."""
    best, offered, least, stalls = None, None, math.inf, 0
    # σ scales the images up to the size of the duals, or u + σ·image would round them away.
    sigma = max(1.0, max(map(norm, duals.values())) / max(norm(z), 1.0))
    for iteration in range(_NEWTON_STEPS):
        with np.errstate(all="ignore"):
            prox = _Prox.at(scaled, z, duals, sigma)
            gradient = prox.gradient()
            residuals = [prox.duals[name] - duals[name] for name in prox.duals]
            size = 1 + max(norm(z), *map(norm, duals.values()))
            error = max(norm(gradient), *map(norm, residuals)) / size
        stalls += not error < 0.5 * least
        if iteration and (error < least or error < 4 * EPS):
            best, least = (z, duals, prox.multiplier), error
        if best and not offered and least < _CONVERGED:
            yield (offered := best)
        if stalls > (0 if least < _CONVERGED else _MAX_STALLS):
            break
        step, moves = _direction(prox, gradient, damping * sigma, residuals)
        z = z + step
        duals = {name: u + move for (name, u), move in zip(prox.duals.items(), moves, strict=True)}
    if best and best is not offered and least < _ACCEPTABLE:
        yield best


@np.errstate(all="ignore")
def _multiplier_step(
    scaled: Scaled, centre: Array, duals: dict[str, Array], sigma: float
) -> tuple[Array, dict[str, Array]]:
    """Minimise the augmented Lagrangian plus a proximal term at `centre`; update the duals."""
    z, damping = centre, _PROXIMAL_WEIGHT / sigma
    prox = _Prox.at(scaled, z, duals, sigma)
    for _ in range(_INNER_STEPS):
        gradient = prox.gradient() + damping * (z - centre)
        if norm(gradient) <= _INNER_TOL / sigma + 10 * EPS * sigma * norm(z):
            break
        step, _moves = _direction(prox, gradient, damping)
        length = _line_search(
            prox, step, damping * float(step @ (z - centre)), damping * norm(step) ** 2
        )
        if not length:
            break
        z = z + length * step
        prox = _Prox.at(scaled, z, duals, sigma)
    return z, prox.duals


def _line_search(prox: _Prox, step: Array, proximal_slope: float, curvature: float) -> float:
    """The length, up to 1, that minimises the augmented Lagrangian along the step."""
    shifts = {name: term.matrix.apply(step) for name, term in prox.scaled.terms.items()}

    def slope(length: float) -> float:
        points = {name: x + length * prox.sigma * shifts[name] for name, x in prox.points.items()}
        duals = _Prox(prox.scaled, points, prox.sigma).duals
        along = sum(u @ shifts[name] for name, u in duals.items())
        return float(along + proximal_slope + length * curvature)

    if (at_one := slope(1.0)) <= 0:
        return 1.0
    if not (slope(0.0) < 0 < at_one < math.inf):
        return 0.0
    return float(brentq(slope, 0.0, 1.0, xtol=_LENGTH_ATOL, rtol=_LENGTH_RTOL, disp=False))
