"""What the outlook issues: UTC days, blackouts, the bulletin, other forecasters, and facts about regions."""

import json
import re
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from heliaster import cycle, flares, outlook
from heliaster.cycle.space_weather import THREE_HOURLY
from heliaster.errors import HeliasterWarning, InputError
from heliaster.flares.data.events.classes import reaches
from heliaster.flares.data.forecasts import read_forecasts
from heliaster.flares.live import Nowcast, nowcast, read_observations
from heliaster.outlook import storms
from heliaster.outlook.comparison import CASE, their_chances
from heliaster.outlook.issued import check_names, read_issued
from heliaster.outlook.page import Links, OutlookPage
from heliaster.outlook.publishing.bulletin import bulletin_text
from heliaster.outlook.scoring import Record
from heliaster.outlook.skill import skill_notes
from heliaster.outlook.yesterday import changes
from heliaster.reports.flare_forecast.regions import describe_regions, regions_just_set
from tests.outlook.replies import AT, DAY

TODAY = AT.normalize()
HOUR = pd.Timedelta(hours=1)
# SWPC's forecast of the evening before TODAY: 41, 42 and 43% for M flares on its three days.
SWPC = pd.DataFrame(
    {"date": [TODAY - DAY]}
    | {
        f"{name}_class_{day}_day": base + day
        for name, base in zip("cmx", (90, 40, 10), strict=True)
        for day in (1, 2, 3)
    }
)
# The same chances of M flares, as a centre would keep them.
CENTRE = pd.DataFrame(
    {
        "issue_time": TODAY - 2 * HOUR,
        "window_start": pd.date_range(TODAY, periods=3),
        "M": ["41%", "42%", "43%"],
    }
)


def words(text):
    return " ".join(text.split())


@pytest.fixture(scope="module")
def runs(sun, tmp_path_factory):
    """Replays at AT and about a day later. The centre's table is gone by the second."""
    folder = tmp_path_factory.mktemp("products")
    given = read_observations(sun.records, sun.flares, sun.summaries, SWPC)
    first = outlook.run(given, at=AT, issued={"Centre": CENTRE}, log=folder)
    (folder / "replay/days/2000").mkdir(parents=True)
    (folder / "replay/days/2000/cut_short.json").write_text("{")
    with pytest.warns(HeliasterWarning, match="damaged"):
        second = outlook.run(given, at=AT + DAY + 2 * HOUR, log=folder)
    return first, second


def test_the_days_are_those_of_the_flare_forecast_and_stand_beside_swpcs(runs, sun):
    found = runs[0]
    expected = flares.forecast(sun.records, sun.flares, summaries=sun.summaries, at=AT, days=3)
    # The outlook leaves out a HARP whose last record is over four hours old, which changes the full disk a little.
    disk = found.by_day.query("region == 'Full disk' and flare_class == 'M'")
    table = disk.pivot(index="date", columns="forecaster", values="probability")
    assert table.index.tolist() == list(pd.date_range(TODAY, periods=4))
    assert table["SWPC"].tolist()[:3] == table["Centre"].tolist()[:3] == [0.41, 0.42, 0.43]
    ours = expected.query("harpnum.isna() and noaa_ars == '' and flare_class == 'M' and day > 0")
    assert table["Heliaster"].tolist()[1:] == pytest.approx(ours["probability"].tolist(), abs=1e-3)
    blackouts = found.blackouts.query("forecaster == 'SWPC' and date == @TODAY")
    assert blackouts[["level", "probability"]].to_numpy().tolist() == [["R1-R2", 0.41], ["R3 or above", 0.11]]


