"""Start-up time, memory, and growth with the number of rows."""

import os
import subprocess
import sys
import tempfile
import timeit
import tracemalloc

import data
import numpy as np

import cvxreg as cr

_FIRST_SOLVE = """
import cvxreg as cr
data = cr.datasets.load("diabetes")
start = time.perf_counter()
cr.lasso(data.X, data.y, lam=1000).solve()
"""


def measure(rng):
    """Rows of (what, measured, limit)."""
    code = "import cvxpy\nstart = time.perf_counter()\nimport cvxreg"
    yield (
        "`import cvxreg` after `import cvxpy`",
        f"{min(_fresh(code) for _ in range(3)):.2f} s",
        "0.2 s",
    )
    with tempfile.TemporaryDirectory() as cache:
        for what, limit in (("first solve ever", "10 s"), ("first solve of a later process", "")):
            yield what, f"{_fresh(_FIRST_SOLVE, NUMBA_CACHE_DIR=cache):.1f} s", limit

    for shape in ((500, 10_000), (20_000, 500)):
        X, y = data.gaussian(rng, *shape)
        for builder in (cr.lasso, cr.ridge):
            tracemalloc.start()
            builder(X, y, lam=np.abs(X.T @ y).max() / 10, intercept=True).solve()
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            what = f"peak memory of {builder.__name__}, {shape[0]:,} × {shape[1]:,}"
            yield what, f"{peak / X.nbytes:.2f} × X", "X and a Gram"

    for what, rows, task in (
        ("lasso, 200 columns", 20_000, _regression(cr.lasso)),
        ("ridge, 200 columns", 20_000, _regression(cr.ridge)),
        ("second-difference smoothing", 10**6, _signal(cr.tikhonov, 2)),
        ("fused lasso", 200_000, _signal(cr.generalized_lasso, 1)),
        ("trend filtering", 20_000, _signal(cr.generalized_lasso, 2)),
    ):
        small, large = (
            min(timeit.repeat(task(rng, n), number=1, repeat=3)) for n in (rows, 10 * rows)
        )
        yield f"{what}: time of {10 * rows:,} rows over {rows:,}", f"{large / small:.1f}", "12"


def _regression(builder):
    def task(rng, n):
        X, y = data.gaussian(rng, n, 200)
        lam = np.abs(X.T @ y).max() / 10
        return lambda: builder(X, y, lam=lam).solve()

    return task


def _signal(builder, order):
    def task(rng, n):
        y, D = data.noisy_signal(rng, n, order), cr.operators.difference(n, order)
        return lambda: builder(None, y, D, lam=1000).solve()

    return task


def _fresh(code, **variables):
    """The seconds from `start` to the end of the code, in a new process."""
    program = f"import time\n{code}\nprint(time.perf_counter() - start)"
    return float(
        subprocess.check_output([sys.executable, "-c", program], env=os.environ | variables)
    )
