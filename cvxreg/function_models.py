"""Builders for Tikhonov's functional: Σᵢ vᵢ(F(xᵢ) − yᵢ)² + lam·‖DF‖² over functions F.

`w` is F at the distinct x, sorted (`model.nodes`), so constraints bind there. Tied x count as
repeated observations. Levels, `sample_weight`, `intercept` and `loss` are as for any builder.
"""

from collections.abc import Mapping
from typing import Any, Unpack

import numpy as np

from cvxreg import frames, inputs
from cvxreg.arrays import Array
from cvxreg.builders import Arguments, Options
from cvxreg.errors import InputError
from cvxreg.formulation.functions import Squares
from cvxreg.formulation.problem import Problem
from cvxreg.formulation.term import Term
from cvxreg.model import Model
from cvxreg.spaces import radial
from cvxreg.spaces.base import Space, locations
from cvxreg.spaces.state_space import StateSpace

HIGHEST_ORDER = 8


def smoothing_spline(
    x: Any, y: Any, order: int | Mapping[int, float] = 2, **options: Unpack[Options]
) -> Model:
    """Minimise Σᵢ vᵢ(F(xᵢ) − yᵢ)² + lam·∫‖DᵐF‖², where m is `order`; x is (n,) or (n, d).

    On a line this takes O(n), and order={1: a, 2: b} means ∫ a·F'² + b·F''² over the whole line.
    In several dimensions it is the thin-plate spline.
    """
    nodes, members = _nodes(x, y, options)
    given = order if isinstance(order, Mapping) else {order: 1.0}
    orders = {
        inputs.count("order", j, 0): inputs.number(f"order[{j}]", a) for j, a in given.items()
    }
    orders = {j: a for j, a in orders.items() if a}
    if not 1 <= (m := max(orders, default=0)) <= HIGHEST_ORDER:
        raise InputError(f"order is {order!r}. Pass a highest order from 1 to {HIGHEST_ORDER}.")
    if nodes.ndim > 1:
        if len(orders) > 1:
            raise InputError("Orders can be combined in one dimension only. Pass a single order.")
        radial.require_small(nodes)
        return _model(radial.thin_plate(nodes, m, orders[m]), members, x, y, options)
    if len(nodes) < max(m, 2):
        raise InputError(
            f"x has {len(nodes)} distinct values. Order {m} needs {max(m, 2)} or more."
        )
    from cvxreg.spaces.bspline import BSplines

    space = BSplines(nodes, m, orders[m]) if len(orders) == 1 else StateSpace(nodes, orders)
    return _model(space, members, x, y, options)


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
    nodes, members = _nodes(x, y, options)
    radial.require_small(nodes)
    return _model(radial.network(nodes, kernel, scale, nu), members, x, y, options)


def _nodes(x: Any, y: Any, options: Mapping[str, Any]) -> tuple[Array, Array]:
    """The distinct locations, and the position among them of each row."""
    for name in ("standardize", "penalty_weight", "prior", "names"):
        if name in options:
            raise InputError(f"{name} has no meaning for a function. Leave it out.")
    frames.require_same_rows(x=x, y=y, sample_weight=options.get("sample_weight"))
    points, rows = locations(x), Arguments(None, y, options).width
    if len(points) != rows:
        raise InputError(
            f"y has {rows} rows but x has {len(points)}. Pass one response for each x."
        )
    nodes, members = np.unique(points, axis=0 if points.ndim > 1 else None, return_inverse=True)
    nodes.flags.writeable = False
    return nodes, members.ravel()


def _model(space: Space, members: Array, x: Any, y: Any, options: Mapping[str, Any]) -> Model:
    arguments = Arguments(space.values[members], y, options)
    problem = Problem(
        arguments.loss,
        Term(Squares(space.weights), space.root),
        space=space,
        names=frames.column_names(x),
    )
    return Model(problem, arguments.level)
