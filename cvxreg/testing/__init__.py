"""Problems with a known solution, and a check of your own solver against them."""

from cvxreg.testing.battery import Case, case, cases
from cvxreg.testing.checks import (
    Failure,
    Report,
    assert_optimal,
    assert_solves,
    check_solver,
    parametrize,
)
from cvxreg.testing.planting import Planted, planted

__all__ = [
    "Case",
    "Failure",
    "Planted",
    "Report",
    "assert_optimal",
    "assert_solves",
    "case",
    "cases",
    "check_solver",
    "parametrize",
    "planted",
]
