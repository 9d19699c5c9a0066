"""Every path that takes a time must give the same result, whatever is observed after that time."""

import pandas as pd
import pytest

from heliaster import cycle
from heliaster.cycle.io import sources
from heliaster.cycle.space_weather import SpaceWeather

# Each names a time on or before 2024-05-05, days before the greatest storm of cycle 25.
TIMES = [
    ({"as_of": "2024-05-05"}, "2024-05-05"),
    ({"as_of": "2024-05-06T00:00"}, "2024-05-05"),
    ({"as_of": "2024-04"}, "2024-04-30"),
    ({"at": "2024-05-06T18:00"}, "2024-05-05"),
]


def changed_after(weather, last_day):
    """Return the record with a stormier and more active Sun after `last_day`."""
    days = weather.observed.copy()
    days.loc[days.index > last_day, days.columns.drop("qualifier")] *= 1.4
    return SpaceWeather(days.round(1), weather.source)


def outputs(result, folder):
    result.write_cssi(folder / "cssi.txt", percentile=95)
    result.write_msafe(folder / "msafe.txt")
    tables = [result.table, result.turns, result.daily.table, result.trajectories(3)]
    return [table.to_csv() for table in tables] + [path.read_text() for path in sorted(folder.glob("*.txt"))]


@pytest.mark.parametrize(("time", "last_day"), TIMES, ids=str)
def test_a_forecast_and_its_files_use_nothing_later(weather, tmp_path, monkeypatch, time, last_day):
    def run(days):
        sunspots = cycle.Record.from_monthly(days.monthly["ssn"], "the record")
        monkeypatch.setattr(sources, "bundled_space_weather", lambda: days)
        result = cycle.forecast(sunspots, method="mcnish-lincoln", years=1, **time)
        assert result.space_weather.last_day == pd.Timestamp(last_day)
        return outputs(result, tmp_path)

    real = run(weather)
    assert run(changed_after(weather, last_day)) == real
    assert run(weather.until(pd.Timestamp(last_day))) == real


@pytest.mark.parametrize(
    "time", [{"as_of": "2024-05-06T09:00"}, {"start": "2024-04-28", "end": "2024-05-05"}]
)
def test_the_daily_forecast_uses_nothing_later(weather, time):
    real = cycle.daily(weather, **time).table
    assert real["as_of"].max() == "2024-05-05"
    assert real.equals(cycle.daily(changed_after(weather, "2024-05-05"), **time).table)


@pytest.mark.parametrize("days", [30, 400])
def test_an_ensemble_uses_nothing_later(weather, days):
    real, other = (
        cycle.ensemble(
            record,
            sunspots=record.monthly["ssn"] if days > 45 else None,
            as_of="2024-05-05",
            days=days,
            samples=3,
        )
        for record in (weather, changed_after(weather, "2024-05-05"))
    )
    assert real.table.equals(other.table)
    for name, values in real.msis_inputs(0).items():
        assert (values == other.msis_inputs(0)[name]).all()


def test_a_hindcast_uses_nothing_later(bundled):
    changed = bundled.monthly.where(bundled.monthly.index <= "2024-04", 300)
    real, other = (
        cycle.hindcast(
            cycle.Record.from_monthly(months, ""), "2024-03", every=1, end="2024-05-05", method="persistence"
        )
        for months in (bundled.monthly, changed)
    )
    assert real.table["as_of"].max() == "2024-04"
    assert real.table.equals(other.table)


def test_the_cssi_file_of_5_may_2024_has_no_storm(heliaster, tmp_path):
    options = ["--offline", "--as-of", "2024-05-05", "--years", 1, "--cssi", tmp_path / "cssi.txt"]
    assert heliaster("cycle", "forecast", *options).code == 0
    assert cycle.read_space_weather(tmp_path / "cssi.txt").last_day == pd.Timestamp("2024-05-05")
