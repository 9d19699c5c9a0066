"""When alerts and outages are told, and in which words."""

import json
from types import SimpleNamespace

import pandas as pd
import pytest

from heliaster import flares
from heliaster.errors import HeliasterWarning
from heliaster.outlook.publishing.notices import Notices, update_notices

START = pd.Timestamp("2024-05-09")
HOUR = pd.Timedelta(hours=1)
DOWN = {"SHARP records": "JSOC answered 503."}
REGION = {
    "harpnum": 9997,
    "noaa_ars": "13664",
    "flare_class": "X",
    "horizon_h": 24,
    "probability": 0.3,
    "alert": 1,
    "flags": "",
    "drivers": "raised by its spots (Fkc); raised by flare history (2 X in 48 h)",
    "inputs": "sharp summaries flares",
    "latitude": -19.0,
    "longitude": 20.0,
    "previous_ar": None,
    "due_time": pd.NaT,
}
QUIET = {"alert": 0, "probability": 0.02}
DISK = {"harpnum": None, "noaa_ars": "", "latitude": None, "longitude": None}


def issue(notices, hour, *regions, problems=None):
    """Run with the given changes to `REGION`, beside a quiet full disk. Return the new notices."""
    at = START + hour * HOUR
    rows = [REGION | changes for changes in (*regions, DISK | QUIET)]
    table = pd.DataFrame(rows).astype({"harpnum": "Int64", "previous_ar": "Int64"}).assign(issue_time=at)
    count = len(notices.notices)
    update_notices(notices, SimpleNamespace(at=at, kind="live", flares=table, problems=problems or {}), str)
    return notices.notices[count:]


def titles(notices):
    return [notice.title for notice in notices]


@pytest.fixture
def notices():
    return Notices()


def test_an_alert_is_told_in_sentences(notices):
    (notice,) = issue(notices, 10, {})
    assert (notice.title, notice.link) == ("Alert: X flares from AR 13664", "AR 13664")
    assert notice.text == (
        "The chance of a flare of class X or stronger from AR 13664 (S19W20) is 30% in the 24 hours from "
        "10:00 UTC on 9 May 2024. The risk is raised by its spots and flare history."
    )


def test_an_alert_stands_until_its_last_forecast_has_run_out(notices):
    issue(notices, 0, {})
    for hour, changes in [(1, QUIET), (23, QUIET), (24, {}), (47, QUIET)]:
        assert issue(notices, hour, changes) == []
    assert titles(issue(notices, 48, QUIET)) == ["Cleared: X flares from AR 13664"]
    assert titles(issue(notices, 49, {})) == ["Alert: X flares from AR 13664"]
    assert len({notice.id for notice in notices.notices}) == 3


def test_missing_data_clears_nothing_however_long_it_lasts(notices):
    issue(notices, 0, {})
    issue(notices, 1, {"inputs": "summaries flares"}, problems=DOWN)
    issue(notices, 30, QUIET, problems=DOWN)
    issue(notices, 200, problems=DOWN)
    issue(notices, 201, QUIET)
    assert [(notice.time, notice.title) for notice in notices.notices[1:]] == [
        ("2024-05-10T06:00Z", "Missing: SHARP records"),
        ("2024-05-17T09:00Z", "Cleared: X flares from AR 13664"),
        ("2024-05-17T09:00Z", "Restored: SHARP records"),
    ]


def test_an_input_that_the_alert_never_had_does_not_hold_it(notices):
    issue(notices, 0, {"inputs": "summaries flares"}, problems=DOWN)
    assert "Cleared: X flares from AR 13664" in titles(issue(notices, 24, QUIET, problems=DOWN))


def test_a_short_outage_wakes_nobody(notices):
    for hour, problems in enumerate([DOWN, DOWN, DOWN, {}, DOWN]):
        assert issue(notices, hour, problems=problems) == []


