"""Where the archives and the cache are. The environment can move each of them."""

import os
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_cache_path

MAX_REPLY_BYTES = 2**28
MAX_FEED_BYTES = 2**24
"""The limit for the files that every outlook reads. The largest real one has about 5 MB."""


@dataclass(frozen=True)
class Archive:
    """A service, under the name that messages use. A reply of over `max_reply_bytes` is refused."""

    name: str
    default_url: str
    max_reply_bytes: int = MAX_REPLY_BYTES

    @property
    def url(self) -> str:
        """The base URL: HELIASTER_<NAME>_URL, else <name>/ under HELIASTER_ARCHIVES_URL, else the default."""
        if own := os.environ.get(f"HELIASTER_{self.name.upper()}_URL"):
            return own.rstrip("/") + "/"
        if mirror := os.environ.get("HELIASTER_ARCHIVES_URL"):
            return f"{mirror.rstrip('/')}/{self.name.lower()}/"
        return self.default_url


def cache_folder() -> Path:
    """Return HELIASTER_CACHE, else the user's cache folder."""
    return Path(os.environ.get("HELIASTER_CACHE") or user_cache_path("heliaster"))
