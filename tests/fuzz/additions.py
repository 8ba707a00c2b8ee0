"""Added terms and constraints, each of which can be written in any units.

Constraints are placed so that a given point, the anchor, satisfies them all.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import cvxpy as cp
import numpy as np


@dataclass(frozen=True)
class Addition:
    """`write(w, units)` gives a list of terms and constraints."""

    name: str
    write: Callable
    recognised: bool = True
    # What the twin writes instead, with extra Variables minimised out by hand
    eliminated: Callable | None = None
    # Kept out of the twin, where it would swamp the objective's digits
    constant: float = 0.0
    # The keywords of a Variable that say the same, given the units
    attributes: Callable | None = None


@dataclass(frozen=True)
class Atom:
    """A convex `function(e, unit)` whose value is in unit**degree when e is in that unit."""

    function: Callable
    degree: int
    recognised: bool = False
    positive: bool = False


def _ramp(e):
    return np.linspace(0.5, 1.5, e.size)


ATOMS = {
    "sum": Atom(lambda e, unit: cp.sum(e), 1, True),
    "c @ e": Atom(lambda e, unit: -_ramp(e) @ e, 1, True),
    "norm1": Atom(lambda e, unit: cp.norm1(e), 1, True),
    "c @ abs": Atom(lambda e, unit: _ramp(e) @ cp.abs(e), 1, True),
    "sum_squares": Atom(lambda e, unit: cp.sum_squares(e), 2, True),
    "square": Atom(lambda e, unit: cp.sum(cp.square(e)), 2, True),
    "norm**2": Atom(lambda e, unit: cp.norm(e, 2) ** 2, 2, True),
    "quad_form": Atom(lambda e, unit: cp.quad_form(e, np.eye(e.size) + 0.5), 2, True),
    "quad_over_lin": Atom(lambda e, unit: cp.quad_over_lin(e, 2 * unit), 1, True),
    "norm": Atom(lambda e, unit: cp.norm(e, 2), 1),
    "norm_inf": Atom(lambda e, unit: cp.norm_inf(e), 1),
    "max": Atom(lambda e, unit: cp.max(e), 1),
    "e**4": Atom(lambda e, unit: cp.sum(e**4), 4),
    "huber": Atom(lambda e, unit: cp.sum(cp.huber(e, 0.5 * unit)), 2),
    "pos": Atom(lambda e, unit: cp.sum(cp.pos(e)), 1),
    "maximum": Atom(lambda e, unit: cp.sum(cp.maximum(e, -2 * e, 0.2 * unit)), 1),
    "logistic": Atom(lambda e, unit: cp.sum(cp.logistic(e / unit)), 0),
    "log_sum_exp": Atom(lambda e, unit: cp.log_sum_exp(e / unit), 0),
    "inv_pos": Atom(lambda e, unit: cp.sum(cp.inv_pos(e)), -1, positive=True),
    "entr": Atom(lambda e, unit: -cp.sum(cp.entr(e / unit)), 0, positive=True),
    "geo_mean": Atom(lambda e, unit: -cp.geo_mean(e), 1, positive=True),
}
# Where one of these is at most 1, so is every entry of its argument.
BALLS = ["sum_squares", "square", "quad_form", "norm", "norm1", "norm_inf", "max", "e**4"]

# The columns taken, and the linear map applied to them, given a random matrix A.
ARGUMENTS = {
    "w": (slice(None), lambda w, A: w),
    "w[:2]": (slice(2), lambda w, A: w),
    "A @ w": (slice(None), lambda w, A: A @ w),
    "diff(w)": (slice(None), lambda w, A: cp.diff(w)),
    "cumsum(w)": (slice(None), lambda w, A: cp.cumsum(w) / 2),
}


def pick(rng, options):
    return list(options)[rng.integers(len(options))]


def _argument(rng, anchor, name=None, positive=False, centred=False):
    """A name, a function (w, units) -> (affine e, its unit), and e at the anchor."""
    name = name or pick(rng, ["w", "w", *ARGUMENTS])
    columns, linear = ARGUMENTS[name]
    A = rng.standard_normal((2, anchor.size)) / np.sqrt(anchor.size)
    value = linear(cp.Constant(anchor[columns]), A).value
    shift = np.zeros(value.size)
    if positive:
        shift = np.maximum(rng.uniform(0.3, 1, value.size) - value, 0)
    elif not centred and rng.random() < 0.4:
        shift = 0.5 * rng.standard_normal(value.size) - value

    def write(w, units):
        unit = units.shared(columns)
        factors = unit / units.w[columns]
        part = w if columns == slice(None) else w[columns]
        e = linear(part if np.all(factors == 1) else cp.multiply(factors, part), A)
        return (e + unit * shift if shift.any() else e), unit

    return name + " + c" * bool(shift.any()), write, value + shift


def _margin(rng):
    """How far the anchor lies inside a constraint: mostly so little that the constraint binds."""
    return rng.uniform(0.02, 0.2) if rng.random() < 0.85 else 30.0


def atom_term(rng, anchor, names=ATOMS, factor=None):
    name = pick(rng, names)
    atom = ATOMS[name]
    inner, argument, _ = _argument(rng, anchor, positive=atom.positive)
    factor = 10 ** rng.uniform(-1, 0.7) if factor is None else factor

    def write(w, units):
        e, unit = argument(w, units)
        term = factor * units.objective / unit**atom.degree * atom.function(e, unit)
        # Whether a zero factor keeps the atom's domain is open to debate, so it is stated.
        return [term, e >= 0] if atom.positive and factor == 0 else [term]

    return Addition(f"{factor:.2g}*{name}({inner})", write, atom.recognised)


def recognised_term(rng, anchor):
    return atom_term(rng, anchor, [name for name, atom in ATOMS.items() if atom.recognised])


def zero_term(rng, anchor):
    # inv_pos has an open domain, on whose edge the optimum would lie.
    term = atom_term(rng, anchor, [name for name in ATOMS if name != "inv_pos"], factor=0)
    return replace(term, eliminated=lambda w, units: term.write(w, units)[1:])


def constant_term(rng, anchor):
    constant = pick(rng, [-1, 1]) * 10 ** rng.uniform(0, 10)

    def write(w, units):
        return [units.objective * (cp.sum(cp.multiply(0.1 / units.w, w)) + constant)]

    return Addition(
        f"sum(w) + {constant:.2g}", write, True, lambda w, _: [0.1 * cp.sum(w)], constant
    )


def extra_variable_term(rng, anchor):
    inner, argument, _ = _argument(rng, anchor)

    def write(w, units):
        e, unit = argument(w, units)
        z = cp.Variable(e.size)
        return [units.objective / unit**2 * (cp.sum_squares(e - z) + unit * cp.norm1(z))]

    def huber(w, units):
        return [cp.sum(cp.huber(argument(w, units)[0], 0.5))]

    return Addition(f"sum_squares({inner} - z) + norm1(z)", write, False, huber)


def atom_constraint(rng, anchor, names=ATOMS):
    name = pick(rng, names)
    atom = ATOMS[name]
    inner, argument, value = _argument(rng, anchor, positive=atom.positive)
    bound = float(atom.function(cp.Constant(value), 1.0).value) + _margin(rng)

    def write(w, units):
        e, unit = argument(w, units)
        return [atom.function(e, unit) <= bound * unit**atom.degree]

    return Addition(f"{name}({inner}) <= {bound:.2g}", write, name in ("sum", "c @ e"))


def ball(rng, anchor):
    return atom_constraint(rng, anchor, BALLS)


def inequalities(rng, anchor):
    inner, argument, value = _argument(rng, anchor)
    bound = value - _margin(rng)

    def write(w, units):
        e, unit = argument(w, units)
        return [e >= bound * unit]

    return Addition(f"{inner} >= c", write)


def equality(rng, anchor):
    inner, argument, value = _argument(rng, anchor, pick(rng, ["w", "w[:2]", "A @ w"]))

    def write(w, units):
        e, unit = argument(w, units)
        return [cp.sum(e) == value.sum() * unit]

    return Addition(f"sum({inner}) == c", write)


def box(rng, anchor):
    low, high = np.minimum(anchor - _margin(rng), 0), anchor + _margin(rng)
    return Addition(
        "low <= w <= high",
        lambda w, units: [w >= low * units.w, w <= high * units.w],
        attributes=lambda units: {"bounds": [low * units.w, high * units.w]},
    )


def extra_variable_constraint(rng, anchor):
    inner, argument, value = _argument(rng, anchor)
    bound = np.abs(value).sum() + _margin(rng)

    def write(w, units):
        e, unit = argument(w, units)
        z = cp.Variable(e.size)
        return [e <= z, -z <= e, cp.sum(z) <= bound * unit]

    def norm1(w, units):
        return [cp.norm1(argument(w, units)[0]) <= bound]

    return Addition(f"-z <= {inner} <= z, sum(z) <= {bound:.2g}", write, False, norm1)


def contradiction(rng, anchor):
    """A unit ball, and a half-space that misses it."""
    name, beyond = pick(rng, BALLS), 1 + 10 ** rng.uniform(-1.5, 0.5)
    atom = ATOMS[name]
    _, argument, _ = _argument(rng, anchor, "w", centred=True)

    def write(w, units):
        e, unit = argument(w, units)
        return [atom.function(e, unit) <= unit**atom.degree, w[0] >= beyond * units.w[0]]

    return Addition(f"{name}(w) <= 1, w[0] >= {beyond:.3g}", write, False)


def endless_descent(rng, anchor):
    slope = 10 ** rng.uniform(-9, 0)

    def write(w, units):
        z = cp.Variable()
        return [-slope * units.objective / units.y * z, z >= 0]

    return Addition(f"-{slope:.2g}*z, z >= 0", write, False, lambda w, units: [])


NONNEGATIVE = Addition("w >= 0", lambda w, units: [w >= 0], attributes=lambda _: {"nonneg": True})

# Each kind with its relative frequency
KINDS = {
    recognised_term: 4,
    atom_term: 4,
    zero_term: 1,
    constant_term: 1,
    extra_variable_term: 1,
    atom_constraint: 4,
    ball: 3,
    inequalities: 3,
    equality: 3,
    box: 3,
    extra_variable_constraint: 1,
}


def split(written):
    """The terms and the constraints in a list of both."""
    constraints = [item for item in written if isinstance(item, cp.Constraint)]
    return [item for item in written if not isinstance(item, cp.Constraint)], constraints
