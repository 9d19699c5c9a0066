"""Checks that tell an archive's data from an error page or a truncated reply.

A check takes the reply's bytes. If they are not valid data, it raises a ValueError whose text completes the sentence
"The archive sent ...".
"""

import gzip
import io
import json
import re
import zlib
from pathlib import Path
from typing import Any

from heliaster.services.session import Check
from heliaster.services.settings import MAX_REPLY_BYTES

_FITS_BLOCK_BYTES = 2880
# A week of X-ray flux, the largest feed, makes a table of 140,000 cells.
_MAX_TABLE_CELLS = 1_000_000


def passes(check: Check, file: Path) -> bool:
    """Tell whether a file exists and its content passes `check`."""
    try:
        check(file.read_bytes())
    except (OSError, ValueError):
        return False
    return True


def json_value(content: bytes) -> Any:
    """Return the parsed JSON of a reply, or raise a ValueError if the reply is not valid JSON."""
    try:
        return json.loads(content)
    except (ValueError, RecursionError):
        raise ValueError("an error page or cut-off JSON") from None


def json_records(field: str, *, may_be_empty: bool = False) -> Check:
    """Return a check for a JSON list of records, at least one of which has a value for `field`.

    Single faulty records are left for the reader to skip. An empty list passes only if `may_be_empty` is true.
    """

    def check(content: bytes) -> None:
        records = json_value(content)
        if records == []:
            if not may_be_empty:
                raise ValueError("an empty list")
        elif not are_records(records) or all(record.get(field) is None for record in records):
            raise ValueError(f"JSON that is not a list of records with the field {field}")
        elif len(records) * len(set().union(*records)) > _MAX_TABLE_CELLS:
            raise ValueError("a table that is far larger than usual")

    return check


def are_records(value: object, *fields: str) -> bool:
    """Tell whether parsed JSON is a list of objects, each of which has all the `fields`."""
    return isinstance(value, list) and all(isinstance(row, dict) and row.keys() >= {*fields} for row in value)


def text(start: bytes, end: bytes) -> Check:
    """Return a check for text whose beginning and end match the regular expressions `start` and `end`."""

    def check(content: bytes) -> None:
        if not (re.match(start, content) and re.search(end + rb"\Z", content[-1000:])):
            raise ValueError("an error page or cut-off text")

    return check


def fits(content: bytes) -> None:
    """Check that a reply is a complete FITS file, which may be compressed with gzip."""
    if is_gzip(content):
        try:
            content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(MAX_REPLY_BYTES)
        except (OSError, EOFError, zlib.error):
            raise ValueError("damaged gzip data") from None
    if not content.startswith(b"SIMPLE  =") or len(content) % _FITS_BLOCK_BYTES:
        raise ValueError("an error page or a cut-off FITS file")


def parquet(content: bytes) -> None:
    """Check that the bytes are a Parquet file that can be read to its end."""
    from pyarrow import parquet

    parquet.read_table(io.BytesIO(content))


def is_gzip(content: bytes) -> bool:
    """Tell whether the bytes begin as gzip data does."""
    return content.startswith(b"\x1f\x8b")
