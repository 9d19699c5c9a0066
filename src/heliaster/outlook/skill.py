"""How the logged forecasts and SWPC's have done, once their windows have closed."""

import numpy as np
import pandas as pd

from heliaster.flares import FlareList
from heliaster.flares.live import Nowcast
from heliaster.flares.verification.intervals import differences_with_intervals, scores_with_intervals
from heliaster.flares.verification.verifying import FULL_DISK, REGIONS, interval_groups, with_outcomes
from heliaster.outlook.log import ForecastLog

COLUMNS = [
    "scope",
    "flare_class",
    "cases",
    "flared",
    "bss",
    "swpc_bss",
    "lead_low",
    "lead_high",
    "interval_note",
]

_CASE = ["issue_time", "noaa_ars", "flare_class"]
_DAY = pd.Timedelta(days=1)
_BIN_EDGES = (0.05, 0.2, 0.4, 0.6, 0.8)


def update_log(log: ForecastLog, current: Nowcast, pairs: pd.DataFrame) -> pd.DataFrame:
    """Log a run's forecasts and the outcomes that it can see. Return the closed days with what `happened`.

    A day keeps the first forecast that was logged beside SWPC's, so running again cannot improve it.
    """
    if current.table is not None:
        log.add("forecasts", current.table, current.model.identity)
    days = log.read("days")
    today = days[days["issue_time"] == current.at.normalize()]
    if len(pairs) and (today.empty or (today["swpc"].isna().all() and pairs["swpc"].notna().any())):
        log.add("days", pairs, current.model.identity)
    closed = days[days["issue_time"] + _DAY <= current.at]
    standing = closed["entry"] == closed.groupby("issue_time")["entry"].transform("max")
    outcomes = log.read("outcomes").drop_duplicates(_CASE, keep="last")[[*_CASE, "happened"]]
    cases = closed[standing].drop_duplicates(_CASE).merge(outcomes, how="left", on=_CASE)
    flares = current.inputs.flares
    if flares is not None and len(cases):
        # Flares that have no region yet would leave their regions looking quiet.
        _settle(log, cases, flares.until(min(current.at, current.inputs.late_since or current.at)))
    return cases.dropna(subset="happened")


def _settle(log: ForecastLog, cases: pd.DataFrame, flares: FlareList) -> None:
    """SWPC's list reaches back a month and is revised, so outcomes are logged, and again if they change."""
    seen = with_outcomes(cases.assign(horizon_h=24), flares)["happened"]
    changed = seen.notna() & (seen != cases["happened"])
    if changed.any():
        cases.loc[changed, "happened"] = seen[changed].astype("float64")
        log.add("outcomes", cases[changed])


def running_skill(cases: pd.DataFrame | None) -> pd.DataFrame:
    """Score `update_log`'s cases, on those that SWPC also forecast if there are any.

    Returns
    -------
    One row for each `scope` and `flare_class`: the number of `cases` and of those that `flared`, our Brier
    skill `bss` and `swpc_bss` against the cases' own rate, and the 95% interval of ours less SWPC's
    from `lead_low` to `lead_high`. Until enough regions or rotations have flared, `interval_note` says why
    there is no interval.
    """
    if cases is None or cases.empty:
        return pd.DataFrame(columns=COLUMNS)
    whole_disk = cases["noaa_ars"] == ""
    cases = cases.assign(
        scope=whole_disk.map({True: FULL_DISK, False: REGIONS}), group=interval_groups(cases)
    )
    rows = [(*kind, *_scores(part)) for kind, part in cases.groupby(["scope", "flare_class"])]
    return pd.DataFrame(rows, columns=COLUMNS)


def reliability(cases: pd.DataFrame | None) -> pd.DataFrame:
    """Bin `update_log`'s cases of all kinds by probability, on those that SWPC also forecast if there are any.

    Returns
    -------
    One row for each `forecaster` and bin: the number of `cases`, their mean `probability` and the share that
    `flared`.
    """
    if cases is None:
        return pd.DataFrame(columns=["forecaster", "cases", "probability", "flared"])
    paired = cases["swpc"].notna()
    both = cases[paired | ~paired.any()].rename(columns={"probability": "Ours", "swpc": "SWPC"})
    each = both.melt("happened", ["Ours", "SWPC"], "forecaster", "chance").dropna()
    bins = each.groupby(["forecaster", np.digitize(each["chance"], _BIN_EDGES)])
    shares = bins.agg(cases=("chance", "size"), probability=("chance", "mean"), flared=("happened", "mean"))
    return shares.reset_index("forecaster")


def _scores(cases: pd.DataFrame) -> tuple[object, ...]:
    paired = cases["swpc"].notna()
    ours = cases[paired | ~paired.any()].assign(alert=0)
    scores = scores_with_intervals(ours)
    swpc_bss = lead_low = lead_high = np.nan
    if paired.any():
        lead = differences_with_intervals(ours, ours.assign(probability=ours["swpc"]))
        swpc_bss = scores["bss"] - lead["bss_difference"]
        lead_low, lead_high = lead["bss_difference_low"], lead["bss_difference_high"]
    flared = int(ours["happened"].sum())
    return len(ours), flared, scores["bss"], swpc_bss, lead_low, lead_high, scores["interval_note"]
