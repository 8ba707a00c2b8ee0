"""Losses, penalties and constraints: each a convex function with its dual, in one class."""

from cvxreg.formulation.functions.base import ConvexSet, Function
from cvxreg.formulation.functions.interval import Interval
from cvxreg.formulation.functions.norms import Absolute, GroupNorm, Linear, Quantile
from cvxreg.formulation.functions.smooth import Huber, Logistic, Squares

__all__ = [
    "Absolute",
    "ConvexSet",
    "Function",
    "GroupNorm",
    "Huber",
    "Interval",
    "Linear",
    "Logistic",
    "Quantile",
    "Squares",
]
