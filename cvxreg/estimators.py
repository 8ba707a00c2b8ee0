"""scikit-learn faces for the LASSO, ridge and Tikhonov. They need scikit-learn.

`lam` is cvxreg's, not scikit-learn's alpha; or the name of a criterion, such as "cv", to choose it.
`constraints` is a function of w that returns CVXPY constraints, so that it survives `clone`.
`select_options` go to `Model.select`, such as {"folds": 5}. After `fit` they have `coef_`,
`intercept_`, `lam_`, `certificate_` and `columns_` (X's labels, or None), and `selection_` if lam
was chosen.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from cvxreg import builders, operators
from cvxreg.errors import InputError
from cvxreg.inputs import frames, lazy, naming
from cvxreg.model import Model
from cvxreg.support.arrays import Array

__all__ = ["Lasso", "Ridge", "Tikhonov"]

Constraints = Callable[..., Any] | None


class _Regressor(RegressorMixin, BaseEstimator, ABC):  # type: ignore[misc]
    lam: float | str
    constraints: Constraints
    fit_intercept: bool
    select_options: dict[str, Any] | None

    @abstractmethod
    def _build(self, X: Any, y: Array, **options: Any) -> Model: ...

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        if self.constraints is not None and not callable(self.constraints):
            raise InputError(
                "constraints is not a function. Pass one of w, such as lambda w: w >= 0."
            )
        X, y, sample_weight = lazy.in_memory(X=X, y=y, sample_weight=sample_weight)
        frames.require_same_rows(frames.row_labels(X, y), y=y, sample_weight=sample_weight)
        self.columns_ = naming.column_names(X)
        X, y = validate_data(self, X, y, accept_sparse=["csr", "csc"], y_numeric=True)
        model = self._build(
            X, y, intercept=self.fit_intercept, sample_weight=sample_weight, names=self.columns_
        )
        model = model.subject_to(self.constraints or [])
        if isinstance(self.lam, str):
            self.selection_ = model.select(self.lam, **(self.select_options or {}))
            solution = self.selection_.solution
        else:
            solution = model.at(lam=self.lam).solve()
        self.coef_, self.intercept_ = np.array(solution.w), solution.intercept
        self.lam_, self.certificate_ = solution.lam, solution.certificate
        return self

    def predict(self, X: Any) -> Array:
        check_is_fitted(self)
        lazy.require_fixed_order(X)
        (X,) = lazy.in_memory(X=X)
        # scikit-learn checks names only where both sides are frames whose names are text.
        is_text = all(isinstance(name, str) for name in naming.column_names(X) or ())
        if not (hasattr(self, "feature_names_in_") and is_text) or frames.is_xarray(X):
            X = naming.with_columns(X, self.columns_)
        X = validate_data(self, X, accept_sparse=["csr", "csc"], reset=False)
        return np.asarray(X @ self.coef_ + self.intercept_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class _OnCoefficients(_Regressor):
    def __init__(
        self,
        lam: float | str = 1.0,
        *,
        constraints: Constraints = None,
        fit_intercept: bool = True,
        standardize: bool = False,
        select_options: dict[str, Any] | None = None,
    ) -> None:
        self.lam, self.constraints, self.select_options = lam, constraints, select_options
        self.fit_intercept, self.standardize = fit_intercept, standardize


class Lasso(_OnCoefficients):
    """Minimise ‖Xw + b − y‖² + lam·‖w‖₁."""

    def _build(self, X: Any, y: Array, **options: Any) -> Model:
        return builders.lasso(X, y, standardize=self.standardize, **options)


class Ridge(_OnCoefficients):
    """Minimise ‖Xw + b − y‖² + lam·‖w‖²."""

    def _build(self, X: Any, y: Array, **options: Any) -> Model:
        return builders.ridge(X, y, standardize=self.standardize, **options)


class Tikhonov(_Regressor):
    """Minimise ‖Xw + b − y‖² + lam·‖Dw‖². D is a matrix; by default, second differences."""

    def __init__(
        self,
        lam: float | str = 1.0,
        *,
        D: Any = None,
        constraints: Constraints = None,
        fit_intercept: bool = True,
        select_options: dict[str, Any] | None = None,
    ) -> None:
        self.lam, self.constraints, self.select_options = lam, constraints, select_options
        self.D, self.fit_intercept = D, fit_intercept

    def _build(self, X: Any, y: Array, **options: Any) -> Model:
        k = X.shape[1]
        D = operators.difference(k, min(2, k - 1)) if self.D is None else self.D
        return builders.tikhonov(X, y, D, **options)
