"""Track an index of 200 stocks with few of them.

With sum(w) = 1, the L1 norm is 1 plus twice the short positions. So t limits short selling, and
t = 1 forbids it. With fewer days than stocks, that limit is what keeps the fit from chasing noise.
"""

import cvxpy as cp
import matplotlib.pyplot as plt
import numpy as np

import cvxreg as cr

rng = np.random.default_rng(0)
factors = rng.standard_normal((600, 4)) * [0.01, 0.004, 0.004, 0.004]
returns = factors @ rng.normal([[1], [0], [0], [0]], 0.5, (4, 200))
returns += 0.01 * rng.standard_normal(returns.shape)
index = returns @ rng.dirichlet(np.full(200, 0.05)) + 0.001 * rng.standard_normal(600)
past, future = slice(100), slice(100, None)

model = cr.lasso(returns[past], index[past]).subject_to(lambda w: cp.sum(w) == 1)
bounds = np.linspace(1, 1.6, 25)
portfolios = [model.at(t=t).solve() for t in bounds]
print(f"With no short selling, the portfolio holds {len(portfolios[0].support)} stocks.")

figure, (left, right) = plt.subplots(1, 2, figsize=(9, 3.5), layout="constrained")
for days, label in ((past, "days fitted"), (future, "later days")):
    errors = [1e4 * np.std(p.predict(returns[days]) - index[days]) for p in portfolios]
    left.plot(bounds, errors, label=label)
left.set(xlabel="t", ylabel="daily tracking error, basis points")
left.legend()
right.plot(bounds, [len(p.support) for p in portfolios])
right.set(xlabel="t", ylabel="stocks held")
figure.savefig("index_tracking.png")
