"""The `FlareList` class, which holds GOES flares and the periods in which the list is complete."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from heliaster.flares.data.events.classes import LISTED, MODERN, check_scale, class_flux, class_name
from heliaster.flares.data.events.coverage import Coverage

_TYPICAL_RISE = pd.Timedelta(minutes=30)


@dataclass(frozen=True)
class FlareList:
    """A list of GOES X-ray flares, with the periods in which the list is complete.

    `read_events` makes a flare list. Its coverage tells a time without flares from a time without data.

    Attributes
    ----------
    table
        One row for each flare, sorted by start. `start`, `peak` and `end` are in UTC. `goes_class` is the class
        as listed, and `scale` is the GOES scale of that class, "modern" or "pre-2020". `flux` is the peak flux in
        W/m2 on today's scale. `noaa_ar` is the NOAA region, and is missing if the flare was not assigned to one.
    coverage
        The periods in which the list is complete, and the weakest class that it holds in each.
    name
        The name of the list in messages, which is usually its path.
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
        """Return each flare's peak X-ray flux in W/m2.

        Parameters
        ----------
        scale
            "modern" gives the fluxes on today's GOES scale. "listed" gives them as the list does, which is 30%
            lower for flares that were measured before 2020.
        """
        check_scale(scale)
        flux = self.table["flux"] if scale == MODERN else class_flux(self.table["goes_class"])
        return flux.to_numpy()

    @property
    def regions(self) -> np.ndarray:
        """The NOAA region number of each flare, or 0 for a flare that was not assigned to a region."""
        return self.table["noaa_ar"].fillna(0).to_numpy(np.int64)

    @property
    def known_at(self) -> np.ndarray:
        """The time at which each flare's class became known, so that a forecast may use the flare.

        This is the peak time. Where the list has none, it is the end time, or else 30 minutes after the start.
        """
        peak_or_end = self.table["peak"].fillna(self.table["end"])
        return peak_or_end.fillna(self.table["start"] + _TYPICAL_RISE).to_numpy()

    def until(self, time: pd.Timestamp) -> "FlareList":
        """Return the flare list as it was known at `time`, without the flares that peaked later.

        A flare that is still rising at `time` has no class yet, so the coverage ends just before that flare's
        start.
        """
        last = np.datetime64(time, "us")
        starts, is_known = self.table["start"].to_numpy(), self.known_at <= last
        covered_until = (starts[~is_known] - np.timedelta64(1, "us")).min(initial=last)
        return replace(self, table=self.table[is_known], coverage=self.coverage.until(covered_until))

    def lists_class(self, flare_class: str, scale: str = MODERN) -> bool:
        """Tell whether the list holds all flares of `flare_class` or stronger in at least one period."""
        return len(self.coverage.spans(flare_class, scale)) > 0

    def why_unsettled(self, flare_class: str, scale: str = MODERN) -> str:
        """Explain why this list cannot tell whether a flare of `flare_class` followed any forecast, and what to do.

        The sentences that are returned end an error message, which has already named the list.
        """
        periods, spans = self.coverage.periods, self.coverage.spans()
        if periods.empty:
            return (
                "The list holds no flare. If the Sun was quiet, state when the list is complete with "
                "`covers=FROM/TO`."
            )
        if not self.lists_class(flare_class, scale):
            weakest = f"The list holds only flares of {class_name(periods[LISTED].min())} or stronger"
            if self.lists_class(flare_class, LISTED):
                return (
                    f"{weakest} on the GOES scale used before 2020, so it lacks flares that are {flare_class} "
                    "on today's scale. Give a list with weaker flares, or use the classes as they were "
                    "listed, with `scale='listed'`."
                )
            return (
                f"{weakest}. Give a list with weaker flares. If none occurred, state that with "
                f"`covers=FROM/TO/{flare_class}`."
            )
        first, last = np.datetime_as_string([spans[0, 0], spans[-1, 1]], "m")
        gaps = " with gaps" if len(spans) > 1 else ""
        regions = "" if periods["regions"].any() else ", and assigns no flare to a region"
        return (
            f"The list covers {first} to {last}{gaps}{regions}. Give a list that covers the dates and regions "
            "of the forecasts. If this list does, state when it is complete with `covers=FROM/TO`."
        )
