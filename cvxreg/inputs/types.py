"""What public functions accept. `help` shows these names, and an editor expands them."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal, Protocol, TypeAlias

import cvxpy as cp
from numpy.typing import ArrayLike
from scipy import sparse


class Frame(Protocol):
    """A data frame of any library, eager or lazy."""

    @property
    def columns(self) -> object: ...


class Estimator(Protocol):
    """A linear estimator in scikit-learn's manner."""

    fit: Callable[..., object]


class Splitter(Protocol):
    """A cross-validator in scikit-learn's manner, such as `TimeSeriesSplit`."""

    split: Callable[..., Iterable[tuple[ArrayLike, ArrayLike]]]


MatrixLike: TypeAlias = ArrayLike | Frame | sparse.sparray | sparse.spmatrix
VectorLike: TypeAlias = ArrayLike | Frame
# One value for each column: in order, or by name as a dict or a Series.
ByColumn: TypeAlias = VectorLike | Mapping[Any, object]
Constraints: TypeAlias = (
    cp.Constraint | Iterable["Constraints"] | Callable[[cp.Variable], "Constraints"]
)
Terms: TypeAlias = cp.Expression | float | Iterable["Terms"] | Callable[[cp.Variable], "Terms"]
Folds: TypeAlias = int | Splitter | Iterable[tuple[ArrayLike, ArrayLike]]
Loss: TypeAlias = Literal["squared", "huber", "quantile", "logistic"]
Criterion: TypeAlias = Literal["cv", "loo", "gcv", "lcurve", "discrepancy", "aic", "bic"]
