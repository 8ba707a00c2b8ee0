"""Levels to and from other conventions, and between lam and t.

Ours is loss + lam·‖w‖₁ + l2·‖w‖², with a plain sum of squares as the loss. For a ridge, pass its
lam as `l2`. scikit-learn's `Ridge` needs no conversion: its alpha is our lam.
"""

from __future__ import annotations

import math
from typing import Any, Literal, NamedTuple, TypeAlias, get_args

import numpy as np

from cvxreg import inputs
from cvxreg.errors import InputError
from cvxreg.inputs.types import VectorLike
from cvxreg.model import Model
from cvxreg.support.signatures import shares_arguments

__all__ = [
    "Levels",
    "from_glmnet",
    "from_sklearn",
    "from_textbook",
    "lam_to_t",
    "t_to_lam",
    "to_glmnet",
    "to_sklearn",
    "to_textbook",
]

Front: TypeAlias = Literal["1/2", "1/n", "1/2n"]


class Levels(NamedTuple):
    """The weights in loss + lam·‖w‖₁ + l2·‖w‖².

    Attributes:
        lam: of the L1 norm.
        l2: of the sum of squares. For a ridge, this is its lam.
    """

    lam: float
    l2: float


def to_sklearn(lam: float, n: float, *, l2: float = 0.0) -> dict[str, float]:
    """Keywords for `Lasso` in scikit-learn, celer and skglm; with l2, for `ElasticNet`.

    Args:
        lam: our weight of ‖w‖₁.
        n: the number of rows, or the sum of the sample weights.
        l2: our weight of ‖w‖².

    Examples:
        >>> import cvxreg as cr
        >>> cr.convert.to_sklearn(20, n=100)
        {'alpha': 0.1}
    """
    alpha, ratio = _mix(Levels(lam, l2), _sklearn_units(n))
    return {"alpha": alpha, "l1_ratio": ratio} if l2 else {"alpha": alpha}


def from_sklearn(alpha: float, n: float, *, l1_ratio: float = 1.0) -> Levels:
    """Our levels for scikit-learn's `Lasso` or `ElasticNet`.

    Args:
        alpha: the estimator's.
        n: the number of rows, or the sum of the sample weights.
        l1_ratio: the estimator's; 1 for `Lasso`.
    """
    return _unmix(inputs.number("alpha", alpha), _share("l1_ratio", l1_ratio), _sklearn_units(n))


def to_glmnet(
    lam: float,
    y: VectorLike,
    *,
    l2: float = 0.0,
    sample_weight: VectorLike | None = None,
    penalty_weight: VectorLike | None = None,
    intercept: bool = True,
) -> dict[str, float]:
    """`lambda` and `alpha` for glmnet's Gaussian family, which scales y and the penalty weights.

    glmnet applies penalty weights to the l2 term too, and standardises unless told not to. It
    leaves constant columns out, even where there is no intercept.

    Args:
        lam: our weight of ‖w‖₁.
        y: the responses.
        l2: our weight of ‖w‖².
        sample_weight: glmnet's `weights`.
        penalty_weight: glmnet's `penalty.factor`.
        intercept: whether the model has one.
    """
    units = _glmnet_units(y, sample_weight, penalty_weight, intercept)
    strength, ratio = _mix(Levels(lam, l2), units)
    return {"lambda": strength, "alpha": ratio}


@shares_arguments(to_glmnet)
def from_glmnet(
    lambda_: float,
    y: VectorLike,
    *,
    alpha: float = 1.0,
    sample_weight: VectorLike | None = None,
    penalty_weight: VectorLike | None = None,
    intercept: bool = True,
) -> Levels:
    """Our levels for glmnet's Gaussian family.

    Args:
        lambda_: glmnet's `lambda`.
        alpha: glmnet's share of the L1 penalty.
        ...: as in `to_glmnet`.
    """
    units = _glmnet_units(y, sample_weight, penalty_weight, intercept)
    return _unmix(inputs.number("lambda_", lambda_), _share("alpha", alpha), units)


def to_textbook(lam: float, front: Front, n: float | None = None) -> float:
    """The λ of front·‖Xw − y‖² + λ·R(w).

    Args:
        lam: ours.
        front: the factor before the sum of squares: "1/2", "1/n" or "1/2n".
        n: the number of rows, or the sum of the sample weights.
    """
    return inputs.number("lam", lam) / _divisor(front, n)


@shares_arguments(to_textbook)
def from_textbook(value: float, front: Front, n: float | None = None) -> float:
    """Our lam for front·‖Xw − y‖² + λ·R(w).

    Args:
        value: λ.
        ...: as in `to_textbook`.
    """
    return inputs.number("value", value) * _divisor(front, n)


def lam_to_t(model: Model, lam: float) -> float:
    """The t at which the constrained form has the same solution.

    Args:
        model: any model; its own level is ignored.
        lam: the weight of the penalty.
    """
    return model.at(lam=lam).solve().t


def t_to_lam(model: Model, t: float) -> float:
    """A lam at which the penalised form has the same solution; 0 if t is slack.

    Args:
        model: any model; its own level is ignored.
        t: the bound on the penalty.
    """
    return model.at(t=t).solve().lam


def _mix(levels: Levels, units: Levels) -> tuple[float, float]:
    """An overall strength, and the L1 share of it."""
    first = inputs.number("lam", levels.lam) / units.lam
    second = inputs.number("l2", levels.l2) / units.l2
    return first + second, first / (first + second) if second else 1.0


def _unmix(strength: float, share: float, units: Levels) -> Levels:
    return Levels(strength * share * units.lam, strength * (1 - share) * units.l2)


def _sklearn_units(n: float) -> Levels:
    n = inputs.number("n", n, positive=True)
    return Levels(2 * n, n)


def _glmnet_units(y: Any, sample_weight: Any, penalty_weight: Any, intercept: bool) -> Levels:
    y = inputs.vector("y", y)
    v = inputs.weights("sample_weight", sample_weight, len(y), "entry of y")
    f = 1.0 if penalty_weight is None else inputs.vector("penalty_weight", penalty_weight).mean()
    total = inputs.number("the sum of sample_weight", v.sum(), positive=True)
    total /= inputs.number("the mean of penalty_weight", f, positive=True)
    centre = np.average(y, weights=v) if inputs.flag("intercept", intercept) else 0.0
    deviation = math.sqrt(np.average((y - centre) ** 2, weights=v))
    return Levels(2 * total, total / inputs.number("the spread of y", deviation, positive=True))


def _share(name: str, value: float) -> float:
    if inputs.number(name, value) > 1:
        raise InputError(f"{name} is {value:g}. Pass a number from 0 to 1.")
    return float(value)


def _divisor(front: Front, n: float | None) -> float:
    front = inputs.choice("front", front, get_args(Front))
    rows = inputs.number("n", n, positive=True) if "n" in front else 1
    return 2 * rows if "2" in front else rows
