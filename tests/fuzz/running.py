"""One seed from its draw to its outcome, under a time limit."""

import signal
import time
import traceback
import warnings
from contextlib import contextmanager
from dataclasses import dataclass

import cvxreg as cr

from .drawing import draw
from .judging import Failure, Judge
from .subject import Subject

FAILURES = ("wrong answer", "wrong verdict", "traceback")
OUTCOMES = ("ok", *FAILURES, "refused", "slow", "no reference")
# Processor seconds for a solve. Clarabel needs about a hundredth of this.
SLOW = 2.0
# Long enough to compile the kernels, in seconds
TIME_LIMIT = 60.0


@dataclass
class Result:
    seed: int
    description: str
    notes: list
    twin_seconds: float
    seconds: float = 0.0
    outcome: str = "ok"
    # What refusals are counted by, or why the twin gave no reference
    kind: str = ""
    evidence: str = ""

    def __str__(self):
        return f"seed {self.seed}: {self.outcome}: {self.evidence}\n    {self.description}"


class TimeIsUp(BaseException):
    """Not an `Exception`, which a fallback in the code under test could swallow."""


@contextmanager
def time_limit(seconds):
    def stop(*_):
        raise TimeIsUp

    previous = signal.signal(signal.SIGALRM, stop)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)


def examine(seed, make_subject=Subject, limit=TIME_LIMIT, log=lambda line: None):
    """The Result of one seed. An error in drawing it or in solving the twin is raised."""
    with warnings.catch_warnings(action="ignore"):
        result = _examine(seed, make_subject, limit, log)
        # The first use of a kernel compiles it, so only a second slow solve counts.
        if result.outcome == "slow" and result.seconds < limit:
            result = _examine(seed, make_subject, limit, log)
    return result


def _examine(seed, make_subject, limit, log):
    d = draw(seed)
    judge = Judge(d, log)
    result = Result(seed, str(d), judge.notes, judge.reference.seconds)
    stage = "solve"
    try:
        with time_limit(limit):
            start = time.process_time()
            try:
                subject = make_subject(d)
                answer = subject.solve()
            finally:
                result.seconds = time.process_time() - start
            judge.check_answer(answer)
            if judge.reference.status == "optimal" and subject.model is not None:
                stage = "verify"
                judge.check_verify(subject, answer)
                stage = "path"
                judge.check_path(subject)
    except Failure as failure:
        result.outcome, evidence = failure.args
        result.evidence = f"{stage}: {evidence}"
    except TimeIsUp:
        result.outcome, result.seconds, result.evidence = "slow", limit, f"{stage}: timed out"
    except Exception as error:
        log(traceback.format_exc())
        result.outcome = "refused" if isinstance(error, cr.CvxregError) else "traceback"
        result.kind = f"{type(error).__name__} in {stage}, {d.loss}, {d.basis}"
        result.evidence = f"{stage}: {error!r:.200}"

    if result.outcome in ("ok", "refused") and not judge.has_reference:
        result.outcome, result.kind = "no reference", judge.reference.status
    elif result.outcome == "ok" and result.seconds > SLOW:
        result.outcome = "slow"
        result.evidence = f"{result.seconds:.1f} s against Clarabel's {result.twin_seconds:.3f} s"
    return result
