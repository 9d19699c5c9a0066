"""List the NOAA regions that are known at each issue time, from SHARP records or summaries, and make their samples."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from heliaster.errors import InputError
from heliaster.flares.data.events import FlareList
from heliaster.flares.data.events.coverage import NEVER, Coverage, within
from heliaster.flares.data.noaa import explode_regions
from heliaster.flares.data.series import NRT
from heliaster.flares.features.history import all_sun_features, regions_listed, sun_history_known
from heliaster.flares.features.members import (
    REGION_KEYS,
    harp_centres,
    is_fragment,
    members_of,
    time_index_of,
)
from heliaster.flares.features.samples import STALE_AFTER, USABLE_FOR, Samples, harps_at, pick
from heliaster.flares.features.spots import Spots
from heliaster.flares.inputs import Inputs

SUMMARIES = "summaries"
"""The value in the column `series` for a region that is known only from the region summaries."""

_NO_TIMES = np.array([], "datetime64[us]")
NO_FLARES = FlareList(
    pd.DataFrame(
        dict.fromkeys(["start", "peak", "end"], _NO_TIMES) | {"noaa_ar": np.zeros(0), "flux": np.zeros(0)}
    ),
    Coverage.complete(_NO_TIMES.reshape(0, 2)),
)
"""A flare list that covers no time, which stands in for a missing list."""

# Samples of regions begin at 01:00, just after SWPC has issued the day's region summary.
_FIRST_HOUR = pd.Timedelta(hours=1)


@dataclass(frozen=True)
class Regions:
    """The regions on the Sun at each issue time.

    These are the NOAA regions, the HARPs that have no NOAA number yet, and the regions that are due to return from
    the far side. Arrays that are said to be "for each row" follow the rows of `table`.

    Attributes
    ----------
    table
        One row for each region and issue time. `time_index` is the index of `issue_time` in `times`. `noaa_ars` is
        the NOAA number as text, and `noaa_ar` is the same as an integer, or 0 for none. `harp` is the region's row
        in `harps`, and `summary` is its latest row in `spots`; both are -1 for none. `due` marks a region that is
        due to return. `latitude` and `longitude` give the position at the issue time, in degrees.
    times
        The sorted issue times, including times without any region.
    harps
        The HARPs that have a usable SHARP record at each issue time.
    spots
        The region summaries.
    members
        A table that pairs each `region`, as a row of `table`, with each `harp` that contains it. A region may lie
        in two HARPs.
    """

    table: pd.DataFrame
    times: np.ndarray
    harps: Samples
    spots: Spots
    members: pd.DataFrame

    @classmethod
    def at(cls, inputs: Inputs, times: pd.DatetimeIndex, usable_for: pd.Timedelta = USABLE_FOR) -> Self:
        """List the regions at each of the sorted `times`, from the data that was known at that time."""
        return cls.around(harps_at(inputs, times, usable_for), times.to_numpy("datetime64[us]"))

    @classmethod
    def around(cls, harps: Samples, times: np.ndarray, use_fragments: bool = False) -> Self:
        """List the regions that lie in `harps` or appear in the region summaries, at each of the sorted `times`.

        A HARP that covers only a fragment of a region is not used for that region, unless `use_fragments` is true.
        """
        spots = Spots(harps.inputs.summaries)
        sun = spots.sun(times)
        summarised = spots.followed(times)
        has_summary = sun["issued"].notna().to_numpy()
        summarised = summarised[has_summary[summarised["time_index"]]]
        members = members_of(harps, times, spots, summarised, sun["highest"].to_numpy())
        members["fragment"] = is_fragment(harps, times, spots, members) & (not use_fragments)

        whole_first = members.sort_values("fragment", kind="stable")
        numbered = whole_first.drop_duplicates(REGION_KEYS).merge(summarised, how="outer", on=REGION_KEYS)
        lone_harps = np.setdiff1d(np.arange(len(harps)), members["harp"])
        unnumbered = pd.DataFrame(
            {"time_index": time_index_of(harps, times)[lone_harps], "noaa_ar": 0, "harp": lone_harps}
        )
        table = pd.concat([numbered, unnumbered], ignore_index=True)
        table = table.assign(
            noaa_ars=table["noaa_ar"].astype("str").where(table["noaa_ar"] > 0, ""),
            due=table["due"].eq(True) & table["harp"].isna(),
            harp=table["harp"].mask(table["fragment"].eq(True)).fillna(-1).astype(np.int64),
        ).drop(columns="fragment")

        rows = table.reset_index(names="region")
        numbered_members = members.merge(rows[["region", *REGION_KEYS]])
        members = pd.concat([numbered_members, rows[rows["noaa_ar"] == 0]])
        return cls(
            _with_positions(table, times, harps, spots), times, harps, spots, members[["region", "harp"]]
        )

    def __len__(self) -> int:
        return len(self.table)

    def __getitem__(self, column: str) -> np.ndarray:
        return self.table[column].to_numpy()

    def samples(self, by: str) -> Samples:
        """Return one sample for each region and issue time if `by` is "region", or for each HARP if `by` is "harp"."""
        if by == "harp":
            return self.harps
        of_harp = self.harps.table.astype({"harpnum": "Int64"}).reindex(self["harp"]).reset_index(drop=True)
        columns = {
            "issue_time": self["issue_time"],
            "series": of_harp["series"].fillna(SUMMARIES),
            "harpnum": of_harp["harpnum"],
            "noaa_ars": self.table["noaa_ars"],
            "record": self.of_harp(self.harps.table["record"], -1),
            "region": np.arange(len(self)),
            "due": self["due"],
            "active": self.active,
        }
        return RegionSamples(pd.DataFrame(columns), self.harps.inputs, self)

    @property
    def flares(self) -> FlareList:
        """The flare list, which covers no time if none was given."""
        return NO_FLARES if self.harps.flares is None else self.harps.flares

    @cached_property
    def sun(self) -> pd.DataFrame:
        """A table of the whole Sun, with one row for each of `times`.

        It has the columns of `Spots.sun`. The further columns `sharp`, `summaries` and `flares` say whether each
        input has data for that time.
        """
        sun = self.spots.sun(self.times)
        return sun.assign(
            sharp=self.total(self["harp"] >= 0) > 0,
            summaries=sun["issued"].notna(),
            flares=sun_history_known(self.times, self.flares),
        )

    @cached_property
    def sun_activity(self) -> pd.DataFrame:
        """For each of `times`, the features of the whole Sun's recent flares."""
        return all_sun_features(self.times, self.flares)

    @cached_property
    def available(self) -> pd.DataFrame:
        """A table that says, for each row, whether the inputs `sharp`, `summaries` and `flares` have data on it."""
        has_history = self.sun["flares"].to_numpy() & regions_listed(self.times, self.flares)
        columns = {
            "sharp": self["harp"] >= 0,
            "summaries": self.of_sun("summaries"),
            "flares": has_history[self["time_index"]],
        }
        return pd.DataFrame(columns)

    @property
    def numbered(self) -> np.ndarray:
        """For each row, whether the region has a NOAA number."""
        return self["noaa_ar"] > 0

    @cached_property
    def spotted(self) -> np.ndarray:
        """For each row, whether the current region summary lists sunspots in the region."""
        return pick(self.spots.issued, self["summary"], NEVER) == self.of_sun("issued")

    @cached_property
    def active(self) -> np.ndarray:
        """For each row, whether it is a NOAA region with sunspots or, if there are no summaries, with SHARP records."""
        return self.numbered & np.where(self.available["summaries"], self.spotted, self.available["sharp"])

    @cached_property
    def nrt(self) -> np.ndarray:
        """For each row, whether the region's HARP is from the near-real-time SHARP series."""
        return self.of_harp((self.harps.table["series"] == NRT).to_numpy(), False)

    @property
    def neighbours_known(self) -> np.ndarray:
        """For each row, whether it is known which other regions share the region's HARP at the issue time.

        A definitive HARP lists every region that it will ever contain, so only the summaries tell which of those
        regions exist yet.
        """
        return self.available["summaries"].to_numpy() | self.nrt

    @cached_property
    def previous(self) -> np.ndarray:
        """For each row, the region's last row in `spots` before it set on its previous rotation, or -1 for none."""
        return np.where(self["due"], self["summary"], pick(self.spots.predecessor, self["summary"], -1))

    @cached_property
    def area(self) -> np.ndarray:
        """Each row's spot area in millionths of a hemisphere, 0 if it has no spots now."""
        return np.where(self.spotted, pick(self.spots.area, self["summary"]), 0)

    @cached_property
    def harp_time_index(self) -> np.ndarray:
        """For each sample in `harps`, the index of its issue time in `times`."""
        return time_index_of(self.harps, self.times)

    @cached_property
    def feature_tables(self) -> dict[Any, pd.DataFrame]:
        """The cache of the feature tables that `groups.region_table` has computed for these regions."""
        return {}

    @property
    def list_is_late(self) -> np.ndarray:
        """For each of `times`, whether SWPC's flare list is behind, so that the latest flares have no region."""
        inputs = self.harps.inputs
        if inputs.late_since is None or inputs.flares is None:
            return np.zeros(len(self.times), bool)
        return self.times > inputs.late_since.to_datetime64()

    def rows_of(self, samples: Samples) -> np.ndarray:
        """Return the row of `table` for each of the `samples`. For a HARP, this is the row of its largest region."""
        return samples.rows if isinstance(samples, RegionSamples) else self.leading(self.area)

    def leading(self, weight: np.ndarray) -> np.ndarray:
        """Return, for each HARP, the row of its region with the largest `weight`, which has one value for each row."""
        heaviest_first = self.members.take(np.argsort(-weight[self.members["region"]], kind="stable"))
        return heaviest_first.drop_duplicates("harp").sort_values("harp")["region"].to_numpy()

    def of_harp(self, values: np.ndarray | pd.Series, missing: object = np.nan) -> np.ndarray:
        """Turn `values`, one for each HARP, into one value for each row. A region with no HARP gets `missing`."""
        return pick(values, self["harp"], missing)

    def of_sun(self, column: str) -> np.ndarray:
        """Return, for each row, the value of a column of the table `sun` at the row's issue time."""
        return self.sun[column].to_numpy()[self["time_index"]]

    def total(self, values: np.ndarray) -> np.ndarray:
        """Sum `values` of shape (rows, ...) over all regions at each issue time, giving the shape (times, ...)."""
        return group_sums(values, self["time_index"], len(self.times))

    def by_harp(self, values: np.ndarray) -> np.ndarray:
        """Sum `values` of shape (rows, ...) over the regions of each HARP, giving the shape (harps, ...)."""
        return group_sums(values[self.members["region"]], self.members["harp"].to_numpy(), len(self.harps))

    @cached_property
    def flaring_numbers(self) -> pd.DataFrame:
        """A table that pairs each row (`region`) with each NOAA number (`noaa_ar`) whose flares label that row.

        A region that is due to return, or that has no number yet, is paired with the numbers that it gets later.
        """
        table = self.table.reset_index(names="region")
        in_view = table[self.numbered & ~table["due"]]
        returning = table.loc[table["due"], ["region", "summary"]].merge(self.spots.successors())
        track = self.harps.table.groupby(["series", "harpnum"]).ngroup().to_numpy()
        harp_rows, numbers = explode_regions(self.harps.table["noaa_ars"])
        numbers_of_track = pd.DataFrame({"track": track[harp_rows], "noaa_ar": numbers}).drop_duplicates()
        unnumbered = table[~self.numbered]
        emerging = pd.DataFrame({"region": unnumbered["region"], "track": track[unnumbered["harp"]]})
        return pd.concat([in_view, returning, emerging.merge(numbers_of_track)])[["region", "noaa_ar"]]


