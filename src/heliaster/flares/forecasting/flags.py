"""The caveats of a forecast row, as tables with a column of booleans for each flag."""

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
    "simulated": "The inputs, or those that the model learned from, are simulated. This is no real forecast.",
    "summaries_only": "There are no fresh SHARP records, so the regions are known only from SWPC's summaries.",
    "no_noaa_number": "The HARP has no NOAA number yet, so its own flares and spots are not known.",
    "due_to_return": "The region went over the west limb two weeks ago. If it lasted, it will get a new number.",
    "no_flare_history": "Recent flares are not known, so the forecast does without them.",
    "late_flare_list": "SWPC has not yet said which regions made the latest flares, so the chance may be off.",
    "no_image": "The region has no recent image that can be read, so the forecast does without one.",
    "other_image_format": "The model saw only FITS files, or only pictures, and their grey scales differ.",
    "short_history": "The records, summaries or flares begin too recently to show the region's past.",
    "stale": "The latest record is over 4 hours old, or the latest summary over a day.",
    "near_limb": "The region is over 70 degrees from the central meridian, where it is hard to measure.",
    "outside_training": "A keyword, the spot area, the series or the mix of inputs is unlike those of training.",
    "single_region": "Only one HARP was given. If there are others, the full-disk probability is too low.",
    "no_regions": "No record or summary covers this time, so the regions on the Sun are not known.",
    "flagged_regions": "Most of the full disk's risk comes from regions that are flagged.",
    "regions_missing": "A HARP's latest records could not be had, so the full-disk probability may be low.",
}
LIMB_DEGREES = 70
_RANGE_MARGIN = 0.05
_FLARE_DAYS = 6
# A large HARP whose flux halves within a day is going over the limb. In log10 of Mx.
_LARGE_FLUX, _COLLAPSE = 22, 0.3


def sample_flags(samples: Samples, regions: Regions, rows: np.ndarray, model: FlareModel) -> pd.DataFrame:
    """Return the flags of each sample, whose row in `regions` is given by `rows`."""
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
    """Return the flags of the full disk at each issue time, given the samples' `flags` and their chances of a flare."""
    sun, times = regions.sun, len(regions.times)
    of_sun = _sun_flags(regions, model)
    harp_count = np.bincount(regions.harp_time_index, minlength=times)
    fresh_count = np.bincount(regions.harp_time_index, regions.harps.record_age <= STALE_AFTER, times)
    summarised = sun["summaries"].to_numpy() & (model.by == "region")

    # What is said of the whole Sun is not said again of its regions.
    time_index = np.searchsorted(regions.times, samples.issue_times)
    already_said = pd.DataFrame(of_sun).reindex(columns=flags.columns, fill_value=False).to_numpy(bool)
    has_own_flag = (flags.to_numpy(bool) & ~already_said[time_index]).any(axis=1)
    hazard = hazard_of(risk)
    flagged_hazard = group_sums(hazard * has_own_flag, time_index, times)
    of_disk = {
        "short_history": summarised & (sun["days"] < RETURN_DAYS).to_numpy(),
        "stale": (harp_count > 0) & (fresh_count == 0),
        "single_region": (harp_count == 1) & ~summarised,
        "no_regions": (harp_count == 0) & ~summarised,
        "flagged_regions": flagged_hazard > group_sums(hazard, time_index, times) / 2,
        "regions_missing": (harp_count > 0) & bool(samples.inputs.problems.get("sharp")),
    }
    return _any_of(of_sun, of_disk)


def _any_of(*sources: dict[str, np.ndarray]) -> pd.DataFrame:
    """Raise each flag wherever any of the sources does."""
    flags: dict[str, np.ndarray] = {}
    for source in sources:
        for name, mask in source.items():
            flags[name] = flags.get(name, False) | np.asarray(mask, bool)
    return pd.DataFrame(flags)


def _record_flags(harps: Samples, model: FlareModel) -> dict[str, np.ndarray]:
    """Return the flags that each HARP's records raise."""
    return {
        "short_history": harps.days_tracked() < 0.99,
        "stale": (harps.record_age > STALE_AFTER).to_numpy(),
        "outside_training": _outside_training(harps, model) if len(harps) else np.zeros(0, bool),
    }


def _sun_flags(regions: Regions, model: FlareModel) -> dict[str, np.ndarray]:
    """Return the flags that hold for every row of an issue time."""
    sun = regions.sun
    simulated_harps = regions.total(regions.of_harp(regions.harps.simulated, False)) > 0
    flags = {"simulated": simulated_harps | regions.spots.simulated | model.card["training"]["simulated"]}
    if "summaries" in model.takes:
        flags["summaries_only"] = (sun["summaries"] & ~sun["sharp"] & ~sun["spotless"]).to_numpy()
        flags["stale"] = regions.times - sun["issued"].to_numpy() > OVERDUE
    if "flares" in model.takes:
        has_history = sun["flares"].to_numpy()
        flags["no_flare_history"] = ~has_history
        flags["short_history"] = has_history & (
            regions.flares.coverage.days_running(regions.times) < _FLARE_DAYS
        )
        flags["late_flare_list"] = regions.list_is_late
    return flags


def _region_flags(regions: Regions, model: FlareModel) -> dict[str, np.ndarray]:
    """Return the flags of each row of `regions`."""
    flags = {"no_noaa_number": ~regions.numbered, "due_to_return": regions["due"]}
    if "flares" in model.takes:
        flags["no_flare_history"] = ~regions.available["flares"].to_numpy()
    if "summaries" in model.takes:
        days_needed = np.where(last_rotation_weight(regions) > 0, RETURN_DAYS, SUMMARY_DAYS)
        flags["short_history"] = (regions.of_sun("days") < days_needed) & ~regions["due"]
        flags["outside_training"] = pick(too_large(regions.spots.table), regions["summary"], False)
    return flags


def _near_limb(samples: Samples, regions: Regions, rows: np.ndarray) -> np.ndarray:
    """Mark the regions near the limb, or the HARPs that lie there or have such a region."""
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
        near_limb[unlocated] |= (highest > _LARGE_FLUX) & (highest - last_day[:, -1] > _COLLAPSE)
    return near_limb


def _outside_training(harps: Samples, model: FlareModel) -> np.ndarray:
    """Mark the HARPs whose latest record is unlike those of training."""
    ranges = model.card["inputs"]
    keywords = list(ranges)
    low, high = log_values(pd.DataFrame(ranges, ["min", "max"]), keywords)
    margin = _RANGE_MARGIN * (high - low)
    latest = harps.latest(keywords)
    values = log_values(latest, keywords)
    out_of_range = ((values < low - margin) | (values > high + margin)).any(axis=1)
    # This is far below any real flux, as in a table of logarithms or of normalised values.
    rescaled = (harps.latest(["USFLUX"])["USFLUX"] < 1e10).to_numpy()
    other_series = ~harps.table["series"].isin(model.card["training"]["series"]).to_numpy()
    return out_of_range | rescaled | out_of_proportion(latest, harps.issue_times) | other_series
