"""SWPC's region summaries, and forecasts that are made from them without SHARP records."""

import pandas as pd

from heliaster.core.files import PathLike
from heliaster.errors import InputError
from heliaster.flares.data.events import FlareList
from heliaster.flares.data.forecasts import read_swpc_forecasts
from heliaster.flares.data.summaries import read_summaries
from heliaster.flares.features.observed import Observed
from heliaster.flares.forecasting.model import FlareModel, load_model
from heliaster.flares.forecasting.rows import forecast_rows, usable_inputs
from heliaster.flares.forecasting.table import Request
from heliaster.flares.training import train
from heliaster.tables import iso

__all__ = [
    "forecast_summaries",
    "load_summary_model",
    "read_summaries",
    "read_swpc_forecasts",
    "train_on_summaries",
]


def train_on_summaries(summaries: pd.DataFrame, flares: FlareList) -> FlareModel:
    """Do `flares.train(events=flares, summaries=summaries)`.

    >>> from heliaster.flares import read_events
    >>> summaries = read_summaries("demo/flares/simulated_summaries.csv")
    >>> train_on_summaries(summaries, read_events("demo/flares/simulated_flares.csv")).takes
    ('summaries', 'flares')
    """
    return train(events=flares, summaries=summaries)


def load_summary_model(path: PathLike | None = None) -> FlareModel:
    """Do `flares.load_model(path)`.

    >>> "summaries" in load_summary_model().takes
    True
    """
    return load_model(path)


def forecast_summaries(
    summaries: pd.DataFrame,
    flares: FlareList | None,
    times: pd.DatetimeIndex,
    model: FlareModel | None = None,
) -> pd.DataFrame:
    """Return the table of `flares.forecast` at those of `times` that have a summary in force.

    >>> summaries = read_summaries("demo/flares/simulated_summaries.csv")
    >>> forecast_summaries(summaries, None, pd.DatetimeIndex(["2031-02-20T06:00"]))["series"].unique().tolist()
    ['summaries']
    """
    model = load_model(model)
    table = forecast_rows(
        usable_inputs(Observed(None, summaries, flares), model), times.sort_values(), model, Request()
    )
    if table.empty or not (table["series"] == "summaries").any():
        raise InputError(f"No summary in force at {iso(times[0])}. Choose another time.")
    return table[table["series"] == "summaries"].reset_index(drop=True)
