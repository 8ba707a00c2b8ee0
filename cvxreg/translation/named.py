"""The Variable that a builder makes, which knows its columns' names."""

from typing import Any

import cvxpy as cp
import numpy as np

from cvxreg import frames


class Coefficients(cp.Variable):  # type: ignore[misc]
    """Names index it. A pandas Series or a dict that meets it directly is matched by name."""

    def __init__(self, size: int, columns: frames.Names | None) -> None:
        super().__init__(size, name="w")
        self.columns = columns

    def __getitem__(self, key: Any) -> cp.Expression:
        return super().__getitem__(frames.positions(self.columns, key, "The index"))

    def _aligned(self, other: Any) -> Any:
        listed = frames.in_column_order("What w is combined with", other, self.columns)
        return other if listed is other else np.array(listed)

    def __le__(self, other: Any) -> Any:
        return super().__le__(self._aligned(other))

    def __ge__(self, other: Any) -> Any:
        return super().__ge__(self._aligned(other))

    def __eq__(self, other: Any) -> Any:
        return super().__eq__(self._aligned(other))

    def __add__(self, other: Any) -> Any:
        return super().__add__(self._aligned(other))

    def __sub__(self, other: Any) -> Any:
        return super().__sub__(self._aligned(other))

    def __matmul__(self, other: Any) -> Any:
        return super().__matmul__(self._aligned(other))

    __hash__ = cp.Variable.__hash__
