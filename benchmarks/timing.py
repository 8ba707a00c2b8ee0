"""Times of our call and of its peers, by the method of docs/performance.md."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

ACCURACY = 1e-6
# A peer is not pursued once a single run takes this many times the fastest peer's.
PATIENCE = 2


class MissingError(Exception):
    pass


def certified_objectives(result):
    """The objective at each level of a Path, or of a Solution, or of a Selection's solution."""
    result = getattr(result, "solution", result)
    certificates = getattr(result, "certificates", None) or [result.certificate]
    return np.array([certificate.objective for certificate in certificates])


@dataclass
class Task:
    """`objective` takes one row of coefficients for each level; an infeasible row gets inf.

    `optimum` takes the result of `ours`, and gives the values that `objective` must reach.
    Without a common optimum, `objective` is None and peers run at their defaults.
    """

    ours: Callable
    objective: Callable | None
    peers: list
    optimum: Callable = certified_objectives


class Goal(NamedTuple):
    """A ratio to reach against the fastest peer whose name starts with `against`."""

    ratio: float
    against: str = ""


class Outcome(NamedTuple):
    """`seconds` is inf for a peer that is missing, was dropped or never became accurate."""

    peer: Any
    text: str
    seconds: float = math.inf
    tolerance: float | None = None


def clocked(call):
    """`call()` as a run: a function of a tolerance, which returns seconds and a result."""

    def run(_=None):
        start = time.perf_counter()
        result = call()
        return time.perf_counter() - start, result

    return run


def fastest(run, tolerance=None, first=math.inf):
    """The least time of up to 20 runs, or as many as fit in a second."""
    times = []
    while len(times) < 20 and sum(times) < 1:
        times.append(run(tolerance)[0])
    return min(first, *times)


def is_accurate(values, optimum):
    return (abs(values / optimum - 1) <= ACCURACY).all()


def race(peer, objective, optimum, to_beat):
    """The peer's time at its loosest sufficient tolerance."""
    try:
        if objective is not None and not peer.name.startswith("CVXPY"):
            peer.run(peer.tolerances[0])  # loads and compiles
        for tolerance in peer.tolerances:
            seconds, ws = peer.run(tolerance)
            if objective is None or (
                len(ws) == len(optimum) and is_accurate(objective(ws), optimum)
            ):
                if seconds < PATIENCE * to_beat:
                    seconds = fastest(peer.run, tolerance, seconds)
                return Outcome(peer, milliseconds(seconds), seconds, tolerance)
            if seconds > PATIENCE * to_beat + 0.005:
                return Outcome(peer, f"> {milliseconds(seconds)}")
    except MissingError:
        return Outcome(peer, "missing")
    return Outcome(peer, "not accurate")


def race_all(task, result, goals):
    """Outcomes, fastest first. Peers that a goal names can be cut short only by each other."""
    optimum, outcomes = task.optimum(result), []
    for peer in task.peers:
        named = (goal.against for goal in goals if peer.name.startswith(goal.against))
        to_beat = least_time(outcomes, max(named, key=len, default=""))
        outcomes.append(race(peer, task.objective, optimum, to_beat))
    return sorted(outcomes, key=lambda outcome: (outcome.seconds, outcome.peer.name))


def least_time(outcomes, prefix):
    times = (outcome.seconds for outcome in outcomes if outcome.peer.name.startswith(prefix))
    return min(times, default=math.inf)


def milliseconds(seconds):
    return f"{1000 * seconds:,.0f}" if seconds >= 0.01 else f"{1000 * seconds:.2g}"
