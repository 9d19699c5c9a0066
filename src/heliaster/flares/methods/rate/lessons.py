"""What the default method learns from: the regions under each mix of inputs, and the flares that followed."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd

from heliaster.errors import InputError
from heliaster.flares.data.events import FlareList
from heliaster.flares.data.events.coverage import within
from heliaster.flares.data.noaa import explode_regions
from heliaster.flares.features.labels import coming_flares
from heliaster.flares.features.observed import Observed
from heliaster.flares.features.regions import Regions
from heliaster.flares.features.samples import Samples
from heliaster.flares.features.spots import Spots
from heliaster.flares.methods.rate.grid import HOURS

# Hours between issue times. Each is coprime with 24, so that training sees summaries of every age.
_WITH_ALL, _WITH_HISTORY, _WITHOUT_HISTORY = 7, 13, 29


def mixes(observed: Observed, weakest_class: str, scale: str) -> list[Regions]:
    """List the regions at times whose outcome is known: first with every input, then with each subset."""
    assert observed.flares is not None
    known, given = observed.times(), observed.given
    seen = pd.concat([known[name] for name in known if name != "flares"])
    hours = pd.date_range(seen.min().ceil("h"), seen.max() + pd.Timedelta(hours=4), freq="h")
    covered = observed.flares.coverage.spans(weakest_class, scale, regions=True)
    hours = hours[within(covered, hours.to_numpy(), HOURS[-1])]
    everything = observed.regions(hours[::_WITH_ALL])
    if not len(everything):
        raise InputError(
            f"{observed.flares.name}: no flare follows any record or summary. "
            + observed.flares.why_unsettled(weakest_class, scale)
        )
    result = [everything]
    subsets = [subset for size in range(len(given)) for subset in combinations(given, size)]
    for start, subset in enumerate(subsets, 1):
        times = hours[start :: _WITH_HISTORY if "flares" in subset else _WITHOUT_HISTORY]
        # A time counts once: with all of these inputs, and with another that is being left out.
        present = observed.regions(times).sun[list(given)]
        times = times[
            (present[list(subset)].all(axis=1) & present.drop(columns=list(subset)).any(axis=1)).to_numpy()
        ]
        result.append(_half_located(observed.only(subset).regions(times), everything.spots))
    return result


def _half_located(regions: Regions, spots: Spots) -> Regions:
    """Lend positions to every other time. Live records have their own, and many archived ones have none."""
    times = regions["issue_time"]
    longitude = spots.position(spots.latest(regions["noaa_ar"], times), times)[1]
    lent = np.isnan(regions["longitude"]) & (regions["moment"] % 2 == 0)
    return replace(
        regions, table=regions.table.assign(longitude=np.where(lent, longitude, regions["longitude"]))
    )


def strongest_by_region(regions: Regions, flares: FlareList, scale: str) -> np.ndarray:
    """Return the (rows, horizons) peak flux in W/m2 of each region's strongest flare, 0 with none.

    A region that is due, or has no number yet, has the flares of the numbers that it is later given.
    """
    table = regions.table.reset_index(names="row")
    rows, numbers = explode_regions(table["noaa_ars"].mask(table["due"], ""))
    due = table.loc[table["due"], ["row", "summary"]].merge(regions.spots.successors())
    harps = regions.harps.table
    keys = harps.groupby(["series", "harpnum"]).ngroup().to_numpy()
    listed, listed_numbers = explode_regions(harps["noaa_ars"])
    later = pd.DataFrame({"key": keys[listed], "noaa_ar": listed_numbers}).drop_duplicates()
    unnumbered = table[table["noaa_ars"] == ""]
    young = pd.DataFrame({"row": unnumbered["row"], "key": keys[unnumbered["harp"]]}).merge(later)
    rows, numbers = np.r_[rows, due["row"], young["row"]], np.r_[numbers, due["noaa_ar"], young["noaa_ar"]]
    return _strongest(regions["issue_time"], rows, numbers, flares, flares.regions, scale)


def strongest_by_harp(harps: Samples, flares: FlareList, scale: str) -> np.ndarray:
    """Return the same for whole HARPs."""
    rows, numbers = explode_regions(harps.table["noaa_ars"])
    return _strongest(harps.table["issue_time"].to_numpy(), rows, numbers, flares, flares.regions, scale)


def strongest_on_disk(times: np.ndarray, flares: FlareList, scale: str) -> np.ndarray:
    """Return the same for the whole Sun, from all flares, with or without a region."""
    return _strongest(
        times, np.arange(len(times)), np.zeros(len(times)), flares, np.zeros(len(flares)), scale
    )


def _strongest(
    times: np.ndarray,
    rows: np.ndarray,
    owners: np.ndarray,
    flares: FlareList,
    flare_owners: np.ndarray,
    scale: str,
) -> np.ndarray:
    pair, flare, seconds = coming_flares(times[rows], owners, flares, flare_owners, HOURS[-1])
    bins = np.searchsorted(HOURS * 3600, seconds)
    strongest = np.zeros((len(times), len(HOURS)), np.float32)
    np.maximum.at(strongest, (rows[pair], bins), flares.flux(scale)[flare].astype(np.float32))
    return np.maximum.accumulate(strongest, axis=1)
