"""Helpers that present a forecast table to people: names of regions, percentages, and one row for each region."""

import pandas as pd

from heliaster.flares.features.labels import Target, ranking_target


def region_names(table: pd.DataFrame) -> pd.Series:
    """Return a name for each row of a forecast table, such as "AR 13664, 13668", "HARP 10036" or "Full disk".

    A region that is due to return from behind the limb is named by its last number, as "Old AR 13664".
    """
    numbered = "AR " + table["noaa_ars"].str.replace(",", ", ")
    unnumbered = ("HARP " + table["harpnum"].astype("str")).fillna("Full disk")
    names = numbered.where(table["noaa_ars"] != "", unnumbered)
    if "due_time" in table:
        names = names.mask(table["due_time"].notna(), "Old " + names)
    return names


def location(latitude: float, longitude: float) -> str:
    """Return a position in SWPC's notation, such as "S20W09", or "" if the position is unknown.

    The latitude is in degrees north, and the longitude is in degrees west of the central meridian.
    """
    if pd.isna(latitude) or pd.isna(longitude):
        return ""
    north_or_south = "S" if latitude < 0 else "N"
    east_or_west = "E" if longitude < 0 else "W"
    return f"{north_or_south}{abs(latitude):02.0f}{east_or_west}{abs(longitude):02.0f}"


def main_target(table: pd.DataFrame) -> Target:
    """Return the flare class and horizon whose probability orders the regions of a forecast table."""
    table = _of_first_day(table)
    kinds = table[["flare_class", "horizon_h"]].drop_duplicates()
    return ranking_target([Target(*kind) for kind in kinds.itertuples(index=False)])


def main_rows(table: pd.DataFrame) -> pd.DataFrame:
    """Return the rows of a forecast table for the flare class and horizon whose probability orders the regions."""
    flare_class, hours = main_target(table)
    table = _of_first_day(table)
    return table[(table["flare_class"] == flare_class) & (table["horizon_h"] == hours)]


def summarise(table: pd.DataFrame) -> pd.DataFrame:
    """Reshape a forecast table for reading, with one row for each issue time and region, in the same order.

    Each class and horizon becomes a column such as "M 24 h" or "M day 2". A cell holds the probability as a
    percentage, with a star if it is an alert. The columns `flags` and `drivers` come from the class and
    horizon that order the regions.
    """
    table = table.assign(region=region_names(table))
    row = table.groupby(["issue_time", "series", "harpnum", "noaa_ars"], dropna=False, sort=False).ngroup()
    window = (
        "day " + table["day"].astype("str") if "day" in table else table["horizon_h"].astype("str") + " h"
    )
    cells = table.assign(
        row=row,
        kind=table["flare_class"] + " " + window,
        text=table["probability"].map(percent) + table["alert"].map({0: "", 1: "*"}),
    )
    wide = cells.pivot(index="row", columns="kind", values="text")[cells["kind"].unique()].fillna("")
    main = main_rows(cells).set_index("row")
    return pd.concat([main[["issue_time", "region", "harpnum"]], wide, main[["flags", "drivers"]]], axis=1)


def _of_first_day(table: pd.DataFrame) -> pd.DataFrame:
    return table[table["day"] == 1] if "day" in table else table


def percent(probability: float) -> str:
    """Return a probability as a whole percentage. The extremes are "<1%" and ">99%", never 0% or 100%."""
    if probability < 0.005:
        return "<1%"
    if probability >= 0.995:
        return ">99%"
    return f"{probability:.0%}"
