"""Describe the regions of a flare forecast: their positions, sunspots, past probabilities and missing data."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from heliaster.core.wording import listed
from heliaster.flares.data.forecasts import is_full_disk
from heliaster.flares.data.noaa import explode_regions
from heliaster.flares.data.summaries import ISSUED_AFTER
from heliaster.flares.features.labels import Target
from heliaster.flares.features.spots import DEGREES_A_DAY, Spots
from heliaster.flares.forecasting.display import main_rows, main_target, region_names
from heliaster.flares.inputs import Inputs
from heliaster.flares.live import Nowcast
from heliaster.flares.live.harps import NO_HARPS

HISTORY = pd.Timedelta(days=7)

Forecaster = Callable[[Inputs, pd.DatetimeIndex, tuple[Target, ...]], pd.DataFrame]
"""A function that returns the forecast table for given inputs, issue times and targets."""

_POSITION = ["latitude", "longitude"]
_SPOTS = ["spot_class", "mag_class", "area"]
_DAY = pd.Timedelta(days=1)
_NOTES = ["limb", "shares_with", "may_be"]
# Longitudes, in degrees from the central meridian.
_LIMB, _AT_THE_LIMB = 90, 80
# A sunspot group that was last reported east of this longitude decayed before it reached the west limb.
_SEEN_SETTING = 65
_SET_RECENTLY = pd.Timedelta(days=3)
# The centre of a HARP's field can lie this many degrees from its spots.
_NEARBY = 15


def describe_regions(current: Nowcast) -> pd.DataFrame:
    """Return a row for each forecast region, likeliest to flare first, with its position and sunspots.

    Returns
    -------
    DataFrame
        The forecast table's rows for the main flare class and horizon. The columns include:

        - `region`: the region's name, such as "AR 13664".
        - `latitude`, `longitude`: the position at the issue time in degrees, with west positive.
        - `due_time`: when a region on the far side is due at the east limb.
        - `main`: the NOAA number of the row's largest sunspot group.
        - `spot_class`, `mag_class`, `area`: that group's entries in the current region summary, or in its
        last summary if the region is on the far side.
        - `limb`: a phrase such as "at the west limb", or "".
        - `shares_with`: the other regions in the same HARP, which have the same SHARP keywords, or "".
        - `may_be`: for a HARP with no NOAA number, a nearby numbered region that has no HARP, or "".
    """
    if current.table is None:
        columns = ["region", "harpnum", "noaa_ars", "probability", "due_time", *_POSITION, *_NOTES]
        return pd.DataFrame(columns=columns)
    rows = main_rows(current.table)
    regions = rows[~is_full_disk(rows)].reset_index(drop=True)
    regions = _with_sunspots(regions, current)
    return regions.assign(limb=_limb(regions), shares_with=_shares_with(regions), may_be=_may_be(regions))


def regions_just_set(current: Nowcast, shown: pd.Series) -> pd.DataFrame:
    """Return the regions with sunspots that rotated behind the west limb in the last three days, latest first.

    Regions whose NOAA numbers are in `shown` are left out. The columns are `region`, `noaa_ars`,
    `set_time` (when the region crossed 90 degrees west), and the last reported `spot_class`, `mag_class`
    and `area`.
    """
    last = _last_summaries(current)
    since_setting = pd.to_timedelta((last["longitude"] - _LIMB) / DEGREES_A_DAY, unit="D")
    has_set = since_setting.between(0 * _DAY, _SET_RECENTLY) & (last["seen_longitude"] >= _SEEN_SETTING)
    gone = last.assign(set_time=(current.at - since_setting).dt.round("h"))
    gone = gone[has_set & ~last.index.isin(explode_regions(shown)[1])]
    numbers = gone.index.astype("str")
    gone = gone.assign(region="AR " + numbers, noaa_ars=numbers)[["region", "noaa_ars", "set_time", *_SPOTS]]
    return gone.sort_values("set_time", ascending=False, ignore_index=True)


def is_spotless(current: Nowcast) -> bool:
    """Tell whether SWPC's current region summary lists no sunspots."""
    times = np.array([current.at.to_datetime64()])
    whole_sun = Spots(current.inputs.summaries).sun(times)
    return bool(whole_sun["spotless"].iloc[0])


