"""The cases on which a solver is checked, from ordinary ones to those that break many."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from cvxreg import inputs
from cvxreg.testing.planting import PROBLEMS, Planted, ProblemName, planted


@dataclass(frozen=True, eq=False)
class Case:
    """One problem of the battery.

    Attributes:
        name: such as "near tie".
        grade: the kind of difficulty, such as "ties".
        seed: of the random data.
        data: the problem and its solution.
    """

    name: str
    grade: str
    seed: int
    data: Planted

    @property
    def rebuild(self) -> str:
        """The line of Python that makes this case again."""
        return f"cvxreg.testing.case({self.name!r}, {self.data.problem!r}, seed={self.seed})"


def _with_column(problem: ProblemName, *, copy: bool, seed: int) -> Planted:
    """One more column, all 0 or a copy of the most important one, with a solution to match."""
    data = planted(problem, seed=seed)
    j, share = int(np.abs(data.w).argmax()), 0.5 if copy else 0.0
    X = np.column_stack([data.X, copy * data.X[:, j]])
    w = np.append(data.w, share * data.w[j])
    w[j] -= w[-1]
    if problem in ("lasso", "constrained_lasso"):
        return replace(data, X=X, w=w)
    # Halving a coefficient halves its ridge slope; columns of 1/√2 the size restore the balance.
    X[:, [j, -1]] /= np.sqrt(2) if copy else 1
    w[[j, -1]] *= np.sqrt(2) if copy else 1
    return replace(data, X=X, w=w)


def _equal_responses(problem: ProblemName, *, seed: int) -> Planted:
    """X = I, where the LASSO is soft thresholding, and several entries tie at the threshold."""
    y = np.random.default_rng(seed).permutation([5.25, 5.25, -5.25, 2.25, 1.5, -1.5, 0.5, 0.5])
    w = np.sign(y) * np.maximum(np.abs(y) - 1.5, 0)
    return Planted(problem, np.eye(len(y)), y, w, 3.0, float(np.abs(w).sum()))


def _beyond_the_end(problem: ProblemName, *, seed: int) -> Planted:
    """A lam above lam_max, or a t that is slack."""
    if problem == "lasso":
        return planted(problem, nonzeros=0, margin=0.9, seed=seed)
    data = planted(problem, strength=0, nonzeros=20, seed=seed)
    return replace(data, t=2 * data.t)


_L1 = ("lasso", "constrained_lasso")
_ON_W = (*_L1, "ridge")
# name: (grade, the problems that it applies to, its maker)
_CASES: dict[str, tuple[str, tuple[str, ...], Callable[..., Planted]]] = {
    "tall": ("ordinary", PROBLEMS, planted),
    "larger": ("ordinary", PROBLEMS, partial(planted, n=200, k=50)),
    "one column": ("ordinary", _ON_W, partial(planted, k=1)),
    "correlated": ("correlated", PROBLEMS, partial(planted, condition=100)),
    "ill-conditioned": ("correlated", PROBLEMS, partial(planted, condition=1e5, nonzeros=10)),
    "wide": ("wide", PROBLEMS, partial(planted, n=30, k=100)),
    "wide, small lam": ("wide", PROBLEMS, partial(planted, n=30, k=100, strength=0.01)),
    "near tie": ("ties", _L1, partial(planted, margin=1e-6)),
    "exact ties": ("ties", _L1, _equal_responses),
    "duplicated column": ("duplicates", _ON_W, partial(_with_column, copy=True)),
    "zero column": ("duplicates", _ON_W, partial(_with_column, copy=False)),
    "tiny units": ("extreme units", PROBLEMS, partial(planted, x_unit=1e-6, y_unit=1e-6)),
    "huge units": ("extreme units", PROBLEMS, partial(planted, x_unit=1e6, y_unit=1e6)),
    "huge y": ("extreme units", PROBLEMS, partial(planted, y_unit=1e6)),
    "tiny y": ("extreme units", PROBLEMS, partial(planted, y_unit=1e-6)),
    "no penalty": ("boundary levels", PROBLEMS, partial(planted, strength=0, nonzeros=20)),
    "just zero": ("boundary levels", _L1, partial(planted, nonzeros=0, margin=0)),
    "beyond the end": ("boundary levels", _L1, _beyond_the_end),
}


def cases(problem: ProblemName = "lasso", seed: int = 0) -> list[Case]:
    """The battery for a problem, easiest first.

    Args:
        problem: "lasso", "constrained_lasso", "ridge" or "tikhonov".
        seed: of the random data.
    """
    return [case(name, problem, seed=seed) for name in _names(problem)]


def case(name: str, problem: ProblemName = "lasso", *, seed: int = 0) -> Case:
    """One case of the battery.

    Args:
        name: that of one of `cases(problem)`.
        problem: "lasso", "constrained_lasso", "ridge" or "tikhonov".
        seed: of the random data.
    """
    name = inputs.choice("name", name, _names(problem))
    grade, _, make = _CASES[name]
    return Case(name, grade, seed, make(problem.lower(), seed=seed))


def _names(problem: ProblemName) -> list[str]:
    problem = inputs.choice("problem", problem, PROBLEMS)
    return [name for name, (_, problems, _) in _CASES.items() if problem in problems]
