"""Parse NOAA's text formats for flares: NGDC's yearly reports and SWPC's daily event files."""

import re
from collections.abc import Sequence

import pandas as pd

from heliaster.core.wording import counted
from heliaster.errors import InputError, warn
from heliaster.flares.data.sources import report_unreadable_lines
from heliaster.tables import Table

Span = tuple[pd.Timestamp, pd.Timestamp]

_FIELDS = ["date", "start", "peak", "end", "goes_class", "noaa_ar", "satellite"]
_NGDC_START = r"31777(?=\d{6}  )"
_SWPC_DAY = r"(?m)^:Date: +(\d{4}) (\d\d) (\d\d)"
_SWPC_FLARE = re.compile(
    r"\s*\d+\s+\+?\s*[ABU]?(\d{4})\s+[ABU]?(\S{4})\s+[ABU]?(\S{4})\s+(\S+)\s+\S\s+XRA\s+\S+"
    r"\s+([ABCMX]\d+\.\d+)(?:\s+\S+E[-+]?\d\d)?(?:\s+(\d{4,5}))?\s*"
)


def is_ngdc(text: str) -> bool:
    """Tell whether a text is one of NGDC's yearly GOES flare reports."""
    return re.match(rf"\s*{_NGDC_START}", text) is not None


def is_swpc_daily(text: str) -> bool:
    """Tell whether a text is one of SWPC's daily lists of solar events."""
    return re.search(_SWPC_DAY, text[:1000]) is not None


def parse_ngdc(text: str, name: str) -> Table:
    """Parse the fixed-width text of NGDC's yearly goes-xrs-report into a table of flares."""
    rows, unreadable = [], []
    # Splitting on the record code, because one line of the 2011 report holds two flares.
    for record in re.split(_NGDC_START, text)[1:]:
        line = "31777" + record.partition("\n")[0]
        # A few records are shifted by one column.
        size = re.match(r" ?([ABCMX]) *(\d{2,3})\b", line[59:])
        if size is None:
            unreadable.append(line)
            continue
        century = "19" if line[5:7] >= "70" else "20"
        goes_class = f"{size[1]}{int(size[2]) / 10}"
        clocks = line[13:17], line[23:27], line[18:22]
        rows.append((century + line[5:11], *clocks, goes_class, line[80:85], line[67:71]))
    report_unreadable_lines(name, unreadable, text)
    return _table(rows, name)


def parse_swpc_daily(text: str, name: str) -> tuple[Table, list[Span]]:
    """Parse the text of SWPC's daily event files, and return their X-ray flares and the times that they cover."""
    rows, spans, unreadable = [], [], []
    for report in re.split(r"(?m)^(?=:Product:)", text):
        if (header := re.search(_SWPC_DAY, report)) is None:
            continue
        date = "".join(header.groups())
        day = pd.to_datetime(date, format="%Y%m%d", errors="coerce")
        if pd.isna(day):
            raise InputError(f"{name}: {header[0]!r} is not a date. Correct it.")
        created = re.search(r"(?m)^:Created: +(\d{4} \w{3} \d\d \d{4})", report)
        written = pd.to_datetime(created[1], format="%Y %b %d %H%M", errors="coerce") if created else pd.NaT
        # The file of the current day covers only the hours before it was written.
        spans.append((day, max(day, min(day + pd.Timedelta(days=1), written))))
        for line in report.splitlines():
            if " XRA " not in line:
                continue
            if (flare := _SWPC_FLARE.fullmatch(line)) is None:
                unreadable.append(line)
                continue
            start, peak, end, satellite, goes_class, region = flare.groups("")
            rows.append((date, start, peak, end, goes_class, region, satellite))
    report_unreadable_lines(name, unreadable, text)
    return _table(rows, name), spans


def _table(rows: Sequence[tuple[str, ...]], name: str) -> Table:
    """Make a table of flares from parsed text fields, joining each row's date with its HHMM clock times."""
    frame = pd.DataFrame(rows, columns=_FIELDS, dtype="str")
    days = frame.pop("date")
    for column in ("start", "peak", "end"):
        clocks = frame[column].where(frame[column].str.fullmatch(r"\d{4}"))
        frame[column] = pd.to_datetime(days + clocks, format="%Y%m%d%H%M", errors="coerce")
    if (unreadable := frame["start"].isna()).any():
        warn(
            f"{name}: skipped {counted(unreadable.sum(), 'flare')} with no start time, the first on "
            f"{days[unreadable].iloc[0]}."
        )
    return Table(name, frame[~unreadable], {field: field for field in frame}, chosen=frozenset(frame))
