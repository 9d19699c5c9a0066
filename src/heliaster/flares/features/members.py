"""Match NOAA regions to the HARPs that contain them, by the numbers that each HARP lists or else by position."""

import numpy as np
import pandas as pd

from heliaster.flares.data.events.coverage import NEVER
from heliaster.flares.data.noaa import explode_regions
from heliaster.flares.data.series import DEFINITIVE
from heliaster.flares.features.samples import DAY_OF_STEPS, STALE_AFTER, Samples, pick
from heliaster.flares.features.spots import OVERDUE, Spots, rotated

# A region and a HARP that are closer than this many degrees are matched. It is about half a small HARP's width.
_SAME_PLACE_DEGREES = 5
# The least flux, in Mx, for each millionth of a hemisphere of spot area. It assumes a mean field of 1,000 G in the
# spots, and no flux outside them.
_LEAST_FLUX_OF_SPOTS = 3e19
# No real HARP has less flux than this, in Mx. A lower value is in another unit, and its forecast is flagged for that.
_LEAST_REAL_FLUX = 1e16
REGION_KEYS = ["time_index", "noaa_ar"]


def members_of(
    harps: Samples, times: np.ndarray, spots: Spots, summarised: pd.DataFrame, highest_number: np.ndarray
) -> pd.DataFrame:
    """Return a table that pairs each NOAA region with each HARP that contains it, at each issue time.

    Parameters
    ----------
    harps
        The HARPs at their issue times.
    times
        The sorted issue times.
    spots
        The region summaries.
    summarised
        The regions that are known from the summaries at each of the `times`, as `Spots.followed` returns them.
    highest_number
        The highest NOAA number that had been assigned by each of the `times`.

    Returns
    -------
    pandas.DataFrame
        The columns `time_index`, `noaa_ar`, and `harp`, which is the row in `harps`. If a region lies in several
        HARPs, those with recent records come first, and among them the HARP with the most flux.
    """
    by_number = _members_by_number(harps, times, highest_number)
    return pd.concat([by_number, _members_by_place(harps, times, spots, by_number, summarised)])


def time_index_of(harps: Samples, times: np.ndarray) -> np.ndarray:
    """Return the position of each HARP's issue time among the sorted `times`."""
    return np.searchsorted(times, harps.issue_times)


def _members_by_number(harps: Samples, times: np.ndarray, highest_number: np.ndarray) -> pd.DataFrame:
    """Pair each HARP with each NOAA region that it lists. HARPs with recent records come first, then larger HARPs."""
    rows, numbers = explode_regions(harps.table["noaa_ars"])
    members = pd.DataFrame(
        {"time_index": time_index_of(harps, times)[rows], "noaa_ar": numbers, "harp": rows}
    )
    # A definitive HARP also lists regions that were numbered only later.
    is_definitive = (harps.table["series"] == DEFINITIVE).to_numpy()[rows]
    numbered_later = is_definitive & (numbers > highest_number[members["time_index"]])
    stale = (harps.record_age > STALE_AFTER).to_numpy()
    flux = harps.latest(["USFLUX"])["USFLUX"].to_numpy(float)
    order = np.lexsort([-flux[rows], stale[rows]])
    return members.take(order[~numbered_later[order]])


def _members_by_place(
    harps: Samples, times: np.ndarray, spots: Spots, members: pd.DataFrame, summarised: pd.DataFrame
) -> pd.DataFrame:
    """Pair each region that no HARP lists with the nearest HARP that lists no region, if that is within 5 degrees.

    This is needed because JSOC gives a HARP its NOAA number up to a day after SWPC has numbered the sunspots.
    """
    harp_latitude, harp_longitude = harp_centres(harps)
    lone_harps = np.setdiff1d(np.flatnonzero(np.isfinite(harp_latitude + harp_longitude)), members["harp"])
    if not len(lone_harps):
        return members[:0]
    lone_regions = summarised[~summarised["due"]].merge(members, how="left_anti", on=REGION_KEYS)
    candidates = pd.DataFrame({"time_index": time_index_of(harps, times)[lone_harps], "harp": lone_harps})
    pairs = lone_regions[REGION_KEYS].merge(candidates)
    issued, harp = times[pairs["time_index"]], pairs["harp"].to_numpy()
    latitude, longitude = spots.position(spots.latest(pairs["noaa_ar"].to_numpy(), issued), issued)
    north = latitude - harp_latitude[harp]
    west = (longitude - harp_longitude[harp]) * np.cos(np.radians(latitude))
    distance = np.hypot(north, west)
    nearest_first = np.argsort(distance)
    close = nearest_first[distance[nearest_first] < _SAME_PLACE_DEGREES]
    return pairs.take(close).drop_duplicates(REGION_KEYS)


def is_fragment(harps: Samples, times: np.ndarray, spots: Spots, members: pd.DataFrame) -> np.ndarray:
    """Mark the pairs in `members` whose HARP has too little magnetic flux to contain the region's sunspots.

    Near the limbs, and while JSOC's tracking settles, a small patch may carry the number of a large region. The
    patch's keywords would make that region look quiet. Once the HARP covers the whole region, the jump in flux
    would look like fast growth. A HARP therefore also counts as a fragment while its median flux over the last day
    is too small.
    """
    if "USFLUX" not in harps.records or not len(spots) or not len(members):
        return np.zeros(len(members), bool)
    last_day = harps.records["USFLUX"].to_numpy(float)[harps.window_rows(DAY_OF_STEPS)]
    flux = np.minimum(last_day[:, -1], np.median(last_day, axis=1))[members["harp"]]
    issued = times[members["time_index"]]
    summary = spots.latest(members["noaa_ar"].to_numpy(), issued)
    is_current = issued - pick(spots.issued, summary, NEVER) <= OVERDUE
    is_too_small = flux < _LEAST_FLUX_OF_SPOTS * pick(spots.area, summary, 0)
    return is_current & is_too_small & (flux > _LEAST_REAL_FLUX)


def harp_centres(harps: Samples) -> tuple[np.ndarray, np.ndarray]:
    """Return each HARP's latitude and longitude in degrees, rotated from its latest record to the issue time."""
    latitude, longitude = harps.latest(["LAT_FWT", "LON_FWT"]).to_numpy(float).T
    return latitude, rotated(longitude, harps.record_age.to_numpy())
