"""The default forecaster beside forecasts that others really issued."""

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
from heliaster.flares.verification.verifying import with_outcomes
from heliaster.tables import TableSource

log = logging.getLogger(__name__)

OURS = "heliaster"
HEAD_START = pd.Timedelta(hours=3)
"""Ours is made this long before a window opens. NOAA issues two hours ahead, and records take time to arrive."""

_WINDOW = ["issue_time", "flare_class", "horizon_h"]
_CASE = [*_WINDOW, "noaa_ars"]


def with_default_forecasts(
    issued: pd.DataFrame, inputs: Inputs, same_day_summaries: bool = False, threshold: float | None = None
) -> pd.DataFrame:
    """Put the default forecaster first among issued forecasts, with a forecast of each of their cases.

    The default is trained anew before each year, and forecasts `HEAD_START` before each window opens. A region that
    the inputs do not know yet gets the median of the other regions, and the column `unknown` marks it.

    Parameters
    ----------
    issued : as from `read_forecasts`. Only each forecaster's shortest lead is kept, to match the default's.
    same_day_summaries : SWPC forecasts at 22:00 from that day's sunspot reports, which it publishes as the summary
        of 00:30. True gives the default that summary too, though records and flares still end before its forecast.
    threshold : the probability from which the default alerts, in place of its own threshold.
    """
    if OURS in set(issued["forecaster"]):
        raise InputError(f"One of the forecasters is called {OURS}, like the default. Give it another name.")
    shortest_lead = issued.groupby("forecaster")["lead"].transform(
        lambda leads: min(leads.unique(), key=lambda lead: (len(lead), lead))
    )
    if (later := issued["lead"] != shortest_lead).any():
        log.info(
            f"Left out {later.sum():,} rows that were issued further ahead than the default's forecasts."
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
    """Compare each table of issued forecasts with the default forecaster, trained anew before each year.

    A row is one NOAA region or, without one, the full disk, and its `issue_time` is when its window opens. Both
    forecasters alert at the default's threshold. Each table is the reference of its comparison, so a positive
    difference in skill favours the default. `with_default_forecasts` says how the default's forecasts are made.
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
    """Train on what came before the `cases`, and forecast every region and the full disk for their windows."""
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
            f"No record or summary covers the forecasts of {year}. Add some, or leave those out."
        )

    rows = rows[is_full_disk(rows) | ((rows["noaa_ars"] != "") & rows["due_time"].isna())]
    place = pd.MultiIndex.from_tuples(targets).get_indexer(
        pd.MultiIndex.from_frame(rows[list(Target._fields)])
    )
    of_disk, of_region = (model.thresholds(scope, None, targets)[place] for scope in ("disk", "region"))
    return rows[[*_CASE, "probability"]].assign(
        issue_time=rows["issue_time"] + HEAD_START,
        threshold=np.where(is_full_disk(rows), of_disk, of_region),
        simulated=flagged(rows, "simulated"),
    )


def _matched(cases: pd.DataFrame, ours: pd.DataFrame) -> pd.DataFrame:
    """Give each case the default's `probability` and `threshold`. Several regions in one case flare independently."""
    ours = ours.rename(columns={"noaa_ars": "region"})
    typical = ours[ours["region"] != ""].groupby(_WINDOW)[["probability", "threshold"]].median()
    members = (
        cases.assign(region=cases["noaa_ars"].str.split(",")).explode("region").astype({"region": "str"})
    )
    members = members.merge(ours, how="left", on=[*_WINDOW, "region"])
    members["unknown"] = members["probability"].isna()
    members = members.fillna(members[_WINDOW].join(typical, on=_WINDOW)).dropna(subset="probability")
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
    ours_beside = theirs[_CASE].merge(ours, on=_CASE)
    if ours_beside.empty or ours_beside["scope"].nunique() > 1:
        raise InputError(
            f"{name}: give forecasts of either regions or the full disk, which the inputs cover."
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
