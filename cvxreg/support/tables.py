"""Results that print as a table, in a terminal and in a notebook."""

import html
import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from typing import ClassVar, TypeVar

Entry = TypeVar("Entry")


class Table(ABC):
    # Each heading with its alignment, "<" or ">".
    headings: ClassVar[dict[str, str]]

    @abstractmethod
    def cells(self) -> Iterable[Sequence[str]]:
        """The text of each row."""

    def __repr__(self) -> str:
        rows = [list(self.headings), *self.cells()]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        formats = [f"{a}{width}" for a, width in zip(self.headings.values(), widths, strict=True)]
        return "\n".join("  ".join(map(format, row, formats)).rstrip() for row in rows)

    def _repr_html_(self) -> str:
        return html_table(list(self.headings), self.cells())


class KeyedTable(Table, Mapping[str, Entry]):
    """A table with a row for each entry, which can be looked up by name."""

    def __init__(self, entries: Mapping[str, Entry]) -> None:
        self._entries = dict(entries)

    def __getitem__(self, name: str) -> Entry:
        return self._entries[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)


def html_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def line(tag: str, cells: Sequence[str]) -> str:
        return f"<tr>{''.join(f'<{tag}>{html.escape(cell)}</{tag}>' for cell in cells)}</tr>"

    body = "".join(line("td", row) for row in rows)
    return f"<table><thead>{line('th', headings)}</thead><tbody>{body}</tbody></table>"


def duration(seconds: float) -> str:
    return f"{1000 * seconds:.1f} ms" if seconds < 1 else f"{seconds:.2f} s"


def byte_size(count: int) -> str:
    power = min(int(math.log10(max(count, 1))) // 3, 6)
    unit = ("bytes", "kB", "MB", "GB", "TB", "PB", "EB")[power]
    return f"{Decimal(count) / 1000**power:.3g} {unit}"


def as_spreadsheet_text(text: str) -> str:
    """A spreadsheet would run a cell such as "=1+1" as a formula, unless a quote comes first."""
    return "'" * text.lstrip().startswith(("=", "+", "-", "@")) + text
