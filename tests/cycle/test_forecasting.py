from dataclasses import replace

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
    assert "2025-07-20, from the bundled" in table["source"][0]
    for name in ("ssn", "f107_obs", "ap"):
        assert (table[f"{name}_p05"] < table[name]).all()
        assert (table[name] < table[f"{name}_p95"]).all()


def test_the_forecast_joins_the_record(weather, bundled_forecast):
    last = weather.monthly.apply(smooth_series).iloc[-1]
    np.testing.assert_allclose(bundled_forecast.table.loc[0, last.index].astype(float), last, rtol=0.05)


def test_the_next_turns_lie_within_their_ranges(bundled):
    turns = cycle.forecast(bundled, as_of="2017-06").turns.set_index("event")
    assert turns.index.tolist() == ["minimum", "maximum"]
    assert turns.loc["minimum", "month_p05"] <= "2019-12" <= turns.loc["minimum", "month_p95"]
    assert turns.loc["maximum", "ssn_p05"] <= 161 <= turns.loc["maximum", "ssn_p95"]


def test_a_century_adds_climatology_and_leaves_the_first_decade(bundled, bundled_forecast):
    table = cycle.forecast(bundled, years=100, at="2025-07-21").table
    assert table["month"].iloc[-1] == "2125-06"
    assert table["basis"].tolist() == ["forecast"] * 132 + ["climatology"] * (len(table) - 132)
    assert table.iloc[:126].equals(bundled_forecast.table)
    assert table["ssn"].diff().abs().max() < 10
    assert table["ssn"].iloc[132:].mean() == pytest.approx(bundled.monthly.mean(), rel=0.25)


def test_trajectories_fill_the_band_and_scatter_as_months_do(weather, bundled_forecast):
    paths = bundled_forecast.trajectories(1000).merge(
        bundled_forecast.table, on="month", suffixes=("", "_table")
    )
    for name in ("ssn", "f107_obs", "ap"):
        assert paths[name].between(paths[f"{name}_p05"], paths[f"{name}_p95"]).mean() == pytest.approx(
            0.9, abs=0.03
        )
        observed = weather.monthly[name]
        scatter = (paths[f"{name}_monthly"] - paths[name]).std()
        assert scatter == pytest.approx((observed - smooth_series(observed)).std(), rel=0.3)


def test_as_of_uses_nothing_later(bundled, weather):
    month = pd.Period("2009-03")
    whole = cycle.forecast(bundled, space_weather=weather, as_of=month)
    later = weather.observed.mul(np.where(weather.observed.index > month.end_time, 0.5, 1), axis=0)
    cut = cycle.forecast(bundled.until(month), space_weather=replace(weather, observed=later), as_of=month)
    assert whole.table.equals(cut.table)
    assert whole.trajectories(5).equals(cut.trajectories(5))


@pytest.mark.parametrize(
    ("start", "as_of"), [("1749-01", "2009-04"), ("1957-10", "2001-04"), ("1970-01", "2020-04")]
)
def test_the_forecast_is_the_one_that_the_hindcast_scores(monthly, start, as_of):
    forecast = cycle.forecast(monthly[start:], as_of=as_of, years=11).table
    hindcast = cycle.hindcast(monthly[start:], pd.Period(as_of) - 24, every=24, end=as_of).table
    np.testing.assert_allclose(forecast.loc[:131, BAND], hindcast[BAND][132:], atol=0.051)


def test_ap_at_the_minima_of_2008_and_2019_improves_the_forecasts_of_their_cycles(bundled):
    with_ap, without = (
        cycle.hindcast(
            bundled, "2006-01", every=12, method=cycle.make_forecaster("blend", precursor=used)
        ).scores([36])["rmse"][0]
        for used in (True, False)
    )
    assert with_ap < without - 1


@pytest.mark.parametrize(
    "as_of", ["2014-01", "2014-09", "2019-09", "2020-02", "2024-09", "2024-12", "2025-02"]
)
def test_the_next_turns_lie_ahead(bundled, as_of):
    turns = cycle.forecast(bundled, as_of=as_of, method="mcnish-lincoln", years=1).turns
    assert len(turns) == 2
    assert (turns["month_p05"] > as_of).all()


def test_trajectories_start_from_the_present(bundled, weather):
    result = cycle.forecast(bundled, space_weather=weather, at="2024-08-21")
    august = result.trajectories(1000).query("month == '2024-08'")["f107_obs_monthly"]
    assert result.table.set_index("month").loc["2024-08", "f107_obs"] < 200
    assert august.quantile(0.05) < weather.monthly.loc["2024-08", "f107_obs"] < august.quantile(0.95)
    assert august.std() < 15


def test_the_ap_band_holds_on_the_years_that_chose_it_and_reaches_the_quiet_of_2007(bundled, weather):
    outcomes = smooth_series(weather.monthly["ap"])[:"2009-06"]
    held = {}
    for year in range(1983, 2006, 3):
        table = cycle.forecast(bundled, as_of=f"{year}-06").table.iloc[11::12].set_index("month")
        observed = outcomes.rename(str).reindex(table.index)
        held[year] = observed.between(table["ap_p05"], table["ap_p95"])[observed.notna()]
    assert pd.concat(held).mean() >= 0.85
    assert held[1998]["2007-12"]


def test_the_first_smoothed_values_use_the_months_that_are_already_observed(bundled_forecast, weather):
    """Twelve of the first value's thirteen months are known."""
    first = bundled_forecast.table.iloc[0]
    known = weather.monthly.loc["2024-07":"2025-06"].mean()
    assert first["month"] == "2025-01"
    assert first["ap"] == pytest.approx(known["ap"], abs=0.4)
    assert first["f107_obs"] == pytest.approx(known["f107_obs"], abs=3)


def test_a_smoothed_record_gives_nearly_the_same_forecast(monthly):
    assert rms(cycle.forecast(smooth_series(monthly).round(1)), cycle.forecast(monthly)) < 4


def test_before_the_indices_begin_there_are_only_sunspots(monthly, tmp_path):
    result = cycle.forecast(monthly, as_of="1950-01")
    assert "ap" not in result.table
    assert len(result.trajectories(2)["ssn"]) == 2 * 120
    with pytest.raises(InputError, match="22 years"):
        result.write_msafe(tmp_path / "msafe.txt")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"as_of": "1975-01"}, "needs 264 months"),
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
