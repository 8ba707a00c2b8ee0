"""CVXPY drops a Series' or a frame's labels when it takes the numbers. Here it remembers them.

Each wrapper only adds an attribute. They are installed on import, since a Constant can be made
before the model that it will meet.
"""

from collections.abc import Callable
from functools import wraps
from typing import Any

import cvxpy as cp

from cvxreg.inputs import frames
from cvxreg.translation import internals

_ATTRIBUTE = "_cvxreg_labels"


def sources(node: Any) -> list[tuple[Any, ...]]:
    """The labels, axis by axis, of each piece of labelled data that the node was made from."""
    return getattr(node, _ATTRIBUTE, [])


def _remembering(method: Callable[..., Any], data: Callable[..., Any]) -> Callable[..., Any]:
    """`data` takes the method's arguments, and picks those that may have labels."""

    @wraps(method)
    def wrapper(self: Any, *arguments: Any, **keywords: Any) -> Any:
        result = method(self, *arguments, **keywords)
        found = [
            axes for part in data(*arguments, **keywords) if (axes := frames.axis_labels(part))
        ]
        if found or sources(self):
            setattr(self, _ATTRIBUTE, found)
        return result

    return wrapper


def _value(value: Any = None, *_: Any, val: Any = None, **__: Any) -> list[Any]:
    return [value, val]  # CVXPY's keyword is one or the other


def _bounds(*_: Any, bounds: Any = None, **__: Any) -> list[Any]:
    return [] if bounds is None else [b for b in bounds if not isinstance(b, cp.Expression)]


def _exponents(x: Any, p: Any = None, *_: Any, **__: Any) -> list[Any]:
    return [p]


cp.Constant.__init__ = _remembering(cp.Constant.__init__, _value)
cp.Parameter.value = cp.Parameter.value.setter(_remembering(cp.Parameter.value.fset, _value))
cp.Parameter.project_and_assign = _remembering(cp.Parameter.project_and_assign, _value)
cp.Variable.__init__ = _remembering(cp.Variable.__init__, _bounds)
internals.GeoMean.__init__ = _remembering(internals.GeoMean.__init__, _exponents)
