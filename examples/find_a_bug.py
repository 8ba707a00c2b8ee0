"""Find the bug in a hand-written FISTA.

Its objective is close to the optimum, so a loose comparison of objectives would pass it. The lam
that its answer implies gives it away.
"""

import numpy as np

import cvxreg as cr


def fista(X, y, lam, bug):
    step = 1 / np.linalg.norm(X, 2) ** 2
    w = ahead = np.zeros(X.shape[1])
    for iteration in range(3000):
        moved = ahead - step * X.T @ (X @ ahead - y)
        # That is the gradient of half the loss, so the threshold needs half of lam.
        threshold = step * (lam if bug else lam / 2)
        previous, w = w, np.sign(moved) * np.maximum(np.abs(moved) - threshold, 0)
        ahead = w + iteration / (iteration + 3) * (w - previous)
    return w


data = cr.datasets.load("diabetes").standardized()
y = data.y - data.y.mean()
model = cr.lasso(data.X, y, lam=50)

certificate = model.verify(fista(data.X, y, 50, bug=True))
print(
    f"With the bug, the objective is only {certificate.gap / certificate.objective:.0e} too high."
)
print(certificate.diagnosis)

print("Fixed:", model.verify(fista(data.X, y, 50, bug=False)).verdict)
print(cr.testing.check_solver(lambda X, y, lam: fista(X, y, lam, bug=False)))
