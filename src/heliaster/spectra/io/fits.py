"""Just enough FITS for survey spectra: single cards, images and binary tables, found in place.

A general library parses every card of every header, which takes longer than measuring the star.
Damage surfaces as a ValueError or a LookupError.
"""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

CARD, BLOCK = 80, 2880
_IMAGE_TYPES = {8: "u1", 16: ">i2", 32: ">i4", 64: ">i8", -32: ">f4", -64: ">f8"}
_COLUMN_TYPES = {"A": "S1", "L": "S1", "B": "u1", "I": ">i2", "J": ">i4", "K": ">i8", "E": ">f4", "D": ">f8"}


@dataclass(frozen=True)
class Hdu:
    """A header, the number of each keyword's card in it, and the rest of the file."""

    header: bytes
    cards: dict[bytes, int]
    rest: memoryview

    def text(self, keyword: str) -> str:
        """Return a card's value without quotes or comment, or "" if there is no such card."""
        start = CARD * self.cards.get(keyword.encode().ljust(8), -1)
        if start < 0:
            return ""
        value = self.header[start + 9 : start + CARD].decode("latin-1").strip()
        return (value[1:].partition("'")[0] if value.startswith("'") else value.partition("/")[0]).strip()

    def number(self, keyword: str, default: float = math.nan) -> float:
        """Return a card's value, or `default` if it is missing or no number."""
        try:
            return float(self.text(keyword).replace("D", "E"))
        except ValueError:
            return default

    @cached_property
    def shape(self) -> list[int]:
        """The lengths of the data's axes, slowest first."""
        lengths = [int(self.text(f"NAXIS{axis}")) for axis in range(int(self.text("NAXIS")), 0, -1)]
        if min(lengths, default=0) < 0:
            raise ValueError("an axis has a negative length")
        return lengths

    def image(self) -> np.ndarray:
        shape = self.shape
        stored = np.frombuffer(self.rest, _IMAGE_TYPES[int(self.text("BITPIX"))], math.prod(shape))
        scale, zero = self.number("BSCALE", 1), self.number("BZERO", 0)
        return (stored if (scale, zero) == (1, 0) else stored * scale + zero).reshape(shape)

    def table(self) -> np.ndarray:
        """Return the rows as a structured array, with column names in capitals."""
        rows, row_bytes = self.shape
        layout = _row_layout(self.header)
        if layout.itemsize != row_bytes:
            raise ValueError("the columns do not fill the row")
        return np.frombuffer(self.rest, layout, rows)


def hdus(content: bytes) -> Iterator[Hdu]:
    """Yield a file's header-and-data units in turn."""
    start = 0
    while content.startswith((b"SIMPLE  =", b"XTENSION="), start):
        keywords = np.ndarray((len(content) - start) // CARD, "S8", content, start, (CARD,))
        count = int(np.flatnonzero(keywords == b"END     ")[0])
        cards = dict(zip(keywords[:count].tolist(), range(count), strict=True))
        data_start = start + _whole_blocks((count + 1) * CARD)
        hdu = Hdu(content[start : start + count * CARD], cards, memoryview(content)[data_start:])
        yield hdu
        shape = hdu.shape
        values = math.prod(shape) + abs(int(hdu.text("PCOUNT") or 0)) if shape else 0
        start = data_start + _whole_blocks(values * abs(int(hdu.text("BITPIX"))) // 8)


def _whole_blocks(size: int) -> int:
    return -(-size // BLOCK) * BLOCK


@lru_cache(maxsize=16)
def _row_layout(header: bytes) -> np.dtype:
    text = header.decode("latin-1")
    names = dict(re.findall(r"TTYPE(\d+) *= *'([^' ]*)", text))
    forms = sorted(re.findall(r"TFORM(\d+) *= *' *(\d*)(\w)", text), key=lambda form: int(form[0]))
    return np.dtype(
        [(names[number].upper(), _COLUMN_TYPES[code], (int(count or 1),)) for number, count, code in forms]
    )
