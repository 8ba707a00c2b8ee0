"""What a solve returns: an immutable snapshot with its proof."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, cast

import cvxpy as cp
import numpy as np

from cvxreg import inputs
from cvxreg.certificate import Certificate
from cvxreg.errors import InputError
from cvxreg.formulation.problem import Candidate, Problem
from cvxreg.inputs import lazy, naming
from cvxreg.inputs.types import MatrixLike
from cvxreg.support.arrays import Array, frozen
from cvxreg.support.work import Stats


class Values(Mapping[Any, Array]):
    """Arrays by Variable. They are looked up by its id, which survives pickling."""

    def __init__(self, values: Mapping[Any, Array]) -> None:
        self._pairs = {variable.id: (variable, value) for variable, value in values.items()}

    def __getitem__(self, variable: Any) -> Array:
        return self._pairs[getattr(variable, "id", None)][1]

    def __iter__(self) -> Iterator[Any]:
        return (variable for variable, _ in self._pairs.values())

    def __len__(self) -> int:
        return len(self._pairs)


@dataclass(frozen=True, eq=False)
class Solution:
    """A certified minimiser, from `Model.solve`.

    Attributes:
        w: the coefficients. Inactive ones are exactly 0.
        intercept: b; 0 if the model has none.
        objective: that of the form solved.
        t: the penalty R(w).
        lam: the given lam; in the other forms a lam with the same solution (0 if t is slack, inf
            if no finite one exists).
        support: the positions of the non-zeros of w, or of D @ w where the penalty is ‖Dw‖₁.
        method: the engine or the CVXPY solver that found it.
        certificate: the proof that it is optimal.
        stats: the methods that were tried, and the work that they did.
        values: the value of each Variable, w and the user's extra ones.
        function: for a function model, what `predict` evaluates.
        names: of the columns, if they have any.

    Examples:
        >>> import cvxreg as cr
        >>> solution = cr.lasso(None, [3, 0.5], lam=2, names=["a", "b"]).solve()
        >>> round(solution.coefficients["a"], 3), solution.support, round(solution.objective, 3)
        (2.0, array([0]), 5.25)
    """

    w: Array
    intercept: float
    objective: float
    t: float
    lam: float
    support: Array
    method: str
    certificate: Certificate
    stats: Stats
    values: Mapping[cp.Variable, Array] = field(default_factory=dict)
    function: Callable[[MatrixLike, int], Array] | None = None
    names: tuple[Hashable, ...] | None = None

    @classmethod
    def of(
        cls,
        problem: Problem,
        candidate: Candidate,
        certificate: Certificate,
        stats: Stats,
        values: Values | None = None,
    ) -> Solution:
        penalty = problem.penalty
        own = frozen(candidate.w[: problem.loss.width])
        w = frozen(problem.shown(own))
        is_on_rows = penalty.function.sparsifies and not penalty.on_coefficients
        support = frozen(penalty.support(own) if is_on_rows else w.nonzero()[0])
        return cls(
            w,
            float(candidate.intercept),
            certificate.objective,
            float(penalty.value(own)),
            float(candidate.lam),
            support,
            candidate.method,
            certificate,
            stats,
            {} if values is None else values,
            function=None if problem.space is None else partial(problem.space.predict, own),
            names=problem.about.names,
        )

    @property
    def coefficients(self) -> dict[Hashable, float]:
        """w by column label, as it was given; "w[0]" and so on where there are no names."""
        names = self.names if self.function is None else None
        return dict(
            zip(names or (f"w[{j}]" for j in range(len(self.w))), self.w.tolist(), strict=True)
        )

    def predict(self, X: MatrixLike | None, derivative: int = 0) -> Array:
        """X @ w + intercept. For the logistic loss these are log-odds.

        Args:
            X: rows with the fitted columns, which a frame may hold in any order; None is the
                identity. For a function model, locations. Dask data give a Dask array, or a Dask
                Series if they are a shuffled frame.
            derivative: for a function model in one dimension, which derivative of F to evaluate.

        Examples:
            >>> import cvxreg as cr
            >>> cr.ridge([[1], [2]], [3, 5], lam=0, intercept=True).solve().predict([[4]]).round(3)
            array([9.])
        """
        X = naming.with_columns(X, self.names)
        if lazy.is_dask(X) and self.function is None and not derivative:
            _require_width(cast(Any, X).shape, self.w)
            return cast(Array, lazy.map_rows(partial(_on_block, self.w, self.intercept), X))
        lazy.require_fixed_order(X)
        if self.function is not None and X is not None:
            return self.function(X, derivative) + (0.0 if derivative else self.intercept)
        if derivative:
            raise InputError("derivative needs a function model and locations. Leave it out.")
        if X is None:
            return self.w + self.intercept
        return _linear(self.w, self.intercept, X)

    def __repr__(self) -> str:
        shown = ""
        if self.names is not None and self.function is None and self.w.any():
            kept = [f"{name}={value:.4g}" for name, value in self.coefficients.items() if value]
            shown = f": {', '.join(kept[:10])}{', …' if len(kept) > 10 else ''}"
        return (
            f"Solution({self.certificate.verdict} by {self.method}, "
            f"objective={self.objective:.10g}, lam={self.lam:.6g}, t={self.t:.6g}, "
            f"{len(self.support)} in the support{shown})"
        )


def _require_width(shape: tuple[Any, ...], w: Array) -> None:
    if shape[1:] != w.shape:
        seen = f"{shape[1]} columns" if len(shape) == 2 else f"{len(shape)} axes"
        raise InputError(
            f"X has {seen} but the model has {len(w)} coefficients. "
            "Pass the columns that it was fitted on."
        )


def _linear(w: Array, intercept: float, X: Any) -> Array:
    X = inputs.matrix("X", X)
    _require_width(X.shape, w)
    return np.asarray(X @ w + intercept)


def _on_block(w: Array, intercept: float, X: Any) -> Array:
    return _linear(w, intercept, X) if X.shape[0] else np.empty(0)
