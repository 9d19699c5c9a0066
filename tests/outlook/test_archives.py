"""The live run against archives that are slow, full, late or silent."""

import shutil
import threading
from dataclasses import replace

import pandas as pd
import pytest

from heliaster import outlook
from heliaster.flares import read_events
from heliaster.flares.data.keywords import CORE_KEYWORDS
from heliaster.flares.live import forecast_now
from heliaster.flares.live.archives import observe
from heliaster.flares.live.harps import latest_records
from heliaster.services import Session
from tests.outlook import replies
from tests.outlook.replies import AT, DAY
from tests.services.loopback import hang_up, stall

HOUR = DAY / 24


def ask_jsoc(at=AT, timeout=None):
    return latest_records(at, Session.quick(timeout=timeout), CORE_KEYWORDS)


def serve_poll(archives, records, delays):
    """Serve a HARP for each delay in seconds, ten requests at a time and an empty body to any further one."""
    week = records.query("HARPNUM == 90018 and T_REC <= @AT")
    harps = pd.concat(week.assign(HARPNUM=harp, NOAA_ARS=19_000 + harp) for harp in range(1, len(delays) + 1))
    replies.serve_jsoc(archives, harps, AT)
    slots = threading.Semaphore(10)

    def slowly(reply, seconds):
        def answer(handler):
            if not slots.acquire(blocking=False):
                return b""
            archives.closing.wait(seconds)
            slots.release()
            return reply(handler)

        return answer

    for harp, seconds in enumerate(delays, 1):
        archives.on(rf"nrt\[{harp}\]", slowly(replies.harp_reply(harps.query("HARPNUM == @harp")), seconds))


def test_the_slowest_real_polls_lose_no_region(today, sun, data):
    runtimes = pd.read_csv(data / "flares/replies/jsoc/runtimes.csv")
    polls = runtimes.groupby("poll")["seconds"]
    # Several polls as one, for more HARPs than JSOC has places. Time runs 14 times as fast.
    delays = runtimes[
        runtimes["poll"].isin([polls.max().idxmax(), polls.sum().idxmax(), polls.size().idxmax()])
    ]
    serve_poll(today, sun.records, list(delays["seconds"] / 14))
    sharp, _ = ask_jsoc(timeout=7 / 14)
    assert sharp.problem == ""
    assert sharp.data["harpnum"].nunique() == len(delays) > 10
    assert today.count(r"sharp_720s_nrt\[\d") == len(delays)


def test_one_silent_harp_costs_only_itself(today, sun, monkeypatch):
    monkeypatch.setattr("heliaster.services.jsoc._CONNECTIONS", 1)
    today.on(r"nrt\[90016\]", hang_up)
    harps = ask_jsoc()[1]
    assert harps.query("problem != ''")["harpnum"].tolist() == [90016] == harps["harpnum"].tolist()[:1]


def test_later_runs_ask_only_for_new_records_and_get_the_same_table(today, travel, tmp_path, monkeypatch):
    ask_jsoc()
    asked = today.count(r"sharp_720s_nrt\[\d")
    ask_jsoc()
    assert today.count(r"sharp_720s_nrt\[\d") == asked
    travel(AT + 2 * HOUR)
    later = ask_jsoc(AT + 2 * HOUR)[0]
    assert today.count(r"nrt\[\d+\]\[2031.02.10_06:36:00_TAI/30d\]") == asked
    monkeypatch.setenv("HELIASTER_CACHE", str(tmp_path / "empty"))
    pd.testing.assert_frame_equal(later.data, ask_jsoc(AT + 2 * HOUR)[0].data)


@pytest.mark.parametrize("damage", [b"", b'{"status": 0', b'{"status": 0, "count": 0}'])
def test_damaged_records_in_the_cache_are_fetched_again(today, tmp_path, damage):
    whole = ask_jsoc()[0].data
    next(tmp_path.rglob("90018_*.json")).write_bytes(damage)
    pd.testing.assert_frame_equal(ask_jsoc()[0].data, whole)


def test_the_cache_bridges_a_short_outage_of_jsoc_and_forgets_old_harps(today, travel, tmp_path):
    ask_jsoc()
    for hours, bridged in ((2, True), (6, False)):
        travel(AT + hours * HOUR)
        today.on("jsoc", 503)
        sharp = ask_jsoc(AT + hours * HOUR)[0]
        assert ("503" in sharp.problem, sharp.data is not None) == (True, bridged)
    travel(AT + 5 * DAY)
    harps = ask_jsoc(AT + 5 * DAY)[1]
    assert len(list(tmp_path.rglob("900*.json"))) == len(harps)


@pytest.mark.parametrize(("reply", "failed"), [(b"", True), ({"count": 0, "status": 0}, False)])
def test_an_empty_body_is_a_failure_and_only_a_count_of_0_means_no_records(today, sun, reply, failed):
    replies.serve_jsoc(today, sun.records.replace({"NOAA_ARS": {19021: 0}}), AT)
    today.on(r"nrt\[90021\]", reply)
    assert ("empty reply" in ask_jsoc()[0].problem) == failed


