"""Seeded inputs for the benchmarks."""

import numpy as np
from scipy import signal, sparse


def gaussian(rng, n, k, correlation="independent", rho=0.0):
    """Centred Gaussian X in Fortran order; y from a few columns, at signal-to-noise 3."""
    X = rng.standard_normal((n, k))
    if correlation == "AR":
        X[:, 1:] *= np.sqrt(1 - rho**2)
        X = signal.lfilter([1], [1, -rho], X, axis=1)
    elif correlation == "equicorrelated":
        X = np.sqrt(1 - rho) * X + np.sqrt(rho) * rng.standard_normal((n, 1))
    X = np.asfortranarray(X - X.mean(axis=0))
    return X, response(rng, X, 50 if n >= 500 else 40)


def sparse_gaussian(rng, n, k, density):
    X = sparse.random_array((n, k), density=density, rng=rng, data_sampler=rng.standard_normal)
    X = sparse.csc_matrix(X)
    return X, response(rng, X, 50)


def response(rng, X, nonzeros):
    w = np.zeros(X.shape[1])
    w[rng.choice(len(w), nonzeros, replace=False)] = rng.standard_normal(nonzeros)
    clean = X @ w
    y = clean + rng.standard_normal(len(clean)) * clean.std() / 3
    return y - y.mean()


def centred(X, y):
    return np.asfortranarray(X - X.mean(axis=0)), y - y.mean()


def noisy_signal(rng, n, order):
    """Unit noise on a piecewise polynomial whose differences of this order have 50 non-zeros."""
    clean = np.zeros(n)
    clean[rng.choice(n, 50, replace=False)] = rng.standard_normal(50)
    for _ in range(order):
        clean = np.cumsum(clean - clean.mean())
    return 3 * clean / clean.std() + rng.standard_normal(n)
