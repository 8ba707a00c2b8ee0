"""The LASSO, ridge and Tikhonov as scikit-learn estimators. They need scikit-learn."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, Self

import cvxpy as cp
import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from cvxreg import builders
from cvxreg.errors import InputError
from cvxreg.inputs import frames, lazy, naming
from cvxreg.inputs.types import Constraints, Criterion, MatrixLike, VectorLike
from cvxreg.model import Model
from cvxreg.operators.differences import default_roughness
from cvxreg.support.arrays import Array
from cvxreg.support.signatures import shares_arguments

__all__ = ["Lasso", "Ridge", "Tikhonov"]


class _Regressor(RegressorMixin, BaseEstimator, ABC):  # type: ignore[misc]
    lam: float | Criterion
    constraints: Callable[[cp.Variable], Constraints] | None
    fit_intercept: bool
    select_options: Mapping[str, Any] | None

    @abstractmethod
    def _build(self, X: Any, y: VectorLike, **options: Any) -> Model: ...

    def fit(self, X: MatrixLike, y: VectorLike, sample_weight: VectorLike | None = None) -> Self:
        """Solve at `lam`, or choose it.

        This sets `coef_`, `intercept_`, `lam_`, `certificate_` and `columns_` (X's labels, or
        None), and `selection_` if lam was chosen.

        Args:
            X: the n × k data: dense, sparse or a data frame.
            y: the n responses.
            sample_weight: one for each row; 1 by default. They are never renormalised.
        """
        if self.constraints is not None and not callable(self.constraints):
            raise InputError(
                "constraints is not a function. Pass one of w, such as lambda w: w >= 0."
            )
        X, y, sample_weight = lazy.in_memory(X=X, y=y, sample_weight=sample_weight)
        frames.common_rows(X=X, y=y, sample_weight=sample_weight)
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

    def predict(self, X: MatrixLike) -> Array:
        """X @ coef_ + intercept_.

        Args:
            X: rows with the columns that were fitted.
        """
        check_is_fitted(self)
        lazy.require_fixed_order(X)
        (X,) = lazy.in_memory(X=X)
        # scikit-learn checks names only where both sides are frames whose names are text.
        is_text = all(isinstance(name, str) for name in naming.column_names(X) or ())
        if not (hasattr(self, "feature_names_in_") and is_text) or frames.is_xarray(X):
            X = naming.with_columns(X, self.columns_)
        X = validate_data(self, X, accept_sparse=["csr", "csc"], reset=False)
        return np.asarray(X @ self.coef_ + self.intercept_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class _OnCoefficients(_Regressor):
    def __init__(
        self,
        lam: float | Criterion = 1.0,
        *,
        constraints: Callable[[cp.Variable], Constraints] | None = None,
        fit_intercept: bool = True,
        standardize: bool = False,
        select_options: Mapping[str, object] | None = None,
    ) -> None:
        self.lam, self.constraints, self.select_options = lam, constraints, select_options
        self.fit_intercept, self.standardize = fit_intercept, standardize


class Lasso(_OnCoefficients):
    """Minimise ‖Xw + b − y‖² + lam·‖w‖₁.

    Args:
        lam: cvxreg's lam, not scikit-learn's alpha; or a criterion to choose it by, such as "cv".
        constraints: a function of w that returns CVXPY constraints. Constraints themselves would
            not survive `clone`.
        fit_intercept: whether to fit an unpenalised b.
        standardize: whether to penalise each coefficient times its column's standard deviation.
        select_options: keywords for `Model.select`, such as {"folds": 5}.

    Examples:
        >>> from cvxreg.estimators import Lasso
        >>> estimator = Lasso(2, constraints=lambda w: w >= 0, fit_intercept=False)
        >>> estimator.fit([[1, 0], [0, 1]], [3, -4]).coef_.round(3)
        array([2., 0.])
    """

    def _build(self, X: Any, y: VectorLike, **options: Any) -> Model:
        return builders.lasso(X, y, standardize=self.standardize, **options)


@shares_arguments(Lasso)
class Ridge(_OnCoefficients):
    """Minimise ‖Xw + b − y‖² + lam·‖w‖².

    Args:
        lam: the same as scikit-learn's alpha; or a criterion to choose it by, such as "gcv".
        ...: as in `Lasso`.

    Examples:
        >>> from cvxreg.estimators import Ridge
        >>> Ridge(1, fit_intercept=False).fit([[1, 0], [0, 2]], [4, 5]).coef_.round(3)
        array([2., 2.])
    """

    def _build(self, X: Any, y: VectorLike, **options: Any) -> Model:
        return builders.ridge(X, y, standardize=self.standardize, **options)


@shares_arguments(Ridge)
class Tikhonov(_Regressor):
    """Minimise ‖Xw + b − y‖² + lam·‖Dw‖².

    Args:
        D: a matrix with a column for each coefficient; by default, second differences.
        ...: as in `Ridge`.

    Examples:
        >>> from cvxreg.estimators import Tikhonov
        >>> estimator = Tikhonov(1, D=[[1, -1]], fit_intercept=False)
        >>> estimator.fit([[1, 0], [0, 1]], [0, 3]).coef_.round(3)
        array([1., 2.])
    """

    def __init__(
        self,
        lam: float | Criterion = 1.0,
        *,
        D: MatrixLike | None = None,
        constraints: Callable[[cp.Variable], Constraints] | None = None,
        fit_intercept: bool = True,
        select_options: Mapping[str, object] | None = None,
    ) -> None:
        self.lam, self.constraints, self.select_options = lam, constraints, select_options
        self.D, self.fit_intercept = D, fit_intercept

    def _build(self, X: Any, y: VectorLike, **options: Any) -> Model:
        D = default_roughness(X.shape[1]) if self.D is None else self.D
        return builders.tikhonov(X, y, D, **options)