def test_an_empty_body_is_asked_for_again(today, sun):
    today.on(
        r"nrt\[90018\]", b"", b"", replies.sharp_reply(sun.records.query("HARPNUM == 90018 and T_REC <= @AT"))
    )
    assert ask_jsoc()[0].problem == ""


def test_a_current_edited_list_gains_nothing_from_the_automatic_one(today, sun):
    other_satellite = sun.flares.assign(peak=sun.flares["peak"] - pd.Timedelta(minutes=4))
    today.on("xray-flares", replies.xray_flares_feed(other_satellite, AT))
    observed = observe(AT, Session.quick())
    assert (observed.problems["flares"], observed.late_since) == ("", None)
    assert len(observed.flares) == len(read_events(pd.DataFrame(replies.events_feed(sun.flares, AT))))


@pytest.mark.parametrize("days", [2, 10])
def test_a_late_edited_list_is_filled_in_and_never_reads_as_a_quiet_sun(today, sun, heliaster, days):
    today.on("edited_events", replies.events_feed(sun.flares, AT - days * DAY))
    late = outlook.run()
    filled = late.nowcast.inputs.flares.table
    peaks = read_events(sun.flares).table["peak"]
    assert set(peaks[peaks.between(AT - 6 * DAY, AT)]) <= set(filled["peak"])
    assert "no region" in late.problems["Flare list"]
    assert heliaster("outlook", "--strict").code == 1
    no_list = replace(late.nowcast.inputs, flares=None, late_since=None)
    blind = outlook.run(no_list, at=AT).regions.set_index("region")["probability"]
    assert (late.regions.set_index("region")["probability"][blind.index] >= blind).all()


@pytest.mark.filterwarnings("error::heliaster.errors.DataWarning")
def test_a_quiet_week_that_both_lists_agree_on_is_known_to_be_quiet(today, sun):
    replies.serve_swpc(today, sun.flares[sun.flares["start"] < AT - 9 * DAY], sun.summaries, AT)
    found = outlook.run()
    assert "Flare list" not in found.problems
    assert not found.flares["flags"].str.contains("no_flare_history").any()


def test_odd_rows_are_skipped_and_counted_and_a_clean_run_has_no_notes(today, sun, heliaster):
    clean = heliaster("outlook")
    assert clean.err == "Wrote the page to outlook/index.html.\n"
    shutil.rmtree("cache")
    for name, rows in replies.swpc_feeds(sun.flares, sun.summaries, AT).items():
        today.on(name, [{}, *rows, dict.fromkeys(rows[-1], "???") | {"type": "XRA"}])
    records = replies.sharp_reply(sun.records.query("HARPNUM == 90018 and T_REC <= @AT"))
    columns = {column["name"]: column["values"] for column in records["keywords"]}
    columns["T_REC"][0], columns["USFLUX"][1] = "MISSING", "1.2e+2x"
    today.on(r"nrt\[90018\]", records)
    odd = heliaster("outlook", "--strict")
    assert (odd.code, odd.out, odd.err.count("skipped 1 of")) == (0, clean.out, 6)


def test_empty_or_garbled_feeds_are_failures_and_no_quiet_sun(today):
    today.on("edited_events|xray-flares", "[]")
    today.on("solar_probabilities", [row | {"date": "soon"} for row in replies.probabilities_feed(AT)])
    observed = observe(AT, Session.quick())
    assert (observed.flares, observed.swpc) == (None, None)
    assert "an empty list" in observed.problems["flares"]


def test_a_cache_that_cannot_be_written_costs_nothing_and_such_a_log_only_itself(today, tmp_path):
    for name in ("cache", "log"):
        (tmp_path / name).touch()
    found = outlook.run()
    assert list(found.problems) == ["Forecast log"]
    assert str(tmp_path) not in found.sources.to_csv()


def test_silent_archives_are_all_waited_for_at_once(today, heliaster):
    """Each archive answers only once all have been asked, so asking them in turn would time out."""
    names = {"jsoc", "swpc", "silso", "celestrak", "sdo"}
    asked, everyone, in_time = set(), threading.Event(), []

    def wait_for_all(handler):
        asked.add(handler.path.split("/")[1])
        if asked == names:
            everyone.set()
        in_time.append(everyone.wait(5))
        return 404

    today.on("", wait_for_all)
    outlook.run()
    assert asked == names
    assert all(in_time)


def test_flares_forecast_takes_a_timeout(today, heliaster):
    today.on("mharp", stall)
    assert "within 0.5 s" in heliaster("flares", "forecast", "--timeout", 0.5).err
    today.on("mharp", 503)
    assert "503" in forecast_now().why_no_sharp
