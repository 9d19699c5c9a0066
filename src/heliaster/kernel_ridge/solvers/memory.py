"""The memory that the solvers allow themselves."""

from functools import cache

import psutil

from heliaster.errors import InputError
from heliaster.kernel_ridge.solvers.triangle import PANEL_WIDTH


def bytes_allowed(memory_limit: float | None) -> float:
    """Return the limit in bytes. The default follows the machine, not its load, so that results repeat."""
    if memory_limit is None:
        return _machine_bytes() / 2
    if isinstance(memory_limit, str) or not memory_limit >= 1e6:
        raise InputError(f"memory_limit is in bytes, 1e6 or more, such as 4e9; not {memory_limit!r}")
    return memory_limit


def has_room(n_rows: int, triangles: float, limit: float) -> bool:
    """Tell whether so many float64 triangles of the kernel, of 4 n^2 bytes each, fit in `limit`."""
    return triangles * _triangle_bytes(n_rows) <= limit


def require_room(n_rows: int, triangles: float, limit: float, remedy: str) -> None:
    if not has_room(n_rows, triangles, limit):
        needed = triangles * _triangle_bytes(n_rows)
        raise InputError(
            f"The kernel matrices of {n_rows:,} rows need {needed / 1e6:,.0f} MB, "
            f"over the limit of {limit / 1e6:,.0f} MB. {remedy}"
        )


def _triangle_bytes(n_rows: int) -> int:
    return 4 * n_rows * (n_rows + min(n_rows, PANEL_WIDTH))


@cache
def _machine_bytes() -> int:
    return psutil.virtual_memory().total
