"""Read flare forecasts that Heliaster, SWPC or anyone else has issued, so that they can be scored."""

from heliaster.flares.data.forecasts.reading import flagged, is_full_disk, read_forecasts
from heliaster.flares.data.forecasts.swpc import read_swpc_forecasts

__all__ = ["flagged", "is_full_disk", "read_forecasts", "read_swpc_forecasts"]
