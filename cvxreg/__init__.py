"""Regularized problems as CVXPY models, solved fast and with a proof on every answer."""

import cvxpy as _cvxpy

from cvxreg import convert, datasets, operators, plots, testing
from cvxreg.builders import elastic_net, generalized_lasso, group_lasso, lasso, ridge, tikhonov
from cvxreg.certificate import Certificate
from cvxreg.comparison import Comparison, Run, compare
from cvxreg.errors import (
    CvxregError,
    InfeasibleError,
    InputError,
    NoMinimiserError,
    NotCertifiedError,
    UnboundedError,
)
from cvxreg.function_models import regularization_network, smoothing_spline
from cvxreg.growth import Study, study
from cvxreg.importing import from_cvxpy
from cvxreg.importing import solve_in_place as _solve_in_place
from cvxreg.model import Model
from cvxreg.selection.path import Path
from cvxreg.selection.result import Selection
from cvxreg.solution import Solution
from cvxreg.support.work import Stats

_cvxpy.Problem.register_solve("cvxreg", _solve_in_place)

__all__ = [
    "Certificate",
    "Comparison",
    "CvxregError",
    "InfeasibleError",
    "InputError",
    "Model",
    "NoMinimiserError",
    "NotCertifiedError",
    "Path",
    "Run",
    "Selection",
    "Solution",
    "Stats",
    "Study",
    "UnboundedError",
    "compare",
    "convert",
    "datasets",
    "elastic_net",
    "from_cvxpy",
    "generalized_lasso",
    "group_lasso",
    "lasso",
    "operators",
    "plots",
    "regularization_network",
    "ridge",
    "smoothing_spline",
    "study",
    "testing",
    "tikhonov",
]
