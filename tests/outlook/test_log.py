import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from heliaster import flares, outlook
from heliaster.errors import InputError
from heliaster.flares.live import read_observations
from heliaster.outlook import ForecastLog
from heliaster.outlook.skill import running_skill
from tests.outlook import replies
from tests.outlook.replies import AT, DAY

VERSION_1 = Path(__file__).with_name("fixtures") / "log_v1"


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*.json")}


def test_runs_only_add_and_skill_appears_once_a_day_has_closed(today, travel, sun):
    first = outlook.run()
    assert first.skill.empty
    before = contents("log")
    travel(AT + DAY)
    second = outlook.run()
    assert before.items() <= contents("log").items()
    logged = ForecastLog().read()
    assert logged["probability"].tolist() == [*first.flares["probability"], *second.flares["probability"]]
    assert (
        len(flares.verify(logged, sun.flares, flare_class="C", horizon_h=24).cases)
        == (~logged["flags"].str.contains("due_to_return")).sum() / 9
    )

    day = first.beside_swpc.query("flare_class == 'M' and noaa_ars != ''").dropna(subset="swpc")
    in_window = sun.flares["start"].between(AT.normalize(), AT.normalize() + DAY, inclusive="right")
    flared = (
        day["noaa_ars"].astype(int).isin(sun.flares[in_window & (sun.flares["goes_class"] >= "M")]["noaa_ar"])
    )
    skill = second.skill.query("day == 1").set_index(["scope", "flare_class"]).loc["regions", "M"]
    assert 0 < skill["flared"] == flared.sum() < skill["cases"] == len(day)
    for name, column in (("bss", "probability"), ("their_bss", "swpc")):
        assert skill[name] == pytest.approx(1 - ((day[column] - flared) ** 2).mean() / flared.var(ddof=0))
    assert "Both forecasters are scored on the same cases" in outlook.publish(second, "outlook").read_text()

    # By now SWPC's list has forgotten that day, but the log has not.
    travel(AT + 35 * DAY)
    later = outlook.run()
    pd.testing.assert_frame_equal(later.skill.query("day == 1"), second.skill)
    assert "The log holds no forecast of ours for 33 days" in later.skill_notes[1]


def test_a_day_keeps_its_first_forecast_and_gains_swpcs_when_that_comes_late(today, travel, sun):
    today.on("solar_probabilities", 500)
    first = outlook.run().beside_swpc
    assert first.query("noaa_ars == ''")["swpc"].isna().all()
    travel(AT + DAY)
    skill = outlook.run().skill.query("scope == 'full disk' and day == 1")
    assert skill["forecaster"].tolist() == ["SWPC"] * 3
    logged = ForecastLog().read("days").query("entry == 0 and day == 1")
    assert logged["probability"].tolist() == first["probability"].tolist()


def test_a_revised_flare_list_revises_the_outcome(today, travel, sun):
    outlook.run()
    travel(AT + DAY)
    assert outlook.run().skill.query("flare_class == 'M'")["flared"].all()
    travel(AT + 1.1 * DAY)
    today.on("edited_events", replies.events_feed(sun.flares.assign(goes_class="C1.0"), AT + 1.1 * DAY))
    assert not outlook.run().skill.query("flare_class == 'M'")["flared"].any()
    assert ForecastLog().read("outcomes")["entry"].nunique() == 2


def test_skill_is_scored_on_the_cases_that_both_forecast():
    cases = pd.DataFrame(
        {
            "issue_time": pd.date_range("2031-01-01", periods=7),
            "noaa_ars": pd.array(list("1234567"), "str"),
            "flare_class": "M",
            "probability": [0.9, 0.9, 0.9, 0.1, 0.1, 0.1, 0.0],
            "day": 1,
            "forecaster": ["SWPC"] * 6 + [""],
            "theirs": [0.5] * 6 + [None],
            "happened": [1.0, 1, 1, 0, 0, 0, 1],
        }
    )
    skill = running_skill(cases).iloc[0]
    assert skill[["cases", "flared", "bss", "their_bss"]].tolist() == pytest.approx([6, 3, 0.96, 0])
    assert skill[["lead_low", "lead_high"]].isna().all()
    assert "these cases have 3" in skill["interval_note"]


@pytest.mark.parametrize(("flare_days", "has_interval"), [(1, False), (12, True)])
def test_a_lead_over_swpc_needs_more_than_one_flare_day(flare_days, has_interval):
    days = pd.date_range("2031-01-01", periods=365)
    happened = days.isin(days[::30][:flare_days]).astype(float)
    cases = pd.DataFrame({"issue_time": days, "noaa_ars": "", "flare_class": "M", "happened": happened})
    cases = cases.assign(probability=0.01 + 0.5 * happened, day=1, forecaster="SWPC", theirs=0.1)
    assert running_skill(cases)["lead_low"].notna().item() == has_interval


def test_a_log_of_format_1_opens_whole():
    log = ForecastLog(VERSION_1, "simulated")
    forecasts, days, outcomes = map(log.read, ("forecasts", "days", "outcomes"))
    assert forecasts["probability"].tolist() == [0.61, 0.42]
    assert forecasts["harpnum"].tolist() == [pd.NA, 90018]
    assert forecasts["issue_time"].tolist() == [AT] * 2
    assert days["day"].tolist() == [1, 1]
    assert days["swpc"].fillna(-1).tolist() == [0.3, -1]
    assert outcomes[["noaa_ars", "happened"]].to_numpy().tolist() == [["", 1], ["29018", 0]]


def test_the_days_of_a_format_1_log_keep_counting_beside_new_ones(archives, sun, tmp_path):
    shutil.copytree(VERSION_1 / "simulated", tmp_path / "log/replay")
    for at in (AT + DAY, AT + 2 * DAY):
        found = outlook.run(read_observations(sun.records, sun.flares), at=at)
    days = found.settled.query("noaa_ars == '' and flare_class == 'M' and day == 1")
    assert days["model"].tolist() == ["", found.model]
    assert days["probability"].iloc[0] == 0.58
    assert found.skill.query("scope == 'full disk' and flare_class == 'M' and day == 1")["cases"].item() == 1


def test_a_newer_log_is_refused_and_the_page_says_so(today):
    entry = Path("log/live/days/2031/entry.json")
    entry.parent.mkdir(parents=True)
    entry.write_text('{"format_version": 3}')
    with pytest.raises(InputError, match=r"format 3 is newer .* Upgrade"):
        ForecastLog().read("days")
    found = outlook.run()
    assert "Upgrade" in found.problems["Forecast log"]
    assert found.flares is not None


CELLS = (
    st.none()
    | st.integers()
    | st.floats()
    | st.text(max_size=4)
    | st.just("2031-02-10T10:00+02:00")
    | st.just([])
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.data())
def test_a_damaged_entry_costs_only_itself(tmp_path, data):
    shutil.copytree(VERSION_1, tmp_path, dirs_exist_ok=True)
    good = next((tmp_path / "simulated/days").glob("*/2*.json"))
    entry = json.loads(good.read_text())
    entry["rows"][0][data.draw(st.sampled_from(sorted(entry["rows"][0])))] = data.draw(CELLS)
    text = json.dumps(entry)
    good.with_name("later.json").write_text(
        data.draw(st.just(text) | st.integers(0, 400).map(lambda n: text[:n]))
    )
    days = ForecastLog(tmp_path, "simulated").read("days")
    assert days["probability"].tolist()[:2] == [0.58, 0.4]
    assert len(days) in (2, 4)