def regions_without_data(current: Nowcast) -> pd.DataFrame:
    """Return the HARPs and sunspot regions on the disk that got no forecast, each with its position and the
    `reason`.
    """
    harps = NO_HARPS if current.inputs.current_harps is None else current.inputs.current_harps
    summary = _last_summaries(current)
    forecast = harps[:0] if current.table is None else current.table
    rows, numbers = explode_regions(harps["noaa_ars"])
    reasons = harps["problem"].replace("", "JSOC has no usable record of this region from the last 4 hours.")
    reason_of = dict.fromkeys(
        summary.index[summary["in_force"]], "No usable SHARP record carries this region's number."
    )
    reason_of |= zip(numbers, reasons.iloc[rows], strict=True)
    known = set(explode_regions(forecast["noaa_ars"])[1])
    missing = [(None, str(number), reason) for number, reason in reason_of.items() if number not in known]
    unnumbered = (harps["noaa_ars"] == "") & ~harps["harpnum"].isin(forecast["harpnum"].dropna())
    missing += [
        (harp, "", reason)
        for harp, reason in zip(harps["harpnum"][unnumbered], reasons[unnumbered], strict=True)
    ]
    table = pd.DataFrame(missing, columns=["harpnum", "noaa_ars", "reason"])
    return _with_sunspots(
        table.astype({"harpnum": "Int64", "noaa_ars": "str"}).assign(due_time=pd.NaT), current
    )


def past_chances(current: Nowcast, forecast: Forecaster) -> pd.DataFrame:
    """Compute the flare probabilities that would have been issued every 6 hours during the last week.

    Only the main horizon is computed. The result has a row for each issue time, and a column for each pair
    of a region's name and a flare class.
    """
    times = pd.date_range(current.at - HISTORY, current.at, freq="6h")
    if current.table is None:
        return pd.DataFrame(index=times)
    hours = main_target(current.table).horizon_h
    present = main_window(current.table)
    targets = tuple(Target(flare_class, hours) for flare_class in present["flare_class"].unique())
    table = forecast(current.inputs.since(times[0]), times[:-1], targets)
    # A UTC day's probability differs from the probability within 24 hours, so the last point is forecast again.
    if "day" in present:
        present = forecast(current.inputs.since(times[0]), times[-1:], targets)
    table = pd.concat([table, present], ignore_index=True)
    keys = [table["issue_time"], latest_names(table), table["flare_class"]]
    return table["probability"].groupby(keys).max().unstack([1, 2]).reindex(times)


def latest_names(table: pd.DataFrame) -> pd.Series:
    """Return a region name for each row, such that a HARP keeps one name although its NOAA numbers change.

    A row gets the name of its HARP's last row if it has no NOAA number, or shares a number with that last
    row. If a HARP ends with separate rows for several regions, its rows keep their own names.
    """
    harp = ["series", "harpnum"]
    rows = table[["issue_time", *harp, "noaa_ars"]].assign(name=region_names(table))
    is_last = rows["issue_time"] == rows.groupby(harp)["issue_time"].transform("max")
    last = rows[is_last].drop_duplicates().drop_duplicates(harp, keep=False)
    names = rows.drop(columns="issue_time").drop_duplicates()
    pairs = names.merge(last, on=harp, suffixes=("", "_last"))
    is_same = [
        not numbers or not set(numbers.split(",")).isdisjoint(last_numbers.split(","))
        for numbers, last_numbers in zip(pairs["noaa_ars"], pairs["noaa_ars_last"], strict=True)
    ]
    renamed = rows.merge(pairs.loc[is_same, [*harp, "name", "name_last"]], how="left", on=[*harp, "name"])
    return renamed["name_last"].fillna(renamed["name"]).set_axis(table.index)


def main_window(table: pd.DataFrame) -> pd.DataFrame:
    """Return the forecast's rows for the window by which regions are ranked: the main horizon, or else UTC day 1."""
    if "day" in table:
        return table[table["day"] == 1]
    return table[table["horizon_h"] == main_target(table).horizon_h]


