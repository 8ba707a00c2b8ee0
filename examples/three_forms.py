"""The penalised, the constrained and the residual form of a LASSO have the same solution."""

import numpy as np

import cvxreg as cr

data = cr.datasets.load("prostate").standardized()
model = cr.lasso(data.X, data.y, intercept=True)

constrained = model.at(t=0.8114).solve()
residual = np.linalg.norm(constrained.predict(data.X) - data.y)
for level in ({"t": constrained.t}, {"lam": constrained.lam}, {"residual": residual}):
    solution = model.at(**level).solve()
    print(*level, {data.columns[j]: round(float(solution.w[j]), 4) for j in solution.support})
    print("   ", solution.certificate)

print(cr.compare(data.X, data.y, t=constrained.t, intercept=True))
