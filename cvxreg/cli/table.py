"""Users' tables of data. No row is ever dropped silently."""

from collections.abc import Sequence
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
    uncommented,
)
from cvxreg.cli.row_names import row_name_columns
from cvxreg.datasets import Dataset
from cvxreg.errors import InputError

# A header is looked for only at the top of a file, since each delimiter needs a pass of its own.
_HEAD_CHARACTERS, _HEAD_LINES = 2**20, 100


def read_table(
    path: Path, target: str, decimal: str | None, drop: Sequence[str] = (), keep: Sequence[str] = ()
) -> Dataset:
    text = read_text(path)
    delimiter, start = _find_header(path, text, target)
    lines = split(path, text, delimiter)
    for line in lines[:start]:
        if sum(map(is_number, line.cells)) > max(1, len(lines[start].cells) // 2):
            raise InputError(
                f"{path}, line {line.number}: numbers stand above the header. Move or remove them."
            )
    header, rows = lines[start], lines[start + 1 :]
    if header.cells[0].casefold() != target.casefold() and header.cells[0] != "#":
        header = uncommented(header)
    if not rows:
        raise InputError(f"{path} has no rows below its header on line {header.number}. Add some.")
    names = _column_names(path, header, rows, delimiter)
    response = _position(path, names, target, "--target")
    left_out = {_position(path, names, name, "--drop") for name in drop}
    kept = {_position(path, names, name, "--keep") for name in keep}
    if both := left_out & kept:
        raise InputError(f"--drop and --keep both name {names[min(both)]!r}. Pass only one.")
    undecided = [j for j in range(len(names)) if j not in {response, *left_out, *kept}]
    left_out |= row_name_columns(path, names, rows, undecided, has_predictor=bool(kept))
    used = [j for j in range(len(names)) if j not in left_out or j == response]
    if len(used) < 2:
        raise InputError(f"{path} has no column left beside {target!r}. Keep at least one.")
    if left_out or any(len(row.cells) != len(names) for row in rows):
        padded = ((row.number, row.cells + [""] * len(names)) for row in rows)
        rows = [Line(number, [cells[j] for j in used]) for number, cells in padded]
    table = numbers(path, rows, [names[j] for j in used], delimiter, decimal)
    columns, place = tuple(names[j] for j in used if j != response), used.index(response)
    return Dataset(path.name, np.delete(table, place, axis=1), table[:, place], columns)


def _column_names(path: Path, header: Line, rows: list[Line], delimiter: str) -> list[str]:
    names = trimmed(header.cells)
    # R leaves the header a cell short when it writes row names, which are words or a count.
    is_short = all(len(trimmed(row.cells)) == len(names) + 1 for row in rows)
    labels = [row.cells[0] for row in rows] if is_short else []
    if is_short and (count_up(labels) or not any(map(is_number, labels))):
        names = ["", *names]
    firsts: dict[str, int] = {}
    for position, name in enumerate(names):
        if firsts.setdefault(name, position) < position or (position and not name):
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
    found, head = [], text[:_HEAD_CHARACTERS]
    for delimiter in DELIMITERS:
        lines = split(path, head, delimiter) if delimiter in head else []
        for position, line in enumerate(lines[:_HEAD_LINES]):
            cells = [cell.casefold() for cell in line.cells if cell]
            spellings = *cells, uncommented(line).cells[0].casefold()
            if len(cells) > 1 and target.strip().casefold() in spellings:
                found.append((-len(cells), position, delimiter))
    if not found:
        raise InputError(
            f"{path} has no header with the column {target!r} beside others. Check --target, and "
            "separate cells by commas, semicolons or tabs."
        )
    _, position, delimiter = min(found)
    return delimiter, position


def _position(path: Path, names: list[str], name: str, option: str) -> int:
    if name in names:
        return names.index(name)
    matches = [known for known in names if known.casefold() == name.strip().casefold()]
    if len(matches) != 1:
        raise InputError(
            f"{path} has the columns {matches or names}. Spell {option} as one of them."
        )
    return names.index(matches[0])
