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
from heliaster.flares.verification.metrics import DRAWS, resample, score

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


def test_a_bootstrap_draw_scores_whole_groups_repeated():
    columns, groups = cases(0), np.arange(120) // 12
    counts = np.random.default_rng(0).multinomial(10, np.full(10, 0.1), DRAWS)[7]
    repeated = np.arange(120).repeat(counts[groups])
    assert resample(*columns, groups).iloc[7].to_dict() == pytest.approx(
        score(*(c[repeated] for c in columns))
    )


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
        ({"flare_class": "M5"}, "not C, M or X"),
        ({"harpnum": 7}, "noaa_ars"),
    ],
)
def test_unclear_forecasts_are_refused(columns, cause):
    row = {"issue_time": "2024-01-02", "flare_class": "M", "horizon_h": 24, "probability": 0.5} | columns
    with pytest.raises(InputError, match=cause):
        flares.verify(pd.DataFrame([row]), EVENTS)
