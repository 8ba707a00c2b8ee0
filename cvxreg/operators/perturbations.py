"""Training on perturbed inputs adds, in expectation, a Tikhonov term. Use these with lam = 1."""

from __future__ import annotations

import math

import numpy as np
from scipy import sparse

from cvxreg import inputs
from cvxreg.errors import InputError
from cvxreg.inputs import frames, naming
from cvxreg.inputs.types import ByColumn, MatrixLike
from cvxreg.linalg.factors import square_root
from cvxreg.support.arrays import Sparse, dense

# A covariance's root must reproduce it this well. Rounding in a computed one stays far below.
_PSD_TOL = 1e-8


def noise(X: MatrixLike, covariance: MatrixLike | ByColumn) -> Sparse:
    """‖Dw‖² = n·wᵀΣw: what noise of covariance Σ on each of the n rows of X adds to the loss.

    Args:
        X: the data.
        covariance: Σ, its diagonal, or one variance σ², which makes this ridge with lam = nσ².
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
    root = square_root(sparse.csr_array(matrix)) if matrix.shape == (k, k) else None
    if root is None or np.abs(root.T @ root - matrix).max() > _PSD_TOL * np.abs(matrix).max():
        raise InputError(f"covariance is no {k} × {k} positive semidefinite matrix. Pass one.")
    return math.sqrt(n) * root


def dropout(X: MatrixLike, rate: float) -> Sparse:
    """‖Dw‖² = p/(1 − p)·Σⱼ‖Xⱼ‖²wⱼ²: inputs dropped at rate p, and the rest scaled by 1/(1 − p).

    Args:
        X: the data.
        rate: p, from 0 to below 1.
    """
    X, rate = inputs.matrix("X", X), inputs.number("rate", rate)
    if rate >= 1:
        raise InputError(f"rate is {rate:g}. Pass a number below 1.")
    return sparse.diags_array(np.sqrt(rate / (1 - rate) * (X * X).sum(axis=0)), format="csr")


def invariance(tangents: MatrixLike, sigma: float = 1.0) -> Sparse:
    """‖Dw‖² = σ²·Σᵢ(τᵢ·w)²: each row of X moved along its tangent τᵢ with standard deviation σ.

    Args:
        tangents: a row τᵢ for each row of X.
        sigma: σ.
    """
    return inputs.number("sigma", sigma) * sparse.csr_array(inputs.matrix("tangents", tangents))
