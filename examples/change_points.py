"""Find where a signal jumps, and where a trend bends.

An L1 penalty on differences makes most of them exactly zero, so `support` lists the changes with
no threshold to choose.
"""

import matplotlib.pyplot as plt
import numpy as np

import cvxreg as cr

rng, x = np.random.default_rng(3), np.arange(400)
steps = np.repeat([0, 3, 1, 4], [120, 80, 110, 90])
bends = np.interp(x, [0, 150, 260, 399], [0, 5, 1, 4])

figure, axes = plt.subplots(2, figsize=(9, 5), sharex=True, layout="constrained")
for ax, clean, order, lam in zip(axes, (steps, bends), (1, 2), (40, 2000), strict=True):
    y = clean + 0.5 * rng.standard_normal(400)
    solution = cr.generalized_lasso(None, y, cr.operators.difference(400, order), lam=lam).solve()
    changes = solution.support + 1
    print(f"order {order}: changes at {changes.tolist()}")
    ax.plot(x, y, ".", color="0.7", markersize=3)
    ax.plot(x, solution.w)
    ax.plot(changes, solution.w[changes], "o", fillstyle="none")
    ax.set(title=f"differences of order {order}, lam = {lam}; circles mark the support")
figure.savefig("change_points.png")
