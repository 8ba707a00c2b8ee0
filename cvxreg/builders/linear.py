"""The builders: arguments in, a Model out.

Every objective is Σᵢ vᵢ·loss(xᵢ·w + b − yᵢ) + lam·R(w), with no ½ and no 1/n. All builders take:

    X               a dense or sparse matrix; None is the identity
    lam             minimise loss + lam·R(w), or
    t               minimise the loss subject to R(w) ≤ t, or
    residual        minimise R(w) subject to √loss ≤ residual
    intercept       fit an unpenalised b; otherwise b = 0
    sample_weight   v: 1 by default, 0 allowed, never renormalised
    penalty_weight  f: likewise, one for each coefficient, row of D or group
    standardize     penalise sⱼwⱼ, with sⱼ the column's weighted standard deviation (divisor Σv)
    prior           penalise w − prior in place of w
    names           of the columns; a data frame brings its own
    loss            "squared", "huber" (with `delta`), "quantile" (with `tau`) or "logistic"
"""

from typing import Any, Unpack

import numpy as np
from scipy import sparse

from cvxreg import inputs
from cvxreg.builders.arguments import Arguments, Options
from cvxreg.formulation import functions
from cvxreg.formulation.term import Term
from cvxreg.inputs import naming
from cvxreg.model import Model


def lasso(X: Any, y: Any, **options: Unpack[Options]) -> Model:
    """Minimise Σᵢ vᵢ(xᵢ·w + b − yᵢ)² + lam·Σⱼ fⱼ|wⱼ|."""
    builder = Arguments(X, y, options)
    return builder.model(builder.on_w(functions.Absolute))


def ridge(X: Any, y: Any, **options: Unpack[Options]) -> Model:
    """Minimise Σᵢ vᵢ(xᵢ·w + b − yᵢ)² + lam·Σⱼ fⱼwⱼ². At lam = 0, the least-norm minimiser."""
    builder = Arguments(X, y, options)
    return builder.model(builder.on_w(functions.Squares))


def elastic_net(X: Any, y: Any, *, l2: float, **options: Unpack[Options]) -> Model:
    """Minimise Σᵢ vᵢ(xᵢ·w + b − yᵢ)² + lam·Σⱼ fⱼ|wⱼ| + l2·‖w‖².

    The last term joins the objective in every form. `standardize` and `prior` apply to it too.
    """
    l2, builder = inputs.number("l2", l2), Arguments(X, y, options)
    fixed = Term(functions.Squares(l2 * builder.scales() ** 2), offset=builder.prior)
    return builder.model(builder.on_w(functions.Absolute), *([fixed] if l2 else []))


def tikhonov(X: Any, y: Any, D: Any, **options: Unpack[Options]) -> Model:
    """Minimise Σᵢ vᵢ(xᵢ·w + b − yᵢ)² + lam·‖D(w − prior)‖²."""
    builder = Arguments(X, y, options)
    return builder.model(builder.on_image(functions.Squares, D))


def generalized_lasso(X: Any, y: Any, D: Any, **options: Unpack[Options]) -> Model:
    """Minimise Σᵢ vᵢ(xᵢ·w + b − yᵢ)² + lam·‖Dw‖₁: the fused lasso, trend filtering, TV."""
    builder = Arguments(X, y, options)
    return builder.model(builder.on_image(functions.Absolute, D))


def group_lasso(X: Any, y: Any, groups: Any, **options: Unpack[Options]) -> Model:
    """Minimise Σᵢ vᵢ(xᵢ·w + b − yᵢ)² + lam·Σ_g f_g‖w_g‖₂, with no factor √size.

    `groups` has one label for each column. `penalty_weight` is in sorted label order, or by label.
    """
    builder = Arguments(X, y, options)
    groups = naming.in_column_order("groups", groups, builder.names)
    members = inputs.labels("groups", groups, builder.width, "column of X")
    labels = tuple(np.unique(np.asarray(groups)).tolist())
    weights = builder.penalty_weights(len(labels), "group", labels)
    scales = sparse.diags_array(builder.scales(), format="csr") if builder.standardize else None
    return builder.model(builder.term(functions.GroupNorm(weights[members], members), scales))
