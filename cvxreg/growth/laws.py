"""Exponential against power law, for one measured curve; and where two curves cross."""

import math
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
from scipy.special import stdtrit

from cvxreg.support.arrays import Array

Kind = Literal["power", "exponential"]
# A line through fewer points has at most one degree of freedom left for its interval.
FEWEST_POINTS = 4
# A time that rises this many times over has left its fixed cost behind.
_TELLING_RISE = 100


@dataclass(frozen=True, eq=False)
class Law:
    """value ∝ rateᵏ or k^rate, by least squares on the logarithm. Intervals are 95%."""

    kind: Kind
    ks: Array
    values: Array

    @property
    def rate(self) -> float:
        return self._as_rate(self._line[1])

    @property
    def interval(self) -> tuple[float, float]:
        half = self._quantile * self.error / math.sqrt(self._sum_of_squares)
        return self._as_rate(self._line[1] - half), self._as_rate(self._line[1] + half)

    @property
    def error(self) -> float:
        """The standard deviation of the log residuals; the better law has the smaller one."""
        residuals = np.log(self.values) - self._log_value(self.ks)
        return math.sqrt(residuals @ residuals / (len(self.ks) - 2))

    @property
    def is_telling(self) -> bool:
        """Whether a time rises enough for its law to mean something.

        A fixed cost plus a power of k looks exponential until the fixed cost is left behind.
        """
        return bool(self.values[-1] > _TELLING_RISE * self.values[0])

    def predict(self, k: float) -> tuple[float, float, float]:
        """The value at k, and the interval for it if the law goes on holding."""
        from_mean = self._axis(k) - self._axis(self.ks).mean()
        leverage = 1 / len(self.ks) + from_mean**2 / self._sum_of_squares
        half = self._quantile * self.error * math.sqrt(1 + leverage)
        middle, low, high = np.exp(self._log_value(k) + np.array([0, -half, half])).tolist()
        return middle, low, high

    def __str__(self) -> str:
        low, high = self.interval
        form = f"{self.rate:.2f}^k" if self.kind == "exponential" else f"k^{self.rate:.2f}"
        return f"{form} ({low:.2f} to {high:.2f})"

    def _axis(self, k: Array | float) -> Array:
        return np.asarray(k if self.kind == "exponential" else np.log(k), dtype=float)

    def _as_rate(self, slope: float) -> float:
        return math.exp(slope) if self.kind == "exponential" else slope

    def _log_value(self, k: Array | float) -> Array:
        return self._line[0] + self._line[1] * self._axis(k)

    @property
    def _line(self) -> tuple[float, float]:
        slope, level = np.polyfit(self._axis(self.ks), np.log(self.values), 1).tolist()
        return level, slope

    @property
    def _sum_of_squares(self) -> float:
        return float(self._axis(self.ks).var() * len(self.ks))

    @property
    def _quantile(self) -> float:
        return float(stdtrit(len(self.ks) - 2, 0.975))


def fit_laws(ks: Array, values: Array) -> list[Law]:
    """Both laws, the better first; none if there are too few positive values.

    Fixed costs flatten a curve at small k, so only the upper half of the points is used.
    """
    ks, values = ks[values > 0], values[values > 0]
    if len(ks) < FEWEST_POINTS:
        return []
    start = min(len(ks) // 2, len(ks) - FEWEST_POINTS)
    laws = [Law(kind, ks[start:], values[start:]) for kind in get_args(Kind)]
    return sorted(laws, key=lambda law: law.error)


def crossing(first: tuple[Array, Array], second: tuple[Array, Array]) -> float | None:
    """The k from which the first curve stays above the second, if it was once not above."""
    ks, in_first, in_second = np.intersect1d(first[0], second[0], return_indices=True)
    lead = first[1][in_first] - second[1][in_second]
    if not len(ks) or lead[-1] <= 0 or (lead > 0).all():
        return None
    last = np.flatnonzero(lead <= 0)[-1]
    return float(np.interp(0, lead[last : last + 2], ks[last : last + 2]))
