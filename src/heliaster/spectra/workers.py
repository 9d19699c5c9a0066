"""Measure parcels here, in local processes or on a Dask cluster, and hand them back in order."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, islice

import pandas as pd
from threadpoolctl import threadpool_limits

from heliaster.cluster import workers
from heliaster.core.parallel import spread, usual_jobs
from heliaster.errors import InputError
from heliaster.spectra.model import StellarModel
from heliaster.spectra.sources import Parcel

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
    jobs = 1 if len(first) < _WORTH_PROCESSES else jobs or usual_jobs()
    with workers(scheduler):
        yield from spread(partial(measure_parcel, model), parcels, jobs)
