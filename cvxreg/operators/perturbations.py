"""Training on perturbed inputs adds, in expectation, a Tikhonov term. Use these with lam = 1."""

import math
from typing import Any

import numpy as np
from scipy import sparse

from cvxreg import inputs
from cvxreg.errors import InputError
from cvxreg.inputs import frames, naming
from cvxreg.support.arrays import Sparse, dense, square_root


def noise(X: Any, covariance: Any) -> Sparse:
    """‖Dw‖² = n·wᵀΣw: what noise of covariance Σ on each of the n rows of X adds to the loss.

    `covariance` is Σ, its diagonal, or one variance σ², which makes this ridge with lam = nσ².
    """
    (n, k), names = inputs.matrix("X", X).shape, naming.column_names(X)
    covariance = naming.in_column_order("covariance", covariance, names)
    rows = frames.row_labels(covariance)
    given = inputs.array("covariance", naming.matched_columns("covariance", covariance, names))
    if given.ndim < 2:
        variances = inputs.weights("covariance", given, k, "column of X")
        return sparse.diags_array(np.sqrt(n * variances), format="csr")
    inputs.require_room("covariance", math.prod(given.shape))
    matrix = dense(inputs.matrix("covariance", given))
    # Rows without labels are in the order of the matrix's own columns.
    rows = rows if naming.are_names(rows, names) else naming.column_names(covariance)
    if rows is not None and naming.are_names(rows, names) and len(rows) == len(matrix):
        matrix = matrix[naming.positions(tuple(rows), names or (), "X")]
    root = square_root(matrix) if matrix.shape == (k, k) else None
    if root is None or np.abs(root.T @ root - matrix).max() > 1e-8 * np.abs(matrix).max():
        raise InputError(f"covariance is no {k} × {k} positive semidefinite matrix. Pass one.")
    return math.sqrt(n) * root


def dropout(X: Any, rate: float) -> Sparse:
    """‖Dw‖² = p/(1 − p)·Σⱼ‖Xⱼ‖²wⱼ²: inputs dropped at rate p, and the rest scaled by 1/(1 − p)."""
    X, rate = inputs.matrix("X", X), inputs.number("rate", rate)
    if rate >= 1:
        raise InputError(f"rate is {rate:g}. Pass a number below 1.")
    return sparse.diags_array(np.sqrt(rate / (1 - rate) * (X * X).sum(axis=0)), format="csr")


def invariance(tangents: Any, sigma: float = 1.0) -> Sparse:
    """‖Dw‖² = σ²·Σᵢ(τᵢ·w)²: each row of X moved along its tangent τᵢ with standard deviation σ."""
    return inputs.number("sigma", sigma) * sparse.csr_array(inputs.matrix("tangents", tangents))
