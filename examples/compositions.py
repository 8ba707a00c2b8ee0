"""Regress on compositions, such as the shares of species in a sample.

Only ratios of parts carry information. With sum(w) = 0 on the log counts, predictions do not
change with the total that happened to be counted. A plain LASSO has no such guarantee.
"""

import cvxpy as cp
import matplotlib.pyplot as plt
import numpy as np

import cvxreg as cr

rng = np.random.default_rng(1)
log_counts = rng.standard_normal((60, 40))
truth = np.zeros(40)
truth[[3, 10, 17, 25, 31]] = 2, -0.5, -0.5, -0.5, -0.5
y = log_counts @ truth + 0.4 * rng.standard_normal(60)

plain = cr.lasso(log_counts, y, lam=20, intercept=True)
models = {"plain": plain, "zero-sum": plain.subject_to(cp.sum(plain.w) == 0)}

figure, (left, right) = plt.subplots(1, 2, figsize=(9, 3.5), layout="constrained")
left.bar(range(40), truth, color="0.85", label="truth")
depths = np.geomspace(0.01, 100, 9)
for (name, model), marker in zip(models.items(), "xo", strict=True):
    solution = model.solve()
    left.plot(solution.support, solution.w[solution.support], marker, fillstyle="none", label=name)
    errors = [np.mean((solution.predict(log_counts + np.log(d)) - y) ** 2) ** 0.5 for d in depths]
    right.semilogx(depths, errors, label=name)
    print(f"{name}: sum(w) = {solution.w.sum():.3f}, {solution.certificate.verdict}")
left.set(xlabel="part", ylabel="coefficient")
left.legend()
right.set(xlabel="total counted, relative to the fitted samples", ylabel="prediction error")
right.legend()
figure.savefig("compositions.png")
