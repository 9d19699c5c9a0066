"""Work that holds Python's lock, shared among local processes and handed back in order."""

import contextlib
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, TypeVar

from heliaster.errors import HeliasterError

Item = TypeVar("Item")
Result = TypeVar("Result")

USUAL_JOBS = 4


def in_processes(
    work: Callable[[Item], Result], items: Iterable[Item], jobs: int | None = None
) -> Iterator[Result]:
    """Yield `work` of each item from `jobs` new processes: by default one for each core, up to four."""
    # Unlike the standard library's pool, this one needs no `if __name__ == "__main__"` in a user's script.
    from joblib.externals import loky

    jobs = jobs or min(loky.cpu_count(), USUAL_JOBS)
    pool = loky.ProcessPoolExecutor(jobs, initializer=_follow_parent, initargs=(os.getpid(),))
    try:
        with pool:
            yield from in_order(partial(pool.submit, work), items, jobs)
    except loky.BrokenProcessPool as error:
        raise HeliasterError(
            "A worker process was killed, perhaps for lack of memory. Free some, or use fewer processes."
        ) from error


def in_order(submit: Callable[[Item], Any], items: Iterable[Item], jobs: int) -> Iterator[Any]:
    """Yield the results of the futures that `submit` gives, with only a few for each of `jobs` under way."""
    under_way: deque[Any] = deque()
    for item in items:
        under_way.append(submit(item))
        if len(under_way) > 2 * jobs:
            yield under_way.popleft().result()
    while under_way:
        yield under_way.popleft().result()


def _follow_parent(parent: int) -> None:
    """Leave Ctrl-C to the parent, and end when it does, even if it is killed."""
    import psutil

    def watch() -> None:
        with contextlib.suppress(psutil.NoSuchProcess):
            psutil.Process(parent).wait()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
