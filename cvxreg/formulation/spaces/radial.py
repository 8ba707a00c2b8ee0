"""Sums of Green's functions centred on the nodes, plus polynomials that cost nothing.

The kernel matrix is never inverted. Its eigenvectors, each times the root of its eigenvalue, are
features in which ‖DF‖² is a plain sum of squares.

These are thin-plate splines (Duchon, 1977) and regularisation networks (Poggio and Girosi, 1990).
"""

import itertools
import math
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import linalg, special
from scipy.spatial.distance import cdist, pdist

from cvxreg import inputs
from cvxreg.errors import InputError
from cvxreg.formulation.spaces.base import Space
from cvxreg.support.arrays import EPS, Array
from cvxreg.support.tables import byte_size

# The eigendecomposition takes N³ time and N² memory.
MOST_NODES = 5000
# Points evaluated at once, which bounds the memory for their distances.
_BATCH = 500
# Beyond this, a Matérn kernel is all but Gaussian.
_MAX_NU = 20
# Dense N × N matrices that are alive at the peak of a solve.
_MATRICES = 8

# A function of distance; the second argument asks for a derivative.
Profile = Callable[[Array, int], Array]


class Radial(Space):
    def __init__(self, nodes: Array, profile: Profile, free_degree: int = -1) -> None:
        self.nodes, self._profile, self._free_degree = nodes, profile, free_degree
        self._points = nodes.reshape(len(nodes), -1)
        kernel = profile(cdist(self._points, self._points), 0)
        polynomials = self._polynomials(self._points)
        if free_degree < 0:
            free, (eigenvalues, vectors) = polynomials, linalg.eigh(kernel)
        else:
            if np.linalg.matrix_rank(polynomials) < polynomials.shape[1]:
                raise InputError(
                    f"The {len(nodes)} distinct locations do not determine a polynomial of degree "
                    f"{free_degree}; they may lie on a line. Add locations, or drop a coordinate."
                )
            free, rest = np.hsplit(linalg.qr(polynomials)[0], [polynomials.shape[1]])
            eigenvalues, vectors = np.linalg.eigh(rest.T @ kernel @ rest)
            vectors = rest @ vectors
        kept = eigenvalues > 4 * EPS * eigenvalues.max(initial=0)
        vectors, roots = vectors[:, kept], np.sqrt(eigenvalues[kept])
        self.values = np.hstack([free, vectors * roots])
        self.weights = np.repeat([0.0, 1.0], [free.shape[1], len(roots)])
        self._eigenvalues = np.append(np.full(free.shape[1], np.inf), eigenvalues[kept])

    def evaluate(self, coefficients: Array, x: Array, derivative: int) -> Array:
        points = x.reshape(len(x), -1)
        kernel_weights = self.values @ (coefficients / self._eigenvalues)

        def kernel_sum(at: Array) -> Array:
            signs = np.sign(at - self._points.T) ** derivative if derivative % 2 else 1
            profile = self._profile(cdist(at, self._points), derivative)
            return np.asarray(signs * profile @ kernel_weights)

        batches = np.array_split(points, len(x) // _BATCH + 1)
        result = np.concatenate([kernel_sum(batch) for batch in batches])
        if self._free_degree < 0:
            return result
        rest = self.values @ coefficients - kernel_sum(self._points)
        trend = np.linalg.lstsq(self._polynomials(self._points), rest)[0]
        return np.asarray(result + self._polynomials(points) @ trend)

    def _polynomials(self, points: Array) -> Array:
        spread = np.ptp(self._points, axis=0)
        scaled = (points - self._points.mean(axis=0)) / np.where(spread > 0, spread, 1)
        axes = range(points.shape[1])
        monomials = [
            scaled[:, list(factors)].prod(axis=1)
            for degree in range(self._free_degree + 1)
            for factors in itertools.combinations_with_replacement(axes, degree)
        ]
        return np.array(monomials).reshape(-1, len(points)).T


def require_small(nodes: Array) -> None:
    if len(nodes) > MOST_NODES:
        raise InputError(
            f"x has {len(nodes):,} distinct locations, and a dense kernel model would need about "
            f"{byte_size(8 * _MATRICES * len(nodes) ** 2)}. Use at most {MOST_NODES:,}; in one "
            "dimension, smoothing_spline has no limit."
        )


def thin_plate(nodes: Array, order: int, weight: float) -> Radial:
    """The Green's function of the m-th power of the Laplacian."""
    d, power = nodes.shape[1], 2 * order - nodes.shape[1]
    if power <= 0:
        raise InputError(
            f"order is {order}, too low for {d} dimensions. Pass {d // 2 + 1} or more."
        )
    # Distances in units of the nodes' extent change F only by a free polynomial.
    extent = float(np.ptp(nodes, axis=0).max()) or 1.0
    return Radial(nodes, partial(_polyharmonic, d, order, weight, extent), order - 1)


def _polyharmonic(d: int, order: int, weight: float, extent: float, r: Array, _: int) -> Array:
    common = 4**order * math.pi ** (d / 2) * math.factorial(order - 1) * weight
    power = 2 * order - d
    if d % 2:
        return np.asarray(math.gamma(d / 2 - order) / common * r**power)
    factor = 2 * (-1) ** (order + 1 + d // 2) / (common * math.factorial(order - d // 2))
    return np.asarray(factor * special.xlogy(r**power, r / extent))


def network(nodes: Array, kernel: str, scale: float | None, nu: float) -> Radial:
    kernel = inputs.choice("kernel", kernel, ("gaussian", "matern"))
    if scale is None:
        scale = float(np.median(pdist(nodes.reshape(len(nodes), -1)))) if len(nodes) > 1 else 1.0
    scale = inputs.number("scale", scale, positive=True)
    if kernel == "gaussian":
        return Radial(nodes, partial(_gaussian, scale))
    if inputs.number("nu", nu) % 1 != 0.5 or nu > _MAX_NU:
        raise InputError(f"nu is {nu:g}. Pass one of 0.5, 1.5, 2.5, … up to 19.5.")
    return Radial(nodes, partial(_matern, int(nu), math.sqrt(2 * nu) / scale))


def _gaussian(scale: float, r: Array, derivative: int) -> Array:
    z = r / scale
    return np.asarray(
        special.eval_hermitenorm(derivative, z) * np.exp(-z * z / 2) / (-scale) ** derivative
    )


def _matern(p: int, rate: float, r: Array, derivative: int) -> Array:
    """For nu = p + ½, a polynomial of degree p times a decaying exponential."""
    polynomial = np.polynomial.Polynomial(
        [2**j * math.comb(p, j) / math.perm(2 * p, j) for j in range(p + 1)]
    )
    for _ in range(derivative):
        polynomial = rate * (polynomial.deriv() - polynomial)
    return np.asarray(polynomial(rate * r) * np.exp(-rate * r))
