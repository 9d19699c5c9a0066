"""Compute the table of features of each region or HARP. Training and forecasts both use this module.

Each column of a feature table is labelled (group, driver, name). The group is the set of features that `without=`
leaves out together, such as "spots". The driver is the cause under which a forecast's explanation reports the
feature, such as "trend". A value that is not known is NaN.

Stored models select their features by driver and name. A feature may therefore be added, but an existing feature's
name and formula must never change.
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
"""The groups of features: SHARP keywords, sunspots, earlier flares, position on the disc and the user's columns."""

ALWAYS = "always"
"""The group of the features that `without=` cannot leave out, such as whether the date is after 2020."""
KNOWN = "known"
"""The driver of the features that say which inputs are available. Explanations of forecasts never name it."""
COLUMN = "column "
"""The driver of one of the user's columns is this prefix and then the column's name."""
SUMMARY_DAYS, RETURN_DAYS = 2, 21
"""The days of region summaries that are needed to see a region's changes, and to see its previous rotation."""
MCINTOSH_RANKS = {
    "group": {"A": 0, "H": 0, "B": 1, "C": 2, "D": 3, "E": 4, "F": 5},
    "penumbra": {"X": 0, "R": 1, "S": 2, "A": 3, "H": 3, "K": 4},
    "interior": {"X": 0, "O": 1, "I": 2, "C": 3},
}
"""The three letters of a McIntosh class, each ranked from simple to complex."""

Columns: TypeAlias = dict[tuple[str, str], np.ndarray]
"""The features of one group: a mapping from (driver, name) to an array with one value for each row."""

# Similar sunspots have more listed flares after each of these years: the flare lists became more complete, and then
# GOES 16 became the primary satellite.
_ERAS = ("2010", "2020")


def group_of(keyword: str) -> str:
    """Return the feature group of a column of the records: "keywords" for a SHARP keyword, and otherwise "columns"."""
    return "keywords" if keyword in KEYWORDS else "columns"


def driver_of(keyword: str) -> str:
    """Return the driver under which a column's latest value is explained: "field" for any SHARP keyword."""
    return "field" if keyword in KEYWORDS else COLUMN + keyword


def parse_without(without: str | Sequence[str] | None, keywords: Sequence[str]) -> tuple[str, ...]:
    """Check the user's `without=`, and return the names of the feature groups and keywords to leave out."""
    texts = [without] if isinstance(without, str) else without or ()
    names = parse_keywords([name for text in texts for name in text.split(",")])
    names = tuple(name if name in keywords else name.lower() for name in names)
    for name in names:
        if name not in GROUPS and name not in keywords:
            raise InputError(
                f"`without=` cannot be {name!r}. Choose a group of features ({', '.join(GROUPS)}), or one of the "
                f"method's keywords ({', '.join(keywords)})."
            )
    return names


def kept_keywords(keywords: Sequence[str], without: Collection[str]) -> tuple[str, ...]:
    """Return the `keywords` that remain after leaving out the keywords and feature groups named in `without`."""
    return tuple(name for name in keywords if name not in without and group_of(name) not in without)


def feature_table(samples: Samples, keywords: Sequence[str], without: Collection[str] = ()) -> pd.DataFrame:
    """Compute the features of each sample from the data that was known at the sample's issue time.

    Parameters
    ----------
    samples
        The regions or HARPs at their issue times, as a method's `fit` and `predict_proba` receive them.
    keywords
        The SHARP keywords, and any other columns of the records, from which to make features.
    without
        The single keywords to leave out, or whole groups of features: "keywords", "spots", "history", "position" or
        "columns".

    Returns
    -------
    pandas.DataFrame
        One row for each sample and one float32 column for each feature, with NaN where a value is not known. The
        columns have three levels: the feature's `group`, the `driver` under which a forecast's explanation reports
        the feature, and the feature's `name`.
    """
    if isinstance(samples, RegionSamples):
        return region_table(samples.regions, keywords, without).take(samples.rows).reset_index(drop=True)
    return pd.concat([harp_table(samples, keywords, without), _harp_surroundings(samples, without)], axis=1)


