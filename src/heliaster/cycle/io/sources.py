"""The newest observations at hand: the user's files, the archives, the cache and the bundled record."""

from collections.abc import Callable
from dataclasses import replace

import pandas as pd

from heliaster.core.parallel import in_threads, together
from heliaster.cycle.io.bundled import FIRST_DAY, bundled_record, bundled_space_weather, with_bundled_months
from heliaster.cycle.io.space_weather import SpaceWeatherSource, joined, read_space_weather, whole_days
from heliaster.cycle.io.sunspots import SunspotSource, read_sunspots
from heliaster.cycle.record import Record
from heliaster.cycle.space_weather import DAY, SpaceWeather
from heliaster.errors import HeliasterError
from heliaster.services import Download, Session, cache, celestrak, silso, swpc


def today() -> pd.Timestamp:
    """Return the start of the present UTC day."""
    return pd.Timestamp(cache.now()).normalize()


def latest_record(session: Session) -> tuple[Record, str]:
    """Return the newest sunspot record, and why it may be out of date, or "". Never raises.

    >>> record, problem = latest_record(Session(offline=True))
    >>> problem
    'SILSO was not asked, because this run is offline.'
    """

    def attempt(archive: Callable[[Session], Download]) -> tuple[Record | None, str]:
        try:
            download = archive(session)
            return replace(read_sunspots(download.path), source=_name(download)), download.problem
        except HeliasterError as error:
            return None, str(error)

    # Side by side, so that silent archives cost one wait.
    replies = list(in_threads(attempt, [silso.monthly_means, swpc.cycle_indices], 2))
    bundled = bundled_record()
    # A current copy comes first, then a cached one. A reply that ends before the bundled months is no record.
    found = [(record, problem) for record, problem in replies if record and record.as_of >= bundled.start]
    found = [*sorted(found, key=lambda pair: bool(pair[1])), (bundled, replies[0][1])]
    newest, problem = found[0]
    for other, _ in found[1:]:
        newest = newest.joined(other)
    return newest, problem


def latest_space_weather(session: Session) -> tuple[SpaceWeather, str]:
    """Return the newest F10.7 and Ap, and why they may be out of date, or "". Never raises.

    >>> weather, problem = latest_space_weather(Session(offline=True))
    >>> float(weather.daily.loc["2024-05-11", "ap"])
    271.0
    """

    def days_of(download: Download) -> SpaceWeather:
        return whole_days(replace(read_space_weather(download.path), source=_name(download)))

    older = bundled_space_weather()
    try:
        download = celestrak.recent_days(session)
        recent = days_of(download)
        if (first := recent.observed.index[0]) > older.last_day + DAY:
            older = joined(days_of(celestrak.all_days(session, reaching=first)), older)
        return joined(recent, older), download.problem
    except HeliasterError as error:
        return older, str(error)


def known_days(space_weather: SpaceWeatherSource | None, offline: bool) -> tuple[SpaceWeather, str]:
    """Return every day up to the last of the user's file, or else of the archive, and a caveat or ""."""
    if space_weather is None:
        weather, problem = latest_space_weather(Session.quick(offline))
        return weather, _caveat({"F10.7 and Ap": problem}, offline)
    given = whole_days(read_space_weather(space_weather))
    return joined(given, bundled_space_weather().until(max(given.last_day, FIRST_DAY))), ""


def known_months(
    sunspots: SunspotSource | None,
    space_weather: SpaceWeatherSource | None,
    offline: bool,
    last: pd.Period | None = None,
) -> tuple[Record, SpaceWeather, str]:
    """Return the sunspot record to the last whole month of either input, the days until then, and a caveat or "".

    The bundled record fills in the past, but never moves the present past the end of the user's sunspot file.
    Months after `last` are not added to the record.
    """
    record, given, problems = _inputs(sunspots, space_weather, Session.quick(offline))
    weather, present = bundled_space_weather(), record.as_of.end_time
    if given is not None:
        weather = given if given is weather else joined(given, weather)
        record = _with_later_months(
            record, weather.until(given.last_day).monthly["ssn"].loc[:last], given.source
        )
        present = max(present, min(given.last_day, (record.as_of + 1).end_time))
    elif present > weather.last_day:
        weather, _ = latest_space_weather(Session(offline=True))
    # The days of an unfinished month stay.
    if weather.last_day + DAY >= (record.as_of + 2).start_time:
        weather = weather.until(present)
    return with_bundled_months(record), weather, _caveat(problems, offline)


def _inputs(
    sunspots: SunspotSource | None, space_weather: SpaceWeatherSource | None, session: Session
) -> tuple[Record, SpaceWeather | None, dict[str, str]]:
    """Read the files, and with no sunspot file ask the archives for what is not given."""
    given = None if space_weather is None else whole_days(read_space_weather(space_weather))
    if sunspots is not None:
        record = read_sunspots(sunspots)
        return record, given or (record.space_weather and whole_days(record.space_weather)), {}
    (record, old_record), (weather, old_weather) = together(
        lambda: latest_record(session), lambda: (given, "") if given else latest_space_weather(session)
    )
    return record, weather, {"sunspot numbers": old_record, "F10.7 and Ap": old_weather}


def _with_later_months(record: Record, numbers: pd.Series, source: str) -> Record:
    later = numbers.loc[record.as_of + 1 :]
    later = later[later.notna().cummin()]
    return record.joined(Record.from_monthly(later, source)) if len(later) else record


def _name(download: Download) -> str:
    return f"{download.archive}, fetched {download.fetched:%Y-%m-%d}"


def _caveat(problems: dict[str, str], offline: bool) -> str:
    return " ".join(
        f"Using older {subject}. {problem}"
        for subject, problem in problems.items()
        if problem and not offline
    )
