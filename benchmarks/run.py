"""Time cvxreg beside its peers, by the method of docs/performance.md."""

import argparse
import math
import os
import platform
import re
import secrets
import warnings
from contextlib import ExitStack
from pathlib import Path

import cases
import limits
import numpy as np
from pages import publish, row, versions
from peers import MissingError, timed
from threadpoolctl import threadpool_info, threadpool_limits

ACCURACY = 1e-6
# A peer is not pursued once a single run takes this many times the fastest peer's.
PATIENCE = 2
PACKAGES = "numpy scipy numba cvxpy scikit-learn celer skglm spgl1 whittaker-eilers pytikhonov"


def fastest(run, tolerance, first=math.inf):
    """The least time of up to 20 runs, or as many as fit in a second."""
    times = []
    while len(times) < 20 and sum(times) < 1:
        times.append(run(tolerance)[0])
    return min(first, *times)


def is_accurate(objective, ws, optimum):
    return len(ws) == len(optimum) and (abs(objective(ws) / optimum - 1) <= ACCURACY).all()


def race(peer, task, optimum, to_beat):
    """The peer's time at its loosest sufficient tolerance: (seconds, tolerance, cell text)."""
    try:
        if task.objective is not None and not peer.name.startswith("CVXPY"):
            peer.run(peer.tolerances[0])  # loads and compiles
        for tolerance in peer.tolerances:
            seconds, ws = peer.run(tolerance)
            if task.objective is None or is_accurate(task.objective, ws, optimum):
                if seconds < PATIENCE * to_beat:
                    seconds = fastest(peer.run, tolerance, seconds)
                return seconds, tolerance, milliseconds(seconds)
            if seconds > PATIENCE * to_beat + 0.005:
                return math.inf, None, f"> {milliseconds(seconds)}"
    except MissingError:
        return math.inf, None, "missing"
    return math.inf, None, "not accurate"


def measure(name, target, task):
    ours = timed(lambda _: task.ours() and None)
    with threadpool_limits(1):
        result = task.ours()
        result = getattr(result, "solution", result)
        certificates = getattr(result, "certificates", None) or [result.certificate]
        optimum = np.array([certificate.objective for certificate in certificates])
        our_time = fastest(ours, None)
        best, cells = (math.inf, None, None), []
        for peer in task.peers:
            seconds, tolerance, text = race(peer, task, optimum, best[0])
            cells.append((seconds, f"{peer.name} {text}"))
            if seconds < best[0]:
                best = seconds, tolerance, peer
    seconds, tolerance, winner = best
    first, *others = (text for _, text in sorted(cells))
    if winner is None:
        return (
            name,
            milliseconds(our_time),
            "none",
            "",
            f"{target}×",
            "",
            ", ".join([first, *others]),
        )
    ratio, threaded = seconds / our_time, fastest(winner.run, tolerance) / fastest(ours, None)
    goal = f"{target}×" if ratio >= target else f"{target}× **missed**"
    return (
        name,
        milliseconds(our_time),
        first,
        f"{ratio:.1f}×",
        goal,
        f"{threaded:.1f}×",
        ", ".join(others),
    )


def milliseconds(seconds):
    return f"{1000 * seconds:,.0f}" if seconds >= 0.01 else f"{1000 * seconds:.2g}"


def setting(seed):
    kernels = {library.get("architecture") for library in threadpool_info()} - {None}
    return (
        f"Seed {seed}. {platform.machine()}, {os.cpu_count()} cores, OpenBLAS kernel "
        f"{', '.join(sorted(kernels))}. "
        f"Python {platform.python_version()}, {versions(PACKAGES.split())}."
    )


def report(arguments):
    yield setting(arguments.seed)
    yield ""
    yield row(
        "problem",
        "ours, ms",
        "fastest peer, ms",
        "ratio",
        "target",
        "ratio, all threads",
        "other peers, ms",
    )
    yield row("---", "--:", "---", "--:", "--:", "--:", "---")
    for name, target, case in cases.cases(arguments.data):
        if re.search(arguments.only, name):
            with ExitStack() as cleanup:
                yield row(
                    *measure(name, target, case(np.random.default_rng(arguments.seed), cleanup))
                )
    if re.search(arguments.only, "limits"):
        yield from ("", row("limit", "measured", "target"), row("---", "--:", "--:"))
        with threadpool_limits(1):
            yield from (
                row(*cells) for cells in limits.measure(np.random.default_rng(arguments.seed))
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6), help="default: fresh")
    parser.add_argument("--only", default="", help="a regular expression for the rows to run")
    parser.add_argument("--data", type=Path, nargs="*", default=[], help=".npz files with X and y")
    parser.add_argument("--write", action="store_true", help="rewrite docs/performance.md")
    arguments = parser.parse_args()
    if arguments.write and arguments.only:
        parser.error("--write needs every row, so it does not go with --only")
    warnings.simplefilter("ignore")  # peers warn at the loose tolerances that are tried first
    publish(report(arguments), "performance.md" if arguments.write else None)


if __name__ == "__main__":
    main()
