"""Somebody's answer, as coefficients and an intercept."""

from typing import Any

import numpy as np

from cvxreg import inputs
from cvxreg.arrays import Array, dense
from cvxreg.errors import InputError
from cvxreg.formulation.term import Term


def read_answer(loss: Term, w: Any, intercept: Any) -> tuple[Array, float | None]:
    if hasattr(w, "fit"):
        if not hasattr(w, "coef_"):
            raise InputError(
                f"The {type(w).__name__} has no coef_. Pass a fitted linear estimator."
            )
        # If the model has no intercept, the estimator's is left for the diagnosis to find.
        if intercept is None and loss.intercept:
            intercept = getattr(w, "intercept_", None)
        w = dense(w.coef_).T
    w = inputs.sized_vector("w", w, loss.width, "coefficient")
    if intercept is None:
        return w, None
    b = float(inputs.sized_vector("intercept", np.ravel(intercept), 1, "model")[0])
    if b and not loss.intercept:
        raise InputError(
            f"intercept is {b:g} but the model has none. Build it with intercept=True."
        )
    return w, b
