"""What a study runs, and the row that each run leaves."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cvxreg.support.arrays import Array


class Scenario(NamedTuple):
    """All that is held fixed along one curve against k. An n of None stands for 5k."""

    n: int | None
    correlation: float
    fraction: float

    def __str__(self) -> str:
        return (
            f"n = {self.n or '5k'}, correlation {self.correlation:g}, t = {self.fraction:g}·‖w_LS‖₁"
        )

    def data(self, k: int, seed: int) -> tuple[Array, Array, float]:
        """Gaussian X with AR(1) columns; y from a quarter of them at signal-to-noise 3; and t."""
        rng = np.random.default_rng([seed, k])
        X = rng.standard_normal((self.n or 5 * k, k))
        for j in range(1, k):
            X[:, j] = self.correlation * X[:, j - 1] + np.sqrt(1 - self.correlation**2) * X[:, j]
        signal = X @ (rng.standard_normal(k) * (rng.permutation(k) < k / 4))
        y = signal + rng.standard_normal(len(X)) * np.sqrt(np.mean(signal**2)) / 3
        return X, y, self.fraction * float(np.abs(np.linalg.lstsq(X, y)[0]).sum())


@dataclass(frozen=True)
class Row:
    """One method on one data set. Times are medians over `repeats`; `spread` is their range."""

    method: str
    k: int
    n: int
    correlation: float
    fraction: float
    seed: int
    status: str
    verdict: str | None = None
    constraints: int | None = None
    variables: int | None = None
    nonzeros: int | None = None
    rounds: int | None = None
    peak_active: int | None = None
    support: int | None = None
    seconds: float | None = None
    build_seconds: float | None = None
    solve_seconds: float | None = None
    spread: float | None = None
    repeats: int | None = None
    peak_bytes: int | None = None
    distance: float | None = None

    @property
    def key(self) -> tuple[str, int, int, float, float, int]:
        return self.method, self.k, self.n, self.correlation, self.fraction, self.seed


@dataclass(frozen=True)
class Settings:
    ks: list[int]
    ns: list[int] | None
    correlations: list[float]
    fractions: list[float]
    seeds: list[int]
    methods: list[str]
    solver: str
    time_limit: float
    memory_limit: float

    @property
    def scenarios(self) -> list[Scenario]:
        ns: list[int | None] = [*self.ns] if self.ns else [None]
        return [
            Scenario(*parts) for parts in itertools.product(ns, self.correlations, self.fractions)
        ]

    def planned(self) -> Iterator[Row]:
        for k, (n, correlation, fraction), seed, method in itertools.product(
            self.ks, self.scenarios, self.seeds, self.methods
        ):
            yield Row(method, k, n or 5 * k, correlation, fraction, seed, "planned")
