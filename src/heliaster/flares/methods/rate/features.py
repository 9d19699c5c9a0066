"""What the default method knows of a HARP, a region and the whole Sun, in training and forecasts alike.

Columns are (driver, name), where a driver is what a person is told. What is not known is NaN.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from heliaster.flares.data.events import FlareList
from heliaster.flares.data.events.coverage import DAY, NEVER
from heliaster.flares.data.keywords import KEYWORDS, STRESS_RATIOS, log_values
from heliaster.flares.data.series import NRT
from heliaster.flares.features.history import (
    region_features,
    region_history_known,
    region_past,
    sun_features,
    sun_past,
)
from heliaster.flares.features.regions import NO_FLARES, Regions
from heliaster.flares.features.samples import Samples
from heliaster.flares.features.spots import Spots, pick

Features = dict[tuple[str, str], np.ndarray]

KNOWN = "known"
"""The driver of the features that say what is known, which are no property of the region."""
OWN_COLUMN = "column "
"""Begins the driver of a column that is no SHARP keyword."""
FROM_RECORDS = ("field", "trend", OWN_COLUMN)
SUMMARY_DAYS, RETURN_DAYS = 2, 21
"""For how long the summaries must have run to show a region's changes, and its last rotation."""

_DAY_OF_STEPS = 16
# McIntosh's three letters, each ranked from simple to complex.
MCINTOSH_RANKS = {
    "group": {"A": 0, "H": 0, "B": 1, "C": 2, "D": 3, "E": 4, "F": 5},
    "penumbra": {"X": 0, "R": 1, "S": 2, "A": 3, "H": 3, "K": 4},
    "interior": {"X": 0, "O": 1, "I": 2, "C": 3},
}
# The same spots go with more listed flares in each era: lists grew fuller, and then GOES 16 took over.
_ERAS = ("2010", "2020")


def of_harps(harps: Samples, keywords: Sequence[str]) -> pd.DataFrame:
    """Return one row of features for each HARP, from its records and the flares of all its regions."""
    known = region_history_known(harps.table, harps.flares)
    history = _history(harps.table, NO_FLARES if harps.flares is None else harps.flares)
    features = {name: np.where(known, column, np.nan) for name, column in history.items()}
    return pd.DataFrame(_field(harps, keywords) | features | {(KNOWN, "flares"): known}, dtype=np.float32)


def of_regions(regions: Regions, keywords: Sequence[str]) -> pd.DataFrame:
    """Return one row of features for each region."""
    numbered = (regions.table["noaa_ars"] != "").to_numpy()
    known = {name: column.to_numpy() for name, column in regions.inputs.items()} | {
        "numbered": numbered,
        "in_summaries": regions["summary"] >= 0,
        "due": regions["due"],
    }
    features = {(KNOWN, str(name)): column for name, column in known.items()}
    features |= _position(regions, numbered) | _spots(regions) | _flares(regions, numbered)
    features |= {name: regions.of_harp(column) for name, column in _field(regions.harps, keywords).items()}
    features |= {name: column[regions["moment"]] for name, column in _sun(regions).items()}
    return pd.DataFrame(features, dtype=np.float32)


def of_disk(regions: Regions) -> pd.DataFrame:
    """Return one row of features for each issue time."""
    known = {name: regions.sun[name].to_numpy() for name in ("sharp", "summaries", "flares")}
    known |= {"nrt": regions.total(regions.nrt) > 0, "regions": known["sharp"] | known["summaries"]}
    sun = _sun(regions)
    features = {(KNOWN, name): column for name, column in known.items()} | sun
    # Where no region is known, the flares have no sum to correct: they are the whole forecast.
    for (driver, name), column in sun.items():
        if driver == "sun":
            features["sun alone", name] = np.where(known["regions"], np.nan, column)
    # A spotless day between two active weeks is not one of solar minimum.
    features["spots", "none"] = regions.sun["spotless"].to_numpy()
    for days in (7, RETURN_DAYS):
        area = np.where(known["summaries"], regions.spots.mean_area(regions.times, days), np.nan)
        features["spots", f"area_{days}d"] = np.log(area + 3)
    return pd.DataFrame(features, dtype=np.float32)


def ramp(values: np.ndarray, start: float, end: float) -> np.ndarray:
    """Rise from 0 at `start` to 1 at `end`."""
    return np.clip((values - start) / (end - start), 0, 1)


