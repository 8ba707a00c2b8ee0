"""What a solve returns: an immutable snapshot with its proof."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from cvxreg import inputs
from cvxreg.arrays import EPS, Array, frozen
from cvxreg.certificate import Certificate
from cvxreg.errors import InputError
from cvxreg.formulation.functions import Absolute
from cvxreg.formulation.problem import Candidate, Problem


@dataclass(frozen=True, eq=False)
class Solution:
    """A certified minimiser.

    objective: that of the form solved.
    t: the penalty R(w).
    lam: the given lam; in the other forms a lam with the same solution (0 if t is slack, inf if
        no finite one exists).
    support: the positions of the non-zeros of w, or of D @ w where the penalty is ‖Dw‖₁.
    method: the engine or the CVXPY solver that found it.
    values: the value of each Variable, w and the user's extra ones.
    """

    w: Array
    intercept: float
    objective: float
    t: float
    lam: float
    support: Array
    method: str
    certificate: Certificate
    values: Mapping[Any, Array] = field(default_factory=dict)

    @classmethod
    def of(cls, problem: Problem, candidate: Candidate, certificate: Certificate) -> "Solution":
        penalty, w = problem.penalty, frozen(candidate.w[: problem.loss.width])
        image = penalty.image(w)
        if isinstance(penalty.function, Absolute) and penalty.matrix is not None:
            # Unlike w itself, D @ w cannot always be made exactly 0.
            reach = penalty.magnitude(np.full(len(w), np.abs(w).max()))
            support = np.flatnonzero(np.abs(image) > 16 * EPS * reach)
        else:
            support = np.flatnonzero(w)
        support.flags.writeable = False
        return cls(
            w,
            candidate.intercept,
            certificate.objective,
            penalty.function.value(image),
            float(candidate.lam),
            support,
            candidate.method,
            certificate,
        )

    def predict(self, X: Any) -> Array:
        """X @ w + intercept; None is the identity. For the logistic loss these are log-odds."""
        if X is None:
            return self.w + self.intercept
        X = inputs.matrix("X", X)
        if X.shape[1] != len(self.w):
            raise InputError(
                f"X has {X.shape[1]} columns but the model has {len(self.w)} coefficients. "
                "Pass the columns that it was fitted on."
            )
        return np.asarray(X @ self.w + self.intercept)

    def __repr__(self) -> str:
        return (
            f"Solution({self.certificate.verdict} by {self.method}, "
            f"objective={self.objective:.10g}, lam={self.lam:.6g}, t={self.t:.6g}, "
            f"{len(self.support)} in the support)"
        )
