"""Clients of the online archives, one module for each archive, with a shared retry policy and cache.

The clients return files, bytes or tables of text, and do not interpret them. A download is then parsed by the same
reader as a file that the user supplies.
"""

from heliaster.services.cache import Download
from heliaster.services.session import NotFoundError, Session

__all__ = ["Download", "NotFoundError", "Session"]
