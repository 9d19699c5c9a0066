"""Log the forecasts for whole UTC days, ours and others' alike, and find what happened on those days."""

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
    """What the log says of the UTC days that have closed.

    Attributes
    ----------
    cases : our forecasts, with what `happened` (1, 0, or NaN if that is not known).
    others : the forecasts of every other `forecaster`.
    damaged : the number of entries that could not be read.
    """

    cases: pd.DataFrame
    others: pd.DataFrame
    damaged: int

    def settled(self) -> pd.DataFrame:
        """Return the cases whose outcome is known, once for each other `forecaster`, whose chance is `theirs`.

        A case that nobody else forecast has one row, whose `forecaster` is "".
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
    """Log a run's forecasts, the `others`' that are new, and the outcomes that the run can see.

    Everyone's first forecast of a day stands, so that running again cannot improve it. `midnight` is from
    `comparison.at_midnight`, and `others` from `issued.forecasts_of_others`.
    """
    today = current.at.normalize()
    if current.table is not None:
        log.add("forecasts", current.table, current.model.identity)
    ours = log.read("days")
    if len(midnight) and not ((ours["issue_time"] == today) & (ours["day"] == 1)).any():
        log.add("days", midnight, current.model.identity)
    theirs = _log_others(log, ours, others, today)

    closed = ours[ours["issue_time"] + _DAY <= current.at]
    # Format 1 logged a day again when SWPC's forecast came late, and then that later entry counts.
    stands = closed["entry"] == closed.groupby(["issue_time", "day"])["entry"].transform("max")
    outcomes = log.read("outcomes").drop_duplicates(_OUTCOME, keep="last")[[*_OUTCOME, "happened"]]
    cases = closed[stands].drop(columns="swpc").drop_duplicates(CASE).merge(outcomes, how="left", on=_OUTCOME)
    flares = current.inputs.flares
    if flares is not None and len(cases):
        # Flares that have no region yet would leave their regions looking quiet.
        _settle(log, cases, flares.until(min(current.at, current.inputs.late_since or current.at)))
    damaged = sum(path.parent.parent.name != "forecasts" for path in log.damaged)
    return Record(cases, theirs, damaged)


def _log_others(
    log: ForecastLog, ours: pd.DataFrame, others: pd.DataFrame, today: pd.Timestamp
) -> pd.DataFrame:
    """Log those of the `others`' forecasts that the log lacks, and return all that it then holds.

    Past days that we forecast are included, so a feed that failed on one day is made good at a later run.
    """
    key = ["forecaster", *CASE]
    columns = [*key, "probability"]
    # In format 1, SWPC's forecasts stood only beside ours.
    beside_ours = ours.assign(forecaster=SWPC, probability=ours["swpc"]).dropna(subset="probability")
    issued = log.read("issued")[columns]
    is_scored = (others["issue_time"] >= today) | others["issue_time"].isin(ours["issue_time"])
    wanted = others[is_scored & (others["day"] <= MOST_DAYS)].sort_values("issued", kind="stable")
    new = wanted.drop_duplicates(key)[columns].merge(issued[key], how="left_anti", on=key)
    if len(new):
        log.add("issued", new)
    return pd.concat([beside_ours[columns], issued, new]).drop_duplicates(key)


def _settle(log: ForecastLog, cases: pd.DataFrame, flares: FlareList) -> None:
    """Fill in what `happened`. SWPC's list reaches back a month and is revised, so each change is logged."""
    seen = with_outcomes(cases.assign(horizon_h=24), flares)["happened"]
    changed = seen.notna() & (seen != cases["happened"])
    if changed.any():
        cases.loc[changed, "happened"] = seen[changed].astype("float64")
        log.add("outcomes", cases[changed].drop_duplicates(_OUTCOME))
