"""Squared singular values and their vectors, by the cheapest method that resolves them."""

import numpy as np
from scipy.linalg import lapack

from cvxreg.support.arrays import Array

# Relative to the largest eigenvalue: the least that a Gram matrix resolves, the shift, and the
# least that the shifted inverse resolves.
_GRAM_FLOOR, _SHIFT, _SHIFTED_FLOOR = 1e-9, 1e-11, 1e-25
# Eigenvalues above this share of the trace are recomputed from their own Gram matrix.
_LARGE_SHARE = 1e-6
# The block size of LAPACK's QR factorisation, which affects only its speed.
_QR_BLOCK = 48


def gram_spectrum(gram: Array, rank: int) -> tuple[Array, Array] | None:
    """The positive eigenvalues and their vectors; None unless `rank` of them are accurate."""
    # A pivoted Cholesky factorisation finds most hopeless cases, at a tenth of the cost.
    if rank > 0 and lapack.dpstrf(gram, _GRAM_FLOOR * gram.diagonal().max())[2] < rank:
        return None
    squares, vectors = np.linalg.eigh(gram)
    kept = squares > _GRAM_FLOOR * squares[-1]
    return (squares[kept], vectors[:, kept]) if kept.sum() >= rank else None


def jacobi_spectrum(matrix: Array) -> tuple[Array, Array]:
    """The same for matrix·matrixᵀ, however its rows differ in size (Drmač and Veselić, 2008)."""
    is_tall = len(matrix) > matrix.shape[1]
    # In LAPACK's letters: "F" for full pivoting, and "N" for no flushing of small columns to 0.
    found = lapack.dgejsv(matrix if is_tall else matrix.T, joba=2, jobr=0, jobp=0)
    sizes, vectors = found[0] * (found[3][0] / found[3][1]), found[1 if is_tall else 2]
    return sizes[sizes > 0] ** 2, vectors[:, sizes > 0]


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
    block, factor = min(_QR_BLOCK, size), np.zeros((size, size), order="F")
    factor[:] = np.triu(lapack.dgeqrt(block, matrix.T)[0][:size])
    factor = lapack.dtpqrt(size, block, factor, np.sqrt(shift) * np.eye(size))[0]
    shares, vectors = np.linalg.eigh(shift * lapack.dpotri(factor)[0], "U")
    squares = shift * (1 - shares) / np.maximum(shares, _SHIFT / 2)
    # The largest are the least accurate so far, but their own Gram matrix resolves them.
    large = squares > _LARGE_SHARE * total
    images = vectors[:, large].T @ matrix
    squares[large], rotation = np.linalg.eigh(images @ images.T)
    vectors[:, large] = vectors[:, large] @ rotation
    kept = squares > _SHIFTED_FLOOR * total
    return squares[kept], vectors[:, kept]
