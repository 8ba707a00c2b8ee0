"""A LASSO path on 20 million × 100 (16 GB), on two local Dask workers of 2 GB each."""

import resource
import time

import dask.array as da
import numpy as np
from distributed import Client, LocalCluster

import cvxreg as cr


def peak_gigabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6  # Linux counts kilobytes


if __name__ == "__main__":
    settings = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with (
        LocalCluster(n_workers=2, memory_limit="2GB", **settings) as cluster,
        Client(cluster) as client,
    ):
        rng, truth = da.random.default_rng(0), np.pad([3.0, -2.0, 1.0], (0, 97))
        X = rng.standard_normal((20_000_000, 100), chunks=(100_000, 100))
        y = X @ truth + rng.standard_normal(len(X), chunks=100_000)
        start = time.perf_counter()
        model = cr.lasso(X, y, intercept=True)
        reduced = time.perf_counter()
        path = model.path()
        print(
            f"generating and reducing: {reduced - start:.0f} s; "
            f"path: {time.perf_counter() - reduced:.2f} s"
        )
        print(f"peak memory of a worker: {max(client.run(peak_gigabytes).values()):.2f} GB")
        print(f"largest error at the last level: {np.abs(path.ws[-1] - truth).max():.4f}")
