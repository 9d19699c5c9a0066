"""Merge the reports of one flare, which two satellites or two lists may give a little differently."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from heliaster.errors import warn
from heliaster.tables import iso

_SAME_PEAK = pd.Timedelta(minutes=2)
_SAME_SIZE = 1.5
"""The largest ratio of two fluxes of one flare. Satellites and GOES scales differ by up to 1 / 0.7."""
_CONFLICTING_SIZE = 1.2
"""Two fluxes that differ by more than this ratio disagree."""


class _Report(NamedTuple):
    row: int
    source: int
    region: int
    flux: float
    start: int


def merge_reports(tables: Sequence[pd.DataFrame], names: Sequence[str]) -> pd.DataFrame:
    """Return one row a flare, sorted by start, with the place in `tables` of its `source`.

    The first table that reports a flare gives its values, and later ones fill in what that table leaves blank.
    Within a table, the strongest report counts.
    """
    reports = pd.concat(tables, keys=range(len(tables)), names=["source"]).reset_index("source")
    reports = reports.drop_duplicates(tables[0].columns)
    reports = reports.sort_values(["source", "flux"], ascending=[True, False], ignore_index=True)
    leading_rows = _leading_rows(reports)
    merged = reports.groupby(leading_rows).first()
    _warn_of_conflicts(reports, merged.loc[leading_rows].reset_index(drop=True), names)
    return merged.sort_values(["start", "peak"], kind="stable", ignore_index=True)


def _leading_rows(reports: pd.DataFrame) -> np.ndarray:
    """Return, for each report, the first row that reports the same flare."""
    peaks = reports["peak"].fillna(reports.groupby("start")["peak"].transform("min")).fillna(reports["start"])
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
    """Judge two reports that peak together."""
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
    """Tell the user where a later list was overruled. `kept` has the merged flare of each report."""
    other_region = (reports["noaa_ar"] != kept["noaa_ar"]).fillna(False)
    other_size = np.abs(np.log(reports["flux"] / kept["flux"])) > np.log(_CONFLICTING_SIZE)
    overruled = reports[(reports["source"] != kept["source"]) & (other_region | other_size)]
    if overruled.empty:
        return
    row = overruled["flux"].idxmax()
    loser, winner = reports.loc[row], kept.loc[row]
    warn(
        f"The flare lists disagree on {len(overruled):,} flares, and the list given first wins. For example, the "
        f"flare of {iso(winner['start'])} is {_described(winner)} in {names[winner['source']]}, but "
        f"{_described(loser)} in {names[loser['source']]}."
    )


def _described(flare: pd.Series) -> str:
    region = "" if pd.isna(flare["noaa_ar"]) else f" of region {flare['noaa_ar']}"
    return f"{flare['goes_class']}{region}"
