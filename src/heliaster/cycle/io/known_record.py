"""Check sunspot numbers against the known record, which shows version 1 and a single hemisphere."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd

from heliaster.cycle.io.bundled import known_numbers
from heliaster.errors import InputError, warn
from heliaster.tables import Table

_FEWEST_MONTHS, _MONTHS_TO_DOUBT = 12, 132
_ACTIVE = 30  # in quieter years a ratio means little
_FOLLOWS = 0.75  # the correlation. Real months reach 0.9 with the curves that stand in before 1957.
# Version 1 is 0.6 of version 2 before 1947, and about 0.7 since.
_VERSION_1, _VERSION_2, _TOO_HIGH = 0.57, 0.82, 1.25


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
    if named and (named.is_total or not named.follows):
        if not named.follows and (named.months >= _MONTHS_TO_DOUBT or not named.is_total):
            warn(f"{table.name}: does not follow the known sunspot record. Check the dates and the column.")
        return table

    others = {}
    for column in () if "ssn" in table.chosen else table.unused:
        with suppress(InputError):
            if (likeness := _likeness(table.numbers(column), days)).follows:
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
