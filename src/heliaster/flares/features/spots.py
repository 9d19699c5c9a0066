"""Sunspot groups, followed across the disc and the far side through the daily region summaries."""

from functools import cached_property

import numpy as np
import pandas as pd

from heliaster.flares.data.events.coverage import DAY, NEVER, join_spans, span_start
from heliaster.flares.data.noaa import expand_ranges
from heliaster.flares.data.summaries.completeness import ISSUED_AFTER, coverage_of, daily_totals
from heliaster.flares.features.samples import pick, timeline

DEGREES_A_DAY = 360 / 27.2753
"""Carrington's rotation, as seen from Earth."""
OVERDUE = np.timedelta64(25, "h")
"""A summary of this age should have been followed by the next."""
EAST_LIMB = 270
"""In degrees west, for a group that comes round the far side."""
MEMORY = 30 * DAY
"""Nothing older than this bears on a forecast, apart from a summary before a spotless spell."""

# Longitudes in degrees, west positive. Flares are still seen from a little behind the limb.
_OUT_OF_VIEW, _DUE_FROM, _GIVEN_UP = 100, EAST_LIMB - 3 * DEGREES_A_DAY, 295
_REACHED_THE_LIMB, _NEWLY_RISEN = 65, -45
_HIDING_WIDTH, _SHARE_NEVER_HIDDEN = 5, 1e-3
_SAME_LATITUDE, _SAME_LONGITUDE = 8, 18
_LEAST_AREA_DUE = 30
# Where summaries are missing, the last one stays in force for this long beyond its own day.
_STANDS_IN_FOR = 2 * DAY
# A summary gives way to the next at the very instant at which that is due.
_INSTANT = np.timedelta64(1, "us")
_COLUMNS = {
    "noaa_ar": "int64",
    "valid": "datetime64[us]",
    "spot_class": "str",
    "mag_class": "str",
} | dict.fromkeys(["latitude", "longitude", "area", "extent", "spots"], "float64")


def share_in_view(longitude: np.ndarray) -> np.ndarray:
    """Return the share of a region's flares that can be seen at a longitude in degrees, or 1 where that is NaN."""
    beyond_the_limb = np.nan_to_num(np.abs(longitude)) - _OUT_OF_VIEW
    return 1 / (1 + np.exp(beyond_the_limb / _HIDING_WIDTH)) + _SHARE_NEVER_HIDDEN


def rotated(longitude: np.ndarray, elapsed: np.ndarray) -> np.ndarray:
    """Return where a longitude has turned to after a time, from -180 to 180 degrees."""
    return (longitude + DEGREES_A_DAY * (elapsed / DAY) + 180) % 360 - 180


