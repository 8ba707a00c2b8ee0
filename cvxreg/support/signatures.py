"""Decorators for public functions that spell out every keyword."""

import difflib
import inspect
import re
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

from cvxreg.errors import InputError

Function = TypeVar("Function", bound=Callable[..., Any])

_ARGS_SECTION = re.compile(r"^Args:(\n    .+)+", re.MULTILINE)
_ENTRY = re.compile(r"(\n    (\w+): .+(?:\n        .+)*)")


def shares_arguments(source: Callable[..., Any]) -> Callable[[Function], Function]:
    """Complete a docstring's Args section with the entries of the same names in `source`'s.

    An editor shows the docstring as it is written, so end the section with "...: as in `source`."
    """

    def complete(function: Function) -> Function:
        if own := inspect.getdoc(function):  # python -OO leaves none
            entries = _entries(inspect.getdoc(source) or "") | _entries(own)
            listed = "".join(entries.get(p, "") for p in inspect.signature(function).parameters)
            function.__doc__ = _ARGS_SECTION.sub(lambda _: f"Args:{listed}", own)
        return function

    return complete


def checks_keywords(**reasons: str) -> Callable[[Function], Function]:
    """Answer an unknown keyword with an InputError: its reason, or else the nearest known one."""

    def check(function: Function) -> Function:
        known = [name for name in inspect.signature(function).parameters if name != "self"]

        @wraps(function)
        def checked(*arguments: Any, **keywords: Any) -> Any:
            for name in keywords:
                if name not in known:
                    close = ", ".join(difflib.get_close_matches(name, known, 1) or known)
                    guess = f"is not an argument of {function.__name__}. Did you mean {close}?"
                    raise InputError(f"{name} {reasons.get(name, guess)}")
            return function(*arguments, **keywords)

        return cast(Function, checked)

    return check


def _entries(docstring: str) -> dict[str, str]:
    section = _ARGS_SECTION.search(docstring)
    return {name: text for text, name in _ENTRY.findall(section[0] if section else "")}
