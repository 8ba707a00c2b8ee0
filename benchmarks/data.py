"""Seeded inputs for the benchmarks."""

import numpy as np
from scipy import signal, sparse

RESHAPE = 0.3


class Generator(np.random.Generator):
    """A random generator that also decides a problem's shape, and keeps it in `drawn`."""

    def __init__(self, seed, reshape=False):
        super().__init__(np.random.PCG64(seed))
        self._seed, self._reshape, self.drawn = seed, reshape, ()

    def shape(self, *stated):
        if not self._reshape:
            return stated
        # A stream of its own, so that rows of one stated shape still share their data.
        stream = np.random.default_rng([self._seed, *stated])
        self.drawn = tuple(round(n * stream.uniform(1 - RESHAPE, 1 + RESHAPE)) for n in stated)
        return self.drawn


def gaussian(rng, n, k, correlation="independent", rho=0.0, group_size=1):
    """Centred Gaussian X in Fortran order; y from a few columns, at signal-to-noise 3."""
    X = rng.standard_normal((n, k))
    if correlation == "AR":
        X[:, 1:] *= np.sqrt(1 - rho**2)
        X = signal.lfilter([1], [1, -rho], X, axis=1)
    elif correlation == "equicorrelated":
        X = np.sqrt(1 - rho) * X + np.sqrt(rho) * rng.standard_normal((n, 1))
    X = np.asfortranarray(X - X.mean(axis=0))
    return X, response(rng, X, min(50 if n >= 500 else 40, k // 2), group_size)


def sparse_gaussian(rng, n, k, density):
    X = sparse.random_array((n, k), density=density, rng=rng, data_sampler=rng.standard_normal)
    X = sparse.csc_matrix(X)
    return X, response(rng, X, 50)


def response(rng, X, nonzeros, group_size=1):
    w = np.zeros(X.shape[1])
    values = rng.standard_normal((nonzeros // group_size, group_size))
    groups = rng.choice(len(w) // group_size, len(values), replace=False)
    w[group_size * groups[:, None] + np.arange(group_size)] = values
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
