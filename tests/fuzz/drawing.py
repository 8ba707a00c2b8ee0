"""From a seed to a well-scaled problem, with the units and the spelling that cvxreg will get."""

from dataclasses import dataclass, field

import numpy as np

from . import additions
from .additions import pick
from .twin import Twin, column_deviations, spline_root
from .units import Units, draw_units

# Each choice with its relative frequency
BUILDERS = {
    "lasso": 5,
    "ridge": 2,
    "elastic_net": 2,
    "tikhonov": 2,
    "generalized_lasso": 2,
    "group_lasso": 2,
    "smoothing_spline": 1,
}
LOSSES = {"squared": 5, "huber": 1, "quantile": 1, "logistic": 1}
FORMS = {"lam": 3, "t": 1, "residual": 1}
STORAGES = {"dense": 5, "sparse": 2, "identity": 1}
SCALINGS = {"none": 1, "common": 2, "each": 2}
SPELLINGS = {"builder": 3, "method": 1, "from_cvxpy": 1}
ADDITION_COUNTS = {0: 2, 1: 4, 2: 3, 3: 1}
PLANTED = {None: 47, "infeasible": 2, "unbounded": 1}

# Locations and timestamps lie on this grid, so that Unix time holds them exactly.
TICK = 1 / 64


@dataclass
class Draw:
    """One problem, in the twin's units. `anchor` is feasible, unless `planted` says otherwise."""

    seed: int
    builder: str
    loss: str
    form: str
    storage: str
    scaling: str
    spelling: str
    planted: str | None
    X: np.ndarray = None
    y: np.ndarray = None
    level: float = 1.0
    delta: float = 1.0
    tau: float = 0.5
    l2: float = 0.0
    D: np.ndarray | None = None
    groups: np.ndarray | None = None
    x: np.ndarray | None = None
    order: int = 0
    intercept: bool = False
    standardize: bool = False
    timestamp: bool = False
    sample_weight: np.ndarray | None = None
    penalty_weight: np.ndarray | None = None
    prior: np.ndarray | None = None
    features: list = field(default_factory=list)
    additions: list = field(default_factory=list)
    anchor: np.ndarray = None
    units: Units = None

    @property
    def degree(self):
        return 2 if self.builder in ("ridge", "tikhonov", "smoothing_spline") else 1

    @property
    def basis(self):
        """The kind of certificate that the docs promise."""
        known = self.spelling == "builder" or (self.loss == "squared" and self.groups is None)
        return "data" if known and all(item.recognised for item in self.additions) else "conic"

    def __str__(self):
        flags = [name for name in ("intercept", "standardize", "timestamp") if getattr(self, name)]
        arrays = ("sample_weight", "penalty_weight", "prior")
        flags += [name for name in arrays if getattr(self, name) is not None]
        n, k = self.X.shape
        head = [self.builder, self.loss, f"{self.form}={self.level:.2g}", self.storage, f"{n}x{k}"]
        sizes = f"y {self.units.y:.0e}, w {self.units.w.min():.0e}..{self.units.w.max():.0e}"
        parts = [" ".join(head + self.features + flags), f"{self.spelling} in units {sizes}"]
        return "; ".join(parts + [item.name for item in self.additions])


def choose(rng, table):
    weights = np.array(list(table.values()), float)
    return list(table)[rng.choice(len(table), p=weights / weights.sum())]


def correlated(rng, X):
    X[:] = 0.3 * X + rng.standard_normal((len(X), 1))


def duplicated(rng, X):
    X[:, 2] = X[:, 1]


def one_hot(rng, X):
    X[:, -2:] = np.eye(2)[rng.permutation(len(X)) % 2]


# Each changes X in place, with this probability.
FEATURES = {correlated: 0.25, duplicated: 0.12, one_hot: 0.2}


def draw(seed):
    rng = np.random.default_rng(seed)
    tables = (BUILDERS, LOSSES, FORMS, STORAGES, SCALINGS, SPELLINGS, PLANTED)
    d = Draw(seed, *(choose(rng, table) for table in tables))
    d.intercept = bool(rng.random() < 0.5)
    if d.builder == "smoothing_spline":
        _locations(rng, d)
    else:
        _columns(rng, d)
    truth = _response(rng, d)
    if d.builder != "smoothing_spline":
        _penalty(rng, d)
    d.anchor = 0.7 * truth + 0.05 * rng.standard_normal(truth.size)
    if rng.random() < 0.12:
        d.anchor = np.maximum(d.anchor, 0.05)
        d.additions.append(additions.NONNEGATIVE)
    _level(rng, d)
    kinds = [choose(rng, additions.KINDS) for _ in range(choose(rng, ADDITION_COUNTS))]
    planted = {"infeasible": [additions.contradiction], "unbounded": [additions.endless_descent]}
    d.additions += [kind(rng, d.anchor) for kind in kinds + planted.get(d.planted, [])]
    d.units = draw_units(rng, d)
    return d


