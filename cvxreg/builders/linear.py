"""The builders of linear models.

Each spells out its keywords, for `help` and for editors, and hands them all on as `locals()`.
`lasso` documents the shared ones.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable

import numpy as np

from cvxreg import inputs
from cvxreg.builders.arguments import Arguments
from cvxreg.formulation import functions
from cvxreg.formulation.term import Term
from cvxreg.inputs import naming
from cvxreg.inputs.types import ByColumn, Loss, MatrixLike, VectorLike
from cvxreg.linalg.maps import DiagonalMap
from cvxreg.model import Model
from cvxreg.support.signatures import checks_keywords, shares_arguments


@checks_keywords()
def lasso(
    X: MatrixLike | None,
    y: VectorLike,
    *,
    lam: float | None = None,
    t: float | None = None,
    residual: float | None = None,
    intercept: bool = False,
    sample_weight: VectorLike | None = None,
    penalty_weight: ByColumn | None = None,
    standardize: bool = False,
    prior: ByColumn | None = None,
    names: Iterable[Hashable] | None = None,
    loss: Loss = "squared",
    delta: float | None = None,
    tau: float | None = None,
) -> Model:
    """Minimise Σᵢ vᵢ(xᵢ·w + b − yᵢ)² + lam·R(w), where R(w) = Σⱼ fⱼ|wⱼ|.

    There is no ½ and no 1/n. Pass at most one of `lam`, `t` and `residual`. Without any, the model
    serves `path`, `select` and `lam_max`.

    Args:
        X: the n × k data: dense, sparse, a data frame or Dask data. None is the identity.
        y: the n responses.
        lam: the weight of the penalty: minimise loss + lam·R(w).
        t: a bound on the penalty: minimise the loss subject to R(w) ≤ t.
        residual: a bound on the fit: minimise R(w) subject to √loss ≤ residual.
        intercept: whether to fit an unpenalised b. Otherwise b = 0.
        sample_weight: v, one for each row; 1 by default. 0 is allowed, and weights are never
            renormalised.
        penalty_weight: f, one for each column, in order or by name; 1 by default. 0 leaves a
            coefficient unpenalised.
        standardize: whether to penalise sⱼwⱼ, where sⱼ is the column's weighted standard deviation
            (divisor Σv). w and constraints stay in the data's units.
        prior: penalise w − prior in place of w; 0 by default. In order or by name.
        names: of the columns, so that `model.w["age"]` works. A data frame brings its own.
        loss: what each row adds, with z = x·w + b and r = y − z. "squared": r². "huber": r² up to
            |r| = delta, and linear beyond. "quantile": max(tau·r, (tau − 1)·r). "logistic":
            log(1 + exp(z)) − y·z, for y in {0, 1}.
        delta: for loss="huber" only, where it turns linear; 1 by default.
        tau: for loss="quantile" only, the quantile to fit; 0.5 by default.

    Examples:
        >>> import cvxreg as cr
        >>> data = cr.datasets.load("prostate").standardized()
        >>> model = cr.lasso(data.X, data.y, t=0.8, intercept=True)
        >>> [data.columns[j] for j in model.solve().support]
        ['lcavol', 'lweight', 'svi']
    """
    builder = Arguments(locals())
    return builder.model(builder.on_w(functions.Absolute))


@checks_keywords()
@shares_arguments(lasso)
def ridge(
    X: MatrixLike | None,
    y: VectorLike,
    *,
    lam: float | None = None,
    t: float | None = None,
    residual: float | None = None,
    intercept: bool = False,
    sample_weight: VectorLike | None = None,
    penalty_weight: ByColumn | None = None,
    standardize: bool = False,
    prior: ByColumn | None = None,
    names: Iterable[Hashable] | None = None,
    loss: Loss = "squared",
    delta: float | None = None,
    tau: float | None = None,
) -> Model:
    """Minimise Σᵢ vᵢ(xᵢ·w + b − yᵢ)² + lam·R(w), where R(w) = Σⱼ fⱼwⱼ².

    At lam = 0 this gives the least-squares solution of least penalty.

    Args:
        ...: as in `lasso`.

    Examples:
        >>> import cvxreg as cr
        >>> cr.ridge([[1, 0], [0, 2]], [4, 5], lam=1).solve().w.round(3)
        array([2., 2.])
    """
    builder = Arguments(locals())
    return builder.model(builder.on_w(functions.Squares))


@checks_keywords()
@shares_arguments(lasso)
def elastic_net(
    X: MatrixLike | None,
    y: VectorLike,
    *,
    l2: float,
    lam: float | None = None,
    t: float | None = None,
    residual: float | None = None,
    intercept: bool = False,
    sample_weight: VectorLike | None = None,
    penalty_weight: ByColumn | None = None,
    standardize: bool = False,
    prior: ByColumn | None = None,
    names: Iterable[Hashable] | None = None,
    loss: Loss = "squared",
    delta: float | None = None,
    tau: float | None = None,
) -> Model:
    """Minimise Σᵢ vᵢ(xᵢ·w + b − yᵢ)² + lam·R(w) + l2·‖w‖², where R(w) = Σⱼ fⱼ|wⱼ|.

    Args:
        l2: the weight of the ridge term, which joins the objective in every form. `standardize`
            and `prior` apply to that term too, but `penalty_weight` does not.
        ...: as in `lasso`.

    Examples:
        >>> import cvxreg as cr
        >>> cr.elastic_net(None, [5, 3, 0.5], lam=2, l2=1).solve().w.round(3)
        array([2., 1., 0.])
    """
    builder, l2 = Arguments(locals()), inputs.number("l2", l2)
    fixed = Term(functions.Squares(l2 * builder.scales() ** 2), offset=builder.prior)
    return builder.model(builder.on_w(functions.Absolute), **({"l2": fixed} if l2 else {}))


@checks_keywords()
@shares_arguments(lasso)
def tikhonov(
    X: MatrixLike | None,
    y: VectorLike,
    D: MatrixLike,
    *,
    lam: float | None = None,
    t: float | None = None,
    residual: float | None = None,
    intercept: bool = False,
    sample_weight: VectorLike | None = None,
    penalty_weight: ByColumn | None = None,
    standardize: bool = False,
    prior: ByColumn | None = None,
    names: Iterable[Hashable] | None = None,
    loss: Loss = "squared",
    delta: float | None = None,
    tau: float | None = None,
) -> Model:
    """Minimise Σᵢ vᵢ(xᵢ·w + b − yᵢ)² + lam·R(w), where R(w) = Σⱼ fⱼ(Dw)ⱼ².

    Args:
        D: a matrix with a column for each coefficient, such as those of `cvxreg.operators`.
        penalty_weight: f, one for each row of D; 1 by default.
        standardize: must stay False. Scale the columns of D instead.
        ...: as in `lasso`.

    Examples:
        >>> import cvxreg as cr
        >>> D = cr.operators.difference(3, order=1)
        >>> cr.tikhonov(None, [0, 4, 0], D, lam=1).solve().w.round(3)
        array([1., 2., 1.])
    """
    builder = Arguments(locals())
    return builder.model(builder.on_image(functions.Squares, D))


@checks_keywords()
@shares_arguments(tikhonov)
def generalized_lasso(
    X: MatrixLike | None,
    y: VectorLike,
    D: MatrixLike,
    *,
    lam: float | None = None,
    t: float | None = None,
    residual: float | None = None,
    intercept: bool = False,
    sample_weight: VectorLike | None = None,
    penalty_weight: ByColumn | None = None,
    standardize: bool = False,
    prior: ByColumn | None = None,
    names: Iterable[Hashable] | None = None,
    loss: Loss = "squared",
    delta: float | None = None,
    tau: float | None = None,
) -> Model:
    """Minimise Σᵢ vᵢ(xᵢ·w + b − yᵢ)² + lam·R(w), where R(w) = Σⱼ fⱼ|(Dw)ⱼ|.

    With differences as D, this is the fused lasso, trend filtering or total variation.

    Args:
        ...: as in `tikhonov`.

    Examples:
        >>> import cvxreg as cr
        >>> D = cr.operators.difference(4, order=1)
        >>> cr.generalized_lasso(None, [1, 1, 5, 5], D, lam=4).solve().w.round(3)
        array([2., 2., 4., 4.])
    """
    builder = Arguments(locals())
    return builder.model(builder.on_image(functions.Absolute, D))


@checks_keywords()
@shares_arguments(lasso)
def group_lasso(
    X: MatrixLike | None,
    y: VectorLike,
    groups: ByColumn,
    *,
    lam: float | None = None,
    t: float | None = None,
    residual: float | None = None,
    intercept: bool = False,
    sample_weight: VectorLike | None = None,
    penalty_weight: ByColumn | None = None,
    standardize: bool = False,
    prior: ByColumn | None = None,
    names: Iterable[Hashable] | None = None,
    loss: Loss = "squared",
    delta: float | None = None,
    tau: float | None = None,
) -> Model:
    """Minimise Σᵢ vᵢ(xᵢ·w + b − yᵢ)² + lam·R(w), where R(w) = Σ_g f_g‖w_g‖₂.

    Args:
        groups: the label of each column's group, in order or by name.
        penalty_weight: f, one for each group, in sorted label order or by label; 1 by default,
            with no factor √size.
        ...: as in `lasso`.

    Examples:
        >>> import cvxreg as cr
        >>> cr.group_lasso(None, [3, 4, 1], ["a", "a", "b"], lam=5).solve().w.round(3)
        array([1.5, 2. , 0. ])
    """
    builder = Arguments(locals())
    groups = naming.in_column_order("groups", groups, builder.names)
    members = inputs.labels("groups", groups, builder.width, "column of X")
    labels = tuple(np.unique(np.asarray(groups)).tolist())
    weights = builder.penalty_weights(len(labels), "group", labels)
    scales = DiagonalMap(builder.scales()) if builder.standardize else None
    return builder.model(builder.term(functions.GroupNorm(weights[members], members), scales))
