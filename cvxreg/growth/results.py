"""A study's rows, and what follows from them."""

import itertools
import os
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np

from cvxreg import inputs
from cvxreg.comparison.formulations import BYTES_PER_ENTRY
from cvxreg.errors import InputError
from cvxreg.growth import store
from cvxreg.growth.laws import Law, crossing, fit_laws
from cvxreg.growth.plan import Row, Scenario, Settings
from cvxreg.support.arrays import Array
from cvxreg.support.tables import Table, byte_size

QUANTITIES = (
    "constraints",
    "seconds",
    "peak_bytes",
    "nonzeros",
    "rounds",
    "build_seconds",
    "solve_seconds",
)


class Curve(NamedTuple):
    """The median, the least and the greatest value over the seeds, at each k."""

    ks: Array
    median: Array
    low: Array
    high: Array


@dataclass(frozen=True, eq=False, repr=False)
class Study(Table):
    """Methods that take a `scenario` default to the first of `settings.scenarios`."""

    settings: Settings
    environment: dict[str, Any]
    rows: tuple[Row, ...]

    headings: ClassVar = dict.fromkeys(
        ("scenario", "method", "runs", "rows grow as", "time grows as"), "<"
    )

    @classmethod
    def load(cls, folder: str | os.PathLike[str]) -> "Study":
        """A saved study, finished or not."""
        settings, environment, rows = store.load(Path(folder))
        return cls(settings, environment, tuple(rows))

    def to_frame(self) -> Any:
        """The rows as a pandas DataFrame. It needs pandas."""
        import pandas

        return pandas.DataFrame(map(asdict, self.rows))

    def select(self, method: str, scenario: Scenario | None = None) -> list[Row]:
        method = inputs.choice("method", method, self.settings.methods)
        if scenario is not None and scenario not in self.settings.scenarios:
            raise InputError(f"scenario is {scenario!r}. Pass one of study.settings.scenarios.")
        n, *rest = scenario or self.settings.scenarios[0]
        return [
            row
            for row in self.rows
            if row.method == method
            and n in (None, row.n)
            and [row.correlation, row.fraction] == rest
        ]

    def curve(self, method: str, quantity: str, scenario: Scenario | None = None) -> Curve:
        """Only sizes at which every seed was solved count: the survivors alone would flatter."""
        quantity = inputs.choice("quantity", quantity, QUANTITIES)
        by_k = defaultdict(list)
        for row in self.select(method, scenario):
            by_k[row.k].append(row)
        ks = sorted(k for k, rows in by_k.items() if all(row.status == "solved" for row in rows))
        values = [[getattr(row, quantity) for row in by_k[k]] for k in ks]
        summaries = np.array([np.percentile(v, [50, 0, 100]) for v in values]).reshape(-1, 3)
        return Curve(np.array(ks), *summaries.T)

    def laws(self, method: str, quantity: str, scenario: Scenario | None = None) -> list[Law]:
        """The exponential and the power law, the better first; none from fewer than four sizes."""
        return fit_laws(*self.curve(method, quantity, scenario)[:2])

    def crossings(
        self, quantity: str = "seconds", scenario: Scenario | None = None
    ) -> dict[tuple[str, str], float]:
        """For pairs of methods, the measured k from which the first costs more than the second."""
        curves = {
            method: self.curve(method, quantity, scenario)[:2] for method in self.settings.methods
        }
        pairs = itertools.permutations(curves, 2)
        return {(a, b): k for a, b in pairs if (k := crossing(curves[a], curves[b])) is not None}

    def extrapolation(self, k: int = 40, scenario: Scenario | None = None) -> str:
        """What the polyhedron would need at k, in a sentence."""
        k = inputs.count("k", k, 1)
        text = (
            f"Extrapolation, not measurement: at k = {k} the polyhedron has exactly {2**k:,} rows, "
            f"and would need about {byte_size(BYTES_PER_ENTRY * k * 2**k)}"
        )
        laws = (
            self.laws("polyhedron", "seconds", scenario)
            if "polyhedron" in self.settings.methods
            else []
        )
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
                counts, times = (self.laws(method, q, scenario) for q in ("constraints", "seconds"))
                yield (
                    "" if position else str(scenario),
                    method,
                    ", ".join(f"{count} {outcome}" for outcome, count in outcomes.items()),
                    str(counts[0]) if counts else "-",
                    _time_law(times[0]) if times else "-",
                )


def _time_law(law: Law) -> str:
    return str(law) if law.is_telling else "too little to tell"
