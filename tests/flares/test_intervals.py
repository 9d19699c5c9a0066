import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

from heliaster import flares
from heliaster.flares.verification.intervals import (
    differences_with_intervals,
    frequency_interval,
    scores_with_intervals,
)


def simulated_regions(count, generator):
    """Ten days of each region. A few regions give most flares, and each has a forecast error of its own."""
    activity = generator.normal(-3, 1.5, count).repeat(10)
    error = generator.normal(0, 0.8, count).repeat(10)
    happened = generator.random(10 * count) < 1 / (1 + np.exp(-activity))
    probability = 1 / (1 + np.exp(-activity - error))
    columns = {"happened": happened, "probability": probability, "alert": probability > 0.2}
    return pd.DataFrame(columns | {"group": np.arange(count).repeat(10)})


def estimates(cases):
    rival = cases.assign(probability=cases["probability"] / 2)
    return scores_with_intervals(cases) | differences_with_intervals(cases, rival)


def test_intervals_from_few_regions_hold_the_true_scores():
    generator = np.random.default_rng(0)
    truth = estimates(simulated_regions(20_000, generator))
    trials = pd.DataFrame(estimates(simulated_regions(25, generator)) for _ in range(150))
    trials = trials[trials["interval_note"] == ""]
    assert len(trials) > 120
    for name in ("bss", "tss", "auc", "bss_difference"):
        held = (trials[f"{name}_low"] <= truth[name]) & (truth[name] <= trials[f"{name}_high"])
        assert held.mean() > 0.9, name
    assert (trials["auc_high"] - trials["auc_low"]).median() < 0.4


def test_a_month_of_the_full_disk_has_no_interval_and_says_why():
    days = pd.date_range("2024-05-01", periods=31)
    starts = pd.date_range("2024-04-29", "2024-06-03", freq="6h")
    events = pd.DataFrame(
        {"start": starts, "goes_class": np.where(np.arange(len(starts)) % 11, "C1.0", "M1.0")}
    )
    table = pd.DataFrame({"issue_time": days, "probability": np.linspace(0.1, 0.9, 31)})
    scores = flares.verify(table, events, flare_class="M", horizon_h=24).scores
    assert scores["auc"].notna().all()
    assert scores.filter(regex="_low|_high").isna().all(axis=None)
    assert scores["interval_note"].str.contains("these cases have 2").all()


def test_a_score_with_no_spread_is_not_called_certain():
    scores = scores_with_intervals(simulated_regions(100, np.random.default_rng(0)).assign(alert=1))
    assert scores["recall"] == 1
    assert np.isnan(scores["recall_low"])
    assert scores["precision_low"] < scores["precision"] < scores["precision_high"]


def test_a_frequency_counts_groups_and_not_their_cases():
    groups = np.arange(400) // 40
    assert frequency_interval(groups % 2, groups) == pytest.approx((0.17, 0.83), abs=0.02)
    assert frequency_interval(np.zeros(400), groups) == pytest.approx(binomtest(0, 10).proportion_ci())
    independent = np.arange(400) % 10 == 0
    expected = binomtest(40, 400).proportion_ci()
    assert frequency_interval(independent, np.arange(400)) == pytest.approx(expected, abs=1e-3)
    assert np.isnan(frequency_interval(independent, np.arange(400) // 200)).all()
