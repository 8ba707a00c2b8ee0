"""`study`: run every planned row that is not saved yet."""

from __future__ import annotations

import json
import numbers
import os
import signal
import subprocess
import sys
from collections.abc import Callable, Generator, Iterable
from contextlib import ExitStack, closing, suppress
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

import cvxpy as cp

from cvxreg import inputs
from cvxreg.comparison.methods import CONSTRAINED_LASSO, METHODS
from cvxreg.comparison.runner import MEMORY_LIMIT, warm_up
from cvxreg.errors import CvxregError, InputError
from cvxreg.growth import store
from cvxreg.growth.plan import Row, Settings
from cvxreg.growth.results import Study

Number = TypeVar("Number", int, float)

# The methods hold X and its k × k Gram matrix densely: at most 1.6 GB and 0.2 GB.
LARGEST_K = 5000
MOST_ENTRIES = 2 * 10**8
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


def study(
    ks: Iterable[int] = (*range(2, 19), 24, 32, 48, 64, 96, 128),
    *,
    ns: Iterable[int] | int | None = None,
    correlations: Iterable[float] | float = 0.0,
    fractions: Iterable[float] | float = 0.5,
    seeds: Iterable[int] | int = 3,
    methods: Iterable[str] | str | None = None,
    solver: str = "OSQP",
    time_limit: float = 30.0,
    memory_limit: float = MEMORY_LIMIT,
    out: str | os.PathLike[str] | None = None,
) -> Study:
    """Compare the methods for ‖w‖₁ ≤ t on random data, at every combination of these settings.

    Args:
        ks: numbers of columns of X.
        ns: numbers of rows; 5k by default.
        correlations: between neighbouring columns, as AR(1).
        fractions: t as shares of the least-squares L1 norm.
        seeds: the seeds of the data, or how many.
        methods: any of "polyhedron", "sign_set", "sign_set_warm", "compact", "split", "cvxpy" and
            "engine"; all by default.
        solver: the CVXPY solver that the QP methods share.
        time_limit: seconds for each run, which is killed beyond them.
        memory_limit: bytes for each run, likewise.
        out: a folder in which rows are saved as they finish, and from which the study resumes.

    Examples:
        >>> import cvxreg as cr
        >>> result = cr.study(ks=[2, 3, 4], seeds=1, methods="polyhedron")
        >>> result.curve("polyhedron", "constraints").median
        array([ 4.,  8., 16.])
    """
    if not hasattr(os, "fork"):
        raise InputError("study needs fork to enforce its limits. Run it on Linux, macOS or WSL.")
    if isinstance(seeds, numbers.Integral):
        seeds = range(inputs.count("seeds", seeds, 1))
    settings = Settings(
        _axis("ks", ks, lambda name, k: inputs.count(name, k, 1)),
        None if ns is None else _axis("ns", ns, lambda name, n: inputs.count(name, n, 1)),
        _axis("correlations", correlations, inputs.number),
        _axis("fractions", fractions, inputs.number),
        _axis("seeds", seeds, lambda name, seed: inputs.count(name, seed, 0)),
        inputs.choices("method", methods, CONSTRAINED_LASSO),
        inputs.choice("solver", solver, cp.installed_solvers()),
        inputs.number("time_limit", time_limit, positive=True),
        inputs.number("memory_limit", memory_limit, positive=True),
    )
    _require_possible(settings)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()) if out is None else out)
        environment, rows, save = stack.enter_context(store.resume(folder, settings))
        done = {row.key for row in rows}
        waiting = [row for row in settings.planned() if row.key not in done]
        for row in stack.enter_context(closing(_measured(waiting, settings))):
            save(row)
            rows.append(row)
    return Study(settings, environment, tuple(rows))


def _axis(name: str, values: Any, check: Callable[[str, Any], Number]) -> list[Number]:
    checked = sorted({check(f"A value in {name}", value) for value in inputs.several(values)})
    if not checked:
        raise InputError(f"{name} is empty. Pass at least one value.")
    return checked


def _require_possible(settings: Settings) -> None:
    k = settings.ks[-1]
    n = settings.ns[-1] if settings.ns else 5 * k
    if k > LARGEST_K or n * k > MOST_ENTRIES:
        raise InputError(
            f"The largest problem is {n:,} × {k:,}. "
            f"Keep k within {LARGEST_K:,} and n·k within {MOST_ENTRIES:,}."
        )
    if settings.correlations[-1] >= 1:
        raise InputError(f"correlations has {settings.correlations[-1]:g}. Pass values below 1.")
    warm_up(METHODS["compact"], settings.solver)  # refuses a solver that takes no QPs


def _measured(waiting: list[Row], settings: Settings) -> Generator[Row, None, None]:
    if not waiting:
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    console = Console(stderr=True)
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    progress = Progress(
        *columns, console=console, disable=not (console.is_terminal or console.is_jupyter)
    )
    worker = subprocess.Popen(
        [sys.executable, "-m", "cvxreg.growth.worker"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        bufsize=1,
        env=os.environ | _ONE_THREAD | {"PYTHONPATH": os.pathsep.join(sys.path)},
        process_group=0,
    )
    assert worker.stdout is not None
    with worker, progress:
        try:
            print(json.dumps(asdict(settings)), file=worker.stdin)
            bar = progress.add_task("starting", total=len(waiting))
            for row in waiting:
                print(json.dumps(asdict(row)), file=worker.stdin)
                progress.update(bar, description=f"k = {row.k:<4} {row.method:<13}")
                if not (answer := worker.stdout.readline()):
                    raise CvxregError(
                        "The measuring process ended. Run the study again to resume it."
                    )
                yield Row(**json.loads(answer))
                progress.advance(bar)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(worker.pid, signal.SIGKILL)
