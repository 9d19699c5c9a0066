"""Measure how often the 95% intervals of flare scores hold the true score.

python scripts/score_intervals.py $HELIASTER_DATA/flares

The population is the shipped model's daily forecasts of 2011 to 2024, with the flares that really followed.
Each trial draws whole regions or solar rotations from it, and asks whether the intervals of that sample hold
the population's own scores. The rival of the paired difference is simulated: the same forecasts, with an error
of their own for each group, and leaning on persistence. Only the intervals are tested, and no skill is claimed.
"""

import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

from heliaster import flares
from heliaster.errors import LeakageWarning
from heliaster.flares.verification.intervals import (
    differences_with_intervals,
    frequency_interval,
    scores_with_intervals,
)

TRIALS = 1000
SAMPLE_SIZES = {
    ("regions", "C"): (20, 80),
    ("regions", "M"): (40, 80, 300),
    ("regions", "X"): (500, 1500),
    ("full disk", "C"): (13, 27),
    ("full disk", "M"): (2, 13, 27),
    ("full disk", "X"): (27, 80),
}
CHECKED = ("bss", "tss", "auc", "bss_difference", "tss_difference", "frequency")
RISKY = 0.1


def real_cases(data: Path) -> pd.DataFrame:
    events = flares.read_events(data / "events" / "swpc_flares_2010_2024.csv")
    summaries = data / "regions" / "srs_regions_1996_2026.csv"
    with warnings.catch_warnings(action="ignore", category=LeakageWarning):
        table = flares.forecast(
            None, events, summaries=summaries, start="2011-01-01T01:00", end="2024-12-28", horizon_h=24
        )
        cases = flares.verify(table, events).cases
    error = np.random.default_rng(0).lognormal(0, 0.4, cases["group"].max() + 1)[cases["group"]]
    rival = 0.75 * cases["probability"] * error + 0.2 * cases["happened_before"].fillna(0)
    return cases.assign(rival=rival.clip(upper=1))


def estimates(cases: pd.DataFrame) -> dict[str, float]:
    """Return the scores, the lead over the rival, and the flare frequency after forecasts above `RISKY`."""
    rival = cases.assign(probability=cases["rival"], alert=cases["rival"] > 0.25)
    risky = cases[cases["probability"] > RISKY]
    low, high = frequency_interval(risky["happened"].to_numpy(), risky["group"].to_numpy())
    frequency = {"frequency": risky["happened"].mean(), "frequency_low": low, "frequency_high": high}
    return scores_with_intervals(cases) | differences_with_intervals(cases, rival) | frequency


def coverage(population: pd.DataFrame, group_count: int) -> dict[str, float]:
    """Return the share of samples that get intervals, and the share of those intervals that hold the truth."""
    population = population[["happened", "probability", "alert", "group", "rival"]]
    truth = estimates(population)
    members = list(population.groupby("group").indices.values())
    generator = np.random.default_rng(1)
    trials = []
    for _ in range(TRIALS):
        drawn = [members[group] for group in generator.integers(len(members), size=group_count)]
        groups = np.repeat(np.arange(group_count), [len(rows) for rows in drawn])
        trials.append(estimates(population.take(np.concatenate(drawn)).assign(group=groups)))
    results = pd.DataFrame(trials)
    shares = {"with intervals": results["bss_low"].notna().mean()}
    for name in CHECKED:
        given = results.dropna(subset=f"{name}_low")
        shares[name] = ((given[f"{name}_low"] <= truth[name]) & (truth[name] <= given[f"{name}_high"])).mean()
    return shares


def main(data: Path) -> None:
    populations = real_cases(data).groupby(["scope", "flare_class"])
    rows = {
        (*kind, group_count): coverage(populations.get_group(kind), group_count)
        for kind, sizes in SAMPLE_SIZES.items()
        for group_count in sizes
    }
    print(pd.DataFrame(rows).T.to_string(float_format="{:.0%}".format))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