def region_table(regions: Regions, keywords: Sequence[str], without: Collection[str] = ()) -> pd.DataFrame:
    """Return the table of features with one row for each row of `regions`. The table is computed once and cached."""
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
        groups[group] |= _take_rows(columns, regions["time_index"])
    regions.feature_tables[key] = as_table(groups, without)
    return regions.feature_tables[key]


def harp_table(harps: Samples, keywords: Sequence[str], without: Collection[str] = ()) -> pd.DataFrame:
    """Return a table of each HARP's features, from its SHARP records and the earlier flares of its NOAA regions."""
    known = region_history_known(harps.table, harps.flares)
    history = _own_flares(harps.table, NO_FLARES if harps.flares is None else harps.flares)
    groups = _record_groups(harps, kept_keywords(keywords, without))
    groups["history"] = _only_where(known, history) | {(KNOWN, "flares"): known}
    groups[ALWAYS] = {(KNOWN, "numbered"): harps.numbered}
    return as_table(groups, without)


def sun_groups(regions: Regions) -> dict[str, Columns]:
    """Return the features of the whole Sun at each issue time: its recent flares, its total spot area and the era."""
    return {
        "history": _only_where(regions.sun["flares"].to_numpy(), _with_driver("sun", regions.sun_activity)),
        "spots": {("sun", "area"): np.log(regions.sun["area"].to_numpy() + 100)},
        ALWAYS: {(KNOWN, f"since_{year}"): regions.times >= np.datetime64(year) for year in _ERAS},
    }


def as_table(groups: dict[str, Columns], without: Collection[str]) -> pd.DataFrame:
    """Join groups of features into one float32 table, and leave out the groups that are named in `without`."""
    kept = {
        (group, *name): values
        for group, columns in groups.items()
        if group not in without
        for name, values in columns.items()
    }
    names = pd.MultiIndex.from_tuples(kept, names=["group", "driver", "name"])
    return pd.DataFrame(np.array(list(kept.values()), np.float32).T, columns=names, copy=False)


def feature_names(table: pd.DataFrame) -> np.ndarray:
    """Return the name that each column of a feature table has in a model file.

    The name joins the driver, which is the cause that a forecast reports, and the feature, as in "spots/area".
    """
    return np.array([f"{driver}/{name}" for _, driver, name in table.columns.tolist()], str)


def select_features(table: pd.DataFrame, names: np.ndarray) -> pd.DataFrame:
    """Pick from a table the features that a model was trained on, in the order of training.

    `names` comes from the model file, and is what `feature_names` gave for the training table.
    """
    places = {name: place for place, name in enumerate(feature_names(table))}
    return table.take([places[name] for name in names], axis=1)


def ramp(values: np.ndarray, start: float, end: float) -> np.ndarray:
    """Scale `values` linearly so that `start` becomes 0 and `end` becomes 1, and clip the result to [0, 1]."""
    return np.clip((values - start) / (end - start), 0, 1)


def last_rotation_weight(regions: Regions) -> np.ndarray:
    """Return the weight, from 0 to 1, of the features that describe each region's previous rotation.

    The weight is 1 east of E75. It falls linearly to 0 at E45, by when the region has been observed for several days.
    """
    return np.nan_to_num(ramp(regions["longitude"], -45, -75))


def area_share(regions: Regions) -> np.ndarray:
    """Return each region's fraction of its HARP's spot area.

    Five millionths of a hemisphere are added to each area, so that a region without spots has a fraction above 0.
    """
    return _share(regions, regions.area + 5)


