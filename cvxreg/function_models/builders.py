"""Builders for Tikhonov's functional: Σᵢ vᵢ(F(xᵢ) − yᵢ)² + lam·‖DF‖² over functions F.

`w` is F at the distinct x, sorted (`model.nodes`), so constraints bind there. Tied x count as
repeated observations. Levels, `sample_weight`, `intercept` and `loss` are as for any builder.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from cvxreg import inputs
from cvxreg.builders import lasso
from cvxreg.builders.arguments import loss_term
from cvxreg.errors import InputError
from cvxreg.formulation.functions import Interval, Squares
from cvxreg.formulation.problem import CONTINUITY, About, Level, Problem
from cvxreg.formulation.spaces import radial
from cvxreg.formulation.spaces.base import Space, locations
from cvxreg.formulation.spaces.line import Line
from cvxreg.formulation.term import Term
from cvxreg.inputs import frames, lazy, naming
from cvxreg.inputs.types import Loss, MatrixLike, VectorLike
from cvxreg.model import Model
from cvxreg.support.signatures import checks_keywords, shares_arguments

# Each node carries 2m variables, so the band widens with the order m. A cubic spline has m = 2.
HIGHEST_ORDER = 8
# A y whose level is this many times its range loses a digit or more unless it is centred.
_FAR_FROM_ZERO = 10
_FOR_COLUMNS_ONLY = dict.fromkeys(
    ("standardize", "penalty_weight", "prior", "names"),
    "has no meaning for a function. Leave it out.",
)


@checks_keywords(**_FOR_COLUMNS_ONLY)
@shares_arguments(lasso)
def smoothing_spline(
    x: MatrixLike,
    y: VectorLike,
    order: int | Mapping[int, float] = 2,
    *,
    lam: float | None = None,
    t: float | None = None,
    residual: float | None = None,
    intercept: bool = False,
    sample_weight: VectorLike | None = None,
    loss: Loss = "squared",
    delta: float | None = None,
    tau: float | None = None,
) -> Model:
    """Minimise Σᵢ vᵢ(F(xᵢ) − yᵢ)² + lam·R over functions F, where R = ∫‖DᵐF‖².

    On a line this takes O(n). In several dimensions it is the thin-plate spline. `w` is F at the
    distinct x, sorted (`model.nodes`), so constraints bind there.

    Args:
        x: the n locations, of shape (n,) or (n, d). Tied ones count as repeated observations.
        order: m, from 1 to 8. On a line, {1: a, 2: b} means ∫ a·F'² + b·F''² over the whole line.
        ...: as in `lasso`.

    Examples:
        >>> import cvxreg as cr
        >>> fit = cr.smoothing_spline([0, 1, 2, 4], [1, 3, 5, 9], lam=1).solve()
        >>> fit.predict([3, 5]).round(3)  # a straight line costs no penalty
        array([ 7., 11.])
    """
    rows = _Rows(locals())
    nodes = rows.nodes
    given = order if isinstance(order, Mapping) else {order: 1.0}
    orders = {
        inputs.count("order", j, 0, HIGHEST_ORDER): inputs.number(f"order[{j}]", a)
        for j, a in given.items()
    }
    orders = {j: a for j, a in orders.items() if a}
    if not (m := max(orders, default=0)):
        raise InputError(f"order is {order!r}. Pass a highest order from 1 to {HIGHEST_ORDER}.")
    if nodes.ndim > 1:
        if len(orders) > 1:
            raise InputError("Orders can be combined in one dimension only. Pass a single order.")
        radial.require_small(nodes)
        return rows.model(radial.thin_plate(nodes, m, orders[m]))
    if len(nodes) < max(m, 2):
        raise InputError(
            f"x has {len(nodes)} distinct values. Order {m} needs {max(m, 2)} or more."
        )
    line = Line(nodes, orders)
    line.datum = rows.offset() if line.free else 0.0
    return rows.model(line)


@checks_keywords(**_FOR_COLUMNS_ONLY)
@shares_arguments(smoothing_spline)
def regularization_network(
    x: MatrixLike,
    y: VectorLike,
    kernel: Literal["gaussian", "matern"] = "gaussian",
    *,
    scale: float | None = None,
    nu: float = 1.5,
    lam: float | None = None,
    t: float | None = None,
    residual: float | None = None,
    intercept: bool = False,
    sample_weight: VectorLike | None = None,
    loss: Loss = "squared",
    delta: float | None = None,
    tau: float | None = None,
) -> Model:
    """Minimise Σᵢ vᵢ(F(xᵢ) − yᵢ)² + lam·R over F = Σⱼ cⱼ·k(‖· − xⱼ‖), where R = cᵀKc.

    This is kernel ridge regression. `w` is F at the distinct x, sorted (`model.nodes`).

    Args:
        kernel: k. "gaussian" is exp(−r²/(2·scale²)); "matern" has the smoothness `nu`.
        scale: the kernel's length; by default the median distance between the distinct locations.
        nu: for "matern", one of 0.5, 1.5, 2.5, …
        ...: as in `smoothing_spline`.

    Examples:
        >>> import cvxreg as cr
        >>> fit = cr.regularization_network([0, 100], [2, 4], scale=1, lam=1).solve()
        >>> fit.predict([0, 1, 100]).round(3)
        array([1.   , 0.607, 2.   ])
    """
    rows = _Rows(locals())
    radial.require_small(rows.nodes)
    return rows.model(radial.network(rows.nodes, kernel, scale, nu))


class _Rows:
    """The checked data. `nodes` are the distinct locations, and each row is at one of them."""

    def __init__(self, given: Mapping[str, Any]) -> None:
        self._level = Level.from_keywords(given["lam"], given["t"], given["residual"])
        x, y, weights = given["x"], given["y"], given["sample_weight"]
        x, y, weights = lazy.in_memory(x=x, y=y, sample_weight=weights)
        self._labels = frames.common_rows(x=x, y=y, sample_weight=weights)
        points, self._loss = locations(x), loss_term(None, y, weights, given)
        self._names = naming.column_names(x, "x")
        if len(points) != self._loss.rows:
            raise InputError(
                f"y has {self._loss.rows} rows but x has {len(points)}. "
                "Pass one response for each x."
            )
        axis = 0 if points.ndim > 1 else None
        self.nodes, members = np.unique(points, axis=axis, return_inverse=True)
        self.nodes.flags.writeable, self._members = False, members.ravel()

    def offset(self) -> float:
        """The middle of y if that dwarfs its range, in which case subtracting it is exact."""
        low, high = self._loss.target.min(), self._loss.target.max()
        return float(low + high) / 2 if abs(low) > _FAR_FROM_ZERO * (high - low) else 0.0

    def model(self, space: Space) -> Model:
        loss = replace(self._loss, matrix=space.values[self._members])
        if space.datum:
            loss = replace(loss, offset=loss.target - space.datum)
        extras = {}
        if space.continuity is not None:
            equal = Interval.zero(np.ones(space.continuity.shape[0]))
            extras[CONTINUITY] = Term(equal, space.continuity)
        about = About(self._names, self._labels)
        penalty = Term(Squares(space.weights))
        return Model(Problem(loss, penalty, extras, space=space, about=about), self._level)
