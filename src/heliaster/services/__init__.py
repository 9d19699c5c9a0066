"""The archives: one module each, behind one retry policy and one cache.

These modules hand back files, bytes or tables of text. The subjects' readers parse them, so a download
and a user's file take the same path.
"""

from heliaster.services.cache import Download
from heliaster.services.session import NotFoundError, Session

__all__ = ["Download", "NotFoundError", "Session"]
