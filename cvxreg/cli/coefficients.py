"""Coefficients as R, Julia, MATLAB and Python write them to a file."""

from pathlib import Path

import numpy as np

from cvxreg.arrays import Array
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
from cvxreg.errors import InputError

_INTERCEPT = ("(intercept)", "intercept")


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
    lines = [Line(line.number, trimmed(line.cells)) for line in split(path, text, delimiter)]
    lines = _one_value_a_line(path, lines, columns)
    values = numbers(
        path, [Line(line.number, line.cells[-1:]) for line in lines], ["value"], delimiter, decimal
    ).ravel()
    if lines and len(lines[0].cells) == 2 and not count_up(lines):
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
