"""The client of the LAMOST archive, which serves low-resolution spectra by observation id (obsid)."""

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
    """Download one LAMOST spectrum, and return a file name for it and the content of its FITS file.

    The name is the obsid, an underscore, and LAMOST's own file name if that name is safe to use. A data release that
    is not public needs an access token in the environment variable HELIASTER_LAMOST_TOKEN.
    """
    if not re.fullmatch(r"dr\d+/v\d[\d.]*", release):
        raise InputError(f"{release!r} is not a LAMOST release. Write it like {DEFAULT_RELEASE}.")
    query = {"obsid": str(obsid)}
    if token := os.environ.get(_TOKEN):
        logging.getLogger("urllib3.connectionpool").addFilter(_mentions_no_token)
        query["token"] = token
    content, headers = session.get(LAMOST, f"{release}/lrs/spectrum/fits", _check, query)
    header_parser = Message()
    header_parser["Content-Disposition"] = headers.get("Content-Disposition", "")
    # A name with a slash or a dot could lead outside the output folder.
    safe_name = re.fullmatch(r"(\w[\w+-]{0,99})\.fits(\.gz)?", header_parser.get_filename(""), re.ASCII)
    stem = safe_name[1] if safe_name else "spec"
    suffix = ".fits.gz" if checks.is_gzip(content) else ".fits"
    return f"{obsid}_{stem}{suffix}", content


def _check(content: bytes) -> None:
    """Check that a reply is a FITS file. LAMOST sends its errors and its login page with the HTTP status 200 too."""
    if re.match(rb"\s*\{", content) and "error" in (reply := checks.json_value(content)):
        explanation = ": ".join(str(reply[part]) for part in ("error", "description") if reply.get(part))
        if token := os.environ.get(_TOKEN):
            explanation = explanation.replace(token, "...")
        if re.search("(?i)token|authori[sz]|permission", explanation):
            raise ServiceError(
                f"LAMOST says {explanation[:200]!r}. Check the access token in the environment variable {_TOKEN}."
            )
        raise NotFoundError(f"LAMOST says {explanation[:200]!r}. Check the obsid and the release.")
    if re.match(rb"(?is)\s*<.*(log ?in|sign ?in|password)", content[: 2**16]):
        raise ServiceError(
            f"LAMOST asks for a login, as this release is not public. Put your access token in the environment "
            f"variable {_TOKEN}."
        )
    checks.fits(content)


def _mentions_no_token(record: logging.LogRecord) -> bool:
    """Filter out the debug messages in which urllib3 quotes a query that holds the access token."""
    return "token=" not in record.getMessage()
