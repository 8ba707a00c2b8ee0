"""A draw in the user's units: as a call of a builder, or as a whole problem in plain CVXPY."""

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

import cvxreg as cr

from .additions import pick, split
from .twin import column_deviations

# Ways to write Σe² and Σ|e|
SQUARES = [
    cp.sum_squares,
    lambda e: cp.norm(e, 2) ** 2,
    lambda e: cp.sum(cp.square(e)),
    lambda e: cp.sum(e**2),
    lambda e: cp.quad_over_lin(e, 1),
]
ABSOLUTES = [cp.norm1, lambda e: cp.sum(cp.abs(e)), lambda e: cp.norm(e, 1)]

# Ways to write each row's loss, given z, y and the options
ROW_LOSSES = {
    "huber": [lambda z, y, o: cp.huber(z - y, o["delta"])],
    "quantile": [
        lambda z, y, o: cp.maximum(o["tau"] * (y - z), (o["tau"] - 1) * (y - z)),
        lambda z, y, o: 0.5 * cp.abs(y - z) + (o["tau"] - 0.5) * (y - z),
        lambda z, y, o: o["tau"] * cp.pos(y - z) + (1 - o["tau"]) * cp.neg(y - z),
    ],
    "logistic": [
        lambda z, y, o: cp.logistic(z) - cp.multiply(y, z),
        lambda z, y, o: cp.logistic(-cp.multiply(2 * y - 1, z)),
    ],
}


def arguments(d):
    """X, y and the keywords of the builder, in the user's units."""
    units = d.units
    X = d.X * units.columns + units.offsets
    options = {d.form: d.level * units.level(d.form), "loss": d.loss, "intercept": d.intercept}
    options |= {"huber": {"delta": d.delta * units.y}, "quantile": {"tau": d.tau}}.get(d.loss, {})
    if d.sample_weight is not None:
        options["sample_weight"] = d.sample_weight
    if d.storage == "spline":
        return d.x * units.x + units.x_offset, d.y * units.y, options | {"order": d.order}

    # These bring every penalised coefficient to the same unit.
    factors = np.ones(X.shape[1]) if d.standardize else units.penalised / units.w
    weights = factors**d.degree
    if d.D is not None:
        options["D"] = sp.csr_array(d.D * factors) if d.storage == "sparse" else d.D * factors
        weights = np.ones(len(d.D))
    if d.groups is not None:
        options["groups"] = d.groups
        weights = factors[np.unique(d.groups, return_index=True)[1]]
    if d.penalty_weight is not None:
        weights = weights * d.penalty_weight
    if np.any(weights != 1):
        options["penalty_weight"] = weights
    if d.l2:
        options["l2"] = d.l2 * units.objective / units.penalised**2
    if d.prior is not None:
        options["prior"] = d.prior * units.w
    if d.standardize:
        options["standardize"] = True
    return (
        {"dense": X, "sparse": sp.csr_array(X), "identity": None}[d.storage],
        d.y * units.y,
        options,
    )


def built_model(d):
    X, y, options = arguments(d)
    model = getattr(cr, d.builder)(X, y, **options)
    for item in d.additions:
        terms, constraints = split(item.write(model.w, d.units))
        model = model.plus(*terms) if terms else model
        model = model.subject_to(*constraints) if constraints else model
    return model


def plain_problem(d, rng):
    """The problem, its w and b, and the factor by which its objective differs from a builder's."""
    X, y, options = arguments(d)
    attribute = next((item for item in d.additions if item.attributes and rng.random() < 0.6), None)
    w = cp.Variable(d.X.shape[1], **(attribute.attributes(d.units) if attribute else {}))
    b = cp.Variable() if d.intercept else None
    z = w if X is None else X @ w
    loss = _loss(d, rng, z if b is None else z + b, y, options)

    e = w - options["prior"] if "prior" in options else w
    e = cp.multiply(column_deviations(d) * d.units.columns, e) if d.standardize else e
    penalty = _penalty(d, rng, e, options)

    level = options[d.form] ** 2 if d.form == "residual" else options[d.form]
    level = cp.Parameter(nonneg=True, value=level) if rng.random() < 0.3 else level
    written = {
        "lam": [loss, level * penalty],
        "t": [loss, penalty <= level],
        "residual": [penalty, loss <= level],
    }[d.form]
    if d.l2:
        written.append(options["l2"] * pick(rng, SQUARES)(e))
    for item in d.additions:
        written += [] if item is attribute else item.write(w, d.units)
    terms, constraints = split(written)

    total = sum(terms[1:], terms[0])
    factor = pick(rng, [1, 1, 0.5, 0.5 / y.size, -1])
    sense = cp.Minimize if factor > 0 else cp.Maximize
    return cp.Problem(sense(total if factor == 1 else factor * total), constraints), w, b, factor


def _loss(d, rng, z, y, options):
    v = d.sample_weight
    if d.loss == "squared":
        return _weighted_sum(rng, pick(rng, [z - y, y - z]), v, 2)
    rows = pick(rng, ROW_LOSSES[d.loss])(z, y, options)
    return cp.sum(rows) if v is None else v @ rows


def _penalty(d, rng, e, options):
    f = options.get("penalty_weight")
    if d.groups is None:
        return _weighted_sum(rng, e if d.D is None else options["D"] @ e, f, d.degree)
    norms = [cp.norm(e[d.groups == label], 2) for label in np.unique(d.groups)]
    return sum(norms) if f is None else f @ cp.hstack(norms)


def _weighted_sum(rng, e, weights, degree):
    """Σ weights·|e|^degree."""
    total = pick(rng, SQUARES if degree == 2 else ABSOLUTES)
    if weights is None:
        return total(e)
    if rng.random() < 0.5:
        return weights @ (cp.square(e) if degree == 2 else cp.abs(e))
    return total(cp.multiply(weights ** (1 / degree), e))
