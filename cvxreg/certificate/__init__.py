"""The check of an answer against a dual point, on the user's own data. It never solves."""

from cvxreg.certificate.verdict import SOLVE_TOL, VERIFY_TOL, Certificate, certify, certify_many

__all__ = ["SOLVE_TOL", "VERIFY_TOL", "Certificate", "certify", "certify_many"]
