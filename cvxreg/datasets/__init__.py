"""Two small real data sets, in their raw units.

diabetes: 442 patients, 10 predictors. Efron, Hastie, Johnstone and Tibshirani (2004), as
shipped in scikit-learn.

prostate: 97 patients, 8 predictors. Stamey et al. (1989), as shipped in the R package lasso2.
Row 32 has the original, uncorrected lweight, which Tibshirani (1996) used.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from importlib import resources

import numpy as np

from cvxreg import inputs
from cvxreg.support.arrays import Array

NAMES = ("diabetes", "prostate")


@dataclass(frozen=True, eq=False)
class Dataset:
    """A table of predictors, and a response.

    Attributes:
        name: of the data set.
        X: the predictors, a row for each observation.
        y: the response.
        columns: the names of X's columns.
    """

    name: str
    X: Array
    y: Array
    columns: tuple[str, ...]

    def standardized(self) -> Dataset:
        """Columns centred and divided by their sample standard deviation (divisor n − 1)."""
        varies = np.ptp(self.X, axis=0) > 0
        centred = (self.X - self.X.mean(axis=0)) * varies
        scales = np.linalg.norm(centred, axis=0) / np.sqrt(max(len(self.X) - 1, 1))
        return replace(self, X=centred / np.where(varies, scales, 1))


def load(name: str) -> Dataset:
    """A bundled data set.

    Args:
        name: "diabetes" or "prostate".

    Examples:
        >>> import cvxreg as cr
        >>> cr.datasets.load("diabetes").X.shape
        (442, 10)
    """
    name = inputs.choice("dataset", name, NAMES)
    header, *rows = (resources.files(__name__) / f"{name}.csv").read_text("utf-8").splitlines()
    table = np.loadtxt(rows, delimiter=",")
    return Dataset(name, table[:, :-1], table[:, -1], tuple(header.split(",")[:-1]))
