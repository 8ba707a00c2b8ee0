"""Fisher's discriminant with 20 objects and 60 features.

The scatter matrix is singular, so the plain discriminant is not defined. As a regression on class
codes it takes any penalty, and one that knows the features are neighbours does best.
"""

import matplotlib.pyplot as plt
import numpy as np

import cvxreg as cr

rng = np.random.default_rng(0)
difference = 0.35 * np.sin(np.linspace(0, 2 * np.pi, 60))
codes = np.tile([1.0, -1.0], 1010)
objects = codes[:, None] * difference + rng.standard_normal((2020, 60))

figure, ax = plt.subplots(figsize=(7, 3.5), layout="constrained")
ax.plot(difference / np.linalg.norm(difference), "k--", label="best direction")
print(
    "Unique without a penalty:", cr.ridge(objects[:20], codes[:20], lam=0).well_posedness().unique
)
for name, order, lam in (("ridge", 0, 10), ("smooth", 2, 1e4)):
    D = cr.operators.difference(60, order)
    fit = cr.tikhonov(objects[:20], codes[:20], D, lam=lam, intercept=True).solve()
    errors = np.mean(np.sign(fit.predict(objects[20:])) != codes[20:])
    ax.plot(fit.w / np.linalg.norm(fit.w), label=f"{name}: {errors:.1%} wrong")
ax.set(xlabel="feature", ylabel="weight")
ax.legend()
figure.savefig("fisher.png")
