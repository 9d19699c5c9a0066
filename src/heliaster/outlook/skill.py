"""Score the logged forecasts of Heliaster and of other forecasters, on the UTC days that have ended."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from heliaster.core.wording import counted, listed
from heliaster.flares.verification.intervals import differences_with_intervals, scores_with_intervals
from heliaster.flares.verification.verifying import FULL_DISK, REGIONS, interval_groups
from heliaster.outlook.scoring import Record

_KIND = ["day", "scope", "flare_class"]
COLUMNS = [
    "forecaster",
    *_KIND,
    *("first_day", "last_day", "days", "cases", "flared"),
    *("bss", "their_bss", "lead_low", "lead_high", "interval_note"),
]

_BIN_EDGES = (0.05, 0.2, 0.4, 0.6, 0.8)
_MOST_DATES = 4


def running_skill(settled: pd.DataFrame | None) -> pd.DataFrame:
    """Compare Heliaster's Brier skill score with each other forecaster's, on the cases that both forecast.

    Parameters
    ----------
    settled : DataFrame or None
        The logged forecasts with their outcomes, from `Record.settled`.

    Returns
    -------
    DataFrame
        A row for each other `forecaster`, `day` ahead, `scope` (regions or full disk) and `flare_class`.
        Where nobody else made forecasts, `forecaster` is "" and Heliaster is scored alone.

        - `first_day`, `last_day`, `days`: the span and the number of days that were scored.
        - `cases`, `flared`: the number of forecasts, and the number that a flare followed.
        - `bss`, `their_bss`: Heliaster's and the other forecaster's Brier skill scores, against the flare
        rate of the same cases.
        - `lead_low`, `lead_high`: the 95% interval of `bss - their_bss`.
        - `interval_note`: why there is no interval, while too few regions or solar rotations have had a flare.
    """
    if settled is None or settled.empty:
        return pd.DataFrame(columns=COLUMNS)
    cases = settled.assign(scope=_scopes(settled), group=interval_groups(settled))
    rows = []
    for kind, of_kind in cases.groupby(_KIND):
        for name, part in _shared_cases(of_kind).groupby("forecaster", sort=False):
            rows.append((name, *kind, *_counts(part), *_scores(part)))
    return pd.DataFrame(rows, columns=COLUMNS)


def reliability(settled: pd.DataFrame | None) -> pd.DataFrame:
    """Return the points of a reliability diagram: how often flares followed the forecasts in each probability bin.

    The day 1 forecasts of all classes, for regions and the full disk, are pooled. If other forecasters
    made forecasts, only the cases that they share with Heliaster are used.

    Returns
    -------
    DataFrame
        A row for each `forecaster` and bin, with the number of `cases`, their mean `probability`, and the
        share that `flared`. Heliaster is called "Ours".
    """
    if settled is None:
        return pd.DataFrame(columns=["forecaster", "cases", "probability", "flared"])
    cases = _shared_cases(settled[settled["day"] == 1])
    ours = cases.drop_duplicates(["issue_time", "noaa_ars", "flare_class"]).assign(forecaster="Ours")
    theirs = cases.assign(probability=cases["theirs"]).dropna(subset="probability")
    each = pd.concat([ours, theirs], ignore_index=True)
    bins = each.groupby(["forecaster", np.digitize(each["probability"], _BIN_EDGES)])
    shares = bins.agg(
        cases=("probability", "size"), probability=("probability", "mean"), flared=("happened", "mean")
    )
    return shares.reset_index("forecaster")


def skill_notes(record: Record | None, at: pd.Timestamp) -> list[str]:
    """Return sentences that say which days the running skill covers, and why each other day is left out."""
    if record is None:
        return ["The forecast log cannot be used, so nothing is scored."]
    logged = record.cases[record.cases["day"] == 1]
    scored = logged.dropna(subset="happened")
    notes = []
    if len(scored):
        days = counted(scored["issue_time"].nunique(), "UTC day")
        first, last = (f"{day:%Y-%m-%d}" for day in scored["issue_time"].agg(["min", "max"]))
        span = first if first == last else f"{first} to {last}"
        notes.append(f"The scores of day 1 rest on {counted(len(scored), 'forecast')} for {days} ({span}).")
    if len(logged):
        closed_days = pd.date_range(logged["issue_time"].min(), at - pd.Timedelta(days=1))
        if never_logged := set(closed_days) - set(logged["issue_time"]):
            notes.append(f"The log holds no forecast of ours for {_dates(never_logged)}.")
    if unknown := set(logged["issue_time"][logged["happened"].isna()]):
        notes.append(f"The flare list does not give every outcome for {_dates(unknown)}.")
    notes += _missing_forecasters(record.settled())
    if record.damaged:
        entries = "1 log entry is" if record.damaged == 1 else f"{record.damaged:,} log entries are"
        notes.append(f"{entries} damaged and left out.")
    return notes


def _missing_forecasters(settled: pd.DataFrame) -> list[str]:
    """Return a sentence for each other forecaster whose forecasts are missing on some of the scored days."""
    notes = []
    first_day = settled[settled["day"] == 1]
    for scope, cases in first_day.groupby(_scopes(first_day)):
        for name, theirs in cases[cases["forecaster"] != ""].groupby("forecaster", sort=False):
            if missing := set(cases["issue_time"]) - set(theirs["issue_time"]):
                notes.append(
                    f"The comparison with {name} for the {scope} leaves out {_dates(missing)}, "
                    f"for which the log has no forecast by {name}."
                )
    return notes


def _dates(days: Iterable[pd.Timestamp]) -> str:
    """Count and list days, such as "2 days (2024-05-08 and 2024-05-09)"."""
    dates = [f"{day:%Y-%m-%d}" for day in sorted(days)]
    which = listed(dates) if len(dates) <= _MOST_DATES else f"between {dates[0]} and {dates[-1]}"
    return f"{counted(len(dates), 'day')} ({which})"


def _scopes(cases: pd.DataFrame) -> pd.Series:
    """Label each case as a forecast for the full disk or for a region."""
    return (cases["noaa_ars"] == "").map({True: FULL_DISK, False: REGIONS})


def _shared_cases(cases: pd.DataFrame) -> pd.DataFrame:
    """Return the cases that another forecaster also forecast, or all the cases if nobody else forecast any."""
    is_paired = cases["forecaster"] != ""
    return cases[is_paired] if is_paired.any() else cases


def _counts(cases: pd.DataFrame) -> tuple[object, ...]:
    """Return the first day, the last day, and the numbers of days, of cases and of cases with a flare."""
    days = cases["issue_time"]
    return days.min(), days.max(), days.nunique(), len(cases), int(cases["happened"].sum())


def _scores(cases: pd.DataFrame) -> tuple[object, ...]:
    """Return both forecasters' Brier skill scores, the 95% interval of their difference, and the interval's note."""
    ours = cases.assign(alert=0)
    scores = scores_with_intervals(ours)
    their_bss = lead_low = lead_high = np.nan
    if ours["theirs"].notna().all():
        lead = differences_with_intervals(ours, ours.assign(probability=ours["theirs"]))
        their_bss = scores["bss"] - lead["bss_difference"]
        lead_low, lead_high = lead["bss_difference_low"], lead["bss_difference_high"]
    return scores["bss"], their_bss, lead_low, lead_high, scores["interval_note"]
