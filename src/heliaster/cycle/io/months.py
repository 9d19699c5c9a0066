"""Turn a table's dated values into consecutive monthly means."""

import re

import numpy as np
import pandas as pd

from heliaster.errors import InputError, warn
from heliaster.tables import Table
from heliaster.tables.time_columns import days_of_parts
from heliaster.tables.times import all_match, full_years

FIRST_YEAR, LAST_YEAR = 1600, 2200
LONGEST_GAP = 3
YEARLY = "the values are yearly, but a forecast needs monthly or daily ones. Give SILSO's monthly SN_m_tot_V2.0.csv."

_WHOLE_YEAR = r"\d{4}([.,](0+|50*))?"  # SILSO dates a yearly mean as 1700.5


def row_days(table: Table) -> pd.DatetimeIndex:
    """Return the date of each row, from columns for the year, month and (optionally) day, or from a column of dates."""
    if not len(table):
        raise InputError(f"{table.name}: the table has a header but no rows. Export it again.")
    if "day" not in table:
        table = table.dated("date")  # from the year and the day of the year, if the table has both
    if _is_dated_in_parts(table):
        column, days = "month", days_of_parts(table if "day" in table else table.assign(day=1))
    else:
        column = _date_column(table)
        days = _with_months_spelt_out(table, column).days(column)
    if (bad := ~days.dt.year.between(FIRST_YEAR, LAST_YEAR)).any():
        table.refuse(column, bad, f"is not part of a date from {FIRST_YEAR} to {LAST_YEAR}. Correct the row.")
    return pd.DatetimeIndex(days)


def _is_dated_in_parts(table: Table) -> bool:
    """Tell whether the dates are split into columns for the year, month and (optionally) day."""
    if "date" in table.chosen or "year" not in table or "month" not in table:
        return False
    # A month such as 1749-01 is a date by itself.
    if re.search(r"^\d{4}|[-/ ]\d{4}$", str(table.frame["month"].iloc[0])):
        return False
    return "day" in table or "date" not in table or not table.frame.duplicated(["year", "month"]).any()


def _date_column(table: Table) -> str:
    """Return the column that holds whole dates or decimal years, and refuse a table of yearly means."""
    column = next((role for role in ("date", "month", "day", "year") if role in table), "date")
    table.require(column, remedy="Add it, or the columns year and month.")
    dates = table.text(column)
    if all_match(dates, _WHOLE_YEAR):
        if dates.is_unique:
            raise InputError(f"{table.name}: {YEARLY}")
        table.require("month")
    if all_match(dates, r"\d\d?"):
        table.require("year", "month")
    return column


def _with_months_spelt_out(table: Table, column: str) -> Table:
    """Rewrite months such as 195701 and Jan-57 as 1957-01 and Jan 1957, so that they are not mistaken for days."""
    dates = table.text(column)
    if len(table) <= 12 or table.choices.time_format:
        return table
    if all_match(dates, r"(1[6-9]|20)\d\d(0[1-9]|1[0-2])"):
        return table.assign(**{column: dates.str[:4] + "-" + dates.str[4:]})
    if all_match(dates, r"[A-Za-z]{3}-\d\d"):
        return table.assign(**{column: dates.str[:3] + " " + full_years(dates.str[4:])})
    return table


def is_daily(days: pd.DatetimeIndex) -> bool:
    """Tell whether the dates belong to a daily series, meaning that a month has more than two dates on average."""
    return len(days.unique()) > 2 * len(days.to_period("M").unique())


def monthly_means(values: pd.Series, name: str, quantity: str) -> pd.Series:
    """Return the monthly means of a series that is indexed by day, and has daily values or one value a month.

    Incomplete months at either end of a daily series are dropped. A missing month in between is NaN. `name` and
    `quantity` describe the file and its values in error messages.
    """
    rows = values.rename("value").rename_axis("day").reset_index().drop_duplicates()
    days = pd.DatetimeIndex(rows.dropna()["day"])
    if days.has_duplicates:
        twice = days[days.duplicated()][0].date()
        raise InputError(f"{name}: there are two different values of {quantity} for {twice}. Remove one.")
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
        raise InputError(f"{name}: there are two monthly values of {quantity} for {twice}. Remove one.")
    if first > last:
        raise InputError(
            f"{name}: the record is too short, as it has no whole month of {quantity}. Give a longer record."
        )
    return means.reindex(pd.period_range(first, last))


def fill_gaps(monthly: pd.Series, name: str, longest: int = LONGEST_GAP) -> pd.Series:
    """Fill each missing month with the previous month's value, and raise `InputError` for gaps over `longest` months.

    Interpolation is avoided because it would let later months leak into a hindcast.
    """
    missing = monthly.isna().to_numpy()
    if not missing.any():
        return monthly
    filled = monthly.ffill(limit=longest) if longest else monthly
    if filled.hasnans:
        start = monthly.loc[: filled.isna().idxmax()].last_valid_index() or monthly.index[0]
        raise InputError(
            f"{name}: the sunspot numbers have a gap after {start}. Fill it in. Monthly or daily values may have "
            f"gaps of up to {LONGEST_GAP} months, and smoothed values may have none."
        )
    months = ", ".join(map(str, monthly.index[np.flatnonzero(missing)[:5]]))
    warn(
        f"{name}: the sunspot number is missing in {missing.sum()} of the months, starting with {months}. "
        "The previous month's value is used for each."
    )
    return filled
