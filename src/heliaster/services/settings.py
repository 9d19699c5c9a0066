"""The addresses of the archives and the folder of the cache, each of which an environment variable can change."""

import os
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_cache_path

MAX_REPLY_BYTES = 2**28
MAX_FEED_BYTES = 2**24
"""The size limit for the feeds that every daily outlook downloads. The largest real feed has about 5 MB."""


@dataclass(frozen=True)
class Archive:
    """An online archive.

    Attributes
    ----------
    name
        The archive's name, as messages give it.
    default_url
        The base URL that is used unless an environment variable gives another.
    max_reply_bytes
        The size above which a reply is refused.
    """

    name: str
    default_url: str
    max_reply_bytes: int = MAX_REPLY_BYTES

    @property
    def url_variable(self) -> str:
        """The name of the environment variable that sets this archive's base URL."""
        return f"HELIASTER_{self.name.upper()}_URL"

    @property
    def url(self) -> str:
        """The base URL: that of `url_variable`, or else a folder under HELIASTER_ARCHIVES_URL, or the default."""
        if own := os.environ.get(self.url_variable):
            return own.rstrip("/") + "/"
        if mirror := os.environ.get("HELIASTER_ARCHIVES_URL"):
            return f"{mirror.rstrip('/')}/{self.name.lower()}/"
        return self.default_url


def cache_folder() -> Path:
    """Return the folder of the download cache: HELIASTER_CACHE if it is set, or else the system's default."""
    return Path(os.environ.get("HELIASTER_CACHE") or user_cache_path("heliaster"))
