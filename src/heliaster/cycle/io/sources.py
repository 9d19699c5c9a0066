"""Assemble the observed record from the user's files, the online archives, the cache and the bundled record."""

from collections.abc import Callable
from dataclasses import replace

import pandas as pd

from heliaster.core.parallel import in_threads, together
from heliaster.cycle.io.bundled import FIRST_DAY, bundled_record, bundled_space_weather
from heliaster.cycle.io.space_weather import SpaceWeatherSource, joined, read_space_weather, whole_days
from heliaster.cycle.io.sunspots import SunspotSource, read_sunspots
from heliaster.cycle.record import Record, last_whole_month
from heliaster.cycle.space_weather import DAY, SpaceWeather
from heliaster.errors import HeliasterError, InputError, warn
from heliaster.services import Download, Session, cache, celestrak, silso, swpc
from heliaster.tables import Choices

HOW_TO_GET_AP = "For newer Ap, give CelesTrak's SW-Last5Years.txt as `space_weather=`."

_MIN_INDEX_YEARS = 22
TOO_FEW_INDICES = (
    f"To be forecast beyond 45 days, F10.7 and Ap need {_MIN_INDEX_YEARS} years of observations, and their "
    "record begins in 1957. Forecast from 1979-10 or later."
)

_MIN_MONTHS_TO_JOIN = 3  # a lone date or two could be days as well as months


def today() -> pd.Timestamp:
    """Return the start of the present UTC day."""
    return pd.Timestamp(cache.now()).normalize()


def latest_record(session: Session) -> tuple[Record, str]:
    """Get the newest available monthly sunspot numbers, from SILSO, SWPC, the cache or the bundled record.

    A failed download raises no error, because older data are then used.

    Parameters
    ----------
    session
        The session that makes the downloads. `Session(offline=True)` makes none.

    Returns
    -------
    record : Record
        The sunspot numbers.
    problem : str
        A sentence that says why the record may be out of date, or "" if the download succeeded.

    Examples
    --------
    >>> record, problem = latest_record(Session(offline=True))
    >>> problem
    'SILSO was not asked, because this run is offline.'
    """

    def attempt(archive: Callable[[Session], Download]) -> tuple[Record | None, str]:
        try:
            download = archive(session)
            return replace(read_sunspots(download.path), source=_source_name(download)), download.problem
        except HeliasterError as error:
            return None, str(error)

    # Both archives are asked at once, so that two timeouts take no longer than one.
    replies = list(in_threads(attempt, [silso.monthly_means, swpc.cycle_indices], 2))
    bundled = bundled_record()
    # A fresh download is preferred to a cached one. A reply that ends before the bundled record begins is ignored.
    found = [(record, problem) for record, problem in replies if record and record.as_of >= bundled.start]
    found = [*sorted(found, key=lambda pair: bool(pair[1])), (bundled, replies[0][1])]
    newest, problem = found[0]
    for other, _ in found[1:]:
        newest = newest.joined(other)
    return newest, problem


def latest_space_weather(session: Session) -> tuple[SpaceWeather, str]:
    """Get the newest available daily F10.7 and Ap, from CelesTrak, the cache or the bundled record.

    A failed download raises no error, because older data are then used.

    Parameters
    ----------
    session
        The session that makes the downloads. `Session(offline=True)` makes none.

    Returns
    -------
    weather : SpaceWeather
        The daily record from 1957 on.
    problem : str
        A sentence that says why the record may be out of date, or "" if the download succeeded.

    Examples
    --------
    >>> weather, problem = latest_space_weather(Session(offline=True))
    >>> float(weather.daily.loc["2024-05-11", "ap"])
    271.0
    """

    def days_of(download: Download) -> SpaceWeather:
        return whole_days(replace(read_space_weather(download.path), source=_source_name(download))).until(
            today()
        )

    older = bundled_space_weather()
    try:
        download = celestrak.recent_days(session)
        recent = days_of(download)
        if (first := recent.observed.index[0]) > older.last_day + DAY:
            older = joined(days_of(celestrak.all_days(session, reaching=first)), older)
        return joined(recent, older), download.problem
    except HeliasterError as error:
        return older, str(error)


def known_days(
    space_weather: SpaceWeatherSource | None,
    offline: bool,
    last_day: pd.Timestamp | None = None,
    choices: Choices | None = None,
) -> tuple[SpaceWeather, str]:
    """Return the daily record for a daily forecast or ensemble, and a warning about failed downloads, or "".

    The record runs from 1957 to the end of the user's file, or without a file to the end of CelesTrak's record.
    `last_day` is the caller's last origin. Later days are kept, so that a hindcast can be scored against them.
    """
    if space_weather is None:
        weather, problem = latest_space_weather(Session.quick(offline))
        return weather, _caveat({"F10.7 and Ap": problem}, offline)
    given = _past_days(read_space_weather(space_weather, choices), last_day)
    return joined(given, _days_before(given).until(max(given.last_day, FIRST_DAY))), ""


