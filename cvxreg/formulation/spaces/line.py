"""Σⱼ aⱼ∫(F⁽ʲ⁾)² on a line, for one order or a combination.

Σ aⱼω²ʲ = |p(iω)|² for a polynomial p with no root in the right half plane, so the penalty is
∫(p(d/dx)F)². That makes F the output of a linear system s' = As + b·u, with state s = (F, F', …)
and cost ∫u² (Wecker and Ansley, 1983). Between two nodes only m components of u, the control
inputs uᵢ, move the state:

    sᵢ = transitionᵢ @ sᵢ₋₁ + gainᵢ @ uᵢ,     at a cost of ‖uᵢ‖².

Inputs and states are both coefficients, subject to these state equations. Nothing is then divided
by a power of a gap between nodes, which would magnify the rounding in F past any tolerance.
"""

import math
from collections.abc import Mapping

import numpy as np
from scipy import linalg, sparse
from scipy.special import factorial, rgamma

from cvxreg.formulation.spaces.base import Space
from cvxreg.support.arrays import Array, Sparse

# Enough for the series of exp to reach rounding on the short steps on which it is used.
_TAYLOR_TERMS = 24
# Across a long gap, a transition decays to sizes whose squares would underflow.
_NEGLIGIBLE = 1e-40
# Derivatives are taken in this share of the nodes' extent, about the width of a typical feature.
_UNIT = 0.25


