"""The builders of linear models: arguments in, a Model out."""

from cvxreg.builders.linear import (
    elastic_net,
    generalized_lasso,
    group_lasso,
    lasso,
    ridge,
    tikhonov,
)

__all__ = ["elastic_net", "generalized_lasso", "group_lasso", "lasso", "ridge", "tikhonov"]
