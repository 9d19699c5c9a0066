"""A flare list, and what it covers."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from heliaster.errors import InputError
from heliaster.flares.data.events.classes import LISTED, MODERN, class_flux, class_name
from heliaster.flares.data.events.coverage import Coverage

_TYPICAL_RISE = pd.Timedelta(minutes=30)


@dataclass(frozen=True)
class FlareList:
    """Flares, with what is needed to tell "no flare" from "not listed".

    Attributes
    ----------
    table : one row a flare, by start: `start`, `peak`, `end` (UTC), `goes_class` as listed, `noaa_ar`
        (missing where unassigned), `scale` of that class ("modern" or "pre-2020") and `flux` (W/m2, on
        today's scale).
    coverage : the times at which the list is complete, and from which class up.
    name : what messages call the list, usually its path.
    """

    table: pd.DataFrame
    coverage: Coverage
    name: str = "the flare list"

    def __len__(self) -> int:
        return len(self.table)

    def __repr__(self) -> str:
        starts = self.table["start"]
        span = f" from {starts.min():%Y-%m-%d} to {starts.max():%Y-%m-%d}" if len(self) else ""
        return f"<FlareList: {len(self):,} flares{span}>"

    def flux(self, scale: str = MODERN) -> np.ndarray:
        """Return peak fluxes in W/m2, on today's scale ("modern") or as "listed"."""
        if scale not in (MODERN, LISTED):
            raise InputError(f"There is no scale {scale!r}. Choose {MODERN} or {LISTED}.")
        return (self.table["flux"] if scale == MODERN else class_flux(self.table["goes_class"])).to_numpy()

    @property
    def regions(self) -> np.ndarray:
        """Each flare's NOAA region, 0 where it has none."""
        return self.table["noaa_ar"].fillna(0).to_numpy(np.int64)

    @property
    def known_at(self) -> np.ndarray:
        """When each flare's class became known: at its peak."""
        return (
            self.table["peak"]
            .fillna(self.table["end"])
            .fillna(self.table["start"] + _TYPICAL_RISE)
            .to_numpy()
        )

    def until(self, time: pd.Timestamp) -> "FlareList":
        """Return the list as it was known at `time`.

        A flare that is still rising has no class yet, so the coverage ends just before that flare's start.
        """
        last = np.datetime64(time, "us")
        starts, is_known = self.table["start"].to_numpy(), self.known_at <= last
        covered_until = (starts[~is_known] - np.timedelta64(1, "us")).min(initial=last)
        return replace(self, table=self.table[is_known], coverage=self.coverage.until(covered_until))

    def lists_class(self, flare_class: str, scale: str = MODERN) -> bool:
        """Tell whether the list reaches down to `flare_class` at any time. Many hold only M and X flares."""
        return len(self.coverage.spans(flare_class, scale)) > 0

    def why_unsettled(self, flare_class: str, scale: str = MODERN) -> str:
        """Say what the list lacks when it settles no case of `flare_class`, and what the user can do."""
        periods, spans = self.coverage.periods, self.coverage.spans()
        if periods.empty:
            return "It holds no flare. If the Sun was quiet, give the times that it covers with `covers=FROM/TO`."
        if not self.lists_class(flare_class, scale):
            weakest = f"It holds only flares of {class_name(periods[LISTED].min())} or stronger"
            if self.lists_class(flare_class, LISTED):
                return f"{weakest} on the scale of before 2020. Give `scale='listed'`, or a fuller list."
            return f"{weakest}. Give a fuller list, or if it is complete, `covers=FROM/TO/{flare_class}`."
        first, last = np.datetime_as_string([spans[0, 0], spans[-1, 1]], "m")
        gaps = " with gaps" if len(spans) > 1 else ""
        regions = "" if periods["regions"].any() else ", and assigns no flare to a region"
        return (
            f"It covers {first} to {last}{gaps}{regions}. Give a list that covers the same dates and regions, "
            "or if this one does, `covers=FROM/TO`."
        )