def _harp_surroundings(harps: Samples, without: Collection[str]) -> pd.DataFrame:
    """Return each HARP's features from the spots and position of its largest region, and from the whole Sun."""
    regions = Regions.around(harps, harps.times)
    largest = regions.rows_of(harps)
    groups = {
        "spots": _take_rows(_spots(regions), largest),
        "position": _take_rows(_position(regions), largest),
    }
    total_area = np.where(regions["summary"][largest] >= 0, regions.by_harp(regions.area), np.nan)
    groups["spots"]["spots", "total_area"] = np.log(total_area + 10)
    for group, columns in sun_groups(regions).items():
        groups[group] = groups.get(group, {}) | _take_rows(columns, regions.harp_time_index)
    return as_table(groups, without)


def _record_groups(harps: Samples, keywords: Sequence[str]) -> dict[str, Columns]:
    """Return the feature groups "keywords" and "columns", which come from the SHARP records.

    Each column gives three features on the scale of `log_values`: its latest value, its maximum over the last day,
    and its latest value minus its mean over that day.
    """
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
    """Return the feature group "position": the longitude in degrees, and ramps that rise towards each limb."""
    # The training data has no position for a HARP without a NOAA number, so no model has learned from one.
    longitude = np.where(regions.numbered, regions["longitude"], np.nan)
    features = {(KNOWN, "position"): ~np.isnan(longitude), ("position", "longitude"): longitude}
    for degrees in (50, 70, 85):
        features["position", f"west_{degrees}"] = ramp(longitude, degrees, degrees + 20)
        features["position", f"east_{degrees}"] = ramp(-longitude, degrees, degrees + 20)
    return features


def _spots(regions: Regions) -> Columns:
    """Return the features of each region's sunspots: now, their change over two days, and on the previous rotation."""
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
    """Turn each row of the region summaries into numerical features of its sunspot group.

    The features B, G and D say whether the Mount Wilson magnetic class includes beta, gamma and delta.
    """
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
    """Return each region's fraction of its HARP's totals: the number of regions, the spot area and the spot count."""
    spot_count = np.nan_to_num(pick(regions.spots.table["spots"], regions["summary"]))
    share_of_area = area_share(regions)
    return {
        ("share", "regions"): np.log(_share(regions, np.ones(len(regions)))),
        ("share", "area"): share_of_area,
        ("share", "log_area"): np.log(share_of_area),
        ("share", "spots"): np.log(_share(regions, spot_count * regions.spotted + 0.5)),
    }


def _share(regions: Regions, amounts: np.ndarray) -> np.ndarray:
    """Divide each region's amount by the sum over its HARP's regions. The result is NaN where those are not known."""
    return np.where(regions.neighbours_known, amounts / regions.of_harp(regions.by_harp(amounts)), np.nan)


def _own_flares(table: pd.DataFrame, flares: FlareList) -> Columns:
    """Return the features of the recent flares in the NOAA regions that each row lists in `noaa_ars`."""
    past = region_past(table, flares)
    return _with_driver("flares", region_features(past)) | _with_driver("flares", steadiness_features(past))


def _region_history(regions: Regions) -> Columns:
    """Return the features of each region's flares: its own, its fraction of its HARP's, and its previous rotation's."""
    own_flares = _own_flares(regions.table, regions.flares)
    features = _only_where(~regions["due"], own_flares)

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
        activity_at_setting = np.log1p(past.decayed(weights, 4))
        inherited = np.bincount(returned, weights=activity_at_setting, minlength=len(regions))
        features["return", name] = inherited * last_rotation_weight(regions)

    has_history = regions.available["flares"].to_numpy()
    return _only_where(has_history & regions.numbered, features) | {(KNOWN, "flares"): has_history}


def _with_driver(driver: str, table: pd.DataFrame) -> Columns:
    """Return the columns of `table` as features that belong to `driver`."""
    return {(driver, str(name)): values.to_numpy() for name, values in table.items()}


def _only_where(known: np.ndarray, columns: Columns) -> Columns:
    """Return the features with NaN in the rows where `known` is false."""
    return {name: np.where(known, values, np.nan) for name, values in columns.items()}


def _take_rows(columns: Columns, rows: np.ndarray) -> Columns:
    """Return the given `rows` of each feature."""
    return {name: values[rows] for name, values in columns.items()}
