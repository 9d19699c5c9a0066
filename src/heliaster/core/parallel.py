"""Run a function over many items in parallel: in threads, in local processes or on a Dask cluster.

The results come back in the order of the items. Only a few items for each worker are in progress at once, so
neither the items nor the results need to fit in memory.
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

_load_worker_function: ContextVar[Callable[[], Any]] = ContextVar("own_work")
"""In a worker process, a call that returns the function to apply to each item.

That function may hold a whole model, so it is sent to the worker and unpickled only once.
"""

_DEFAULT_MAX_JOBS = 4
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


def cores() -> int:
    """Count the cores that this process may use."""
    from joblib import cpu_count

    return cpu_count()


def usual_jobs() -> int:
    """Return the default number of worker processes: one for each core, but at most four to limit memory use."""
    return min(cores(), _DEFAULT_MAX_JOBS)


def keep_freed_memory() -> None:
    """Make glibc's allocator keep freed memory for reuse. Returning it after each batch can take a third of the time.

    glibc keeps up to twice the size of the largest block that was ever freed, counting blocks of up to 32 MiB. This
    function therefore allocates and frees one block of nearly that size.
    """
    np.empty(2**25 - 2**16, np.uint8)


def in_threads(work: Callable[[Item], Result], items: Iterable[Item], jobs: int) -> Results[Result]:
    """Yield `work(item)` for each item, in order, computed in `jobs` threads.

    Threads suit work that waits for the network or releases the GIL. Closing the generator cancels the remaining items.
    """
    if jobs == 1:
        yield from map(work, items)
        return
    # Unlike an executor, this pool lets an error or Ctrl-C end the run without waiting for slow replies.
    with ThreadPool(jobs) as pool:
        yield from _in_order(lambda item: pool.apply_async(work, [item]).get, items, 8 * jobs)


def together(*calls: Callable[[], Any]) -> list[Any]:
    """Call each function in its own thread, and return the results in order.

    When the functions ask archives that do not answer, their timeouts then run at the same time.
    """
    return list(in_threads(operator.call, calls, len(calls)))


def in_processes(work: Callable[[Item], Result], items: Iterable[Item], jobs: int) -> Results[Result]:
    """Yield `work(item)` for each item, in order, computed in `jobs` new processes, or in this one if `jobs` is 1."""
    # A daemon, such as a worker of the user's own multiprocessing pool, is not allowed to start processes.
    if jobs == 1 or multiprocessing.current_process().daemon:
        yield from map(work, items)
        return
    # Unlike the standard library's pool, this one needs no `if __name__ == "__main__"` in a user's script.
    from joblib.externals import loky
    from joblib.externals.loky.backend.reduction import dumps

    threads_per_worker = str(max(1, cores() // jobs))
    environment = {name: os.environ.get(name, threads_per_worker) for name in _THREAD_VARIABLES}
    # The function is sent as bytes, so that one worker need not finish its imports before the next can start.
    worker_arguments = (os.getpid(), bytes(dumps(work)), plugins_run())
    pool = loky.ProcessPoolExecutor(
        jobs, initializer=_start_worker, initargs=worker_arguments, env=environment
    )
    last_submitted: deque[Future[Result]] = deque(maxlen=1)

    def start(item: Item) -> Callable[[], Result]:
        last_submitted.append(pool.submit(_do_work, item))
        return last_submitted[0].result

    try:
        yield from _in_order(start, items, 2 * jobs)
    except loky.BrokenProcessPool as error:
        raise HeliasterError(
            "A worker process was killed, perhaps for lack of memory. Free some memory, or use fewer processes."
        ) from error
    finally:
        # The pool prints a traceback if it is shut down while a submitted item has not yet reached the workers'
        # queue. That queue has room for every item in progress, so the last item gets there within moments.
        while last_submitted and not (last_submitted[0].running() or last_submitted[0].done()):
            time.sleep(0.001)
        pool.shutdown(kill_workers=True)


def spread(work: Callable[[Item], Result], items: Iterable[Item], jobs: int | None = None) -> Results[Result]:
    """Yield `work(item)` for each item, in order, computed on a Dask cluster or in local processes.

    The cluster is used inside a `heliaster.cluster.workers` block. Otherwise the work runs in `jobs` processes. By
    default, `jobs` is the number that an enclosing `joblib.parallel_config` sets, or else 1.
    """
    client = cluster_client.get()
    if client is None:
        return in_processes(work, items, jobs or _configured_jobs())
    if plugins := plugins_run():
        # The scheduler also unpickles the work, and workers may join later.
        client.run_on_scheduler(run_sources, plugins)
        client.register_worker_callbacks(partial(run_sources, plugins))
    # The function is shared as the result of a task, which the scheduler can run again if a worker dies.
    # Data that is sent with `client.scatter` would be lost with that worker.
    shared_work = client.submit(_identity, work, pure=False)

    def start(item: Item) -> Callable[[], Result]:
        return client.submit(partial(_apply, item), shared_work, pure=False).result

    cluster_threads = sum(client.nthreads().values())
    return _in_order(start, items, 2 * max(_DEFAULT_MAX_JOBS, cluster_threads))


def _in_order(
    start: Callable[[Item], Callable[[], Result]], items: Iterable[Item], ahead: int
) -> Results[Result]:
    """Yield the result of each item in order, while up to `ahead` later items are already in progress.

    `start(item)` submits an item, and returns a function that waits for the item's result.
    """
    in_progress: deque[Callable[[], Result]] = deque()
    for item in items:
        in_progress.append(start(item))
        if len(in_progress) > ahead:
            wait_for_result = in_progress.popleft()
            yield wait_for_result()
    while in_progress:
        wait_for_result = in_progress.popleft()
        yield wait_for_result()


def _identity(item: Item) -> Item:
    return item


def _apply(item: Item, work: Callable[[Item], Result]) -> Result:
    return work(item)


def _configured_jobs() -> int:
    # A program that has not imported joblib cannot have configured it, and is spared the import.
    return sys.modules["joblib"].effective_n_jobs(None) if "joblib" in sys.modules else 1


def _start_worker(parent: int, work: bytes, plugins: list[Plugin]) -> None:
    collect_seldom()
    _exit_with_parent(parent)
    run_sources(plugins)
    _load_worker_function.set(cache(partial(pickle.loads, work)))


def _do_work(item: Any) -> Any:
    load_function = _load_worker_function.get()
    work = load_function()
    return work(item)


def _exit_with_parent(parent: int) -> None:
    """Make this worker ignore Ctrl-C, which the parent process handles, and exit as soon as the parent has ended."""
    import psutil

    def watch() -> None:
        with contextlib.suppress(psutil.NoSuchProcess):
            process = psutil.Process(parent)
            while process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
