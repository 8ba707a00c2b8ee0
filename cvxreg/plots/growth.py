"""A study's rows, time and memory against k: the median over seeds, in a band of their range."""

from __future__ import annotations

from cvxreg.comparison.methods import CONSTRAINED_LASSO
from cvxreg.growth import Study
from cvxreg.growth.plan import Scenario
from cvxreg.growth.results import Quantity
from cvxreg.support.axes import Axes, or_new
from cvxreg.support.signatures import shares_arguments

# Less than this is lost in what the allocator already holds.
_MEMORY_RESOLUTION_MB = 0.1


def rows(study: Study, ax: Axes | None = None, scenario: Scenario | None = None) -> Axes:
    """Each method's inequality rows against k.

    Args:
        study: the measurements.
        ax: the Matplotlib axes to draw on, which are returned; by default new ones.
        scenario: one of `study.settings.scenarios`; by default the first.
    """
    return _against_k(study, "constraints", "inequality rows", ax, scenario)


@shares_arguments(rows)
def time(study: Study, ax: Axes | None = None, scenario: Scenario | None = None) -> Axes:
    """Each method's seconds to build and solve, against k.

    Args:
        ...: as in `rows`.
    """
    return _against_k(study, "seconds", "seconds to build and solve", ax, scenario)


@shares_arguments(rows)
def memory(study: Study, ax: Axes | None = None, scenario: Scenario | None = None) -> Axes:
    """Each method's rise in peak memory, against k.

    Args:
        ...: as in `rows`.
    """
    label = f"peak memory added, MB (from {_MEMORY_RESOLUTION_MB})"
    return _against_k(study, "peak_bytes", label, ax, scenario)


def _against_k(
    study: Study, quantity: Quantity, label: str, ax: Axes | None, scenario: Scenario | None
) -> Axes:
    unit, least = (1e6, _MEMORY_RESOLUTION_MB) if quantity == "peak_bytes" else (1.0, 0.0)
    ax = or_new(ax)
    for method in study.settings.methods:
        curve = study.curve(method, quantity, scenario)
        style = CONSTRAINED_LASSO.index(method)
        shown, colour = curve.median > least * unit, f"C{style}"
        if shown.any():
            ks = curve.ks[shown]
            median, low, high = (values[shown] / unit for values in curve[1:])
            # Open markers of different shapes keep coinciding curves visible.
            line = "osD^v+x"[style] + "-"
            ax.plot(ks, median, line, fillstyle="none", markersize=4, color=colour, label=method)
            ax.fill_between(ks, low.clip(least), high, color=colour, alpha=0.15, linewidth=0)
    ax.set(xlabel="k, the number of coefficients", ylabel=label)
    if len(study.settings.scenarios) > 1:
        ax.set_title(str(scenario or study.settings.scenarios[0]), fontsize="medium")
    if ax.lines:
        ax.set_xscale("log", base=2)
        ax.set_yscale("log")
        ax.xaxis.set_major_formatter("{x:g}")
        ax.grid(alpha=0.25)
        ax.legend(fontsize="small", loc="center left", bbox_to_anchor=(1, 0.5))
    return ax
