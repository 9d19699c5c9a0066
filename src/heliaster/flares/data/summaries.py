"""Read SWPC's daily Solar Region Summaries."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from heliaster.core.progress import input_notes
from heliaster.errors import InputError
from heliaster.flares.data.events.classes import CLASSES
from heliaster.flares.data.noaa import region_lists
from heliaster.flares.data.sources import Sources, each_source, is_structured, source_text
from heliaster.tables import Columns, Table, parse_table, read_table

SWPC_PERCENT = {flare_class: f"{flare_class.lower()}_flare_probability" for flare_class in CLASSES}
COLUMNS: Columns = {
    "valid": ["AR_info_time", "date"],
    "observed_date": [],
    "noaa_ar": ["region", "nmbr", "noaa"],
    "location": [],
    "area": [],
    "spot_class": ["z", "mcintosh"],
    "extent": ["ll"],
    "spots": ["number_spots", "nn"],
    "mag_class": ["mag_type", "hale"],
} | {column: [] for column in SWPC_PERCENT.values()}

_NATIVE_FIELDS = ["valid", "noaa_ar", "location", "area", "spot_class", "extent", "spots", "mag_class"]
_ISSUED = r"(?im)^:Issued: +(\d{4} \w{3} \d\d) (\d{4})"
_SPOTTED = re.compile(r"(\d{4,5}) +(\S+) +\S+ +(\S+) +(\S+) +(\d+)(?: +(\d+))?(?: +([A-Za-z-]+))?\s*")
_GREEK = {"ALPHA": "A", "BETA": "B", "GAMMA": "G", "DELTA": "D", "[- ]": ""}


def read_summaries(sources: Sources) -> pd.DataFrame:
    """Read SRS text files, folders or tars of them, SWPC's solar_regions.json, or tables with those columns.

    Returns
    -------
    One row a region and day, sorted by `noaa_ar` and `valid`, the midnight that ends the observed day. With
    `location`, `latitude` and `longitude` (degrees, west positive), `area` (millionths of a hemisphere), `extent`
    (degrees), `spots`, `spot_class` (McIntosh, such as "FKC"; missing for a region with no spots) and
    `mag_class` (such as "BGD"). `c_flare_probability` and its M and X twins are SWPC's, in percent, for
    the 24 hours from `valid`, where the source has them. Such a table is itself a valid input.

    Examples
    --------
    >>> row = {"date": "2024-05-08", "region": 3664, "location": "S20W09", "area": 630, "Z": "Fkc", "LL": 16}
    >>> read_summaries(pd.DataFrame([row | {"NN": 37, "mag_type": "BGD"}]))[["noaa_ar", "latitude", "longitude"]]
       noaa_ar  latitude  longitude
    0    13664     -20.0        9.0
    """
    parts = [_summaries(_table(source)) for source in each_source(sources)]
    summaries = pd.concat(parts, ignore_index=True).drop_duplicates(["noaa_ar", "valid"], keep="last")
    return summaries.sort_values(["noaa_ar", "valid"], ignore_index=True)


def _table(source: Path | pd.DataFrame) -> Table:
    if isinstance(source, pd.DataFrame) or is_structured(source):
        return read_table(source, COLUMNS)
    text = source_text(source)
    return (
        _native(text, str(source))
        if re.search(_ISSUED, text[:1000])
        else parse_table(text, str(source), COLUMNS)
    )


def _native(text: str, name: str) -> Table:
    """Read section I, the regions with spots, of one or more reports."""
    rows = []
    _, *pieces = re.split(_ISSUED, text)
    for day, clock, report in zip(pieces[::3], pieces[1::3], pieces[2::3], strict=True):
        section = re.search(r"(?ims)^Nmbr +Location +Lo +Area.*?$(.*?)^IA\.", report)
        if section is None:
            raise InputError(f"{name}: the summary issued {day} {clock} is cut off. Fetch it again.")
        for line in re.findall(r"(?m)^\d.*", section[1]):
            if (cells := _SPOTTED.fullmatch(line)) is None:
                raise InputError(f"{name}: the line {line[:60]!r} is malformed. Fetch the file again.")
            rows.append((day, *cells.groups("")))
    return Table(name, pd.DataFrame(rows, columns=_NATIVE_FIELDS, dtype="str"))


def _summaries(table: Table) -> pd.DataFrame:
    dated = "observed_date" if "observed_date" in table else "valid"
    table.require(dated, *_NATIVE_FIELDS[1:], remedy="Give SWPC's Solar Region Summaries.")
    if (unnumbered := table.text("noaa_ar").isna()).any():
        input_notes.info(f"{table.name}: left out {unnumbered.sum():,} rows with no region number.")
        table = Table(table.name, table.frame[~unnumbered])
    days = table.times(dated).dt.normalize()
    if (bad := ~days.between(pd.Timestamp("1970"), pd.Timestamp("2200"))).any():
        table.refuse(dated, bad, "is not the day of a summary. Write it like 2024-05-08.")
    regions = region_lists(table, "noaa_ar")
    if (bad := ~regions.str.isdecimal()).any():
        table.refuse("noaa_ar", bad, "is not one NOAA region. Write it like 13664.")
    summaries = pd.DataFrame(
        {
            "noaa_ar": regions.astype("int64"),
            "valid": days + pd.Timedelta(days=1 if dated == "observed_date" else 0),
            **_positions(table),
            **{column: table.numbers(column).clip(0, 10**4) for column in ("area", "extent", "spots")},
            **_classes(table),
        }
    )
    for column in SWPC_PERCENT.values():
        summaries[column] = percentages(table, column) if column in table else float("nan")
    return summaries


def percentages(table: Table, column: str) -> pd.Series:
    percent = table.numbers(column)
    if (bad := (percent < 0) | (percent > 100)).any():
        table.refuse(column, bad, "is not a percentage. Correct it.")
    return percent


def _classes(table: Table) -> dict[str, pd.Series]:
    mcintosh = table.text("spot_class").str.upper()
    if (bad := mcintosh.notna() & ~mcintosh.str.fullmatch(r"[A-FH][A-Z]{0,2}")).any():
        table.refuse("spot_class", bad, "is not a McIntosh class. Write it like Fkc.")
    magnetic = table.text("mag_class").str.upper().replace(_GREEK, regex=True).astype("str")
    if (bad := magnetic.notna() & ~magnetic.str.fullmatch(r"[ABGD]{1,3}")).any():
        table.refuse("mag_class", bad, "is not a magnetic class. Write it like Beta-Gamma or BG.")
    return {"spot_class": mcintosh, "mag_class": magnetic}


def _positions(table: Table) -> dict[str, pd.Series]:
    text = table.text("location").str.upper().str.replace(" ", "")
    # SWPC spells a longitude of 100 degrees or more with an asterisk.
    parts = text.str.replace(r"\d?\*+$", "100", regex=True).str.extract(
        r"^([NS])([0-9]{1,2})([EW])([0-9]{1,3})$"
    )
    if (bad := text.notna() & parts[0].isna()).any():
        table.refuse("location", bad, "is not a position. Write it like S20W09.")
    return {
        "location": text,
        "latitude": parts[1].astype("float64") * np.where(parts[0] == "S", -1, 1),
        "longitude": parts[3].astype("float64") * np.where(parts[2] == "E", -1, 1),
    }
