"""A forecast table rearranged for reading: one row a region."""

import pandas as pd

from heliaster.flares.features.labels import Target, ranking_target


def region_names(table: pd.DataFrame) -> pd.Series:
    """Name each row's region as a forecaster would: "AR 13664, 13668", "HARP 10036" or "Full disk"."""
    unnumbered = ("HARP " + table["harpnum"].astype("str")).fillna("Full disk")
    names = ("AR " + table["noaa_ars"].str.replace(",", ", ")).where(table["noaa_ars"] != "", unnumbered)
    return names.mask(table["due_time"].notna(), "Old " + names) if "due_time" in table else names


def location(latitude: float, longitude: float) -> str:
    """Spell a position as SWPC does, "S20W09", or give "" if it is not known."""
    if pd.isna(latitude) or pd.isna(longitude):
        return ""
    return f"{'NS'[latitude < 0]}{abs(latitude):02.0f}{'WE'[longitude < 0]}{abs(longitude):02.0f}"


def main_target(table: pd.DataFrame) -> Target:
    """Return the class and horizon by which a forecast table's regions are ranked."""
    table = _of_first_day(table)
    kinds = table[["flare_class", "horizon_h"]].drop_duplicates()
    return ranking_target([Target(*kind) for kind in kinds.itertuples(index=False)])


def main_rows(table: pd.DataFrame) -> pd.DataFrame:
    """Return the rows of the `main_target`."""
    flare_class, hours = main_target(table)
    table = _of_first_day(table)
    return table[(table["flare_class"] == flare_class) & (table["horizon_h"] == hours)]


def summarise(table: pd.DataFrame) -> pd.DataFrame:
    """Return one row for each issue time and region, in the table's order.

    Each probability is text in a column such as "M 24 h" or "M day 2", starred if it is an alert. `flags` and `drivers`
    are those of the class and horizon that rank the regions.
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
    """Never round to certainty."""
    return "<1%" if probability < 0.005 else ">99%" if probability >= 0.995 else f"{probability:.0%}"
