"""A penalty gives separated classes a minimiser, at which the loss is close to 0."""

import numpy as np
import pytest
from helpers import answered
from scipy.optimize import brentq
from sklearn.datasets import load_iris

import cvxreg as cr


@pytest.mark.parametrize("lam", [1e-4, 1e-8, 1e-12])
def test_the_engine_reaches_a_tiny_loss(lam):
    X, y = np.array([[1.0], [2.0], [-1.0], [-2.0]]), [1, 1, 0, 0]
    solution = cr.lasso(X, y, lam=lam, loss="logistic").solve()
    expected = brentq(lambda w: 2 / (1 + np.exp(w)) + 4 / (1 + np.exp(2 * w)) - lam, 0, 50)
    assert answered(solution) == "newton, active_set"
    assert solution.w[0] == pytest.approx(expected, rel=1e-7)


@pytest.mark.parametrize("builder", [cr.lasso, cr.ridge])
def test_cross_validation_tells_setosa_from_the_other_irises(builder):
    X, species = load_iris(return_X_y=True)
    solution = builder(X, species == 0, loss="logistic", intercept=True).select().solution
    assert answered(solution).startswith("newton")
    assert ((solution.predict(X) > 0) == (species == 0)).all()
