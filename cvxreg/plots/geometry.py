"""Why L1 gives zeros and L2 does not: the loss's contours meeting each ball, in two dimensions."""

from __future__ import annotations

import itertools
from typing import Any

import numpy as np

from cvxreg import builders, inputs
from cvxreg.errors import InputError
from cvxreg.inputs.types import MatrixLike, VectorLike
from cvxreg.model import Model
from cvxreg.support.axes import Axes, or_new
from cvxreg.support.signatures import shares_arguments


def diamond(X: MatrixLike | None, y: VectorLike, t: float, ax: Axes | None = None) -> Axes:
    """‖w‖₁ ≤ t as its four lines ±w₁ ± w₂ ≤ t, with the contours and the solution.

    Args:
        X: data with two columns.
        y: the responses.
        t: the bound.
        ax: the Matplotlib axes to draw on, which are returned; by default new ones.
    """
    model = builders.lasso(X, y, t=t)
    ax = _contours(model, t, ax)
    ax.fill([t, 0, -t, 0], [0, t, 0, -t], color="C0", alpha=0.25)
    for first, second in itertools.product((1, -1), repeat=2):
        ax.axline((first * t, 0), slope=-first * second, color="C0", linewidth=0.8)
    ax.set_title(f"LASSO: ‖w‖₁ ≤ {t:.3g}")
    return ax


@shares_arguments(diamond)
def disc(X: MatrixLike | None, y: VectorLike, radius: float, ax: Axes | None = None) -> Axes:
    """‖w‖₂ ≤ radius, which is ridge with t = radius², with the contours and the solution.

    Args:
        radius: the bound.
        ...: as in `diamond`.
    """
    radius = inputs.number("radius", radius)
    ax = _contours(builders.ridge(X, y, t=radius**2), radius, ax)
    angles = np.linspace(0, 2 * np.pi, 200)
    circle = radius * np.cos(angles), radius * np.sin(angles)
    ax.fill(*circle, color="C0", alpha=0.25)
    ax.plot(*circle, color="C0", linewidth=0.8)
    ax.set_title(f"ridge: ‖w‖₂ ≤ {radius:.3g}")
    return ax


def _contours(model: Model, radius: float, ax: Axes | None) -> Axes:
    if model.w.size != 2:
        raise InputError(f"X has {model.w.size} columns. Pass exactly two to draw the plane.")
    ax, loss = or_new(ax), model.plain().loss
    best, free = model.solve().w, model.at(lam=0).solve().w
    margin = 0.6 * max(radius, np.abs(free).max()) or 1.0
    low = np.minimum(-radius, free) - margin
    high = np.maximum(radius, free) + margin
    grid = np.stack(np.meshgrid(*np.linspace(low, high, 200).T), axis=-1)
    gram = np.array([loss.adjoint(loss.image(unit) + loss.target) for unit in np.eye(2)])

    def excess(w: Any) -> Any:
        return np.einsum("...i,ij,...j", w - free, gram, w - free)

    touching = excess(best) or excess(grid).max() / 25 or 1.0
    levels = touching * np.array([0.1, 0.45, 1, 1.8])
    ax.contour(*grid.T.swapaxes(1, 2), excess(grid), levels, colors="0.45", linewidths=0.8)
    ax.plot(*free, "k+", label="least squares")
    ax.plot(*best, "o", color="C3", zorder=3, label=f"solution ({best[0]:.2f}, {best[1]:.2f})")
    ax.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), xlabel="w₁", ylabel="w₂", aspect="equal")
    ax.legend(loc="lower right", fontsize="small")
    return ax
