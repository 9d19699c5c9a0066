"""Turn a table's dated values into consecutive monthly means."""

import numpy as np
import pandas as pd

from heliaster.errors import InputError, warn
from heliaster.tables import Table, choice
from heliaster.tables.times import full_years

FIRST_YEAR, LAST_YEAR = 1600, 2200
LONGEST_GAP = 3
MONTH_NAMES = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
YEARLY = "yearly means are too coarse. Give SILSO's monthly SN_m_tot_V2.0.csv."

_WHOLE_DATE = r"\d{4}-\d\d-\d\d"
_MONTH_SPELLINGS = (
    r"(?P<month>[A-Za-z]{3})[- ](?P<year>\d\d)",
    r"(?P<month>\d\d?)[-/.](?P<year>\d{4})",
    r"(?P<year>(?:1[6-9]|2[01])\d\d)[Mm]?(?P<month>0[1-9]|1[0-2])",
)


def row_days(table: Table) -> pd.DatetimeIndex:
    """Return each row's day, from the columns year, month and perhaps day, or else from one column of dates."""
    if not len(table):
        raise InputError(f"{table.name}: has a header but no rows. Export it again.")
    if _is_in_parts(table):
        column, days = "month", _from_parts(table)
    else:
        table = table if "month" in table else table.dated("date")
        column = _date_column(table)
        days = _with_whole_dates(table, column).days(column)
    if (bad := ~days.dt.year.between(FIRST_YEAR, LAST_YEAR)).any():
        table.refuse(column, bad, f"is not part of a date from {FIRST_YEAR} to {LAST_YEAR}. Correct the row.")
    return pd.DatetimeIndex(days)


def _is_in_parts(table: Table) -> bool:
    """A column called month may hold 1749-01, and the days may be in a column of dates alone."""
    if not ("year" in table and "month" in table) or table.sample("month").str.contains(r"\d{4}").any():
        return False
    return "day" in table or "date" not in table or not table.sample("date").str.match(_WHOLE_DATE).all()


def _from_parts(table: Table) -> pd.Series:
    day = table.numbers("day") if "day" in table else 1
    parts = pd.DataFrame({"year": table.numbers("year"), "month": _month_numbers(table), "day": day})
    return pd.to_datetime(parts.where((parts % 1 == 0) & parts.abs().le(LAST_YEAR)), errors="coerce")


def _date_column(table: Table) -> str:
    column = next((name for name in ("date", "month", "day", "year") if name in table), "date")
    if column not in table:  # such as a saved index, which has no header
        dated = [name for name in table.frame if table.sample(name).str.match(r"\d{4}[-/]\d").mean() == 1]
        if not dated:
            table.require(column, remedy="Add it, or the columns year and month.")
        column = dated[0]
        warn(
            f"{table.name}: took {column!r} for date, by its values. If that is wrong, give {choice('date')}."
        )
    if len(table) > 1 and table.sample(column).str.fullmatch(r"\d{4}([.,](0+|50*))?").all():
        if table.frame[column].is_unique:
            raise InputError(f"{table.name}: {YEARLY}")
        table.require("month")
    if not table.sample(column).str.contains(r"\d{4}|\D").any():
        table.require("year", "month")
    return column


def _with_whole_dates(table: Table, column: str) -> Table:
    """Spell out months that no other kind of table could be sure of, such as a spreadsheet's Jan-57."""
    for pattern in _MONTH_SPELLINGS:
        if table.sample(column).str.fullmatch(pattern).all():
            parts = table.text(column).str.extract(f"^{pattern}$")
            joint = " " if parts["month"].str.isalpha().any() else "-"
            dates = full_years(parts["year"]) + joint + parts["month"] + joint + "01"
            return table.assign(**{column: dates.fillna(table.text(column))})
    return table


def _month_numbers(table: Table) -> pd.Series:
    if not table.sample("month").str.isalpha().any():
        return table.numbers("month")
    numbers = {name[:3]: place + 1 for place, name in enumerate(MONTH_NAMES)}
    return table.text("month").str[:3].str.lower().map(numbers).astype(float)


def is_daily(days: pd.DatetimeIndex) -> bool:
    """Tell days from one date for each month."""
    return len(days.unique()) > 2 * len(days.to_period("M").unique())


def monthly_means(values: pd.Series, name: str, quantity: str) -> pd.Series:
    """Average values that are indexed by day, or by any one day of each month. NaN is missing.

    Unfinished months at the ends of daily values are left out. A missing month in between stays NaN.
    """
    rows = values.rename("value").rename_axis("day").reset_index().drop_duplicates()
    days = pd.DatetimeIndex(rows.dropna()["day"])
    if days.has_duplicates:
        twice = days[days.duplicated()][0].date()
        raise InputError(f"{name}: two different values of {quantity} for {twice}. Remove one.")
    if days.empty:
        raise InputError(f"{name}: every value of {quantity} is missing. Check the column.")
    means = rows.dropna()["value"].groupby(days.to_period("M")).mean()
    if len(means) > 2 and (np.diff(pd.PeriodIndex(means.index).asi8) == 12).all():
        raise InputError(f"{name}: {YEARLY}")
    first, last = means.index[0], means.index[-1]
    if is_daily(days):
        first += int(days.min().day > 1)
        last -= int(not days.max().is_month_end)
    elif len(days) > len(means):
        twice = days.to_period("M")[days.to_period("M").duplicated()][0]
        raise InputError(f"{name}: two monthly values of {quantity} for {twice}. Remove one.")
    if first > last:
        raise InputError(f"{name}: too short: holds no whole month of {quantity}. Give a longer record.")
    return means.reindex(pd.period_range(first, last))


def fill_gaps(monthly: pd.Series, name: str, longest: int = LONGEST_GAP) -> pd.Series:
    """Let a missing month repeat the one before, which uses nothing later. Refuse a gap past `longest`."""
    missing = monthly.isna().to_numpy()
    if not missing.any():
        return monthly
    filled = monthly.ffill(limit=longest) if longest else monthly
    if filled.hasnans:
        start = monthly.loc[: filled.isna().idxmax()].last_valid_index() or monthly.index[0]
        raise InputError(
            f"{name}: no values for the months after {start}. Give monthly means or daily values with gaps "
            f"of at most {LONGEST_GAP} months, or smoothed values with none."
        )
    months = ", ".join(map(str, monthly.index[np.flatnonzero(missing)[:5]]))
    warn(f"{name}: each month without a value repeats the one before ({missing.sum()}: {months}).")
    return filled
