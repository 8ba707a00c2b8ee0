"""Coefficients as they move: along a path, and from cut to cut."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from cvxreg.comparison import Run
from cvxreg.errors import InputError
from cvxreg.selection.path import Path
from cvxreg.support.arrays import Array
from cvxreg.support.axes import Axes, or_new
from cvxreg.support.signatures import shares_arguments

# Matplotlib's default cycle has ten colours. Smaller coefficients are drawn in grey.
_MOST_LABELS = 10


def path(path: Path, ax: Axes | None = None, names: Sequence[str] | None = None) -> Axes:
    """Each coefficient against lam. Levels of 0 have no place on the log scale.

    Args:
        path: from `Model.path`.
        ax: the Matplotlib axes to draw on, which are returned; by default new ones.
        names: labels for the legend; by default the columns' own.
    """
    ax, shown = or_new(ax), path.lams > 0
    names = getattr(path, "names", None) if names is None else names
    _coefficients(ax, path.lams[shown], path.ws[shown], names)
    ax.set(xlabel="lam", xscale="log")
    ax.xaxis.set_inverted(True)
    return ax


@shares_arguments(path)
def sign_set_rounds(run: Run, ax: Axes | None = None, names: Sequence[str] | None = None) -> Axes:
    """Each coefficient after each cut, with the iterate's L1 norm along the top.

    Args:
        run: that of a sign-set method, from `compare`.
        ...: as in `path`.
    """
    if not run.history:
        raise InputError(
            f"The run of {run.method!r} has no rounds. Pass that of a sign-set method."
        )
    ax, cuts = or_new(ax), np.arange(len(run.history))
    ws = np.array([each.w for each in run.history])
    _coefficients(ax, cuts, ws, run.names if names is None else names, marker=".")
    ticks = cuts[:: math.ceil(len(cuts) / 10)]
    ax.set(xlabel="cuts added", xticks=ticks)
    top = ax.secondary_xaxis("top")
    top.set_xticks(ticks, [f"{run.history[i].l1_norm:.3g}" for i in ticks])
    top.set_xlabel("‖w‖₁")
    return ax


def _coefficients(
    ax: Any, positions: Array, ws: Array, names: Sequence[str] | None, **style: Any
) -> None:
    if names is not None and len(names) != ws.shape[1]:
        raise InputError(
            f"names has {len(names)} entries. Pass {ws.shape[1]}, one for each column."
        )
    sizes = np.abs(ws).max(axis=0, initial=0)
    order = np.argsort(-sizes)[: np.count_nonzero(sizes)]
    named, others = np.sort(order[:_MOST_LABELS]), order[_MOST_LABELS:]
    ax.axhline(0, color="0.8", linewidth=0.8)
    if others.size:
        ax.plot(positions, ws[:, others], color="0.8", linewidth=0.6)
    if named.size:
        lines = ax.plot(positions, ws[:, named], **style)
        labels = [f"w[{j}]" if names is None else str(names[j]) for j in named]
        legend = ax.legend(
            lines, labels, fontsize="small", loc="center left", bbox_to_anchor=(1, 0.5)
        )
        for text in legend.get_texts():
            text.set_parse_math(False)
    ax.set_ylabel("coefficient")
