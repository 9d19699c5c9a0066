"""What the default method learns from: the regions with each combination of inputs, and the flares that followed."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from heliaster.flares.data.events.coverage import DAY
from heliaster.flares.features.history import sun_history_known
from heliaster.flares.features.labels import coming_flares
from heliaster.flares.features.regions import Regions, RegionSamples
from heliaster.flares.features.samples import Samples, harps_at
from heliaster.flares.features.spots import Spots
from heliaster.flares.inputs import Inputs
from heliaster.flares.methods.rate.grid import HOURS
from heliaster.flares.methods.rate.rows import Rows

# Hours between issue times. Each is coprime with 24, so that training sees summaries of every age.
_STEP_WITH_HISTORY, _STEP_WITHOUT_HISTORY = 13, 29


class TrainingSet(NamedTuple):
    """What one network learns from.

    Attributes
    ----------
    rows : the network's input.
    strongest : (rows, horizons) peak flux, in W/m2, of the strongest flare that followed, or 0 for none.
    folds : (rows,) the member of the network that is kept from each row.
    usable : (rows,) marks the rows that may be learned from. The others only get held-out rates.
    """

    rows: Rows
    strongest: np.ndarray
    folds: np.ndarray
    usable: np.ndarray

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """Put several sets below one another."""
        return cls(
            Rows.joined([part.rows for part in parts]),
            np.concatenate([part.strongest for part in parts]),
            np.concatenate([part.folds for part in parts]),
            np.concatenate([part.usable for part in parts]),
        )


def with_inputs_left_out(samples: RegionSamples, times: np.ndarray) -> list[Regions]:
    """Return the samples' own regions, and then one copy of the data for each combination of missing inputs.

    The copies are made within a day after the sorted `times`, and not after the last of them.
    """
    inputs = samples.inputs
    hours = pd.date_range(times[0], times[-1], freq="h")
    latest_time = times[np.searchsorted(times, hours, side="right") - 1]
    hours = hours[hours.to_numpy() - latest_time < DAY]
    copies = [samples.regions]
    subsets = [subset for size in range(len(inputs.given)) for subset in combinations(inputs.given, size)]
    for first_hour, subset in enumerate(subsets, 1):
        step = _STEP_WITH_HISTORY if "flares" in subset else _STEP_WITHOUT_HISTORY
        candidates = hours[first_hour::step]
        # A time counts only if it has every input of the subset, and also one that is being left out.
        present = _inputs_present(inputs, samples.regions.spots, candidates)[list(inputs.given)]
        has_subset = present[list(subset)].all(axis=1)
        has_another = present.drop(columns=list(subset)).any(axis=1)
        regions = Regions.at(inputs.only(subset), candidates[(has_subset & has_another).to_numpy()])
        copies.append(_half_located(regions, samples.regions.spots))
    return copies


def _inputs_present(inputs: Inputs, spots: Spots, times: pd.DatetimeIndex) -> pd.DataFrame:
    """Return a column for each input, which marks the `times` that it covers."""
    issued = times.to_numpy("datetime64[us]")
    columns = {
        "sharp": np.isin(issued, harps_at(inputs, times).times),
        "summaries": spots.sun(issued)["issued"].notna(),
        "flares": sun_history_known(issued, inputs.flares),
    }
    return pd.DataFrame(columns)


def _half_located(regions: Regions, spots: Spots) -> Regions:
    """Lend positions to every other time. Live records have their own position, and many archived ones have none."""
    times = regions["issue_time"]
    _, longitude = spots.position(spots.latest(regions["noaa_ar"], times), times)
    lent = np.isnan(regions["longitude"]) & (regions["time_index"] % 2 == 0)
    table = regions.table.assign(longitude=np.where(lent, longitude, regions["longitude"]))
    return replace(regions, table=table)


def of_other_regions(candidates: Samples, given: RegionSamples) -> np.ndarray:
    """Mark the `candidates` whose flares are those of a region that the `given` samples leave out, as a fold does."""
    left_out = np.setdiff1d(given.regions["noaa_ar"], given.regions["noaa_ar"][given.rows])
    if not len(left_out):
        return np.zeros(len(candidates), bool)
    rows, numbers = candidates.flaring_numbers()
    return np.bincount(rows[np.isin(numbers, left_out)], minlength=len(candidates)) > 0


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
