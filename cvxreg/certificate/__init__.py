"""The check of an answer against a dual point, on the user's own data. It never solves."""

from cvxreg.certificate.verdict import SOLVE_TOL, VERIFY_TOL, Certificate, Finding, certify

__all__ = ["SOLVE_TOL", "VERIFY_TOL", "Certificate", "Finding", "certify"]
