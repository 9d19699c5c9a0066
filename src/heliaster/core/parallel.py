"""Work done side by side: in threads, in local processes or on a Dask cluster. Results come back in order.

Only a few items for each worker are under way at once, so neither the items nor the results need fit in memory.
"""

import contextlib
import multiprocessing
import operator
import os
import pickle
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future
from contextvars import ContextVar
from functools import cache, partial
from multiprocessing.pool import ThreadPool
from typing import Any, TypeAlias, TypeVar

import numpy as np

from heliaster.core.garbage import collect_seldom
from heliaster.core.plugins import Plugin, plugins_run, run_sources
from heliaster.errors import HeliasterError

Item = TypeVar("Item")
Result = TypeVar("Result")
Results: TypeAlias = Generator[Result, None, None]

cluster_client: ContextVar[Any] = ContextVar("cluster_client", default=None)
"""The Dask client of the enclosing `heliaster.cluster.workers` block."""

_own_work: ContextVar[Callable[[], Any]] = ContextVar("own_work")
"""In a worker process, returns its work. That may hold a model, so it is sent and opened only once."""

_USUAL_JOBS = 4
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


def cores() -> int:
    """Count the cores that this process may use."""
    from joblib import cpu_count

    return cpu_count()


def usual_jobs() -> int:
    """Return one process for each core, up to four, since each holds its own copy of the model."""
    return min(cores(), _USUAL_JOBS)


def keep_freed_memory() -> None:
    """Stop glibc from handing each batch's workspace back to the system, which can cost a third of the time.

    It keeps twice the largest block that was ever freed, up to a block of 32 MiB.
    """
    np.empty(2**25 - 2**16, np.uint8)


def in_threads(work: Callable[[Item], Result], items: Iterable[Item], jobs: int) -> Results[Result]:
    """Yield `work` of each item, for work that waits or releases Python's lock. Closing stops the rest."""
    if jobs == 1:
        yield from map(work, items)
        return
    # Unlike an executor, this pool lets an error or Ctrl-C end the run without waiting for slow replies.
    with ThreadPool(jobs) as pool:
        yield from _in_order(lambda item: pool.apply_async(work, [item]).get, items, 8 * jobs)


def together(*calls: Callable[[], Any]) -> list[Any]:
    """Make all the calls at once, so that silent archives cost one wait, and return their results."""
    return list(in_threads(operator.call, calls, len(calls)))


def in_processes(work: Callable[[Item], Result], items: Iterable[Item], jobs: int) -> Results[Result]:
    """Yield `work` of each item from `jobs` new processes, or from this one if `jobs` is 1."""
    # The worker of a user's own pool may have no children.
    if jobs == 1 or multiprocessing.current_process().daemon:
        yield from map(work, items)
        return
    # Unlike the standard library's pool, this one needs no `if __name__ == "__main__"` in a user's script.
    from joblib.externals import loky
    from joblib.externals.loky.backend.reduction import dumps

    threads = {name: os.environ.get(name, str(max(1, cores() // jobs))) for name in _THREAD_VARIABLES}
    # As bytes, so that one worker need not finish its imports before the next can start.
    given = (os.getpid(), bytes(dumps(work)), plugins_run())
    pool = loky.ProcessPoolExecutor(jobs, initializer=_start_worker, initargs=given, env=threads)
    latest: deque[Future[Result]] = deque(maxlen=1)

    def start(item: Item) -> Callable[[], Result]:
        latest.append(pool.submit(_do_work, item))
        return latest[0].result

    try:
        yield from _in_order(start, items, 2 * jobs)
    except loky.BrokenProcessPool as error:
        raise HeliasterError(
            "A worker process was killed, perhaps for lack of memory. Free some, or use fewer processes."
        ) from error
    finally:
        # Killed with an item that it has not yet queued, the pool prints a traceback. Its queue holds them all.
        while latest and not (latest[0].running() or latest[0].done()):
            time.sleep(0.001)
        pool.shutdown(kill_workers=True)


def spread(work: Callable[[Item], Result], items: Iterable[Item], jobs: int | None = None) -> Results[Result]:
    """Yield `work` of each item from the enclosing cluster if there is one, and else from `jobs` processes.

    By default that is as many as an enclosing `joblib.parallel_config` asks for, or only this one.
    """
    if (client := cluster_client.get()) is None:
        return in_processes(work, items, jobs or _configured_jobs())
    if plugins := plugins_run():
        # The scheduler also unpickles the work, and workers may join later.
        client.run_on_scheduler(run_sources, plugins)
        client.register_worker_callbacks(partial(run_sources, plugins))
    # Scattered data dies with its worker, but the scheduler can run a task again.
    shared = client.submit(_unchanged, work, pure=False)
    return _in_order(
        lambda item: client.submit(partial(_apply, item), shared, pure=False).result,
        items,
        2 * max(_USUAL_JOBS, sum(client.nthreads().values())),
    )


def _in_order(
    start: Callable[[Item], Callable[[], Result]], items: Iterable[Item], ahead: int
) -> Results[Result]:
    """`start` sets an item going, and returns the call that waits for its result."""
    under_way: deque[Callable[[], Result]] = deque()
    for item in items:
        under_way.append(start(item))
        if len(under_way) > ahead:
            yield under_way.popleft()()
    while under_way:
        yield under_way.popleft()()


def _unchanged(item: Item) -> Item:
    return item


def _apply(item: Item, work: Callable[[Item], Result]) -> Result:
    return work(item)


def _configured_jobs() -> int:
    # Whoever configured joblib has imported it, and the others need not wait for that.
    return sys.modules["joblib"].effective_n_jobs(None) if "joblib" in sys.modules else 1


def _start_worker(parent: int, work: bytes, plugins: list[Plugin]) -> None:
    collect_seldom()
    _follow_parent(parent)
    run_sources(plugins)
    _own_work.set(cache(partial(pickle.loads, work)))


def _do_work(item: Any) -> Any:
    open_work = _own_work.get()
    return open_work()(item)


def _follow_parent(parent: int) -> None:
    """Leave Ctrl-C to the parent, and end when it does, even if it is killed and not yet reaped."""
    import psutil

    def watch() -> None:
        with contextlib.suppress(psutil.NoSuchProcess):
            process = psutil.Process(parent)
            while process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