def _locations(rng, d):
    k = rng.integers(5, 12)
    nodes = np.cumsum(rng.integers(32, 96, k)) * TICK
    rows = rng.permutation(np.r_[np.arange(k), rng.integers(k, size=rng.integers(8))])
    d.storage, d.spelling, d.order = "spline", "builder", pick(rng, [1, 2, 2])
    d.x, d.X, d.D = nodes[rows], np.eye(k)[rows], spline_root(nodes, d.order)
    d.timestamp = bool(rng.random() < 0.25)


def _columns(rng, d):
    tall = rng.random() < 0.7
    n, k = rng.integers([12, 3], [40, 9]) if tall else rng.integers([5, 10], [10, 18])
    if d.storage == "identity":
        d.X = np.eye(k)
        return
    d.X = rng.standard_normal((n, k))
    if d.storage == "sparse":
        d.X *= rng.random((n, k)) < 0.5
    for feature, chance in FEATURES.items():
        if rng.random() < chance:
            feature(rng, d.X)
            d.features.append(feature.__name__)
    # Only an intercept can take up the offset, and leave the twin well scaled.
    d.timestamp = d.intercept and bool(rng.random() < 0.25)
    if d.timestamp:
        d.X[:, 0] = np.sort(rng.integers(-128, 128, n)) * TICK


def _response(rng, d):
    """Draw y, the loss's options and the rows' weights; return the true coefficients."""
    n, k = d.X.shape
    truth = rng.standard_normal(k) * (rng.random(k) < 0.7)
    truth[0] = pick(rng, [-1.5, 1.5])
    z = d.X @ truth + d.intercept * rng.standard_normal()
    d.y = z + pick(rng, [0.05, 0.5]) * rng.standard_normal(n)
    if d.loss == "logistic":
        d.y = (z + 2 * rng.logistic(size=n) > 0).astype(float)
        d.y[:2] = 0, 1
    d.delta, d.tau = rng.uniform(0.2, 1.5), pick(rng, [0.1, 0.5, 0.75])
    if rng.random() < 0.3:
        d.sample_weight = _weights(rng, n)
    return truth


def _weights(rng, size):
    """Some are zero, but never the first two."""
    return rng.uniform(0.3, 2, size) * ((rng.random(size) > 0.2) | (np.arange(size) < 2))


def _penalty(rng, d):
    k = size = d.X.shape[1]
    if d.builder in ("tikhonov", "generalized_lasso"):
        differences = [np.diff(np.eye(k), order, axis=0) for order in (1, 2)]
        d.D = pick(rng, [*differences, rng.standard_normal((k + rng.integers(-1, 3), k))])
        size = len(d.D)
    else:
        # A constant column is divided by 1 in any units, so no change of units would map back.
        d.standardize = bool(rng.random() < 0.25 and column_deviations(d).min() > 0.05)
    if d.builder == "group_lasso":
        size = max(2, k // 3)
        d.groups = rng.permutation(k) % size
    if d.builder == "elastic_net":
        d.l2 = 10 ** rng.uniform(-1.5, 0.5)
    if rng.random() < 0.3:
        d.penalty_weight = _weights(rng, size)
    if rng.random() < 0.2:
        d.prior = 0.5 * rng.standard_normal(k)


def _level(rng, d):
    """A level that the anchor meets, and that mostly matters."""
    twin = Twin(d)
    twin.place(d.anchor, twin.best_intercept(d.anchor))
    loss, penalty = float(twin.loss.value), float(twin.penalty.value)
    room = rng.uniform(1.02, 1.2) if rng.random() < 0.9 else 10.0
    if d.form == "lam":
        d.level = (1 + loss) / (1 + penalty) * 10 ** rng.uniform(-1.5, 1) * (rng.random() > 0.04)
    else:
        d.level = room * (penalty + 0.01 if d.form == "t" else np.sqrt(loss + 0.01))
