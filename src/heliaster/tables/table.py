"""A table whose cells are converted on request, so that a bad one is reported with its place."""

from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import NoReturn

import numpy as np
import pandas as pd
import pyarrow as pa

from heliaster.errors import InputError
from heliaster.tables.times import AmbiguousDateError, parse_times, to_utc

_MISSING = ["", "-", "--", "missing", "nan", "-nan", "nat", "na", "n/a", "#n/a", "null", "none", "<na>"]
_MISSING += ["invalid keylink"]  # JSOC's answer for a keyword that a series lacks
_NUMBER = r"[-+]?(([0-9]+[{0}]?[0-9]*|[{0}][0-9]+)([eE][-+]?[0-9]+)?|[iI]nf|[iI]nfinity|INF)"
_GROUPED = r"[-+]?[1-9]\d{{0,2}}([{0}]\d{{3}})+"
_DOUBTFUL = r"[-+]?[1-9]\d{0,2},\d{3}"


@dataclass
class Table:
    """A table as it was read.

    Attributes
    ----------
    name : what messages call it, usually its path.
    frame : the cells. Known columns have their standard names; those of a text file are all still text.
    """

    name: str
    frame: pd.DataFrame

    def __contains__(self, column: str) -> bool:
        return column in self.frame

    def __len__(self) -> int:
        return len(self.frame)

    def require(self, *columns: str, remedy: str = "Add it, or check that this is the right file.") -> None:
        """Refuse a table that lacks any of `columns`."""
        if missing := [column for column in columns if column not in self]:
            raise InputError(f"{self.name}: no column {', '.join(missing)}. {remedy}")

    def refuse(self, column: str, bad: pd.Series | np.ndarray, problem: str) -> NoReturn:
        """Report the first cell that the mask `bad` marks. `problem` continues "<value> ..."."""
        row = int(np.argmax(np.asarray(bad)))
        value = str(self.frame[column].iloc[row])[:60]
        raise InputError(f"{self.name}: {column} in data row {row + 1}, {value!r}, {problem}")

    def text(self, column: str) -> pd.Series:
        """Return trimmed text, NaN for blanks and for words such as MISSING."""
        return _without_missing(self._trimmed(column))

    def numbers(self, column: str) -> pd.Series:
        """Return float64 values, NaN where missing. Anything else that is no number is refused."""
        cells = self.frame[column]
        if pd.api.types.is_numeric_dtype(cells):
            return cells.astype("float64")
        values = pa.array(self._number_text(column)).cast(pa.float64())
        return pd.Series(values.to_numpy(zero_copy_only=False), index=cells.index, copy=True)

    def integers(self, column: str) -> pd.Series:
        """Return nullable Int64 values, exact even for 19-digit identifiers."""
        cells = self.frame[column]
        if pd.api.types.is_integer_dtype(cells):
            return cells.astype("Int64")
        # Identifiers repeat, so each spelling is looked at once.
        codes, spellings = pd.factorize(self._number_text(column), use_na_sentinel=False)
        text = pd.Series(spellings, dtype="str")
        if (scientific := text.str.contains("[eE]")).any():
            text[scientific] = text[scientific].map(_written_out)
        text = text.str.replace(r"^\+|\.0*$", "", regex=True)
        whole = text.str.fullmatch(r"-?(\d{1,18}|[1-8]\d{18})")
        if (bad := text.notna() & ~whole).any():
            self.refuse(
                column,
                bad.to_numpy()[codes],
                "is not a whole number. Correct it, or export the column as text.",
            )
        values = pa.array(text).cast(pa.int64()).to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get)
        return values.take(codes).set_axis(cells.index)

    def times(self, column: str) -> pd.Series:
        """Return UTC times with no zone, NaT where missing."""
        cells = self.frame[column]
        if pd.api.types.is_datetime64_any_dtype(cells):
            return to_utc(cells)
        text = self.text(column)
        try:
            times = parse_times(text)
        except AmbiguousDateError as error:
            problem = "could be day-first or month-first. Write the dates as YYYY-MM-DD."
            self.refuse(column, text.str.startswith(str(error)), problem)
        if (bad := times.isna() & text.notna()).any():
            self.refuse(column, bad, "is not a date. Write it like 2024-05-08 or 2024-05-08T10:00.")
        return times

    def _trimmed(self, column: str) -> pd.Series:
        return self.frame[column].astype("str").str.strip()

    def _number_text(self, column: str) -> pd.Series:
        """Return the column with decimal points and no thousands marks."""
        text, mark = self._trimmed(column), self._decimal_mark or "."
        unusual = (text.notna() & ~text.str.fullmatch(_NUMBER.format(mark))).to_numpy()
        if unusual.any():
            text[unusual] = _plainly_spelt(_without_missing(text[unusual]), self._decimal_mark).to_numpy()
        if mark == ",":
            text = text.str.replace(",", ".")
        if unusual.any() and (bad := text.notna() & ~text.str.fullmatch(_NUMBER.format("."))).any():
            if (doubtful := text.str.fullmatch(_DOUBTFUL)).any():
                self.refuse(column, doubtful, "could hold a decimal comma or thousands. Use decimal points.")
            self.refuse(column, bad, "is not a number. Correct it or leave it empty.")
        return text

    @cached_property
    def _decimal_mark(self) -> str | None:
        """The mark that most of the table's unambiguous numbers use, None if there are none."""
        sample = self.frame.iloc[:: len(self) // 1000 + 1].select_dtypes(["str", "object"])
        cells = pd.Series(sample.to_numpy().ravel(), dtype="str").str.strip()
        # Two region numbers in one cell, 13664,13668, are no decimal number.
        cells = cells[~cells.str.fullmatch(r"1\d{4},1\d{4}|\d{4},\d{4}")]
        votes = {
            mark: (
                cells.str.fullmatch(rf"[-+]?[\d{other}]*[{mark}]\d+([eE][-+]?\d+)?")
                & ~cells.str.fullmatch(_GROUPED.format(mark))
            ).sum()
            for mark, other in (".,", ",.")
        }
        return max(votes, key=votes.__getitem__) if any(votes.values()) else None


def _without_missing(text: pd.Series) -> pd.Series:
    return text.mask(text.str.lower().isin(_MISSING))


def _plainly_spelt(text: pd.Series, decimal_mark: str | None) -> pd.Series:
    """Remove typography and thousands marks. With no `decimal_mark` to go by, 1,234 stays as it is."""
    text = text.str.normalize("NFKC").str.replace("\N{MINUS SIGN}", "-")
    text = text.str.replace("(?<=\\d)[ '\u2019](?=\\d{3})", "", regex=True)
    thousands = "." if decimal_mark == "," else ","
    grouped = text.str.fullmatch(_GROUPED.format(thousands) + r"([.,]\d+)?")
    if decimal_mark is None:
        grouped &= ~text.str.fullmatch(_DOUBTFUL)
    return text.mask(grouped, text.str.replace(thousands, ""))


def _written_out(number: str) -> str:
    """Spell 1.3664E+04 as 13664. Leave 4.29581E+18 alone: its last digits are lost."""
    mantissa, _, exponent = number.lower().partition("e")
    exact = len(exponent) < 5 and 0 <= int(exponent) <= len(mantissa.partition(".")[2])
    return f"{Decimal(number):f}" if exact else number
