"""A progress bar on a terminal, for work that turns out to be long."""

import sys
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")

# For shorter work a bar would only flicker.
_PATIENCE_SECONDS = 1.0


def with_progress(items: Iterable[Item], total: int, description: str) -> Iterator[Item]:
    start, remaining = time.monotonic(), iter(items)
    for done, item in enumerate(remaining, start=1):
        yield item
        if time.monotonic() - start > _PATIENCE_SECONDS and sys.stderr.isatty():
            from rich.console import Console
            from rich.progress import track

            console = Console(stderr=True)
            yield from track(remaining, description, total, done, console=console, transient=True)
