"""Flags: the named caveats of each row of a forecast, such as old data or a region near the limb."""

import numpy as np
import pandas as pd

from heliaster.flares.data.keywords import log_values
from heliaster.flares.data.sharp.units import out_of_proportion
from heliaster.flares.data.summaries.areas import too_large
from heliaster.flares.features.groups import RETURN_DAYS, SUMMARY_DAYS, last_rotation_weight
from heliaster.flares.features.regions import Regions, group_sums
from heliaster.flares.features.samples import DAY_OF_STEPS, STALE_AFTER, Samples, pick
from heliaster.flares.features.spots import OVERDUE
from heliaster.flares.forecasting.disk import hazard_of
from heliaster.flares.forecasting.model import FlareModel

MEANINGS = {
    "simulated": "The observations, or the model's training data, are simulated. This is not a real forecast.",
    "summaries_only": "There are no recent SHARP records, so the regions are known only from SWPC's summaries.",
    "no_noaa_number": "The HARP has no NOAA number yet, so its past flares and its sunspots are not known.",
    "due_to_return": (
        "The region went behind the west limb about two weeks ago. If it has survived, it will reappear at "
        "the east limb with a new NOAA number."
    ),
    "no_flare_history": "The recent flares are not known, so the forecast was made without flare history.",
    "late_flare_list": (
        "SWPC has not yet assigned the latest flares to regions, so a region's flare history may be "
        "incomplete."
    ),
    "no_image": "The region has no recent, readable magnetogram, so the forecast was made without an image.",
    "other_image_format": (
        "The image is a FITS file and the model was trained on picture files, or the reverse. Their grey "
        "scales differ."
    ),
    "short_history": "The SHARP records, summaries or flare list begin too recently to show the region's past.",
    "stale": "The latest SHARP record is over 4 hours old, or the latest region summary is over a day old.",
    "near_limb": "The region is over 70 degrees from the central meridian, where its field is hard to measure.",
    "outside_training": (
        "A SHARP keyword, the spot area, the data series or the mix of inputs is unlike the model's "
        "training data."
    ),
    "single_region": "Only one HARP was given. If the Sun has other regions, the full-disk probability is too low.",
    "no_regions": "No SHARP record or region summary covers this time, so the regions on the Sun are not known.",
    "flagged_regions": "Most of the full-disk probability comes from regions whose own forecasts have flags.",
    "regions_missing": (
        "The latest records of at least one HARP could not be downloaded, so the full-disk probability may "
        "be too low."
    ),
}
"""The explanation of each flag, as the terminal and the reports show it."""
LIMB_DEGREES = 70
# A keyword may lie outside its training range by this share of the range before it is flagged.
_RANGE_MARGIN = 0.05
_FEWEST_FLARE_LIST_DAYS = 6
# A large HARP whose flux halves within a day is going over the limb. Both values are in log10 of Mx.
_LARGE_LOG_FLUX = 22
_LOG_FLUX_DROP = 0.3


def sample_flags(samples: Samples, regions: Regions, rows: np.ndarray, model: FlareModel) -> pd.DataFrame:
    """Return a table of booleans with a row for each sample and a column for each flag.

    `rows` has shape (samples,), and gives the row of `regions` that belongs to each sample.
    """
    harp = regions["harp"][rows] if samples.by == "region" else np.arange(len(samples))
    of_records = {name: pick(mask, harp, False) for name, mask in _record_flags(regions.harps, model).items()}
    of_sun = {name: mask[regions["time_index"][rows]] for name, mask in _sun_flags(regions, model).items()}
    of_regions = {name: mask[rows] for name, mask in _region_flags(regions, model).items()}
    of_method = model.method.flags(samples) if len(samples) else {}
    of_position = {"near_limb": _near_limb(samples, regions, rows)}
    return _any_of(of_records, of_sun, of_regions, of_position, of_method)


def disk_flags(
    samples: Samples, regions: Regions, flags: pd.DataFrame, risk: np.ndarray, model: FlareModel
) -> pd.DataFrame:
    """Return the full disk's flags: a table of booleans with a row for each issue time and a column for each flag.

    `flags` is the result of `sample_flags`, and `risk` is each sample's probability of a flare.
    """
    sun = regions.sun
    time_count = len(regions.times)
    of_sun = _sun_flags(regions, model)
    harp_count = np.bincount(regions.harp_time_index, minlength=time_count)
    fresh_count = np.bincount(regions.harp_time_index, regions.harps.record_age <= STALE_AFTER, time_count)
    has_summary = sun["summaries"].to_numpy() & (model.by == "region")

    # A flag that the full disk already carries, such as "simulated", does not count towards "flagged_regions".
    time_index = np.searchsorted(regions.times, samples.issue_times)
    flagged_for_sun = pd.DataFrame(of_sun).reindex(columns=flags.columns, fill_value=False).to_numpy(bool)
    has_own_flag = (flags.to_numpy(bool) & ~flagged_for_sun[time_index]).any(axis=1)
    hazard = hazard_of(risk)
    flagged_hazard = group_sums(hazard * has_own_flag, time_index, time_count)
    of_disk = {
        "short_history": has_summary & (sun["days"] < RETURN_DAYS).to_numpy(),
        "stale": (harp_count > 0) & (fresh_count == 0),
        "single_region": (harp_count == 1) & ~has_summary,
        "no_regions": (harp_count == 0) & ~has_summary,
        "flagged_regions": flagged_hazard > group_sums(hazard, time_index, time_count) / 2,
        "regions_missing": (harp_count > 0) & bool(samples.inputs.problems.get("sharp")),
    }
    return _any_of(of_sun, of_disk)


