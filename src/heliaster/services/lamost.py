"""LAMOST's low-resolution spectra, by observation id."""

import logging
import os
import re
from email.message import Message

from heliaster.errors import InputError, ServiceError
from heliaster.services import checks
from heliaster.services.session import NotFoundError, Session
from heliaster.services.settings import Archive

LAMOST = Archive("LAMOST", "https://www.lamost.org/openapi/")

DEFAULT_RELEASE = "dr10/v2.0"

_TOKEN = "HELIASTER_LAMOST_TOKEN"


def spectrum(session: Session, obsid: int, release: str = DEFAULT_RELEASE) -> tuple[str, bytes]:
    """Return a spectrum's file name and content. Releases that are not public need HELIASTER_LAMOST_TOKEN.

    The name is "<obsid>_" and then the archive's own, if that is a plain file name.
    """
    if not re.fullmatch(r"dr\d+/v\d[\d.]*", release):
        raise InputError(f"{release!r} is not a LAMOST release. Write it like {DEFAULT_RELEASE}.")
    query = {"obsid": str(obsid)}
    if token := os.environ.get(_TOKEN):
        logging.getLogger("urllib3.connectionpool").addFilter(_mentions_no_token)
        query["token"] = token
    content, headers = session.get(LAMOST, f"{release}/lrs/spectrum/fits", _check, query)
    offer = Message()
    offer["Content-Disposition"] = headers.get("Content-Disposition", "")
    plain = re.fullmatch(r"(\w[\w+-]{0,99})\.fits(\.gz)?", offer.get_filename(""), re.ASCII)
    return f"{obsid}_{plain[1] if plain else 'spec'}.fits{'.gz' * checks.is_gzip(content)}", content


def _check(content: bytes) -> None:
    """LAMOST sends its errors, and its login page, with status 200."""
    if re.match(rb"\s*\{", content) and "error" in (reply := checks.json_value(content)):
        words = ": ".join(str(reply[part]) for part in ("error", "description") if reply.get(part))
        if token := os.environ.get(_TOKEN):
            words = words.replace(token, "...")
        if re.search("(?i)token|authori[sz]|permission", words):
            raise ServiceError(f"LAMOST says {words[:200]!r}. Check {_TOKEN}.")
        raise NotFoundError(f"LAMOST says {words[:200]!r}. Check the obsid and the release.")
    if re.match(rb"(?is)\s*<.*(log ?in|sign ?in|password)", content[: 2**16]):
        raise ServiceError(
            f"LAMOST asks for a login, as this release is not public. Set {_TOKEN} to your token."
        )
    checks.fits(content)


def _mentions_no_token(record: logging.LogRecord) -> bool:
    """Drop the debug lines in which urllib3 quotes the query."""
    return "token=" not in record.getMessage()
