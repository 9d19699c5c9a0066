"""LAMOST's low-resolution spectra, by observation id."""

import logging
import os
import re
from email.message import Message

from heliaster.errors import InputError
from heliaster.services import checks
from heliaster.services.session import Session
from heliaster.services.settings import Archive

LAMOST = Archive("LAMOST", "https://www.lamost.org/openapi/")

DEFAULT_RELEASE = "dr10/v2.0"


def spectrum(session: Session, obsid: int, release: str = DEFAULT_RELEASE) -> tuple[str, bytes]:
    """Return a spectrum's file name and content. Releases that are not public need HELIASTER_LAMOST_TOKEN.

    The name is "<obsid>_" and then the archive's own, if that is a plain file name.
    """
    if not re.fullmatch(r"dr\d+/v\d[\d.]*", release):
        raise InputError(f"{release!r} is not a LAMOST release. Write it like {DEFAULT_RELEASE}.")
    query = {"obsid": str(obsid)}
    if token := os.environ.get("HELIASTER_LAMOST_TOKEN"):
        logging.getLogger("urllib3.connectionpool").addFilter(_mentions_no_token)
        query["token"] = token
    content, headers = session.get(LAMOST, f"{release}/lrs/spectrum/fits", checks.fits, query)
    offer = Message()
    offer["Content-Disposition"] = headers.get("Content-Disposition", "")
    plain = re.fullmatch(r"(\w[\w+-]{0,99})\.fits(\.gz)?", offer.get_filename(""), re.ASCII)
    return f"{obsid}_{plain[1] if plain else 'spec'}.fits{'.gz' * checks.is_gzip(content)}", content


def _mentions_no_token(record: logging.LogRecord) -> bool:
    """Drop the debug lines in which urllib3 quotes the query."""
    return "token=" not in record.getMessage()
