"""A problem in the composite engine's form: smooth terms, and a separable penalty on the variables.

A constraint or a kink on rows C·w gets slack variables s = C·w, which carry its bounds or its
slopes. The equations become heavy least-squares rows, and the method of multipliers (Hestenes,
1969; Powell, 1969) makes them exact.
"""

import numpy as np
from scipy import sparse

from cvxreg.formulation.duals import balancing_duals
from cvxreg.formulation.problem import BOUNDS, PENALTY
from cvxreg.formulation.structure import Structure
from cvxreg.solvers.composite import inner
from cvxreg.solvers.composite.blocks import Groups
from cvxreg.solvers.composite.kinks import Kinks
from cvxreg.solvers.composite.proximal import ProxPenalty
from cvxreg.solvers.least_squares import LeastSquares
from cvxreg.support.arrays import Array, Sparse, reciprocal, scale_rows
from cvxreg.support.caching import cached_property

# How much heavier than the data an equation is. Each multiplier update gains about its square.
# Descent by blocks, unlike an active set, crawls along a heavy row.
_STIFFNESS, _GROUP_STIFFNESS = 1000.0, 2.0
# The most variables with no kink to rest at. All of them enter the inner solver's dense factor.
_MOST_UNHELD = 3000


class Splitting:
    """Sorts the terms by name.

    squares: they join the loss in one least-squares problem.
    linear: they tilt the slopes of the variables.
    direct: they act on each coefficient alone, and so make up the penalty on w.
    slacks: for each of the others, the slack variables that carry it.
    """

    def __init__(self, structure: Structure) -> None:
        self.structure, self.problem = structure, structure.problem
        problem, terms = self.problem, self.problem.terms
        self.squares, kinks = structure.named("squares"), structure.named("kink")
        added = (name for name in kinks if name != PENALTY)
        self.linear = [name for name in added if np.array_equal(*terms[name].function.dual_box)]
        on_w = [name for name in kinks if terms[name].on_coefficients and name not in self.linear]
        self.direct = structure.named("groups", "other", "smooth") + on_w[:1]
        self.direct += {BOUNDS} & terms.keys()
        self.slacks: dict[str, slice] = {}
        self.size = problem.width
        for name in structure.named("kink", "interval"):
            if name not in self.direct and name not in self.linear:
                self.slacks[name] = slice(self.size, self.size + terms[name].rows)
                self.size += terms[name].rows
        # In the residual form the fixed terms stand beside the penalty, so lam multiplies them too.
        self._scaled = set(problem.regularisers if problem.level.form == "residual" else [PENALTY])
        self.has_fixed_gram = not any(name in self._scaled for name in self.squares)

    @property
    def is_complete(self) -> bool:
        """Whether every term has a place, and the inner solver's dense factor is affordable."""
        problem, structure, penalty = self.problem, self.structure, self.problem.penalty
        blocks = structure.named("groups", "other", "smooth", "cone")
        direct = {name: problem.terms[name] for name in self.direct if name != BOUNDS}
        unheld = self.size - problem.width * any(t.function.sparsifies for t in direct.values())
        if unheld > _MOST_UNHELD or blocks not in ([], [PENALTY]):
            return False
        if not blocks:  # a linear program, with no curvature, is left to the methods made for it
            return bool(not self.linear or self.squares or problem.loss.data.column_norms.any())
        if structure.penalty == "groups":
            kinks = [t.target / t.matrix.diagonal for t in direct.values() if t.on_coefficients]
            return penalty.on_coefficients and all(np.array_equal(kinks[0], k) for k in kinks)
        is_alone = len(direct) == 1 and not (self.slacks or self.linear)
        return is_alone and penalty.matrix.is_exact and penalty.function.separable

    @property
    def is_simple(self) -> bool:
        """Whether lam changes only the slopes of a penalty on w, so that levels can share work."""
        return self.has_fixed_gram and not (self.slacks or self.linear)

    @cached_property
    def is_one_sided(self) -> bool:
        """Whether some dual has no room on one side of 0, so that shrinking cannot mend it."""
        lower, upper = self.problem.penalty.function.dual_box
        return bool(self.linear or np.count_nonzero((lower < 0) != (upper > 0)))

    def least_squares(self, lam: float) -> tuple[LeastSquares, Sparse | None]:
        """With it, the equations of the slack variables, which are its last rows."""
        problem, terms = self.problem, self.problem.terms
        squares = {n: terms[n].times(lam) if n in self._scaled else terms[n] for n in self.squares}
        if not self.slacks:
            return LeastSquares(problem.loss, squares), None
        rows = sparse.vstack([terms[name].matrix.explicit for name in self.slacks], format="csr")
        added = sum(term.data.column_squares for term in squares.values())
        scales = np.sqrt(problem.column_scales**2 + added)
        largest = abs(rows @ sparse.diags_array(1 / scales)).max(axis=1).toarray().ravel()
        equations = sparse.hstack([rows, -sparse.eye_array(rows.shape[0])], format="csr")
        stiffness = _GROUP_STIFFNESS if self.structure.penalty == "groups" else _STIFFNESS
        equations = scale_rows(stiffness / np.where(largest > 0, largest, 1.0), equations)
        return LeastSquares(problem.loss, squares, equations), equations

    def penalty(self, norms: Array) -> inner.Penalty:
        """`norms` are those of the columns of the least-squares problem."""
        problem, kinds, own = self.problem, self.structure.kinds, slice(self.problem.width)
        profile = np.zeros((7, self.size))
        profile[inner.LOWER], profile[inner.UPPER] = -np.inf, np.inf
        bounds = profile[inner.LOWER : inner.UPPER + 1]
        for name, place in (dict.fromkeys(self.direct, own) | self.slacks).items():
            term = problem.terms[name]
            unit = 1.0 if name in self.slacks else term.matrix.diagonal
            if kinds[name] == "interval":
                bounds[:, place] = (term.function.limits + term.target) / unit
            elif term.offset is not None:
                profile[inner.KINK, place] = term.offset / unit
            if kinds[name] == "kink":
                profile[self._slopes(name), place] = np.array(term.function.dual_box) * unit
        for name in self.linear:
            term = problem.terms[name]
            profile[self._slopes(name), own] += term.adjoint(term.function.dual_box[0])
        if np.count_nonzero(norms) < len(norms):  # a column that moves nothing stays at rest
            bounds[:, norms == 0] = Kinks(profile).rest[norms == 0]
        if kinds[PENALTY] == "groups":
            return Groups.of(profile, problem.penalty)
        if kinds[PENALTY] in ("other", "smooth"):
            function = problem.penalty.function
            units = function.row_units(np.where(norms > 0, reciprocal(norms), 1.0))
            return ProxPenalty(profile, function.rescaled(units, 1.0), units)
        return Kinks(profile)

    def _slopes(self, name: str) -> slice:
        """The two rows of the profile that hold this term's slopes."""
        left = inner.LEFT_RATE if name in self._scaled else inner.LEFT
        return slice(left, left + 2)

    def duals(self, w: Array, gradient: Array, lam: float) -> dict[str, Array]:
        """Of all terms but the smooth ones, from the gradient of the least squares."""
        problem, imbalance = self.problem, 2 * gradient
        weights = {name: lam if name in self._scaled else 1.0 for name in problem.regularisers}
        duals = {name: imbalance[place] for name, place in self.slacks.items()}
        imbalance = imbalance[: problem.width]
        for name in self.linear:
            duals[name] = weights[name] * problem.terms[name].function.dual_box[0]
            imbalance = imbalance - problem.terms[name].adjoint(duals[name])
        direct = {name: problem.terms[name] for name in self.direct}
        return duals | balancing_duals(direct, weights, w[: problem.width], imbalance)
