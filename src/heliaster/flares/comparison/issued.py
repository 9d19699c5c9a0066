"""The default forecaster against forecasts that others really issued."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from heliaster.errors import InputError
from heliaster.flares.comparison.result import Comparison
from heliaster.flares.data.events import EventSources, FlareList, read_events
from heliaster.flares.data.events.classes import MODERN
from heliaster.flares.data.forecasts import flagged, read_forecasts
from heliaster.flares.data.sources import Sources
from heliaster.flares.inputs import read_sharp
from heliaster.flares.model import FlareModel
from heliaster.flares.model.rows import forecast_samples
from heliaster.flares.samples import STALE_AFTER, samples_at, with_keywords
from heliaster.flares.samples.labels import Target
from heliaster.flares.training import train
from heliaster.flares.verification.verifying import with_outcomes
from heliaster.tables import TableSource

OURS = "heliaster"
HEAD_START = pd.Timedelta(hours=3)
"""Ours is made this long before a window opens. NOAA issues two hours ahead, and records take time to arrive."""

_TARGET = Target("M", 24)


def compare_issued(
    issued: Mapping[str, TableSource], sharp: Sources, events: EventSources, *, scale: str = MODERN
) -> dict[str, Comparison]:
    """Compare each table of 24-hour M forecasts with the default forecaster, trained anew before each year.

    A row is one NOAA region or, without one, the full disk; its `issue_time` is when its window opens. Both are
    judged by that region's flares, on the rows for which there is a fresh record. Ours is the probability of the
    region's whole HARP: the cases' `shared_harp` marks where that holds other regions too. Both alert at our
    threshold. Each table is the reference of its comparison, so a positive difference in skill favours ours.
    """
    records, flares = read_sharp(sharp), read_events(events)
    tables = {name: read_forecasts(table, **_TARGET._asdict()) for name, table in issued.items()}
    made = pd.DatetimeIndex(pd.concat(tables.values())["issue_time"]).unique().sort_values() - HEAD_START
    years = (made + HEAD_START).year
    yearly = [made[years == year] for year in years.unique()]
    ours = pd.concat(
        _our_forecasts(train(records, flares, until=times[0], scale=scale), records, flares, times)
        for times in yearly
    )
    return {name: _paired(name, table, ours, flares, scale) for name, table in tables.items()}


def _our_forecasts(
    model: FlareModel, records: pd.DataFrame, flares: FlareList, times: pd.DatetimeIndex
) -> pd.DataFrame:
    """Return one row for each window and NOAA region, or "" for the full disk."""
    samples = samples_at(with_keywords(records, model.method.keywords), times, flares)
    if not len(samples):
        raise InputError(
            f"No SHARP record covers the forecasts of {times[-1].year}. Add records, or leave those out."
        )
    rows = forecast_samples(samples, model)
    fresh = rows["issue_time"] - rows["record_time"] <= STALE_AFTER
    disk, column = rows["harpnum"].isna(), model.method.targets.index(_TARGET)
    wanted = (rows["flare_class"] == _TARGET.flare_class) & (rows["horizon_h"] == _TARGET.horizon_h)
    rows = pd.DataFrame(
        {
            "issue_time": rows["issue_time"] + HEAD_START,
            "noaa_ars": rows["noaa_ars"].str.split(","),
            "ours": rows["probability"],
            "threshold": np.where(
                disk,
                model.disk.thresholds[column] if model.disk else np.nan,
                model.method.thresholds_[column],
            ),
            "shared_harp": rows["noaa_ars"].str.contains(","),
            "simulated": flagged(rows, "simulated"),
        }
    )[wanted & fresh & (disk | (rows["noaa_ars"] != ""))].explode("noaa_ars")
    # A region may lie in two HARPs.
    return rows.sort_values("ours").drop_duplicates(["issue_time", "noaa_ars"], keep="last")


def _paired(name: str, theirs: pd.DataFrame, ours: pd.DataFrame, flares: FlareList, scale: str) -> Comparison:
    both = (
        with_outcomes(theirs, flares, scale)
        .dropna(subset="happened")
        .merge(ours, on=["issue_time", "noaa_ars"])
    )
    if both.empty or both["scope"].nunique() > 1:
        raise InputError(
            f"{name}: give forecasts of either regions or the full disk, which the inputs cover."
        )
    cases = pd.concat(
        [both.assign(method=name), both.assign(method=OURS, probability=both["ours"])], ignore_index=True
    )
    cases = cases.assign(
        fold=cases["issue_time"].dt.year.astype("str"), alert=cases["probability"] >= cases["threshold"]
    )
    columns = [
        "method",
        "fold",
        "issue_time",
        "noaa_ars",
        "shared_harp",
        "group",
        "happened",
        "probability",
        "alert",
    ]
    return Comparison(cases[columns], f"M or stronger within 24 h, against {name}", both["simulated"].any())
