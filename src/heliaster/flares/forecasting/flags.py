"""The caveats of a forecast row."""

from collections.abc import Mapping
from typing import TypeAlias

import numpy as np
import pandas as pd

from heliaster.flares.data.keywords import log_values
from heliaster.flares.data.sharp.units import out_of_proportion
from heliaster.flares.data.summaries.areas import too_large
from heliaster.flares.features.regions import Regions
from heliaster.flares.features.samples import STALE_AFTER, Samples
from heliaster.flares.features.spots import OVERDUE, pick
from heliaster.flares.forecasting.model import FlareModel
from heliaster.flares.methods.rate.features import RETURN_DAYS, SUMMARY_DAYS, inheritance
from heliaster.flares.methods.rate.rows import Rows

Flags: TypeAlias = Mapping[str, bool]

MEANINGS = {
    "simulated": "The inputs, or those that the model learned from, are simulated. This is no real forecast.",
    "no_noaa_number": "The HARP has no NOAA number yet, so its own flares and spots are not known.",
    "due_to_return": "The region went over the west limb two weeks ago. If it lasted, it will get a new number.",
    "no_flare_history": "Recent flares are not known, so the forecast does without them.",
    "late_flare_list": "SWPC has not yet said which regions made the latest flares, so the chance may be off.",
    "no_image": "No readable magnetogram goes with the latest record, so the forecast does without one.",
    "other_image_format": "The model saw only FITS files, or only pictures, and their grey scales differ.",
    "short_history": "The records, summaries or flares begin too recently to show the region's past.",
    "stale": "The latest record is over 4 hours old, or the latest summary over a day.",
    "near_limb": "The region is over 70 degrees from the central meridian, where it is hard to measure.",
    "outside_training": "A keyword, the spot area or the series lies outside what the model was trained on.",
    "single_region": "Only one HARP was given. If there are others, the full-disk probability is too low.",
    "summaries_only": "With no fresh SHARP records, this rests on SWPC's region summaries and flare history.",
    "no_regions": "No record or summary covers this time, so the regions on the Sun are not known.",
    "flagged_regions": "Most of the full disk's risk comes from regions that are flagged.",
    "regions_missing": "A HARP's latest records could not be had, so the full-disk probability may be low.",
}
LIMB_DEGREES = 70
_RANGE_MARGIN = 0.05
_FLARE_DAYS = 6
# A large HARP whose flux halves within a day is going over the limb. In log10 of Mx.
_LARGE_FLUX, _COLLAPSE = 22, 0.3


def record_flags(samples: Samples, model: FlareModel) -> dict[str, np.ndarray]:
    """Return a mask of the HARPs for each flag that their records can raise."""
    masks = {
        "simulated": samples.simulated | model.card["training"]["simulated"],
        "short_history": samples.days_tracked() < 0.99,
        "stale": samples.record_age > STALE_AFTER,
        "near_limb": samples.latest(["LON_FWT"])["LON_FWT"].abs() > LIMB_DEGREES,
        "outside_training": _outside_training(samples, model) if len(samples) else [],
    }
    return {name: np.asarray(mask, bool) for name, mask in masks.items()}


def region_flags(regions: Regions, rows: Rows, model: FlareModel) -> pd.DataFrame:
    """Return a column of booleans for each flag, with a row for each region."""
    own = {name: regions.of_harp(mask, False) for name, mask in record_flags(regions.harps, model).items()}
    sun = _sun_flags(regions, model).take(regions["moment"]).reset_index(drop=True)
    days_of_summaries = regions.sun["days"].to_numpy()[regions["moment"]]
    days_needed = np.where(inheritance(regions) > 0, RETURN_DAYS, SUMMARY_DAYS)
    flux, highest = (
        rows.features.reindex(columns=[("field", "USFLUX"), ("field", "highest_USFLUX")]).to_numpy().T
    )
    setting = np.isnan(regions["longitude"]) & (highest > _LARGE_FLUX) & (highest - flux > _COLLAPSE)
    masks = {
        "simulated": own["simulated"] | sun["simulated"],
        "summaries_only": sun["summaries_only"],
        "no_noaa_number": regions["noaa_ar"] == 0,
        "due_to_return": regions["due"],
        "no_flare_history": ~regions.inputs["flares"],
        "short_history": own["short_history"]
        | sun["short_history"]
        | ((days_of_summaries < days_needed) & ~regions["due"]),
        "stale": own["stale"] | sun["stale"],
        "near_limb": ((np.abs(regions["longitude"]) > LIMB_DEGREES) & ~regions["due"]) | setting,
        "outside_training": own["outside_training"]
        | pick(too_large(regions.spots.table), regions["summary"], False),
    }
    return pd.DataFrame(masks)


