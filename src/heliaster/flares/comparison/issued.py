"""The default forecaster against forecasts that others really issued."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from heliaster.errors import InputError
from heliaster.flares.comparison.result import Comparison
from heliaster.flares.data.events import EventSources, FlareList
from heliaster.flares.data.events.classes import MODERN
from heliaster.flares.data.forecasts import flagged, is_full_disk, read_forecasts
from heliaster.flares.data.sources import Sources
from heliaster.flares.data.summaries import ISSUED_AFTER
from heliaster.flares.features.labels import Target
from heliaster.flares.forecasting.table import Request, forecast_table
from heliaster.flares.inputs import Inputs, read_inputs
from heliaster.flares.method import DEFAULT_METHOD, make_method
from heliaster.flares.training import fit_model
from heliaster.flares.verification.verifying import with_outcomes
from heliaster.tables import TableSource

OURS = "heliaster"
HEAD_START = pd.Timedelta(hours=3)
"""Ours is made this long before a window opens. NOAA issues two hours ahead, and records take time to arrive."""

_TARGET = Target("M", 24)


def compare_issued(
    issued: Mapping[str, TableSource],
    sharp: Sources | None,
    events: EventSources,
    *,
    summaries: Sources | None = None,
    same_day_summaries: bool = False,
    scale: str = MODERN,
) -> dict[str, Comparison]:
    """Compare each table of 24-hour M forecasts with the default forecaster, trained anew before each year.

    A row is one NOAA region or, without one, the full disk; its `issue_time` is when its window opens. Both are
    judged by that region's flares, and alert at our threshold. A region that our inputs do not know yet gets the
    median of the others, and the cases mark it `unknown`. Each table is the reference of its comparison, so a
    positive difference in skill favours ours.

    SWPC forecasts at 22:00 from that day's sunspot reports, which it publishes as the summary of 00:30.
    `same_day_summaries` gives us that summary too, though records and flares still end before the forecast.
    """
    observed = read_inputs(sharp, events, summaries, scale=scale)
    assert observed.flares is not None
    tables = {name: read_forecasts(table, **_TARGET._asdict()) for name, table in issued.items()}
    made = pd.DatetimeIndex(pd.concat(tables.values())["issue_time"]).unique().sort_values() - HEAD_START
    years = (made + HEAD_START).year
    ours = pd.concat(
        _our_forecasts(observed, made[years == year], same_day_summaries) for year in years.unique()
    )
    return {name: _paired(name, table, ours, observed.flares, scale) for name, table in tables.items()}


def _our_forecasts(observed: Inputs, times: pd.DatetimeIndex, same_day: bool) -> pd.DataFrame:
    """Return one row for each window and NOAA region, or "" for the full disk."""
    model = fit_model(make_method(DEFAULT_METHOD), observed, "region", times[0])
    if same_day and (summaries := observed.summaries) is not None:
        observed = replace(
            observed, summaries=summaries.assign(valid=summaries["valid"] - HEAD_START - ISSUED_AFTER)
        )
    rows = forecast_table(model, model.usable(observed), times, Request((_TARGET,), drivers=False))
    disk = is_full_disk(rows)
    if (rows["series"] == "").all():
        raise InputError(
            f"No record or summary covers the forecasts of {times[-1].year}. Add some, or leave those out."
        )
    thresholds = (model.thresholds(scope, "hss", [_TARGET])[0] for scope in ("disk", "region"))
    columns = {
        "issue_time": rows["issue_time"] + HEAD_START,
        "noaa_ars": rows["noaa_ars"],
        "ours": rows["probability"],
        "threshold": np.where(disk, *thresholds),
        "simulated": flagged(rows, "simulated"),
    }
    return pd.DataFrame(columns)[disk | ((rows["noaa_ars"] != "") & rows["due_time"].isna())]


def _paired(name: str, theirs: pd.DataFrame, ours: pd.DataFrame, flares: FlareList, scale: str) -> Comparison:
    both = with_outcomes(theirs, flares, scale).dropna(subset="happened")
    both = both.merge(ours, how="left", on=["issue_time", "noaa_ars"])
    typical = ours[ours["noaa_ars"] != ""].groupby("issue_time")[["ours", "threshold"]].median()
    typical = typical.reindex(both["issue_time"]).set_axis(both.index)
    both = both.assign(unknown=both["ours"].isna()).fillna(typical).dropna(subset="ours")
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
        "unknown",
        "group",
        "happened",
        "probability",
        "alert",
    ]
    return Comparison(cases[columns], f"M or stronger within 24 h, against {name}", ours["simulated"].any())
