"""The pages of the cycle commands, in Chromium."""

import pandas as pd
import pytest

from tests.browser import MARKUP, assert_sound, table_rows


@pytest.fixture
def report(heliaster, visit, tmp_path):
    """Run a cycle command, and return its open page and the table that it wrote."""

    def run(*arguments):
        outputs = ["--out", tmp_path / "table.csv", "--report", tmp_path / "page.html"]
        result = heliaster("cycle", *arguments, *outputs)
        assert result.code == 0, result.err
        return visit(tmp_path / "page.html"), pd.read_csv(tmp_path / "table.csv")

    return run


def test_an_old_record_still_gives_the_flux_of_day_40_and_of_2035(report, bundled_forecast):
    page, table = report("forecast", "--offline")
    assert "months ago" in page.locator(".banner").first.inner_text()
    assert "have all passed" in page.inner_text("#day-by-day .lead")

    days, day_40 = table_rows(page, "Day"), bundled_forecast.daily.table.iloc[39]
    assert len(days) == 45
    assert days[39]["Date"] == "29 Aug 2025 (past)"
    assert days[39]["F10.7 (sfu)"] == f"{day_40['f107_obs']:.0f}"

    years, june_2035 = table_rows(page, "Basis"), table.set_index("month").loc["2035-06"]
    assert [row["Month"] for row in years] == [f"Jun {year}" for year in range(2025, 2036)]
    assert years[-1]["F10.7 (sfu)"] == f"{june_2035['f107_obs']:.0f}"
    page.locator("#year-by-year .chart").first.press("End")
    assert page.inner_text("#tip").startswith(f"Jun 2035\nForecast {june_2035['f107_obs']:.0f} sfu\n")
    assert_sound(page)


def test_a_daily_hindcast_opens_with_its_errors(report, weather):
    page, table = report("daily", "--offline", "--from", "2020-01-01", "--to", "2020-01-15")
    nearest = table[table["lead"] <= 3]
    errors = nearest["f107_obs"] - weather.daily["f107_obs"][nearest["date"]].to_numpy()
    assert (
        f"{(errors**2).mean() ** 0.5:.1f} sfu at 1 to 3 days ahead"
        in page.locator(".lead").first.inner_text()
    )
    assert table_rows(page, "Day")[39]["F10.7 (sfu)"] == f"{table['f107_obs'].iloc[-6]:.0f}"
    assert_sound(page)


def test_an_ensemble_gives_the_median_of_its_members(report):
    page, table = report("ensemble", "--offline", "--as-of", "2024-07-31", "--samples", 51)
    day_40 = table_rows(page, "Day")[39]
    members = table[table["date"] == "2024-09-09"]
    assert (day_40["Day"], day_40["F10.7 (sfu)"]) == ("9 Sep 2024", f"{members['f107_obs'].median():.0f}")
    assert_sound(page)


@pytest.mark.parametrize(
    ("origins", "finding", "charts"),
    [
        ("--from 2010-01 --every 12", "of the 14 outcomes", 7),
        ("--from 2010-01 --to 2010-01", "One outcome is no measure of skill", 1),
        ("--from 2024-10 --every 1", "4 months before the last observed month", 1),
        ("--from 2024-12", "No outcome is known yet", 1),
    ],
)
def test_a_hindcast_draws_only_what_it_knows(report, silso_file, tmp_path, origins, finding, charts):
    record = tmp_path / f"{MARKUP.replace('/', '')}.csv"
    record.write_bytes(silso_file.read_bytes())
    page, _ = report("hindcast", "--sunspots", record, "--method", "persistence", *origins.split())
    assert finding in page.inner_text(".lead")
    assert record.name in page.inner_text("header")
    assert page.locator(".chart").count() == charts
    assert page.locator(".gap").count() == ("--to" not in origins)
    assert_sound(page)
