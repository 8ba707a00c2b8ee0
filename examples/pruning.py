"""A radial-basis network with 80 neurons: L1 switches most of them off, and L2 keeps them all."""

import matplotlib.pyplot as plt
import numpy as np

import cvxreg as cr

rng, centres = np.random.default_rng(0), np.linspace(0, 10, 80)
x = np.sort(rng.uniform(0, 10, 200))
y = 2 * np.exp(-((x - 3) ** 2)) - np.exp(-((x - 7) ** 2)) + 0.15 * rng.standard_normal(200)
neurons = np.exp(-((x[:, None] - centres) ** 2))

figure, (left, right) = plt.subplots(1, 2, figsize=(9, 3.5), layout="constrained")
left.plot(x, y, ".", color="0.7")
for builder in (cr.ridge, cr.lasso):
    fit = builder(neurons, y).select("cv", one_se=True).solution
    label = f"{builder.__name__}: {len(fit.support)} neurons"
    left.plot(x, fit.predict(neurons))
    right.plot(centres[fit.support], fit.w[fit.support], ".", label=label)
    print(label)
right.set(xlabel="neuron's centre", ylabel="output weight")
right.legend()
figure.savefig("pruning.png")
