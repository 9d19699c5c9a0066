"""Find the time zone that a cell or a header declares, and convert times from that zone, or from TAI, to UTC."""

import re
import unicodedata
import zoneinfo
from functools import cache

import numpy as np
import pandas as pd

UTC, TAI = "UTC", "TAI"

_HOURS_AHEAD = {
    **{"UTC": 0, "UT": 0, "GMT": 0, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "MSK": 3},
    **{"北京时间": 8, "BJT": 8, "HKT": 8, "SGT": 8, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11},
    **{"EDT": -4, "EST": -5, "CDT": -5, "MDT": -6, "MST": -7, "PDT": -7, "PST": -8, "HST": -10},
}
# CST is China's and Chicago's, IST India's and Ireland's, and BST Britain's and Beijing's.
_AMBIGUOUS_ABBREVIATIONS = (
    "CST|IST|BST|LT|LST|ET|CT|MT|PT|AST|AK[SD]T|NZ[SD]T|AWST|ACST|SAST|BRT|WIB|MES?Z|本地时间|当地时间"
)
_OFFSET = "(?:UTC?|GMT) ?(?:[-+\N{MINUS SIGN}] ?|_)?[0-9]{1,2}(?::?[0-5][0-9]|\\.[0-9]+)?"
_PLACE = "(?:Africa|America|Asia|Atlantic|Australia|Europe|Pacific|US)/[A-Za-z_/]+"
_ZONE = "|".join([_OFFSET, _PLACE, TAI, *_HOURS_AHEAD, _AMBIGUOUS_ABBREVIATIONS])

# In lower case, "est" is more often short for "estimated".
_ZONE_IN_HEADER = re.compile(
    rf"""(?ix)
    [^(\[]* [(\[] \ ? (?!(?-i:[Ee]st)) (?P<bracketed> (?-x:{_ZONE}) | [-+]\d\d?:?\d\d ) \ ? [)\]]   # time (UTC+8)
    | (?:[^(\[]*?[ _])?? (?!est) (?P<last> (?-x:{_ZONE}) )                                     # start_utc
    | (?!est) (?P<first> (?-x:{_ZONE}) ) [ _] [^(\[]*                                          # JST start
    """
)
_ZONE_IN_PROSE = re.compile(
    rf"""(?x)
    (?<![A-Za-z]) (?!EST\.\)) (?-x:{_ZONE}) (?![A-Za-z0-9])
    | (?i: \b(?:jst|kst|bjt|cest|cet|edt|pdt|pst)\b | \b(?-x:{_OFFSET}) )   # in lower case, these are no words
    | (?i: (?<=[(_]) est \b(?!\.) )                                         # (est), but not (est.)
    | (?i: (?:time[ _]?zone|时区) (?!.*(?:UT|GMT)) .{{0,20}} )
    | (?i: times?\b .{{0,12}} (?: \blocal\b | [ ][-+]\d\d?(?::\d\d|[ ]?h) ) )  # times are local, times +09:00
    | (?i: (?P<place> [a-z]+ ) (?=[ _]time) )                               # Tokyo time
    """
)
_OFFSET_AFTER_CLOCK = r"(:\d\d(?:\.\d+)?|T\d{4,6}) ?([-+]\d\d?(?::?\d\d)?)$"
# Browsers add the zone's name in brackets.
_ZONE_AFTER_TIME = rf"(\d|[ap]m)[ _]*\(?({_ZONE}|Z)\)?(?: \([^0-9]*\))?$"
_ZONE_ADJECTIVES = (
    "local standard daylight summer eastern central mountain pacific "
    "beijing china chinese japan japanese korea korean india indian hawaii hawaiian"
)


class UnclearZoneError(ValueError):
    """A time zone's name is unknown or ambiguous, as CST is. The exception's text is that name."""


def header_zone(header: str) -> str:
    """Return the time zone that a column's header declares, or "" if it declares none.

    The zone must stand alone in brackets, as in "time (UTC+8)", or be the first or last word, as in "start_utc".
    """
    found = _ZONE_IN_HEADER.fullmatch(unicodedata.normalize("NFKC", header).strip())
    return (found["bracketed"] or found["last"] or found["first"]) if found else ""


def without_zone(name: str) -> str:
    """Return a column's name without the time zone that it declares."""
    return name.replace(header_zone(name), "")