def disk_flags(regions: Regions, flags: pd.DataFrame, risk: np.ndarray, model: FlareModel) -> pd.DataFrame:
    """Return the same for the full disk at each issue time, given the regions' `flags` and chances of an M flare."""
    own, sun, harps = _sun_flags(regions, model), regions.sun, regions.harps
    moments = np.searchsorted(regions.times, harps.table["issue_time"].to_numpy())
    count, fresh = (
        np.bincount(moments, weights, len(sun)) for weights in (None, harps.record_age <= STALE_AFTER)
    )
    # What is said of the whole Sun is not said again of its regions.
    further = (
        flags.to_numpy() & ~own.reindex(columns=flags.columns, fill_value=False).to_numpy()[regions["moment"]]
    )
    hazard = -np.log1p(-np.minimum(risk, 0.999))
    return own.assign(
        short_history=own["short_history"] | (sun["days"] < RETURN_DAYS),
        stale=own["stale"] | ((count > 0) & (fresh == 0)),
        single_region=(count == 1) & ~sun["summaries"],
        no_regions=(count == 0) & ~sun["summaries"],
        flagged_regions=regions.total(hazard * further.any(axis=1)) > regions.total(hazard) / 2,
    )


def join_words(masks: pd.DataFrame) -> pd.Series:
    """Name the true columns of each row, with spaces between."""
    codes, kinds = pd.factorize(masks.to_numpy(bool) @ (1 << np.arange(masks.shape[1])))
    texts = [" ".join(name for place, name in enumerate(masks) if kind >> place & 1) for kind in kinds]
    return pd.Series(pd.array(texts, "str").take(codes))


def masks_of(flags: pd.Series) -> pd.DataFrame:
    """Turn a table's `flags` back into a column of booleans for each of `MEANINGS`."""
    return flags.fillna("").str.get_dummies(" ").reindex(columns=list(MEANINGS), fill_value=0).astype(bool)


def _sun_flags(regions: Regions, model: FlareModel) -> pd.DataFrame:
    """Return the flags that hold for every row of an issue time."""
    sun, simulated = regions.sun, regions.of_harp(regions.harps.simulated, False)
    masks = {
        "simulated": (regions.total(simulated) > 0)
        | regions.spots.simulated
        | model.card["training"]["simulated"],
        "summaries_only": sun["summaries"] & ~sun["sharp"] & ~sun["spotless"],
        "no_flare_history": ~sun["flares"],
        "short_history": sun["flares"] & (regions.flares.coverage.days_running(regions.times) < _FLARE_DAYS),
        "stale": regions.times - sun["issued"].to_numpy() > OVERDUE,
    }
    return pd.DataFrame(masks)


def _outside_training(samples: Samples, model: FlareModel) -> np.ndarray:
    keywords = model.method.keywords
    low, high = log_values(
        pd.DataFrame({name: model.card["inputs"][name] for name in keywords}, ["min", "max"]), keywords
    )
    latest, margin = samples.latest(keywords), _RANGE_MARGIN * (high - low)
    values = log_values(latest, keywords)
    # Far below any real flux, as in a table of logarithms or of normalised values.
    rescaled = (samples.latest(["USFLUX"])["USFLUX"] < 1e10).to_numpy()
    other_series = ~samples.table["series"].isin(model.card["training"]["series"]).to_numpy()
    # A table is refused only if its first records are in another unit too.
    rescaled = rescaled | out_of_proportion(latest, samples.table["issue_time"].to_numpy())
    return ((values < low - margin) | (values > high + margin)).any(axis=1) | rescaled | other_series
