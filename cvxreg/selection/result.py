"""The outcome of a choice of lam."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cvxreg.solution import Solution
from cvxreg.support.arrays import Array
from cvxreg.support.axes import Axes, or_new


class Choice(NamedTuple):
    """What a criterion finds. `lams` descend and hold `lam`; lower scores are better."""

    lam: float
    lams: Array
    scores: Array
    errors: Array | None = None
    curve: tuple[Array, Array] | None = None
    at_end: bool = False


@dataclass(frozen=True, eq=False)
class Selection:
    """A choice of lam, from `Model.select`.

    Attributes:
        criterion: the name of the rule that chose.
        solution: the certified fit at `lam`.
        dof: the effective degrees of freedom at lam, the intercept included; None where unknown.
        lam: the choice.
        lams: the levels that were scored, descending.
        scores: one for each level; lower is better.
        errors: for "cv", the standard error of each score.
        curve: for "lcurve", the residual's and the penalty's norm at each level.
        at_end: whether the best score lies at an end of the range, so that lam is only a limit.

    Examples:
        >>> import cvxreg as cr
        >>> data = cr.datasets.load("diabetes").standardized()
        >>> chosen = cr.ridge(data.X, data.y, intercept=True).select("gcv", lams=[1, 1e4, 1e6])
        >>> chosen.lam, chosen.at_end
        (1.0, True)
    """

    criterion: str
    solution: Solution
    dof: float | None
    lam: float
    lams: Array
    scores: Array
    errors: Array | None
    curve: tuple[Array, Array] | None
    at_end: bool

    def __repr__(self) -> str:
        dof = "" if self.dof is None else f", dof={self.dof:.4g}"
        end = "; the best score is at an end of the range" if self.at_end else ""
        return f"Selection({self.criterion}: lam={self.lam:.6g}{dof}{end})"

    def plot(self, ax: Axes | None = None) -> Axes:
        """The scores against lam, or the L-curve, with the choice marked.

        Args:
            ax: the Matplotlib axes to draw on, which are returned; by default new ones.
        """
        ax, chosen = or_new(ax), np.argmax(self.lams == self.lam)
        x, y = (self.lams, self.scores) if self.curve is None else self.curve
        ax.plot(x, y)
        ax.plot(x[chosen], y[chosen], "o", color="C3", label=f"lam = {self.lam:.3g}")
        if self.errors is not None:
            ax.fill_between(x, y - self.errors, y + self.errors, alpha=0.2, linewidth=0)
        if self.curve is None:
            ax.set(xscale="log", xlabel="lam", ylabel=f"{self.criterion} score")
            ax.set_yscale("log" if y.min() > 0 and y.max() > 30 * y.min() else "linear")
        else:
            ax.set(xscale="log", yscale="log", xlabel="‖Xw − y‖", ylabel="‖Dw‖")
        ax.legend()
        return ax
