"""Print the default flare forecaster's walk-forward skill and reliability, for each mix of inputs.

python scripts/score_flare_years.py $HELIASTER_DATA/flares
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from heliaster.flares.features.labels import Target, region_labels
from heliaster.flares.forecasting.table import Request, forecast_table
from heliaster.flares.inputs import INPUTS, Inputs, read_inputs
from heliaster.flares.methods.rate.method import Rate
from heliaster.flares.training import fit_model

SPANS = [(2013, 2015), (2023, 2023), (2024, 2024)]
TARGETS = (Target("C", 24), Target("M", 12), Target("M", 24), Target("M", 48), Target("M5", 24))
MIXES = [
    INPUTS,
    ("summaries", "flares"),
    ("sharp", "flares"),
    ("sharp", "summaries"),
    ("summaries",),
    ("sharp",),
]
BANDS = [-90, -60, -30, 30, 60, 100]


def read_archive(data: Path) -> Inputs:
    sharp, events = (
        sorted(data.glob(name)) for name in ("sharp/*_96min_*.parquet", "events/swpc_flares_*.csv")
    )
    return read_inputs(sharp, events, data / "regions" / "srs_regions_1996_2026.csv")


def walk_forward(observed: Inputs, first: int, last: int, method: Rate) -> pd.DataFrame:
    """Train until mid-December, and return the numbered regions in view for those years, with what `happened`."""
    assert observed.flares is not None
    model = fit_model(method, observed, "region", f"{first - 1}-12-15")
    times = pd.date_range(f"{first}-01-01T01:00", f"{last}-12-30", freq="11h")
    cases = []
    for mix in MIXES:
        table = forecast_table(model, observed.only(mix), times, Request(TARGETS, drivers=False))
        table = table[(table["noaa_ars"] != "") & table["due_time"].isna()]
        happened = region_labels(table[:: len(TARGETS)], observed.flares, TARGETS).ravel()
        cases.append(table.assign(mix=" + ".join(mix), happened=happened, years=f"{first}-{last}"))
    return pd.concat(cases).dropna(subset="happened")


def skill(cases: pd.DataFrame) -> float:
    return float(1 - ((cases["probability"] - cases["happened"]) ** 2).mean() / cases["happened"].var(ddof=0))


def bias(cases: pd.DataFrame) -> float:
    """Return the flares that were forecast over those that came."""
    return float(cases["probability"].sum() / cases["happened"].sum())


def main(data: Path) -> None:
    observed = read_archive(data)
    cases = pd.concat(walk_forward(observed, *span, Rate()) for span in SPANS)
    full = cases[cases["mix"] == " + ".join(INPUTS)]
    band = pd.cut(full["longitude"], BANDS).array
    for rows, by, measure in (
        (cases, "mix", skill),
        (cases, "mix", bias),
        (full, "years", skill),
        (full, band, bias),
    ):
        table = rows.groupby([by, "flare_class", "horizon_h"]).apply(measure).unstack([1, 2])
        print(measure.__name__, table.round(2).to_string(), sep="\n", end="\n\n")
    m24 = full.query("flare_class == 'M' and horizon_h == 24")
    levels = np.digitize(m24["probability"], [0.02, 0.1, 0.2, 0.4, 0.6, 0.8])
    print(m24.groupby(levels)[["probability", "happened"]].agg(["mean", "size"]).round(3).to_string())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
