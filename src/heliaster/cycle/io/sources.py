"""The newest record that can be had: from an archive, from the cache, or else the bundled one."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from heliaster.core.parallel import in_threads
from heliaster.cycle.io.bundled import bundled_record, bundled_space_weather
from heliaster.cycle.io.space_weather import read_space_weather
from heliaster.cycle.io.sunspots import read_sunspots
from heliaster.cycle.record import Record, SpaceWeather
from heliaster.errors import HeliasterError
from heliaster.services import Download, Session, celestrak, silso, swpc

Data = TypeVar("Data", Record, SpaceWeather)


def latest_record(session: Session) -> tuple[Record, str]:
    """Return the newest sunspot record, and why it may be out of date, or "". Never raises."""
    return _newest(session, [silso.monthly_means, swpc.cycle_indices], read_sunspots, bundled_record())


def latest_space_weather(session: Session) -> tuple[SpaceWeather, str]:
    """Return the newest F10.7 and Ap, and why they may be out of date, or "". Never raises."""
    return _newest(session, [celestrak.space_weather], read_space_weather, bundled_space_weather())


def _newest(
    session: Session,
    archives: Sequence[Callable[[Session], Download]],
    read: Callable[[Path], Data],
    bundled: Data,
) -> tuple[Data, str]:
    def attempt(archive: Callable[[Session], Download]) -> tuple[Data, str]:
        try:
            download = archive(session)
            source = f"{download.archive}, fetched {download.fetched:%Y-%m-%d}"
            return replace(read(download.path), source=source), download.problem
        except HeliasterError as error:
            return bundled, str(error)

    # Side by side, so that silent archives cost one wait.
    found = list(in_threads(attempt, archives, len(archives)))
    found.append((bundled, found[0][1]))
    return max(found, key=lambda pair: (pair[0] is not bundled and not pair[1], pair[0].monthly.index[-1]))
