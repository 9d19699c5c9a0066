"""Send Heliaster's long work to a Dask cluster."""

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
    """Run the block's folds, origins and spectra on the Dask cluster at `scheduler`, and yield its client.

    With no address, the work stays here.

    >>> with workers(None) as client:
    ...     client is None
    True
    """
    if scheduler is None:
        yield None
        return
    require_extra("cluster", "A Dask cluster")
    from distributed import Client, KilledWorker

    try:
        client = Client(scheduler, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {scheduler}. Check the address.") from error
    earlier = cluster_client.set(client)
    try:
        with client:
            yield client
    except (CancelledError, KilledWorker, OSError) as error:
        raise ServiceError(
            f"The Dask cluster at {scheduler} stopped working. Restart it, and repeat the command."
        ) from error
    finally:
        cluster_client.reset(earlier)
