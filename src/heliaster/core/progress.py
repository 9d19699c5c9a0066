"""What users see of work under way: progress bars, and notes on what was read."""

import logging
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

Item = TypeVar("Item")

input_notes = logging.getLogger("heliaster.inputs")
"""The log of how inputs were read.

The level INFO is for an assumption or an omission that the user should check. The level DEBUG is for routine facts,
which the command line prints only with --verbose. It prints notes last, so that a failure stays one line.
"""

_noting = ContextVar("noting", default=True)
input_notes.addFilter(lambda _: _noting.get())


@contextmanager
def without_input_notes() -> Iterator[None]:
    """Drop this thread's notes, while it reads what the user did not give."""
    earlier = _noting.set(False)
    try:
        yield
    finally:
        _noting.reset(earlier)


def track(items: Iterable[Item], description: str, total: int | None = None) -> Iterable[Item]:
    """Iterate over `items` under a bar on stderr, if that is a terminal."""
    if not sys.stderr.isatty():
        return items
    from rich import progress
    from rich.console import Console

    return progress.track(items, description, total, console=Console(stderr=True), transient=True)
