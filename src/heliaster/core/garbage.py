"""Python's garbage collector, in the processes that are Heliaster's own."""

import atexit
import gc


def collect_seldom() -> None:
    """Spare this process the searches that take a quarter of its imports' time, and the last one at its exit."""
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
