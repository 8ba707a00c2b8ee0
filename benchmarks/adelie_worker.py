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
print("ready", flush=True)

for line in sys.stdin:
    start = time.perf_counter()
    fit = adelie.grpnet(
        X,
        adelie.glm.gaussian(y),
        lmda_path=alphas,
        tol=float(line),
        max_iters=10**7,
        intercept=False,
        early_exit=False,
        progress_bar=False,
    )
    seconds = time.perf_counter() - start
    fit.betas.toarray().tofile(folder / "ws")
    print(seconds, flush=True)