def test_the_files_give_each_day_apart(runs, tmp_path):
    found = runs[0]
    outlook.publish(found, tmp_path)
    for day in (1, 2, 3):
        message = tmp_path / f"scoreboard_day{day}.xml"
        assert ElementTree.parse(message).findtext(".//starttime") == f"{TODAY + day * DAY:%FT%TZ}"
        written = read_forecasts(message, flare_class="M").query("noaa_ars == ''")
        ours = found.days.query("harpnum.isna() and noaa_ars == '' and flare_class == 'M' and day == @day")
        assert written["horizon_h"].item() == 24
        assert written["probability"].item() == pytest.approx(ours["probability"].item(), abs=1e-4)
    assert len(pd.read_csv(tmp_path / "flare_days.csv")) == len(found.days)
    assert json.loads((tmp_path / "outlook.json").read_text())["blackouts"]
    bulletin = (tmp_path / "bulletin.txt").read_text()
    assert bulletin.isascii()
    assert max(map(len, bulletin.splitlines())) <= 72
    assert "SWPC gives 42% for M and 12% for X flares" in words(bulletin)
    rows = {line[:28].strip(): line[28:] for line in bulletin.splitlines()}
    assert rows["Radio blackout R1-R2"] == rows["M flare or stronger"]
    assert rows["Radio blackout R3 or above"] == rows["X flare"]


def test_another_forecaster_is_logged_and_scored_as_swpc_is(runs):
    settled = runs[1].settled.query("noaa_ars == '' and flare_class == 'M'")
    assert settled.set_index("forecaster")["theirs"].to_dict() == {"SWPC": 0.41, "Centre": 0.41}
    skill = runs[1].skill.query("scope == 'full disk' and flare_class == 'M'").set_index("forecaster")
    pd.testing.assert_series_equal(skill.loc["SWPC"], skill.loc["Centre"], check_names=False)
    assert skill.loc["Centre", ["first_day", "last_day", "days"]].tolist() == [TODAY, TODAY, 1]


def test_the_notes_give_the_dates_and_own_up_to_damage(runs):
    assert f"for 1 UTC day ({TODAY:%F})" in runs[1].skill_notes[0]
    assert runs[1].skill_notes[-1] == "1 log entry is damaged and left out."


def test_the_notes_account_for_every_day_that_is_left_out():
    same = {"day": 1, "noaa_ars": "", "flare_class": "M", "probability": 0.5}
    days = pd.to_datetime(["2024-05-06", "2024-05-07", "2024-05-09"])
    cases = pd.DataFrame({"issue_time": days, "happened": [1, 0, np.nan]} | same)
    others = pd.DataFrame({"issue_time": days[:1], "forecaster": "SWPC"} | same)
    assert skill_notes(Record(cases, others, 0), pd.Timestamp("2024-05-10T06:00")) == [
        "The scores of day 1 rest on 2 forecasts for 2 UTC days (2024-05-06 to 2024-05-07).",
        "The log holds no forecast of ours for 1 day (2024-05-08).",
        "The flare list does not give every outcome for 1 day (2024-05-09).",
        "The comparison with SWPC for the full disk leaves out 1 day (2024-05-07), "
        "for which the log has no forecast by SWPC.",
    ]


def test_the_change_is_from_what_was_issued(runs):
    first, second = runs
    assert first.yesterday == (AT - DAY, False)
    assert second.yesterday == (AT, True)
    before = second.changes.query("flare_class == 'M'").set_index("region")["before"]
    issued = first.regions.query("noaa_ars != ''").set_index("region")["probability"]
    assert before.reindex(issued.index).dropna().to_dict().items() <= issued.to_dict().items()
    assert before.reindex(issued.index).count() > 2


def test_a_bulletin_that_lacks_data_opens_with_that_and_reports_no_fall_since_yesterday(runs):
    whole = runs[1]
    assert "(it was" in words(bulletin_text(whole))
    sources = whole.sources.copy()
    sources.loc["Flare list", "problem"] = "SWPC did not answer."
    bulletin = words(bulletin_text(replace(whole, sources=sources)))
    assert re.search("Missing or out of date: Flare list.* may be too low. FLARES AND RADIO", bulletin)
    assert "(it was" not in bulletin


