"""Time zones and TAI, as cells and headers name them."""

import re
import unicodedata
import zoneinfo
from functools import cache

import numpy as np
import pandas as pd

UTC, TAI = "UTC", "TAI"

_HOURS = {
    **{"UTC": 0, "UT": 0, "GMT": 0, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "MSK": 3},
    **{"北京时间": 8, "BJT": 8, "HKT": 8, "SGT": 8, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11},
    **{"BEIJING": 8, "CHINA": 8, "JAPAN": 9, "KOREA": 9},
    **{"EDT": -4, "EST": -5, "CDT": -5, "MDT": -6, "MST": -7, "PDT": -7, "PST": -8, "HST": -10},
}
# CST is China's and Chicago's, IST India's and Ireland's, and BST Britain's and Beijing's.
_UNCLEAR = ("CST", "IST", "BST", "LT", "LOCAL", "本地时间", "当地时间")
_OFFSET = "(?:UTC?|GMT) ?[-+\N{MINUS SIGN}_]?[0-9]{1,2}(?::?[0-5][0-9]|\\.[0-9]+)?"
_PLACE = "(?:Africa|America|Asia|Australia|Europe|Pacific|US)/[A-Za-z_]+"
_ZONE = "|".join([_OFFSET, _PLACE, TAI, *_HOURS, *_UNCLEAR])
_IN_HEADER = re.compile(rf"(?i)(?<![a-z])(?:{_ZONE})(?![a-z0-9])")
# In a header's brackets, more can only be a zone. Most of these are then refused as unclear.
_IN_BRACKETS = re.compile(
    r"[(\[] ?([-+]\d\d?:?\d\d|[ECMP]T|[A-Z]{1,2}[SD]T|WIB"
    r"|(?i:(?:eastern|central|mountain|pacific)[a-z ]*|[a-z ]+ (?:standard|daylight|summer) time)) ?[)\]]"
)
_CITY = re.compile(r"(?i)[(\[]([a-z ]{4,}?)(?: time)?[)\]]")
_SAYS_ZONE = re.compile(r"(?im)^.*(?:all times|times (?:are|in)\b|time ?zone|时区).*$")
_BARE_OFFSET = r"(:\d\d(?:\.\d+)?|T\d{4,6}) ?([-+]\d\d?(?::?\d\d)?)$"
# Browsers add the zone's name in brackets.
_AFTER_TIME = rf"(\d|[ap]m)[ _]*\(?({_ZONE}|Z)\)?(?: \([^0-9]*\))?$"


class UnclearZoneError(ValueError):
    """A zone's name does not give its offset. Holds the name."""


def header_zone(header: str) -> str:
    """Return the zone that a header such as "time (UTC+8)" names, or ""."""
    header = unicodedata.normalize("NFKC", header)
    if named := _IN_HEADER.findall(header) or _IN_BRACKETS.findall(header):
        return max(named, key=lambda zone: zone.upper() not in _UNCLEAR)
    return _cities().get(city[1].lower().replace(" ", "_"), "") if (city := _CITY.search(header)) else ""


def comment_zone(comments: str) -> str:
    """Return the zone that a line such as "All times are UTC+8" names, or ""."""
    zones = [zone for line in _SAYS_ZONE.findall(comments) for zone in _IN_HEADER.findall(line)]
    # "Converted from JST to UTC" is the usual case, and "Beijing time (UTC+8)" names one zone twice.
    return "" if any(_HOURS.get(zone.upper()) == 0 for zone in zones) else header_zone(" ".join(zones))


def is_zone(text: str) -> bool:
    return _IN_HEADER.fullmatch(text) is not None


def without_zone(header: str) -> str:
    return _IN_HEADER.sub("", header)


def split_zones(text: pd.Series) -> tuple[pd.Series, pd.Series]:
    """Return the cells without the zones that end them, and those zones, NaN where there is none."""
    if text.str.endswith("_TAI").all():
        return text.str.slice(stop=-4), pd.Series(TAI, text.index, "str")
    text = text.str.replace(_BARE_OFFSET, r"\1 UTC\2", regex=True)
    bare = text.str.replace(f"(?i){_AFTER_TIME}", r"\1", regex=True)
    return bare, text.where(bare != text).str.replace(f"(?i)^.*?{_AFTER_TIME}", r"\2", regex=True)


def from_zones(times: pd.Series, zones: pd.Series | str) -> pd.Series:
    """Convert zoneless `times` to UTC, each from its zone."""
    if isinstance(zones, str):
        return _from_zone(times, zones)
    for zone in zones.unique():
        times = times.mask(zones == zone, _from_zone(times, zone))
    return times


def tai_to_utc(times: pd.Series) -> pd.Series:
    """Convert zoneless TAI times from 1972 on to UTC. TAI is the clock of JSOC's T_REC, 34 to 37 s ahead."""
    import erfa

    leaps = erfa.leap_seconds.get()
    months = ((leaps["year"] - 1970) * 12 + leaps["month"] - 1).astype("datetime64[M]")
    leads = leaps["tai_utc"].astype("int64").astype("timedelta64[s]")
    in_force = np.searchsorted((months + leads).astype(times.dtype), times.to_numpy(), side="right") - 1
    return times - leads[in_force]


def _from_zone(times: pd.Series, zone: str) -> pd.Series:
    name = zone.upper()
    if name == TAI:
        return tai_to_utc(times)
    if name in _HOURS or name == "Z":
        return times - np.timedelta64(_HOURS.get(name, 0), "h")
    offset = re.fullmatch(r"(?:UTC?|GMT)? ?([-+\N{MINUS SIGN}_]?)(\d\d??)(?::?(\d\d)|(\.\d+))?", name)
    if offset and int(offset[2]) <= 14:
        minutes = int(offset[2]) * 60 + int(offset[3] or 0) + round(60 * float(offset[4] or 0))
        return times - np.timedelta64(minutes if offset[1] in "+_" else -minutes, "m")
    if "/" not in name:
        raise UnclearZoneError(zone)
    try:
        return times.dt.tz_localize(zone, ambiguous="NaT", nonexistent="NaT").dt.tz_convert(None)
    except (KeyError, ValueError) as error:
        raise UnclearZoneError(zone) from error


@cache
def _cities() -> dict[str, str]:
    places = (name for name in zoneinfo.available_timezones() if re.fullmatch(_PLACE, name))
    return {name.partition("/")[2].lower(): name for name in places if name != "America/Center"}
