"""A flare that has begun and not yet ended."""

from dataclasses import dataclass

import pandas as pd


@dataclass(frozen=True)
class FlareInProgress:
    """A flare that has begun and not yet ended. `str()` describes the flare in sentences for a bulletin.

    Attributes
    ----------
    start
        The time at which the flare began, in UTC.
    goes_class
        The GOES class at the peak or, while the flux is still rising, at the latest measurement.
    is_rising
        Whether the flare has yet to peak, according to SWPC.
    """

    start: pd.Timestamp
    goes_class: str
    is_rising: bool

    def __str__(self) -> str:
        beginning = f"A flare that began at {self.start:%H:%M} UTC is in progress."
        if self.is_rising:
            return f"{beginning} It has reached {self.goes_class} and may grow stronger."
        return f"{beginning} It peaked at {self.goes_class}."
