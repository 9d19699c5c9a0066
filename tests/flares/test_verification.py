import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from scores.categorical import BinaryContingencyManager
from scores.probability import brier_score
from sklearn.metrics import roc_auc_score

from heliaster import flares
from heliaster.errors import InputError
from heliaster.flares.verification.metrics import score, score_leaving_groups_out
from heliaster.flares.verification.plots import plot_skill

EVENTS = pd.DataFrame(
    {
        "start": [
            "2024-01-01 00:00",
            "2024-01-02 05:00",
            "2024-01-03 05:00",
            "2024-01-04 05:00",
            "2024-01-06 00:00",
        ],
        "goes_class": ["C1.0", "M1.0", "X1.0", "M2.0", "C1.0"],
        "noaa_ar": [13001, 13001, 13001, None, 13002],
    }
)


def cases(seed):
    generator = np.random.default_rng(seed)
    probability = generator.random(120).round(1)
    return (generator.random(120) < probability).astype(float), probability, (probability > 0.4).astype(float)


@given(st.integers(0, 10_000))
def test_metrics_agree_with_the_scores_library(seed):
    happened, probability, alert = cases(seed)
    table = BinaryContingencyManager(xr.DataArray(alert), xr.DataArray(happened))
    brier = brier_score(xr.DataArray(probability), xr.DataArray(happened))
    expected = {
        "tss": table.peirce_skill_score(),
        "hss": table.heidke_skill_score(),
        "f1": table.f1_score(),
        "recall": table.probability_of_detection(),
        "precision": table.success_ratio(),
        "false_alarm_rate": table.probability_of_false_detection(),
        "false_alarm_ratio": table.false_alarm_ratio(),
        "accuracy": table.accuracy(),
        "brier": brier,
        "bss": 1 - brier / happened.var(),
        "auc": roc_auc_score(happened, probability),
    }
    ours = score(happened, probability, alert)
    assert {name: ours[name] for name in expected} == pytest.approx(
        {k: float(v) for k, v in expected.items()}
    )


def test_each_group_is_left_out_in_turn():
    columns, groups = cases(0), np.arange(120) % 10
    _, left_out = score_leaving_groups_out(*columns, groups)
    for group in range(10):
        rest = [column[groups != group] for column in columns]
        assert left_out.loc[group].to_dict() == pytest.approx(score(*rest))
        assert left_out.loc[group, "auc"] == pytest.approx(roc_auc_score(*rest[:2]))


def test_a_foreign_table_by_hand():
    forecasts = pd.DataFrame(
        {
            "Date": ["2024-01-02", "2024-01-03", "2024-01-04", "2024-01-04", "2024-01-04", "2024-01-09"],
            "Region": ["3001", "3001", "3001", "3002", "", "3001"],
            "Probability": ["80%", "40%", "60%", "0%", "90%", "50%"],
        }
    )
    result = flares.verify(forecasts, EVENTS, flare_class="M1.0+", horizon_h=24)
    scores = result.scores.set_index(["scope", "forecaster"])
    counts = scores[["hits", "misses", "false_alarms", "correct_negatives"]]
    assert result.unscored == 1
    assert counts.loc["regions", "forecast"].tolist() == [1, 1, 1, 1]
    assert counts.loc["full disk", "forecast"].tolist() == [1, 0, 0, 0]
    assert scores.loc["regions", "brier"].tolist() == pytest.approx([(0.04 + 0.36 + 0.36) / 4, 0.25, 0.5])


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"probability": 80}, "between 0 and 1"),
        ({"flare_class": "B5"}, "C1 to X10"),
        ({"harpnum": 7}, "noaa_ars"),
    ],
)
def test_unclear_forecasts_are_refused(columns, cause):
    row = {"issue_time": "2024-01-02", "flare_class": "M", "horizon_h": 24, "probability": 0.5} | columns
    with pytest.raises(InputError, match=cause):
        flares.verify(pd.DataFrame([row]), EVENTS)


def test_any_class_and_horizon_for_regions_of_one_harp_and_a_spotless_disk():
    rows = [
        ("2024-01-03 00:00", 7, "13001", ""),
        ("2024-01-03 00:00", 7, "13002", ""),
        ("2024-01-03 00:00", None, "12990", "due_to_return"),
        ("2024-01-03 00:00", None, "", ""),
        ("2024-01-04 00:00", None, "", "no_regions"),
    ]
    table = pd.DataFrame(rows, columns=["issue_time", "harpnum", "noaa_ars", "flags"]).assign(probability=0.5)
    table = table.merge(pd.DataFrame({"flare_class": ["X10", "X2", "M5.0", "m1.5"]}), "cross")
    result = flares.verify(table, EVENTS, horizon_h=6)
    flared = result.cases.groupby(["scope", "flare_class"])["happened"].agg(list)
    assert flared["regions"].to_dict() == {"M1.5": [1, 0], "M5": [1, 0], "X2": [0, 0], "X10": [0, 0]}
    assert flared["full disk"].to_dict() == {"M1.5": [1, 1], "M5": [1, 0], "X2": [0, 0], "X10": [0, 0]}
    assert result.scores["flare_class"].unique().tolist() == ["M1.5", "M5", "X2", "X10"]
    assert result.cases.query("scope == 'regions'")["group"].nunique() == 1
    assert flares.verify(table, EVENTS, flare_class="M5", horizon_h=6).unscored == 1


def test_the_roc_legend_gives_the_auc():
    happened, probability, alert = cases(0)
    table = pd.DataFrame(
        {"happened": happened, "probability": probability, "alert": alert, "group": range(120)}
    )
    legend = plot_skill(table.assign(flare_class="M5")).axes[0].get_legend()
    assert legend.get_texts()[0].get_text() == f"M5 (AUC {roc_auc_score(happened, probability):.3f})"
