"""The default method's training data: the regions with each combination of inputs, and the flares that followed."""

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

# These are the hours between issue times. Each is coprime with 24, so the times fall at every hour after a summary.
_STEP_WITH_HISTORY, _STEP_WITHOUT_HISTORY = 13, 29


class TrainingSet(NamedTuple):
    """The inputs and outcomes on which one set of networks is trained.

    Attributes
    ----------
    rows
        The networks' input.
    strongest
        The peak flux, in W/m2, of the strongest flare within each horizon, or 0 if there was none. The shape is
        (rows, horizons).
    folds
        For each row, the index of the member network that must not learn from the row.
    usable
        A boolean mask of the rows that may be learned from. The other rows are only forecast.
    """

    rows: Rows
    strongest: np.ndarray
    folds: np.ndarray
    usable: np.ndarray

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """Concatenate several training sets into one."""
        return cls(
            Rows.joined([part.rows for part in parts]),
            np.concatenate([part.strongest for part in parts]),
            np.concatenate([part.folds for part in parts]),
            np.concatenate([part.usable for part in parts]),
        )


def with_inputs_left_out(samples: RegionSamples, times: np.ndarray) -> list[Regions]:
    """Return the samples' own regions, followed by one copy of the regions for each combination of missing inputs.

    Training on these copies teaches the networks to forecast when the SHARP records, the summaries or the flare list
    are missing. Each copy has its own issue times. Those lie within a day after one of the sorted `times`, and
    never after the last of the `times`.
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
        copies.append(_with_positions_half_the_time(regions, samples.regions.spots))
    return copies


def _inputs_present(inputs: Inputs, spots: Spots, times: pd.DatetimeIndex) -> pd.DataFrame:
    """Return a table with a boolean column for each input, which is True at those `times` that the input covers."""
    issued = times.to_numpy("datetime64[us]")
    columns = {
        "sharp": np.isin(issued, harps_at(inputs, times).times),
        "summaries": spots.sun(issued)["issued"].notna(),
        "flares": sun_history_known(issued, inputs.flares),
    }
    return pd.DataFrame(columns)


def _with_positions_half_the_time(regions: Regions, spots: Spots) -> Regions:
    """Fill in the regions' missing longitudes from the summaries, at every second issue time.

    The networks then learn to forecast both with and without a position. Live SHARP records state their position,
    but many archived records do not.
    """
    times = regions["issue_time"]
    _, longitude = spots.position(spots.latest(regions["noaa_ar"], times), times)
    to_fill = np.isnan(regions["longitude"]) & (regions["time_index"] % 2 == 0)
    table = regions.table.assign(longitude=np.where(to_fill, longitude, regions["longitude"]))
    return replace(regions, table=table)


def of_other_regions(candidates: Samples, given: RegionSamples) -> np.ndarray:
    """Return a mask of the `candidates` that include a NOAA region which is absent from the `given` training samples.

    A region is absent when a comparison holds it out for testing. Its flares must then not be learned from.
    """
    left_out = np.setdiff1d(given.regions["noaa_ar"], given.regions["noaa_ar"][given.rows])
    if not len(left_out):
        return np.zeros(len(candidates), bool)
    rows, numbers = candidates.flaring_numbers()
    return np.bincount(rows[np.isin(numbers, left_out)], minlength=len(candidates)) > 0


def strongest_flares(samples: Samples, inputs: Inputs) -> np.ndarray:
    """Return the peak flux of the strongest flare in each sample's regions within each horizon.

    The result has the shape (samples, horizons), is in W/m2, and is 0 where no flare followed.
    """
    assert inputs.flares is not None
    rows, numbers = samples.flaring_numbers()
    return _strongest(samples.issue_times, rows, numbers, inputs, inputs.flares.regions)


def strongest_on_disk(times: np.ndarray, inputs: Inputs) -> np.ndarray:
    """Return the peak flux of the strongest flare anywhere on the Sun within each horizon after each time.

    The result has the shape (times, horizons), is in W/m2, and is 0 where no flare followed. Flares that have no
    NOAA region count too.
    """
    assert inputs.flares is not None
    # Every time and every flare is given the same owner, so each time is paired with all the flares.
    owners = np.zeros(len(times))
    flare_owners = np.zeros(len(inputs.flares))
    return _strongest(times, np.arange(len(times)), owners, inputs, flare_owners)


def _strongest(
    times: np.ndarray, rows: np.ndarray, owners: np.ndarray, inputs: Inputs, flare_owners: np.ndarray
) -> np.ndarray:
    """Return the (times, horizons) peak flux of the strongest coming flare that has the same owner as the time.

    An owner is usually a NOAA number. `rows` and `owners` pair the index of each time with each of its owners, and
    `flare_owners` gives the owner of each flare.
    """
    assert inputs.flares is not None
    pair, flare, seconds = coming_flares(times[rows], owners, inputs.flares, flare_owners, HOURS[-1])
    lead_bins = np.searchsorted(HOURS * 3600, seconds)
    flux = inputs.flares.flux(inputs.scale)[flare].astype(np.float32)
    strongest = np.zeros((len(times), len(HOURS)), np.float32)
    np.maximum.at(strongest, (rows[pair], lead_bins), flux)
    return np.maximum.accumulate(strongest, axis=1)
