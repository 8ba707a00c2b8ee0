"""Users' tables of data. No row is ever dropped silently."""

from pathlib import Path

import numpy as np

from cvxreg.cli.cells import (
    DELIMITERS,
    Line,
    count_up,
    is_number,
    numbers,
    read_text,
    split,
    trimmed,
)
from cvxreg.datasets import Dataset
from cvxreg.errors import InputError

# A header is looked for in this many characters at the top of a file.
_TOP = 2**20
_ROW_NAMES = ("", "Unnamed: 0", "...1")


def read_table(path: Path, target: str, decimal: str | None) -> Dataset:
    text = read_text(path)
    delimiter, start = _find_header(path, text, target)
    lines = split(path, text, delimiter)
    for line in lines[:start]:
        if sum(map(is_number, line.cells)) > max(1, len(lines[start].cells) // 2):
            raise InputError(
                f"{path}, line {line.number}: numbers stand above the header. Move or remove them."
            )
    header, rows = lines[start], lines[start + 1 :]
    if not rows:
        raise InputError(f"{path} has no rows below its header on line {header.number}. Add some.")
    names = _column_names(path, header, rows, delimiter)
    first = int(names[0] in _ROW_NAMES)
    filled = [Line(row.number, (row.cells + [""] * len(names))[first : len(names)]) for row in rows]
    names = names[first:]
    table = numbers(path, filled, names, delimiter, decimal)
    response = _target(path, names, target)
    columns = tuple(name for position, name in enumerate(names) if position != response)
    return Dataset(path.name, np.delete(table, response, axis=1), table[:, response], columns)


def _column_names(path: Path, header: Line, rows: list[Line], delimiter: str) -> list[str]:
    names = trimmed(header.cells)
    # R leaves the header a cell short when it writes row names, which are words or count from 1.
    is_short = all(len(trimmed(row.cells)) == len(names) + 1 for row in rows)
    if is_short and (count_up(rows) or not any(is_number(row.cells[0]) for row in rows)):
        names = ["", *names]
    for position, name in enumerate(names):
        if position and (not name or name in names[:position]):
            problem = f"the name {name!r} appears twice" if name else "the name is missing"
            raise InputError(
                f"{path}, line {header.number}, column {position + 1}: {problem}. "
                "Give it its own, or remove the column."
            )
    for row in rows:
        if len(trimmed(row.cells)) > len(names):
            raise InputError(
                f"{path}, line {row.number}, column {len(names) + 1}: there are more cells than "
                f"the {len(names)} names on line {header.number}. Check for a stray {delimiter!r}."
            )
    return names


def _find_header(path: Path, text: str, target: str) -> tuple[str, int]:
    """The delimiter, and the position of the first line that has the target beside other cells."""
    found = []
    for delimiter in DELIMITERS:
        lines = split(path, text[:_TOP], delimiter) if delimiter in text[:_TOP] else []
        for position, line in enumerate(lines[:100]):
            cells = [cell.casefold() for cell in line.cells if cell]
            if len(cells) > 1 and target.strip().casefold() in cells:
                found.append((-len(cells), position, delimiter))
    if not found:
        raise InputError(
            f"{path} has no header with the column {target!r} beside others. Check --target, and "
            "separate cells by commas, semicolons or tabs."
        )
    _, position, delimiter = min(found)
    return delimiter, position


def _target(path: Path, names: list[str], target: str) -> int:
    if target in names:
        return names.index(target)
    matches = [name for name in names if name.casefold() == target.strip().casefold()]
    if len(matches) != 1:
        raise InputError(
            f"{path} has the columns {matches or names}. Spell --target as one of them."
        )
    return names.index(matches[0])
