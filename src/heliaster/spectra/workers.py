"""Measure parcels here, in local processes or on a Dask cluster, and hand them back in order."""

import contextlib
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, islice
from typing import Any

import pandas as pd
from threadpoolctl import threadpool_limits

from heliaster.cluster import workers
from heliaster.errors import HeliasterError, InputError
from heliaster.spectra.model import StellarModel
from heliaster.spectra.sources import Parcel

_USUAL_JOBS = 4
_WORTH_PROCESSES = 8  # fewer parcels are done before a process has started


def measure_parcel(model: StellarModel, parcel: Parcel) -> pd.DataFrame:
    """The one piece of work, wherever it runs. One thread makes its rows the same everywhere."""
    with threadpool_limits(1):
        return model.predict(list(parcel.read()))


def measured(
    model: StellarModel, parcels: Iterable[Parcel], jobs: int | None, scheduler: str | None
) -> Iterator[pd.DataFrame]:
    """Yield each parcel's rows. Only a few parcels for each worker are under way at once."""
    if jobs is not None and jobs < 1:
        raise InputError(f"jobs {jobs}: give one or more processes.")
    parcels = iter(parcels)
    first = list(islice(parcels, _WORTH_PROCESSES))
    parcels = chain(first, parcels)
    if scheduler is not None:
        yield from _on_cluster(model, parcels, scheduler)
    elif jobs == 1 or len(first) < _WORTH_PROCESSES:
        yield from (measure_parcel(model, parcel) for parcel in parcels)
    else:
        yield from _in_processes(model, parcels, jobs)


def _in_processes(model: StellarModel, parcels: Iterable[Parcel], jobs: int | None) -> Iterator[pd.DataFrame]:
    # Unlike the standard library's pool, this one needs no `if __name__ == "__main__"` in a user's script.
    from joblib.externals import loky

    jobs = jobs or min(loky.cpu_count(), _USUAL_JOBS)
    pool = loky.ProcessPoolExecutor(jobs, initializer=_follow_parent, initargs=(os.getpid(),))
    try:
        with pool:
            yield from _in_order(partial(pool.submit, measure_parcel, model), parcels, jobs)
    except loky.BrokenProcessPool as error:
        raise HeliasterError(
            "A worker process was killed, perhaps for lack of memory. Lower --jobs."
        ) from error


def _follow_parent(parent: int) -> None:
    """Leave Ctrl-C to the parent, and end when it does, even if it is killed."""
    import psutil

    def watch() -> None:
        with contextlib.suppress(psutil.NoSuchProcess):
            psutil.Process(parent).wait()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


def _on_cluster(model: StellarModel, parcels: Iterable[Parcel], scheduler: str) -> Iterator[pd.DataFrame]:
    with workers(scheduler) as client:
        # Scattered data dies with its worker, but the scheduler can run a task again.
        shared = client.submit(_unchanged, model, pure=False)
        threads = max(_USUAL_JOBS, sum(client.nthreads().values()))
        yield from _in_order(partial(client.submit, measure_parcel, shared, pure=False), parcels, threads)


def _unchanged(model: StellarModel) -> StellarModel:
    return model


def _in_order(
    submit: Callable[[Parcel], Any], parcels: Iterable[Parcel], jobs: int
) -> Iterator[pd.DataFrame]:
    under_way: deque[Any] = deque()
    for parcel in parcels:
        under_way.append(submit(parcel))
        if len(under_way) > 2 * jobs:
            yield under_way.popleft().result()
    while under_way:
        yield under_way.popleft().result()
