"""Tune Python's garbage collector in the command line and in worker processes, but never in a user's program."""

import atexit
import gc


def collect_seldom() -> None:
    """Make the garbage collector run rarely, and not at exit. By default it takes a quarter of the time of imports."""
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
