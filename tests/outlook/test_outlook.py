import html
import json
import re
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
import pytest

from heliaster import flares, outlook
from heliaster.flares.data.examples import write_examples
from heliaster.flares.live import read_observations
from heliaster.flares.live.harps import latest_records
from heliaster.services import Session
from tests.cycle.simulation import cssi_text, simulated_monthly
from tests.outlook import replies
from tests.outlook.replies import AT, DAY
from tests.services.loopback import cut, stall

HOUR = DAY / 24


def page_text(folder="outlook"):
    body = Path(folder, "index.html").read_text().partition("<body")[2]
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", body)).split())


def names(folder):
    return sorted(path.name for path in Path(folder).glob("[!.]*"))


def written(folder="outlook"):
    return json.loads(Path(folder, "outlook.json").read_text())


def test_the_recorded_poll_ranks_13664_first(poll, heliaster, tmp_path):
    result = heliaster("outlook", "--at", poll.at, "--out", tmp_path / "live")
    assert result.code == 0
    assert re.findall(r"AR \d+", page_text(tmp_path / "live"))[0] == "AR 13664"
    found = written(tmp_path / "live")
    assert [harp["harpnum"] for harp in found["without_data"]] == [10037, 10038, 10040, 10041]
    assert {pair["noaa_ars"] for pair in found["beside_swpc"]} >= {"", "13664", "13663"}
    assert "empty reply" in found["without_data"][0]["reason"]
    assert (found["regions"][0]["latitude"], found["regions"][0]["longitude"]) == pytest.approx(
        (-20, 14.5), abs=0.01
    )


PLUGIN = """
import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier

from heliaster import flares


@flares.register_feature("flux_growth", needs=["USFLUX"])
def flux_growth(records):
    return np.log(records["USFLUX"]).diff(15).fillna(0)


@flares.register("live-boost")
class Boost(flares.Classifier):
    def make_estimator(self):
        return HistGradientBoostingClassifier(max_iter=10, random_state=self.seed)
"""


def test_a_plugins_classifier_and_feature_give_the_whole_live_outlook(today, sun, heliaster):
    Path("plugin.py").write_text(PLUGIN)
    for name in ("records", "flares", "summaries"):
        getattr(sun, name).to_csv(f"{name}.csv", index=False)
    files = "--sharp records.csv --events flares.csv --summaries summaries.csv"
    line = f"flares train {files} --plugin plugin.py --method live-boost --keywords TOTPOT,flux_growth --out my.model"
    assert heliaster(*line.split()).code == 0
    assert heliaster("outlook", "--strict", "--plugin", "plugin.py", "--model", "my.model").code == 0
    live = pd.read_csv("outlook/flares.csv")
    full_disk = live[live["noaa_ars"].isna() & live["harpnum"].isna()]
    assert full_disk["flare_class"].tolist() == [*"CCCMMMXXX"]
    on_disc = sun.records[sun.records["HARPNUM"].isin(live["harpnum"])]
    from_files = flares.forecast(on_disc, sun.flares, summaries=sun.summaries, at=AT, model="my.model")
    assert live["probability"].tolist() == pytest.approx(from_files["probability"].tolist())


def test_a_live_run_equals_the_same_records_given_as_tables(today, sun, heliaster):
    result = heliaster("outlook", "--strict")
    assert result.code == 0
    live = pd.read_csv("outlook/flares.csv")
    on_disc = sun.records[sun.records["HARPNUM"].isin(live["harpnum"])]
    assert (
        live["probability"].tolist()
        == flares.forecast(on_disc, sun.flares, summaries=sun.summaries, at=AT)["probability"].tolist()
    )
    assert "Full disk" in result.out
    assert "minimum" in result.out
    assert (written()["kind"], written()["model"]) == ("live", flares.load_model().identity)
    assert "SHARP records 25 min old JSOC's near-real-time series" in page_text()


def test_swpc_is_compared_on_its_own_day_and_regions(today, sun):
    two_regions = sun.records.assign(
        NOAA_ARS=sun.records["NOAA_ARS"].astype("str").replace("19018", "19018,19019")
    )
    two_regions["NOAA_ARS"] = two_regions["NOAA_ARS"].replace("19017", "19017,19999")
    replies.serve_jsoc(today, two_regions, AT)
    found = outlook.run()
    pairs = found.beside_swpc.query("flare_class == 'M'").set_index("noaa_ars")
    assert (pairs["issue_time"] == AT.normalize()).all()
    assert pairs.loc[["", "19020", "19018"], "swpc"].tolist() == [0.31, 0.2, 0.2]
    assert pd.isna(pairs.loc["19999", "swpc"])
    outlook.publish(found, "outlook")
    assert re.search(r"R1-R2 10 Feb 11 Feb 12 Feb 13 Feb Heliaster( \S+){4} SWPC 31% 32% 33% ", page_text())