def test_a_harp_that_got_its_number_is_not_new():
    same = {"series": "nrt", "flare_class": "M", "horizon_h": 24, "issue_time": AT}
    today = pd.DataFrame({"harpnum": [7, 8], "noaa_ars": ["13001", "13002"], "probability": 0.09} | same)
    logged = pd.DataFrame({"harpnum": [7], "noaa_ars": "", "probability": 0.08} | same)
    assert changes(today, logged, pd.DataFrame())["before"].fillna(-1).tolist() == [0.08, -1]


def test_a_harp_is_set_against_the_chance_that_any_of_its_regions_flares():
    same = {"issue_time": TODAY, "day": 1, "flare_class": "M"}
    theirs = pd.DataFrame({"noaa_ars": ["13001", "13002", ""], "probability": [0.5, 0.2, 0.7]} | same)
    ours = pd.DataFrame({"noaa_ars": ["13001,13002", "13001,13003", "13002", ""]} | same)
    np.testing.assert_allclose(their_chances(ours, theirs, CASE), [0.6, np.nan, 0.2, 0.7])


@pytest.mark.parametrize("names", [["SWPC"], ["heliaster"], ["A", "a"], ["two\nlines"], [" "]])
def test_forecasters_need_names_of_their_own(names):
    with pytest.raises(InputError, match="name"):
        check_names(names)


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ({"issue_time": [AT], "flare_class": "M", "probability": 0.4}, "whole UTC day"),
        ({"issue_time": [TODAY], "probability": 0.4}, "C, M or X"),
    ],
)
def test_a_table_that_is_not_of_utc_days_and_known_classes_is_refused(table, cause):
    with pytest.raises(InputError, match=cause):
        read_issued("Centre", pd.DataFrame(table))


def test_the_met_offices_messages_are_for_its_four_days(data):
    rows = read_issued("MO_TOT1", data / "flares/issued/scoreboard_xml").query("flare_class == 'X'")
    assert rows["issue_time"].tolist() == list(pd.date_range("2016-03-22", periods=4))


def test_with_nothing_fresh_the_bulletin_says_so_and_an_unreadable_table_costs_only_itself(sun, tmp_path):
    with pytest.warns(HeliasterWarning, match="absent"):
        found = outlook.run(
            read_observations(sun.records),
            at=AT + 900 * DAY,
            issued={"Centre": tmp_path / "absent.csv"},
            log=tmp_path,
        )
    bulletin = words(bulletin_text(found))
    assert "There is no flare forecast" in bulletin
    assert "There is no forecast of F10.7 and Ap" in bulletin
    assert "No C, M or X flare" not in bulletin
    assert "Centre's forecasts" in found.problems
    assert str(tmp_path) not in outlook.publish(found, tmp_path / "site").read_text()


@pytest.fixture(scope="module")
def record(data):
    folder = Path(data) / "flares"
    return read_observations(
        None, folder / "events/swpc_flares_2010_2024.csv", folder / "regions/srs_regions_1996_2026.csv"
    )


def test_the_bulletin_of_a_storm_day_says_what_it_cannot_know(record, tmp_path):
    found = outlook.run(record, at="2024-05-11T22:00", log=tmp_path)
    bulletin = words(bulletin_text(found))
    assert "The strongest was X5.8 on 11 May at 01:23, from AR 13664." in bulletin
    assert "Ap was 105. That day had a geomagnetic storm of level G3 or above." in bulletin
    assert re.search(
        "CAUTION.*Storms are therefore not forecast here.*Forecast 12 May 13 May 14 May", bulletin
    )
    assert "Storm, G3 or above" not in bulletin
    assert found.ejection_caution in OutlookPage(found).html(Links())
    assert not found.quiet


