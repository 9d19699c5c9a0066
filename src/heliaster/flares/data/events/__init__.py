"""Lists of GOES X-ray flares, from any source, as one table."""

from heliaster.flares.data.events.flare_list import FlareList
from heliaster.flares.data.events.reading import EventSources, read_events

__all__ = ["EventSources", "FlareList", "read_events"]
