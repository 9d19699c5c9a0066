"""Time zones and TAI: where a cell or a header declares one, and the conversion to UTC."""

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
_UNCLEAR = "CST|IST|BST|LT|LST|ET|CT|MT|PT|AST|AK[SD]T|NZ[SD]T|AWST|ACST|SAST|BRT|WIB|MES?Z|本地时间|当地时间"
_OFFSET = "(?:UTC?|GMT) ?(?:[-+\N{MINUS SIGN}] ?|_)?[0-9]{1,2}(?::?[0-5][0-9]|\\.[0-9]+)?"
_PLACE = "(?:Africa|America|Asia|Atlantic|Australia|Europe|Pacific|US)/[A-Za-z_/]+"
_ZONE = "|".join([_OFFSET, _PLACE, TAI, *_HOURS_AHEAD, _UNCLEAR])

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
_KINDS_OF_TIME = (
    "local standard daylight summer eastern central mountain pacific "
    "beijing china chinese japan japanese korea korean india indian hawaii hawaiian"
)


class UnclearZoneError(ValueError):
    """A zone's name does not give its offset. The exception holds the name."""


def header_zone(header: str) -> str:
    """Return the zone that is a header's whole unit, or its first or last word, as in "time (UTC+8)", or else ""."""
    found = _ZONE_IN_HEADER.fullmatch(unicodedata.normalize("NFKC", header).strip())
    return (found["bracketed"] or found["last"] or found["first"]) if found else ""


def without_zone(name: str) -> str:
    """Leave out the zone that is the first or last word of a name."""
    return name.replace(header_zone(name), "")


def mentioned_zone(prose: str) -> str:
    """Return the first words of `prose` that might speak of a zone other than UTC, or else "".

    Prose cannot tell which zone the times are in, so these words only serve to ask the user.
    """
    for mention in _ZONE_IN_PROSE.finditer(unicodedata.normalize("NFKC", prose)):
        if mention["place"]:
            if mention["place"].lower() in _places():
                return f"{mention['place']} time"
        elif not re.fullmatch(r"(?i)(UTC?|GMT)[-+ 0:]*", mention[0]):
            return mention[0]
    return ""


def doubtful_zone(header: str) -> str:
    """Return what may name a zone in a header that declares none, such as "Tokyo", "HAST" or "+9h" in brackets."""
    bracketed = re.search(r"[(\[] *(.*?) *[)\]]", header)
    words = bracketed[1] if bracketed else ""
    looks_like_a_zone = re.fullmatch(r"[A-Z]{1,3}T|[-+] ?\d.*", words) or words.lower() in _places()
    return words if looks_like_a_zone else mentioned_zone(header)


def split_zones(text: pd.Series) -> tuple[pd.Series, pd.Series]:
    """Return the cells without the zones that end them, and those zones, NaN where a cell names none."""
    for ending, zone in (("_TAI", TAI), ("Z", UTC)):  # what archives write, and quick to remove
        if text.str.endswith(ending).all():
            return text.str.slice(stop=-len(ending)), pd.Series(zone, text.index, "str")
    text = text.str.replace(_OFFSET_AFTER_CLOCK, r"\1 UTC\2", regex=True)
    bare = text.str.replace(f"(?i){_ZONE_AFTER_TIME}", r"\1", regex=True)
    return bare, text.where(bare != text).str.replace(f"(?i)^.*?{_ZONE_AFTER_TIME}", r"\2", regex=True)


def from_zones(times: pd.Series, zones: pd.Series | str) -> pd.Series:
    """Convert `times`, which carry no zone, to UTC. `zones` is one zone, or one for each time."""
    if isinstance(zones, str):
        return _from_zone(times, zones)
    for zone in zones.dropna().unique():
        times = times.mask(zones == zone, _from_zone(times, zone))
    return times


def tai_to_utc(times: pd.Series) -> pd.Series:
    """Convert TAI times from 1972 on to UTC. TAI is the clock of JSOC's T_REC, and is 34 to 37 s ahead."""
    import erfa

    leaps = erfa.leap_seconds.get()
    months = ((leaps["year"] - 1970) * 12 + leaps["month"] - 1).astype("datetime64[M]")
    leads = leaps["tai_utc"].astype("int64").astype("timedelta64[s]")
    in_force = np.searchsorted((months + leads).astype(times.dtype), times.to_numpy(), side="right") - 1
    return times - leads[in_force]


def _from_zone(times: pd.Series, zone: str) -> pd.Series:
    """Convert from TAI, an abbreviation, an offset or a place. A time in a change of summer time becomes NaT."""
    name = zone.upper()
    if name == TAI:
        return tai_to_utc(times)
    if name in _HOURS_AHEAD or name == "Z":
        return times - np.timedelta64(_HOURS_AHEAD.get(name, 0), "h")
    offset = re.fullmatch(r"(?:UTC?|GMT)? ?([-+\N{MINUS SIGN}_]?) ?(\d\d??)(?::?(\d\d)|(\.\d+))?", name)
    if offset and int(offset[2]) <= 14:
        sign, hours, minutes, fraction = offset.groups()
        ahead = int(hours) * 60 + int(minutes or 0) + round(60 * float(fraction or 0))
        return times - np.timedelta64(ahead if sign in "+_" else -ahead, "m")
    if "/" not in name:
        raise UnclearZoneError(zone)
    try:
        return times.dt.tz_localize(zone, ambiguous="NaT", nonexistent="NaT").dt.tz_convert(None)
    except (KeyError, ValueError) as error:
        raise UnclearZoneError(zone) from error


@cache
def _places() -> set[str]:
    """Return the words that name a zone when "time" follows them, such as "tokyo" and "local"."""
    cities = {re.split("[/_]", name)[-1].lower() for name in zoneinfo.available_timezones() if "/" in name}
    return (cities - {"utc", "gmt", "universal", "greenwich", "zulu"}) | set(_KINDS_OF_TIME.split())
