"""What the page draws, against independent answers."""

import io
import re

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from heliaster import outlook
from heliaster.flares.live import read_observations
from heliaster.outlook.disc import project, tilt
from heliaster.outlook.page import Links, OutlookPage
from heliaster.outlook.page.view import View
from heliaster.outlook.skill import reliability
from heliaster.outlook.surroundings import read_xrays
from heliaster.reports.flare_forecast.week import Week
from tests.outlook import replies
from tests.outlook.replies import AT, DAY


@pytest.mark.parametrize("time", pd.date_range("1999-01-05", "2026-01-01", periods=9))
def test_the_tilt_is_that_of_the_iau_pole_seen_from_erfas_earth(time):
    import erfa

    earth = erfa.epv00(time.to_julian_date(), 0)[0]["p"]
    pole = erfa.s2c(*np.radians([286.13, 63.87]))
    assert tilt(time) == pytest.approx(np.degrees(np.arcsin(earth @ pole / np.linalg.norm(earth))), abs=0.01)


def test_the_centre_of_the_disc_is_at_the_tilt_and_the_far_side_is_on_the_limb():
    places = project(np.array([7.0, 0, 37, -20, 20]), np.array([0.0, 0, 0, -120, 100]), 7)
    assert places[:3] == pytest.approx(np.array([[0, 0], [0, -np.sin(np.radians(7))], [0, 0.5]]))
    assert np.hypot(*places[3:].T) == pytest.approx(1)
    assert places[3, 0] < 0 < places[4, 0]


def test_the_change_is_against_the_forecast_of_a_day_earlier(archives, sun):
    files = read_observations(sun.records, sun.flares, sun.summaries)
    view = View(outlook.run(files, at=AT))
    before, after = (
        outlook.run(files, at=at)
        .flares.query("flare_class == 'M' and horizon_h == 24")
        .set_index("noaa_ars")["probability"]
        for at in (AT - DAY, AT)
    )
    expected = ((100 * after).round() - (100 * before).round())[after.index]
    changes = {
        subject.row.noaa_ars: subject.change("M") for subject in (view.flares.disk, *view.flares.regions)
    }
    assert changes == {name: None if np.isnan(change) else change for name, change in expected.items()}
    assert any(changes.values())


def test_a_missing_picture_is_listed_and_fails_nothing(today):
    found = outlook.run()
    assert (found.picture, found.problems) == (None, {})
    assert "404" in found.sources.loc["Picture of the Sun", "problem"]


def test_a_fresh_picture_is_cut_at_its_limb(usual):
    red = np.asarray(Image.open(io.BytesIO(usual().picture)).getchannel("R")) > 120
    assert red.mean() == pytest.approx(np.pi / 4, abs=0.01)


def test_xrays_are_the_long_band_without_gaps_read_as_zero():
    feed = pd.DataFrame(replies.xrays_feed(AT))
    feed.loc[[1, 3], "flux"] = [0, np.nan]
    assert read_xrays(feed)["flux"].tolist() == [5e-7] * (len(feed) // 2 - 2)


def test_reliability_bins_the_cases_that_both_forecast():
    cases = pd.DataFrame(
        {"probability": [0.1, 0.14, 0.9, 0.9], "theirs": [0.5, 0.5, 0.5, None], "happened": [0.0, 1, 1, 0]}
    )
    cases = cases.assign(forecaster=["SWPC"] * 3 + [""], day=1, noaa_ars="", flare_class="M")
    cases["issue_time"] = pd.date_range("2024-05-01", periods=4)
    bins = reliability(cases)
    assert bins["forecaster"].tolist() == ["Ours", "Ours", "SWPC"]
    assert bins.iloc[:, 1:].to_numpy() == pytest.approx(
        np.array([[2, 0.12, 0.5], [1, 0.9, 1], [3, 0.5, 2 / 3]])
    )


def test_a_crowded_sun_stays_within_the_size_limit(archives):
    records, events, summaries = replies.simulated_sun(300, 0.08, "2031-01-25")
    found = outlook.run(read_observations(records, events, summaries), at=AT)
    page = OutlookPage(found).html(Links())
    assert len(found.regions) > 140
    assert all(name in page for name in found.regions["region"])
    assert len(page.encode()) < 2e6


def test_old_13664_is_shown_as_due_and_no_region_is_both_forecast_and_without_data(archives, real):
    found = outlook.run(real, at="2024-05-27T06:00")
    assert "13692" in set(found.regions["noaa_ars"])
    assert not set(found.regions["noaa_ars"]) & set(found.without_data["noaa_ars"])
    assert re.search(r"(?s)Due to return.*?13664", OutlookPage(found).html(Links()))


def test_the_first_screen_names_a_risk_of_x_and_the_last_days_strongest_flare(archives, real):
    page = OutlookPage(outlook.run(real, at="2024-05-11T10:00")).html(Links())
    assert re.search(r"next 24 hours, and the chance of X is \d+%\. Watch AR 13664", page)
    assert "<b>X5.8</b> on 11 May 01:23, from AR 13664." in page
    assert not re.search(r"<li>[^<]*\de\+\d", page)


def drawn(real, at):
    return OutlookPage(outlook.run(real, at=at)).html(Links())


def test_a_region_behind_the_limb_is_said_to_be_there_in_its_row(archives, real):
    page = drawn(real, "2024-05-14T16:00")
    assert "behind the west limb" in re.search(r'(?s)<tr data-key="region-13664">.*?</tr>', page)[0]
    assert "HARP 10029, and are shared with AR 13671" in page


def test_a_region_that_has_just_set_is_named(archives, real):
    assert re.search(r"<b>AR 12992</b> .* went over the west limb", drawn(real, "2022-04-20T06:00"))


def test_flares_from_before_2020_are_drawn_and_named_on_todays_scale(real):
    # The X3.1 of 24 October 2014 is an X4.4 on today's scale.
    week = Week(real, pd.Timestamp("2014-10-25T12:00"))
    assert (week.strongest_flare.goes_class, week.strongest_flare.listed_as) == ("X4.4", "X3.1")
    label = week.xrays.labels[0]
    assert (label.text, label.y) == ("X4.4", pytest.approx(100 - week.xrays.y.percent(4.4e-4), abs=0.2))


def test_a_flare_list_that_has_ended_is_not_drawn_as_a_quiet_week(sun):
    files = read_observations(sun.records, sun.flares, sun.summaries)
    week = Week(files.until(AT), AT + 3.5 * DAY)
    assert [(gap.start, gap.width) for gap in week.xrays.gaps] == [pytest.approx((50, 50), abs=3)]
    assert "not complete" in week.flare_count
    assert Week(files, AT).xrays.gaps == []