@pytest.mark.parametrize(
    ("before", "after", "first_name"),
    [
        ({"noaa_ars": ""}, {}, "HARP 9997"),
        ({"noaa_ars": "13664,13668"}, {}, "AR 13664, 13668"),
        ({"noaa_ars": "13638", "harpnum": None, "due_time": START}, {"previous_ar": 13638}, "old AR 13638"),
    ],
)
def test_a_region_keeps_its_alert_under_a_new_name(notices, before, after, first_name):
    assert titles(issue(notices, 0, before)) == [f"Alert: X flares from {first_name}"]
    assert issue(notices, 20, after) + issue(notices, 30, after | QUIET) == []
    (end,) = issue(notices, 44, after | QUIET)
    assert end.title == "Cleared: X flares from AR 13664"
    assert end.text.startswith(f"This alert began under the name {first_name}.")


def test_a_harp_that_loses_its_number_for_a_while_raises_no_second_alert(notices):
    issue(notices, 0, {})
    assert issue(notices, 1, {"harpnum": None}, {"noaa_ars": ""}) + issue(notices, 30, {"noaa_ars": ""}) == []


def test_two_alerts_that_prove_to_be_of_one_region_end_once_and_with_the_later(notices):
    issue(notices, 0, {"noaa_ars": ""})
    issue(notices, 10, {"noaa_ars": ""} | QUIET, {"harpnum": None})
    assert issue(notices, 30, QUIET) == []
    assert titles(issue(notices, 34, QUIET)) == ["Cleared: X flares from AR 13664"]


@pytest.mark.parametrize(
    ("longitude", "words"),
    [(85.0, "AR 13664 set behind the west limb on 9 May 2024."), (20.0, "AR 13664 is no longer among")],
)
def test_a_region_that_is_gone_is_said_to_have_set_only_if_it_has(notices, longitude, words):
    issue(notices, 0, {"longitude": longitude})
    assert issue(notices, 24)[0].text.startswith(words)


def test_a_replay_of_an_earlier_date_forgets_the_later_alerts(notices):
    issue(notices, 1000, {})
    assert (issue(notices, 0), notices.alerts) == ([], [])


def test_the_released_state_opens_and_a_damaged_entry_costs_only_itself(tmp_path):
    notice = {
        "time": "2024-05-09T00:00Z",
        "topic": "alert",
        "title": "A",
        "text": "B",
        "id": "C",
        "sent": ["k"],
    }
    released = {
        "id": "urn:uuid:1",
        "notices": [notice | {"time": 5}, notice, None, notice | {"text": None}, notice | {"sent": 3}],
        "alerts": {"X flares from AR 13664": "2024-05-09T00:00Z", "X flares from the Sun": "soon"},
        "missing": {"Flare list": "2024-05-08T00:00Z"},
        "reported": ["Flare list"],
        "has_forecast": True,
    }
    path = tmp_path / "state.json"
    path.write_text(json.dumps(released).ljust(100_000))
    with pytest.warns(HeliasterWarning, match="a damaged entry"):
        notices = Notices.read(path)
    assert [(notice.id, notice.sent) for notice in notices.notices] == [("C", ["k"])]
    assert titles(issue(notices, 1, {})) == ["Restored: Flare list"]
    path.write_text(notices.json())
    assert Notices.read(path) == notices
    path.write_text("{")
    with pytest.warns(HeliasterWarning, match="afresh"):
        assert Notices.read(path).alerts == []


def test_ar_13590_has_one_x_alert_that_stands_at_its_x6_flare(data, notices):
    table = flares.forecast(
        data / "flares/sharp/nrt_96min_2021_2026.parquet",
        events=data / "flares/events/swpc_flares_2010_2024.csv",
        summaries=data / "flares/regions/srs_regions_20220215_20240602.csv",
        start="2024-02-22T00:00",
        end="2024-02-22T22:00",
        every="1h",
    )
    for at, rows in table.groupby("issue_time"):
        update_notices(notices, SimpleNamespace(at=at, kind="live", flares=rows, problems={}), str)
    told = [title for title in titles(notices.notices) if title.endswith("X flares from AR 13590")]
    assert told == ["Alert: X flares from AR 13590"]
