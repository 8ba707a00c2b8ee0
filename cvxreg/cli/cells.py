"""A text file as rows of cells, and cells as numbers. Whatever is ambiguous is an error."""

import csv
import io
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cvxreg.errors import InputError
from cvxreg.support.arrays import Array

DELIMITERS = ("\t", ";", ",")
# Every cell is held as a Python string, which takes many times the file's size.
LARGEST_FILE = 500 * 10**6
_NUMBER = re.compile(r"[-+]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][-+]?[0-9]+)?")
# A mark that is followed by three digits may as well group thousands.
_GROUPED = re.compile(r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}")


class Line(NamedTuple):
    number: int
    cells: list[str]


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > LARGEST_FILE:
            raise InputError(
                f"{path} is over {LARGEST_FILE // 10**6} MB. Load it in Python instead."
            )
        return path.read_text("utf-8-sig")
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check the path.") from None
    except UnicodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as CSV UTF-8.") from None


def split(path: Path, text: str, delimiter: str) -> list[Line]:
    """The lines that hold anything, with their cells trimmed."""
    reader = csv.reader(
        io.StringIO(text.replace("−", "-")), delimiter=delimiter, skipinitialspace=True
    )
    try:
        return [
            Line(reader.line_num, cells) for row in reader if any(cells := [*map(str.strip, row)])
        ]
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}. Check its quotes.") from None


def count_up(cells: Sequence[str]) -> bool:
    """Whether they only number things, from 0 or from 1."""
    return any(all(cell == str(i) for i, cell in enumerate(cells, start)) for start in (0, 1))


def uncommented(line: Line) -> Line:
    """NumPy puts a hash before a header."""
    first, *rest = line.cells
    return Line(line.number, rest if first == "#" and rest else [first.removeprefix("# "), *rest])


def trimmed(cells: list[str]) -> list[str]:
    return cells[: next(end for end in range(len(cells), 0, -1) if cells[end - 1])]


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def numbers(
    path: Path, lines: Sequence[Line], columns: Sequence[str], delimiter: str, decimal: str | None
) -> Array:
    """`decimal` is "." or ",", or None to read it off the cells."""

    def complain(position: int, problem: str) -> InputError:
        line, column = divmod(position, len(columns))
        return InputError(
            f"{path}, line {lines[line].number}, column {columns[column]!r}: {problem}"
        )

    cells = [cell for line in lines for cell in line.cells]
    text = "".join(cells)
    if (values := _parse(cells, text)) is None:
        first = next(i for i, cell in enumerate(cells) if not is_number(cell))
        seen = f"{cells[first]!r} is not a plain number" if cells[first] else "the cell is empty"
        raise complain(first, f"{seen}. Correct it, remove that row, or leave the column out.")
    marks = [mark for mark in ".," if mark in text]
    if decimal is None:
        certain = [m for m in marks if any(m in c and not _GROUPED.fullmatch(c) for c in cells)]
        # Where commas separate the cells and appear in none, a point is a decimal point.
        decimal = certain[0] if certain else "." if delimiter == "," and "," not in marks else None
    if doubtful := {*marks} - {decimal}:
        first = next(i for i, cell in enumerate(cells) if doubtful & {*cell})
        if decimal is None:
            advice = "may have a decimal mark or a thousands mark. Pass --decimal point or comma"
        else:
            advice = (
                f"does not use the decimal mark {decimal!r}. Save numbers without thousands marks"
            )
        raise complain(first, f"{cells[first]!r} {advice}.")
    if not np.isfinite(values).all():
        raise complain(int(np.argmin(np.isfinite(values))), "the number is too large. Correct it.")
    return values.reshape(len(lines), len(columns))


def _parse(cells: list[str], text: str) -> Array | None:
    """None unless all are numbers. Among these characters, `float` takes just what _NUMBER does."""
    if not text.isascii() or text.encode().translate(None, b"0123456789+-.,eE"):
        return None
    pointed = (cell.replace(",", ".") for cell in cells) if "," in text else cells
    try:
        return np.fromiter(map(float, pointed), float, len(cells))
    except ValueError:
        return None
