"""A flare that has begun and not yet ended."""

from dataclasses import dataclass

import pandas as pd


@dataclass(frozen=True)
class FlareInProgress:
    """A flare that has not ended. As text, it is a whole sentence.

    Attributes
    ----------
    start : when it began, in UTC.
    goes_class : its class at the peak or, while it is rising, at the latest measurement.
    is_rising : whether SWPC has yet to give its peak.
    """

    start: pd.Timestamp
    goes_class: str
    is_rising: bool

    def __str__(self) -> str:
        beginning = f"A flare that began at {self.start:%H:%M} UTC is in progress."
        if self.is_rising:
            return f"{beginning} It has reached {self.goes_class} and may grow stronger."
        return f"{beginning} It peaked at {self.goes_class}."
