"""Download SHARP records, their images and the flares that label them."""

from heliaster.flares.fetch.records import Fetched, fetch

__all__ = ["Fetched", "fetch"]
