"""Runs adelie, in its own environment, at each tolerance read from standard input."""

import sys
import time
from pathlib import Path

import adelie
import numpy as np
from scipy import sparse

folder = Path(sys.argv[1])
shape, y, alphas, X = (np.fromfile(folder / name) for name in ("shape", "y", "alphas", "data"))
shape = shape.astype(int)
if (folder / "indptr").exists():
    indices, indptr = (
        np.fromfile(folder / name).astype(np.int32) for name in ("indices", "indptr")
    )
    X = adelie.matrix.sparse(sparse.csc_matrix((X, indices, indptr), shape=shape))
else:
    X = X.reshape(shape, order="F")
intercept = bool(np.fromfile(folder / "intercept")[0])
glm = adelie.glm.binomial if (folder / "logistic").exists() else adelie.glm.gaussian
grouping = {}
if (folder / "starts").exists():
    starts = np.fromfile(folder / "starts").astype(int)
    # By default adelie weights each group by the root of its size.
    grouping = {"groups": starts, "penalty": np.ones(len(starts))}
print("ready", flush=True)

for line in sys.stdin:
    start = time.perf_counter()
    fit = adelie.grpnet(
        X,
        glm(y),
        lmda_path=alphas,
        tol=float(line),
        irls_tol=float(line),
        max_iters=10**7,
        intercept=intercept,
        early_exit=False,
        progress_bar=False,
        **grouping,
    )
    seconds = time.perf_counter() - start
    ws = fit.betas.toarray()
    (np.column_stack([ws, fit.intercepts]) if intercept else ws).tofile(folder / "ws")
    print(seconds, flush=True)