def _any_of(*sources: dict[str, np.ndarray]) -> pd.DataFrame:
    """Merge several sets of flags into one table, in which a flag is set wherever any source sets it."""
    flags: dict[str, np.ndarray] = {}
    for source in sources:
        for name, mask in source.items():
            flags[name] = flags.get(name, False) | np.asarray(mask, bool)
    return pd.DataFrame(flags)


def _record_flags(harps: Samples, model: FlareModel) -> dict[str, np.ndarray]:
    """Return the flags that depend on each HARP's SHARP records, as boolean arrays of shape (harps,)."""
    return {
        "short_history": harps.days_tracked() < 0.99,
        "stale": (harps.record_age > STALE_AFTER).to_numpy(),
        "outside_training": _outside_training(harps, model) if len(harps) else np.zeros(0, bool),
    }


def _sun_flags(regions: Regions, model: FlareModel) -> dict[str, np.ndarray]:
    """Return the flags that apply to every row of an issue time, as boolean arrays of shape (times,)."""
    sun = regions.sun
    simulated_harps = regions.total(regions.of_harp(regions.harps.simulated, False)) > 0
    flags = {"simulated": simulated_harps | regions.spots.simulated | model.card["training"]["simulated"]}
    if "summaries" in model.takes:
        flags["summaries_only"] = (sun["summaries"] & ~sun["sharp"] & ~sun["spotless"]).to_numpy()
        flags["stale"] = regions.times - sun["issued"].to_numpy() > OVERDUE
    if "flares" in model.takes:
        has_history = sun["flares"].to_numpy()
        flags["no_flare_history"] = ~has_history
        days_listed = regions.flares.coverage.days_running(regions.times)
        flags["short_history"] = has_history & (days_listed < _FEWEST_FLARE_LIST_DAYS)
        flags["late_flare_list"] = regions.list_is_late
    return flags


def _region_flags(regions: Regions, model: FlareModel) -> dict[str, np.ndarray]:
    """Return the flags that depend on a region's number, summaries and flares, for each row of `regions`."""
    flags = {"no_noaa_number": ~regions.numbered, "due_to_return": regions["due"]}
    if "flares" in model.takes:
        flags["no_flare_history"] = ~regions.available["flares"].to_numpy()
    if "summaries" in model.takes:
        days_needed = np.where(last_rotation_weight(regions) > 0, RETURN_DAYS, SUMMARY_DAYS)
        flags["short_history"] = (regions.of_sun("days") < days_needed) & ~regions["due"]
        flags["outside_training"] = pick(too_large(regions.spots.table), regions["summary"], False)
    return flags


def _near_limb(samples: Samples, regions: Regions, rows: np.ndarray) -> np.ndarray:
    """Return a boolean for each sample: whether its region, or any region of its HARP, is near the limb.

    Where the position is unknown, a large HARP counts as near the limb if its flux has halved within a day.
    """
    near_limb = (np.abs(regions["longitude"]) > LIMB_DEGREES) & ~regions["due"]
    if samples.by == "region":
        near_limb = near_limb[rows]
    else:
        measured_there = (samples.latest(["LON_FWT"])["LON_FWT"].abs() > LIMB_DEGREES).to_numpy()
        near_limb = measured_there | (regions.by_harp(near_limb) > 0)
    unlocated = np.flatnonzero(np.isnan(regions["longitude"][rows]))
    if len(unlocated) and "USFLUX" in samples.records:
        log_flux = log_values(samples.records, ["USFLUX"])[:, 0]
        last_day = pick(log_flux, samples[unlocated].window_rows(DAY_OF_STEPS))
        highest = last_day.max(axis=1)
        near_limb[unlocated] |= (highest > _LARGE_LOG_FLUX) & (highest - last_day[:, -1] > _LOG_FLUX_DROP)
    return near_limb


def _outside_training(harps: Samples, model: FlareModel) -> np.ndarray:
    """Return a boolean for each HARP: whether its latest record is unlike the model's training data."""
    ranges = model.card["inputs"]
    keywords = list(ranges)
    low, high = log_values(pd.DataFrame(ranges, ["min", "max"]), keywords)
    margin = _RANGE_MARGIN * (high - low)
    latest = harps.latest(keywords)
    values = log_values(latest, keywords)
    out_of_range = ((values < low - margin) | (values > high + margin)).any(axis=1)
    # No real region has so little flux in Mx, so the table must hold logarithms or normalised values.
    rescaled = (harps.latest(["USFLUX"])["USFLUX"] < 1e10).to_numpy()
    other_series = ~harps.table["series"].isin(model.card["training"]["series"]).to_numpy()
    return out_of_range | rescaled | out_of_proportion(latest, harps.issue_times) | other_series
