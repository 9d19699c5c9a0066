"""Print the default flare method's skill and reliability for each combination of inputs.

Each test year is forecast by a model that was trained on earlier years only.

python scripts/score_flare_years.py $HELIASTER_DATA/flares
"""

import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from heliaster.flares.features.labels import Target, labels_of
from heliaster.flares.features.regions import Regions
from heliaster.flares.inputs import INPUTS, Inputs, read_inputs
from heliaster.flares.methods.rate.method import Rate
from heliaster.flares.training import fit_model

SPANS = [(2013, 2015), (2023, 2023), (2024, 2024)]
TARGETS = (
    Target("C", 24),
    Target("M", 12),
    Target("M", 24),
    Target("M", 48),
    Target("M5", 24),
    Target("X", 24),
)
MIXES = [
    INPUTS,
    ("sharp", "flares"),
    ("summaries", "flares"),
    ("sharp", "summaries"),
    ("summaries",),
    ("sharp",),
]
LONGITUDE_BANDS = [-90, -60, -30, 30, 60, 100]
RESAMPLES = 2000


def read_archive(data: Path) -> Inputs:
    """Read all the SHARP records, flare lists and region summaries in the flare data folder."""
    sharp = sorted(data.glob("sharp/*_96min_*.parquet"))
    events = sorted(data.glob("events/swpc_flares_*.csv"))
    return read_inputs(sharp, events, data / "regions" / "srs_regions_1996_2026.csv")


def walk_forward(inputs: Inputs, first_year: int, last_year: int, method: Rate) -> pd.DataFrame:
    """Train until the December before `first_year`, and forecast the numbered regions in view until `last_year` ends.

    The result has a row for each combination of inputs (`mix`), region, issue time and target, with the `probability`
    and whether a flare `happened`.
    """
    model = fit_model(method, inputs, "region", f"{first_year - 1}-12-15")
    times = pd.date_range(f"{first_year}-01-01T01:00", f"{last_year}-12-30", freq="11h")
    cases = []
    for mix in MIXES:
        regions = Regions.at(model.kept(inputs.only(mix)), times)
        in_view = regions.numbered & ~regions["due"]
        samples = regions.samples("region")[in_view]
        probability = model.predict(samples, TARGETS).of_samples
        happened = labels_of(replace(samples, inputs=inputs), TARGETS)
        described = regions.table.loc[in_view, ["issue_time", "noaa_ar", "longitude"]]
        for column, target in enumerate(TARGETS):
            outcome = {"probability": probability[:, column], "happened": happened[:, column]}
            cases.append(described.assign(mix=" + ".join(mix), target=str(target), **outcome))
    return pd.concat(cases, ignore_index=True).dropna(subset="happened")


def brier_skill(cases: pd.DataFrame) -> float:
    """Return the Brier skill score, against a constant forecast of these cases' own flare rate."""
    error = ((cases["probability"] - cases["happened"]) ** 2).mean()
    return round(float(1 - error / cases["happened"].var(ddof=0)), 3)


def expected_over_observed(cases: pd.DataFrame) -> str:
    """Return the expected number of flaring cases over the observed one, with a 95% interval from resampled regions."""
    sums = cases.groupby("noaa_ar")[["probability", "happened"]].sum().to_numpy()
    draws = np.random.default_rng(0).integers(len(sums), size=(RESAMPLES, len(sums)))
    expected, observed = sums[draws].sum(axis=1).T
    low, high = np.quantile(expected / np.maximum(observed, 1), [0.025, 0.975])
    return f"{cases['probability'].sum() / cases['happened'].sum():.2f} [{low:.2f}, {high:.2f}]"


def print_table(cases: pd.DataFrame, by: str, measure: Callable[[pd.DataFrame], float | str]) -> None:
    table = cases.groupby([by, "target"]).apply(measure).unstack()
    print(measure.__name__, table.to_string(), sep="\n", end="\n\n")


def main(data: Path) -> None:
    inputs = read_archive(data)
    cases = pd.concat([walk_forward(inputs, *span, Rate()) for span in SPANS], ignore_index=True)
    cases["year"] = cases["issue_time"].dt.year
    cases["band"] = pd.cut(cases["longitude"], LONGITUDE_BANDS)
    with_all_inputs = cases[cases["mix"] == " + ".join(INPUTS)]
    print_table(cases, "mix", brier_skill)
    print_table(cases, "mix", expected_over_observed)
    print_table(with_all_inputs, "band", expected_over_observed)
    print_table(with_all_inputs, "year", brier_skill)
    print_table(with_all_inputs, "year", expected_over_observed)

    m_flares = with_all_inputs[with_all_inputs["target"] == "M24"]
    levels = np.digitize(m_flares["probability"], [0.02, 0.1, 0.2, 0.4, 0.6, 0.8])
    print(m_flares.groupby(levels)[["probability", "happened"]].agg(["mean", "size"]).round(3).to_string())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