def inheritance(regions: Regions) -> np.ndarray:
    """Return how much a region's last rotation counts: fully at the east limb, and not once it has its own past."""
    return np.nan_to_num(ramp(regions["longitude"], -45, -75))


def _position(regions: Regions, numbered: np.ndarray) -> Features:
    # Archives give no position of a HARP that has no number, so nothing can be learned about that pair.
    longitude = np.where(numbered, regions["longitude"], np.nan)
    features = {(KNOWN, "position"): ~np.isnan(longitude), ("position", "longitude"): longitude}
    for degrees in (50, 70, 85):
        features["position", f"west_{degrees}"] = ramp(longitude, degrees, degrees + 20)
        features["position", f"east_{degrees}"] = ramp(-longitude, degrees, degrees + 20)
    return features


def _described(spots: Spots) -> Features:
    """Describe every row of the summaries."""
    table, letters = spots.table, spots.table["spot_class"].str
    features = {
        ("spots", "area"): np.log(spots.area + 10),
        ("spots", "peak"): np.log(spots.peak_area + 10),
        ("spots", "extent"): np.log1p(table["extent"]),
        ("spots", "count"): np.log1p(table["spots"]),
        ("spots", "symmetric"): letters[1].isin(["S", "H"]),
        ("spots", "unipolar"): letters[0] == "H",
    }
    for place, (name, ranks) in enumerate(MCINTOSH_RANKS.items()):
        features["spots", name] = letters[place].map(ranks)
    for letter in "BGD":
        features["spots", letter] = table["mag_class"].str.contains(letter).where(table["mag_class"].notna())
    return {name: np.asarray(column, np.float32) for name, column in features.items()}


def _spots(regions: Regions) -> Features:
    spots, rows, described = regions.spots, regions["summary"], _described(regions.spots)
    days_run = regions.sun["days"].to_numpy()[regions["moment"]]
    features = {name: pick(column, rows) for name, column in described.items()}
    age = (regions["issue_time"] - pick(spots.valid, rows, NEVER)) / DAY
    features["spotless", "spotless"] = (rows >= 0) & ~regions.spotted & ~regions["due"]
    features["spotless", "age"] = np.log(np.where(regions["due"], np.nan, age) + 0.5)
    for days in range(1, SUMMARY_DAYS + 1):
        before = spots.earlier(days)
        features["change", f"new_{days}d"] = np.where(days_run >= days, pick(before < 0, rows), np.nan)
        for name in (("spots", "area"), ("spots", "count"), ("spots", "G"), ("spots", "D")):
            change = described[name] - pick(described[name], before)
            features["change", f"{name[1]}_{days}d"] = pick(change, rows)
    weight = inheritance(regions) * (regions.previous >= 0)
    features["return", "weight"] = weight
    for name in (("spots", "peak"), ("spots", "count"), ("spots", "G"), ("spots", "D")):
        features["return", name[1]] = weight * np.nan_to_num(pick(described[name], regions.previous))
    area = np.where(regions.spotted, pick(spots.area, rows), 0) + 5
    count = np.where(regions.spotted, np.expm1(np.nan_to_num(features["spots", "count"])), 0) + 0.5
    return features | {
        ("share", "regions"): np.log(_share(regions, np.ones(len(regions)))),
        ("share", "area"): _share(regions, area),
        ("share", "log_area"): np.log(_share(regions, area)),
        ("share", "spots"): np.log(_share(regions, count)),
    }


def _share(regions: Regions, amounts: np.ndarray) -> np.ndarray:
    """Return each region's part of its HARP's total."""
    return np.where(regions.truly_grouped, amounts / regions.of_harp(regions.by_harp(amounts)), np.nan)


