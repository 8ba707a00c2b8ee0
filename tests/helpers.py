import json
import warnings
from contextlib import suppress
from pathlib import Path

import cvxpy as cp
import numpy as np
from hypothesis import strategies as st

DATA = Path(__file__).parent / "data"
DESIGNS = ("gaussian", "binary", "duplicated", "scaled", "correlated")

seeds = st.integers(0, 2**32 - 1)
shapes = st.sampled_from([(40, 6), (12, 25), (15, 15), (8, 5)])


def reference(name):
    return json.loads((DATA / f"{name}.json").read_text())


def base_problem():
    """40 × 6 Gaussian, with the first three coefficients non-zero."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((40, 6))
    return X, X[:, :3] @ [3.0, -2.0, 1.5] + 0.1 * rng.standard_normal(40)


def random_problem(seed, shape, design="gaussian"):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal(shape)
    if design == "binary":
        X = (X > 0.2).astype(float)
    elif design == "duplicated":
        X[:, 1], X[:, 3] = X[:, 0], 1.0
    elif design == "correlated":
        X = 0.3 * X + rng.standard_normal((shape[0], 1))
    y = X[:, :3] @ [2.0, -1.0, 1.0] + rng.standard_normal(shape[0])
    if design == "scaled":
        X *= 10 ** rng.uniform(-3, 3, shape[1])
    return X, y.round() if design == "binary" else y


def assert_close(actual, expected, tolerance=1e-8):
    """Relative to the largest expected entry."""
    size = np.abs(expected).max() or 1.0
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance * size)


def answered(result):
    """The method behind a solution or a path, which must have needed no other attempt."""
    (method,) = result.stats.attempts
    assert set(getattr(result, "methods", None) or [result.method]) == {method}
    return method


def clarabel(problem):
    """The optimal value by CVXPY alone, at the tightest tolerance at which Clarabel finishes."""
    with warnings.catch_warnings(action="ignore"):
        for tol in (1e-11, 1e-10, 1e-9):
            with suppress(cp.SolverError):
                return problem.solve("CLARABEL", tol_gap_abs=tol, tol_gap_rel=tol, tol_feas=tol)
        return problem.solve("CLARABEL", tol_gap_abs=1e-8, tol_gap_rel=1e-8, tol_feas=1e-8)