def test_the_scoreboard_message_holds_the_tables_numbers(usual):
    found = usual()
    outlook.publish(found, "outlook")
    forecast = ElementTree.parse("outlook/scoreboard_48h.xml").find("forecast")
    assert [time.text for time in forecast.find("predictionwindow")] == [
        "2031-02-10T10:00:00Z",
        "2031-02-12T10:00:00Z",
    ]
    disk, first, *_ = forecast.iter("group")
    assert (disk.findtext("forecasttype"), first.findtext("forecasttype")) == ("Full Disk", "Region")
    assert first.findtext("sourceregion/id") == found.regions["noaa_ars"][0][1:]
    assert re.fullmatch(r"[NS]\d\d[EW]\d\d", first.findtext("sourceregion/location"))
    assert [bin.get("name") for bin in first.iter("fluxbin")] == ["C+", "M+", "X"]
    values = [float(value.text) for value in forecast.iter("value")]
    rows = found.flares.query("horizon_h == 48 and due_time.isna()")
    assert values == pytest.approx(rows["probability"].tolist(), abs=5e-5)
    groups = [
        [source.findtext("id") for source in group.iter("sourceregion")] for group in forecast.iter("group")
    ]
    assert groups[1:] == [[number[1:]] for number in rows["noaa_ars"].unique()[1:]]


JSOC_FAULTS = {
    "empty": (b"", "empty reply"),
    "status 4": ({"status": 4, "error": "<script>"}, "status 4"),
    "zero records": ({"count": 0, "status": 0}, "no HARP"),
    "429": (429, "429"),
    "cut": (cut(b'{"count": 0, "status": 0}'), "broke off"),
    "stall": (stall, "did not answer"),
}


@pytest.mark.parametrize(("fault", "cause"), JSOC_FAULTS.values(), ids=JSOC_FAULTS)
def test_each_fault_of_jsoc_is_named_and_gives_no_records(archives, fault, cause):
    archives.on("mharp", fault)
    records, _ = latest_records(AT, Session(timeout=0.5 if fault is stall else 7, tries=1), ())
    assert (records.data, cause in records.problem) == (None, True)


def test_with_jsoc_down_the_forecast_is_the_labelled_fallback(today):
    today.on("mharp", 429)
    found = outlook.run()
    assert "429" in found.problems["SHARP records"]
    assert found.flares["flags"].str.startswith("summaries_only").all()
    assert found.regions["due_time"].isna().sum() == 7


def test_the_fallback_exits_0_unless_strict(today, heliaster):
    today.on("jsoc_info", 500)
    assert heliaster("outlook").code == 0
    assert "Missing or out of date: SHARP records. The chances use only the remaining data" in page_text()
    assert "Heliaster_SRS<" in Path("outlook/scoreboard_24h.xml").read_text()
    strict = heliaster("outlook", "--strict", "--out", "strict")
    assert (strict.code, strict.err.splitlines()[-1][:45]) == (
        1,
        "Error: Missing or out of date: SHARP records.",
    )
    assert Path("strict/index.html").exists()


def test_old_sharp_records_are_never_todays_forecast(today, sun):
    replies.serve_jsoc(today, sun.records, AT - 5 * HOUR)
    live = outlook.run()
    files = outlook.run(
        read_observations(sun.records[sun.records["T_REC"] < AT - 5 * HOUR], sun.flares), at=AT
    )
    assert set(live.flares["series"]) == {"summaries"}
    assert files.flares is None
    assert all("too old" in found.problems["SHARP records"] for found in (live, files))


def test_regions_with_no_usable_records_are_forecast_from_the_summaries(today, sun):
    today.on(r"nrt\[90018\]", b"")
    today.on(
        r"nrt\[90019\]",
        replies.sharp_reply(sun.records.query("HARPNUM == 90019 and T_REC < '2031-02-10T02'")),
    )
    found = outlook.run()
    assert {"19018", "19019"} < set(found.flares["noaa_ars"])
    assert not found.flares["harpnum"].isin([90018, 90019]).any()
    assert found.without_data.empty
    assert "regions_missing" in found.flares["flags"][0]
    assert "1 of 6 HARPs" in found.problems["SHARP records"]


def test_a_model_of_whole_harps_gets_its_page_and_lists_the_regions_that_it_lacks(today, sun):
    replies.serve_jsoc(today, sun.records.replace({"NOAA_ARS": {19019: "19019,19020"}}), AT)
    today.on(r"nrt\[900(18|20)\]", 500)
    found = outlook.run(model=Path(__file__).parents[1] / "flares/fixtures/format_1.model")
    outlook.publish(found, "outlook")
    assert found.without_data["region"].tolist() == ["AR 19018"]
    assert found.regions["longitude"].notna().all()
    assert "AR 19019, 19020" in page_text()
    numbers = [source.text for source in ElementTree.parse("outlook/scoreboard_24h.xml").iter("id")]
    assert sorted(numbers) == ["9016", "9017", "9019", "9020", "9021"]


