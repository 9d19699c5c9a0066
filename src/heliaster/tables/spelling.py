"""Numbers and missing values, as people and spreadsheets spell them."""

import re
from collections.abc import Iterable
from decimal import Decimal

import pandas as pd
import pyarrow as pa

NUMBER = r"[-+]?(([0-9]+[{0}]?[0-9]*|[{0}][0-9]+)([eE][-+]?[0-9]+)?|[iI]nf|[iI]nfinity|INF)"
"""The pattern of a plain number, once its decimal mark is filled in."""

DOUBTFUL = r"[-+]?[1-9]\d{0,2},\d{3}"
"""The pattern of a number such as 1,234, whose comma may mark decimals or thousands."""

_MISSING = ["", "-", "--", "missing", "nan", "-nan", "nat", "na", "n/a", "#n/a", "null", "none", "<na>"]
_MISSING += ["invalid keylink"]  # JSOC's answer for a keyword that a series lacks
_GROUPED = r"[-+]?[1-9]\d{{0,2}}([{0}]\d{{3}})+"
_DECIMAL = re.compile(
    r"[-+]?[\d'\s]*(?:(?P<thousands>[.,])[\d.,]*)?(?!(?P=thousands))(?P<mark>[.,])\d+([eE][-+]?\d+)?"
)
# 1,234 may have a thousands mark, and 13664,13668 are two region numbers in one cell.
_NO_SURE_DECIMAL = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}|1\d{4},1\d{4}|\d{4},\d{4}")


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


def decimal_mark(cells: Iterable[str]) -> str | None:
    """Return "." or ",", whichever is the decimal mark of more cells. Return None if no cell shows one."""
    decimals = map(_DECIMAL.fullmatch, map(str.strip, cells))
    marks = [
        decimal["mark"] for decimal in decimals if decimal and not _NO_SURE_DECIMAL.fullmatch(decimal[0])
    ]
    return max(".,", key=marks.count) if marks else None


def floats(text: pd.Series) -> pd.Series:
    """Convert numbers as programs write them, or raise `ArrowInvalid`."""
    values = pa.array(text, pa.large_string()).cast(pa.float64())
    return pd.Series(values.to_numpy(zero_copy_only=False), text.index, copy=True)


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
