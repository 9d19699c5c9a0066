"""Read region summaries in any supported format, and convert them to the standard columns."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import pandas as pd

from heliaster.core.progress import input_notes
from heliaster.errors import InputError, warn
from heliaster.flares.data.events.classes import CLASSES
from heliaster.flares.data.events.coverage import Covers, parse_covers
from heliaster.flares.data.noaa import REGION_NAMES, region_lists, with_regions, without_grouping
from heliaster.flares.data.sources import Sources, each_source, source_content, with_column_holding
from heliaster.flares.data.summaries.areas import check_areas
from heliaster.flares.data.summaries.completeness import NO_REGION, with_spotless_days
from heliaster.flares.data.summaries.native import is_srs, parse_srs
from heliaster.flares.data.summaries.positions import from_degrees, from_locations
from heliaster.tables import (
    Choices,
    ColumnChoices,
    Columns,
    PerFile,
    Table,
    convert_distinct,
    parse_table,
    read_table,
    reading_choices,
)

SWPC_PERCENT = {flare_class: f"{flare_class.lower()}_flare_probability" for flare_class in CLASSES}
"""The column of a region summary that holds SWPC's own flare probability, in percent, for each class."""
COLUMNS: Columns = {
    "valid": ["AR_info_time", "date", "issued", "issue_date", "time"],
    "observed_date": [],
    "noaa_ar": [*REGION_NAMES[1:], "number"],
    "location": ["position"],
    "latitude": ["lat"],
    "longitude": ["central_meridian_dist", "cmd", "lon"],
    "area": ["spot_area", "corr_whole_spot_area"],
    "spot_class": ["z", "z_class", "mcintosh", "mcintosh_class"],
    "extent": ["ll", "longitudinal_extent", "longitude_extent"],
    "spots": [
        "number_spots",
        "nn",
        "number_of_spots",
        "number_of_sunspots",
        "no_sunspots",
        "num_spots",
        "n_spots",
    ],
    "mag_class": ["mag_type", "hale", "hale_class", "magnetic_class", "magnetic_type"],
    "simulated": [],
} | {column: [] for column in SWPC_PERCENT.values()}

_PATTERNS = {
    "location": r"[NS]\d\d? ?[EW][\d*]+",
    "spot_class": r"[A-FH][XRSAHK][XOIC]",
    "mag_class": r"((alpha|beta|gamma|delta)[- ]?)+|A|B|G|BG|BD|GD|BGD",
}
_GREEK = {"ALPHA": "A", "BETA": "B", "GAMMA": "G", "DELTA": "D", "[- ]": ""}
_COUNTS = {
    "area": ("millionths of a hemisphere", 10**4),
    "extent": ("degrees", 360),
    "spots": ("spots", 10**3),
}
_KEYS = ["noaa_ar", "valid"]