def _with_sunspots(regions: pd.DataFrame, current: Nowcast) -> pd.DataFrame:
    """Add each region's name, and the classes and area of its largest sunspot group from the region summaries."""
    rows, numbers = explode_regions(regions["noaa_ars"])
    spots = _last_summaries(current).reindex(numbers).assign(main=pd.array(numbers, "Int64")).set_axis(rows)
    # An older summary describes a region only while the region is on the far side.
    is_current = spots.pop("in_force").eq(True)
    is_due = regions["due_time"].notna()[rows]
    spots[_SPOTS] = spots[_SPOTS].where(is_current | is_due)
    largest = spots.sort_values("area", ascending=False, kind="stable")
    main = largest[~largest.index.duplicated()].reindex(regions.index)
    # A region that got no forecast has no position yet.
    if "longitude" not in regions:
        regions = regions.join(main[_POSITION])
    return regions.assign(region=region_names(regions)).join(main[["main", *_SPOTS]])


def _limb(regions: pd.DataFrame) -> list[str]:
    """Return a phrase such as "behind the west limb" for each region at or behind a limb, and "" for the others."""
    texts = []
    for longitude, due_time in zip(regions["longitude"].round(), regions["due_time"], strict=True):
        if pd.notna(due_time) or not abs(longitude) >= _AT_THE_LIMB:
            texts.append("")
        else:
            where = "behind" if abs(longitude) > _LIMB else "at"
            side = "west" if longitude > 0 else "east"
            texts.append(f"{where} the {side} limb")
    return texts


def _shares_with(regions: pd.DataFrame) -> list[str]:
    """Return for each region the names of the other regions in the same HARP, or ""."""
    names_in_harp = regions.groupby("harpnum")["region"].agg(list).to_dict()
    return [
        listed([other for other in names_in_harp.get(harp, []) if other != name])
        for name, harp in zip(regions["region"], regions["harpnum"], strict=True)
    ]


def _may_be(regions: pd.DataFrame) -> list[str]:
    """Return for each unnumbered HARP the nearest numbered region without a HARP, if within 15 degrees, or
    else "".
    """
    without_harp = regions[regions["harpnum"].isna() & regions["due_time"].isna()]
    texts = []
    for region in regions.itertuples():
        north = without_harp["latitude"] - region.latitude
        west = (without_harp["longitude"] - region.longitude) * np.cos(np.radians(region.latitude))
        distance = np.hypot(north, west)
        has_candidate = region.noaa_ars == "" and (distance < _NEARBY).any()
        texts.append(without_harp["region"][distance.idxmin()] if has_candidate else "")
    return texts


def _last_summaries(current: Nowcast) -> pd.DataFrame:
    """Return each sunspot region's last summary of the past 30 days, indexed by NOAA number.

    `in_force` tells whether the region is in the current summary. `seen_longitude` is the reported
    longitude, and `longitude` is that longitude rotated forward to the issue time.
    """
    columns = [*_POSITION, "seen_longitude", *_SPOTS]
    if (summaries := current.inputs.summaries) is None:
        return pd.DataFrame(columns=columns, dtype="float64").assign(in_force=False)
    age = current.at - ISSUED_AFTER - summaries["valid"]
    is_recent = age.between(0 * _DAY, 30 * _DAY)
    has_spots = summaries["spot_class"].notna()
    known = summaries.assign(in_force=age < _DAY)[is_recent & has_spots]
    last = known.drop_duplicates("noaa_ar", keep="last").set_index("noaa_ar")
    last["seen_longitude"] = last["longitude"]
    last["longitude"] = _rotated(last["longitude"], last["valid"], current.at)
    return last[[*columns, "in_force"]]


def _rotated(longitude: pd.Series, seen: pd.Series, at: pd.Timestamp) -> pd.Series:
    """Return the longitudes, in degrees, after the Sun has rotated from the times `seen` to the time `at`."""
    return longitude + DEGREES_A_DAY * ((at - seen) / _DAY)
