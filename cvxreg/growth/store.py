"""A study's folder: study.json holds its settings, and results.csv gains a line for each run."""

import csv
import io
import json
import os
import platform
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, astuple, fields
from importlib import metadata
from pathlib import Path
from typing import Any, get_args

from cvxreg.errors import InputError
from cvxreg.growth.plan import Row, Settings

FORMAT = 1
_PACKAGES = ("cvxreg", "cvxpy", "osqp", "clarabel", "numpy", "scipy", "numba")
_COLUMNS: dict[str, Any] = {
    field.name: (get_args(field.type) or [field.type])[0] for field in fields(Row)
}


def environment() -> dict[str, Any]:
    import psutil

    return {
        "system": f"{platform.system()} {platform.machine()}",
        "processor": _processor(),
        "cores": os.cpu_count(),
        "memory_gib": round(psutil.virtual_memory().total / 2**30),
        "python": platform.python_version(),
        **{package: metadata.version(package) for package in _PACKAGES},
    }


def load(folder: Path) -> tuple[Settings, dict[str, Any], list[Row]]:
    try:
        about = json.loads((folder / "study.json").read_bytes())
        if about["format"] != FORMAT:
            raise ValueError(f"its format is {about['format']} and this cvxreg reads {FORMAT}")
        lines = csv.DictReader(io.StringIO(_complete_lines(folder).decode("utf-8-sig")))
        rows = [_row(line) for line in lines]
        return Settings(**about["settings"]), about["environment"], rows
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"{folder} holds no study that can be read ({type(error).__name__}: {error}). "
            "Restore its files, or pass another folder."
        ) from None


@contextmanager
def resume(
    folder: Path, settings: Settings
) -> Iterator[tuple[dict[str, Any], list[Row], Callable[[Row], None]]]:
    """Start or continue a study: its environment, its rows so far, and a function to save one."""
    import fcntl

    try:
        folder.mkdir(parents=True, exist_ok=True)
        if not (folder / "study.json").exists():
            _start(folder, settings)
        lock = (folder / "study.json").open("rb")
    except OSError as error:
        raise InputError(
            f"out is {folder}, which cannot be used: {error.strerror}. Pass another."
        ) from None
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(
                f"A study is running in {folder}. Wait, or pass another folder."
            ) from None
        earlier, recorded, rows = load(folder)
        _require_same(folder, asdict(earlier), asdict(settings))
        if len(rows) < sum(1 for _ in settings.planned()):
            _require_same(folder, recorded, environment())
        kept = len(_complete_lines(folder))
        with (folder / "results.csv").open("a", encoding="utf-8", newline="", buffering=1) as file:
            file.truncate(kept)
            writer = csv.writer(file, lineterminator="\n")
            if not kept:
                writer.writerow(_COLUMNS)
            yield recorded, rows, lambda row: writer.writerow(astuple(row))


def _row(line: dict[str, str]) -> Row:
    values: dict[str, Any] = {
        name: kind(line[name]) if line[name] else None for name, kind in _COLUMNS.items()
    }
    return Row(**values)


def _start(folder: Path, settings: Settings) -> None:
    unfinished = folder / "study.json.part"
    if others := [
        p.name for p in folder.iterdir() if p != unfinished and not p.name.startswith(".")
    ]:
        raise InputError(f"{folder} holds {others[0]} but no study. Pass an empty or new folder.")
    about = {"format": FORMAT, "settings": asdict(settings), "environment": environment()}
    unfinished.write_text(json.dumps(about, indent=2), encoding="utf-8")
    unfinished.replace(folder / "study.json")


def _require_same(folder: Path, earlier: dict[str, Any], now: dict[str, Any]) -> None:
    for name, value in now.items():
        if earlier.get(name) != value:
            raise InputError(
                f"{folder} holds a study with {name} = {earlier.get(name)}, not {value}. "
                "Results are never mixed: pass another folder."
            )


def _complete_lines(folder: Path) -> bytes:
    """A line that was cut off by a kill is no result."""
    path = folder / "results.csv"
    content = path.read_bytes() if path.exists() else b""
    return content[: content.rfind(b"\n") + 1]


def _processor() -> str:
    description = Path("/proc/cpuinfo")
    lines = description.read_text("utf-8").splitlines() if description.exists() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return next(names, platform.processor())
