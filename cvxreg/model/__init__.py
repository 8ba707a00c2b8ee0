"""Model, the face that users extend, solve and verify against."""

from cvxreg.model.model import Model

__all__ = ["Model"]