def known_months(
    sunspots: SunspotSource | None,
    space_weather: SpaceWeatherSource | None,
    offline: bool,
    last_day: pd.Timestamp | None = None,
    choices: Choices | None = None,
) -> tuple[Record, SpaceWeather, str]:
    """Return the sunspot record and daily record for a monthly forecast, and a warning about failed downloads, or "".

    The sunspot record runs to the last whole month of either input. The bundled record supplies earlier months,
    but no whole month after the end of the user's files. No day after `last_day` is returned or added to the
    sunspot record.
    """
    record, given, problems = _inputs(sunspots, space_weather, Session.quick(offline), last_day, choices)
    present = record.as_of.end_time.normalize()
    if given is None:
        weather = _days_reaching(present)
    else:
        older = _days_before(given)
        weather = given if given is older else joined(given, older)
        present = max(present, given.last_day)
    # The known days of an unfinished month count too.
    newest_day = weather.last_day if last_day is None else last_day
    if last_whole_month(newest_day) <= last_whole_month(present):
        present = newest_day
    weather = weather.until(present)
    record = _with_other_months(record, weather)
    if weather.has_ap and weather.last_ap_day < weather.last_day:
        warn(
            f"Ap is known only to {weather.last_ap_day.date()}, so F10.7 and Ap are both forecast from that day. "
            f"{HOW_TO_GET_AP}"
        )
        weather = weather.until(weather.last_ap_day)
    return record, weather, _caveat(problems, offline)


def has_indices(weather: SpaceWeather) -> bool:
    """Tell whether F10.7 and Ap have been observed for long enough to forecast them by month."""
    return len(weather.observed) >= 365 * _MIN_INDEX_YEARS


def require_indices(weather: SpaceWeather) -> None:
    """Raise `InputError` if the record of F10.7 and Ap has under the 22 years that a monthly forecast needs."""
    if not has_indices(weather):
        raise InputError(TOO_FEW_INDICES)


def _past_days(weather: SpaceWeather, last_day: pd.Timestamp | None) -> SpaceWeather:
    """Return a user's daily record without its incomplete last days, and without any day after today."""
    weather = whole_days(weather)
    _refuse_future(weather.source, weather.last_day, last_day)
    return weather.until(today())


def _past_months(record: Record, last_day: pd.Timestamp | None) -> Record:
    """Return the months of a user's file that have ended."""
    _refuse_future(record.source, record.as_of.start_time, last_day)
    unfinished_month = today().to_period("M")
    return record if record.as_of < unfinished_month else record.until(unfinished_month - 1)


def _refuse_future(source: str, newest_day: pd.Timestamp, last_day: pd.Timestamp | None) -> None:
    """Raise `InputError` for a file with future dates, unless the user gave a `last_day` that is not in the future.

    Such a file contains predictions, and nothing in it shows where the observations end.
    """
    if newest_day > today() and (last_day is None or last_day > today()):
        raise InputError(
            f"{source}: the file has values for {newest_day.date()}, which is in the future, so it must contain "
            "predictions. Remove the predicted rows, or name the last observed day with `as_of=` "
            "(in a hindcast, with `end=`)."
        )


def _inputs(
    sunspots: SunspotSource | None,
    space_weather: SpaceWeatherSource | None,
    session: Session,
    last_day: pd.Timestamp | None,
    choices: Choices | None,
) -> tuple[Record, SpaceWeather | None, dict[str, str]]:
    """Return the sunspot record, the daily record or None, and the reasons for any failed downloads.

    The archives are asked only if there is no sunspot file, and then only for what the user did not give.
    """
    given = (
        None if space_weather is None else _past_days(read_space_weather(space_weather, choices), last_day)
    )
    if sunspots is not None:
        record = read_sunspots(sunspots, choices)
        if given is None and record.space_weather is not None:
            given = _past_days(record.space_weather, last_day)
        return _past_months(record, last_day), given, {}
    (record, record_problem), (weather, weather_problem) = together(
        lambda: latest_record(session), lambda: (given, "") if given else latest_space_weather(session)
    )
    return record, weather, {"sunspot numbers": record_problem, "F10.7 and Ap": weather_problem}


def _days_before(given: SpaceWeather) -> SpaceWeather:
    """Return the bundled and cached days that reach the start of `given`, or its end if it has no Ap of its own."""
    return _days_reaching(given.observed.index[0] - DAY if given.has_ap else given.last_day)


def _days_reaching(day: pd.Timestamp) -> SpaceWeather:
    """Return the bundled days, with the cached ones if the bundled end before `day`."""
    bundled = bundled_space_weather()
    return bundled if day <= bundled.last_day else latest_space_weather(Session(offline=True))[0]


def _with_other_months(record: Record, weather: SpaceWeather) -> Record:
    """Extend the sunspot record by the whole months that only `weather` has, estimating from F10.7 where needed."""
    if len(record.monthly) < _MIN_MONTHS_TO_JOIN or weather.monthly.empty:
        return record
    source, end = weather.source, weather.monthly.index[-1].end_time
    uncounted = weather.observed["ssn"].loc[(record.as_of + 1).start_time : end].isna()
    if uncounted.any():
        source += f" (estimated from F10.7 on {uncounted.sum()} days)"
        warn(
            f"The sunspot numbers of {uncounted.sum()} days from {uncounted.idxmax().date()} on are estimated from "
            "F10.7. To use observed numbers, give a newer file as `sunspots=`."
        )
        weather = replace(weather, observed=weather.filled())
    return record.joined(Record.from_monthly(weather.monthly["ssn"], source))


def _source_name(download: Download) -> str:
    return f"{download.archive}, fetched {download.fetched:%Y-%m-%d}"


def _caveat(problems: dict[str, str], offline: bool) -> str:
    """Return a warning for each kind of data whose download failed, or "" if the user asked for no downloads."""
    if offline:
        return ""
    warnings = [f"Using older {subject}. {problem}" for subject, problem in problems.items() if problem]
    return " ".join(warnings)
