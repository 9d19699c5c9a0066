"""What users see of work under way: progress bars, and notes on what was read."""

import logging
import sys
from collections.abc import Iterable
from typing import TypeVar

Item = TypeVar("Item")

input_notes = logging.getLogger("heliaster.inputs")
"""Counts of what was read. The command line prints them last, so that a failure stays one line."""


def track(items: Iterable[Item], description: str, total: int | None = None) -> Iterable[Item]:
    """Iterate over `items` under a bar on stderr, if that is a terminal."""
    if not sys.stderr.isatty():
        return items
    from rich import progress
    from rich.console import Console

    return progress.track(items, description, total, console=Console(stderr=True), transient=True)
