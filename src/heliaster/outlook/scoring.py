"""Log every forecaster's probabilities for whole UTC days, and whether flares happened on those days."""

from typing import NamedTuple

import pandas as pd

from heliaster.flares import FlareList
from heliaster.flares.forecasting.days import MOST_DAYS
from heliaster.flares.live import Nowcast
from heliaster.flares.verification.verifying import with_outcomes
from heliaster.outlook.comparison import CASE, their_chances
from heliaster.outlook.issued import SWPC
from heliaster.outlook.log import ForecastLog

_OUTCOME = ["issue_time", "noaa_ars", "flare_class"]
_DAY = pd.Timedelta(days=1)


class Record(NamedTuple):
    """The logged forecasts that are needed to score the UTC days that have ended.

    Attributes
    ----------
    cases : DataFrame
        Heliaster's forecasts for those days. `happened` is 1 if a flare followed, 0 if no flare followed,
        and NaN if the outcome is not known.
    others : DataFrame
        The forecasts of every other `forecaster`.
    damaged : int
        The number of log entries that could not be read.
    """

    cases: pd.DataFrame
    others: pd.DataFrame
    damaged: int

    def settled(self) -> pd.DataFrame:
        """Return Heliaster's forecasts whose outcome is known, paired with other forecasters' forecasts.

        A forecast has a row for each other `forecaster` of the same case, whose probability is in
        `theirs`. If nobody else forecast the case, there is one row, in which `forecaster` is "".
        """
        cases = self.cases.dropna(subset="happened")
        is_alone = pd.Series(True, cases.index)
        parts = []
        for name, forecasts in self.others.groupby("forecaster", sort=False):
            theirs = their_chances(cases, forecasts, CASE)
            is_alone &= theirs.isna()
            parts.append(cases.assign(forecaster=name, theirs=theirs).dropna(subset="theirs"))
        alone = cases[is_alone].assign(forecaster="", theirs=float("nan"))
        return pd.concat([*parts, alone], ignore_index=True)


def update_log(log: ForecastLog, current: Nowcast, midnight: pd.DataFrame, others: pd.DataFrame) -> Record:
    """Add a run's forecasts, other forecasters' new forecasts, and newly known outcomes to the log.

    Each forecaster's first logged forecast of a day is the forecast that is scored, so running again
    cannot improve a score.

    Parameters
    ----------
    log : ForecastLog
        The log to add to.
    current : Nowcast
        The run's flare forecast, whose flare list gives the outcomes.
    midnight : DataFrame
        Heliaster's forecasts for whole days, from `comparison.at_midnight`.
    others : DataFrame
        Other forecasters' forecasts, from `issued.forecasts_of_others`.

    Returns
    -------
    Record
        The logged forecasts and outcomes of the days that have ended.
    """
    today = current.at.normalize()
    if current.table is not None:
        log.add("forecasts", current.table, current.model.identity)
    ours = log.read("days")
    today_is_logged = ((ours["issue_time"] == today) & (ours["day"] == 1)).any()
    if len(midnight) and not today_is_logged:
        log.add("days", midnight, current.model.identity)
    theirs = _log_others(log, ours, others, today)

    closed = ours[ours["issue_time"] + _DAY <= current.at]
    # Format 1 logged a day again when SWPC's forecast came late, and then that later entry counts.
    last_entry = closed.groupby(["issue_time", "day"])["entry"].transform("max")
    counted = closed[closed["entry"] == last_entry].drop(columns="swpc").drop_duplicates(CASE)
    outcomes = log.read("outcomes").drop_duplicates(_OUTCOME, keep="last")[[*_OUTCOME, "happened"]]
    cases = counted.merge(outcomes, how="left", on=_OUTCOME)
    flares = current.inputs.flares
    if flares is not None and len(cases):
        # While SWPC's edited list is late, new flares have no region, and their regions would be scored as quiet.
        complete_until = min(current.at, current.inputs.late_since or current.at)
        _update_outcomes(log, cases, flares.until(complete_until))
    damaged = sum(path.parent.parent.name != "forecasts" for path in log.damaged)
    return Record(cases, theirs, damaged)


def _log_others(
    log: ForecastLog, ours: pd.DataFrame, others: pd.DataFrame, today: pd.Timestamp
) -> pd.DataFrame:
    """Log other forecasters' forecasts that are not logged yet, and return all their logged forecasts.

    Forecasts for past days are logged too if Heliaster forecast those days, so a later run makes up for a
    failed download.
    """
    key = ["forecaster", *CASE]
    columns = [*key, "probability"]
    # In format 1, SWPC's forecasts were stored only in the column `swpc` of the part "days".
    beside_ours = ours.assign(forecaster=SWPC, probability=ours["swpc"]).dropna(subset="probability")
    issued = log.read("issued")[columns]
    is_scored = (others["issue_time"] >= today) | others["issue_time"].isin(ours["issue_time"])
    wanted = others[is_scored & (others["day"] <= MOST_DAYS)].sort_values("issued", kind="stable")
    new = wanted.drop_duplicates(key)[columns].merge(issued[key], how="left_anti", on=key)
    if len(new):
        log.add("issued", new)
    return pd.concat([beside_ours[columns], issued, new]).drop_duplicates(key)


def _update_outcomes(log: ForecastLog, cases: pd.DataFrame, flares: FlareList) -> None:
    """Fill in the column `happened` of `cases` from the flare list, and log each outcome that is new or changed.

    The outcomes must be logged because SWPC's flare list reaches back only a month. SWPC also revises the list.
    """
    seen = with_outcomes(cases.assign(horizon_h=24), flares)["happened"]
    changed = seen.notna() & (seen != cases["happened"])
    if changed.any():
        cases.loc[changed, "happened"] = seen[changed].astype("float64")
        log.add("outcomes", cases[changed].drop_duplicates(_OUTCOME))
