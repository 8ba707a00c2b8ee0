"""Figures. Each function draws on `ax`, or on new axes if that is None, and returns the axes."""

from cvxreg.plots.geometry import diamond, disc
from cvxreg.plots.growth import memory, rows, time
from cvxreg.plots.traces import path, sign_set_rounds

__all__ = ["diamond", "disc", "memory", "path", "rows", "sign_set_rounds", "time"]