def test_a_flare_list_that_ends_too_early_is_a_problem(archives, sun):
    files = read_observations(sun.records, sun.flares[sun.flares["start"] < AT - 8 * DAY], sun.summaries)
    assert "does not cover" in outlook.run(files, at=AT).problems["Flare list"]


def test_live_f107_and_ap_are_forecast_and_shown(today, heliaster):
    today.on("SW-", cssi_text(simulated_monthly(end="2031-02"), "2031-02-09"))
    assert heliaster("outlook").code == 0
    assert pd.read_csv("outlook/daily.csv")["date"][0] == "2031-02-10"
    assert len(re.findall(r"\d+ (?:Feb|Mar) \d+ \d+ to \d+", page_text())) == 2 * 27


def test_an_old_flare_list_is_not_read_as_a_quiet_sun(today, travel):
    outlook.run()
    travel(AT + 3 * HOUR)
    today.on("swpc/", 503)
    found = outlook.run()
    assert found.flares["flags"].str.contains("no_flare_history").all()
    assert "503" in found.problems["Flare list"]


def test_with_no_network_the_page_has_the_cycle_and_drops_old_flare_files(today, travel, heliaster):
    heliaster("outlook")
    travel(AT + 2 * DAY)
    asked = len(today.requests)
    result = heliaster("outlook", "--offline")
    assert (result.code, len(today.requests)) == (0, asked)
    assert names("outlook") == [
        "bulletin.txt",
        "cycle.csv",
        "earlier",
        "feed.xml",
        "index.html",
        "outlook.json",
    ]
    assert "There is no flare forecast" in page_text()
    assert result.err.count("offline") == 1
    assert "observed to January 2031" in page_text()


def test_with_every_archive_unreachable_the_first_command_still_gives_a_page(
    heliaster, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    result = heliaster("outlook")
    assert result.code == 0
    for text in (result.err, page_text()):
        assert "could not be reached" in text
        assert "heliaster examples demo" in text
    assert "bundled" in page_text()
    assert len(pd.read_csv("outlook/cycle.csv")) == 126


def test_the_examples_run_offline_and_say_that_they_are_simulated(archives, heliaster, tmp_path):
    write_examples(tmp_path)
    sharp, events = (next(tmp_path.glob(f"flares/*_{name}.csv")) for name in ("sharp", "flares"))
    result = heliaster("outlook", "--sharp", sharp, "--events", events, "--out", tmp_path / "out")
    assert "simulated" in result.out
    assert "The regions are simulated" in page_text(tmp_path / "out")
    assert "Heliaster_SHARP_simulated" in (tmp_path / "out/scoreboard_24h.xml").read_text()
    assert (names(tmp_path / "log"), archives.requests) == (["simulated"], [])


def test_a_users_model_is_never_swapped_for_the_shipped_one(today, heliaster):
    today.on("mharp", 429)
    model = Path(__file__).parents[1] / "flare_methods/fixtures/logistic.model"
    found = outlook.run(model=model)
    assert (found.flares, found.model) == (None, flares.load_model(model).identity)
    assert found.beside_swpc.empty
    result = heliaster("flares", "forecast", "--model", model)
    assert (result.code, "This logistic model cannot forecast" in result.err) == (1, True)


def test_a_replays_cycle_ends_with_the_month_before(archives, sun):
    assert str(outlook.run(read_observations(sun.records), at="2019-12-08").cycle.as_of) == "2019-11"


def test_a_distant_time_needs_files(today):
    assert "flares fetch" in outlook.run(at=AT - 40 * DAY).problems["SHARP records"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--at", "01/02/2024"], "could be swapped"),
        (["--every", "soon"], "--every soon"),
        (["--every", "1h", "--at", "2024-05-08"], "Give only one"),
        (["--sharp", "absent.csv"], "absent.csv"),
        (["--sharp", "outlook/flares.csv"], "already reads"),
        (["--offline", "--out", "file"], "cannot be written"),
    ],
)
def test_bad_input_gets_one_line(archives, heliaster, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    Path("file").touch()
    result = heliaster("outlook", *arguments)
    assert (result.code, result.err.count("\n")) == (1, 1)
    assert message in result.err


def test_flares_forecast_without_files_uses_the_archives_then_the_fallback_then_fails(
    today, travel, heliaster
):
    assert heliaster("flares", "forecast", "--out", "live.csv").code == 0
    assert pd.read_csv("live.csv")["series"][0] == "nrt"
    travel(AT + 5 * HOUR)
    today.on("jsoc_info", {"status": 6, "error": ""})
    fallback = heliaster("flares", "forecast", "--report", "fallback.html")
    assert (fallback.code, "summaries_only" in fallback.out, "status 6" in fallback.err) == (0, True, True)
    travel(AT + 2 * DAY)
    today.on("", 500)
    failed = heliaster("flares", "forecast", "--out", "none.csv")
    assert (failed.code, failed.err.splitlines()[-1][:21]) == (1, "Error: No fresh data ")
    assert not Path("none.csv").exists()
