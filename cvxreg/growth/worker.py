"""The process that measures: it reads planned rows as JSON lines, and answers with finished ones.

Each run is a fork of this warm process. So it can be killed, and its peak memory is its own.
"""

import json
import math
import multiprocessing
import os
import resource
import signal
import statistics
import sys
import time
from dataclasses import asdict, replace
from multiprocessing.connection import Connection

import psutil

from cvxreg.builders import lasso
from cvxreg.certificate import SOLVE_TOL
from cvxreg.comparison.methods import METHODS, verified
from cvxreg.comparison.qp import Instance
from cvxreg.comparison.run import Run
from cvxreg.comparison.runner import warm_up
from cvxreg.growth.plan import Row, Scenario, Settings
from cvxreg.solvers import driver

# Enough for a median that one or two disturbed runs cannot move.
_MOST_REPEATS = 5
# A run is repeated only while its repeats have taken less than this many seconds.
_REPEAT_BUDGET = 0.15
# Time for a solver to notice its own limit, and report how far it came, before it is killed.
_GRACE = 0.5
# Short enough that a run cannot allocate much beyond its limit between two looks.
_POLL_SECONDS = 0.005


def supervise(row: Row, settings: Settings) -> Row:
    """Measure one row in a child process, which is killed if it passes a limit."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=_measure, args=(row, settings, sender))
    child.start()
    sender.close()
    watched = psutil.Process(child.pid)
    deadline = ceiling = math.inf
    try:
        while True:
            if receiver.poll(_POLL_SECONDS):
                message = receiver.recv()
                if isinstance(message, Row):
                    over = (message.peak_bytes or 0) > settings.memory_limit
                    return replace(row, status="memory_limit") if over else message
                # The child sends its resident memory as a run starts, and None once runs are over.
                deadline = ceiling = math.inf
                if message is not None:
                    deadline = time.monotonic() + settings.time_limit + _GRACE
                    ceiling = message + settings.memory_limit
            elif time.monotonic() > deadline:
                return replace(row, status="time_limit")
            elif watched.memory_info().rss > ceiling:
                return replace(row, status="memory_limit")
    except (EOFError, psutil.NoSuchProcess):
        return replace(row, status="crashed")
    finally:
        child.kill()
        child.join()
        receiver.close()


def _measure(row: Row, settings: Settings, sender: Connection) -> None:
    X, y, t = Scenario(row.n, row.correlation, row.fraction).data(row.k, row.seed)
    problem, method = lasso(X, y, t=t).plain(), METHODS[row.method]
    warm_up(method, settings.solver)
    baseline, peak = psutil.Process().memory_info().rss, 0
    runs: list[Run] = []
    while len(runs) < _MOST_REPEATS and sum(run.seconds for run in runs) < _REPEAT_BUDGET:
        sender.send(baseline)
        instance = Instance(problem, settings.solver, settings.time_limit, settings.memory_limit)
        runs.append(method.solve(instance))
        peak = peak or _peak_memory()
    sender.send(None)

    run = runs[0]
    row = replace(
        row,
        status=run.status,
        constraints=run.constraints,
        variables=run.variables,
        nonzeros=run.nonzeros,
    )
    if run.status != "too_large":
        best = driver.solve(problem, SOLVE_TOL).candidate
        run = verified(run, problem, best)
        seconds = [each.seconds for each in runs]
        row = replace(
            row,
            verdict=run.verdict,
            rounds=run.qp_solves,
            peak_active=run.peak_active,
            support=int((best.w != 0).sum()),
            seconds=statistics.median(seconds),
            build_seconds=statistics.median(each.seconds - each.solve_seconds for each in runs),
            solve_seconds=statistics.median(each.solve_seconds for each in runs),
            spread=max(seconds) - min(seconds),
            repeats=len(runs),
            peak_bytes=max(peak - baseline, 0),
            distance=run.distance,
        )
    sender.send(row)


def _peak_memory() -> int:
    unit = 1 if sys.platform == "darwin" else 1024  # macOS counts bytes, and Linux KiB
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    # Solvers may print. Answers keep the real standard output to themselves.
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    settings = Settings(**json.loads(input()))
    for name in {*settings.methods, "engine"}:
        warm_up(METHODS[name], settings.solver)
    for line in sys.stdin:
        print(json.dumps(asdict(supervise(Row(**json.loads(line)), settings))), file=answers)


if __name__ == "__main__":
    main()
