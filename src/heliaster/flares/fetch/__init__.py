"""Download past SHARP records, their magnetograms and the flare lists for the same days."""

from heliaster.flares.fetch.records import Fetched, fetch

__all__ = ["Fetched", "fetch"]
