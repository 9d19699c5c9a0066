"""What the default method learns from: the regions under each mix of inputs, and the flares that followed."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd

from heliaster.flares.data.events.coverage import DAY
from heliaster.flares.features.labels import coming_flares
from heliaster.flares.features.regions import Regions, RegionSamples
from heliaster.flares.features.samples import Samples
from heliaster.flares.features.spots import Spots
from heliaster.flares.inputs import Inputs
from heliaster.flares.methods.rate.grid import HOURS

# Hours between issue times. Each is coprime with 24, so that training sees summaries of every age.
_STEP_WITH_HISTORY, _STEP_WITHOUT_HISTORY = 13, 29


def training_sets(samples: RegionSamples, times: np.ndarray) -> list[Regions]:
    """Return the samples' own regions, and then one copy of the data for each combination of missing inputs.

    The copies are made within a day after the sorted `times`, and not after the last of them.
    """
    inputs = samples.inputs
    hours = pd.date_range(times[0], times[-1], freq="h")
    latest_time = times[np.searchsorted(times, hours, side="right") - 1]
    hours = hours[hours.to_numpy() - latest_time < DAY]
    sets = [samples.regions]
    subsets = [subset for size in range(len(inputs.given)) for subset in combinations(inputs.given, size)]
    for first_hour, subset in enumerate(subsets, 1):
        step = _STEP_WITH_HISTORY if "flares" in subset else _STEP_WITHOUT_HISTORY
        candidates = hours[first_hour::step]
        # A time counts only if it has every input of the subset, and also one that is being left out.
        present = Regions.at(inputs, candidates).sun[list(inputs.given)]
        has_subset = present[list(subset)].all(axis=1)
        has_another = present.drop(columns=list(subset)).any(axis=1)
        regions = Regions.at(inputs.only(subset), candidates[(has_subset & has_another).to_numpy()])
        sets.append(_half_located(regions, samples.regions.spots))
    return sets


def _half_located(regions: Regions, spots: Spots) -> Regions:
    """Lend positions to every other time. Live records have their own position, and many archived ones have none."""
    times = regions["issue_time"]
    _, longitude = spots.position(spots.latest(regions["noaa_ar"], times), times)
    lent = np.isnan(regions["longitude"]) & (regions["time_index"] % 2 == 0)
    table = regions.table.assign(longitude=np.where(lent, longitude, regions["longitude"]))
    return replace(regions, table=table)


def strongest_flares(samples: Samples, inputs: Inputs) -> np.ndarray:
    """Return the (samples, horizons) peak flux, in W/m2, of each sample's strongest coming flare, or 0 for none."""
    assert inputs.flares is not None
    rows, numbers = samples.flaring_numbers()
    return _strongest(samples.issue_times, rows, numbers, inputs, inputs.flares.regions)


def strongest_on_disk(times: np.ndarray, inputs: Inputs) -> np.ndarray:
    """Return the same for the whole Sun, from all flares, with or without a region."""
    assert inputs.flares is not None
    return _strongest(
        times, np.arange(len(times)), np.zeros(len(times)), inputs, np.zeros(len(inputs.flares))
    )


def _strongest(
    times: np.ndarray, rows: np.ndarray, owners: np.ndarray, inputs: Inputs, flare_owners: np.ndarray
) -> np.ndarray:
    assert inputs.flares is not None
    pair, flare, seconds = coming_flares(times[rows], owners, inputs.flares, flare_owners, HOURS[-1])
    lead_bins = np.searchsorted(HOURS * 3600, seconds)
    flux = inputs.flares.flux(inputs.scale)[flare].astype(np.float32)
    strongest = np.zeros((len(times), len(HOURS)), np.float32)
    np.maximum.at(strongest, (rows[pair], lead_bins), flux)
    return np.maximum.accumulate(strongest, axis=1)