class Line(Space):
    """The coefficients are, node by node, m inputs and then m states. Gains are upper triangular.

    The state before the first node is 0. The first `free` inputs cost nothing: they are the
    polynomial that the penalty does not see. Every other has the weight `cost`.
    """

    def __init__(self, nodes: Array, orders: Mapping[int, float]) -> None:
        self.nodes, self.free, self.order = nodes, min(orders), max(orders)
        m, free = self.order, self.free
        in_squares = [orders.get(j, 0.0) * (-1) ** j for j in range(m, free - 1, -1)]
        poles = -np.sqrt(np.roots(in_squares).astype(complex))
        rate = float(np.abs(poles).max(initial=0))
        self._unit = 1 / max(rate, 1 / (_UNIT * (nodes[-1] - nodes[0])))
        self._rate, self.cost = rate * self._unit, orders[m] / self._unit ** (2 * m - 1)
        self._A = np.eye(m, k=1)
        self._A[-1, free:] = -np.atleast_1d(np.poly(poles * self._unit)).real[:0:-1]

        self.transitions, self.gains = self.steps(np.diff(nodes, prepend=nodes[0] - self._unit))
        self.transitions[0], self.gains[0] = 0, np.eye(m)
        if free < m:
            # The penalised part of the first state has the steady-state Gramian.
            A, b = self._A[free:, free:], np.eye(m - free)[-1]
            steady = linalg.solve_continuous_lyapunov(A, -np.outer(b, b))
            self.gains[0, free:, free:] = _upper_root(steady)

        size = 2 * m * len(nodes)
        self.weights = np.tile(np.repeat([self.cost, 0.0], m), len(nodes))
        self.weights[:free] = 0
        rows = np.arange(len(nodes) + 1)
        self.values = sparse.csr_array(
            (np.ones(len(nodes)), 2 * m * rows[:-1] + m, rows), shape=(len(nodes), size)
        )
        self.continuity = self._state_equations()

    def steps(self, lengths: Array) -> tuple[Array, Array]:
        """The transition matrix and the gain over each positive length."""
        m, lengths = self.order, lengths / self._unit
        if self.free < m:
            transitions, gramians = self._discretise(lengths)
            return transitions * (np.abs(transitions) > _NEGLIGIBLE), _upper_root(gramians)
        # Under one order, the inputs are the Legendre coefficients of F⁽ᵐ⁾, the highest first.
        j, k = np.indices((m, m)).reshape(2, -1)
        p, degree = m - 1 - j, m - 1 - k
        moments = np.sqrt(2 * degree + 1) * factorial(p) / factorial(p + degree + 1)
        powers, shares = _powers(lengths, m), rgamma(k - j + 1)
        transitions = powers.T @ (shares * (np.arange(m)[:, None] == k - j))
        powers *= np.sqrt(lengths)
        gains = powers.T @ (shares * moments * (np.arange(m)[:, None] == p))
        return transitions.reshape(-1, m, m), gains.reshape(-1, m, m)

    def evaluate(self, coefficients: Array, x: Array, derivative: int) -> Array:
        m, nodes = self.order, self.nodes
        controls, states = coefficients.reshape(-1, 2, m, 1).swapaxes(0, 1)
        before = (np.searchsorted(nodes, x, side="right") - 1).clip(0)
        # The last node belongs to the piece before it, as do its highest derivatives.
        before -= x == nodes[-1]
        # To the left of all nodes, F is the mirror image of the response to zero input.
        sign = np.where(x < nodes[0], -1.0, 1.0)
        transition, gramian = self._discretise(np.abs(x - nodes[before]) / self._unit)
        state = transition @ (states[before] * (sign[:, None] ** np.arange(m))[..., None])

        costate = np.zeros_like(state)
        inner = (x >= nodes[0]) & (x <= nodes[-1])
        after = before[inner] + 1
        # Reversed, the transposed gain is upper triangular, which needs no pivoting.
        reversed_gains = self.gains[after].mT[:, ::-1, ::-1]
        end_costate = np.linalg.solve(reversed_gains, controls[after, ::-1])[:, ::-1]
        transitions, _ = self._discretise((nodes[after] - x[inner]) / self._unit)
        costate[inner] = transitions.mT @ end_costate
        system = np.block([[self._A, np.diag(np.eye(m)[-1])], [0 * self._A, -self._A.T]])
        both = np.hstack([state + gramian @ costate, costate])[..., 0]
        along = np.linalg.matrix_power(system, derivative)[0]
        return np.asarray(both @ along * (sign / self._unit) ** derivative)

    def _state_equations(self) -> Sparse:
        count, m = len(self.nodes), self.order
        # Each equation involves the previous state, the node's inputs and its own state.
        j, k = np.indices((m, 3 * m))
        used = (k == 2 * m + j) | ((k < 2 * m) & (k % m >= j)) | ((k < m) & (self.free < m))
        j, k = j[used], k[used]
        entries = np.full((count, len(j)), -1.0)
        for place in np.flatnonzero(k < 2 * m):
            block = (self.transitions, self.gains)[k[place] // m]
            entries[:, place] = block[:, j[place], k[place] % m]
        index = np.int32 if entries.size < 2**31 else np.int64
        columns = np.add.outer(2 * m * np.arange(count, dtype=index), (k - m).astype(index))
        columns[0] = columns[0].clip(0)
        starts = np.append(index(0), np.tile(used.sum(axis=1), count).cumsum(dtype=index))
        shape = count * m, count * 2 * m
        rows = sparse.csr_array((entries.ravel(), columns.ravel(), starts), shape=shape)
        rows.eliminate_zeros()
        return rows

    def _discretise(self, lengths: Array) -> tuple[Array, Array]:
        """exp(Ah) and ∫₀ʰ exp(Aτ)bbᵀexp(Aᵀτ)dτ for each length h.

        A series on a short step keeps even the tiniest entries accurate; squaring does the rest.
        """
        count = 2 * self.order + (_TAYLOR_TERMS if self._rate else 0)
        doublings = np.ceil(np.log2(np.maximum(2 * self._rate * lengths, 1))).astype(int)
        powers = _powers(lengths / 2.0**doublings, count + 1)
        terms = np.array(
            [np.linalg.matrix_power(self._A, j) / math.factorial(j) for j in range(count)]
        )
        moves = terms[..., -1]
        squares = np.array([moves[: j + 1].T @ moves[j::-1] / (j + 1) for j in range(count)])
        transitions = np.tensordot(powers[:-1], terms, (0, 0))
        gramians = np.tensordot(powers[1:], squares, (0, 0))
        for done in range(doublings.max(initial=0)):
            more = doublings > done
            gramians[more] += transitions[more] @ gramians[more] @ transitions[more].mT
            transitions[more] = transitions[more] @ transitions[more]
        return transitions, gramians


def _powers(values: Array, count: int) -> Array:
    """A row for each power from 0."""
    powers = np.ones((count, len(values)))
    for j in range(1, count):
        np.multiply(powers[j - 1], values, out=powers[j])
    return powers


def _upper_root(matrices: Array) -> Array:
    """The upper triangular R with R·Rᵀ equal to each matrix."""
    return np.ascontiguousarray(np.linalg.cholesky(matrices[..., ::-1, ::-1])[..., ::-1, ::-1])
