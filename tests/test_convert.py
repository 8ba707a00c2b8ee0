import numpy as np
import pytest
from helpers import assert_close, reference
from sklearn import linear_model

import cvxreg as cr
from cvxreg import convert

data, weights = cr.datasets.load("prostate"), 1 + np.arange(97) % 3


@pytest.mark.parametrize(("l2", "kind"), [(0, linear_model.Lasso), (7, linear_model.ElasticNet)])
def test_scikit_learn(l2, kind):
    settings = convert.to_sklearn(12, weights.sum(), l2=l2)
    estimator = kind(**settings, tol=1e-13, max_iter=10**5).fit(
        data.X, data.y, sample_weight=weights
    )
    model = cr.elastic_net(data.X, data.y, lam=12, l2=l2, sample_weight=weights, intercept=True)
    assert model.verify(estimator).ok
    assert convert.from_sklearn(n=weights.sum(), **settings) == pytest.approx((12, l2))


@pytest.mark.parametrize("fit", reference("prostate_glmnet"))
def test_glmnet(fit):
    options = {
        "sample_weight": weights,
        "penalty_weight": fit["penalty_factor"],
        "intercept": fit["intercept"],
    }
    lam, l2 = convert.from_glmnet(fit["lambda"], data.y, alpha=fit["alpha"], **options)
    assert_close(cr.elastic_net(data.X, data.y, lam=lam, l2=l2, **options).solve().w, fit["coef"])
    back = convert.to_glmnet(lam, data.y, l2=l2, **options)
    assert back == pytest.approx({"lambda": fit["lambda"], "alpha": fit["alpha"]})


@pytest.mark.parametrize(("front", "value"), [("1/2", 6), ("1/n", 1.2), ("1/2n", 0.6)])
def test_textbooks(front, value):
    assert convert.to_textbook(12, front, n=10) == pytest.approx(value)
    assert convert.from_textbook(value, front, n=10) == pytest.approx(12)


def test_lam_and_t_match_lasso2():
    fit, model = (
        reference("prostate_lasso2")[2],
        cr.lasso(data.standardized().X, data.y, intercept=True),
    )
    assert convert.lam_to_t(model, fit["lam"]) == pytest.approx(fit["t"], rel=1e-9)
    assert convert.t_to_lam(model, fit["t"]) == pytest.approx(fit["lam"], rel=1e-9)
