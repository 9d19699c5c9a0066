"""A time that is spread over columns: a date and a clock, or year, month, day, hour and minute."""

import re
from collections.abc import Callable, Mapping

import pandas as pd

from heliaster.tables.columns import loose_key
from heliaster.tables.times import counted_days, full_years, local_times, to_utc

_CLOCK = r"(?i)\d\d?:\d\d?(:\d\d?([.,]\d+)?)?( ?[ap]m)?( ?[-+a-z(].*)?"
_DATE_WORD, _TIME_WORD = "date|day|日期|yyyymmdd", "time|clock|hhmm(ss)?|时间|utc?$"
_BARE_DATE = r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}"
_NO_DAY = (
    r"^(?:0 days |(?:1899-12-3[01]|1900-01-0[01])[ T])"  # what pandas and spreadsheets put before a clock
)
_LONGEST_PART = len("September 30, 2024")
_PARTS = {
    "year": ("year", "yyyy", "yy", "yr", "年"),
    "month": ("month", "mo", "mon", "mm", "月"),
    "day": ("day", "dd", "dy", "日"),
    "day of year": ("doy", "dayofyear"),
    "hour": ("hour", "hh", "hr"),
    "minute": ("minute", "min"),
}


class Spread:
    """The columns of one table that may hold parts of a time.

    `headers` gives each column's header as typed, and `text` its trimmed cells.
    """

    def __init__(self, headers: Mapping[str, str], text: Callable[[str], pd.Series]) -> None:
        self.headers = headers
        self.keys = {column: loose_key(header) for column, header in headers.items()}
        self.text = text

    def joined(self, column: str) -> tuple[pd.Series, str | None]:
        """Return the cells of `column` with the date or clock that they lack, and the column that gave it."""
        text = self.text(column)
        if len(text) and re.match(_NO_DAY, str(text.iloc[0])):
            text = text.str.replace(_NO_DAY, "", regex=True)
        if not text.str.len().min() <= _LONGEST_PART:
            return text, None
        if not self.is_date(column) and (clocks := _clocks(text, self.keys[column])).notna().any():
            days, zones, partner = self._days_for(column)
            if days is not None:
                return _join(days, clocks, zones).fillna(text.mask(text.isin(["////", "9999"]))), partner
        elif self.is_date(column) and not text.str.contains(r":|\d{9}").any():
            clocks, partner = self._clocks_for(column)
            if clocks is not None and (days := _days(text, self.headers[column])[0]).count() == text.count():
                return _join(days, clocks.fillna("00:00")), partner
        return text, None

    def days_of_parts(self) -> pd.Series | None:
        """Return the days that columns of year, month and day, or of year and its day, give, if there are such."""
        year, month, day, nth = (self._part(name) for name in ("year", "month", "day", "day of year"))
        if year is None:
            return None
        year = full_years(year)
        if month is not None and day is not None:
            return local_times(year + "-" + month + "-" + day)[0]
        return (
            None if nth is None else to_utc(pd.to_datetime(year + " " + nth, format="%Y %j", errors="coerce"))
        )

    def is_date(self, column: str) -> bool:
        return bool(re.search(_DATE_WORD, self.keys[column]) and not re.search(_TIME_WORD, self.keys[column]))

    def _stem(self, column: str) -> str:
        return re.sub(f"{_DATE_WORD}|{_TIME_WORD}", "", self.keys[column])

    def _part(self, name: str) -> pd.Series | None:
        column = next((column for column, key in self.keys.items() if key in _PARTS[name]), None)
        return None if column is None else self.text(column).str.removesuffix(".0").str.zfill(2)

    def _days_for(self, column: str) -> tuple[pd.Series | None, pd.Series | None, str | None]:
        """Take "start date" for "start time", then a plain "date", its parts, the date of a start, or the only date."""

        def rank(other: str) -> int:
            stem, dated = self._stem(other), bool(re.search(_DATE_WORD, self.keys[other]))
            opening = bool(re.search("start|begin|onset|^(stamp|event$|obs)", stem))
            return [dated and stem == self._stem(column), dated and not stem, opening, True].index(True)

        for other in sorted((other for other in self.keys if other != column and rank(other) < 3), key=rank):
            if rank(other) == 2 and self.days_of_parts() is not None:
                break
            days, zones = _days(self.text(other), self.headers[other])
            if days.notna().any():
                return days, zones, other
        if (days := self.days_of_parts()) is None:
            dated = [other for other in self.keys if self.text(other).str.fullmatch(_BARE_DATE).all()]
            if len(dated) == 1:
                return *_days(self.text(dated[0]), self.headers[dated[0]]), dated[0]
        return days, None, None

    def _clocks_for(self, column: str) -> tuple[pd.Series | None, str | None]:
        for other, key in self.keys.items():
            if (
                other != column
                and re.search(_TIME_WORD, key)
                and self._stem(other) in (self._stem(column), "")
            ):
                clocks = _clocks(self.text(other), key)
                if clocks.notna().any():
                    return clocks, other
        hour, minute = self._part("hour"), self._part("minute")
        if hour is None:
            return None, None
        return _clocks(hour if minute is None else hour + ":" + minute, "hour"), None


