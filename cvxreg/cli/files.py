"""Users' tables of data and of coefficients. No row is ever dropped silently."""

from pathlib import Path

import numpy as np

from cvxreg.arrays import Array
from cvxreg.cli.cells import DELIMITERS, Line, is_number, numbers, read_text, split
from cvxreg.datasets import Dataset
from cvxreg.errors import InputError

# A header is looked for in this many characters at the top of a file.
_TOP = 2**20
_ROW_NAMES = ("", "Unnamed: 0", "...1")
_INTERCEPT = ("(intercept)", "intercept")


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
    table, response = numbers(path, filled, names, delimiter, decimal), _target(path, names, target)
    columns = tuple(name for position, name in enumerate(names) if position != response)
    return Dataset(path.name, np.delete(table, response, axis=1), table[:, response], columns)


def _column_names(path: Path, header: Line, rows: list[Line], delimiter: str) -> list[str]:
    names = _trimmed(header.cells)
    # R leaves the header a cell short when it writes row names, which are words or count from 1.
    is_short = all(len(_trimmed(row.cells)) == len(names) + 1 for row in rows)
    if is_short and (_count_up(rows) or not any(is_number(row.cells[0]) for row in rows)):
        names = ["", *names]
    for position, name in enumerate(names):
        if position and (not name or name in names[:position]):
            problem = f"the name {name!r} appears twice" if name else "the name is missing"
            raise InputError(
                f"{path}, line {header.number}, column {position + 1}: {problem}. "
                "Give it its own, or remove the column."
            )
    for row in rows:
        if len(_trimmed(row.cells)) > len(names):
            raise InputError(
                f"{path}, line {row.number}, column {len(names) + 1}: there are more cells than "
                f"the {len(names)} names on line {header.number}. Check for a stray {delimiter!r}."
            )
    return names


def _count_up(lines: list[Line]) -> bool:
    return all(line.cells[0] == str(i) for i, line in enumerate(lines, start=1))


def _one_value_a_line(path: Path, lines: list[Line], columns: tuple[str, ...]) -> list[Line]:
    """Any layout of coefficients as lines of a value, or of a name and a value."""
    known = {name.casefold() for name in (*columns, *_INTERCEPT)}
    if len(lines) == 1 and all(map(is_number, lines[0].cells)):
        return [Line(lines[0].number, [cell]) for cell in lines[0].cells]
    if len(lines) == 2 and len(lines[0].cells) == len(lines[1].cells):
        pairs = [list(pair) for pair in zip(lines[0].cells, lines[1].cells, strict=True) if pair[0]]
        if all(name.casefold() in known for name, _ in pairs):
            return [Line(lines[1].number, pair) for pair in pairs]
    for line in lines:
        if line.cells[-1] == ".":  # how R prints the zeros of a sparse matrix
            line.cells[-1] = "0"
    if lines and not is_number(lines[0].cells[-1]) and lines[0].cells[0].casefold() not in known:
        lines = lines[1:]  # a header
    for line in lines:
        if len(line.cells) != len(lines[0].cells) or len(line.cells) > 2:
            raise InputError(
                f"{path}, line {line.number}: there are {len(line.cells)} cells. "
                "Write one value a line, all with their names or none."
            )
    return lines


def read_coefficients(
    path: Path, columns: tuple[str, ...], decimal: str | None
) -> tuple[Array, float | None]:
    """From lines of name and value, from names above values, or from bare values in order."""
    text = read_text(path)
    delimiter = next((d for d in DELIMITERS[:2] if d in text), ";" if decimal == "," else ",")
    lines = [Line(line.number, _trimmed(line.cells)) for line in split(path, text, delimiter)]
    lines = _one_value_a_line(path, lines, columns)
    values = numbers(
        path, [Line(line.number, line.cells[-1:]) for line in lines], ["value"], delimiter, decimal
    ).ravel()
    if lines and len(lines[0].cells) == 2 and not _count_up(lines):
        return _by_name(path, lines, values, columns)
    if len(values) != len(columns):
        raise InputError(
            f"{path} has {len(values)} values but the data have {len(columns)} columns. "
            "Give one for each; for an intercept too, write names and values, with '(Intercept)'."
        )
    return values, None


def _by_name(
    path: Path, lines: list[Line], values: Array, columns: tuple[str, ...]
) -> tuple[Array, float | None]:
    found: dict[str | None, float] = {}
    for line, value in zip(lines, values.tolist(), strict=True):
        label = line.cells[0]
        spellings = label, label.removeprefix("'")
        matches = [c for c in columns if c in spellings] or [
            c for c in columns if c.casefold() == label.casefold()
        ]
        name = matches[0] if len(matches) == 1 else None
        if name in found or (name is None and label.casefold() not in _INTERCEPT):
            raise InputError(
                f"{path}, line {line.number}, column 1: "
                f"{label!r} is repeated, or is no column of the data. Correct it."
            )
        found[name] = value
    if missing := [name for name in columns if name not in found]:
        raise InputError(
            f"{path} has no value for {missing[0]!r}. Give one for each column, zeros too."
        )
    return np.array([found[name] for name in columns]), found.get(None)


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


def _trimmed(cells: list[str]) -> list[str]:
    return cells[: max(position for position, cell in enumerate(cells) if cell) + 1]
