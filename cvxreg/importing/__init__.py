"""A cp.Problem that the user already has, as a Model."""

from cvxreg.importing.imported import from_cvxpy, solve_in_place

__all__ = ["from_cvxpy", "solve_in_place"]
