"""Recover spectral lines from a blurred, noisy measurement.

Ridge alone rings below zero. Knowing that intensities are non-negative separates the close pair.
The residual form sets the level from the known noise, so no lam has to be guessed.
"""

import matplotlib.pyplot as plt
import numpy as np

import cvxreg as cr

x, noise = np.arange(200), 0.004
blur = np.exp(-0.5 * ((x[:, None] - x) / 5) ** 2)
blur /= blur.sum(axis=1, keepdims=True)
truth = sum(h * np.exp(-0.5 * ((x - c) / 1.5) ** 2) for c, h in ((50, 1), (110, 0.8), (120, 0.6)))
y = blur @ truth + noise * np.random.default_rng(0).standard_normal(200)

model = cr.ridge(blur, y, residual=noise * np.sqrt(200))
figure, ax = plt.subplots(figsize=(9, 3.5), layout="constrained")
ax.fill_between(x, truth, color="0.85", label="truth")
ax.plot(x, y, "k.", markersize=2, label="measured")
for name, variant in (("ridge", model), ("ridge, w ≥ 0", model.subject_to(model.w >= 0))):
    solution = variant.solve()
    ax.plot(x, solution.w, label=name)
    print(f"{name}: error {np.linalg.norm(solution.w - truth):.3f}, lam {solution.lam:.2g}")
ax.set(xlabel="channel", ylabel="intensity")
ax.legend()
figure.savefig("deconvolution.png")
