"""Tell the user about work in progress: progress bars, and notes on how the inputs were read."""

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

_notes_enabled = ContextVar("noting", default=True)
input_notes.addFilter(lambda _: _notes_enabled.get())


@contextmanager
def without_input_notes() -> Iterator[None]:
    """Suppress this thread's notes on inputs. Use it while reading data that the user did not supply."""
    context_token = _notes_enabled.set(False)
    try:
        yield
    finally:
        _notes_enabled.reset(context_token)


def track(items: Iterable[Item], description: str, total: int | None = None) -> Iterable[Item]:
    """Iterate over `items`, and show a progress bar if stderr is a terminal."""
    if not sys.stderr.isatty():
        return items
    from rich import progress
    from rich.console import Console

    return progress.track(items, description, total, console=Console(stderr=True), transient=True)
