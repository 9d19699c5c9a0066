"""The regions that are known at an issue time, from whichever inputs there are."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from heliaster.flares.data.events import FlareList
from heliaster.flares.data.events.coverage import NEVER, Coverage
from heliaster.flares.data.noaa import explode_regions
from heliaster.flares.data.series import DEFINITIVE, NRT
from heliaster.flares.features.history import regions_listed, sun_history_known
from heliaster.flares.features.samples import STALE_AFTER, Samples
from heliaster.flares.features.spots import Spots, pick, rotated

# In degrees on the Sun, about a small HARP's half-width.
_SAME_PLACE = 5
_NO_TIMES = np.array([], "datetime64[us]")
NO_FLARES = FlareList(
    pd.DataFrame(
        dict.fromkeys(["start", "peak", "end"], _NO_TIMES) | {"noaa_ar": np.zeros(0), "flux": np.zeros(0)}
    ),
    Coverage.complete(_NO_TIMES.reshape(0, 2)),
)


@dataclass(frozen=True)
class Regions:
    """Each NOAA region, unnumbered HARP and region due to return, at each issue time.

    Attributes
    ----------
    table : one row a region and time: `issue_time` and its place `moment` in `times`; `noaa_ars` as text and
        `noaa_ar` (0 for none); `harp`, the row in `harps`, and `summary`, the latest row in `spots` (-1 for
        none); `due`; and `latitude` and `longitude` at the issue time, in degrees.
    times : the sorted issue times, with or without regions.
    harps : the HARPs that have a record, with the flare list.
    members : which `region` rows lie in which `harp`. A region may lie in two.
    """

    table: pd.DataFrame
    times: np.ndarray
    harps: Samples
    spots: Spots
    members: pd.DataFrame

    @classmethod
    def around(cls, harps: Samples, times: pd.DatetimeIndex, spots: Spots) -> Self:
        """List the regions of these HARPs and summaries at the sorted `times`."""
        moments = times.to_numpy("datetime64[us]")
        sun, keys = spots.sun(moments), ["moment", "noaa_ar"]
        members = _members(harps, moments, sun["highest"].to_numpy())
        followed = spots.followed(moments)
        followed = followed[sun["issued"].notna().to_numpy()[followed["moment"]]]
        members = pd.concat([members, _members_by_place(harps, moments, spots, members, followed)])
        numbered = members.drop_duplicates(keys).merge(followed, how="outer", on=keys)
        lone = np.setdiff1d(np.arange(len(harps)), members["harp"])
        unnumbered = pd.DataFrame({"moment": _moments(harps, moments)[lone], "noaa_ar": 0, "harp": lone})
        table = pd.concat([numbered, unnumbered], ignore_index=True)
        table = table.assign(
            noaa_ars=table["noaa_ar"].astype("str").where(table["noaa_ar"] > 0, ""),
            due=table["due"].eq(True) & table["harp"].isna(),
            harp=table["harp"].fillna(-1).astype(np.int64),
        )
        rows = table.reset_index(names="region")
        members = pd.concat([members.merge(rows[["region", *keys]]), rows[rows["noaa_ar"] == 0]])
        return cls(_located(table, moments, harps, spots), moments, harps, spots, members[["region", "harp"]])

    def __len__(self) -> int:
        return len(self.table)

    def __getitem__(self, column: str) -> np.ndarray:
        return self.table[column].to_numpy()

    @property
    def flares(self) -> FlareList:
        """The flare list, which covers no time if there is none."""
        return NO_FLARES if self.harps.flares is None else self.harps.flares

    @cached_property
    def sun(self) -> pd.DataFrame:
        """For each of `times`, `Spots.sun` with whether the inputs `sharp`, `summaries` and `flares` speak of it."""
        sun = self.spots.sun(self.times)
        return sun.assign(
            sharp=self.total(self["harp"] >= 0) > 0,
            summaries=sun["issued"].notna(),
            flares=sun_history_known(self.times, self.flares),
        )

    @cached_property
    def inputs(self) -> pd.DataFrame:
        """For each row, whether it has `sharp`, `summaries` and `flares`."""
        flares = self.sun["flares"].to_numpy() & regions_listed(self.times, self.flares)
        summaries = self.sun["summaries"].to_numpy()[self["moment"]]
        return pd.DataFrame(
            {"sharp": self["harp"] >= 0, "summaries": summaries, "flares": flares[self["moment"]]}
        )

    @cached_property
    def spotted(self) -> np.ndarray:
        """Marks the rows to which the summary in force gives spots."""
        return (
            pick(self.spots.issued, self["summary"], NEVER) == self.sun["issued"].to_numpy()[self["moment"]]
        )

    @cached_property
    def active(self) -> np.ndarray:
        """Marks the regions that a forecaster would list: numbered, with spots or, lacking summaries, records."""
        seen = np.where(self.inputs["summaries"], self.spotted, self.inputs["sharp"])
        return seen & (self.table["noaa_ars"] != "").to_numpy()

    @cached_property
    def nrt(self) -> np.ndarray:
        """Marks the rows whose HARP is a near-real-time one."""
        return self.of_harp((self.harps.table["series"] == NRT).to_numpy(), False)

    @property
    def truly_grouped(self) -> np.ndarray:
        """Marks the rows whose HARP lists only regions that exist. A definitive one needs summaries for that."""
        return self.inputs["summaries"].to_numpy() | self.nrt

    @cached_property
    def previous(self) -> np.ndarray:
        """The row of `spots` with which each region last went over the west limb, -1 for none."""
        return np.where(self["due"], self["summary"], pick(self.spots.predecessor, self["summary"], -1))

    def of_harp(self, values: np.ndarray | pd.Series, missing: object = np.nan) -> np.ndarray:
        """Spread one value for each of `harps` to the rows."""
        return pick(values, self["harp"], missing)

    def total(self, values: np.ndarray) -> np.ndarray:
        """Sum (rows, ...) values for each of `times`."""
        return _sums(values, self["moment"], len(self.times))

    def by_harp(self, values: np.ndarray) -> np.ndarray:
        """Sum (rows, ...) values for each of `harps`."""
        return _sums(values[self.members["region"]], self.members["harp"].to_numpy(), len(self.harps))


def _sums(values: np.ndarray, groups: np.ndarray, count: int) -> np.ndarray:
    columns = values.reshape(len(values), int(np.prod(values.shape[1:]))).T
    return np.column_stack([np.bincount(groups, column, count) for column in columns]).reshape(
        count, *values.shape[1:]
    )


def _moments(harps: Samples, times: np.ndarray) -> np.ndarray:
    return np.searchsorted(times, harps.table["issue_time"].to_numpy())


def _members(harps: Samples, times: np.ndarray, highest: np.ndarray) -> pd.DataFrame:
    """Pair each `harp` with its `noaa_ar`. Of a region's HARPs, fresh ones come first, and then large ones."""
    rows, numbers = explode_regions(harps.table["noaa_ars"])
    members = pd.DataFrame({"moment": _moments(harps, times)[rows], "noaa_ar": numbers, "harp": rows})
    # A definitive HARP also lists regions that were numbered only later.
    unborn = (harps.table["series"] == DEFINITIVE).to_numpy()[rows] & (numbers > highest[members["moment"]])
    stale, flux = (
        (harps.record_age > STALE_AFTER).to_numpy(),
        harps.latest(["USFLUX"])["USFLUX"].to_numpy(float),
    )
    order = np.lexsort([-flux[rows], stale[rows]])
    return members.take(order[~unborn[order]])


