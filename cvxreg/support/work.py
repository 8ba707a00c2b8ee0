"""The count of the work that a call does, and the limit on its time."""

import math
import time
from contextvars import ContextVar
from dataclasses import dataclass


@dataclass(frozen=True)
class Stats:
    """The work behind an answer.

    Attributes:
        attempts: the methods tried, in order. The last one answered.
        iterations: passes of those methods' main loops.
        factorisations: matrices factorised afresh; an update of a factor does not count.
        seconds: the time taken, with the certificate.

    Examples:
        >>> import cvxreg as cr
        >>> solution = cr.lasso(None, [3, 0.5], lam=2).solve()
        >>> solution.stats.attempts[-1] == solution.method
        True
    """

    attempts: tuple[str, ...] = ()
    iterations: int = 0
    factorisations: int = 0
    seconds: float = 0.0


class TimeLimitReached(Exception):
    """Unwinds an engine. The driver turns it into a NotCertifiedError."""


class Meter:
    """In a `with` block it is the current one. Its counts are then added to the one around it."""

    def __init__(self, deadline: float) -> None:
        self.deadline, self._start = deadline, time.perf_counter()
        self.attempts: list[str] = []
        self.iterations = self.factorisations = 0

    def __enter__(self) -> "Meter":
        self._token = _current.set(self)
        return self

    def __exit__(self, *_: object) -> None:
        _current.reset(self._token)
        if outer := _current.get(None):
            outer.iterations += self.iterations
            outer.factorisations += self.factorisations

    @property
    def stats(self) -> Stats:
        seconds = time.perf_counter() - self._start
        return Stats(tuple(self.attempts), self.iterations, self.factorisations, seconds)


_current: ContextVar[Meter] = ContextVar("meter")


def current() -> Meter:
    return _current.get(None) or Meter(math.inf)


def deadline(seconds: float) -> float:
    """On the wall clock, which folds in other processes share."""
    return time.time() + seconds


def metered(until: float = math.inf) -> Meter:
    """A meter with its own list of attempts, and no later deadline than the current one."""
    outer = _current.get(None)
    return Meter(min(until, outer.deadline) if outer else until)


def count(iterations: int = 1, factorisations: int = 0) -> None:
    """Engines call this before each step, which is where the time limit stops them."""
    meter = current()
    if time.time() > meter.deadline:
        raise TimeLimitReached
    meter.iterations += iterations
    meter.factorisations += factorisations


def give_up(method: str) -> None:
    """An engine that has several methods says which of them did not answer."""
    if method not in (attempts := current().attempts):
        attempts.append(method)


def seconds_left() -> float:
    return current().deadline - time.time()
