"""Tests that tell data from error pages and cut-off replies. Each raises ValueError with the cause."""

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
    """Tell whether a file is there, and is still what `check` let in."""
    try:
        check(file.read_bytes())
    except (OSError, ValueError):
        return False
    return True


def json_value(content: bytes) -> Any:
    try:
        return json.loads(content)
    except (ValueError, RecursionError):
        raise ValueError("an error page or cut-off JSON") from None


def json_records(field: str, *, may_be_empty: bool = False) -> Check:
    """Accept a JSON list of records, some of which have a `field`. Odd ones are left to the reader."""

    def check(content: bytes) -> None:
        records = json_value(content)
        if records == []:
            if not may_be_empty:
                raise ValueError("an empty list")
        elif not are_records(records) or all(record.get(field) is None for record in records):
            raise ValueError(f"JSON that is not a list of records with {field}")
        elif len(records) * len(set().union(*records)) > _MAX_TABLE_CELLS:
            raise ValueError("a table that is far larger than usual")

    return check


def are_records(value: object, *fields: str) -> bool:
    return isinstance(value, list) and all(isinstance(row, dict) and row.keys() >= {*fields} for row in value)


def text(start: bytes, end: bytes) -> Check:
    """Accept text that starts and ends with these regular expressions."""

    def check(content: bytes) -> None:
        if not (re.match(start, content) and re.search(end + rb"\Z", content[-1000:])):
            raise ValueError("an error page or cut-off text")

    return check


def fits(content: bytes) -> None:
    """Accept a whole FITS file, gzipped or not."""
    if is_gzip(content):
        try:
            content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(MAX_REPLY_BYTES)
        except (OSError, EOFError, zlib.error):
            raise ValueError("damaged gzip data") from None
    if not content.startswith(b"SIMPLE  =") or len(content) % _FITS_BLOCK_BYTES:
        raise ValueError("an error page or a cut-off FITS file")


def parquet(content: bytes) -> None:
    """Accept a Parquet file that can be read to its end."""
    from pyarrow import parquet

    parquet.read_table(io.BytesIO(content))


def is_gzip(content: bytes) -> bool:
    return content.startswith(b"\x1f\x8b")
