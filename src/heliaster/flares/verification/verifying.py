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
    """Score each forecaster and each lead, beside climatology and persistence.

    Climatology always gives the scored cases' own rate and never alerts. Persistence says that the next
    window will be like the last. Each forecaster is also set against the first, on the cases that they share.

    Parameters
    ----------
    forecasts : tables, Scoreboard XML, SWPC's JSON, or folders of them. A mapping also names their forecasters.
    flare_class, horizon_h : score only this class and horizon, or say what a table without such columns forecasts.
    forecasters : score only these, and take the first as the reference. They may also be columns of probabilities.
    threshold : alert from this probability on. By default the table's own alerts count, or else 0.5.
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
    """Verify forecasts that are already read, as from `read_forecasts`."""
    # A region that is due to return will flare under a number that it does not have yet.
    rows = with_outcomes(rows, flares, scale)
    is_scored = rows["happened"].notna() & ~flagged(rows, "due_to_return")
    cases = rows[is_scored]
    if cases.empty:
        why = flares.why_unsettled(max(rows["flare_class"], key=least_flux), scale)
        raise InputError(f"{flares.name}: settles none of the forecasts. {why}")
    for name in rows["flare_class"].unique():
        if not flares.lists_class(name, scale):
            warn(f"{flares.name}: settles no forecast of {name} flares. {flares.why_unsettled(name, scale)}")
    reasons = _why_unscored(rows[~is_scored], flares, scale)
    for reason, count in reasons.items():
        log.info(f"Left out {count:,} of {len(rows):,} rows. {reason}")
    if flagged(cases, "simulated").any():
        warn(
            "These forecasts are of simulated data, so their scores say nothing of real skill.",
            SimulatedDataWarning,
        )
    if trained_on := cases["in_training_span"].sum():
        warn(
            f"{trained_on:,} of these {len(cases):,} forecasts lie in the span that their model was trained on, so "
            "the scores are too good. Score later times, or train a model with an earlier `until=`.",
            LeakageWarning,
        )
    cases = cases.reset_index(drop=True)
    return Verification(score_table(cases), cases, reasons)


def _why_unscored(rows: pd.DataFrame, flares: FlareList, scale: str) -> dict[str, int]:
    """Count the rows that could not be scored by the first reason that applies to each, commonest first."""
    spans = flares.coverage.spans()
    first, last = pd.Timestamp(spans[0, 0]), pd.Timestamp(spans[-1, 1])
    window_end = rows["issue_time"] + pd.to_timedelta(rows["horizon_h"], unit="h")
    listed_classes = [name for name in rows["flare_class"].unique() if flares.lists_class(name, scale)]
    is_unnumbered = (rows["scope"] == REGIONS) & (rows["noaa_ars"] == "")
    conditions = {
        f"The window ends after the flare list does, at {iso(last)}.": window_end > last,
        f"The window begins before the flare list does, at {iso(first)}.": rows["issue_time"] < first,
        "The region was due to return, and would flare under a new NOAA number.": flagged(
            rows, "due_to_return"
        ),
        "The HARP had no NOAA number, so no flare can be assigned to it.": is_unnumbered,
        "The flare list holds only flares that are stronger than the class.": ~rows["flare_class"].isin(
            listed_classes
        ),
    }
    otherwise = "The flare list has a gap in the window, or lacks the class or the region numbers there."
    reasons = np.select(list(conditions.values()), list(conditions), otherwise)
    return pd.Series(reasons).value_counts().to_dict()


def with_outcomes(rows: pd.DataFrame, flares: FlareList, scale: str = MODERN) -> pd.DataFrame:
    """Add `scope`, `happened` and `happened_before` (1, 0 or NaN) and the `group` of intervals to forecasts."""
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
    """Number the forecasts that share their luck: those of one region, or of the disk in one rotation."""
    rows = rows.reindex(columns=["issue_time", "series", "harpnum", "noaa_ars"])
    # Without a HARP number, only the NOAA numbers tie rows together.
    harps = rows["harpnum"].fillna(pd.Series(-1 - pd.factorize(rows["noaa_ars"])[0], rows.index))
    rotations = (rows["issue_time"] - rows["issue_time"].min()) // _ROTATION
    return np.where(is_full_disk(rows), rotations, region_groups(rows.assign(harpnum=harps)))
