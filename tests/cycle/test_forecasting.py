import numpy as np
import pandas as pd
import pytest

from heliaster import cycle
from heliaster.cycle.record import smooth_series
from heliaster.errors import InputError

BAND = ["ssn_p05", "ssn", "ssn_p95"]


def rms(first, second):
    return np.sqrt(((first.table["ssn"] - second.table["ssn"]) ** 2).mean())


def test_the_table_runs_from_five_months_back_to_ten_years_on(bundled_forecast):
    table = bundled_forecast.table
    assert table["month"].tolist() == pd.period_range("2025-01", "2035-06", freq="M").astype("str").tolist()
    assert set(table["as_of"]) == {"2025-06"}
    assert "2025-06 from the bundled" in table["source"][0]
    for name in ("ssn", "f107_obs", "ap"):
        assert (table[f"{name}_p05"] < table[name]).all()
        assert (table[name] < table[f"{name}_p95"]).all()


def test_the_forecast_joins_the_record(bundled, bundled_forecast):
    last = bundled.space_weather.monthly.apply(smooth_series).iloc[-1]
    np.testing.assert_allclose(bundled_forecast.table.loc[0, last.index].astype(float), last, rtol=0.05)


def test_the_next_turns_lie_within_their_ranges(bundled):
    turns = cycle.forecast(bundled, as_of="2017-06").turns.set_index("event")
    assert turns.index.tolist() == ["minimum", "maximum"]
    assert turns.loc["minimum", "month_p05"] <= "2019-12" <= turns.loc["minimum", "month_p95"]
    assert turns.loc["maximum", "ssn_p05"] <= 161 <= turns.loc["maximum", "ssn_p95"]


def test_a_century_adds_climatology_and_leaves_the_first_decade(bundled, bundled_forecast):
    table = cycle.forecast(bundled, years=100).table
    assert table["month"].iloc[-1] == "2125-06"
    assert table["basis"].tolist() == ["forecast"] * 132 + ["climatology"] * (len(table) - 132)
    assert table.iloc[:126].equals(bundled_forecast.table)
    assert table["ssn"].diff().abs().max() < 10
    assert table["ssn"].iloc[132:].mean() == pytest.approx(bundled.monthly.mean(), rel=0.25)


def test_trajectories_fill_the_band_and_scatter_as_months_do(bundled, bundled_forecast):
    paths = bundled_forecast.trajectories(1000).merge(
        bundled_forecast.table, on="month", suffixes=("", "_table")
    )
    for name in ("ssn", "f107_obs", "ap"):
        assert paths[name].between(paths[f"{name}_p05"], paths[f"{name}_p95"]).mean() == pytest.approx(
            0.9, abs=0.02
        )
        observed = bundled.space_weather.monthly[name]
        scatter = (paths[f"{name}_monthly"] - paths[name]).std()
        assert scatter == pytest.approx((observed - smooth_series(observed)).std(), rel=0.3)


def test_as_of_uses_nothing_later(bundled):
    cut = cycle.Record.from_space_weather(bundled.space_weather.until(pd.Period("2010-03")))
    assert cycle.forecast(bundled, as_of="2010-03").table.equals(cycle.forecast(cut).table)


def test_the_forecast_is_the_one_that_the_hindcast_scores(monthly):
    forecast = cycle.forecast(monthly, as_of="2001-04", years=11).table
    hindcast = cycle.hindcast(monthly, "2001-04", end="2001-04").table
    np.testing.assert_allclose(forecast.loc[:131, BAND], hindcast[BAND], atol=0.051)


def test_a_smoothed_record_gives_nearly_the_same_forecast(monthly):
    assert rms(cycle.forecast(smooth_series(monthly).round(1)), cycle.forecast(monthly)) < 4


def test_before_the_indices_begin_there_are_only_sunspots(monthly, tmp_path):
    result = cycle.forecast(monthly, as_of="1950-01")
    assert "ap" not in result.table
    assert "ssn_monthly" in result.trajectories(2)
    with pytest.raises(InputError, match="22 years"):
        result.write_msafe(tmp_path / "msafe.txt")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"as_of": "1990-01"}, "needs 480 months"),
        ({"as_of": "2030-01"}, "1957-10 to 2025-06"),
        ({"as_of": "2019"}, "like 2019-12"),
        ({"years": 101}, "1 to 100"),
        ({"method": "guess"}, "Choose from: blend"),
    ],
)
def test_what_cannot_be_forecast_is_refused(bundled, options, cause):
    with pytest.raises(InputError, match=cause):
        cycle.forecast(bundled, **options)


@pytest.mark.parametrize("as_of", ["2019-12", "2025-02"])
def test_the_bundled_record_agrees_with_the_full_one(bundled, silso, as_of):
    assert rms(cycle.forecast(bundled, as_of=as_of), cycle.forecast(silso, as_of=as_of)) < 10
