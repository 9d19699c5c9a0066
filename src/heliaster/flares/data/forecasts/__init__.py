"""Tables of flare forecasts: ours, SWPC's or anyone's."""

from heliaster.flares.data.forecasts.reading import COLUMNS, flagged, is_full_disk, read_forecasts
from heliaster.flares.data.forecasts.swpc import read_swpc_forecasts

__all__ = ["COLUMNS", "flagged", "is_full_disk", "read_forecasts", "read_swpc_forecasts"]
