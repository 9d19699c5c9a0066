"""Measure parcels here, in local processes or on a Dask cluster, and hand them back in order."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import Any

import pandas as pd
from threadpoolctl import threadpool_limits

from heliaster.cluster import workers
from heliaster.errors import InputError
from heliaster.spectra.model import StellarModel
from heliaster.spectra.sources import Parcel

_USUAL_JOBS = 4
_WORTH_PROCESSES = 4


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


def _in_processes(model, parcels, jobs):
    import os
    from concurrent.futures import ThreadPoolExecutor

    from joblib import cpu_count
    from joblib.externals.loky import ProcessPoolExecutor

    jobs = jobs or min(cpu_count(), _USUAL_JOBS)
    with (
        threadpool_limits(1),
        (ThreadPoolExecutor if os.environ.get("THR") else ProcessPoolExecutor)(jobs) as pool,
    ):
        yield from _in_order(lambda parcel: pool.submit(measure_parcel, model, parcel), parcels, lambda: jobs)


def _on_cluster(model: StellarModel, parcels: Iterable[Parcel], scheduler: str) -> Iterator[pd.DataFrame]:
    with workers(scheduler) as client:
        # Scattered data dies with its worker, but the scheduler can run a task again.
        shared = client.submit(_unchanged, model, pure=False)
        threads = max(1, sum(client.nthreads().values()))
        yield from _in_order(
            lambda parcel: client.submit(measure_parcel, shared, parcel, pure=False), parcels, lambda: threads
        )


def _unchanged(model: StellarModel) -> StellarModel:
    return model


def _in_order(submit: Callable[[Parcel], Any], parcels: Iterable[Parcel], count) -> Iterator[pd.DataFrame]:
    under_way: deque[Any] = deque()
    for parcel in parcels:
        under_way.append(submit(parcel))
        if len(under_way) > 2 * count():
            yield under_way.popleft().result()
    while under_way:
        yield under_way.popleft().result()
