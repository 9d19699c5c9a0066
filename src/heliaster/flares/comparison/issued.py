"""Comparisons of Heliaster's default method with forecasts that other forecasters issued in real time."""

import logging
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from heliaster.errors import InputError
from heliaster.flares.comparison.result import Comparison
from heliaster.flares.data.events import EventSources
from heliaster.flares.data.events.classes import MODERN
from heliaster.flares.data.forecasts import flagged, is_full_disk, read_forecasts
from heliaster.flares.data.sources import Sources
from heliaster.flares.data.summaries import ISSUED_AFTER
from heliaster.flares.features.labels import Target
from heliaster.flares.forecasting.layout import DECIMALS
from heliaster.flares.forecasting.table import Request, forecast_table
from heliaster.flares.inputs import Inputs, read_inputs
from heliaster.flares.method import DEFAULT_METHOD, make_method
from heliaster.flares.training import fit_model
from heliaster.flares.verification.result import lead_order
from heliaster.flares.verification.verifying import with_outcomes
from heliaster.tables import TableSource

log = logging.getLogger(__name__)

OURS = "heliaster"
HEAD_START = pd.Timedelta(hours=3)
"""Heliaster forecasts this long before a window opens. NOAA issues its forecasts two hours ahead, and SHARP
records take time to arrive."""

_WINDOW = ["issue_time", "flare_class", "horizon_h"]
_CASE = [*_WINDOW, "noaa_ars"]


def with_default_forecasts(
    issued: pd.DataFrame, inputs: Inputs, same_day_summaries: bool = False, threshold: float | None = None
) -> pd.DataFrame:
    """Return the issued forecasts, preceded by the default method's forecast of each of their cases.

    For each year, the default method is trained on the observations before that year's first forecast. It
    forecasts three hours before each window opens. A region that is not yet in the inputs gets the median
    probability of the other regions, and True in the column `unknown`.

    Parameters
    ----------
    issued
        Forecasts from `read_forecasts`. Only each forecaster's shortest lead is kept, to match Heliaster's
        lead.
    inputs
        The observations from which the default method is trained and forecasts.
    same_day_summaries
        SWPC forecasts at 22:00 UTC from that day's sunspot reports, which it publishes only at 00:30 as the
        next summary. True gives Heliaster that summary too. The records and flares still end at Heliaster's
        issue time.
    threshold
        The probability at which Heliaster's alerts begin. None takes the trained model's own thresholds.
    """
    if OURS in set(issued["forecaster"]):
        raise InputError(
            f"One of the issued forecasters is called {OURS}, which is the name kept for Heliaster's own "
            "forecasts. Give that forecaster another name."
        )
    shortest_lead = issued.groupby("forecaster")["lead"].transform(
        lambda leads: min(leads.unique(), key=lead_order)
    )
    if (later := issued["lead"] != shortest_lead).any():
        log.info(
            f"{later.sum():,} forecasts with longer leads were not scored. Heliaster forecasts only three "
            "hours ahead of each window, so it is compared with each forecaster's shortest lead."
        )
    issued = issued[~later].assign(lead="")

    cases = issued[is_full_disk(issued) | (issued["noaa_ars"] != "")].drop_duplicates(_CASE)[_CASE]
    ours = pd.concat(
        _matched(of_year, _default_forecasts(of_year, inputs, same_day_summaries))
        for _, of_year in cases.groupby(cases["issue_time"].dt.year)
    )
    alert = ours["probability"] >= (ours["threshold"] if threshold is None else threshold)
    ours = ours.assign(
        forecaster=OURS, lead="", series="", alert=alert.astype("int64"), in_training_span=False
    )
    return pd.concat([ours, issued], ignore_index=True)


def compare_issued(
    issued: Mapping[str, TableSource],
    sharp: Sources | None,
    events: EventSources,
    *,
    summaries: Sources | None = None,
    flare_class: str = "M",
    horizon_h: int = 24,
    same_day_summaries: bool = False,
    scale: str = MODERN,
) -> dict[str, Comparison]:
    """Compare forecasts that others issued in real time with Heliaster's default method, on the same cases.

    For each year, the default method is trained on the observations before that year's first forecast. It
    forecasts three hours before each window opens. A region that is not yet in the inputs gets the median
    probability of the other regions. Both forecasters alert at Heliaster's threshold.

    Parameters
    ----------
    issued
        A table of forecasts for each forecaster's name. A row forecasts one NOAA region, or the full disk if
        it names no region. Its `issue_time` is the start of its forecast window.
    sharp, events, summaries
        The SHARP records, the flare list and SWPC's region summaries, as for `train`.
    flare_class, horizon_h
        The flare class and the horizon in hours that the tables forecast.
    same_day_summaries
        SWPC forecasts at 22:00 UTC from that day's sunspot reports, which it publishes only at 00:30 as the
        next summary. True gives Heliaster that summary too.
    scale
        "modern" judges every flare by its class on today's GOES scale. "listed" uses the class that was
        published at the time.

    Returns
    -------
    dict
        A `Comparison` for each forecaster's name. The issued forecasts are the reference, so a positive
        difference in skill favours Heliaster.
    """
    inputs = read_inputs(sharp, events, summaries, scale=scale)
    assert inputs.flares is not None
    tables = [
        read_forecasts(table, flare_class=flare_class, horizon_h=horizon_h).assign(forecaster=name)
        for name, table in issued.items()
    ]
    rows = with_default_forecasts(pd.concat(tables, ignore_index=True), inputs, same_day_summaries)
    rows = with_outcomes(rows, inputs.flares, scale).dropna(subset="happened")
    ours = rows[rows["forecaster"] == OURS]
    return {name: _paired(name, rows[rows["forecaster"] == name], ours) for name in issued}


