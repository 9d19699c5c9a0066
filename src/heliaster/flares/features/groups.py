"""The features of a region or a HARP, in named groups. Training and forecasts both come through this module.

The columns of a feature table are (group, driver, name). A group is what an ablation leaves out, and a driver is
what a forecaster is told moved the forecast. A value that is not known is NaN.

Stored models select their features by driver and name. So a feature may be added, but never changed in place.
"""

from collections.abc import Collection, Sequence
from typing import TypeAlias

import numpy as np
import pandas as pd

from heliaster.errors import InputError
from heliaster.flares.data.events import FlareList
from heliaster.flares.data.events.coverage import DAY, NEVER
from heliaster.flares.data.keywords import KEYWORDS, STRESS_RATIOS, log_values
from heliaster.flares.data.series import NRT
from heliaster.flares.features.columns import parse_keywords
from heliaster.flares.features.history import (
    region_features,
    region_history_known,
    region_past,
    steadiness_features,
)
from heliaster.flares.features.regions import NO_FLARES, Regions, RegionSamples
from heliaster.flares.features.samples import DAY_OF_STEPS, Samples, pick
from heliaster.flares.features.spots import Spots

GROUPS = ("keywords", "spots", "history", "position", "columns")
"""SHARP keywords, region summaries, earlier flares, the place on the disc, and the user's own columns."""

ALWAYS = "always"
"""The group of the features that no ablation removes, such as the era."""
KNOWN = "known"
"""The driver of the features that only say what is known. No forecast is explained by them."""
COLUMN = "column "
"""The driver of one of the user's columns is this prefix and then the column's name."""
SUMMARY_DAYS, RETURN_DAYS = 2, 21
"""For how many days the summaries must have run to show a region's changes, and to show its last rotation."""
MCINTOSH_RANKS = {
    "group": {"A": 0, "H": 0, "B": 1, "C": 2, "D": 3, "E": 4, "F": 5},
    "penumbra": {"X": 0, "R": 1, "S": 2, "A": 3, "H": 3, "K": 4},
    "interior": {"X": 0, "O": 1, "I": 2, "C": 3},
}
"""The three letters of a McIntosh class, each ranked from simple to complex."""

Columns: TypeAlias = dict[tuple[str, str], np.ndarray]
"""The features of one group, by driver and name."""

# The same spots go with more listed flares in each era: lists grew fuller, and then GOES 16 took over.
_ERAS = ("2010", "2020")


def group_of(keyword: str) -> str:
    """Name the group that a column of the records belongs to."""
    return "keywords" if keyword in KEYWORDS else "columns"


def driver_of(keyword: str) -> str:
    """Name the driver of the latest value of a column of the records."""
    return "field" if keyword in KEYWORDS else COLUMN + keyword


def parse_without(without: str | Sequence[str] | None, keywords: Sequence[str]) -> tuple[str, ...]:
    """Return the `GROUPS`, and those of a method's `keywords`, that a user asked to leave out."""
    texts = [without] if isinstance(without, str) else without or ()
    names = parse_keywords([name for text in texts for name in text.split(",")])
    names = tuple(name if name in keywords else name.lower() for name in names)
    for name in names:
        if name not in GROUPS and name not in keywords:
            raise InputError(
                f"`without=` cannot be {name!r}. Choose a group ({', '.join(GROUPS)}), or one of the method's "
                f"keywords ({', '.join(keywords)})."
            )
    return names


def kept_keywords(keywords: Sequence[str], without: Collection[str]) -> tuple[str, ...]:
    """Return the `keywords` that `without` names neither by themselves nor by their group."""
    return tuple(name for name in keywords if name not in without and group_of(name) not in without)


def feature_table(samples: Samples, keywords: Sequence[str], without: Collection[str] = ()) -> pd.DataFrame:
    """Return one row of features for each sample, in float32, from what was known at its issue time.

    Parameters
    ----------
    keywords : the columns of the records to make features from.
    without : the names of the `GROUPS`, or of single columns, to leave out.
    """
    if isinstance(samples, RegionSamples):
        return region_table(samples.regions, keywords, without).take(samples.rows).reset_index(drop=True)
    return pd.concat([harp_table(samples, keywords, without), _harp_surroundings(samples, without)], axis=1)


