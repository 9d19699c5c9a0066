"""Numbers and missing values, as people and spreadsheets spell them."""

from decimal import Decimal

import pandas as pd
import pyarrow as pa

_MISSING = ["", "-", "--", "missing", "nan", "-nan", "nat", "na", "n/a", "#n/a", "null", "none", "<na>"]
_MISSING += ["invalid keylink"]  # JSOC's answer for a keyword that a series lacks
NUMBER = r"[-+]?(([0-9]+[{0}]?[0-9]*|[{0}][0-9]+)([eE][-+]?[0-9]+)?|[iI]nf|[iI]nfinity|INF)"
_GROUPED = r"[-+]?[1-9]\d{{0,2}}([{0}]\d{{3}})+"
_SPACES = " \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}"
DOUBTFUL = r"[-+]?[1-9]\d{0,2},\d{3}"


def trimmed(cells: pd.Series) -> pd.Series:
    """Return text without spaces around it, or the b'' that pandas writes around the bytes of FITS and IDL."""
    text = cells.astype("str")
    if len(text) and str(text.iloc[0]).startswith("b'"):
        text = text.str.replace(r"^b'(.*)'$", r"\1", regex=True)
    return text.str.strip()


def without_missing(text: pd.Series) -> pd.Series:
    """Put NaN in place of empty cells, and of words such as MISSING."""
    missing = text.str.lower().isin(_MISSING)
    return text.mask(missing) if missing.any() else text


def decimal_mark(cells: pd.Series) -> str | None:
    """Return the mark that most of the unambiguous numbers use, None if there are none."""
    # Two region numbers in one cell, 13664,13668, are no decimal number.
    cells = cells[~cells.str.fullmatch(r"1\d{4},1\d{4}|\d{4},\d{4}")]
    votes = {
        mark: (
            cells.str.fullmatch(rf"[-+]?[\d{other}'{_SPACES}]*[{mark}]\d+([eE][-+]?\d+)?")
            & ~cells.str.fullmatch(_GROUPED.format(mark))
        ).sum()
        for mark, other in (".,", ",.")
    }
    return max(votes, key=votes.__getitem__) if any(votes.values()) else None


def floats(text: pd.Series, decimal_commas: bool = False) -> pd.Series:
    """Convert numbers as programs write them, or raise `ArrowInvalid`."""
    cells = pa.chunked_array(pa.array(text, pa.large_string()))
    if decimal_commas:
        cells = pa.chunked_array(map(_with_marks_swapped, cells.chunks), cells.type)
    return pd.Series(cells.cast(pa.float64()).to_numpy(), text.index, copy=True)


def _with_marks_swapped(cells: pa.Array) -> pa.Array:
    """Swap commas and points in all the cells' bytes at once. A cell with a decimal point is then no number."""
    *layout, characters = cells.buffers()
    swapped = pa.py_buffer(characters.to_pybytes().translate(bytes.maketrans(b",.", b".,")))
    return pa.Array.from_buffers(cells.type, len(cells), [*layout, swapped], offset=cells.offset)


def plainly_spelt(text: pd.Series, mark: str | None) -> pd.Series:
    """Remove typography, Fortran's D and thousands marks. With no `mark` to go by, 1,234 stays as it is."""
    text = text.str.normalize("NFKC").str.replace("\N{MINUS SIGN}", "-")
    text = text.str.replace("(?<=\\d)[ '\u2019](?=\\d{3})", "", regex=True)
    text = text.str.replace(r"(\d)[dD]([-+]?\d)", r"\1e\2", regex=True)
    thousands = "." if mark == "," else ","
    grouped = text.str.fullmatch(_GROUPED.format(thousands) + r"([.,]\d+)?")
    if mark is None:
        grouped &= ~text.str.fullmatch(DOUBTFUL)
    return text.mask(grouped, text.str.replace(thousands, ""))


def written_out(number: str) -> str:
    """Spell 1.3664E+04 as 13664. Leave 4.29581E+18 alone: its last digits are lost."""
    mantissa, _, exponent = number.lower().partition("e")
    exact = len(exponent) < 5 and 0 <= int(exponent) <= len(mantissa.partition(".")[2])
    return f"{Decimal(number):f}" if exact else number
