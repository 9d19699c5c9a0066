"""Parse the daily text files of SWPC's Solar Region Summary (SRS)."""

import re

import pandas as pd

from heliaster.errors import InputError
from heliaster.flares.data.sources import report_unreadable_lines

_FIELDS = ["valid", "noaa_ar", "location", "area", "spot_class", "extent", "spots", "mag_class"]
_ISSUED = r"(?im)^:Issued: +(\d{4} \w{3} \d\d) (\d{4})"
_SPOTTED = re.compile(r"(\d{4,5}) +(\S+) +\S+ +(\S+) +(\S+) +(\d+)(?: +(\d+))?(?: +([A-Za-z-]+))?\s*")


def is_srs(text: str) -> bool:
    """Tell whether a text is a Solar Region Summary from SWPC."""
    return re.search(_ISSUED, text[:1000]) is not None


def parse_srs(text: str, name: str) -> pd.DataFrame:
    """Parse one or more Solar Region Summaries into a table of text, with a row for each sunspot group and day.

    Only section I, the regions with sunspots, is read. A spotless day gets one row with the region number 0.
    """
    rows, unreadable = [], []
    _, *pieces = re.split(_ISSUED, text)
    for day, clock, report in zip(pieces[::3], pieces[1::3], pieces[2::3], strict=True):
        section = re.search(r"(?ims)^Nmbr +Location +Lo +Area[^\d\n]*(.*?)^IA\.", report)
        if section is None and report is pieces[-1]:
            raise InputError(
                f"{name}: the region summary issued {day} {clock} is cut off. Download the file again."
            )
        if section is None:
            unreadable.append(f":Issued: {day} {clock}")
            continue
        lines = [line.strip() for line in section[1].splitlines() if re.search(r"\d", line)]
        if not lines:
            rows.append((day, "0", *[""] * 6))
        for line in lines:
            if (cells := _SPOTTED.fullmatch(line)) is None:
                unreadable.append(line)
                continue
            rows.append((day, *cells.groups("")))
    report_unreadable_lines(name, unreadable, text)
    return pd.DataFrame(rows, columns=_FIELDS, dtype="str")
