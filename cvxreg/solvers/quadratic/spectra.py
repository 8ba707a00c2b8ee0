"""Squared singular values and their vectors, by symmetric eigenproblems: cheaper than an SVD."""

import numpy as np
from scipy.linalg import lapack

from cvxreg.support.arrays import Array

# Relative to the largest square: how far down a Gram matrix is accurate, and a shifted inverse.
_GRAM_REACH, _SHIFT, _REACH = 1e-9, 1e-11, 1e-25


def gram_spectrum(gram: Array, rank: int) -> tuple[Array, Array] | None:
    """The positive eigenvalues and their vectors; None unless `rank` of them are accurate."""
    # A pivoted Cholesky factorisation finds most hopeless cases, at a tenth of the cost.
    if rank > 0 and lapack.dpstrf(gram, _GRAM_REACH * gram.diagonal().max())[2] < rank:
        return None
    squares, vectors = np.linalg.eigh(gram)
    kept = squares > _GRAM_REACH * squares[-1]
    return (squares[kept], vectors[:, kept]) if kept.sum() >= rank else None


def graded_spectrum(matrix: Array) -> tuple[Array, Array]:
    """The same for G = matrix·matrixᵀ, over a range that G itself cannot hold.

    shift·(G + shift)⁻¹ comes from a QR factorisation. Its eigenvalues lie between 0 and 1, and
    resolve the squares over about ten powers of ten on either side of the shift.
    """
    if len(matrix) > matrix.shape[1]:
        basis, triangle = np.linalg.qr(matrix)
        squares, vectors = graded_spectrum(triangle)
        return squares, basis @ vectors
    size, total = len(matrix), float(np.einsum("ij,ij->", matrix, matrix))
    if not total:
        return np.empty(0), np.empty((size, 0))
    shift = _SHIFT * total
    # The small rows go below, where Householder's reflections keep their relative accuracy.
    block, factor = min(48, size), np.zeros((size, size), order="F")
    factor[:] = np.triu(lapack.dgeqrt(block, matrix.T)[0][:size])
    factor = lapack.dtpqrt(size, block, factor, np.sqrt(shift) * np.eye(size))[0]
    shares, vectors = np.linalg.eigh(shift * lapack.dpotri(factor)[0], "U")
    squares = shift * (1 - shares) / np.maximum(shares, _SHIFT / 2)
    # The largest are the least accurate so far, and are within reach of their own Gram matrix.
    top = squares > 1e-6 * total
    images = vectors[:, top].T @ matrix
    squares[top], turn = np.linalg.eigh(images @ images.T)
    vectors[:, top] = vectors[:, top] @ turn
    kept = squares > _REACH * total
    return squares[kept], vectors[:, kept]