def test_without_a_forecast_of_ap_the_page_and_the_bulletin_say_so(record, tmp_path):
    found = outlook.run(record, at="2019-12-01T06:00", log=tmp_path)
    unknown = dict.fromkeys(["ap", "ap_p05", "ap_p95", "chance_g1", "chance_g3"], np.nan)
    found = replace(found, daily=replace(found.daily, table=found.daily.table.assign(**unknown)))
    for text in (OutlookPage(found).html(Links()), words(bulletin_text(found))):
        assert "There is no forecast of Ap, because its record is too old." in text
        assert not re.search(r"\bnan\b", text)


def test_the_rates_of_storms_after_strong_flares_are_those_of_the_record(data):
    lists = [data / f"flares/events/swpc_flares_{years}.csv" for years in ("1996_2009", "2010_2024")]
    listed = flares.read_events(lists).table
    observed = cycle.read_space_weather(data / "sunspots/precursors/SW-All.txt").observed
    highest_ap = observed.loc["1997":"2024", THREE_HOURLY].max(axis=1)
    strong_days = listed["start"][reaches(listed["flux"].to_numpy(), storms.STRONG_FLARE)].dt.normalize()
    days_after = [strong_days + days * DAY for days in range(1, storms.TRAVEL_DAYS + 1)]
    after_flares = highest_ap[highest_ap.index.isin(pd.concat(days_after))]
    rates = {"G1": (after_flares >= 39).mean(), "G3": (after_flares >= 111).mean()}
    assert rates == pytest.approx(storms.STORM_RATES, abs=0.005)


def test_the_bulletin_names_flares_from_before_2020_on_todays_scale(record, tmp_path):
    bulletin = words(bulletin_text(outlook.run(record, at="2017-09-06T22:00", log=tmp_path)))
    # This flare is listed as X9.3.
    assert re.search(
        r"The strongest was X13\S* on 6 Sep at 12:02, from AR 12673. Classes are on today's", bulletin
    )


def test_a_spotless_sun_is_called_quiet(record, tmp_path):
    found = outlook.run(record, at="2019-12-01T10:00", log=tmp_path)
    bulletin = bulletin_text(found)
    assert "The Sun is spotless and quiet." in bulletin
    assert "issing" not in bulletin
    assert "CAUTION" not in bulletin


def test_regions_at_the_limb_and_beyond_it_are_named(record):
    model = flares.load_model()
    regions = describe_regions(nowcast(record, pd.Timestamp("2024-05-14T16:00"), model)).set_index("region")
    assert regions.loc["AR 13664", "limb"] == "behind the west limb"
    assert regions.loc["AR 13676", "limb"] == ""
    current = nowcast(record, pd.Timestamp("2022-04-20T06:00"), model)
    assert regions_just_set(current, current.table["noaa_ars"])["region"].tolist() == ["AR 12992"]


def test_shared_keywords_and_a_harp_beside_a_listed_region_are_said(record):
    table = pd.DataFrame(
        {
            "harpnum": pd.array([1, 1, None, 2, 3], "Int64"),
            "noaa_ars": ["13001", "13002", "13003", "", ""],
            "latitude": 10.0,
            "longitude": [0.0, 5, -70, -62, 8],
        }
    ).assign(flare_class="M", horizon_h=24, due_time=pd.NaT)
    regions = describe_regions(Nowcast(AT, record, table, flares.load_model()))
    assert regions["shares_with"].tolist() == ["AR 13002", "AR 13001", "", "", ""]
    assert regions["may_be"].tolist() == ["", "", "", "AR 13003", ""]


def test_no_driver_quotes_a_change_that_explains_nothing(record):
    year = {"start": "2025-01-01T12:00", "end": "2025-06-30", "every": "24h"}
    table = flares.forecast(summaries=record.summaries, flare_class="M", horizon_h=24, **year)
    drivers = table["drivers"]
    assert not drivers[table["due_time"].notna()].str.contains("in a day").any()
    assert drivers.str.contains(r"raised by the change in its spot area \(\+[1-9]").any()
    assert not drivers.str.contains(
        r"[+-]0 millionths|raised by the change in its spot area \(-|summary's age"
    ).any()