def _members_by_place(
    harps: Samples, times: np.ndarray, spots: Spots, members: pd.DataFrame, followed: pd.DataFrame
) -> pd.DataFrame:
    """Pair the regions that no HARP lists with the nearest HARP that lists none, if it lies at their place.

    JSOC numbers a HARP up to a day after SWPC has numbered its spots.
    """
    latitude, longitude = _centres(harps)
    lone = np.setdiff1d(np.flatnonzero(np.isfinite(latitude + longitude)), members["harp"])
    if not len(lone):
        return members[:0]
    regions = followed[~followed["due"]].merge(members, how="left_anti", on=["moment", "noaa_ar"])
    pairs = regions[["moment", "noaa_ar"]].merge(
        pd.DataFrame({"moment": _moments(harps, times)[lone], "harp": lone})
    )
    issued, harp = times[pairs["moment"]], pairs["harp"].to_numpy()
    north, west = spots.position(spots.latest(pairs["noaa_ar"].to_numpy(), issued), issued)
    apart = np.hypot(north - latitude[harp], (west - longitude[harp]) * np.cos(np.radians(north)))
    order = np.argsort(apart)
    return pairs.take(order[apart[order] < _SAME_PLACE]).drop_duplicates(["moment", "noaa_ar"])


def _centres(harps: Samples) -> tuple[np.ndarray, np.ndarray]:
    """Return each HARP's latitude and longitude at the issue time, in degrees."""
    latitude, longitude = harps.latest(["LAT_FWT", "LON_FWT"]).to_numpy(float).T
    return latitude, rotated(longitude, harps.record_age.to_numpy())


def _located(table: pd.DataFrame, times: np.ndarray, harps: Samples, spots: Spots) -> pd.DataFrame:
    """Add each row's time, summary and position: its own in the summaries, or else its HARP's."""
    issued, harp = times[table["moment"]], table["harp"].to_numpy()
    summary = spots.latest(table["noaa_ar"].to_numpy(), issued)
    latitude, longitude = spots.position(summary, issued)
    north, west = _centres(harps)
    return table.assign(
        issue_time=issued,
        summary=summary,
        latitude=np.where(np.isnan(latitude), pick(north, harp), latitude),
        longitude=np.where(np.isnan(longitude), pick(west, harp), longitude),
    )
