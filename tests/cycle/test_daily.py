from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from sklearn.linear_model import Ridge
from sklearn.preprocessing import scale

from heliaster import cycle
from heliaster.cycle.methods.daily.yearly_ridge import LEADS, yearly_fits
from heliaster.cycle.space_weather import without_bursts
from heliaster.errors import InputError

VALUES = [
    "f107_obs",
    "f107_obs_p05",
    "f107_obs_p95",
    "ap",
    "ap_p05",
    "ap_p95",
    "f107_obs_center81",
    "chance_g1",
]


@pytest.fixture(scope="module")
def hindcast(weather):
    return cycle.daily(weather, start="2010-01-01", every="7d")


@settings(max_examples=12)
@given(
    day=st.dates(pd.Timestamp("1970-01-01").date(), pd.Timestamp("1976-12-31").date()),
    burst=st.integers(0, 3),
    factor=st.sampled_from([0.5, 2]),
)
@example(day=pd.Timestamp("1972-01-01").date(), burst=0, factor=2)
@example(day=pd.Timestamp("1971-12-31").date(), burst=1, factor=2)
def test_later_days_leave_a_forecast_unchanged(weather, day, burst, factor):
    # Whether the spike is a burst or the start of a real rise depends on the days after it.
    day = pd.Timestamp(day)
    days = weather.observed.loc[: day + pd.Timedelta(days=400)].copy()
    days.loc[day - pd.Timedelta(days=burst), ["f107_obs", "f107_adj"]] *= 1.8
    alone = cycle.daily(replace(weather, observed=days.loc[:day])).table
    days.loc[day + pd.Timedelta(days=1) :] *= factor
    replay = cycle.daily(replace(weather, observed=days), start=day, every=200).table
    np.testing.assert_array_equal(replay[VALUES][:45], alone[VALUES])


def test_the_yearly_fit_is_scikit_learns_ridge_on_settled_outcomes():
    generator = np.random.default_rng(0)
    inputs, target = generator.normal(size=(4, 1000)) + 3, generator.normal(size=1000)
    years, settled = np.arange(1000) // 365, 730 - LEADS - 2
    (fit,) = yearly_fits(years, np.array([999]), [inputs], target, np.full(LEADS, 0.1))
    ours = fit.forecasts()[0, 6]
    known = inputs[:, :settled].T
    ridge = Ridge(alpha=0.1 * settled).fit(scale(known), target[7 : settled + 7])
    assert ours == pytest.approx(ridge.predict([(inputs[:, -1] - known.mean(0)) / known.std(0)])[0])


def test_it_beats_the_last_value_and_the_81_day_mean_with_bands_that_hold(hindcast, weather):
    rows = hindcast.verified()
    for name in ("f107_obs", "ap"):
        for baseline in (weather.daily[name], weather.daily[name].rolling(81).mean()):
            errors = pd.DataFrame({"ours": rows[name], "theirs": baseline[rows["as_of"]].to_numpy()})
            squared = (errors.sub(rows[f"{name}_observed"], axis=0) ** 2).groupby(rows["lead"] // 5).mean()
            assert (squared["ours"] < squared["theirs"]).all()
    assert hindcast.scores()["coverage"].between(0.85, 0.95).all()


@pytest.mark.parametrize(("name", "storm_ap"), [("chance_g1", 39), ("chance_g3", 111)])
def test_storm_chances_are_unbiased_and_beat_climatology_for_three_days(weather, name, storm_ap):
    rows = cycle.daily(weather, start="2000-01-01", end="2009-11-01", every=1).table.query("lead <= 3")
    highest_ap = weather.observed.filter(regex=r"ap\d").max(axis=1)
    storms = (highest_ap[pd.DatetimeIndex(rows["date"])] >= storm_ap).to_numpy()
    assert rows[name].mean() == pytest.approx(storms.mean(), rel=0.25)
    assert (((rows[name] - storms) ** 2).groupby(rows["lead"]).mean() < storms.var()).all()


def test_tomorrow_follows_a_flux_far_above_the_cycle(weather):
    table = cycle.daily(weather, as_of="2024-07-31").table
    assert table["date"].tolist() == pd.date_range("2024-08-01", periods=45).strftime("%Y-%m-%d").tolist()
    assert table["f107_obs"][0] == pytest.approx(234, abs=12)


def test_a_burst_on_the_last_day_is_not_carried_on(weather):
    days = weather.observed.loc[:"2011-03-05"].copy()
    days.loc["2011-03-05", "f107_obs"] = 938.6
    assert cycle.daily(replace(weather, observed=days)).table["f107_obs"].max() < 150


def test_bursts_on_both_last_days_are_not_carried_on(weather):
    # The flux went 205, 399, 564 and then 180.
    assert cycle.daily(weather, as_of="2001-04-06").table["f107_obs"].max() < 250


def test_a_bare_month_is_used_to_its_end(weather):
    assert cycle.daily(weather, as_of="2024-02").as_of == pd.Timestamp("2024-02-29")
    origins = cycle.daily(weather, start="2024-02", end="2024-02").table["as_of"]
    assert origins.iloc[[0, -1]].tolist() == ["2024-02-01", "2024-02-29"]


def test_a_burst_is_removed_and_an_active_week_is_kept():
    flux = np.array([100.0, 102, 900, 104, 130, 160, 170, 160, 130])
    assert without_bursts(flux).tolist() == [100, 102, 104, 104, 130, 160, 170, 160, 130]


def test_a_table_with_only_flux_and_ap_gives_nearly_the_same_forecast(weather):
    year = weather.observed.loc["2024"].set_axis(pd.date_range("2025-07-21", periods=366, name="date"))
    whole, bare = (cycle.daily(days).table[["f107_obs", "ap"]] for days in (year, year[["f107_obs", "ap"]]))
    np.testing.assert_allclose(bare["f107_obs"], whole["f107_obs"], rtol=0.05)


def test_the_command_writes_an_inclusive_range_and_a_page(heliaster, tmp_path):
    options = ["--from", "2020-01-01", "--to", "2020-01-15", "--every", "1w", "--report", tmp_path / "d.html"]
    run = heliaster("cycle", "daily", "--offline", *options, "--out", tmp_path / "d.csv")
    assert "28 to 45" in run.out
    assert pd.read_csv(tmp_path / "d.csv")["as_of"].value_counts().to_dict() == dict.fromkeys(
        ["2020-01-01", "2020-01-08", "2020-01-15"], 45
    )
    assert "90% range of Ap" in (tmp_path / "d.html").read_text()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"as_of": "1960-01-01"}, "as of 1969-09-28 to 2025-07-20"),
        ({"as_of": "2026-01-01"}, "2026-01-01 is outside"),
        ({"start": "2026-01-01"}, "2026-01-01 is outside"),
        ({"start": "2020-01-02", "end": "2020-01-01"}, "Swap them"),
        ({"start": "2020-01-01", "as_of": "2020-01-01"}, "either"),
        ({"end": "2020-01-01"}, "needs `start=`"),
        ({"start": "2020-01-01", "every": "12h"}, "whole days"),
    ],
)
def test_what_cannot_be_forecast_is_refused(weather, options, cause):
    with pytest.raises(InputError, match=cause):
        cycle.daily(weather, **options)
