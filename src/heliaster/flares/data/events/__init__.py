"""Read lists of GOES X-ray flares from any supported format into one table."""

from heliaster.flares.data.events.flare_list import FlareList
from heliaster.flares.data.events.in_progress import FlareInProgress
from heliaster.flares.data.events.reading import EventSources, read_events

__all__ = ["EventSources", "FlareInProgress", "FlareList", "read_events"]
