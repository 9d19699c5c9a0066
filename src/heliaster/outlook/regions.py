"""Where the regions are, what their spots look like, and which of them have no forecast."""

import pandas as pd

from heliaster.flares.data.forecasts import is_full_disk
from heliaster.flares.data.noaa import explode_regions
from heliaster.flares.live import Nowcast
from heliaster.flares.model.display import main_rows, region_names
from heliaster.flares.model.format1 import summary_samples
from heliaster.flares.samples import samples_at
from heliaster.flares.samples.observed import Observed
from heliaster.flares.samples.spots import DEGREES_A_DAY

_POSITION = ["latitude", "longitude"]
_SPOTS = ["spot_class", "mag_class", "area"]
_DAY = pd.Timedelta(days=1)


def describe_regions(current: Nowcast) -> pd.DataFrame:
    """Return the forecast's row of the ranking class and horizon for each region, by risk.

    It gains the `region`'s name and its `latitude` and `longitude` at the issue time (degrees, west positive;
    missing if unknown), with the `main` NOAA region, the one of largest `area`, and that one's `spot_class`,
    `mag_class` and `area_before`, a day earlier.
    """
    table = current.table
    if table is None:
        return pd.DataFrame(columns=["region", "probability", *_POSITION])
    rows = main_rows(table).drop(columns=_POSITION, errors="ignore")
    regions = _with_spots(rows[~is_full_disk(rows)].reset_index(drop=True), current)
    if current.records is not None:
        measured = regions[["series", "harpnum"]].merge(_measured(current.records, current.at), how="left")
        regions[_POSITION] = measured[_POSITION].fillna(regions[_POSITION])
    return regions


def regions_without_data(current: Nowcast) -> pd.DataFrame:
    """Return the HARPs and spotted regions on the disc that got no forecast, with the `reason` and position."""
    harps = current.observations.harps
    forecast = harps[:0] if current.table is None else current.table
    if current.records is None:
        harps = harps[:0]
    else:
        # Most HARPs whose records stop have merged or faded, and only the numbered ones are missed.
        numbered = (
            _measured(current.records, current.at)
            .query("noaa_ars != ''")[["harpnum", "noaa_ars"]]
            .assign(problem="")
        )
        harps = pd.concat([harps, numbered]).drop_duplicates("harpnum")
        harps = harps[~harps["harpnum"].isin(forecast["harpnum"].dropna())]
    harps = harps.assign(reason=harps["problem"].replace("", "It has no usable record of the last 4 hours."))
    named = explode_regions(pd.concat([forecast["noaa_ars"], harps["noaa_ars"]]))[1]
    unmatched = _summary(current).index.difference(named).astype("str")
    others = pd.DataFrame({"noaa_ars": unmatched, "reason": "No usable SHARP record carries its number."})
    missing = pd.concat([harps, others], ignore_index=True).astype({"harpnum": "Int64", "noaa_ars": "str"})
    return _with_spots(missing, current)


def _turned(longitude: pd.Series, seen: pd.Series, at: pd.Timestamp) -> pd.Series:
    return longitude + DEGREES_A_DAY * ((at - seen) / _DAY)


def _measured(records: pd.DataFrame, at: pd.Timestamp) -> pd.DataFrame:
    """Return each HARP that has a record of the last day, with the position that this gives."""
    samples = samples_at(records, pd.DatetimeIndex([at]))
    latest = samples.latest(["time", "LAT_FWT", "LON_FWT"])
    return samples.table.assign(
        latitude=latest["LAT_FWT"], longitude=_turned(latest["LON_FWT"], latest["time"], at)
    )


def _summary(current: Nowcast) -> pd.DataFrame:
    """Return the spotted regions of the summary in force, by NOAA number."""
    columns, summaries = [*_POSITION, *_SPOTS], current.observations.summaries.data
    if summaries is None:
        return pd.DataFrame(columns=[*columns, "area_before"], dtype="float64")
    today, before = (
        summary_samples(Observed(summaries=summaries), pd.DatetimeIndex([time]))
        .latest(["noaa_ar", "valid", *columns])
        .set_index("noaa_ar")
        for time in (current.at, current.at - _DAY)
    )
    longitude = _turned(today["longitude"], today["valid"], current.at)
    return today[columns].assign(longitude=longitude, area_before=before["area"].reindex(today.index))


def _with_spots(regions: pd.DataFrame, current: Nowcast) -> pd.DataFrame:
    rows, numbers = explode_regions(regions["noaa_ars"])
    spots = _summary(current).reindex(numbers).assign(main=pd.array(numbers, "Int64")).set_axis(rows)
    largest = spots.sort_values("area", ascending=False, kind="stable")
    return regions.assign(region=region_names(regions)).join(largest[~largest.index.duplicated()])


def location(latitude: float, longitude: float) -> str:
    """Spell a position as SWPC does, "S20W09", or give "" if it is not known."""
    if pd.isna(latitude) or pd.isna(longitude):
        return ""
    return f"{'NS'[latitude < 0]}{abs(latitude):02.0f}{'WE'[longitude < 0]}{abs(longitude):02.0f}"
