"""Check a file against the known record, which shows version 1 numbers, a single hemisphere, and other units."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd

from heliaster.cycle.io.bundled import bundled_space_weather, known_numbers
from heliaster.errors import InputError, warn
from heliaster.tables import Table

_FEWEST_MONTHS, _MONTHS_TO_CHOOSE, _MONTHS_TO_DOUBT = 3, 12, 132
_ACTIVE = 30  # in quieter years a ratio means little
_FOLLOWS = 0.75  # the correlation. Real months reach 0.9 with the curves that stand in before 1957.
# Version 1 is 0.6 of version 2 before 1947, and about 0.7 since.
_VERSION_1, _VERSION_2, _TOO_HIGH = 0.57, 0.82, 1.25
_FEWEST_DAYS, _SAME_SERIES = 14, 0.9
_SAME_DAYS = 0.04  # of the flux
# How far a column may be from the known days, and what to give. The two fluxes differ by up to 3.4%.
_SCALES = {
    "f107_obs": (0.05, "the observed flux in sfu"),
    "f107_adj": (0.05, "the adjusted flux in sfu, without URSI's factor of 0.9"),
    "ap": (0.2, "the day's Ap, not Kp"),
}


@dataclass(frozen=True)
class _Likeness:
    months: int
    correlation: float = 0
    share: float = 1

    @property
    def follows(self) -> bool:
        return self.correlation > _FOLLOWS

    @property
    def is_total(self) -> bool:
        return _VERSION_2 <= self.share <= _TOO_HIGH

    def __str__(self) -> str:
        kind = (
            "version 1 numbers" if self.share >= _VERSION_1 else "one hemisphere, or a count of another kind"
        )
        return f"{'another quantity' if self.share > 1 else kind} ({self.share:.0%} of the version 2 total)"


def with_total_number(table: Table, days: pd.DatetimeIndex) -> Table:
    """Make sure that `ssn` is the version 2 total, taking another column for it if only that one is."""
    named = _likeness(table.numbers("ssn"), days) if "ssn" in table else None
    if named and named.months >= _MONTHS_TO_CHOOSE and named.correlation and named.correlation < _SAME_SERIES:
        _refuse_day_counts(table)
    if named and (named.is_total or not named.follows):
        if not named.follows and (named.months >= _MONTHS_TO_DOUBT or not named.is_total):
            warn(f"{table.name}: does not follow the known sunspot record. Check the dates and the column.")
        return table

    others = {}
    for column in () if "ssn" in table.chosen else table.unused:
        with suppress(InputError):
            if (
                likeness := _likeness(table.numbers(column), days)
            ).follows and likeness.months >= _MONTHS_TO_CHOOSE:
                others[column] = likeness
    best = max(others, key=lambda column: (others[column].is_total, others[column].correlation), default=None)
    if best and others[best].is_total:
        return table.taking("ssn", best, by_values=True)
    findings = [f"{table.header('ssn')!r} holds {named}"] if named else []
    if best and not (named and named.correlation > others[best].correlation):
        findings.append(f"{best!r} holds {others[best]}")
    if findings:
        raise InputError(
            f"{table.name}: {', and '.join(findings)}. Give the total, as in SILSO's SN_m_tot_V2.0.csv."
        )
    table.require("ssn", remedy="Call the column of sunspot numbers ssn.")
    return table


def _likeness(numbers: pd.Series, days: pd.DatetimeIndex) -> _Likeness:
    means = numbers.where(numbers.between(0, np.inf, "left")).groupby(days.to_period("M")).mean().dropna()
    pairs = pd.DataFrame({"given": means, "known": known_numbers().reindex(means.index)}).dropna()
    yearly = pairs.groupby(pd.PeriodIndex(pairs.index).year).mean()
    yearly = yearly[yearly["known"] > _ACTIVE]
    if len(pairs) < _FEWEST_MONTHS or yearly.empty or pairs["given"].nunique() == 1:
        return _Likeness(len(pairs))
    correlation = np.corrcoef(np.sqrt(pairs.to_numpy().T))[0, 1]
    return _Likeness(len(pairs), correlation, (yearly["given"] / yearly["known"]).median())


def with_known_scales(table: Table, days: pd.DataFrame) -> pd.DataFrame:
    """Refuse F10.7 or Ap on another scale than the known days, and leave out such sunspot numbers.

    A lone flux that matches the adjusted one is moved to `f107_adj`.
    """
    known = bundled_space_weather().observed.reindex(days.index)
    if (days["f107_obs"].fillna(days["f107_adj"]) / known["f107_obs"] - 1).abs().median() > _SAME_DAYS:
        _refuse_day_counts(table)
    for name, (tolerance, remedy) in _SCALES.items():
        if abs((share := _share(days[name], known[name])) - 1) > tolerance:
            raise InputError(
                f"{table.name}: {table.header(name)!r} holds {share:.2g} times the known values. Give {remedy}."
            )
    if not (numbers := _Likeness(0, share=_share(days["ssn"], known["ssn"]))).is_total:
        warn(f"{table.name}: {table.header('ssn')!r} holds {numbers}, and is not used.")
        days = days.assign(ssn=np.nan)
    if days["f107_adj"].isna().all() and _is_adjusted(days["f107_obs"], known):
        warn(f"{table.name}: took {table.header('f107_obs')!r} for the flux adjusted to 1 AU, by its values.")
        days = days.assign(f107_obs=np.nan, f107_adj=days["f107_obs"])
    return days


def _refuse_day_counts(table: Table) -> None:
    """For values that are not their days'. MJD from before 2001 looks like a spreadsheet's dates."""
    if "date" in table and table.sample("date").str.fullmatch(r"\d{5}([.,]\d+)?").all():
        raise InputError(
            f"{table.name}: {table.header('date')!r} counts days, but the values are not those known for them. "
            "If it holds MJD, say so in its header. Otherwise check their units."
        )


def _is_adjusted(flux: pd.Series, known: pd.DataFrame) -> bool:
    """Tell whether a month or more of known days match the adjusted flux, and not the observed one."""
    misses = known[["f107_obs", "f107_adj"]].sub(flux.to_numpy(), axis=0).abs().dropna()
    return len(misses) > 30 and bool(misses["f107_adj"].median() < misses["f107_obs"].median() / 3)


def _share(given: pd.Series, known: pd.Series) -> float:
    """Return the usual ratio of days that follow the known ones, and 1 where they are too few or do not."""
    pairs = np.array([given, known])
    pairs = pairs[:, (pairs > 0).all(axis=0)]
    if pairs.shape[1] < _FEWEST_DAYS or not np.ptp(pairs, axis=1).all():
        return 1
    return float(np.median(pairs[0] / pairs[1])) if np.corrcoef(np.sqrt(pairs))[0, 1] > _SAME_SERIES else 1
