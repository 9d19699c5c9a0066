"""The page of `flares forecast --report`, in Chromium."""

import re

import pandas as pd
import pytest

from heliaster import flares
from heliaster.flares.data.examples import write_examples
from heliaster.reports.flare_forecast.page import forecast_page
from heliaster.reports.flare_forecast.regions import latest_names
from tests.browser import MARKUP, layout_faults

AT = "2031-02-20T06:00"


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples")
    write_examples(folder)
    names = {"sharp": "sharp", "events": "flares", "summaries": "summaries"}
    return {option: folder / f"flares/simulated_{name}.csv" for option, name in names.items()}


@pytest.fixture
def report(heliaster, files, visit, tmp_path):
    """Return a function that runs the command, and gives its page, its table and what it said."""

    def run(*options, **other_files):
        given = [f"--{name}={path}" for name, path in (files | other_files).items() if path]
        page, table = tmp_path / "page.html", tmp_path / "table.csv"
        said = heliaster("flares", "forecast", *given, *options, "--report", page, "--out", table).err
        return visit(page), pd.read_csv(table, dtype={"noaa_ars": str}), said

    return run


def of_regions(table):
    return table[table["noaa_ars"].notna() & (table["flare_class"] == "M")]


@pytest.mark.parametrize(
    "options",
    [[], ["--by", "harp"], ["--days", 3], ["--class", "M5", "--horizon", 12]],
    ids=["by region", "by HARP", "by day", "one target"],
)
def test_one_issue_time_shows_the_tables_chances(report, options):
    page, table, _ = report("--at", AT, *options)
    rows = table[table["day"] == 1] if "day" in table else table[table["horizon_h"] <= 24]
    top = rows[rows["noaa_ars"].notna() & rows["flare_class"].str.startswith("M")].iloc[0]
    first_row = page.inner_text("#regions tbody tr")
    assert top["noaa_ars"] in first_row
    assert f"{top['probability']:.0%}" in first_row
    assert page.inner_text(".region.chosen h2") == f"AR {top['noaa_ars']} (simulated)"
    assert ("Δ" in page.inner_text("#regions thead")) == ("day" not in table)
    assert layout_faults(page) == []


@pytest.mark.parametrize("by", ["region", "harp"])
def test_a_range_opens_with_its_riskiest_region_and_hatches_what_has_no_data(report, by):
    page, table, said = report("--from", "2031-02-01", "--to", "2031-04-15", "--every", "12h", "--by", by)
    rows = of_regions(table).query("horizon_h == 24")
    top = rows.loc[rows["probability"].idxmax()]
    assert (
        f"The riskiest region was AR {top['noaa_ars']}, at up to {top['probability']:.0%}."
        in page.inner_text(".lead")
    )
    assert page.locator(".gap[title='no data on regions']").count() == 2
    warnings = re.findall(r"Only the full disk was forecast at \d+ of the \d+", " ".join(said.split()))
    assert warnings
    assert all(warning in page.inner_text("main") for warning in warnings)
    assert layout_faults(page) == []


def test_flares_that_are_not_known_are_not_drawn_as_none(report, files, tmp_path):
    listed = pd.read_csv(files["events"])
    listed[listed["start"] < "2031-02-10"].to_csv(tmp_path / "ended.csv", index=False)
    page, _, _ = report("--at", AT, events=tmp_path / "ended.csv")
    assert page.locator("#xrays .gap").count() == page.locator(".region.chosen .gap").count() == 1
    assert "None of C" not in page.inner_text("main")
    assert "flares may be missing" in page.inner_text("#xrays")
    page, _, _ = report("--from", "2031-02-18", "--to", "2031-02-20", events=None)
    assert page.inner_text("main").count("had no flare list") == 2


def test_a_forecast_of_the_training_span_says_so(report, data):
    folder = data / "flares"
    real = {
        "events": folder / "events/swpc_flares_2010_2024.csv",
        "summaries": folder / "regions/srs_regions_1996_2026.csv",
    }
    page, _, _ = report("--at", "2019-12-01", sharp=None, **real)
    assert "Forecasts within that period are no test of its skill" in page.inner_text(".banner")
    assert page.inner_text(".lead").startswith("The Sun is spotless. M flares are very unlikely")


def test_a_harp_keeps_one_name_while_its_numbers_change():
    rows = [(1, 7, ""), (2, 7, "13664"), (3, 7, "13664,13668"), (1, 8, "13600"), (3, 8, "13601")]
    rows += [(1, 9, ""), (3, 9, "13610"), (3, 9, "13611"), (3, None, "")]
    table = pd.DataFrame(rows, columns=["issue_time", "harpnum", "noaa_ars"]).astype({"harpnum": "Int64"})
    assert latest_names(table.assign(series="nrt")).tolist() == [
        *["AR 13664, 13668"] * 3,
        *("AR 13600", "AR 13601", "HARP 9", "AR 13610", "AR 13611", "Full disk"),
    ]


def test_markup_in_a_forecast_stays_text(files, visit, tmp_path):
    used = []
    table = flares.forecast(**files, at=AT, on_inputs=used.append).assign(drivers=MARKUP)
    forecast_page(table, used[0], flares.load_model()).write(tmp_path / "page.html")
    assert MARKUP in visit(tmp_path / "page.html").inner_text(".region.chosen")
