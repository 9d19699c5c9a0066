"""The page in Chromium."""

import re
from dataclasses import replace
from pathlib import Path

import pytest

from heliaster import outlook
from heliaster.flares.live import read_observations
from heliaster.outlook.page import Links, OutlookPage
from heliaster.tables import write_table
from tests.browser import MARKUP, layout_faults
from tests.outlook.replies import AT, DAY

HOUR = DAY / 24


@pytest.fixture
def visit(visit):
    """Open pages at the simulated day's time, unless another is given."""

    def open_page(address, at=AT, **options):
        return visit(address, at if options.get("java_script_enabled", True) else None, **options)

    return open_page


@pytest.fixture
def site(usual):
    found = usual()
    return found, outlook.publish(found, "site")


def shown_region(page):
    return page.locator(".region:visible h2").all_inner_texts()


def test_a_region_is_chosen_by_row_mark_keyboard_or_address_and_its_charts_give_values(site, visit):
    found, path = site
    page, names = visit(path, reduced_motion="reduce"), found.regions["region"].tolist()
    assert shown_region(page) == names[:1]
    page.locator("tr", has_text=names[1]).first.click()
    assert shown_region(page) == [names[1]]
    page.locator(".mark", has_text=names[2]).locator("text").click()
    assert shown_region(page) == [names[2]]
    page.reload()
    assert shown_region(page) == [names[2]]
    page.locator("#regions").get_by_role("link", name=names[0]).press("Enter")
    assert shown_region(page) == names[:1]
    page.keyboard.press("Tab")
    assert re.match(rf"10 Feb 10:00\nC .*\nM {found.regions['probability'][0]:.0%}", page.inner_text("#tip"))
    page.keyboard.press("ArrowLeft")
    assert page.inner_text("#tip").startswith("10 Feb 04:00")
    page.locator(".region:visible .keywords .chart").last.hover()
    assert re.fullmatch(r"\d+ Feb \d\d:\d\d\n\d\.\d\d.10²[²¹] Mx", page.inner_text("#tip"))
    page.locator("h1").hover()
    assert page.is_hidden("#tip")


def test_the_page_fits_a_phone_has_a_dark_mode_and_reads_without_javascript(site, visit):
    found, path = site
    assert path.stat().st_size < 2.5e6
    phone = visit(path, width=360, color_scheme="dark")
    assert phone.evaluate("document.documentElement.scrollWidth") == 360
    assert phone.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(13, 16, 21)"
    plain = visit(path, java_script_enabled=False)
    assert sorted(shown_region(plain)) == sorted(found.regions["region"])
    assert f"{found.regions['probability'][0]:.0%}" in plain.inner_text("#regions tbody tr")


def test_an_old_page_says_so_whether_opened_late_or_left_open(usual, visit):
    path = outlook.publish(usual(), "site", next_run="1h")
    page = visit(path, AT + HOUR / 2)
    assert (page.inner_text("header .age"), page.is_hidden("#late")) == ("30 minutes old", True)
    page.clock.fast_forward("05:00:00")
    assert page.inner_text("#late").startswith(
        "This forecast is 5 hours old. It does not describe the Sun now."
    )
    assert "3 days old. Its first day has passed." in visit(path, AT + 3.1 * DAY).inner_text("#late")


def test_a_served_page_reloads_once_it_is_replaced(site, visit, archives, usual):
    archives.on(
        "/index.html", lambda handler: handler.send(site[1].read_bytes(), 200, {"Content-Type": "text/html"})
    )
    page = visit(archives.url + "/index.html")
    page.evaluate("window.kept = true")
    with page.expect_request_finished():
        page.clock.fast_forward("01:00")
    assert page.evaluate("window.kept")
    outlook.publish(usual(AT + HOUR), "site")
    with page.expect_event("load"):
        page.clock.fast_forward("01:00")
    assert "11:00 UTC" in page.inner_text("h1")


def test_markup_in_any_name_stays_text(archives, sun, visit, tmp_path):
    # A file name cannot hold the slash of a closing tag.
    name = "<script>console.error(1).csv"
    write_table(sun.records, tmp_path / name)
    found = outlook.run(read_observations(tmp_path / name, sun.flares, sun.summaries), at=AT)
    observed = found.nowcast.inputs
    flares = replace(observed.flares, table=observed.flares.table.assign(goes_class="M" + MARKUP))
    assert not found.history.empty
    odd = replace(
        found,
        nowcast=replace(
            found.nowcast,
            table=found.flares.assign(drivers=MARKUP, flags=MARKUP.replace(" ", "/")),
            inputs=replace(observed, flares=flares),
        ),
        sources=found.sources.assign(problem=MARKUP),
    )
    vars(odd)["history"] = found.history
    page = visit(outlook.publish(odd, tmp_path / "site"))
    page.locator("#xrays .chart").hover()
    assert MARKUP in page.inner_text("#tip")
    assert name in page.inner_text("#sources")
    assert MARKUP in page.inner_text(".region.chosen")
    assert (page.locator("body script").count(), page.locator("img").count()) == (0, 0)


def test_a_newcomer_with_no_data_is_led_to_the_labelled_example(archives, visit, tmp_path):
    page = visit(outlook.publish(outlook.run(), tmp_path / "site"))
    address = page.get_by_role("link", name="simulated regions").get_attribute("href")
    example = visit(Path(tmp_path, "site", address))
    assert "The regions are simulated" in example.inner_text("main")
    assert shown_region(example)[0].endswith("(simulated)")
    assert not (tmp_path / "log/simulated").exists()


WIDTHS = (320, 390, 700, 1024, 1400)


def test_no_text_overlaps_on_a_busy_day_with_swpcs_column(site, visit):
    page = visit(site[1])
    assert "SWPC M" in page.inner_text("#regions thead")
    assert "SWPC" in page.inner_text("#days tbody")
    assert "radio blackout R3 or above" in page.inner_text("#days")
    assert layout_faults(page, WIDTHS, text_sizes=(100, 200)) == []


def test_a_spotless_sun_is_called_so_and_no_text_overlaps(archives, real, visit, tmp_path):
    page = visit(outlook.publish(outlook.run(real, at="2019-12-01T12:00"), tmp_path / "site"))
    assert page.inner_text(".lead").startswith("The Sun is spotless and quiet. M flares are very unlikely")
    assert page.locator(".warning:visible").all_inner_texts() == []
    assert layout_faults(page, WIDTHS, text_sizes=(100, 200)) == []


def test_a_phones_first_screen_has_the_top_region_the_bulletin_and_yesterdays_page(usual, visit):
    outlook.publish(usual(AT - DAY), "site")
    page = visit(outlook.publish(usual(), "site"), width=390)
    links = [page.locator("nav").get_by_role("link", name=name) for name in ("Bulletin", "Yesterday")]
    assert [link.get_attribute("href") for link in links] == ["bulletin.txt", "earlier/20310209T1000.html"]
    assert all(part.bounding_box()["y"] < 650 for part in [*links, page.locator("#regions tbody tr").first])


def test_a_daily_page_is_not_late_until_its_next_run_is(usual, visit, tmp_path):
    path = tmp_path / "daily.html"
    path.write_text(OutlookPage(usual()).html(Links(next_due=AT + DAY)), encoding="utf-8")
    page = visit(path, AT + 25 * HOUR)
    assert page.is_hidden("#late")
    page.clock.fast_forward("02:00:00")
    assert page.inner_text("#late").startswith("This forecast is 27 hours old.")
