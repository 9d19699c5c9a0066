"""Score forecasts against the flares that followed."""

import logging
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from heliaster.core.plotting import Panels
from heliaster.errors import InputError, SimulatedDataWarning, warn
from heliaster.flares.data.events import EventSources, FlareList, read_events
from heliaster.flares.data.events.classes import MODERN, least_flux
from heliaster.flares.data.events.coverage import Covers
from heliaster.flares.data.forecasts import flagged, is_full_disk, read_forecasts
from heliaster.flares.features.labels import Target, disk_labels, region_labels
from heliaster.flares.features.splits import region_groups
from heliaster.flares.verification.intervals import scores_with_intervals
from heliaster.flares.verification.plots import plot_skill
from heliaster.tables import ColumnChoices, PerFile, TableSource, reading_choices

if TYPE_CHECKING:
    from matplotlib.figure import Figure

log = logging.getLogger(__name__)

REGIONS, FULL_DISK = "regions", "full disk"
KIND = ["scope", "flare_class", "horizon_h"]
_ROTATION = pd.Timedelta(days=27)


@dataclass(frozen=True)
class Verification:
    """How forecasts did.

    Attributes
    ----------
    scores : one row for each `scope` ("regions" or "full disk"), `flare_class`, `horizon_h` and `forecaster`
        ("forecast", "climatology" or "persistence"), with the number of `cases`, the confusion matrix, the
        scores of `heliaster.flares.verification.metrics` and their 95% intervals in `*_low` and `*_high`.
    cases : the forecasts that could be scored, with what `happened`.
    unscored : how many rows had no NOAA number yet, or a window that the flare list does not cover.
    """

    scores: pd.DataFrame
    cases: pd.DataFrame
    unscored: int

    def __repr__(self) -> str:
        return f"<Verification: {len(self.cases):,} forecasts scored, {self.unscored:,} left out>"

    def plot(self, scope: str | None = None, horizon_h: int | None = None, ax: Panels = None) -> "Figure":
        """Draw ROC and reliability diagrams, by default of the first scope and horizon."""
        cases = self.cases[self.cases["scope"] == (scope or self.scores["scope"].iloc[0])]
        return plot_skill(cases[cases["horizon_h"] == (horizon_h or cases["horizon_h"].min())], ax=ax)


def verify(
    forecasts: TableSource,
    events: EventSources,
    *,
    flare_class: str | None = None,
    horizon_h: int | None = None,
    threshold: float | None = None,
    scale: str = MODERN,
    covers: Covers = None,
    columns: ColumnChoices = None,
    timezone: PerFile = None,
    time_format: PerFile = None,
) -> Verification:
    """Score a forecast table beside climatology and persistence.

    Climatology always gives the scored cases' own rate and never alerts. Persistence says that the next
    window will be like the last. Intervals resample whole regions, or solar rotations for the full disk.

    Parameters
    ----------
    flare_class, horizon_h, threshold : as for `read_forecasts`.
    scale : judge by classes on today's scale ("modern") or as "listed".
    covers : what the flare list covers, as for `read_events`. Forecasts that it does not cover are left out.
    columns : a table's own column for a role, such as {"noaa_ars": "AR"}.
    timezone, time_format : the zone and the spelling of a table's times, such as "Asia/Tokyo" and "%d/%m/%Y %H:%M".

    Examples
    --------
    >>> from heliaster import flares
    >>> sharp, events = "demo/flares/simulated_sharp.csv", "demo/flares/simulated_flares.csv"
    >>> table = flares.forecast(sharp, events, start="2031-01-10", end="2031-02-10")
    >>> verify(table, events, flare_class="M", horizon_h=24).scores["forecaster"].head(3).tolist()
    ['forecast', 'climatology', 'persistence']
    """
    with reading_choices(columns, timezone, time_format) as choices:
        rows = read_forecasts(
            forecasts, flare_class=flare_class, horizon_h=horizon_h, threshold=threshold, choices=choices
        )
        flares = read_events(events, covers=covers, columns=choices)
    # A region that is due to return will flare under a number that it does not have yet.
    cases = with_outcomes(rows, flares, scale).dropna(subset="happened")
    cases = cases[~flagged(cases, "due_to_return")]
    if cases.empty:
        why = flares.why_unsettled(max(rows["flare_class"], key=least_flux), scale)
        raise InputError(f"{flares.name}: settles none of the forecasts. {why}")
    for name in rows["flare_class"].unique():
        if not flares.lists_class(name, scale):
            warn(f"{flares.name}: settles no forecast of {name} flares. {flares.why_unsettled(name, scale)}")
    if unscored := len(rows) - len(cases):
        log.info(
            f"Left out {unscored:,} of {len(rows):,} rows: no NOAA number yet, or not covered by the flare list."
        )
    if flagged(cases, "simulated").any():
        warn(
            "These forecasts are of simulated data, so their scores say nothing of real skill.",
            SimulatedDataWarning,
        )
    scores = [
        dict(zip(KIND, kind, strict=True)) | result
        for kind, part in cases.groupby(KIND)
        for result in _score_kind(part)
    ]
    table = pd.DataFrame(scores)
    table = table.sort_values("flare_class", key=_by_flux, kind="stable")
    table = table.sort_values("scope", ascending=False, kind="stable", ignore_index=True)
    return Verification(table, cases.reset_index(drop=True), unscored)


def with_outcomes(rows: pd.DataFrame, flares: FlareList, scale: str = MODERN) -> pd.DataFrame:
    """Add `scope`, `happened` and `happened_before` (1, 0 or NaN) and the resampling `group` to forecasts."""
    whole_disk = is_full_disk(rows)
    rows = rows.assign(
        scope=np.where(whole_disk, FULL_DISK, REGIONS), happened=np.nan, happened_before=np.nan
    )
    for (scope, flare_class, hours), part in rows.groupby(KIND):
        targets = [Target(flare_class, hours)]
        for column, shift in (("happened", 0), ("happened_before", hours)):
            shifted = part.assign(issue_time=part["issue_time"] - pd.Timedelta(hours=shift))
            if scope == REGIONS:
                labels = region_labels(shifted, flares, targets, scale)
            else:
                labels = disk_labels(shifted["issue_time"].to_numpy(), flares, targets, scale)
            rows.loc[part.index, column] = labels[:, 0]
    return rows.assign(group=resampling_groups(rows))


def resampling_groups(rows: pd.DataFrame) -> np.ndarray:
    """Number the forecasts that are resampled together: those of one region, or of the disk in one rotation."""
    rows = rows.reindex(columns=["issue_time", "series", "harpnum", "noaa_ars"])
    # Without a HARP number, only the NOAA numbers tie rows together.
    harps = rows["harpnum"].fillna(pd.Series(-1 - pd.factorize(rows["noaa_ars"])[0], rows.index))
    rotations = (rows["issue_time"] - rows["issue_time"].min()) // _ROTATION
    return np.where(is_full_disk(rows), rotations, region_groups(rows.assign(harpnum=harps)))


def _by_flux(classes: pd.Series) -> pd.Series:
    return classes.map(least_flux)


def _score_kind(cases: pd.DataFrame) -> list[dict[str, object]]:
    before = cases["happened_before"].fillna(0)
    forecasters = {
        "forecast": cases,
        "climatology": cases.assign(probability=cases["happened"].mean(), alert=0),
        "persistence": cases.assign(probability=before, alert=before),
    }
    return [{"forecaster": name} | scores_with_intervals(rows) for name, rows in forecasters.items()]
