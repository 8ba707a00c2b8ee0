"""Duals for the terms that act on each coefficient alone, from the slopes of all the others."""

from collections.abc import Mapping

import numpy as np

from cvxreg.formulation.problem import BOUNDS, PENALTY
from cvxreg.formulation.term import Term
from cvxreg.support.arrays import Array, Scalar, per_row


def balancing_duals(
    terms: Mapping[str, Term], weights: Mapping[str, Scalar], w: Array, imbalance: Array
) -> dict[str, Array]:
    """Subgradients at w, times their terms' weights, that cancel as much as they can.

    Each term first takes the slope that it must. Then, at its kink or bound, it takes what it can
    of the rest: the bounds first, since they have no limit, and the penalty last.
    """
    order = sorted(terms, key=lambda name: (name != BOUNDS, name == PENALTY))
    names = [name for name in order if isinstance(weights[name], np.ndarray) or weights[name]]
    duals = dict.fromkeys(order, np.zeros(imbalance.shape))

    def take(name: str, share: Scalar) -> Array:
        term, weight = terms[name], per_row(weights[name])
        wanted = share / (weight * term.matrix.diagonal)
        return np.asarray(weight * term.function.subgradient(term.image(w), wanted))

    if len(names) == 1:
        return duals | {names[0]: take(names[0], imbalance)}
    duals |= {name: take(name, 0 * imbalance) for name in names}
    imbalance = imbalance - sum(terms[name].adjoint(duals[name]) for name in names)
    for name in names:
        imbalance = imbalance + terms[name].adjoint(duals[name])
        duals[name] = take(name, imbalance)
        imbalance = imbalance - terms[name].adjoint(duals[name])
    return duals
