"""The parts that all pages share, on arrays and in Chromium."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from heliaster.reports.kit import axes
from heliaster.reports.kit.axes import Axis
from heliaster.reports.kit.chart import Chart
from heliaster.reports.page import Page
from tests.browser import MARKUP, layout_faults

START = pd.Timestamp("2024-05-08")

ZOOM_SCRIPT = """
addEventListener("choose", (event) => (document.title = event.detail));
addEventListener("DOMContentLoaded", () => {
  const values = pageData("values");
  zoomChart(document.getElementById("wave"), {
    x: { title: "Wavelength", values },
    panels: [{ title: "Flux", lines: [{ name: "data", style: "plain", values: values.map((x) => x / 1000) }] }],
    marks: [{ name: "H-alpha", at: [6564.6], span: [6500, 6630] }],
  });
});
"""


def test_lines_and_bands_break_at_missing_values():
    days, values = pd.date_range(START, periods=5), [1, 10, np.nan, 100, 1e9]
    chart = Chart("", Axis(days[0], days[-1]), Axis(1, 100, logarithmic=True))
    chart.line(days, values, "")
    chart.band(days, 1, values, "")
    assert [steps for steps, _ in chart.paths] == [
        "M0 100h0L25 50M75 0h0L100 0",
        "M0 100L25 100L25 50L0 100Z",
        "M75 100L100 100L100 0L75 0Z",
    ]


@given(st.lists(st.integers(-(10**9), 10**9).map(lambda count: count / 1000) | st.just(np.nan), max_size=4))
def test_a_number_axis_holds_any_values_with_a_few_distinct_labels(values):
    axis = axes.numbers(values)
    labels = [label for _, label in axis.ticks]
    assert 2 <= len(set(labels)) == len(labels) <= 7
    assert all(axis.low - 1e-6 <= value <= axis.high + 1e-6 for value in values if not np.isnan(value))


@pytest.mark.parametrize("days", [0, 1, 7, 13, 45, 80, 400, 4000, 100_000])
def test_a_time_axis_of_any_length_has_ticks(days):
    assert 1 <= len(axes.times(START, START + pd.Timedelta(days=days)).ticks) <= 13


@pytest.fixture
def report(visit, tmp_path):
    stars = pd.DataFrame(
        {
            MARKUP: [MARKUP, *(f"star{number}" for number in range(1, 30))],
            "alias": [f"HD {1000 + number}" for number in range(30)],
            "teff": [np.nan, *np.linspace(9000, 12_000, 29)],
            "flags": ["", "low_snr", "low_snr binary"] * 10,
        }
    )
    chart = Chart(
        MARKUP, axes.numbers(0, 10, title=MARKUP), axes.numbers(0, 10, reverse=True), legend={"C": MARKUP}
    )
    chart.scatter([2, 8], [2, 8], "C")
    chart.read_out_points([2, 8], [2, 8], [MARKUP, "second"], keys=["one", "two"])
    chart.label([5, 5.1], [5, 5], ["covers", "covered"])
    chart.unknown(9, 10)
    page = Page(MARKUP, MARKUP)
    page.warn(["A warning."], ["A note."])
    page.finding(MARKUP)
    page.heading(MARKUP)
    page.table(
        pd.DataFrame({f"column {number}": [12345.0, np.nan] for number in range(12)}), bars=["column 1"]
    )
    page.chart(chart)
    page.searchable_table(stars, {"teff": ",.0f"}, name="stars", hidden=["alias"], filters=["flags"])
    page.zoom_chart("wave")
    page.data("values", list(range(4000, 9001, 5)))
    page.script(ZOOM_SCRIPT)
    page.write(tmp_path / "report.html")
    return visit(tmp_path / "report.html", reduced_motion="reduce")


def test_a_report_fits_any_screen_keeps_markup_as_text_and_says_when_a_table_scrolls(report):
    assert report.locator("img").count() == 0
    assert report.inner_text("h1") == report.inner_text("#stars tbody td") == MARKUP
    assert report.inner_text(".banner") == "A warning."
    assert layout_faults(report, widths=(1280, 320), text_sizes=(200, 100)) == []
    assert report.locator(".scroll-hint").first.is_visible()
    table = report.locator(".scroll").first
    before = table.locator("tbody th").first.bounding_box()["x"]
    table.evaluate("frame => frame.scrollTo(300, 0)")
    assert table.locator("tbody th").first.bounding_box()["x"] == before
    report.add_style_tag(content=".chart .crowded { visibility: visible }")
    assert any('"covers"' in fault and '"covered"' in fault for fault in layout_faults(report, widths=(390,)))


def test_rows_are_searched_filtered_sorted_and_chosen_and_charts_are_read_and_zoomed(report):
    names = report.locator("#stars tbody td:first-child")
    report.get_by_label("Search the table").fill("HD 1017")
    assert names.all_inner_texts() == ["star17"]
    report.locator("#stars tbody tr").press("Enter")
    assert report.title() == "17"
    report.get_by_label("Search the table").fill("")
    report.locator("#stars select").select_option(label="binary (10)")
    report.locator("#stars th", has_text="teff").click(click_count=2)
    report.wait_for_selector("#stars .dt-ordering-desc")
    assert names.all_inner_texts()[:2] == ["star29", "star26"]

    report.locator(".charts .chart").click(position={"x": 200, "y": 40})
    assert (report.inner_text("#tip"), report.title()) == (MARKUP, "one")

    report.get_by_role("button", name="H-alpha").click()
    assert report.get_attribute("#wave", "data-span") == "6500.0 6630.0"
    report.locator("#wave .chart").hover()
    assert report.inner_text("#tip") == "Wavelength 6565\ndata 6.565"
    report.mouse.wheel(0, -500)
    report.wait_for_selector("#wave:not([data-span='6500.0 6630.0'])")
    low, high = map(float, report.get_attribute("#wave", "data-span").split())
    assert 6500 < low < 6565 < high < 6630
