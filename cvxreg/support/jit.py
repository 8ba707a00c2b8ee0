"""Compiled kernels. Only the engines import this, so `import cvxreg` does not load Numba.

Numba's cache watches only a kernel's own file: after changing a shared helper, touch its callers.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Kernel = TypeVar("Kernel", bound=Callable[..., Any])

# Sums may be reordered, so that they vectorise; infinities keep their meaning.
_OPTIONS = {"nogil": True, "fastmath": {"reassoc", "contract"}, "error_model": "numpy"}


def kernel(function: Kernel) -> Kernel:
    try:
        return cast(Kernel, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:  # no cache folder is writable
        return cast(Kernel, numba.njit(**_OPTIONS)(function))


def inlined(function: Kernel) -> Kernel:
    """A helper that becomes part of each kernel that calls it."""
    return cast(Kernel, numba.njit(forceinline=True, **_OPTIONS)(function))
