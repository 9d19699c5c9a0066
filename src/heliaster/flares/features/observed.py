"""SHARP records, region summaries and flares together, any of which may be missing."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from heliaster.flares.data.events import FlareList
from heliaster.flares.data.sharp import harp_starts
from heliaster.flares.data.summaries.completeness import ISSUED_AFTER, LONGEST_SPOTLESS
from heliaster.flares.features.regions import Regions
from heliaster.flares.features.samples import USABLE_FOR, Samples, samples_at
from heliaster.flares.features.spots import MEMORY, Spots

INPUTS = ("sharp", "summaries", "flares")
_NO_RECORDS = pd.DataFrame(columns=["series", "harpnum", "time", "noaa_ars"]).astype(
    {"series": "str", "harpnum": "int64", "time": "datetime64[us]", "noaa_ars": "str"}
)
_TIMES_A_PIECE = 1000
# A spotless spell is known by the summaries at both of its ends.
_SUMMARIES_KEPT = LONGEST_SPOTLESS + MEMORY


@dataclass(frozen=True)
class Observed:
    """The inputs of a forecast, as from `read_sharp`, `read_summaries` and `read_events`."""

    records: pd.DataFrame | None = None
    summaries: pd.DataFrame | None = None
    flares: FlareList | None = None

    @property
    def given(self) -> tuple[str, ...]:
        """Which of `INPUTS` there are."""
        parts = (self.records, self.summaries, self.flares)
        return tuple(name for name, part in zip(INPUTS, parts, strict=True) if part is not None)

    def only(self, inputs: Collection[str]) -> Self:
        """Leave out all but those of `INPUTS`."""
        parts = (self.records, self.summaries, self.flares)
        return type(self)(
            *(part if name in inputs else None for name, part in zip(INPUTS, parts, strict=True))
        )

    def until(self, time: pd.Timestamp) -> Self:
        """Leave out what came after `time`."""
        records, summaries, flares = self.records, self.summaries, self.flares
        return type(self)(
            None if records is None else records[records["time"] <= time].reset_index(drop=True),
            None if summaries is None else summaries[summaries["valid"] + ISSUED_AFTER <= time],
            None if flares is None else flares.until(time),
        )

    def times(self) -> dict[str, pd.Series]:
        """Return when each record, summary and flare became known, for the inputs that have any."""
        times = {
            "sharp": None if self.records is None else self.records["time"],
            "summaries": None if self.summaries is None else self.summaries["valid"] + ISSUED_AFTER,
            "flares": None if self.flares is None else pd.Series(self.flares.known_at),
        }
        return {name: own for name, own in times.items() if own is not None and len(own)}

    def harps(self, times: pd.DatetimeIndex, usable_for: pd.Timedelta = USABLE_FOR) -> Samples:
        """Make a sample of each HARP whose latest record at one of the sorted `times` is no older than that."""
        samples = samples_at(_NO_RECORDS if self.records is None else self.records, times, self.flares)
        return samples[(samples.record_age <= usable_for).to_numpy()]

    def regions(self, times: pd.DatetimeIndex, usable_for: pd.Timedelta = USABLE_FOR) -> Regions:
        """List the regions at the sorted `times`, from what was known at each."""
        return Regions.around(self.harps(times, usable_for), times, Spots(self.summaries))

    def pieces(self, times: pd.DatetimeIndex) -> Iterator[tuple[Self, pd.DatetimeIndex]]:
        """Split the sorted `times`, so that memory stays bounded, and yield each piece with the inputs it needs."""
        records, summaries = self.records, self.summaries
        harp = None if records is None else np.cumsum(harp_starts(records))
        for start in range(0, len(times), _TIMES_A_PIECE):
            piece = times[start : start + _TIMES_A_PIECE]
            if self.records is not None and harp is not None:
                current = self.records["time"].between(piece[0] - USABLE_FOR, piece[-1]).to_numpy()
                records = self.records[np.isin(harp, harp[current])].reset_index(drop=True)
            if self.summaries is not None:
                summaries = self.summaries[
                    self.summaries["valid"].between(piece[0] - _SUMMARIES_KEPT, piece[-1] + _SUMMARIES_KEPT)
                ]
            yield type(self)(records, summaries, self.flares), piece
