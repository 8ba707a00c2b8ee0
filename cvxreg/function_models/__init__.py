"""The builders of models whose unknown is a function."""

from cvxreg.function_models.builders import regularization_network, smoothing_spline

__all__ = ["regularization_network", "smoothing_spline"]
