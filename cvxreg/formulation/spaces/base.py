"""What a space of functions offers to a model."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from cvxreg import inputs
from cvxreg.errors import InputError
from cvxreg.support.arrays import Array, Matrix, Sparse

# Far beyond what rounding leaves any meaning to; the work grows with it.
_HIGHEST_DERIVATIVE = 100


class Space(ABC):
    """Functions F with coefficients β: F(nodes) = datum + values @ β, ‖DF‖² = Σ weights·β².

    If there is a `continuity`, only the β with continuity @ β = 0 represent a function.
    `nodes` is (N,) in one dimension, else (N, d).
    """

    nodes: Array
    values: Matrix
    weights: Array
    continuity: Sparse | None = None
    datum = 0.0

    def predict(self, coefficients: Array, x: Any, derivative: int) -> Array:
        points = locations(x)
        derivative = inputs.count("derivative", derivative, 0, _HIGHEST_DERIVATIVE)
        if points.shape[1:] != self.nodes.shape[1:]:
            raise InputError(
                f"x has shape {points.shape} but the nodes have {self.nodes.shape}. "
                "Pass one row for each location, with as many coordinates."
            )
        if derivative and points.ndim > 1:
            raise InputError("Derivatives are given in one dimension only. Pass derivative=0.")
        return self.evaluate(coefficients, points, derivative) + (0.0 if derivative else self.datum)

    @abstractmethod
    def evaluate(self, coefficients: Array, x: Array, derivative: int) -> Array: ...


def locations(x: Any) -> Array:
    """(n,) in one dimension, else (n, d)."""
    points = inputs.array("x", x)
    read = inputs.matrix if points.ndim == 2 else inputs.vector
    points = read("x", np.atleast_1d(points))
    return np.asarray(points[:, 0] if points.shape[1:] == (1,) else points)
