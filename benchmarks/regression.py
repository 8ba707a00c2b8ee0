"""Regressions with an intercept: our model of each, and its objective in NumPy."""

from dataclasses import dataclass, field

import data
import numpy as np

import cvxreg as cr

GROUP_SIZE = 5
# Huber's constant, in deviations of the noise: 95% efficiency when the noise is Gaussian.
HUBER_TUNING = 1.345


@dataclass
class Regression:
    """Groups are runs of `group_size` columns, and the last may be short. Size 1 is the LASSO."""

    X: np.ndarray
    y: np.ndarray
    loss: str = "squared"
    group_size: int = 1
    loss_options: dict = field(default_factory=dict)

    @property
    def starts(self):
        return np.arange(0, self.X.shape[1], self.group_size)

    def model(self, **options):
        options |= {"intercept": True, "loss": self.loss, **self.loss_options}
        if self.group_size == 1:
            return cr.lasso(self.X, self.y, **options)
        groups = np.arange(self.X.shape[1]) // self.group_size
        return cr.group_lasso(self.X, self.y, groups, **options)

    def levels(self):
        lam_max, (n, k) = self.model().lam_max, self.X.shape
        return np.geomspace(lam_max, lam_max / (100 if k > n else 1000), 100)

    def alphas(self, lams):
        """The levels for peers, which average the loss and halve the squared and Huber losses."""
        return np.asarray(lams) / (len(self.y) * (2 if self.loss in ("squared", "huber") else 1))

    def objective(self, fits, lams):
        """Each row of `fits` holds the coefficients at one level, and then the intercept."""
        ws, intercepts = fits[:, :-1], fits[:, -1:]
        norms = np.sqrt(np.add.reduceat(ws**2, self.starts, axis=1))
        return self._losses(ws @ self.X.T + intercepts).sum(axis=1) + lams * norms.sum(axis=1)

    def _losses(self, z):
        distance = np.abs(self.y - z)
        match self.loss:
            case "squared":
                return distance**2
            case "logistic":
                return np.logaddexp(0, z) - self.y * z
            case "huber":
                clipped = np.minimum(distance, self.loss_options["delta"])
                return clipped * (2 * distance - clipped)
            case "quantile":
                return distance / 2  # the median, which is the default


def generate(rng, shape, loss="squared", group_size=1):
    """AR(0.5) columns, and a response that suits the loss and needs an intercept."""
    X, y = data.gaussian(rng, *rng.shape(*shape), "AR", 0.5, group_size)
    noise = y.std() / np.sqrt(10)  # at a signal-to-noise ratio of 3
    y = y + noise
    if loss == "logistic":
        return Regression(X, (y > 0).astype(float), loss, group_size)
    if loss == "huber":
        outliers = rng.choice(len(y), len(y) // 20, replace=False)
        y[outliers] += 10 * noise * rng.standard_normal(len(outliers))
        return Regression(X, y, loss, group_size, {"delta": HUBER_TUNING * noise})
    return Regression(X, y, loss, group_size)
