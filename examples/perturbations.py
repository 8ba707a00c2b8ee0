"""Least squares on many perturbed copies of the data tends to one Tikhonov solution."""

import matplotlib.pyplot as plt
import numpy as np

import cvxreg as cr

rng = np.random.default_rng(0)
X = rng.standard_normal((30, 8))
y, shifts = X @ rng.standard_normal(8), np.roll(X, 1, axis=1) - X
techniques = {
    "noise": (cr.operators.noise(X, 0.25), lambda: X + 0.5 * rng.standard_normal(X.shape)),
    "dropout": (cr.operators.dropout(X, 0.2), lambda: X * (rng.random(X.shape) > 0.2) / 0.8),
    "shifts": (
        cr.operators.invariance(shifts, 0.5),
        lambda: X + rng.normal(0, 0.5, (30, 1)) * shifts,
    ),
}

figure, ax = plt.subplots(figsize=(6, 3.5), layout="constrained")
counts = 4 ** np.arange(8)
for name, (D, perturbed) in techniques.items():
    limit = cr.tikhonov(X, y, D, lam=1).solve().w
    fits = [
        np.linalg.lstsq(np.vstack([perturbed() for _ in range(n)]), np.tile(y, n))[0]
        for n in counts
    ]
    distances = np.linalg.norm(fits - limit, axis=1)
    ax.loglog(counts, distances, "o-", label=name)
    print(f"{name}: {distances[-1]:.4f} from Tikhonov after {counts[-1]:,} copies")
ax.set(xlabel="perturbed copies", ylabel="distance from the Tikhonov solution")
ax.legend()
figure.savefig("perturbations.png")
