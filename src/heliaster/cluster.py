"""Run Heliaster's long computations on a Dask cluster."""

from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from typing import Any

from heliaster.core.extras import require_extra
from heliaster.core.parallel import cluster_client
from heliaster.errors import InputError, ServiceError

_CONNECT_SECONDS = 10


@contextmanager
def workers(scheduler: str | None) -> Iterator[Any]:
    """Send the work inside a `with` block to a Dask cluster.

    The cluster then runs the folds of a flare comparison, the start dates of a sunspot hindcast and the batches
    of spectra. A cluster needs the optional packages of the `cluster` extra.

    Parameters
    ----------
    scheduler
        The address of the Dask scheduler, such as "tcp://127.0.0.1:8786". With None, the work runs on this machine.

    Yields
    ------
    distributed.Client or None
        The client that is connected to the cluster, or None if no address was given.

    Examples
    --------
    >>> with workers(None) as client:
    ...     client is None
    True
    """
    if scheduler is None:
        yield None
        return
    require_extra("cluster", "Running on a Dask cluster")
    from distributed import Client, KilledWorker

    try:
        client = Client(scheduler, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {scheduler}. Check the address, and that the scheduler is running."
        ) from error
    context_token = cluster_client.set(client)
    try:
        with client:
            yield client
    except (CancelledError, KilledWorker, OSError) as error:
        raise ServiceError(
            f"The Dask cluster at {scheduler} stopped working. Restart the cluster, and repeat the command."
        ) from error
    finally:
        cluster_client.reset(context_token)
