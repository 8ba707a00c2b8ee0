"""A user's function as a method. The name of its level says which form it solves."""

from collections.abc import Callable
from functools import partial
from inspect import Parameter, signature
from typing import Any

import numpy as np

from cvxreg import inputs
from cvxreg.comparison.methods import Method
from cvxreg.comparison.qp import Instance
from cvxreg.comparison.run import Run


def own_method(function: Callable[..., Any]) -> Method:
    """function(X, y, t) or function(X, y, lam) returns w, or w and the rows that it used."""
    level = _level_parameter(function)
    return Method("lasso", "lam" if level.name == "lam" else "t", partial(_run, function, level))


def _level_parameter(function: Callable[..., Any]) -> Parameter:
    """A keyword-only lam or t that is required, else the third parameter, else an optional one."""
    try:
        parameters = list(signature(function).parameters.values())
    except ValueError:  # compiled functions may have no signature
        parameters = []
    third = [p for p in parameters if p.kind <= p.POSITIONAL_OR_KEYWORD][2:3]
    keywords = [p for p in parameters if p.kind == p.KEYWORD_ONLY and p.name in ("lam", "t")]
    required = [p for p in keywords if p.default is p.empty]
    return next(iter(required + third + keywords), Parameter("t", Parameter.POSITIONAL_ONLY))


def _run(function: Callable[..., Any], level: Parameter, instance: Instance) -> Run:
    (A, c), value = instance.data, instance.problem.level.value
    X, y = A * (instance.size / instance.units), c * instance.size
    with instance.solving():
        if level.kind == level.KEYWORD_ONLY:
            answer = function(X, y, **{level.name: value})
        else:
            answer = function(X, y, value)
    counted = isinstance(answer, tuple) and len(answer) == 2 and np.ndim(answer[0]) > 0
    w, rows = answer if counted else (answer, None)
    w = inputs.sized_vector("The answer of your method", w, instance.k, "column of X")
    rows = None if rows is None else inputs.count("The row count of your method", rows, 0)
    return instance.run("solved", w / instance.units, rows, instance.k, None, qp_solves=0)
