"""Just enough FITS for survey spectra: single cards, images and binary tables, found in place.

A general library parses every card of every header, which takes longer than measuring the star.
Damage surfaces as an EOFError, a ValueError or a LookupError.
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
    """A header, its keywords laid end to end, and the rest of the file."""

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

    @property
    def size(self) -> int:
        """The bytes of its data."""
        values = math.prod(self.shape) + abs(int(self.text("PCOUNT") or 0)) if self.shape else 0
        return values * abs(int(self.text("BITPIX"))) // 8

    def image(self) -> np.ndarray:
        shape = self.shape
        stored = np.frombuffer(self.rest, _IMAGE_TYPES[int(self.text("BITPIX"))], math.prod(shape))
        scale, zero = self.number("BSCALE", 1), self.number("BZERO", 0)
        return (stored if (scale, zero) == (1, 0) else stored * scale + zero).reshape(shape)

    def table(self) -> np.ndarray:
        """Return the rows as they are stored, with column names in capitals."""
        rows, row_bytes = self.shape
        layout = _row_layout(self.header)
        if layout.itemsize != row_bytes:
            raise ValueError("the columns do not fill the row")
        return np.frombuffer(self.rest, layout, rows)

    def columns(self, *names: str) -> list[np.ndarray]:
        """Return the values of these columns, flat, with TSCAL and TZERO applied."""
        rows = self.table()
        if b"TZERO" not in self.keywords and b"TSCAL" not in self.keywords:
            return [rows[name].ravel() for name in names]
        numbers = {name: list(rows.dtype.names or ()).index(name) + 1 for name in names}
        return [
            rows[name].ravel() * self.number(f"TSCAL{number}", 1.0) + self.number(f"TZERO{number}", 0.0)
            for name, number in numbers.items()
        ]

    def column_names(self) -> frozenset[str]:
        return frozenset(_column_names(self.header).values())


def hdus(content: bytes) -> Iterator[Hdu]:
    """Yield a file's header-and-data units in turn."""
    start = 0
    while content.startswith((b"SIMPLE  =", b"XTENSION="), start):
        keywords = np.ndarray((len(content) - start) // CARD, "u8", content, start, (CARD,)).tobytes()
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
    return -(-size // BLOCK) * BLOCK


def _card_number(keywords: bytes, keyword: str) -> int:
    """Return the place of a keyword's first card, or -1."""
    padded = keyword.encode().ljust(8)
    place = keywords.find(padded)
    while place > 0 and place % 8:
        place = keywords.find(padded, place + 1)
    return place // 8


@lru_cache(maxsize=64)
def _column_names(header: bytes) -> dict[str, str]:
    return {
        number: name.upper()
        for number, name in re.findall(r"TTYPE(\d+) *= *'([^' ]*)", header.decode("latin-1"))
    }


@lru_cache(maxsize=64)
def _row_layout(header: bytes) -> np.dtype:
    text, names = header.decode("latin-1"), _column_names(header)
    forms = sorted(re.findall(r"TFORM(\d+) *= *' *(\d*)(\w)", text), key=lambda form: int(form[0]))
    return np.dtype(
        [(names[number], _COLUMN_TYPES[code], (int(count or 1),)) for number, count, code in forms]
    )
