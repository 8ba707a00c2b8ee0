"""Matplotlib axes, made only when a figure is drawn."""

from typing import TYPE_CHECKING, TypeAlias

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MaybeAxes: TypeAlias = "Axes | None"


def or_new(ax: MaybeAxes) -> "Axes":
    if ax is not None:
        return ax
    import matplotlib.pyplot as plt

    return plt.subplots(layout="constrained")[1]
