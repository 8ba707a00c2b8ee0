"""A degree-9 polynomial, fitted to a quadratic, underfits, fits and overfits as lam falls."""

import matplotlib.pyplot as plt
import numpy as np

import cvxreg as cr

x, grid = np.linspace(-1, 1, 12), np.linspace(-1, 1, 300)
y = 2 * x**2 - x + 0.3 * np.random.default_rng(4).standard_normal(12)
model = cr.ridge(np.vander(x, 10)[:, :-1], y, intercept=True)
chosen = model.select("gcv")
print(chosen)

figure, (left, right) = plt.subplots(1, 2, figsize=(9, 3.5), layout="constrained")
left.plot(x, y, "k.")
for lam in (100, chosen.lam, 1e-9):
    fit = model.at(lam=lam).solve()
    left.plot(grid, fit.predict(np.vander(grid, 10)[:, :-1]), label=f"lam = {lam:.2g}")
left.legend()
chosen.plot(right)
figure.savefig("weight_decay.png")
