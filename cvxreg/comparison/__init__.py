"""Ways of writing ‖w‖₁ ≤ t as a QP, set side by side in constraints and time."""

from cvxreg.comparison.run import Round, Run
from cvxreg.comparison.runner import compare
from cvxreg.comparison.table import Comparison

__all__ = ["Comparison", "Round", "Run", "compare"]
