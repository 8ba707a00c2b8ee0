"""Problems that are built around their solution, so that no solver is needed to know it.

Choose w, a residual r and a subgradient g of lam·R at w. A rank-one change of X makes 2Xᵀr = g,
and y = Xw + r. Those are the optimality conditions, met up to the rounding of X and y.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

import numpy as np
from scipy import sparse

from cvxreg import builders, inputs
from cvxreg.errors import InputError
from cvxreg.inputs.types import MatrixLike
from cvxreg.model import Model
from cvxreg.operators.differences import default_roughness
from cvxreg.support.arrays import Array, Sparse, norm

ProblemName: TypeAlias = Literal["lasso", "constrained_lasso", "ridge", "tikhonov"]
PROBLEMS = get_args(ProblemName)


@dataclass(frozen=True, eq=False)
class Planted:
    """A problem with its solution.

    Attributes:
        problem: "lasso", "constrained_lasso", "ridge" or "tikhonov".
        X: the data.
        y: the responses.
        w: the minimiser, at `lam` and equally under the bound `t`.
        lam: the weight of the penalty.
        t: the penalty at w.
        D: for Tikhonov, its matrix.
    """

    problem: ProblemName
    X: Array
    y: Array
    w: Array
    lam: float
    t: float
    D: Sparse | None = None

    @property
    def level(self) -> float:
        """t for the constrained LASSO, else lam."""
        return self.t if self.problem == "constrained_lasso" else self.lam

    @property
    def objective(self) -> float:
        penalty = 0.0 if self.problem == "constrained_lasso" else self.lam * self.t
        return norm(self.X @ self.w - self.y) ** 2 + penalty

    def model(self) -> Model:
        if self.problem == "constrained_lasso":
            return builders.lasso(self.X, self.y, t=self.t)
        if self.problem == "tikhonov":
            return builders.tikhonov(self.X, self.y, self.D, lam=self.lam)
        builder = builders.lasso if self.problem == "lasso" else builders.ridge
        return builder(self.X, self.y, lam=self.lam)


def planted(
    problem: ProblemName = "lasso",
    n: int = 60,
    k: int = 20,
    *,
    nonzeros: int | None = None,
    condition: float = 3.0,
    strength: float = 1.0,
    margin: float = 0.1,
    x_unit: float = 1.0,
    y_unit: float = 1.0,
    D: MatrixLike | None = None,
    seed: int = 0,
) -> Planted:
    """A random problem with a known solution.

    Args:
        problem: "lasso", "constrained_lasso", "ridge" or "tikhonov".
        n: rows of X.
        k: columns of X.
        nonzeros: how many a LASSO's w has; by default a quarter of min(n, k).
        condition: the condition number of X before the rank-one change.
        strength: scales lam, and the residual with it. At 0 the problem is least squares.
        margin: how near a LASSO is to degenerate. One inactive column is this share short of
            entering, and the least non-zero is this small. 0 makes an exact tie.
        x_unit: multiplies X.
        y_unit: multiplies y.
        D: for Tikhonov; second differences by default.
        seed: of the random data.

    Examples:
        >>> import cvxreg as cr
        >>> data = cr.testing.planted("lasso", nonzeros=3)
        >>> data.model().verify(data.w).verdict
        'optimal'
    """
    problem = inputs.choice("problem", problem, PROBLEMS)
    n, k = inputs.side("n", n, 2), inputs.side("k", k)
    inputs.require_room("X", n * k)
    strength = inputs.number("strength", strength)
    margin = inputs.number("margin", margin)
    x_unit = inputs.number("x_unit", x_unit, positive=True)
    y_unit = inputs.number("y_unit", y_unit, positive=True)
    if inputs.number("condition", condition) < 1 or margin > 1:
        raise InputError(
            f"condition is {condition:g} and margin is {margin:g}. Pass condition ≥ 1 ≥ margin."
        )
    rng = np.random.default_rng(inputs.count("seed", seed, 0))
    rank = min(n, k)
    left, right = (np.linalg.qr(rng.standard_normal((side, rank)))[0] for side in (n, k))
    X = left * np.geomspace(1, 1 / condition, rank) @ right.T
    X /= np.sqrt(np.sum(X**2) / (n * k))

    if problem in ("lasso", "constrained_lasso"):
        count = max(1, rank // 4) if nonzeros is None else inputs.side("nonzeros", nonzeros, 0)
        if count > rank:
            raise InputError(f"nonzeros is {count}. Pass at most min(n, k), which is {rank}.")
        w, subgradient = _sparse_solution(rng, k, count, margin)
        t, degree, D = float(np.abs(w).sum()), 1, None
    else:
        if problem == "ridge":
            D = None
        else:
            D = default_roughness(k) if D is None else inputs.matrix("D", D)
        root, w = sparse.eye_array(k) if D is None else D, rng.standard_normal(k)
        if root.shape[1] != k:
            raise InputError(f"D has {root.shape[1]} columns. Pass one with k = {k}.")
        subgradient, t, degree = 2 * (root.T @ (root @ w)), norm(root @ w) ** 2, 2

    residual = rng.standard_normal(n) * (strength or 1.0)
    # About the lam for which X needs the least change.
    lam = 2 * norm(residual @ X) / (norm(subgradient) or 1.0) if strength else 0.0
    X += np.outer(residual, 0.5 * lam * subgradient - residual @ X) / (residual @ residual)
    y, w_unit = X @ w + residual, y_unit / x_unit
    lam, t = lam * y_unit**2 / w_unit**degree, t * w_unit**degree
    return Planted(problem, X * x_unit, y * y_unit, w * w_unit, lam, t, D)


def _sparse_solution(
    rng: np.random.Generator, k: int, count: int, margin: float
) -> tuple[Array, Array]:
    """w, and a subgradient of the L1 norm there."""
    order, signs = rng.permutation(k), rng.choice([-1.0, 1.0], k)
    active, inactive = order[:count], order[count:]
    w, subgradient = np.zeros(k), signs.copy()
    w[active] = signs[active] * rng.uniform(0.5, 2, count)
    if count > 1 and margin:
        w[active[0]] = signs[active[0]] * margin
    subgradient[inactive] *= 1 - margin
    subgradient[inactive[1:]] *= rng.random(len(inactive[1:]))
    return w, subgradient
