"""Builders for Tikhonov's functional: Σᵢ vᵢ(F(xᵢ) − yᵢ)² + lam·‖DF‖² over functions F.

`w` is F at the distinct x, sorted (`model.nodes`), so constraints bind there. Tied x count as
repeated observations. Levels, `sample_weight`, `intercept` and `loss` are as for any builder.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from cvxreg import inputs
from cvxreg.builders.arguments import Arguments, Options
from cvxreg.errors import InputError
from cvxreg.formulation.functions import Interval, Squares
from cvxreg.formulation.problem import Problem
from cvxreg.formulation.spaces import radial
from cvxreg.formulation.spaces.base import Space, locations
from cvxreg.formulation.spaces.line import Line
from cvxreg.formulation.term import Term
from cvxreg.inputs import frames, lazy, naming
from cvxreg.model import Model

HIGHEST_ORDER = 8


def smoothing_spline(
    x: Any, y: Any, order: int | Mapping[int, float] = 2, **options: Unpack[Options]
) -> Model:
    """Minimise Σᵢ vᵢ(F(xᵢ) − yᵢ)² + lam·∫‖DᵐF‖², where m is `order`; x is (n,) or (n, d).

    On a line this takes O(n), and order={1: a, 2: b} means ∫ a·F'² + b·F''² over the whole line.
    In several dimensions it is the thin-plate spline.
    """
    rows = _Rows(x, y, options)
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


def regularization_network(
    x: Any,
    y: Any,
    kernel: str = "gaussian",
    *,
    scale: float | None = None,
    nu: float = 1.5,
    **options: Unpack[Options],
) -> Model:
    """Minimise Σᵢ vᵢ(F(xᵢ) − yᵢ)² + lam·cᵀKc over F = Σⱼ cⱼ·k(‖· − xⱼ‖).

    kernel: "gaussian", exp(−r²/(2·scale²)); or "matern", with smoothness `nu` (0.5, 1.5, …).
    scale: by default the median distance between the distinct locations.
    """
    rows = _Rows(x, y, options)
    radial.require_small(rows.nodes)
    return rows.model(radial.network(rows.nodes, kernel, scale, nu))


class _Rows:
    """The checked data. `nodes` are the distinct locations, and each row is at one of them."""

    def __init__(self, x: Any, y: Any, options: Mapping[str, Any]) -> None:
        for name in ("standardize", "penalty_weight", "prior", "names"):
            if name in options:
                raise InputError(f"{name} has no meaning for a function. Leave it out.")
        x, y, weights = lazy.in_memory(x=x, y=y, sample_weight=options.get("sample_weight"))
        self._labels = frames.row_labels(x, y)
        frames.require_same_rows(self._labels, y=y, sample_weight=weights)
        points, arguments = locations(x), Arguments(None, y, {**options, "sample_weight": weights})
        self._loss = arguments.loss
        self._level = arguments.level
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
        return float(low + high) / 2 if abs(low) > 10 * (high - low) else 0.0

    def model(self, space: Space) -> Model:
        loss = replace(self._loss, matrix=space.values[self._members])
        if space.datum:
            loss = replace(loss, offset=loss.target - space.datum)
        ties = space.ties
        extras = () if ties is None else (Term(Interval.zero(np.ones(ties.shape[0])), ties),)
        penalty = Term(Squares(space.weights))
        return Model(
            Problem(loss, penalty, extras, space=space, names=self._names, row_labels=self._labels),
            self._level,
        )
