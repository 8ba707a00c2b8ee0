"""Iterating on the loss alone, and stopping early, filters the spectrum much as ridge does.

The iterations are Landweber's (1951) and CGLS (Hestenes and Stiefel, 1952).
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.sparse.linalg import LinearOperator, eigsh

from cvxreg.errors import InputError
from cvxreg.formulation.problem import Problem
from cvxreg.formulation.structure import Structure
from cvxreg.linalg.design import Design
from cvxreg.solvers.least_squares import LeastSquares
from cvxreg.support.arrays import EPS, Array, norm

# ARPACK's default basis size: with fewer columns, a dense eigenproblem is cheaper.
_LANCZOS_VECTORS = 20


@dataclass(frozen=True, eq=False)
class Iterates:
    """The steps of `Model.early_stopping`. They are not minimisers, so they have no certificates.

    Attributes:
        lams: for each step, the ridge level that damps weak directions alike.
        ws: a row of coefficients for each step.
        intercepts: one for each step.
    """

    lams: Array
    ws: Array
    intercepts: Array


def iterate(problem: Problem, method: str, steps: int) -> Iterates:
    """From w = 0, by "landweber" (gradient steps of 1/‖X‖²) or "cg" (conjugate gradients)."""
    if not Structure(problem).is_ridge:
        raise InputError("Early stopping stands beside a plain ridge. Call it on cr.ridge(X, y).")
    least_squares = LeastSquares(problem.loss, {})
    design, residual = least_squares.design, least_squares.target.copy()
    search = gradient = design.tdot(residual)
    if not gradient.any():
        raise InputError("y is orthogonal to every column of X, so no step moves from w = 0.")
    length = 1 / _largest_eigenvalue(design, gradient) if method == "landweber" else 0.0
    # `gain` is the iteration's filter polynomial at a singular value of 0, where ridge's is 1/lam.
    gain = 0.0
    search_gain = 1.0
    w = 0 * gradient
    tolerance = EPS * norm(gradient)
    ws: list[Array] = []
    lams: list[float] = []
    while len(ws) < steps and norm(gradient) > tolerance:
        fit = design.dot(search)
        if method == "cg":
            length = float(gradient @ gradient / (fit @ fit))
        w = w + length * search
        residual = residual - length * fit
        gain = gain + length * search_gain
        previous, gradient = gradient, design.tdot(residual)
        momentum = float(gradient @ gradient / (previous @ previous)) if method == "cg" else 0.0
        search, search_gain = gradient + momentum * search, 1 + momentum * search_gain
        ws.append(w)
        lams.append(1 / gain)
        tolerance = max(tolerance, 4 * EPS * norm(least_squares.raw_norms) * norm(residual))
    return Iterates(np.array(lams), np.array(ws), problem.loss.data.intercept(np.array(ws)))


def _largest_eigenvalue(design: Design, start: Array) -> float:
    if len(start) < _LANCZOS_VECTORS:
        return float(np.linalg.eigvalsh(design.gram())[-1])
    gram = LinearOperator((len(start),) * 2, lambda v: design.tdot(design.dot(v)), dtype=float)
    return float(eigsh(gram, 1, v0=np.random.default_rng(0).random(len(start)))[0][0])
