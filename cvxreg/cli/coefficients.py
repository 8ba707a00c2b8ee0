"""Coefficients as R, Julia, MATLAB and Python write them to a file."""

import itertools
from pathlib import Path

import numpy as np

from cvxreg.cli.cells import (
    Line,
    count_up,
    is_number,
    numbers,
    read_text,
    split,
    trimmed,
    uncommented,
)
from cvxreg.cli.row_names import are_row_numbers, may_name_rows
from cvxreg.errors import InputError
from cvxreg.support.arrays import Array

_INTERCEPT = ("(intercept)", "intercept", "const")
_NOT_HEADINGS = (".", "na", "nan", "inf", "-inf")


def read_coefficients(
    path: Path, columns: tuple[str, ...], decimal: str | None, intercept_at: str | None = None
) -> tuple[Array, float | None]:
    """From names beside values, from names above values, or from bare values in order."""
    text, names = read_text(path), _Names(columns)
    delimiter = _delimiter(text, decimal)
    lines = _as_first_saved([uncommented(line) for line in split(path, text, delimiter)], names)
    entries = _beside_names(path, lines, names) or _below_names(path, lines, names) or _bare(lines)
    # R prints the zeros of a sparse matrix as points.
    cells = [Line(e.number, ["0" if e.cells[-1] == "." else e.cells[-1]]) for e in entries]
    values = numbers(path, cells, ["value"], delimiter, decimal).ravel()
    if entries and len(entries[0].cells) == 2:
        return _by_name(path, entries, values, names)
    if len(values) != len(columns) + (intercept_at is not None):
        advice = "Give one for each" + (", or pass --decimal comma" if delimiter == "," else "")
        if intercept_at is not None:
            advice = "Give one for each, and one for the intercept"
        elif len(values) == len(columns) + 1:
            advice = "If one is the intercept, pass --intercept-at first or last; or else remove it"
        raise InputError(
            f"{path} has {len(values)} values without names, and the data have {len(columns)} "
            f"columns. {advice}."
        )
    if intercept_at is None:
        return values, None
    place = 0 if intercept_at == "first" else -1
    return np.delete(values, place), float(values[place])


class _Names:
    """The position that each spelling of a name stands for. The intercept's is after the last."""

    def __init__(self, columns: tuple[str, ...]) -> None:
        self.columns = columns
        folded = [name.casefold() for name in columns]
        self._loose = dict.fromkeys(_INTERCEPT, len(columns))
        self._loose |= {name: j for j, name in enumerate(folded)}
        # A quote in front keeps a name from being run as a formula.
        self._exact = {quote + name: j for quote in ("'", "") for j, name in enumerate(columns)}

    def position(self, cell: str) -> int | None:
        return self._exact.get(cell, self._loose.get(cell.casefold()))

    def count(self, line: Line) -> int:
        return sum(self.position(cell) is not None for cell in line.cells)


def _delimiter(text: str, decimal: str | None) -> str:
    """The last line is surely one of values."""
    last = text.strip().rpartition("\n")[2]
    marks = "\t;" if decimal == "," else "\t;,"
    return next((mark for mark in marks if mark in last), " ")


def _as_first_saved(lines: list[Line], names: _Names) -> list[Line]:
    """Each saving puts a column of row numbers in front. Only the oldest is kept, with no name."""
    if len(lines) < 2 or len({len(line.cells) for line in lines}) > 1:
        return lines
    header, *rows = lines
    count = 0
    for j, name in enumerate(header.cells[:-1]):
        is_added = may_name_rows(name, header.cells) and names.position(name) is None
        if not (is_added and are_row_numbers([row.cells[j] for row in rows])):
            break
        count += 1
    if not count:
        return lines
    older = (Line(row.number, row.cells[count - 1 :]) for row in rows)
    return [Line(header.number, ["", *header.cells[count:]]), *older]


def _beside_names(path: Path, lines: list[Line], names: _Names) -> list[Line]:
    """Lines of a name and a value. What stands above them and holds no value is a heading."""
    named = [line for line in lines if names.count(line) == 1 and any(map(is_number, line.cells))]
    if not named:
        return []
    place = [names.position(cell) is None for cell in named[-1].cells].index(False)
    rows = [
        line for line in lines if line.number >= named[0].number or _is_entry(line, place, names)
    ]
    is_numbered = len(rows[0].cells) > 2 and are_row_numbers([row.cells[0] for row in rows])
    skipped = {place, 0} if is_numbered else {place}
    entries = []
    for row in rows:
        values = [cell for j, cell in enumerate(row.cells) if cell and j not in skipped] or [""]
        if len(values) > 1 or len(row.cells) <= place:
            raise InputError(
                f"{path}, line {row.number}: there are {len(row.cells)} cells. "
                "Write one name and one value a line."
            )
        entries.append(Line(row.number, [row.cells[place], *values]))
    return entries


def _is_entry(line: Line, place: int, names: _Names) -> bool:
    if len(line.cells) <= max(place, 1) or not line.cells[place]:
        return False
    return names.position(line.cells[place]) is not None or is_number(line.cells[-1])


def _below_names(path: Path, lines: list[Line], names: _Names) -> list[Line]:
    if len(lines) < 2 or not names.count(lines[-2]) or names.count(lines[-1]):
        return []
    header, row = lines[-2:]
    if len(header.cells) != len(row.cells) or any(map(names.count, lines[:-2])):
        raise InputError(f"{path}, line {row.number}: it needs one value below each name.")
    pairs = zip(header.cells, row.cells, strict=True)
    return [Line(row.number, [name, value]) for name, value in pairs if name]


def _bare(lines: list[Line]) -> list[Line]:
    """The values below any headings, without a first row or column that only numbers them."""
    lines = list(itertools.dropwhile(_is_heading, lines))
    if len(lines) == 2 and len(lines[0].cells) > 2 and count_up(lines[0].cells):
        lines = lines[1:]
    is_pairs = len(lines) > 1 and all(len(line.cells) == 2 for line in lines)
    # Without a mark of their own, such lines may as well be numbers with a decimal comma.
    is_marked = is_pairs and not all(line.cells[1].isdigit() for line in lines)
    start = int(is_marked and count_up([line.cells[0] for line in lines]))
    cells = ((line.number, cell) for line in lines for cell in trimmed(line.cells)[start:])
    return [Line(number, [cell]) for number, cell in cells]


def _is_heading(line: Line) -> bool:
    cells = trimmed(line.cells)
    return not all(is_number(cell) or cell.casefold() in _NOT_HEADINGS for cell in cells)


def _by_name(
    path: Path, entries: list[Line], values: Array, names: _Names
) -> tuple[Array, float | None]:
    found: dict[int, float] = {}
    for entry, value in zip(entries, values.tolist(), strict=True):
        position = names.position(entry.cells[0])
        if position is None or position in found:
            problem = "is no column of the data" if position is None else "is repeated"
            raise InputError(
                f"{path}, line {entry.number}: {entry.cells[0]!r} {problem}. Correct it."
            )
        found[position] = value
    if missing := [name for j, name in enumerate(names.columns) if j not in found]:
        raise InputError(
            f"{path} has no value for {missing[0]!r}. Give one for each column, zeros too."
        )
    return np.array([found[j] for j in range(len(names.columns))]), found.get(len(names.columns))
