"""The constraint-growth study: the comparison, over sizes and seeds."""

from cvxreg.growth.results import Study
from cvxreg.growth.sweep import study

__all__ = ["Study", "study"]
