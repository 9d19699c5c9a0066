"""Score forecasts against the flares that followed."""

import logging
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from heliaster.errors import InputError, LeakageWarning, SimulatedDataWarning, warn
from heliaster.flares.data.events import EventSources, FlareList, read_events
from heliaster.flares.data.events.classes import MODERN, least_flux
from heliaster.flares.data.events.coverage import Covers
from heliaster.flares.data.forecasts import flagged, is_full_disk, read_forecasts
from heliaster.flares.data.sources import Sources
from heliaster.flares.features.labels import Target, disk_labels, region_labels
from heliaster.flares.features.splits import region_groups
from heliaster.flares.verification.result import KIND, Verification, score_table
from heliaster.tables import ColumnChoices, PerFile, iso, reading_choices

log = logging.getLogger(__name__)

REGIONS, FULL_DISK = "regions", "full disk"
_ROTATION = pd.Timedelta(days=27)


def verify(
    forecasts: Sources | Mapping[str, Sources],
    events: EventSources,
    *,
    flare_class: str | None = None,
    horizon_h: int | None = None,
    forecasters: Sequence[str] = (),
    threshold: float | None = None,
    scale: str = MODERN,
    covers: Covers = None,
    columns: ColumnChoices = None,
    timezone: PerFile = None,
    time_format: PerFile = None,
) -> Verification:
    """Score flare forecasts from any source against the flares that followed.

    Each forecaster is scored separately for each flare class, horizon and lead. Two baselines are scored too.
    Climatology always forecasts the flare rate of the scored cases, and never alerts. Persistence forecasts a
    flare if the previous window had one. Each forecaster is also compared with the first forecaster, on the
    cases that both forecast.

    Parameters
    ----------
    forecasts
        Tables of forecasts, Flare Scoreboard XML files, SWPC's JSON files, or folders of such files. A
        mapping from names to sources also gives the forecasters their names.
    events
        The list of flares that happened. See `read_events`.
    flare_class, horizon_h
        Score only this flare class, such as "M", and this horizon in hours. For a table that has no such
        columns, these arguments state what the table forecasts.
    forecasters
        Score only the forecasters with these names, and take the first as the reference. A name may also be
        that of a column of probabilities.
    threshold
        Count a probability of this value or more as an alert. By default the table's own alerts are used, or
        a threshold of 0.5 if the table has none.
    scale
        "modern" judges every flare by its class on today's GOES scale. "listed" uses the class that was
        published at the time.
    covers
        The period that the flare list covers. See `read_events`. Forecasts outside that period are not
        scored.
    columns
        The names of your tables' columns, where they are not recognised, such as ``{"noaa_ars": "AR"}``.
    timezone, time_format
        The time zone and the format of your tables' times, such as "Asia/Tokyo" and "%d/%m/%Y %H:%M".

    Returns
    -------
    Verification
        The scores with their 95% confidence intervals, and the forecasts that were scored.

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
            forecasts,
            flare_class=flare_class,
            horizon_h=horizon_h,
            forecasters=forecasters,
            threshold=threshold,
            choices=choices,
        )
        flares = read_events(events, covers=covers, columns=choices)
    return score_forecasts(rows, flares, scale)


def score_forecasts(rows: pd.DataFrame, flares: FlareList, scale: str = MODERN) -> Verification:
    """Score a table of forecasts from `read_forecasts` against a flare list. This is `verify` after reading."""
    rows = with_outcomes(rows, flares, scale)
    # A region that is due to return gets a new NOAA number, so its flares cannot be found under the old number.
    is_scored = rows["happened"].notna() & ~flagged(rows, "due_to_return")
    cases = rows[is_scored]
    if cases.empty:
        why = flares.why_unsettled(max(rows["flare_class"], key=least_flux), scale)
        raise InputError(
            f"{flares.name}: no forecast can be scored, because this flare list does not show the outcome "
            f"of any of them. {why}"
        )
    for name in rows["flare_class"].unique():
        if not flares.lists_class(name, scale):
            why = flares.why_unsettled(name, scale)
            warn(
                f"{flares.name}: the forecasts of {name} flares cannot be scored with this flare list. {why}"
            )
    reasons = _why_unscored(rows[~is_scored], flares, scale)
    for reason, count in reasons.items():
        log.info(f"{count:,} of the {len(rows):,} forecasts were not scored. {reason}")
    if flagged(cases, "simulated").any():
        warn(
            "These forecasts were made from simulated data, so their scores say nothing about real skill.",
            SimulatedDataWarning,
        )
    if trained_on := cases["in_training_span"].sum():
        warn(
            f"{trained_on:,} of these {len(cases):,} forecasts lie in the period that their model was "
            "trained on, so the scores overstate its skill. Score later forecasts, or train a model with "
            "an earlier `until=`.",
            LeakageWarning,
        )
    cases = cases.reset_index(drop=True)
    return Verification(score_table(cases), cases, reasons)


def _why_unscored(rows: pd.DataFrame, flares: FlareList, scale: str) -> dict[str, int]:
    """Count the forecasts that could not be scored for each reason, with the commonest reason first.

    A forecast to which several reasons apply is counted once, under the first reason that applies.
    """
    spans = flares.coverage.spans()
    first, last = pd.Timestamp(spans[0, 0]), pd.Timestamp(spans[-1, 1])
    window_end = rows["issue_time"] + pd.to_timedelta(rows["horizon_h"], unit="h")
    listed_classes = [name for name in rows["flare_class"].unique() if flares.lists_class(name, scale)]
    is_unnumbered = (rows["scope"] == REGIONS) & (rows["noaa_ars"] == "")
    is_due = flagged(rows, "due_to_return")
    is_too_weak = ~rows["flare_class"].isin(listed_classes)
    begins_early = rows["issue_time"] < first
    conditions = {
        f"The forecast window ends after the end of the flare list, {iso(last)}.": window_end > last,
        f"The forecast window begins before the start of the flare list, {iso(first)}.": begins_early,
        "The region was due to return, so its flares would be listed under a new NOAA number.": is_due,
        "The HARP had no NOAA number, so no listed flare can be assigned to it.": is_unnumbered,
        "The flare list does not include flares as weak as the forecast class.": is_too_weak,
    }
    otherwise = (
        "During the forecast window, the flare list has a gap, omits flares of that class, or gives no "
        "region numbers."
    )
    reasons = np.select(list(conditions.values()), list(conditions), otherwise)
    return pd.Series(reasons).value_counts().to_dict()


def with_outcomes(rows: pd.DataFrame, flares: FlareList, scale: str = MODERN) -> pd.DataFrame:
    """Return the forecasts with their outcomes, in four added columns.

    `scope` is "regions" or "full disk". `happened` is 1 if a flare followed in the forecast window, 0 if none
    did, and NaN if the flare list does not show the outcome. `happened_before` is the same for the window
    just before the issue time, which persistence uses. `group` numbers the region or solar rotation for the
    confidence intervals.
    """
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
    return rows.assign(group=interval_groups(rows))


def interval_groups(rows: pd.DataFrame) -> np.ndarray:
    """Return a group number for each forecast, which the confidence intervals use to keep correlated cases together.

    The forecasts of one active region form a group. So do the full-disk forecasts of one solar rotation.
    """
    rows = rows.reindex(columns=["issue_time", "series", "harpnum", "noaa_ars"])
    # Rows with no HARP number get a negative stand-in, so that only their NOAA numbers tie them together.
    stand_ins = pd.Series(-1 - pd.factorize(rows["noaa_ars"])[0], rows.index)
    harps = rows["harpnum"].fillna(stand_ins)
    rotations = (rows["issue_time"] - rows["issue_time"].min()) // _ROTATION
    return np.where(is_full_disk(rows), rotations, region_groups(rows.assign(harpnum=harps)))
