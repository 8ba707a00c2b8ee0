"""Losses, penalties and constraints: each a convex function with its dual, in one class."""

from cvxreg.formulation.functions.base import ConvexSet, Function
from cvxreg.formulation.functions.interval import Definite, Interval
from cvxreg.formulation.functions.norms import (
    Absolute,
    GroupNorm,
    Linear,
    PiecewiseLinear,
    Quantile,
)
from cvxreg.formulation.functions.smooth import Huber, Logistic, Smooth, Squares

__all__ = [
    "Absolute",
    "ConvexSet",
    "Definite",
    "Function",
    "GroupNorm",
    "Huber",
    "Interval",
    "Linear",
    "Logistic",
    "PiecewiseLinear",
    "Quantile",
    "Smooth",
    "Squares",
]
