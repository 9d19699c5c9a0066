"""The newest observations at hand: the user's files, the archives, the cache and the bundled record."""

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

FOR_AP = "For the days since, give CelesTrak's SW-Last5Years.txt as `space_weather=`."

_FEWEST_INDEX_YEARS = 22
TOO_FEW_INDICES = (
    f"Beyond 45 days, F10.7 and Ap need {_FEWEST_INDEX_YEARS} years of observations, and theirs begin in 1957. "
    "Forecast from 1979-10 or later."
)

_FEWEST_MONTHS_TO_JOIN = 3  # a lone date or two could be days as well as months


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
        return whole_days(replace(read_space_weather(download.path), source=_name(download))).until(today())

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
    """Return every day up to the last of the user's file, or else of the archive, and a caveat or "".

    `last_day` is the last that the caller will forecast from. Later days stay, as the outcomes of a hindcast.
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
    """Return the sunspot record to the last whole month of either input, the days until then, and a caveat or "".

    The bundled record fills in the past, but adds no whole month after the end of the user's files.
    No day after `last_day` is returned, or added to the record.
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
            f"Ap is known only to {weather.last_ap_day.date()}, so F10.7 and Ap are forecast from then. {FOR_AP}"
        )
        weather = weather.until(weather.last_ap_day)
    return record, weather, _caveat(problems, offline)


def has_indices(weather: SpaceWeather) -> bool:
    """Tell whether F10.7 and Ap have been observed for long enough to forecast them by month."""
    return len(weather.observed) >= 365 * _FEWEST_INDEX_YEARS


def require_indices(weather: SpaceWeather) -> None:
    """Refuse a record of F10.7 and Ap that is too short to forecast them by month."""
    if not has_indices(weather):
        raise InputError(TOO_FEW_INDICES)


def _past_days(weather: SpaceWeather, last_day: pd.Timestamp | None) -> SpaceWeather:
    """Return the whole days of a user's file, up to today."""
    weather = whole_days(weather)
    _refuse_future(weather.source, weather.last_day, last_day)
    return weather.until(today())


def _past_months(record: Record, last_day: pd.Timestamp | None) -> Record:
    """Return the months of a user's file that have ended."""
    _refuse_future(record.source, record.as_of.start_time, last_day)
    unfinished_month = today().to_period("M")
    return record if record.as_of < unfinished_month else record.until(unfinished_month - 1)


def _refuse_future(source: str, newest_day: pd.Timestamp, last_day: pd.Timestamp | None) -> None:
    """Refuse to forecast from the end of a file that runs on into predictions, since their start is unknown."""
    if newest_day > today() and (last_day is None or last_day > today()):
        raise InputError(
            f"{source}: has values for {newest_day.date()}, which is in the future, so they are not observations. "
            "Remove the predicted rows, or name the last observed day with `as_of=`, or in a hindcast with `end=`."
        )


def _inputs(
    sunspots: SunspotSource | None,
    space_weather: SpaceWeatherSource | None,
    session: Session,
    last_day: pd.Timestamp | None,
    choices: Choices | None,
) -> tuple[Record, SpaceWeather | None, dict[str, str]]:
    """Read the files, and with no sunspot file ask the archives for what is not given."""
    given = (
        None if space_weather is None else _past_days(read_space_weather(space_weather, choices), last_day)
    )
    if sunspots is not None:
        record = read_sunspots(sunspots, choices)
        if given is None and record.space_weather is not None:
            given = _past_days(record.space_weather, last_day)
        return _past_months(record, last_day), given, {}
    (record, old_record), (weather, old_weather) = together(
        lambda: latest_record(session), lambda: (given, "") if given else latest_space_weather(session)
    )
    return record, weather, {"sunspot numbers": old_record, "F10.7 and Ap": old_weather}


def _days_before(given: SpaceWeather) -> SpaceWeather:
    """Return the known days that lead up to `given`, and that have its Ap if it has none."""
    return _days_reaching(given.observed.index[0] - DAY if given.has_ap else given.last_day)


def _days_reaching(day: pd.Timestamp) -> SpaceWeather:
    """Return the bundled days, with the cached ones if the bundled end before `day`."""
    bundled = bundled_space_weather()
    return bundled if day <= bundled.last_day else latest_space_weather(Session(offline=True))[0]


def _with_other_months(record: Record, weather: SpaceWeather) -> Record:
    """Add the whole months that only `weather` has. Where it has no sunspot numbers, F10.7 stands in."""
    if len(record.monthly) < _FEWEST_MONTHS_TO_JOIN or weather.monthly.empty:
        return record
    source, end = weather.source, weather.monthly.index[-1].end_time
    uncounted = weather.observed["ssn"].loc[(record.as_of + 1).start_time : end].isna()
    if uncounted.any():
        source += f" (estimated from F10.7 on {uncounted.sum()} days)"
        warn(
            f"The sunspot numbers of {uncounted.sum()} days from {uncounted.idxmax().date()} on are estimated from "
            "F10.7. For the counted ones, give newer `sunspots=`."
        )
        weather = replace(weather, observed=weather.filled())
    return record.joined(Record.from_monthly(weather.monthly["ssn"], source))


def _name(download: Download) -> str:
    return f"{download.archive}, fetched {download.fetched:%Y-%m-%d}"


def _caveat(problems: dict[str, str], offline: bool) -> str:
    return " ".join(
        f"Using older {subject}. {problem}"
        for subject, problem in problems.items()
        if problem and not offline
    )
