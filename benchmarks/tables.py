"""The columns of each kind of table, and the measurements that fill one row of it."""

import math
from collections.abc import Callable
from typing import NamedTuple

from threadpoolctl import threadpool_limits
from timing import Goal, clocked, fastest, least_time, milliseconds, race_all


class Layout(NamedTuple):
    """`measure` takes what a row's case made, and its goals. It gives a cell for each column."""

    columns: tuple
    measure: Callable


def _warm_time(run):
    """The least time on one thread, once compiled, and the result."""
    with threadpool_limits(1):
        result = run()[1]
        return fastest(run), result


def _times(ratio):
    return f"{ratio:.1f}×" if ratio >= 1 else f"{ratio:.2f}×"


def _verdict(goal, is_met):
    return goal if is_met else f"{goal} **missed**"


def _goal_cell(goal, outcomes, our_time):
    ratio = least_time(outcomes, goal.against) / our_time
    text = f"{goal.ratio}× {goal.against}".strip()
    if ratio == math.inf:
        return f"{text}, no peer"
    return _verdict(f"{text} ({_times(ratio)})" if goal.against else text, ratio >= goal.ratio)


def _beside_peers(task, goals):
    goals = [goal if isinstance(goal, Goal) else Goal(goal) for goal in goals]
    ours = clocked(task.ours)
    our_time, result = _warm_time(ours)
    with threadpool_limits(1):
        outcomes = race_all(task, result, goals)
    peers = [f"{outcome.peer.name} {outcome.text}" for outcome in outcomes]
    verdicts = [_goal_cell(goal, outcomes, our_time) for goal in goals]
    best = outcomes[0]
    if best.seconds == math.inf:
        return milliseconds(our_time), "none", "", *verdicts, "", ", ".join(peers)
    threaded = fastest(best.peer.run, best.tolerance) / fastest(ours)
    return (
        milliseconds(our_time),
        peers[0],
        _times(best.seconds / our_time),
        *verdicts,
        _times(threaded),
        ", ".join(peers[1:]),
    )


def beside_peers(*goals):
    columns = "ours, ms", "fastest peer, ms", "ratio", *goals, "ratio, all threads"
    return Layout((*columns, "other peers, ms"), _beside_peers)


def _alone(task, _):
    return (milliseconds(_warm_time(clocked(task.ours))[0]),)


def _cliff(runs, goals):
    without, added = (_warm_time(run)[0] for run in runs)
    ratio = added / without
    verdicts = (_verdict(f"{goal}", ratio <= goal) for goal in goals)
    return milliseconds(without), milliseconds(added), f"{ratio:.2f}", *verdicts


ALONE = Layout(("ours, ms",), _alone)
CLIFFS = Layout(("without, ms", "with, ms", "with over without", "floor", "target"), _cliff)
