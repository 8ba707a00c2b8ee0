"""Σⱼ aⱼ∫(F⁽ʲ⁾)² over the whole line, for a combination of orders.

Σ aⱼω²ʲ = |p(iω)|² for a polynomial p with no root in the right half plane, so the penalty is
∫(p(d/dx)F)². That makes F the output of a linear system s' = As + b·u, with state s = (F, F', …)
and cost ∫u². The coefficients are the states at the nodes, and the least cost of going from one
to the next is a known quadratic.
"""

import math
from collections.abc import Mapping

import numpy as np
from scipy import linalg, sparse

from cvxreg.arrays import Array, widen
from cvxreg.spaces.base import Space

_TAYLOR_TERMS = 24


class StateSpace(Space):
    def __init__(self, nodes: Array, orders: Mapping[int, float]) -> None:
        self.nodes, lowest, m = nodes, min(orders), max(orders)
        in_squares = [orders.get(j, 0.0) * (-1) ** j for j in range(m, lowest - 1, -1)]
        poles = -np.sqrt(np.roots(in_squares).astype(complex))
        self._rate = float(np.abs(poles).max())
        self._A, self._b = np.eye(m, k=1), np.eye(m)[-1] / math.sqrt(orders[m])
        self._A[-1, lowest:] = -np.poly(poles).real[:0:-1]

        self._flows, self._gramians = self._transitions(np.diff(nodes))
        whiten, steps = np.linalg.inv(np.linalg.cholesky(self._gramians)), np.arange(len(nodes))
        blocks = np.stack([-whiten @ self._flows, whiten], axis=1).reshape(-1, m, m)
        between = sparse.bsr_array((blocks, np.repeat(steps, 2)[1:-1], 2 * steps))
        # The cost of arriving at the first state from far to the left.
        b = self._b[lowest:]
        steady = linalg.solve_continuous_lyapunov(self._A[lowest:, lowest:], -np.outer(b, b))
        first = np.pad(np.linalg.inv(np.linalg.cholesky(steady)), ((0, 0), (lowest, 0)))
        self.root = sparse.vstack([widen(first, between.shape[1]), between], format="csr")
        self.weights = np.ones(self.root.shape[0])
        self.values = sparse.eye_array(between.shape[1], format="csr")[::m]

    def evaluate(self, coefficients: Array, x: Array, derivative: int) -> Array:
        m, nodes = len(self._b), self.nodes
        states = coefficients.reshape(-1, m, 1)
        before = (np.searchsorted(nodes, x, side="right") - 1).clip(0)
        # To the left of all nodes, F is the mirror image of a free motion.
        way = np.where(x < nodes[0], -1.0, 1.0)
        flow, gramian = self._transitions(np.abs(x - nodes[before]))
        state = flow @ (states[before] * (way[:, None] ** np.arange(m))[..., None])

        costate, inner = np.zeros_like(state), (x >= nodes[0]) & (x < nodes[-1])
        i = before[inner]
        pull = np.linalg.solve(self._gramians[i], states[i + 1] - self._flows[i] @ states[i])
        costate[inner] = self._transitions(nodes[i + 1] - x[inner])[0].mT @ pull
        system = np.block([[self._A, np.outer(self._b, self._b)], [0 * self._A, -self._A.T]])
        both = np.hstack([state + gramian @ costate, costate])[..., 0]
        return np.asarray(both @ np.linalg.matrix_power(system, derivative)[0] * way**derivative)

    def _transitions(self, lengths: Array) -> tuple[Array, Array]:
        """exp(Ah) and ∫₀ʰ exp(Aτ)bbᵀexp(Aᵀτ)dτ for each length h.

        A series on a short step keeps even the tiniest entries accurate; doubling does the rest.
        """
        doublings = np.ceil(np.log2(np.maximum(2 * self._rate * lengths, 1))).astype(int)
        powers = (lengths / 2.0**doublings)[:, None] ** np.arange(_TAYLOR_TERMS + 1)
        terms = np.array(
            [np.linalg.matrix_power(self._A, j) / math.factorial(j) for j in range(_TAYLOR_TERMS)]
        )
        kicks = terms @ self._b
        squares = np.array(
            [kicks[: j + 1].T @ kicks[j::-1] / (j + 1) for j in range(_TAYLOR_TERMS)]
        )
        flows, gramians = (
            np.tensordot(powers[:, :-1], terms, 1),
            np.tensordot(powers[:, 1:], squares, 1),
        )
        for done in range(doublings.max(initial=0)):
            more = doublings > done
            gramians[more] += flows[more] @ gramians[more] @ flows[more].mT
            flows[more] = flows[more] @ flows[more]
        return flows, gramians
