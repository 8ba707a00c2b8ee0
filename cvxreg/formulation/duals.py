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
    names = sorted(terms, key=lambda name: (name != BOUNDS, name == PENALTY))
    duals = {name: np.zeros(imbalance.shape) for name in names}
    names = [name for name in names if isinstance(weights[name], np.ndarray) or weights[name]]
    for is_forced in (True, False) if len(names) > 1 else (False,):
        for name in names:
            term, weight, before = terms[name], per_row(weights[name]), duals[name]
            wanted = before if is_forced else (before + imbalance / term.matrix.diagonal) / weight
            duals[name] = weight * term.function.subgradient(term.image(w), wanted)
            if len(names) > 1:
                imbalance = imbalance - term.adjoint(duals[name] - before)
    return duals