def read_summaries(
    sources: Sources,
    *,
    covers: Covers = None,
    columns: ColumnChoices = None,
    timezone: PerFile = None,
    time_format: PerFile = None,
) -> pd.DataFrame:
    """Read SWPC's daily Solar Region Summaries, which describe each sunspot group, into one table.

    Where inputs disagree on a region and day, the input given first is used, with a warning.

    Parameters
    ----------
    sources
        One or more files, folders, tar archives or DataFrames. They may be SWPC's daily SRS text files, its
        solar_regions.json, or any table with the same columns. The returned table is itself a valid input.
    covers
        The first and last day for which the summaries are complete, such as "2019-11-01/2019-12-15". Every day
        between them that has no spots in the input then counts as spotless, and not as missing.
    columns
        The table's header for each standard column that is not recognised, such as {"spot_class": "Type"}.
    timezone
        The time zone of times that state none, such as "Asia/Tokyo". The default is UTC.
    time_format
        The format of the dates where it is ambiguous, such as "%d/%m/%Y".

    Returns
    -------
    pandas.DataFrame
        One row for each region and day, sorted by `noaa_ar` and by `valid`, the midnight that ends the observed
        day. The position is in `location`, `latitude` and `longitude` (degrees, north and west positive). `area`
        is the spot area in millionths of a solar hemisphere, `extent` the group's length in degrees, and `spots`
        the number of spots. `spot_class` is the McIntosh class, such as "FKC", and is missing for a region with
        no spots. `mag_class` is the Mount Wilson class, such as "BGD". Where the source has them,
        `c_flare_probability`, `m_flare_probability` and `x_flare_probability` are SWPC's forecasts, in percent,
        for the 24 hours from `valid`. A day that is known to be spotless has one row, with `noaa_ar` 0.

    Examples
    --------
    >>> row = {"date": "2024-05-08", "region": 3664, "location": "S20W09", "area": 630, "Z": "Fkc", "LL": 16}
    >>> read_summaries(pd.DataFrame([row | {"NN": 37, "mag_type": "BGD"}]))[["noaa_ar", "latitude", "longitude"]]
       noaa_ar  latitude  longitude
    0    13664     -20.0        9.0
    """
    statements = parse_covers(covers)
    if any(statement.flare_class for statement in statements):
        raise InputError(
            "`covers=` names a class of flares, but region summaries list no flares. Give only the first and "
            "the last day."
        )
    with reading_choices(columns, timezone, time_format) as choices:
        tables = [_table(source, choices) for source in each_source(sources)]
        parts = [_standard_summaries(table) for table in tables]
    summaries = _merged(parts, [table.name for table in tables])
    for statement in statements:
        summaries = with_spotless_days(summaries, pd.date_range(statement.start.ceil("D"), statement.end))
    return summaries


def _merged(parts: Sequence[pd.DataFrame], names: Sequence[str]) -> pd.DataFrame:
    """Merge tables of summaries. The first row of each region and day is kept, and later rows fill in its blanks."""
    rows = pd.concat(parts, keys=range(len(parts)), names=["source"]).reset_index("source")
    if "simulated" in rows:
        rows["simulated"] = rows["simulated"].eq(True)
    is_repeated = rows.duplicated(_KEYS, keep=False)
    repeats = rows[is_repeated].groupby(_KEYS)
    disagrees = (repeats[["location", *_COUNTS, "spot_class", "mag_class"]].nunique() > 1).any(axis=1)
    if disagrees.any():
        region, day = disagrees.idxmax()
        sources = dict.fromkeys(names[source] for source in repeats.get_group((region, day))["source"])
        warn(
            f"The region summaries disagree on {disagrees.sum():,} of their daily entries, and the values "
            f"given first are used. An example is region {region} on {day:%Y-%m-%d}, in "
            f"{' and '.join(sources)}."
        )
    merged = pd.concat([rows[~is_repeated], repeats.first().reset_index()]).drop(columns="source")
    return merged.sort_values(_KEYS, ignore_index=True)


def _table(source: Path | pd.DataFrame, choices: Choices) -> Table:
    """Read one source of region summaries, which is either SWPC's text format or a table."""
    content = source_content(source)
    if isinstance(content, pd.DataFrame):
        return read_table(content, COLUMNS, choices)
    name = str(source)
    if is_srs(content):
        return Table.of(name, parse_srs(content, name), COLUMNS)
    return parse_table(content, name, COLUMNS, choices)


