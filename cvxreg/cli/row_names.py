"""Row names that pandas or R wrote, which pile up as columns each time a file is saved again."""

import re
import sys
from itertools import pairwise
from pathlib import Path
from typing import Literal

from cvxreg.cli.cells import Line, count_up, is_number
from cvxreg.errors import InputError

# What pandas, readr, Arrow and polars call a nameless first column, and R's spelling of pandas'.
_NAMELESS = re.compile(
    r"|Unnamed(: |\.\.)0(\.\d+)*(_[xy])?|\.\.\.1|X?__index_level_\d+__|X?_duplicated_\d+"
)
# Names that programs give to row names, but that a predictor can have too.
_SHARED = re.compile(
    r"X(\.\d+|\.[xy])*|index|level_\d+|Unnamed(: |\.\.)\d+|\.\.\.\d+|[Rr]ow\.?names?|rowid|rn"
)
# Others number the columns that have no name. Beside a second, the first is just a predictor.
_NUMBERED = re.compile(r"(V|X|Column|column_)1(_\d+)?")


def may_name_rows(name: str, names: list[str]) -> bool:
    if numbered := _NUMBERED.fullmatch(name):
        return f"{numbered[1]}2" not in names
    return bool(_NAMELESS.fullmatch(name) or _SHARED.fullmatch(name))


def are_row_numbers(cells: list[str]) -> bool:
    """Whether they could be, after rows were filtered or shuffled, or tables stacked."""
    if not all(map(str.isdecimal, cells)):
        return False
    steps = sum(float(after) - float(before) == 1 for before, after in pairwise(cells))
    return len({*cells}) == len(cells) or steps > len(cells) / 2


def row_name_columns(
    path: Path, names: list[str], rows: list[Line], undecided: list[int], has_predictor: bool
) -> set[int]:
    """Those of the `undecided` columns to leave out. What could be a predictor is never silent."""
    columns = {
        j: [row.cells[j] if j < len(row.cells) else "" for row in rows]
        for j, name in enumerate(names)
        if may_name_rows(name, names)
    }
    suspects = [j for j in undecided if j in columns]
    if not has_predictor and suspects == undecided:
        # Something has to predict the target, and row names are put in front of it.
        suspects = suspects[:-1] + [j for j in suspects[-1:] if _NAMELESS.fullmatch(names[j])]
    found = set()
    for j in suspects:
        cells, is_leading = columns[j], all(before in columns for before in range(j))
        is_copy = [*columns.values()].count(cells) > 1 and all(map(str.isdecimal, cells))
        is_count = count_up(sorted(cells, key=lambda cell: (len(cell), cell)))
        verdict = _judge(names[j], cells, is_leading, is_copy or is_count)
        name = names[j] if names[j].isalnum() else f'"{names[j]}"'
        if verdict == "doubtful":
            raise InputError(
                f"{path}, column {names[j]!r}: it may be row numbers that pandas or R saved, or a "
                f"predictor. Pass --drop {name} to leave it out, or --keep {name} to fit it."
            )
        if verdict == "likely":
            print(
                f"{path}, column {names[j]!r}: left out as row numbers that pandas or R saved. "
                f"Pass --keep {name} to fit it, or --drop {name} to confirm.",
                file=sys.stderr,
            )
        if verdict != "predictor":
            found.add(j)
    return found


def _judge(
    name: str, cells: list[str], is_leading: bool, numbers_rows: bool
) -> Literal["certain", "likely", "doubtful", "predictor"]:
    """`numbers_rows`: the cells count the rows in some order, or repeat another such column."""
    is_text = not any(map(is_number, cells))
    if _NAMELESS.fullmatch(name):
        if is_text or all(map(str.isdecimal, cells)):
            return "certain"
        return "doubtful" if name else "likely"
    if not is_leading:
        return "doubtful" if numbers_rows else "predictor"
    if is_text and len({*cells}) == len(cells):
        return "certain"
    if numbers_rows:
        return "likely"
    return "doubtful" if are_row_numbers(cells) else "predictor"
