"""Track sunspot groups through SWPC's daily region summaries, across the disc and round the far side."""

from functools import cached_property

import numpy as np
import pandas as pd

from heliaster.flares.data.events.coverage import DAY, NEVER, join_spans, span_start
from heliaster.flares.data.noaa import expand_ranges
from heliaster.flares.data.summaries.completeness import ISSUED_AFTER, coverage_of, daily_totals
from heliaster.flares.features.samples import pick, timeline

DEGREES_A_DAY = 360 / 27.2753
"""The Carrington rotation rate as seen from Earth, in degrees a day."""
OVERDUE = np.timedelta64(25, "h")
"""The age beyond which a daily region summary is out of date, because the next should have been issued."""
EAST_LIMB = 270
"""The longitude of the east limb in degrees west, counted on round the far side."""
MEMORY = 30 * DAY
"""The greatest age of data that affects a forecast. The last summary before a spotless spell may be older."""

# All longitudes are in degrees, west positive, and run on past 180 on the far side.
# Flares are still seen from a little behind the limb, so half of them are hidden only at this longitude.
_OUT_OF_VIEW = 100
_HIDING_WIDTH = 5
_SHARE_NEVER_HIDDEN = 1e-3
# A group counts as due to return from three days before it reaches the east limb until this longitude.
_DUE_FROM = EAST_LIMB - 3 * DEGREES_A_DAY
_DUE_UNTIL = 295
# Smaller groups, in millionths of a hemisphere, are not expected to survive the far side.
_LEAST_AREA_DUE = 30
# A group last seen west of the first longitude has set, and a group east of the second has just risen.
_REACHED_THE_LIMB = 65
_NEWLY_RISEN = -45
# The half-axes, in degrees, of the ellipse within which a rising group is matched to a group that set.
_SAME_LATITUDE = 8
_SAME_LONGITUDE = 18
# If summaries are missing, the last summary is still used for this long after its own day.
_STANDS_IN_FOR = 2 * DAY
# Adding this to a time makes a summary expire exactly when the next is due.
_INSTANT = np.timedelta64(1, "us")
_COLUMNS = {
    "noaa_ar": "int64",
    "valid": "datetime64[us]",
    "spot_class": "str",
    "mag_class": "str",
} | dict.fromkeys(["latitude", "longitude", "area", "extent", "spots"], "float64")


def share_in_view(longitude: np.ndarray) -> np.ndarray:
    """Return the fraction of a region's flares that can be seen from Earth, at a longitude in degrees.

    The fraction is a logistic curve that falls from 1 on the disc, through a half at 100 degrees from the central
    meridian, to 0.001. It is about 1 where the longitude is NaN.
    """
    beyond_the_limb = np.nan_to_num(np.abs(longitude)) - _OUT_OF_VIEW
    return 1 / (1 + np.exp(beyond_the_limb / _HIDING_WIDTH)) + _SHARE_NEVER_HIDDEN


def rotated(longitude: np.ndarray, elapsed: np.ndarray) -> np.ndarray:
    """Advance longitudes by the Sun's rotation over the time `elapsed`. The result is from -180 to 180 degrees."""
    return (longitude + DEGREES_A_DAY * (elapsed / DAY) + 180) % 360 - 180


