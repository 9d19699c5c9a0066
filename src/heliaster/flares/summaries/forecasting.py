"""Train and run the forecaster that needs no SHARP records."""

from pathlib import Path

import pandas as pd

from heliaster.core.files import PathLike
from heliaster.errors import InputError
from heliaster.flares.data.events import FlareList
from heliaster.flares.model import FlareModel
from heliaster.flares.model.rows import forecast_samples
from heliaster.flares.summaries.regression import Regression
from heliaster.flares.summaries.samples import summary_samples
from heliaster.flares.training import fit_model
from heliaster.tables import iso

SHIPPED_MODEL = Path(__file__).with_name("shipped.model")

# Coprime with 24 hours, so that training sees summaries of every age.
_SAMPLE_EVERY = "11h"
_FLAGS = {"summaries_only": True, "short_history": False, "stale": False, "single_region": False}


def train_on_summaries(summaries: pd.DataFrame, flares: FlareList) -> FlareModel:
    """Train on `read_summaries`'s table, wherever `flares` gives the outcome."""
    times = pd.date_range(summaries["valid"].min(), summaries["valid"].max(), freq=_SAMPLE_EVERY)
    return fit_model(Regression(), summary_samples(summaries, times, flares))


def load_summary_model(path: PathLike = SHIPPED_MODEL) -> FlareModel:
    """Open a model that `train_on_summaries` made: by default, the shipped one.

    >>> load_summary_model().card["training"]["series"]
    ['summaries']
    """
    return FlareModel.load(path, Regression())


def forecast_summaries(
    summaries: pd.DataFrame,
    flares: FlareList | None,
    times: pd.DatetimeIndex,
    model: FlareModel | None = None,
) -> pd.DataFrame:
    """Forecast each region with spots, and the full disk, at those of `times` that have a current summary.

    Returns
    -------
    The table of `flares.forecast`, with `series` "summaries", no `harpnum`, and the flag `summaries_only`.
    """
    samples = summary_samples(summaries, times, flares)
    if not len(samples):
        raise InputError(
            f"No summary in force at {iso(times[0])} lists a region with spots. Choose another time."
        )
    table = forecast_samples(samples, model or load_summary_model(), flags=_FLAGS)
    return table.assign(harpnum=pd.array([None] * len(table), "Int64"))