def region_table(regions: Regions, keywords: Sequence[str], without: Collection[str] = ()) -> pd.DataFrame:
    """Return the `feature_table` of every row of `regions`."""
    key = tuple(keywords), frozenset(without)
    if key in regions.feature_tables:
        return regions.feature_tables[key]
    groups: dict[str, Columns] = {}
    for group, columns in _record_groups(regions.harps, kept_keywords(keywords, without)).items():
        groups[group] = {name: regions.of_harp(values) for name, values in columns.items()}
    groups["keywords"][KNOWN, "sharp"] = regions.available["sharp"].to_numpy()
    groups["spots"] = _spots(regions) | _spot_shares(regions)
    groups["history"] = _region_history(regions)
    groups["position"] = _position(regions)
    groups[ALWAYS] = {(KNOWN, "numbered"): regions.numbered}
    for group, columns in sun_groups(regions).items():
        groups[group] |= _take(columns, regions["time_index"])
    regions.feature_tables[key] = as_table(groups, without)
    return regions.feature_tables[key]


def harp_table(harps: Samples, keywords: Sequence[str], without: Collection[str] = ()) -> pd.DataFrame:
    """Return the features that each HARP has from its own records and from the flares of all its regions."""
    known = region_history_known(harps.table, harps.flares)
    history = _own_flares(harps.table, NO_FLARES if harps.flares is None else harps.flares)
    groups = _record_groups(harps, kept_keywords(keywords, without))
    groups["history"] = _where(known, history) | {(KNOWN, "flares"): known}
    groups[ALWAYS] = {(KNOWN, "numbered"): harps.numbered}
    return as_table(groups, without)


def sun_groups(regions: Regions) -> dict[str, Columns]:
    """Return the features of the whole Sun at each of the regions' `times`, by group."""
    return {
        "history": _where(regions.sun["flares"].to_numpy(), _under("sun", regions.sun_activity)),
        "spots": {("sun", "area"): np.log(regions.sun["area"].to_numpy() + 100)},
        ALWAYS: {(KNOWN, f"since_{year}"): regions.times >= np.datetime64(year) for year in _ERAS},
    }


def as_table(groups: dict[str, Columns], without: Collection[str]) -> pd.DataFrame:
    """Join the groups that `without` does not name into one table, whose columns are (group, driver, name)."""
    kept = {
        (group, *name): values
        for group, columns in groups.items()
        if group not in without
        for name, values in columns.items()
    }
    names = pd.MultiIndex.from_tuples(kept, names=["group", "driver", "name"])
    return pd.DataFrame(np.array(list(kept.values()), np.float32).T, columns=names, copy=False)


def feature_names(table: pd.DataFrame) -> np.ndarray:
    """Return the names under which a model stores a feature table's columns, such as "spots/area"."""
    return np.array([f"{driver}/{name}" for _, driver, name in table.columns.tolist()], str)


def select_features(table: pd.DataFrame, names: np.ndarray) -> pd.DataFrame:
    """Return the columns that have these `feature_names`, in that order."""
    places = {name: place for place, name in enumerate(feature_names(table))}
    return table.take([places[name] for name in names], axis=1)


def ramp(values: np.ndarray, start: float, end: float) -> np.ndarray:
    """Return 0 at `start` and 1 at `end`, with a straight line between and constant values beyond."""
    return np.clip((values - start) / (end - start), 0, 1)


def last_rotation_weight(regions: Regions) -> np.ndarray:
    """Return how much each region's last rotation counts: 1 at the east limb, and 0 once it has its own past."""
    return np.nan_to_num(ramp(regions["longitude"], -45, -75))


def area_share(regions: Regions) -> np.ndarray:
    """Return each region's share of its HARP's spot area. A region without spots still gets a little."""
    return _share(regions, regions.area + 5)