class Spots:
    """The sunspot groups in the daily region summaries, with methods to look them up by region and time.

    `table` holds the rows of `read_summaries` that have sunspots. Methods take and return row numbers of `table`,
    with -1 for no row. An answer for a given time uses only the summaries that were issued by then, and the periods
    that the summaries cover.
    """

    def __init__(self, summaries: pd.DataFrame | None = None) -> None:
        rows = pd.DataFrame(columns=list(_COLUMNS)) if summaries is None else summaries[list(_COLUMNS)]
        self.simulated = (
            summaries is not None and "simulated" in summaries and bool(summaries["simulated"].any())
        )
        rows = rows.astype(_COLUMNS).reset_index(drop=True)
        self.table = rows.dropna(subset="spot_class").reset_index(drop=True)
        self.number, self.valid = self.table["noaa_ar"].to_numpy(), self.table["valid"].to_numpy()
        self.issued = self.valid + ISSUED_AFTER
        self.latitude, self.longitude = self.table["latitude"].to_numpy(), self.table["longitude"].to_numpy()
        self.area = self.table["area"].fillna(0).to_numpy()
        self._keys = timeline(self.number, self.issued)
        self._days = daily_totals(rows)
        self.coverage = coverage_of(self._days, rows["valid"].max())
        self._issues = self._days.index.to_numpy("datetime64[us]")

    def __len__(self) -> int:
        return len(self.table)

    def latest(self, numbers: np.ndarray, times: np.ndarray) -> np.ndarray:
        """Return the latest row of each region in `numbers` at the matching one of `times`, if under 30 days old."""
        rows = np.searchsorted(self._keys, timeline(numbers, times), side="right") - 1
        found = (pick(self.number, rows, -1) == numbers) & (times - pick(self.issued, rows, NEVER) < MEMORY)
        return np.where(found, rows, -1)

    def earlier(self, days: int) -> np.ndarray:
        """Return, for each row, the same region's latest row as of `days` days earlier."""
        return self.latest(self.number, self.issued - days * DAY)

    def position(self, rows: np.ndarray, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the latitude and longitude, in degrees, of each of the `rows`, rotated to the matching one of
        `times`.
        """
        elapsed = times - pick(self.valid, rows, NEVER)
        return pick(self.latitude, rows), rotated(pick(self.longitude, rows), elapsed)

    def sun(self, times: np.ndarray) -> pd.DataFrame:
        """Describe the whole Sun at each of the `times`, from the region summary that was current then.

        Returns
        -------
        pandas.DataFrame
            One row for each time. `issued` is the summary's time of issue, or NaT if no summary is current. `area`
            is the total spot area in millionths of a hemisphere, and `spotless` says whether there are no spots.
            `highest` is the highest NOAA number so far, and `days` is the number of days for which summaries have
            been available without a break.
        """
        day = np.searchsorted(self._issues, times, side="right") - 1
        last_issued = pick(self._issues, day, NEVER)
        is_covered = ~np.isnat(span_start(self.coverage.spans(), times, times + _INSTANT))
        has_no_row = is_covered & (times - last_issued >= DAY)
        days_run = self._days_run(times)
        in_force = ~np.isnan(days_run)
        spotless = in_force & (has_no_row | (pick(self._days["groups"], day) == 0))
        today = (times - ISSUED_AFTER).astype("datetime64[D]") + ISSUED_AFTER
        columns = {
            "issued": np.where(has_no_row, today, last_issued),
            "area": np.where(spotless, 0, pick(self._days["area"], day)),
            "highest": pick(self._days["highest"], day),
            "days": days_run,
        }
        return pd.DataFrame(columns).where(pd.Series(in_force), axis=0).assign(spotless=spotless)

    def mean_area(self, times: np.ndarray, days: int) -> np.ndarray:
        """Return the Sun's mean daily spot area, in millionths of a hemisphere, over the `days` before each time.

        If the summaries began more recently, the mean is over the days since then.
        """
        days_counted = np.minimum(np.floor(self._days_run(times)) + 1, days)
        since = times - np.nan_to_num(days_counted).astype(int) * DAY
        before, until = np.searchsorted(self._issues, [since, times], side="right")
        running = np.r_[0, self._days["area"].cumsum()]
        return (running[until] - running[before]) / days_counted

    def followed(self, times: np.ndarray) -> pd.DataFrame:
        """List the regions that are on the disc, or due to return from the far side, at each of the sorted `times`.

        The table has the columns `time_index` (the index in `times`), `noaa_ar` and `due`. A region that loses its
        spots stays in the list until it sets, because it may still flare.
        """
        sets = np.maximum(self.reaches(_OUT_OF_VIEW), self.issued + DAY)
        in_view, time_index = _times_within(times, self.issued, np.fmin(sets, self._next_issue))
        new, old = self._returns
        renumbered = self.reaches(_DUE_UNTIL)
        np.minimum.at(renumbered, old, self.issued[new])
        awaited = np.flatnonzero(self._is_last_before_setting & (self.peak_area >= _LEAST_AREA_DUE))
        due, due_time_index = _times_within(times, self.reaches(_DUE_FROM)[awaited], renumbered[awaited])
        rows = np.r_[in_view, awaited[due]]
        columns = {"time_index": np.r_[time_index, due_time_index], "noaa_ar": self.number[rows]}
        listed = pd.DataFrame(columns | {"due": np.arange(len(rows)) >= len(in_view)})
        return listed.drop_duplicates(list(columns))

    def reaches(self, longitude: float) -> np.ndarray:
        """Return the time at which the Sun's rotation carries each row's sunspot group to `longitude`, in degrees
        west.
        """
        seconds = np.nan_to_num(longitude - self.longitude) / DEGREES_A_DAY * 86_400
        return self.valid + seconds.astype("timedelta64[s]")

    def successors(self) -> pd.DataFrame:
        """Return a table of the sunspot groups that returned from the far side.

        `summary` is the group's last row before it set, and `noaa_ar` is the new number that it got on its return.
        """
        new, old = self._returns
        return pd.DataFrame({"summary": old, "noaa_ar": self.number[new]}).drop_duplicates()

    @cached_property
    def predecessor(self) -> np.ndarray:
        """For each row, the same group's last row on its previous rotation, or -1 if there is none.

        Only rows east of E45 are matched. If several groups set at that Carrington position, the largest is taken.
        """
        new, old = self._returns
        by_size = np.argsort(self.peak_area[old], kind="stable")
        rows = np.full(len(self), -1)
        rows[new[by_size]] = old[by_size]
        return rows

    @cached_property
    def peak_area(self) -> np.ndarray:
        """Each row's largest spot area of the last three days. Areas at the limb itself are measured too small."""
        return np.fmax.reduce([pick(self.area, self.earlier(days)) for days in range(3)])

    def _days_run(self, times: np.ndarray) -> np.ndarray:
        """Return the days for which summaries had been available without a break at each time, or NaN if none was."""
        spans = join_spans(self.coverage.spans() + np.array([0 * DAY, _STANDS_IN_FOR]))
        return (times - span_start(spans, times, times + _INSTANT)) / DAY

    @cached_property
    def _next_issue(self) -> np.ndarray:
        """For each row, the time at which the same region's next summary was issued, or NaT if there is none."""
        following = np.arange(1, len(self) + 1)
        is_same_region = pick(self.number, following, -1) == self.number
        return np.where(is_same_region, pick(self.issued, following, NEVER), NEVER)

    @cached_property
    def _is_last_before_setting(self) -> np.ndarray:
        """For each row, whether it is the group's last summary before the group went over the west limb."""
        return (self.longitude >= _REACHED_THE_LIMB) & ~(self._next_issue < self.reaches(_DUE_FROM))

    @cached_property
    def _returns(self) -> tuple[np.ndarray, np.ndarray]:
        """Two arrays of rows, which pair each newly risen group with each group that set at its Carrington position."""
        new, old = np.flatnonzero(self.longitude < _NEWLY_RISEN), np.flatnonzero(self._is_last_before_setting)
        old = old[np.argsort(self.valid[old], kind="stable")]
        pair, place = _times_within(self.valid[old], self.valid[new] - 21 * DAY, self.valid[new] - 12 * DAY)
        new, old = new[pair], old[place]
        latitude, longitude = self.position(old, self.valid[new])
        apart = np.hypot(
            (latitude - self.latitude[new]) / _SAME_LATITUDE,
            (longitude - self.longitude[new]) / _SAME_LONGITUDE,
        )
        return new[apart < 1], old[apart < 1]


def _times_within(times: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the index arrays (i, j) of all pairs for which the sorted `times[j]` lies in [starts[i], ends[i])."""
    first, stop = np.searchsorted(times, [starts, ends])
    return expand_ranges(first, np.maximum(first, stop))
