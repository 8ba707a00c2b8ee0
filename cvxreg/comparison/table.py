"""The result of a comparison, and the forms in which it prints and exports."""

from __future__ import annotations

import csv
import io
import json
import os
from collections.abc import Iterator, Mapping
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from cvxreg.comparison.run import Run
from cvxreg.solution import Solution
from cvxreg.support.tables import KeyedTable, as_spreadsheet_text, byte_size, duration

if TYPE_CHECKING:
    from pandas import DataFrame

_FIELDS = (
    "method",
    "problem",
    "status",
    "constraints",
    "variables",
    "nonzeros",
    "qp_solves",
    "peak_active",
    "seconds",
    "solve_seconds",
    "objective",
    "distance",
    "verdict",
    "bytes",
)


class Comparison(KeyedTable[Run]):
    """The result of `compare`: a mapping from method name to `Run`, which prints as a table.

    Attributes:
        solution: the certified answer, for reference.
        t: the bound on ‖w‖₁ that the methods were given.

    Examples:
        >>> import cvxreg as cr
        >>> table = cr.compare(None, [3, 2], lam=2, methods=["compact", "split"])
        >>> list(table), round(table.t, 3), table["split"].verdict
        (['compact', 'split'], 3.0, 'optimal')
    """

    headings: ClassVar = {
        "method": "<",
        "problem": "<",
        "constraints": ">",
        "QP solves": ">",
        "time": ">",
        "objective": ">",
        "distance": ">",
        "verdict": "<",
    }

    def __init__(self, runs: Mapping[str, Run], solution: Solution, t: float) -> None:
        super().__init__(runs)
        self.solution, self.t = solution, t

    def records(self) -> list[dict[str, str | float | None]]:
        """One dict of plain values for each run."""
        return [{name: _plain(getattr(run, name)) for name in _FIELDS} for run in self.values()]

    def to_csv(self, path: str | os.PathLike[str] | None = None) -> str:
        """The records as CSV text.

        Args:
            path: a file to write the text to as well.
        """
        text = io.StringIO()
        writer = csv.DictWriter(text, _FIELDS, lineterminator="\n")
        writer.writeheader()
        for record in self.records():
            writer.writerow(record | {"method": as_spreadsheet_text(str(record["method"]))})
        return _saved(text.getvalue(), path)

    def to_dict(self) -> dict[str, object]:
        """The records with each run's w, beside the certified answer."""
        runs = [
            {**record, "w": None if run.w is None else run.w.tolist(), "intercept": run.intercept}
            for record, run in zip(self.records(), self.values(), strict=True)
        ]
        solution = self.solution
        answer = {"objective": solution.objective, "lam": solution.lam, "w": solution.w.tolist()}
        return {"t": self.t, **answer, "intercept": solution.intercept, "runs": runs}

    def to_json(self, path: str | os.PathLike[str] | None = None) -> str:
        """`to_dict` as JSON text.

        Args:
            path: a file to write the text to as well.
        """
        return _saved(json.dumps(self.to_dict(), indent=2), path)

    def to_frame(self) -> DataFrame:
        """The records as a pandas DataFrame. It needs pandas."""
        import pandas

        # Counts beyond 64 bits stay exact as Python integers.
        frame = pandas.DataFrame(self.records(), dtype=object)
        small = [n for n in _FIELDS if not any(isinstance(v, int) and v >= 2**63 for v in frame[n])]
        frame[small] = frame[small].infer_objects()
        return frame

    def cells(self) -> Iterator[tuple[str, ...]]:
        return map(_cells, self.values())


def _cells(run: Run) -> tuple[str, ...]:
    count = "-"
    if run.constraints is not None:
        count = f"{run.constraints:,}" if run.constraints < 10**15 else f"2^{run.variables}"
    head = run.method, run.problem, count
    if run.status == "too_large":
        return *head, "-", "-", "-", "-", f"too_large: needs {byte_size(run.bytes or 0)}"
    effort = str(run.qp_solves), duration(run.seconds)
    if run.certificate is None:
        return *head, *effort, "-", "-", run.status
    verdict = run.certificate.verdict + ("" if run.status == "solved" else f" ({run.status})")
    return *head, *effort, f"{run.objective:.10g}", f"{run.distance:.1e}", verdict


def _plain(value: Any) -> Any:
    """Python refuses to print or parse integers of over 4,300 digits; those become text."""
    return str(Decimal(value)) if isinstance(value, int) and value.bit_length() > 14_000 else value


def _saved(text: str, path: str | os.PathLike[str] | None) -> str:
    if path is not None:
        Path(path).write_text(text, encoding="utf-8")
    return text
