"""The arguments that all builders share, checked and made into terms."""

from collections.abc import Mapping
from typing import Any, get_args

import numpy as np
from scipy import sparse

from cvxreg import inputs
from cvxreg.builders import distributed
from cvxreg.errors import InputError
from cvxreg.formulation import functions
from cvxreg.formulation.problem import PENALTY, About, Level, Problem, Reduction
from cvxreg.formulation.term import Term
from cvxreg.inputs import frames, lazy, naming
from cvxreg.inputs.types import Loss
from cvxreg.linalg.maps import by_columns
from cvxreg.model import Model
from cvxreg.support.arrays import Array, Matrix

_LOSSES = get_args(Loss)


class Arguments:
    """`given` holds a builder's arguments by name."""

    def __init__(self, given: Mapping[str, Any]) -> None:
        X, y, weights = given["X"], given["y"], given["sample_weight"]
        self.level = Level.from_keywords(given["lam"], given["t"], given["residual"])
        self.standardize = inputs.flag("standardize", given["standardize"])
        self.names, self._penalty_weight = naming.column_names(X), given["penalty_weight"]
        self.reduction: Reduction | None = None
        if lazy.is_dask(X):
            if given["loss"] != "squared":
                raise InputError(
                    "Dask data take the squared loss only. Call .compute() on them first."
                )
            X, y, weights, self.reduction = distributed.reduce(X, y, weights)
        X, y, weights = lazy.in_memory(X=X, y=y, sample_weight=weights)
        self.row_labels = frames.common_rows(X=X, y=y, sample_weight=weights)
        self.loss = loss_term(X, y, weights, given)
        # Every solve needs the column norms, and a bad entry shows in them: that saves a pass.
        with np.errstate(all="ignore"):
            if not self.loss.data.column_squares.sum() <= inputs.LARGEST_ENTRY**2:
                inputs.require_finite("X", self.loss.matrix.explicit)
        self.width = self.loss.width
        if given["names"] is not None:
            if self.names is not None:
                raise InputError("names was given, but X names its columns. Rename those instead.")
            self.names = naming.given_names(given["names"], self.width)
        self.prior = naming.in_column_order("prior", given["prior"], self.names, 0.0)
        if self.prior is not None:
            self.prior = inputs.sized_vector("prior", self.prior, self.width, "column of X")

    def model(self, penalty: Term, **fixed: Term) -> Model:
        standardized = (PENALTY, *fixed) * self.standardize
        about = About(self.names, self.row_labels, self.reduction, standardized)
        return Model(Problem(self.loss, penalty, fixed, about=about), self.level)

    def scales(self) -> Array:
        return self.loss.data.deviations if self.standardize else np.ones(self.width)

    def penalty_weights(self, size: int, each: str, names: naming.Names | None = None) -> Array:
        given = naming.in_column_order("penalty_weight", self._penalty_weight, names, 1.0)
        return inputs.weights("penalty_weight", given, size, each)

    def on_w(self, kind: type[functions.Absolute | functions.Squares]) -> Term:
        function = kind(self.penalty_weights(self.width, "column of X", self.names))
        return self.term(function.rescaled(self.scales(), 1) if self.standardize else function)

    def on_image(self, kind: type[functions.Absolute | functions.Squares], D: Any) -> Term:
        if self.standardize:
            raise InputError("standardize=True has no meaning with a D. Scale D's columns instead.")
        frames.common_rows(D=D, penalty_weight=self._penalty_weight)
        D = sparse.csr_array(inputs.matrix("D", naming.matched_columns("D", D, self.names)))
        if D.shape[1] != self.width:
            raise InputError(
                f"D has {D.shape[1]} columns but there are {self.width} coefficients. "
                "Pass one column of D for each column of X."
            )
        return self.term(kind(self.penalty_weights(D.shape[0], "row of D")), D)

    def term(self, function: functions.Function, matrix: Matrix | None = None) -> Term:
        term = Term(function, matrix)
        return term if self.prior is None else Term(function, matrix, term.image(self.prior))


def loss_term(X: Any, y: Any, weights: Any, given: Mapping[str, Any]) -> Term:
    y = inputs.vector("y", y)
    if X is not None:
        X = inputs.matrix("X", X, check_entries=False)
        X = by_columns(X)
        if X.shape[0] != len(y):
            raise InputError(
                f"y has {len(y)} rows but X has {X.shape[0]}. Pass one response for each row of X."
            )
    weights = inputs.weights("sample_weight", weights, len(y), "row of X")
    if not np.count_nonzero(weights):
        raise InputError("sample_weight is zero for every row. Give at least one row some weight.")
    intercept = inputs.flag("intercept", given["intercept"])
    name = inputs.choice("loss", given["loss"], _LOSSES)
    delta, tau = given["delta"], given["tau"]
    for keyword, owner in (("delta", "huber"), ("tau", "quantile")):
        if given[keyword] is not None and name != owner:
            raise InputError(f"{keyword} was given with loss={name!r}. It needs loss={owner!r}.")

    function: functions.Function = functions.Squares(weights)
    if name == "huber":
        delta = 1.0 if delta is None else inputs.number("delta", delta, positive=True)
        function = functions.Huber(weights, delta)
    elif name == "quantile":
        tau = 0.5 if tau is None else inputs.number("tau", tau, positive=True)
        if tau >= 1:
            raise InputError(f"tau is {tau:g}. Pass a number between 0 and 1.")
        function = functions.Quantile(weights, tau)
    elif name == "logistic":
        if (other := np.flatnonzero((y != 0) & (y != 1))).size:
            raise InputError(f"y[{other[0]}] is {y[other[0]]:g}. The logistic loss needs 0 or 1.")
        return Term(functions.Logistic(weights, y), X, None, intercept)
    return Term(function, X, y, intercept)
