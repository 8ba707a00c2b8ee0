"""A study's rows, time and memory against k: the median over seeds, in a band of their range."""

from typing import Any

from cvxreg.comparison.methods import CONSTRAINED_LASSO
from cvxreg.growth import Study
from cvxreg.growth.plan import Scenario
from cvxreg.support.axes import MaybeAxes, or_new

# Less than this is lost in what the allocator already holds.
_MEMORY_RESOLUTION_MB = 0.1


def rows(study: Study, ax: MaybeAxes = None, scenario: Scenario | None = None) -> Any:
    return _against_k(study, "constraints", "inequality rows", ax, scenario)


def time(study: Study, ax: MaybeAxes = None, scenario: Scenario | None = None) -> Any:
    return _against_k(study, "seconds", "seconds to build and solve", ax, scenario)


def memory(study: Study, ax: MaybeAxes = None, scenario: Scenario | None = None) -> Any:
    return _against_k(
        study,
        "peak_bytes",
        f"peak memory added, MB (from {_MEMORY_RESOLUTION_MB})",
        ax,
        scenario,
        1e6,
        _MEMORY_RESOLUTION_MB,
    )


def _against_k(
    study: Study,
    quantity: str,
    label: str,
    ax: MaybeAxes,
    scenario: Scenario | None,
    unit: float = 1.0,
    least: float = 0.0,
) -> Any:
    ax = or_new(ax)
    for method in study.settings.methods:
        curve = study.curve(method, quantity, scenario)
        style = CONSTRAINED_LASSO.index(method)
        shown, colour = curve.median > least * unit, f"C{style}"
        if shown.any():
            ks, median, low, high = (part[shown] for part in curve)
            # Open markers of different shapes keep coinciding curves visible.
            ax.plot(
                ks,
                median / unit,
                marker="osD^v+x"[style],
                fillstyle="none",
                markersize=4,
                color=colour,
                label=method,
            )
            ax.fill_between(
                ks, (low / unit).clip(least), high / unit, color=colour, alpha=0.15, linewidth=0
            )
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
