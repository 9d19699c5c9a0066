"""Send joblib's work to a Dask cluster."""

from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import partial
from typing import Any

from heliaster.errors import InputError, ServiceError
from heliaster.extras import require_extra

_CONNECT_SECONDS = 10


@contextmanager
def workers(scheduler: str | None) -> Iterator[Any]:
    """Run every `joblib.Parallel` of the block on the Dask cluster at `scheduler`, and yield its client.

    With no address, nothing changes and None is yielded.
    """
    if scheduler is None:
        yield None
        return
    require_extra("cluster", "--scheduler")
    import joblib
    from distributed import Client, KilledWorker

    try:
        client = Client(scheduler, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {scheduler}. Check the address.") from error
    try:
        with client, joblib.parallel_config(backend="dask", n_jobs=-1):
            yield client
    except (CancelledError, KilledWorker, OSError) as error:
        raise ServiceError(
            f"The Dask cluster at {scheduler} stopped working. Restart it, and repeat the command."
        ) from error


def task(function: Callable[..., Any], *arguments: Any) -> Any:
    """Return a job for `joblib.Parallel` that a cluster can run again when its worker dies.

    Arrays that are passed to `joblib.delayed` are scattered, and scattered data is lost with its worker.
    """
    from joblib import delayed

    return delayed(partial(function, *arguments))()
