"""A small, fast FITS parser for survey spectra, which finds single header cards, images and binary tables.

A general FITS library parses every card of every header, which takes longer than measuring the star. With this
parser, a damaged file raises an EOFError, a ValueError or a LookupError.
"""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

CARD, BLOCK = 80, 2880  # the bytes in a header card, and in a block of the file
_IMAGE_TYPES = {8: "u1", 16: ">i2", 32: ">i4", 64: ">i8", -32: ">f4", -64: ">f8"}
_COLUMN_TYPES = {"A": "S1", "L": "S1", "B": "u1", "I": ">i2", "J": ">i4", "K": ">i8", "E": ">f4", "D": ">f8"}


@dataclass(frozen=True)
class Hdu:
    """One header-and-data unit (HDU) of a FITS file.

    Attributes
    ----------
    header
        The bytes of the header's cards.
    keywords
        The first eight bytes of every card, joined, so that a keyword can be found by one search.
    rest
        The bytes from the start of this unit's data to the end of the file.
    """

    header: bytes
    keywords: bytes
    rest: memoryview

    def text(self, keyword: str) -> str:
        """Return a card's value without quotes or comment, or "" if there is no such card."""
        start = CARD * _card_number(self.keywords, keyword)
        if start < 0:
            return ""
        value = self.header[start + 9 : start + CARD].decode("latin-1").strip()
        return (value[1:].partition("'")[0] if value.startswith("'") else value.partition("/")[0]).strip()

    def number(self, keyword: str, default: float = math.nan) -> float:
        """Return a card's value as a number, or `default` if the card is missing or does not hold a number."""
        try:
            return float(self.text(keyword).replace("D", "E"))
        except ValueError:
            return default

    @cached_property
    def shape(self) -> list[int]:
        """The lengths of the data's axes in NumPy's order, which is the reverse of FITS's order."""
        lengths = [int(self.text(f"NAXIS{axis}")) for axis in range(int(self.text("NAXIS")), 0, -1)]
        if min(lengths, default=0) < 0:
            raise ValueError("the FITS header gives an axis a negative length")
        return lengths

    @property
    def size(self) -> int:
        """The size of the unit's data in bytes."""
        values = math.prod(self.shape) + abs(int(self.text("PCOUNT") or 0)) if self.shape else 0
        return values * abs(int(self.text("BITPIX"))) // 8

    def image(self) -> np.ndarray:
        """Return the unit's image, with the scale BSCALE and the offset BZERO applied."""
        shape = self.shape
        stored = np.frombuffer(self.rest, _IMAGE_TYPES[int(self.text("BITPIX"))], math.prod(shape))
        scale, zero = self.number("BSCALE", 1), self.number("BZERO", 0)
        return (stored if (scale, zero) == (1, 0) else stored * scale + zero).reshape(shape)

    def table(self) -> np.ndarray:
        """Return the unit's binary table as a structured array of unscaled values, with column names in capitals."""
        rows, row_bytes = self.shape
        layout = _row_layout(self.header)
        if layout.itemsize != row_bytes:
            raise ValueError("the widths of the FITS table's columns do not add up to its row length, NAXIS1")
        return np.frombuffer(self.rest, layout, rows)

    def columns(self, *names: str) -> list[np.ndarray]:
        """Return each named column as a flat array, with the scale TSCAL and the offset TZERO applied."""
        rows = self.table()
        if b"TZERO" not in self.keywords and b"TSCAL" not in self.keywords:
            return [rows[name].ravel() for name in names]
        numbers = {name: list(rows.dtype.names or ()).index(name) + 1 for name in names}
        return [
            rows[name].ravel() * self.number(f"TSCAL{number}", 1.0) + self.number(f"TZERO{number}", 0.0)
            for name, number in numbers.items()
        ]

    def column_names(self) -> frozenset[str]:
        """Return the names of the table's columns, in capitals."""
        return frozenset(_column_names(self.header).values())


def hdus(content: bytes) -> Iterator[Hdu]:
    """Yield a file's header-and-data units in turn."""
    start = 0
    while content.startswith((b"SIMPLE  =", b"XTENSION="), start):
        # A strided view picks the first eight bytes of every card, without a loop in Python.
        cards = (len(content) - start) // CARD
        keywords = np.ndarray(cards, "u8", buffer=content, offset=start, strides=(CARD,)).tobytes()
        count = _card_number(keywords, "END")
        if count < 0:
            raise EOFError
        data_start = start + _whole_blocks((count + 1) * CARD)
        hdu = Hdu(
            content[start : start + count * CARD], keywords[: 8 * count], memoryview(content)[data_start:]
        )
        yield hdu
        start = data_start + _whole_blocks(hdu.size)


def _whole_blocks(size: int) -> int:
    """Round a size in bytes up to a whole number of FITS blocks."""
    return -(-size // BLOCK) * BLOCK


def _card_number(keywords: bytes, keyword: str) -> int:
    """Return the index of the first card with this keyword, or -1 if there is no such card."""
    padded = keyword.encode().ljust(8)
    place = keywords.find(padded)
    while place > 0 and place % 8:
        place = keywords.find(padded, place + 1)
    return place // 8


@lru_cache(maxsize=64)
def _column_names(header: bytes) -> dict[str, str]:
    """Map each column's number, as text, to its name in capitals."""
    return {
        number: name.upper()
        for number, name in re.findall(r"TTYPE(\d+) *= *'([^' ]*)", header.decode("latin-1"))
    }


@lru_cache(maxsize=64)
def _row_layout(header: bytes) -> np.dtype:
    """Return the NumPy type of one row of a binary table."""
    text, names = header.decode("latin-1"), _column_names(header)
    forms = sorted(re.findall(r"TFORM(\d+) *= *' *(\d*)(\w)", text), key=lambda form: int(form[0]))
    return np.dtype(
        [(names[number], _COLUMN_TYPES[code], (int(count or 1),)) for number, count, code in forms]
    )
