"""The change of units between the twin and the problem that cvxreg gets."""

from dataclasses import dataclass

import numpy as np

DECADES = 8
UNIX_TIME = 1.7e9
DAY = 86400.0


@dataclass(frozen=True)
class Units:
    """The user's quantity is the twin's times its unit, and X is then moved by `offsets`."""

    y: float
    columns: np.ndarray
    offsets: np.ndarray
    loss: float = 1.0
    # Of the vector inside the penalty, and of the penalty's value
    penalised: float = 1.0
    penalty: float = 1.0
    objective: float = 1.0
    # Of a spline's locations
    x: float = 1.0
    x_offset: float = 0.0

    @classmethod
    def unchanged(cls, k):
        return cls(1.0, np.ones(k), np.zeros(k))

    @property
    def w(self):
        return self.y / self.columns

    def shared(self, columns=slice(None)):
        """The unit that these coefficients have in common, or else that of y."""
        units = self.w[columns]
        return float(units[0]) if np.all(units == units[0]) else self.y

    def level(self, form):
        return {"lam": self.loss / self.penalty, "t": self.penalty, "residual": self.loss**0.5}[
            form
        ]

    def to_twin(self, w, b):
        return w / self.w, (b + self.offsets @ w) / self.y


def draw_units(rng, draw):
    """Units under which the optimum of `draw` maps back exactly."""
    k = draw.X.shape[1]
    changed = draw.scaling != "none"

    def unit(size=None):
        return 10.0 ** (changed * rng.uniform(-DECADES, DECADES, size))

    y = 1.0 if draw.loss == "logistic" else unit()
    blocks = _blocks(draw)
    columns = unit(k)[blocks] if draw.scaling == "each" else np.full(k, unit())
    offsets = np.zeros(k)
    if draw.storage in ("identity", "spline"):
        columns = np.ones(k)
    elif draw.timestamp:
        columns[blocks == blocks[0]], offsets[0] = DAY, UNIX_TIME

    penalised = y if draw.standardize else Units(y, columns, offsets).shared()
    penalty = penalised**draw.degree
    x, x_offset = 1.0, 0.0
    if draw.storage == "spline":
        x, x_offset = (DAY, UNIX_TIME) if draw.timestamp else (unit(), 0.0)
        penalty /= x ** (2 * draw.order - 1)
    loss = y if draw.loss == "quantile" else y**2
    objective = penalty if draw.form == "residual" else loss
    return Units(y, columns, offsets, loss, penalised, penalty, objective, x, x_offset)


def _blocks(draw):
    """A label for each column. No penalty weight can undo different units within one label."""
    k = draw.X.shape[1]
    if draw.builder == "elastic_net" and not draw.standardize:
        return np.zeros(k, int)
    if draw.builder == "group_lasso" and not draw.standardize:
        return draw.groups
    return np.arange(k)