@dataclass(frozen=True, repr=False)
class RegionSamples(Samples):
    """NOAA regions at issue times. Each region uses the SHARP records of its HARP, which other regions may share.

    Attributes
    ----------
    table
        The columns of `Samples.table`, and three more: `region` is the sample's row in `regions`, `due` marks a
        region that is due to return from the far side, and `active` marks a region that counts towards scores.
    regions
        All the regions at these issue times, including any that are not among the samples.
    """

    regions: Regions

    by: ClassVar[str] = "region"
    identity: ClassVar[list[str]] = ["series", "harpnum", "noaa_ars"]

    @property
    def rows(self) -> np.ndarray:
        """Each sample's row in `regions`."""
        return self.table["region"].to_numpy()

    @cached_property
    def times(self) -> np.ndarray:
        return self.regions.times

    @property
    def spotless(self) -> np.ndarray:
        return self.regions.sun["spotless"].to_numpy()

    @property
    def active(self) -> np.ndarray:
        return self.table["active"].to_numpy()

    @property
    def simulated(self) -> pd.Series:
        return super().simulated | self.regions.spots.simulated

    def flaring_numbers(self) -> tuple[np.ndarray, np.ndarray]:
        pairs = self.table[["region"]].reset_index(names="sample").merge(self.regions.flaring_numbers)
        return pairs["sample"].to_numpy(), pairs["noaa_ar"].to_numpy()


