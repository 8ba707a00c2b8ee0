"""Every exception that cvxreg raises on purpose."""

from typing import Any


class CvxregError(Exception):
    """The base of all cvxreg errors."""


class InputError(CvxregError, ValueError):
    """An argument is wrong. The message names it, what was seen and the fix."""


class InfeasibleError(CvxregError):
    """No point meets all the constraints. `conflict` names those that the proof uses."""

    def __init__(self, message: str, conflict: tuple[str, ...] = ()) -> None:
        super().__init__(message)
        self.conflict = conflict


class UnboundedError(CvxregError):
    """The objective falls without limit along a checked feasible direction."""


class NotCertifiedError(CvxregError):
    """No solver gave an answer that the certificate accepts.

    `candidate` is the best Solution found, with its failing certificate, or None.
    """

    def __init__(self, message: str, candidate: Any = None) -> None:
        super().__init__(message)
        self.candidate = candidate


class NoMinimiserError(NotCertifiedError):
    """The loss falls for ever towards a limit, as when free columns separate two classes.

    It falls when w moves by `direction` and the intercept by `intercept`.
    """

    def __init__(self, message: str, direction: Any = None, intercept: float = 0.0) -> None:
        super().__init__(message)
        self.direction, self.intercept = direction, intercept
