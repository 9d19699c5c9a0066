"""Merge duplicate reports of a flare, whose times and classes may differ between satellites or between lists."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from heliaster.core.wording import counted
from heliaster.errors import warn
from heliaster.tables import iso

_SAME_PEAK = pd.Timedelta(minutes=2)
_SAME_SIZE = 1.5
"""The largest ratio of two peak fluxes that can be of one flare. The GOES scales alone differ by 1 / 0.7."""
_CONFLICTING_SIZE = 1.2
"""Two lists disagree on a flare if their peak fluxes differ by more than this ratio."""


class _Report(NamedTuple):
    """One row of one flare list. `source` numbers the list, `region` is 0 for none, and `start` is in seconds."""

    row: int
    source: int
    region: int
    flux: float
    start: int


def merge_reports(tables: Sequence[pd.DataFrame], names: Sequence[str]) -> pd.DataFrame:
    """Merge several tables of flares into one table with a row for each flare, sorted by start time.

    The first table that reports a flare gives its values, and later tables fill in the blanks. Within one table,
    the strongest report counts. The added column `source` is the index of the table that gave the values.
    """
    reports = pd.concat(tables, keys=range(len(tables)), names=["source"]).reset_index("source")
    reports = reports.drop_duplicates(tables[0].columns)
    reports = reports.sort_values(["source", "flux"], ascending=[True, False], ignore_index=True)
    leading_rows = _leading_rows(reports)
    merged = reports.groupby(leading_rows).first()
    _warn_of_conflicts(reports, merged.loc[leading_rows].reset_index(drop=True), names)
    return merged.sort_values(["start", "peak"], kind="stable", ignore_index=True)


def _leading_rows(reports: pd.DataFrame) -> np.ndarray:
    """Return, for each row of `reports`, the number of the first row that reports the same flare."""
    peak_of_same_start = reports.groupby("start")["peak"].transform("min")
    peaks = reports["peak"].fillna(peak_of_same_start).fillna(reports["start"])
    # Only reports that peak at nearly the same time can be of one flare, so only those are compared.
    cluster = (peaks.sort_values().diff() > _SAME_PEAK).cumsum().sort_index()
    crowded = reports[cluster.duplicated(keep=False)]
    starts = crowded["start"].astype("datetime64[s]").astype("int64")
    columns = (crowded.index, crowded["source"], crowded["noaa_ar"].fillna(0), crowded["flux"], starts)
    candidates = map(_Report, *(column.tolist() for column in columns))
    leading_rows = np.arange(len(reports))
    flares_of_cluster: defaultdict[int, list[_Report]] = defaultdict(list)
    for report, number in zip(candidates, cluster[crowded.index].tolist(), strict=True):
        flares = flares_of_cluster[number]
        matches = [flare for flare in flares if _are_one_flare(flare, report)]
        if not matches:
            flares.append(report)
            continue
        flare = next((match for match in matches if match.region == report.region), matches[0])
        leading_rows[report.row] = flare.row
        flares[flares.index(flare)] = flare._replace(region=flare.region or report.region)
    return leading_rows


def _are_one_flare(first: _Report, second: _Report) -> bool:
    """Tell whether two reports that peak at nearly the same time describe the same flare."""
    both_assigned = first.region > 0 and second.region > 0
    if both_assigned and first.region == second.region:
        return True
    if both_assigned and first.source == second.source:
        return False
    if first.start == second.start and not both_assigned:
        return True
    # GOES sees the whole Sun at once, so one peak of one size is one flare, wherever each list puts it.
    weaker, stronger = sorted([first.flux, second.flux])
    return stronger < weaker * (_CONFLICTING_SIZE if both_assigned else _SAME_SIZE)


def _warn_of_conflicts(reports: pd.DataFrame, kept: pd.DataFrame, names: Sequence[str]) -> None:
    """Warn if two lists disagree on a flare's region or class. `kept` holds the merged flare for each report."""
    other_region = (reports["noaa_ar"] != kept["noaa_ar"]).fillna(False)
    other_size = np.abs(np.log(reports["flux"] / kept["flux"])) > np.log(_CONFLICTING_SIZE)
    overruled = reports[(reports["source"] != kept["source"]) & (other_region | other_size)]
    if overruled.empty:
        return
    row = overruled["flux"].idxmax()
    loser, winner = reports.loc[row], kept.loc[row]
    warn(
        f"The flare lists disagree on {counted(len(overruled), 'flare')}, and the values of the list given "
        f"first are used. For example, the flare of {iso(winner['start'])} is {_described(winner)} in "
        f"{names[winner['source']]}, but {_described(loser)} in {names[loser['source']]}."
    )


def _described(flare: pd.Series) -> str:
    """Return a flare's class and region as words for a message, such as "M1.0 of region 11991"."""
    region = "" if pd.isna(flare["noaa_ar"]) else f" of region {flare['noaa_ar']}"
    return f"{flare['goes_class']}{region}"