def check_by(by: str | None) -> None:
    """Raise an `InputError` unless `by` is "region", "harp" or None."""
    if by not in (None, "region", "harp"):
        raise InputError(f"`by=` cannot be {by!r}. Choose region or harp.")


def samples_at(inputs: Inputs, times: pd.DatetimeIndex, by: str) -> Samples:
    """Make a sample of each region, or of each HARP, at each of the sorted `times`."""
    return harps_at(inputs, times) if by == "harp" else Regions.at(inputs, times).samples(by)


def training_samples(inputs: Inputs, by: str, every: pd.Timedelta) -> Samples:
    """Make samples of each region or HARP over the whole period of the inputs, at issue times that are `every` apart.

    A HARP is sampled only at times when its latest record is at most 4 hours old, and no older than `every`.
    """
    known = inputs.only(["sharp"] if by == "harp" else ["sharp", "summaries"]).times()
    if not known:
        needed = "SHARP record" if by == "harp" else "SHARP record or region summary"
        raise InputError(f"There is no {needed} to learn from. Give such data, or choose a later `until=`.")
    seen = pd.concat(known.values())
    midnight, last = seen.min().floor("D"), seen.max() + STALE_AFTER
    if by == "harp":
        return harps_at(inputs, pd.date_range(midnight, last, freq=every), min(every, STALE_AFTER))
    times = pd.date_range(midnight + _FIRST_HOUR, last, freq=every)
    if inputs.flares is not None:
        # Summaries often run decades beyond the flare list, and those years could not be labelled.
        times = times[within(inputs.flares.coverage.spans(), times.to_numpy())]
    return samples_at(inputs, times, by)


def group_sums(values: np.ndarray, groups: np.ndarray, count: int) -> np.ndarray:
    """Sum `values` of shape (rows, ...) into `count` groups. `groups` holds each row's group, counted from 0."""
    columns = values.reshape(len(values), int(np.prod(values.shape[1:]))).T
    sums = np.column_stack([np.bincount(groups, column, count) for column in columns])
    return sums.reshape(count, *values.shape[1:])


def _with_positions(table: pd.DataFrame, times: np.ndarray, harps: Samples, spots: Spots) -> pd.DataFrame:
    """Add each row's issue time, latest summary and position. Without a summary, the HARP's position is used."""
    issued, harp = times[table["time_index"]], table["harp"].to_numpy()
    summary = spots.latest(table["noaa_ar"].to_numpy(), issued)
    latitude, longitude = spots.position(summary, issued)
    harp_latitude, harp_longitude = harp_centres(harps)
    return table.assign(
        issue_time=issued,
        summary=summary,
        latitude=np.where(np.isnan(latitude), pick(harp_latitude, harp), latitude),
        longitude=np.where(np.isnan(longitude), pick(harp_longitude, harp), longitude),
    )