def _harp_surroundings(harps: Samples, without: Collection[str]) -> pd.DataFrame:
    """Describe each HARP by the spots and the position of its largest region, and by the whole Sun."""
    regions = Regions.around(harps, harps.times)
    largest = regions.rows_of(harps)
    groups = {"spots": _take(_spots(regions), largest), "position": _take(_position(regions), largest)}
    total_area = np.where(regions["summary"][largest] >= 0, regions.by_harp(regions.area), np.nan)
    groups["spots"]["spots", "total_area"] = np.log(total_area + 10)
    for group, columns in sun_groups(regions).items():
        groups[group] = groups.get(group, {}) | _take(columns, regions.harp_time_index)
    return as_table(groups, without)


def _record_groups(harps: Samples, keywords: Sequence[str]) -> dict[str, Columns]:
    """Return the groups `keywords` and `columns`: each one's latest value, and its peak and change over a day."""
    used_records, window = np.unique(harps.window_rows(DAY_OF_STEPS), return_inverse=True)
    values = log_values(harps.records.reindex(columns=list(keywords)).take(used_records), keywords)
    groups: dict[str, Columns] = {}
    for keyword, column in zip(keywords, values.T, strict=True):
        last_day = column[window]
        level = driver_of(keyword)
        trend = "trend" if keyword in KEYWORDS else level
        features = groups.setdefault(group_of(keyword), {})
        features[level, keyword] = last_day[:, -1]
        features[level, f"highest_{keyword}"] = last_day.max(axis=1)
        features[trend, f"change_{keyword}"] = last_day[:, -1] - last_day.mean(axis=1)
    features = groups.setdefault("keywords", {})
    for upper, lower in STRESS_RATIOS:
        if upper in keywords and lower in keywords:
            features["field", f"{upper}_over_{lower}"] = features["field", upper] - features["field", lower]
    features[KNOWN, "nrt"] = (harps.table["series"] == NRT).to_numpy()
    features[KNOWN, "record_age"] = np.log1p(harps.record_age.to_numpy() / np.timedelta64(2, "h"))
    features[KNOWN, "tracked"] = np.minimum(harps.days_tracked(), 1)
    return groups


def _position(regions: Regions) -> Columns:
    """Return the group `position`: the longitude, and ramps that rise towards each limb."""
    # The archives give no position of a HARP that has no number, so nothing can be learned about that pair.
    longitude = np.where(regions.numbered, regions["longitude"], np.nan)
    features = {(KNOWN, "position"): ~np.isnan(longitude), ("position", "longitude"): longitude}
    for degrees in (50, 70, 85):
        features["position", f"west_{degrees}"] = ramp(longitude, degrees, degrees + 20)
        features["position", f"east_{degrees}"] = ramp(-longitude, degrees, degrees + 20)
    return features


def _spots(regions: Regions) -> Columns:
    """Return each region's latest summary, its change over two days, and the summary of its last rotation."""
    spots, summary = regions.spots, regions["summary"]
    described = _describe_summaries(spots)
    features: Columns = {("spots", name): pick(values, summary) for name, values in described.items()}
    features[KNOWN, "summaries"] = regions.available["summaries"].to_numpy()
    features[KNOWN, "in_summaries"] = summary >= 0
    features[KNOWN, "due"] = regions["due"]

    days_since_summary = (regions["issue_time"] - pick(spots.valid, summary, NEVER)) / DAY
    features["spotless", "spotless"] = (summary >= 0) & ~regions.spotted & ~regions["due"]
    features["spotless", "age"] = np.log(np.where(regions["due"], np.nan, days_since_summary) + 0.5)

    for days in range(1, SUMMARY_DAYS + 1):
        earlier = spots.earlier(days)
        is_new = pick(earlier < 0, summary)
        features["change", f"new_{days}d"] = np.where(regions.of_sun("days") >= days, is_new, np.nan)
        for name in ("area", "count", "G", "D"):
            change = described[name] - pick(described[name], earlier)
            features["change", f"{name}_{days}d"] = pick(change, summary)

    weight = last_rotation_weight(regions) * (regions.previous >= 0)
    features["return", "weight"] = weight
    for name in ("peak", "count", "G", "D"):
        features["return", name] = weight * np.nan_to_num(pick(described[name], regions.previous))
    return features