def mentioned_zone(prose: str) -> str:
    """Return the first words in a title or comment that may refer to a time zone other than UTC, or else "".

    Free text cannot prove which zone the times are in. These words are only quoted, to ask the user for the zone.
    """
    for mention in _ZONE_IN_PROSE.finditer(unicodedata.normalize("NFKC", prose)):
        if mention["place"]:
            if mention["place"].lower() in _zone_words():
                return f"{mention['place']} time"
        elif not re.fullmatch(r"(?i)(UTC?|GMT)[-+ 0:]*", mention[0]):
            return mention[0]
    return ""


def doubtful_zone(header: str) -> str:
    """Return the words in a header that look like a time zone but are not a known one, such as "Tokyo" or "+9h"."""
    bracketed = re.search(r"[(\[] *(.*?) *[)\]]", header)
    words = bracketed[1] if bracketed else ""
    looks_like_a_zone = re.fullmatch(r"[A-Z]{1,3}T|[-+] ?\d.*", words) or words.lower() in _zone_words()
    return words if looks_like_a_zone else mentioned_zone(header)


def split_zones(text: pd.Series) -> tuple[pd.Series, pd.Series]:
    """Split the time zone off the end of each cell. Return the remaining text, and the zones, with NaN for none."""
    for ending, zone in (("_TAI", TAI), ("Z", UTC)):  # what archives write, and quick to remove
        if text.str.endswith(ending).all():
            return text.str.slice(stop=-len(ending)), pd.Series(zone, text.index, "str")
    text = text.str.replace(_OFFSET_AFTER_CLOCK, r"\1 UTC\2", regex=True)
    bare = text.str.replace(f"(?i){_ZONE_AFTER_TIME}", r"\1", regex=True)
    with_zone = text.where(bare != text)
    zones = with_zone.str.replace(f"(?i)^.*?{_ZONE_AFTER_TIME}", r"\2", regex=True)
    return bare, zones


def from_zones(times: pd.Series, zones: pd.Series | str) -> pd.Series:
    """Convert `times`, which carry no zone, to UTC. `zones` is one zone, or one for each time."""
    if isinstance(zones, str):
        return _from_zone(times, zones)
    for zone in zones.dropna().unique():
        times = times.mask(zones == zone, _from_zone(times, zone))
    return times


def tai_to_utc(times: pd.Series) -> pd.Series:
    """Convert times from International Atomic Time (TAI) to UTC, for dates from 1972 on.

    JSOC gives T_REC in TAI, which has been 34 to 37 s ahead of UTC during the SDO mission.
    """
    import erfa

    leap_seconds = erfa.leap_seconds.get()
    months_since_1970 = (leap_seconds["year"] - 1970) * 12 + leap_seconds["month"] - 1
    tai_minus_utc = leap_seconds["tai_utc"].astype("int64").astype("timedelta64[s]")
    changes_in_tai = (months_since_1970.astype("datetime64[M]") + tai_minus_utc).astype(times.dtype)
    latest_change = np.searchsorted(changes_in_tai, times.to_numpy(), side="right") - 1
    return times - tai_minus_utc[latest_change]


def _from_zone(times: pd.Series, zone: str) -> pd.Series:
    """Convert times to UTC from one zone: TAI, an abbreviation, an offset or a name such as Asia/Tokyo.

    A time in the hour that a change of summer time skips or repeats becomes NaT.
    """
    name = zone.upper()
    if name == TAI:
        return tai_to_utc(times)
    if name in _HOURS_AHEAD or name == "Z":
        return times - np.timedelta64(_HOURS_AHEAD.get(name, 0), "h")
    offset = re.fullmatch(r"(?:UTC?|GMT)? ?([-+\N{MINUS SIGN}_]?) ?(\d\d??)(?::?(\d\d)|(\.\d+))?", name)
    if offset and int(offset[2]) <= 14:
        sign, hours, minutes, fraction = offset.groups()
        minutes_ahead = int(hours) * 60 + int(minutes or 0) + round(60 * float(fraction or 0))
        return times - np.timedelta64(minutes_ahead if sign in "+_" else -minutes_ahead, "m")
    if "/" not in name:
        raise UnclearZoneError(zone)
    try:
        return times.dt.tz_localize(zone, ambiguous="NaT", nonexistent="NaT").dt.tz_convert(None)
    except (KeyError, ValueError) as error:
        raise UnclearZoneError(zone) from error


@cache
def _zone_words() -> set[str]:
    """Return the words that name a zone when "time" follows them, such as "tokyo" and "local"."""
    cities = {re.split("[/_]", name)[-1].lower() for name in zoneinfo.available_timezones() if "/" in name}
    return (cities - {"utc", "gmt", "universal", "greenwich", "zulu"}) | set(_ZONE_ADJECTIVES.split())
