"""Send joblib's work to a Dask cluster."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from heliaster.errors import InputError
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
    from distributed import Client

    try:
        client = Client(scheduler, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {scheduler}. Check the address.") from error
    with client, joblib.parallel_config(backend="dask", n_jobs=-1):
        yield client
