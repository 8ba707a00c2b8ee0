"""Coefficients as they move: along a path, and from cut to cut."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cvxreg.comparison import Run
from cvxreg.errors import InputError
from cvxreg.selection.path import Path
from cvxreg.support.arrays import Array
from cvxreg.support.axes import MaybeAxes, or_new

_MOST_LABELS = 10


def path(path: Path, ax: MaybeAxes = None, names: Sequence[str] | None = None) -> Any:
    """Each coefficient against lam. Levels of 0 have no place on the log scale."""
    ax, shown = or_new(ax), path.lams > 0
    _coefficients(
        ax,
        path.lams[shown],
        path.ws[shown],
        getattr(path, "names", None) if names is None else names,
    )
    ax.set(xlabel="lam", xscale="log")
    ax.xaxis.set_inverted(True)
    return ax


def sign_set_rounds(run: Run, ax: MaybeAxes = None, names: Sequence[str] | None = None) -> Any:
    """Each coefficient after each cut, with the iterate's L1 norm along the top."""
    if not run.history:
        raise InputError(
            f"The run of {run.method!r} has no rounds. Pass that of a sign-set method."
        )
    ax, cuts = or_new(ax), np.arange(len(run.history))
    _coefficients(
        ax,
        cuts,
        np.array([round.w for round in run.history]),
        run.names if names is None else names,
        marker=".",
    )
    ticks = cuts[:: -(-len(cuts) // 10)]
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
