"""A study's rows, and what follows from them."""

from __future__ import annotations

import itertools
import os
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Literal, NamedTuple, TypeAlias, get_args

import numpy as np

from cvxreg import inputs
from cvxreg.comparison.formulations import BYTES_PER_ENTRY
from cvxreg.errors import InputError
from cvxreg.growth import store
from cvxreg.growth.laws import Law, crossing, fit_laws
from cvxreg.growth.plan import Row, Scenario, Settings
from cvxreg.support.arrays import Array
from cvxreg.support.signatures import shares_arguments
from cvxreg.support.tables import Table, byte_size

if TYPE_CHECKING:
    from pandas import DataFrame

Quantity: TypeAlias = Literal[
    "constraints", "seconds", "peak_bytes", "nonzeros", "rounds", "build_seconds", "solve_seconds"
]


class Curve(NamedTuple):
    """The median, the least and the greatest value over the seeds, at each k."""

    ks: Array
    median: Array
    low: Array
    high: Array


@dataclass(frozen=True, eq=False, repr=False)
class Study(Table):
    """The result of `study`. It prints as a table of growth laws.

    Attributes:
        settings: the arguments of `study`, and the `scenarios` that they combine to.
        environment: the hardware and the versions that it was measured with.
        rows: one for each run.

    Examples:
        >>> import cvxreg as cr
        >>> result = cr.study(ks=range(2, 6), seeds=1, methods=["polyhedron", "compact"])
        >>> print(result.laws("polyhedron", "constraints")[0])
        2.00^k (2.00 to 2.00)
    """

    settings: Settings
    environment: dict[str, str | int | None]
    rows: tuple[Row, ...]

    headings: ClassVar = dict.fromkeys(
        ("scenario", "method", "runs", "rows grow as", "time grows as"), "<"
    )

    @classmethod
    def load(cls, folder: str | os.PathLike[str]) -> Study:
        """A saved study, finished or not.

        Args:
            folder: the `out` of `study`.
        """
        settings, environment, rows = store.load(Path(folder))
        return cls(settings, environment, tuple(rows))

    def to_frame(self) -> DataFrame:
        """The rows as a pandas DataFrame. It needs pandas."""
        import pandas

        return pandas.DataFrame(map(asdict, self.rows))

    def select(self, method: str, scenario: Scenario | None = None) -> list[Row]:
        """The rows of one method in one scenario.

        Args:
            method: one of `settings.methods`.
            scenario: one of `settings.scenarios`; by default the first.
        """
        method = inputs.choice("method", method, self.settings.methods)
        if scenario is not None and scenario not in self.settings.scenarios:
            raise InputError(f"scenario is {scenario!r}. Pass one of study.settings.scenarios.")
        n, *rest = scenario or self.settings.scenarios[0]
        own = (row for row in self.rows if row.method == method and n in (None, row.n))
        return [row for row in own if [row.correlation, row.fraction] == rest]

    @shares_arguments(select)
    def curve(self, method: str, quantity: Quantity, scenario: Scenario | None = None) -> Curve:
        """A quantity against k.

        Only sizes at which every seed was solved count: leaving out the failed runs would bias it.

        Args:
            quantity: "constraints", "seconds", "peak_bytes", "nonzeros", "rounds", "build_seconds"
                or "solve_seconds".
            ...: as in `select`.
        """
        quantity = inputs.choice("quantity", quantity, get_args(Quantity))
        by_k = defaultdict(list)
        for row in self.select(method, scenario):
            by_k[row.k].append(row)
        ks = sorted(k for k, rows in by_k.items() if all(row.status == "solved" for row in rows))
        values = [[getattr(row, quantity) for row in by_k[k]] for k in ks]
        summaries = np.array([np.percentile(v, [50, 0, 100]) for v in values]).reshape(-1, 3)
        return Curve(np.array(ks), *summaries.T)

    @shares_arguments(curve)
    def laws(self, method: str, quantity: Quantity, scenario: Scenario | None = None) -> list[Law]:
        """The exponential and the power law, the better first; none from fewer than four sizes.

        Args:
            ...: as in `curve`.
        """
        return fit_laws(*self.curve(method, quantity, scenario)[:2])

    @shares_arguments(curve)
    def crossings(
        self, quantity: Quantity = "seconds", scenario: Scenario | None = None
    ) -> dict[tuple[str, str], float]:
        """For pairs of methods, the measured k from which the first costs more than the second.

        Args:
            ...: as in `curve`.
        """
        curves = {
            method: self.curve(method, quantity, scenario)[:2] for method in self.settings.methods
        }
        pairs = itertools.permutations(curves, 2)
        return {(a, b): k for a, b in pairs if (k := crossing(curves[a], curves[b])) is not None}

    @shares_arguments(select)
    def extrapolation(self, k: int = 40, scenario: Scenario | None = None) -> str:
        """What the polyhedron would need at k, in a sentence.

        Args:
            k: the number of columns.
            ...: as in `select`.
        """
        k = inputs.count("k", k, 1)
        text = (
            f"Extrapolation, not measurement: at k = {k} the polyhedron has exactly {2**k:,} rows, "
            f"and would need about {byte_size(BYTES_PER_ENTRY * k * 2**k)}"
        )
        is_measured = "polyhedron" in self.settings.methods
        laws = self.laws("polyhedron", "seconds", scenario) if is_measured else []
        # The rows double with k, so that is the law to follow, however close the other one fits.
        law = next((law for law in laws if law.kind == "exponential" and law.is_telling), None)
        if law is None:
            return f"{text}. The sizes measured are too few or too small to extrapolate its time."
        middle, low, high = (seconds / (365.25 * 86_400) for seconds in law.predict(k))
        return (
            f"{text} and {middle:.2g} years ({low:.2g} to {high:.2g}) if its time goes on as {law}."
        )

    def cells(self) -> Iterator[tuple[str, ...]]:
        for scenario in self.settings.scenarios:
            for position, method in enumerate(self.settings.methods):
                rows = self.select(method, scenario)
                outcomes = Counter(
                    row.verdict if row.status == "solved" else row.status for row in rows
                )
                counts = self.laws(method, "constraints", scenario)
                times = self.laws(method, "seconds", scenario)
                yield (
                    "" if position else str(scenario),
                    method,
                    ", ".join(f"{count} {outcome}" for outcome, count in outcomes.items()),
                    str(counts[0]) if counts else "-",
                    _time_law(times[0]) if times else "-",
                )


def _time_law(law: Law) -> str:
    return str(law) if law.is_telling else "too little to tell"