def _clocks(text: pd.Series, key: str) -> pd.Series:
    """Return the cells that are times of day, as HH:MM or HH:MM:SS, and NaN for the others."""
    if (text.str.fullmatch(r"0([.,]\d+)?") | text.isna()).all() and text.str.len().max() > len("0.416"):
        # A spreadsheet's share of the day.
        shares = text.str.replace(",", ".").astype("float64")
        return pd.to_datetime(shares, unit="D").dt.round("s").dt.strftime("%H:%M:%S").astype("str")
    # SWPC marks a time that is after, before or uncertain with a letter.
    digits = text.str.replace(r"^[ABU]|\.0$", "", regex=True).mask(text.isin(["////", "9999"]))
    if not (digits.str.fullmatch(r"\d{1,6}") | digits.isna()).all():
        text = text.str.replace(_NO_DAY, "", regex=True).str.replace(
            r"^(\d\d?)h(\d\d)m?$", r"\1:\2", regex=True
        )
        return text.where(text.str.fullmatch(_CLOCK))
    width = digits.str.len().max()
    if width > 4:
        return digits.str.zfill(6).str.replace(r"^(..)(..)(..)$", r"\1:\2:\3", regex=True)
    if width > 2:
        return digits.str.zfill(4).str.replace(r"^(..)(..)$", r"\1:\2", regex=True)
    # A spreadsheet leaves 5 of both 0005 and 05 h.
    return (digits + ":00").where(digits.notna() & ("hour" in key))


def _days(text: pd.Series, header: str) -> tuple[pd.Series, pd.Series]:
    """Return each cell's day on its own clock, and its zone."""
    six = text.str.removesuffix(".0").str.zfill(6).where(text.str.fullmatch(r"\d{3,6}(\.0)?"))
    if six.count() and six.count() == text.count():
        # NOAA's reports have YYMMDD. A list that runs more smoothly as DDMMYY is not one of them.
        ours, other = (pd.to_datetime(six, format=form, errors="coerce") for form in ("%y%m%d", "%d%m%y"))
        if ours.count() < six.count() and (counted := counted_days(text, header)) is not None:
            text = counted.astype("str")
        elif ours.count() > other.count() or ours.diff().abs().sum() <= other.diff().abs().sum():
            text = ours.dt.strftime("%Y-%m-%d").astype("str")
    times, zones = local_times(text)
    return times.dt.normalize(), zones


def _join(days: pd.Series, clocks: pd.Series, zones: pd.Series | None = None) -> pd.Series:
    days = days.mask(clocks.str.startswith("24:"), days + pd.Timedelta(days=1))
    dates = pd.Series(days.to_numpy().astype("datetime64[D]").astype(str), days.index, "str")
    text = dates.where(days.notna()) + " " + clocks.str.replace(r"^24:", "00:", regex=True)
    return (
        text if zones is None else (text + " " + zones).where(clocks.str.fullmatch(r"[\d:.]+")).fillna(text)
    )
