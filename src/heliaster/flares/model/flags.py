"""The caveats of a forecast row."""

from collections.abc import Mapping
from typing import TypeAlias

import numpy as np
import pandas as pd

from heliaster.flares.data.keywords import log_values
from heliaster.flares.model.disk import Disks
from heliaster.flares.model.trained import FlareModel
from heliaster.flares.samples import STALE_AFTER, Samples

Flags: TypeAlias = Mapping[str, bool]

MEANINGS = {
    "simulated": "The records, or those that the model learned from, are simulated. This is no real forecast.",
    "no_noaa_number": "The HARP has no NOAA number yet, so no flare can be assigned to it.",
    "no_flare_history": "Recent flares are not known, so the forecast does without them.",
    "no_image": "No readable magnetogram goes with the latest record, so the forecast does without one.",
    "other_image_format": "The model saw only FITS files, or only pictures, and their grey scales differ.",
    "short_history": "The records span less than a day, so trends are understated.",
    "stale": "The latest record is over 4 hours old.",
    "near_limb": "The region is over 70 degrees from the central meridian, where keywords are unreliable.",
    "outside_training": "A keyword or the series lies outside what the model was trained on.",
    "single_region": "Only one HARP was given. If there are others, the full-disk probability is too low.",
    "summaries_only": "With no fresh SHARP records, this rests on SWPC's region summaries and flare history.",
    "regions_missing": "A numbered HARP's records could not be had, so the full-disk probability may be low.",
}
_LIMB_DEGREES = 70
_RANGE_MARGIN = 0.05


def region_flags(samples: Samples, model: FlareModel) -> pd.DataFrame:
    """Return a column of booleans for each flag, with a row for each sample."""
    masks = {
        "simulated": _simulated(samples, model),
        "no_noaa_number": samples.table["noaa_ars"] == "",
        **model.method.flags(samples),
        "short_history": samples.days_tracked() < 0.99,
        "stale": samples.record_age > STALE_AFTER,
        "near_limb": samples.latest(["LON_FWT"])["LON_FWT"].abs() > _LIMB_DEGREES,
        "outside_training": _outside_training(samples, model),
    }
    return pd.DataFrame(masks)


def disk_flags(disks: Disks, samples: Samples, model: FlareModel) -> pd.DataFrame:
    """Return a column of booleans for each flag, with a row for each disk."""
    masks = {
        "simulated": disks.table["issue_time"].isin(samples.table["issue_time"][_simulated(samples, model)]),
        "no_flare_history": ~disks.has_history,
        "stale": disks.table["record_age"] > STALE_AFTER,
        "single_region": disks.table["regions"] == 1,
    }
    return pd.DataFrame(masks)


def join_flags(masks: pd.DataFrame, overrides: Flags) -> pd.Series:
    """Name the true columns of each row, with spaces between. `overrides` hold for all rows, and come first."""
    masks = pd.DataFrame({**overrides, **masks} | dict(overrides))
    return (
        masks.astype(object).dot(np.array([f"{name} " for name in masks], object)).astype("str").str.rstrip()
    )


def _simulated(samples: Samples, model: FlareModel) -> pd.Series:
    return samples.simulated | model.card["training"]["simulated"]


def _outside_training(samples: Samples, model: FlareModel) -> np.ndarray:
    keywords = model.method.keywords
    low, high = log_values(pd.DataFrame(model.card["inputs"], ["min", "max"]), keywords)
    latest, margin = samples.latest(keywords), _RANGE_MARGIN * (high - low)
    values = log_values(latest, keywords)
    # Far below any real flux, as in a table of logarithms or of normalised values.
    rescaled = (samples.latest(["USFLUX"])["USFLUX"] < 1e10).to_numpy()
    other_series = ~samples.table["series"].isin(model.card["training"]["series"]).to_numpy()
    return ((values < low - margin) | (values > high + margin)).any(axis=1) | rescaled | other_series