def _describe_summaries(spots: Spots) -> dict[str, np.ndarray]:
    """Turn every row of the summaries into numbers. B, G and D mark the magnetic classes beta, gamma and delta."""
    table = spots.table
    letters, magnetic_class = table["spot_class"].str, table["mag_class"]
    features = {
        "area": np.log(spots.area + 10),
        "peak": np.log(spots.peak_area + 10),
        "extent": np.log1p(table["extent"]),
        "count": np.log1p(table["spots"]),
        "symmetric": letters[1].isin(["S", "H"]),
        "unipolar": letters[0] == "H",
    }
    for place, (name, ranks) in enumerate(MCINTOSH_RANKS.items()):
        features[name] = letters[place].map(ranks)
    for letter in "BGD":
        features[letter] = magnetic_class.str.contains(letter).where(magnetic_class.notna())
    return {name: np.asarray(values, np.float32) for name, values in features.items()}


def _spot_shares(regions: Regions) -> Columns:
    """Return each region's share of the regions, the spot area and the spots of its HARP."""
    spot_count = np.nan_to_num(pick(regions.spots.table["spots"], regions["summary"]))
    share_of_area = area_share(regions)
    return {
        ("share", "regions"): np.log(_share(regions, np.ones(len(regions)))),
        ("share", "area"): share_of_area,
        ("share", "log_area"): np.log(share_of_area),
        ("share", "spots"): np.log(_share(regions, spot_count * regions.spotted + 0.5)),
    }


def _share(regions: Regions, amounts: np.ndarray) -> np.ndarray:
    """Return each region's part of its HARP's total."""
    return np.where(regions.neighbours_known, amounts / regions.of_harp(regions.by_harp(amounts)), np.nan)


def _own_flares(table: pd.DataFrame, flares: FlareList) -> Columns:
    """Describe the recent flares of each row's `noaa_ars`."""
    past = region_past(table, flares)
    return _under("flares", region_features(past)) | _under("flares", steadiness_features(past))


def _region_history(regions: Regions) -> Columns:
    """Return each region's own flares, its share of its HARP's flares, and the flares of its last rotation."""
    own_flares = _own_flares(regions.table, regions.flares)
    features = _where(~regions["due"], own_flares)

    recent = np.expm1(own_flares["flares", "recent"])
    of_neighbours = np.maximum(regions.of_harp(regions.by_harp(recent)) - recent, 0)
    features["share", "flares"] = np.log(_share(regions, recent + 0.5))
    features["share", "others"] = np.log1p(of_neighbours)

    returned = np.flatnonzero(regions.previous >= 0)
    last_summary = regions.previous[returned]
    after_setting = {
        "noaa_ars": regions.spots.number[last_summary].astype(str),
        "issue_time": regions.spots.valid[last_summary] + 2 * DAY,
    }
    past = region_past(pd.DataFrame(after_setting), regions.flares)
    for name, weights in {"C": past.size >= 1, "M": past.size >= 10, "flux": past.size}.items():
        inherited = np.bincount(returned, np.log1p(past.decayed(weights, 4)), len(regions))
        features["return", name] = inherited * last_rotation_weight(regions)

    has_history = regions.available["flares"].to_numpy()
    return _where(has_history & regions.numbered, features) | {(KNOWN, "flares"): has_history}


def _under(driver: str, table: pd.DataFrame) -> Columns:
    return {(driver, str(name)): values.to_numpy() for name, values in table.items()}


def _where(known: np.ndarray, columns: Columns) -> Columns:
    return {name: np.where(known, values, np.nan) for name, values in columns.items()}


def _take(columns: Columns, rows: np.ndarray) -> Columns:
    return {name: values[rows] for name, values in columns.items()}