class Spots:
    """The rows of `read_summaries` that have spots. Methods take and return positions in `table`, -1 for none.

    What a method says of a time rests only on the summaries issued by then, and on what the table covers.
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
        """Return each region's latest row at each time."""
        rows = np.searchsorted(self._keys, timeline(numbers, times), side="right") - 1
        found = (pick(self.number, rows, -1) == numbers) & (times - pick(self.issued, rows, NEVER) < MEMORY)
        return np.where(found, rows, -1)

    def earlier(self, days: int) -> np.ndarray:
        """Return, for every row, the same region's row that many days before."""
        return self.latest(self.number, self.issued - days * DAY)

    def position(self, rows: np.ndarray, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the latitudes and longitudes, in degrees, to which the groups have turned by those times."""
        return pick(self.latitude, rows), rotated(
            pick(self.longitude, rows), times - pick(self.valid, rows, NEVER)
        )

    def sun(self, times: np.ndarray) -> pd.DataFrame:
        """Describe the summary in force at each time.

        Returns
        -------
        When it was `issued` (NaT with none in force), its total spot `area`, whether it is `spotless`, the
        `highest` NOAA number so far, and for how many `days` the summaries have run.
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
        """Return the Sun's mean spot area over the `days` before each time, or since the summaries began."""
        days_counted = np.minimum(np.floor(self._days_run(times)) + 1, days)
        since = times - np.nan_to_num(days_counted).astype(int) * DAY
        before, until = np.searchsorted(self._issues, [since, times], side="right")
        running = np.r_[0, self._days["area"].cumsum()]
        return (running[until] - running[before]) / days_counted

    def followed(self, times: np.ndarray) -> pd.DataFrame:
        """List the regions in view or `due` to return: `noaa_ar`, and `time_index`, the position in the sorted `times`.

        A region that loses its spots is followed until it sets, because it may still flare.
        """
        sets = np.maximum(self.reaches(_OUT_OF_VIEW), self.issued + DAY)
        in_view, time_index = _during(times, self.issued, np.fmin(sets, self._next_issue))
        new, old = self._returns
        renumbered = self.reaches(_GIVEN_UP)
        np.minimum.at(renumbered, old, self.issued[new])
        awaited = np.flatnonzero(self._set & (self.peak_area >= _LEAST_AREA_DUE))
        due, due_time_index = _during(times, self.reaches(_DUE_FROM)[awaited], renumbered[awaited])
        rows = np.r_[in_view, awaited[due]]
        columns = {"time_index": np.r_[time_index, due_time_index], "noaa_ar": self.number[rows]}
        listed = pd.DataFrame(columns | {"due": np.arange(len(rows)) >= len(in_view)})
        return listed.drop_duplicates(list(columns))

    def reaches(self, longitude: float) -> np.ndarray:
        """Return when each row's group turns to `longitude`, in degrees west."""
        seconds = np.nan_to_num(longitude - self.longitude) / DEGREES_A_DAY * 86_400
        return self.valid + seconds.astype("timedelta64[s]")

    def successors(self) -> pd.DataFrame:
        """Pair the last `summary` row of each group that came back with the `noaa_ar` that it came back as."""
        new, old = self._returns
        return pd.DataFrame({"summary": old, "noaa_ar": self.number[new]}).drop_duplicates()

    @cached_property
    def predecessor(self) -> np.ndarray:
        """For each newly risen row, the last row of the largest group that set at its Carrington position."""
        new, old = self._returns
        by_size = np.argsort(self.peak_area[old], kind="stable")
        rows = np.full(len(self), -1)
        rows[new[by_size]] = old[by_size]
        return rows

    @cached_property
    def peak_area(self) -> np.ndarray:
        """The largest area of the last three days, since spots at the limb are measured too small."""
        return np.fmax.reduce([pick(self.area, self.earlier(days)) for days in range(3)])

    def _days_run(self, times: np.ndarray) -> np.ndarray:
        """Return for how many days summaries have been in force without a break, NaN where none is."""
        spans = join_spans(self.coverage.spans() + np.array([0 * DAY, _STANDS_IN_FOR]))
        return (times - span_start(spans, times, times + _INSTANT)) / DAY

    @cached_property
    def _next_issue(self) -> np.ndarray:
        following = np.arange(1, len(self) + 1)
        return np.where(
            pick(self.number, following, -1) == self.number, pick(self.issued, following, NEVER), NEVER
        )

    @cached_property
    def _set(self) -> np.ndarray:
        """Marks the rows with which a group went over the west limb."""
        return (self.longitude >= _REACHED_THE_LIMB) & ~(self._next_issue < self.reaches(_DUE_FROM))

    @cached_property
    def _returns(self) -> tuple[np.ndarray, np.ndarray]:
        """Pairs of a newly risen row and a row that set at the same Carrington position."""
        new, old = np.flatnonzero(self.longitude < _NEWLY_RISEN), np.flatnonzero(self._set)
        old = old[np.argsort(self.valid[old], kind="stable")]
        pair, place = _during(self.valid[old], self.valid[new] - 21 * DAY, self.valid[new] - 12 * DAY)
        new, old = new[pair], old[place]
        latitude, longitude = self.position(old, self.valid[new])
        apart = np.hypot(
            (latitude - self.latitude[new]) / _SAME_LATITUDE,
            (longitude - self.longitude[new]) / _SAME_LONGITUDE,
        )
        return new[apart < 1], old[apart < 1]


def _during(times: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return (i, j) for each of the sorted `times[j]` in [starts[i], ends[i])."""
    first, stop = np.searchsorted(times, [starts, ends])
    return expand_ranges(first, np.maximum(first, stop))
