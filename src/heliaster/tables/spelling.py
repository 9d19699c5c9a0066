"""Parse numbers and missing values in the many ways that people and spreadsheets write them."""

import re
from collections.abc import Callable, Iterable
from decimal import Decimal
from typing import TypeVar

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

Converted = TypeVar("Converted", pd.Series, pd.DataFrame)

NUMBER = r"[-+]?(([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?|[iI]nf|[iI]nfinity|INF)"
INT64 = r"-?(\d{1,18}|[1-8]\d{18})"
AMBIGUOUS_COMMA = r"[-+]?[1-9]\d{0,2},\d{3}"
"""The pattern of a number such as 1,234, whose comma may mark decimals or thousands."""

_MISSING = ["", "-", "--", "missing", "nan", "-nan", "nat", "na", "n/a", "#n/a", "null", "none", "<na>"]
_MISSING += ["invalid keylink"]  # JSOC's answer for a keyword that a series lacks
_DECIMAL = re.compile(
    r"[-+]?[\d'\s]*(?:(?P<thousands>[.,])[\d.,]*)?(?!(?P=thousands))(?P<mark>[.,])\d+([eE][-+]?\d+)?"
)
# 1,234 may have a thousands mark, and 13664,13668 are two region numbers in one cell.
_AMBIGUOUS_DECIMAL = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}|1\d{4},1\d{4}|\d{4},\d{4}")


def convert_distinct(cells: pd.Series, convert: Callable[[pd.Series], Converted]) -> Converted:
    """Return `convert(cells)`, converting each distinct value only once. `convert` must treat cells independently."""
    codes, distinct = pd.factorize(
        cells.astype("str") if cells.dtype == object else cells, use_na_sentinel=False
    )
    return convert(pd.Series(distinct)).take(codes).set_axis(cells.index)


def cell_text(cells: pd.Series) -> pd.Series:
    """Return text without spaces around it, and with NaN for empty cells and for words such as MISSING."""
    text = cells.astype("str")
    # pandas writes b'' around the bytes that FITS and IDL files hold.
    if len(text) and str(text.iloc[0]).startswith("b'"):
        text = text.str.replace(r"^b'(.*)'$", r"\1", regex=True)
    text = text.str.strip()
    # Arrow's own test is several times as fast as pandas' `isin`, and every column of text comes through here.
    missing = pc.is_in(pc.utf8_lower(pa.array(text)), pa.array(_MISSING)).to_numpy(zero_copy_only=False)
    return text.mask(missing) if missing.any() else text


def decimal_mark(cells: Iterable[str]) -> str | None:
    """Return the decimal mark, "." or ",", that most of the cells use, or None if no cell shows its mark clearly."""
    decimals = map(_DECIMAL.fullmatch, map(str.strip, cells))
    marks = [
        decimal["mark"] for decimal in decimals if decimal and not _AMBIGUOUS_DECIMAL.fullmatch(decimal[0])
    ]
    return max(".,", key=marks.count) if marks else None


def floats(text: pd.Series) -> pd.Series:
    """Convert plain numbers, such as -1.5e3, from text to float64. Any other text raises `ArrowInvalid`."""
    values = pa.array(text, pa.large_string()).cast(pa.float64())
    return pd.Series(values.to_numpy(zero_copy_only=False), text.index, copy=True)


def normalise_numbers(text: pd.Series, mark: str | None) -> pd.Series:
    """Rewrite numbers as plain text, with a decimal point and without thousands separators.

    `mark` is the table's decimal mark. If it is None, a number such as 1,234 is ambiguous and is left unchanged.
    """
    is_ascii = text.str.isascii() | text.isna()
    if not is_ascii.all():
        as_ascii = text[~is_ascii].str.normalize("NFKC").str.replace("\N{MINUS SIGN}", "-")
        text = text.where(is_ascii, as_ascii)
    # Spaces and apostrophes may separate thousands, as in 1 234 and 1'234.
    for _ in range(2):  # neighbouring groups share a digit, so one pass would skip every other mark
        text = text.str.replace("(\\d)[ '\u2019](\\d{3})", r"\1\2", regex=True)
    text = text.str.replace(r"(\d)[dD]([-+]?\d)", r"\1e\2", regex=True)  # Fortran's exponent
    thousands = "." if mark == "," else ","
    grouped = text.str.fullmatch(rf"[-+]?[1-9]\d{{0,2}}([{thousands}]\d{{3}})+([.,]\d+)?")
    if mark is None:
        grouped &= ~text.str.fullmatch(AMBIGUOUS_COMMA)
    text = text.mask(grouped, text.str.replace(thousands, ""))
    return text.str.replace(",", ".") if mark == "," else text


def normalise_integers(text: pd.Series) -> pd.Series:
    """Rewrite integers such as +13664, 13664.0 and 1.3664E+04 in the plain form 13664."""
    scientific = text.str.fullmatch(r"[-+]?\d+\.?\d*[eE]\+?\d{1,2}")
    text = text.mask(scientific, text[scientific].map(_without_exponent))
    return text.str.replace(r"^\+|\.0*$", "", regex=True)


def _without_exponent(number: str) -> str:
    """Write a number without its exponent. A number such as 4.29581E+18 has lost digits, and is left unchanged."""
    mantissa, _, exponent = number.lower().partition("e")
    has_all_digits = int(exponent) <= len(mantissa.partition(".")[2])
    return f"{Decimal(number):f}" if has_all_digits else number