def _standard_summaries(table: Table) -> pd.DataFrame:
    """Convert one table of region summaries to the standard columns, and check its values."""
    day_column = "observed_date" if "observed_date" in table else "valid"
    table = table.dated(day_column)
    remedy = "Give SWPC's Solar Region Summaries, or a table with the same columns."
    for role, pattern in _PATTERNS.items():
        table = with_column_holding(table, role, partial(_matches, pattern))
    position_columns = (
        ["latitude", "longitude"] if "location" not in table and "longitude" in table else ["location"]
    )
    table.require(day_column, *position_columns, *_COUNTS, "spot_class", "mag_class", remedy=remedy)
    days = table.days(day_column)
    table = with_regions(table, "noaa_ar", days)
    table.require("noaa_ar", remedy=remedy)
    if (unnumbered := table.text("noaa_ar").isna()).any():
        input_notes.info(f"{table.name}: left out {unnumbered.sum():,} rows with no region number.")
        table, days = table.where(~unnumbered), days[~unnumbered]
    if (bad := ~days.between(pd.Timestamp("1970"), pd.Timestamp("2200"))).any():
        table.refuse(day_column, bad, "is not the day of a summary. Write it like 2024-05-08.")
    regions = region_lists(table, "noaa_ar", days)
    has_no_number = regions == ""
    # SWPC wrote region 10000 as 0000.
    regions = regions.mask(has_no_number & (days.dt.year == 2002), "10000")
    regions = regions.mask(has_no_number & table.text(position_columns[0]).isna(), str(NO_REGION))
    if (bad := ~regions.str.isdecimal()).any():
        table.refuse("noaa_ar", bad, "is not one NOAA region. Write it like 13664.")
    summaries = pd.DataFrame(
        {
            "noaa_ar": regions.astype("int64"),
            "valid": days + pd.Timedelta(days=1 if day_column == "observed_date" else 0),
            **(from_locations(table) if "location" in table else from_degrees(table, regions, days)),
            **{column: _count(table, column) for column in _COUNTS},
            **_classes(table),
        }
    )
    check_areas(table, summaries)
    # SWPC's feed has the odd region with spots and no class, but never mostly such regions.
    has_spots = summaries["spots"] > 0
    if (unclassed := has_spots & summaries["spot_class"].isna()).sum() > has_spots.sum() / 2:
        table.refuse(
            "spot_class", unclassed, "is not a McIntosh class, but the region has spots. Write it like Fkc."
        )
    for column in SWPC_PERCENT.values():
        summaries[column] = percentages(table, column) if column in table else float("nan")
    return summaries.assign(simulated=table.booleans("simulated")) if "simulated" in table else summaries


def _matches(pattern: str, cells: pd.Series) -> pd.Series:
    return cells.str.fullmatch(pattern, case=False)


def _count(table: Table, column: str) -> pd.Series:
    """Read the column `area`, `extent` or `spots`, and refuse it if most values are not plausible whole numbers."""
    if not pd.api.types.is_numeric_dtype(table.frame[column]):
        # SunPy writes a unit after the number. Areas are whole numbers, so the dot in 2.100 marks thousands.
        text = table.text(column).str.replace(r" ?(deg|uSH)$", "", regex=True)
        table = table.assign(**{column: without_grouping(text) if column == "area" else text})
    values = table.numbers(column)
    unit, most = _COUNTS[column]
    is_fraction = (values - values.round()).abs() > 1e-4 * values.abs()
    bad = (values > most) | is_fraction
    if bad.sum() > (values.abs() > 0).sum() / 2:
        table.refuse(
            column, bad, f"is not in whole {unit}, as SWPC gives it. Convert the column back to that unit."
        )
    return values.clip(0, most)


def percentages(table: Table, column: str) -> pd.Series:
    """Read a column of percentages, and refuse any value outside 0 to 100."""
    percent = table.numbers(column)
    if (bad := (percent < 0) | (percent > 100)).any():
        table.refuse(column, bad, "is not a percentage from 0 to 100. Correct it.")
    return percent


def _classes(table: Table) -> dict[str, pd.Series]:
    """Read the McIntosh class, such as FKC, and the Mount Wilson magnetic class, such as BGD, of each row."""
    mcintosh = table.text("spot_class").str.upper()
    if (bad := mcintosh.notna() & ~mcintosh.str.fullmatch(r"[A-FH][A-Z]{0,2}")).any():
        table.refuse("spot_class", bad, "is not a McIntosh class. Write it like Fkc.")
    magnetic = convert_distinct(table.text("mag_class"), _greek_initials)
    if (bad := magnetic.notna() & ~magnetic.str.fullmatch(r"[ABGD]{1,3}")).any():
        table.refuse("mag_class", bad, "is not a magnetic class. Write it like Beta-Gamma or BG.")
    return {"spot_class": mcintosh, "mag_class": magnetic}


def _greek_initials(classes: pd.Series) -> pd.Series:
    """Shorten Mount Wilson classes to their initials, such as BG for Beta-Gamma. "Plage" becomes missing."""
    classes = classes.str.upper()
    return classes.mask(classes == "PLAGE").replace(_GREEK, regex=True).astype("str")