def _default_forecasts(cases: pd.DataFrame, inputs: Inputs, same_day_summaries: bool) -> pd.DataFrame:
    """Train the default method on the time before the `cases`, and forecast every region and the full disk for them.

    The result has each forecast's `probability` and alert `threshold`. Its `issue_time` is the start of the
    window.
    """
    times = pd.DatetimeIndex(cases["issue_time"].unique()).sort_values() - HEAD_START
    targets = tuple(Target(*target) for target in cases[list(Target._fields)].drop_duplicates().to_numpy())
    model = fit_model(make_method(DEFAULT_METHOD), inputs, "region", times[0])
    if same_day_summaries and inputs.summaries is not None:
        earlier = inputs.summaries["valid"] - HEAD_START - ISSUED_AFTER
        inputs = replace(inputs, summaries=inputs.summaries.assign(valid=earlier))
    rows = forecast_table(model, model.usable(inputs), times, Request(targets, drivers=False))
    if (rows["series"] == "").all():
        year = cases["issue_time"].iloc[0].year
        raise InputError(
            f"No SHARP record or region summary covers the forecasts of {year}, so Heliaster cannot "
            f"forecast the same cases. Add observations of {year}, or remove that year's forecasts."
        )

    rows = rows[is_full_disk(rows) | ((rows["noaa_ars"] != "") & rows["due_time"].isna())]
    target_of_row = pd.MultiIndex.from_frame(rows[list(Target._fields)])
    target_index = pd.MultiIndex.from_tuples(targets).get_indexer(target_of_row)
    of_disk = model.thresholds("disk", None, targets)[target_index]
    of_region = model.thresholds("region", None, targets)[target_index]
    return rows[[*_CASE, "probability"]].assign(
        issue_time=rows["issue_time"] + HEAD_START,
        threshold=np.where(is_full_disk(rows), of_disk, of_region),
        simulated=flagged(rows, "simulated"),
    )


def _matched(cases: pd.DataFrame, ours: pd.DataFrame) -> pd.DataFrame:
    """Return Heliaster's `probability` and alert `threshold` for each case of the issued forecasts.

    A case that names several regions gets 1 - prod(1 - p), as if the regions flared independently.
    """
    ours = ours.rename(columns={"noaa_ars": "region"})
    typical = ours[ours["region"] != ""].groupby(_WINDOW)[["probability", "threshold"]].median()
    members = cases.assign(region=cases["noaa_ars"].str.split(","))
    members = members.explode("region").astype({"region": "str"})
    members = members.merge(ours, how="left", on=[*_WINDOW, "region"])
    members["unknown"] = members["probability"].isna()
    medians = members[_WINDOW].join(typical, on=_WINDOW)
    members = members.fillna(medians).dropna(subset="probability")
    members["quiet"] = 1 - members["probability"]
    matched = members.groupby(_CASE, as_index=False).agg(
        quiet=("quiet", "prod"), threshold=("threshold", "first"), unknown=("unknown", "all")
    )
    probability = (1 - matched.pop("quiet")).round(DECIMALS)
    return matched.assign(
        probability=probability,
        flags="simulated" if ours["simulated"].any() else "",
    )


def _paired(name: str, theirs: pd.DataFrame, ours: pd.DataFrame) -> Comparison:
    """Return the comparison of one forecaster with Heliaster, on the cases that both forecast."""
    ours_beside = theirs[_CASE].merge(ours, on=_CASE)
    if ours_beside.empty:
        raise InputError(
            f"{name}: none of these forecasts can be compared. Give observations and a flare list that "
            "cover their dates."
        )
    if ours_beside["scope"].nunique() > 1:
        raise InputError(
            f"{name}: the table mixes forecasts of regions with forecasts of the full disk. Give the two "
            "kinds as separate tables."
        )
    their_probability = theirs.merge(ours[_CASE], on=_CASE)["probability"]
    both = [ours_beside.assign(method=name, probability=their_probability), ours_beside.assign(method=OURS)]
    cases = pd.concat(both, ignore_index=True)
    cases["fold"] = cases["issue_time"].dt.year.astype("str")
    cases["alert"] = (cases["probability"] >= cases["threshold"]).astype("int64")
    cases["unknown"] = cases["unknown"].astype(bool)
    target = cases.iloc[0]
    return Comparison(
        cases[["method", "fold", *_CASE, "unknown", "group", "happened", "probability", "alert"]],
        f"{target['flare_class']} or stronger within {target['horizon_h']} h, against {name}",
        bool(flagged(ours, "simulated").any()),
    )
