"""Forecasts of each UTC day apart."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from heliaster import flares
from heliaster.errors import InputError

REGION = ["issue_time", "series", "harpnum", "noaa_ars"]


@pytest.fixture(scope="module")
def forecast(simulated, summaries, model):
    def of(**asked):
        return flares.forecast(*simulated, **{"summaries": summaries, "model": model} | asked)

    return of


def test_day_0_is_the_rest_of_the_present_day(forecast):
    disk = forecast(at="2031-04-10T21:30", days=2, flare_class="M").head(3)
    assert disk["day"].tolist() == [0, 1, 2]
    assert disk["horizon_h"].tolist() == [3, 24, 24]
    assert disk["window_start"].tolist() == [
        *map(pd.Timestamp, ["2031-04-10T21:30", "2031-04-11", "2031-04-12"])
    ]
    assert disk["window_end"].tolist() == pd.date_range("2031-04-11", periods=3).tolist()


@pytest.mark.parametrize("by", ["region", "harp"])
def test_at_midnight_there_is_no_day_0_and_day_1_is_the_next_24_hours(forecast, by):
    asked = {"at": "2031-04-10", "by": by, "flare_class": ["C", "M2", "X"]}
    days, usual = forecast(**asked, days=3), forecast(**asked, horizon_h=24)
    assert set(days["day"]) == {1, 2, 3}
    first_day = days.query("day == 1").reset_index(drop=True)
    pd.testing.assert_frame_equal(first_day[list(usual)], usual, atol=2e-6)


def test_no_chance_is_above_that_of_a_weaker_class_or_of_the_full_disk(forecast):
    table = forecast(
        start="2031-04-02", end="2031-04-20", every="17h", days=3, flare_class=["C", "M", "M5", "X"]
    )
    by_class = table.pivot(index=[*REGION, "day"], columns="flare_class", values="probability")
    assert (np.diff(by_class[["C", "M", "M5", "X"]], axis=1) <= 0).all()
    of_windows = table.groupby(["issue_time", "flare_class", "day"])["probability"]
    assert of_windows.first().equals(of_windows.max())


def test_a_day_does_not_jump_when_it_gets_the_next_number_at_midnight(forecast):
    before = forecast(at="2031-04-10T00:00", days=3, flare_class="M").head(3)
    after = forecast(at="2031-04-10T00:01", days=2, flare_class="M").head(3)
    assert after["window_end"].tolist() == before["window_end"].tolist()
    assert after["probability"].to_numpy() == pytest.approx(before["probability"], abs=0.005)


def test_a_stored_model_gives_the_same_days(forecast, model, tmp_path):
    model.save(tmp_path / "m.model")
    asked = {"at": "2031-04-10T06:00", "days": 3}
    pd.testing.assert_frame_equal(forecast(**asked, model=tmp_path / "m.model"), forecast(**asked))


@pytest.mark.parametrize(("method", "by"), [("logistic", "region"), ("ensemble", "harp")])
def test_other_methods_forecast_days_too(forecast, simulated, summaries, method, by):
    model = flares.train(
        *simulated,
        summaries=summaries,
        until="2031-04-01",
        method=method,
        by=by,
        flare_class="M",
        horizon_h=24,
    )
    days, usual = forecast(at="2031-04-10", model=model, days=3), forecast(at="2031-04-10", model=model)
    assert days.query("day == 1")["probability"].to_numpy() == pytest.approx(usual["probability"], abs=2e-6)
    assert days["probability"].between(0, 1).all()


def test_verify_scores_each_day_against_its_own_window(forecast, simulated):
    table = forecast(start="2031-04-01T22:00", end="2031-04-25T22:00", days=3, flare_class="M")
    disk = table[table["harpnum"].isna() & (table["noaa_ars"] == "")]
    scores = flares.verify(disk, simulated[1]).scores.query("forecaster == 'forecast'")
    starts = simulated[1].query("goes_class >= 'M'")["start"].to_numpy()
    assert scores["horizon_h"].tolist() == [2, 24, 24, 24]
    for day, rows in disk.groupby("day"):
        opens, closes = (rows[column].to_numpy()[:, None] for column in ("window_start", "window_end"))
        happened = ((opens < starts) & (starts <= closes)).any(axis=1)
        assert scores["brier"].iloc[day] == pytest.approx(((rows["probability"] - happened) ** 2).mean())


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"days": 0}, "from 1 to 3"),
        ({"days": 4}, "from 1 to 3"),
        ({"days": 3, "horizon_h": 24}, "not both"),
        (
            {"days": 3, "model": Path(__file__).parent / "fixtures" / "rate_v2.model"},
            "each UTC day separately",
        ),
    ],
)
def test_days_that_cannot_be_forecast_are_refused(forecast, asked, message):
    with pytest.raises(InputError, match=message):
        forecast(at="2031-04-10", **asked)