def _field(harps: Samples, keywords: Sequence[str]) -> Features:
    window = harps.window_rows(_DAY_OF_STEPS)
    used, window = np.unique(window, return_inverse=True)
    values = log_values(harps.records.reindex(columns=list(keywords)).take(used), keywords)
    features = {}
    for keyword, column in zip(keywords, values.T, strict=True):
        day = column[window]
        level, trend = ("field", "trend") if keyword in KEYWORDS else (OWN_COLUMN + keyword,) * 2
        features[level, keyword] = day[:, -1]
        features[level, f"highest_{keyword}"] = day.max(axis=1)
        features[trend, f"change_{keyword}"] = day[:, -1] - day.mean(axis=1)
    for upper, lower in STRESS_RATIOS:
        if upper in keywords and lower in keywords:
            features["field", f"{upper}_over_{lower}"] = features["field", upper] - features["field", lower]
    features[KNOWN, "nrt"] = (harps.table["series"] == NRT).to_numpy()
    features[KNOWN, "record_age"] = np.log1p(harps.record_age.to_numpy() / np.timedelta64(2, "h"))
    features[KNOWN, "tracked"] = np.minimum(harps.days_tracked(), 1)
    return features


def _history(table: pd.DataFrame, flares: FlareList) -> Features:
    """Sum up the flares of each row's regions."""
    past = region_past(table, flares)
    own = {str(name): column.to_numpy() for name, column in region_features(past).items()}
    own["recent"] = past.decayed(past.size >= 1, 4)
    own["size"] = past.decayed(np.log(np.maximum(past.size, 1)), 4) / (own["recent"] + 2)
    own["recent"] = np.log1p(own["recent"])
    # Steady flaring says more than one burst.
    for name, size, days, parts in (("C_quarter_days", 1, 2, 4), ("C_days", 1, 5, 1), ("M_days", 10, 5, 1)):
        within, flared = (
            (past.size >= size) & (past.days_ago < days),
            np.zeros((len(table), days * parts), bool),
        )
        flared[past.sample[within], (past.days_ago[within] * parts).astype(int)] = True
        own[name] = flared.sum(axis=1)
    return {("flares", name): column for name, column in own.items()}


def _flares(regions: Regions, numbered: np.ndarray) -> Features:
    flares, spots, previous = regions.flares, regions.spots, regions.previous
    history = _history(regions.table, flares)
    features = {name: np.where(regions["due"], np.nan, column) for name, column in history.items()}
    recent = np.expm1(history["flares", "recent"])
    features["share", "flares"] = np.log(_share(regions, recent + 0.5))
    features["share", "others"] = np.log1p(np.maximum(regions.of_harp(regions.by_harp(recent)) - recent, 0))
    returned = np.flatnonzero(previous >= 0)
    when_set = {
        "noaa_ars": spots.number[previous[returned]].astype(str),
        "issue_time": spots.valid[previous[returned]] + 2 * DAY,
    }
    then = region_past(pd.DataFrame(when_set), flares)
    for name, weights in {"C": then.size >= 1, "M": then.size >= 10, "flux": then.size}.items():
        inherited = np.bincount(returned, np.log1p(then.decayed(weights, 4)), len(regions))
        features["return", name] = inherited * inheritance(regions)
    known = regions.inputs["flares"].to_numpy() & numbered
    return {name: np.where(known, column, np.nan) for name, column in features.items()}


def _sun(regions: Regions) -> Features:
    flares = regions.flares
    past = sun_past(regions.times, flares)
    own = {str(name): column.to_numpy() for name, column in sun_features(regions.times, flares).items()}
    counted = past.size >= 1
    # Flares that have no region mostly come from one that is rising, or has just set.
    stray = counted & (past.region == 0)
    own["unassigned"] = (past.decayed(stray, 10) + 0.5) / (past.decayed(counted, 10) + 4)
    for days in (0.5, 2):
        own[f"stray_{days}d"] = np.log1p(past.decayed(stray * np.sqrt(past.size), days))
    # Over a bright background weak flares go unlisted, and the others gain in class.
    sizes = {"size": np.log(np.maximum(past.size, 0.1)), "weak": past.size < 1.5, "below_C": ~counted}
    for days in (1, 5):
        listed = past.decayed(np.ones(1), days) + 1
        own |= {f"{name}_{days}d": past.decayed(values, days) / listed for name, values in sizes.items()}
    own["flux"] = np.log1p(past.decayed(counted * np.sqrt(past.size), 0.5))
    features = {
        ("sun", name): np.where(regions.sun["flares"], column, np.nan) for name, column in own.items()
    }
    features["sun", "area"] = np.log(regions.sun["area"].to_numpy() + 100)
    return features | {(KNOWN, f"since_{year}"): regions.times >= np.datetime64(year) for year in _ERAS}
