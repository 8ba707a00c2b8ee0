"""Fit a curve through data in which one reading in ten is far too high.

The squared loss follows the outliers. Huber's loss and the median do not.
"""

import matplotlib.pyplot as plt
import numpy as np

import cvxreg as cr

rng, x = np.random.default_rng(0), np.linspace(0, 6, 150)
y = np.sin(x) + 0.15 * rng.standard_normal(150) + 4 * rng.random(150) * (rng.random(150) < 0.1)
bumps = np.exp(-((x[:, None] - np.linspace(0, 6, 12)) ** 2))

figure, ax = plt.subplots(figsize=(9, 3.5), layout="constrained")
ax.plot(x, y, ".", color="0.6", markersize=4)
for options in ({"loss": "squared"}, {"loss": "huber", "delta": 0.2}, {"loss": "quantile"}):
    solution = cr.ridge(bumps, y, lam=0.3, intercept=True, **options).solve()
    curve = solution.predict(bumps)
    ax.plot(x, curve, label=options["loss"])
    print(f"{options['loss']}: largest error {np.abs(curve - np.sin(x)).max():.2f}")
ax.set(xlabel="x", ylabel="y")
ax.legend()
figure.savefig("robust_regression.png")
