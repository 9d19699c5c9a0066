"""Runs that follow one another: the files as a set, earlier pages, notices, and the loop."""

import errno
import json
import logging
import os
import signal
import subprocess
import sys
import time
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import pandas as pd
import pytest

from heliaster import outlook
from heliaster.core.files import write_bytes
from heliaster.errors import HeliasterWarning, OutputError
from heliaster.outlook import service
from heliaster.outlook.publishing.folder import earlier_name, earlier_pages
from heliaster.outlook.publishing.notices import Notices
from heliaster.services.cache import now
from tests.outlook import replies
from tests.outlook.replies import ACTIVE, AT, DAY
from tests.services.loopback import serving

HOUR = DAY / 24

KILLED_RUN = """
import os, signal, sys, types
from heliaster import outlook
from heliaster.outlook import publishing
from heliaster.services import cache
moment, fatal_call, url = sys.argv[1:]
cache.time = types.SimpleNamespace(time=lambda: float(moment))
setattr(publishing, fatal_call, lambda *_: os.kill(os.getpid(), signal.SIGKILL))
outlook.publish(outlook.run(), "site", notify=url)
"""
SENDING_RUN = """
import pathlib, signal, sys, pandas
from heliaster.outlook.publishing import Notices, deliver, receivers
signal.signal(signal.SIGINT, signal.default_int_handler)
state = pathlib.Path("site/.notices-live.json")
deliver(Notices.read(state), state, receivers(sys.argv[2:]), pandas.Timestamp(sys.argv[1]))
"""


@pytest.fixture
def receiver():
    """A webhook whose address holds a token. `titles` are the messages that it took."""
    pytest.importorskip("apprise")
    with serving() as server:
        server.address, server.titles = server.url.replace("http", "json") + "/hook/s3cret", []
        server.up = lambda: server.on(
            "", lambda post: server.titles.append(json.loads(post.body)["title"]) or b""
        )
        server.up()
        yield server


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def feed_titles(folder):
    feed = pytest.importorskip("feedparser").parse(Path(folder, "feed.xml").read_bytes())
    assert (feed.version, feed.bozo) == ("atom10", False)
    assert len({entry.id for entry in feed.entries}) == len(feed.entries)
    assert all(entry.updated_parsed for entry in (feed.feed, *feed.entries))
    return [entry.title for entry in reversed(feed.entries)]


def later(found, hours, alert=None, problem=""):
    """Return the outlook as if issued later, with one region's M alert as given, or else with no forecast."""
    table = None
    if alert is not None:
        chosen = (found.flares["noaa_ars"] == "19018") & (found.flares["flare_class"] == "M")
        table = found.flares.assign(alert=chosen * alert)
    sources = found.sources.assign(problem="")
    sources.loc["SHARP records", "problem"] = problem
    return replace(found, nowcast=replace(found.nowcast, at=AT + hours * HOUR, table=table), sources=sources)


def test_alerts_and_outages_are_told_once_and_not_when_they_flicker(usual):
    found, notices = usual(), Notices()
    runs = [
        (0, 0),
        (1, 1),
        (2, 0),
        (3, 1),
        (4, 1, "Down."),
        (5, 1),
        *((hour, None, "Down.") for hour in range(6, 12)),
    ]
    for run in [*runs, (12, 1), (13, 0), (14, 0), (15, 0), (16, 0), (17, 1)]:
        notices.update(later(found, *run))
    assert [(notice.time[11:13], notice.title) for notice in notices.notices] == [
        ("11", "Alert: M flares from AR 19018"),
        ("19", "Missing: SHARP records"),
        ("22", "Restored: SHARP records"),
        ("01", "Cleared: M flares from AR 19018"),
        ("03", "Alert: M flares from AR 19018"),
    ]


@pytest.mark.parametrize(
    "step",
    [24, pytest.param(1, marks=pytest.mark.skipif("LONG_TESTS" not in os.environ, reason="set LONG_TESTS"))],
)
def test_a_week_with_outages_and_kills(today, travel, receiver, step):
    outages = {"jsoc": range(20, 50), "": range(96, 104)}
    kills, deaf, finished = {0: "deliver", 72: "write_text"}, range(96, 110), []
    for hour in sorted({*range(0, 7 * 24 + 1, step), 102}):
        today.routes.clear()
        travel(at := AT - 9 * DAY + hour * HOUR)
        for archive, hours in outages.items():
            if hour in hours:
                today.on(archive, 503)
        receiver.on("", 500) if hour in deaf else receiver.up()
        if hour in kills:
            page = contents("site").get(Path("site/index.html"))
            command = [sys.executable, "-c", KILLED_RUN, str(at.timestamp()), kills[hour], receiver.address]
            assert subprocess.run(command).returncode == -signal.SIGKILL
            assert page in (None, Path("site/index.html").read_bytes())
        found = outlook.run()
        outlook.publish(found, "site", notify=receiver.address)
        finished += [] if found.flares is None else [at] * (1 + (hour in kills))
    titles = feed_titles("site")
    assert receiver.titles == titles
    assert [title[:7] for title in titles if "SHARP" in title] == ["Missing", "Restore"] * 2
    alerts = pd.DataFrame([title.split(": ") for title in titles if "flares from" in title])
    assert set(alerts[0]) == {"Alert", "Cleared"}
    assert ((alerts[0] == "Alert") == (alerts.groupby(1).cumcount() % 2 == 0)).all()
    logged = outlook.ForecastLog().read()
    assert logged.groupby("entry")["issue_time"].first().tolist() == finished
    assert set(logged["model"]) == {found.model}
    days = pd.date_range(end=at.normalize() - DAY, periods=7).tolist()
    assert (
        sorted(found.settled.query("noaa_ars == '' and flare_class == 'M' and day == 1")["issue_time"])
        == days
    )
    assert not any(b"s3cret" in content for content in contents(".").values())
    assert not Path("site/.heliaster-drafts").exists()


def test_a_token_reaches_no_log_or_message(travel, receiver, heliaster, caplog):
    travel(ACTIVE)
    caplog.set_level(1)
    logging.getLogger("apprise").setLevel(1)
    receiver.on("", 500)
    results = [heliaster("outlook", "--notify", url) for url in (receiver.address, "nothing://s3cret")]
    assert [result.code for result in results] == [0, 1]
    assert all("URL 1 of --notify" in result.err for result in results)
    assert "s3cret" not in caplog.text + "".join(result.out + result.err for result in results)


def test_markup_in_a_problem_stays_text_in_the_feed(usual):
    found, text = usual(), "</content><script>\x00]]>"
    for hours in (0, 3):
        outlook.publish(later(found, hours, problem=text), "site")
    assert feed_titles("site") == ["Missing: SHARP records"]
    assert "&lt;/content&gt;&lt;script&gt;" in Path("site/feed.xml").read_text()


def test_damaged_notices_start_afresh(usual):
    found = usual(ACTIVE)
    outlook.publish(found, "site")
    titles = feed_titles("site")
    for damage in ("{", '{"notices": [], "alerts": {"M flares from the Sun": "soon"}}'):
        Path("site/.notices-live.json").write_text(damage)
        with pytest.warns(HeliasterWarning, match="afresh"):
            outlook.publish(found, "site")
        assert feed_titles("site") == titles != []


def test_each_of_several_urls_gets_each_notice_once_though_one_is_down(usual, receiver):
    found, urls = usual(ACTIVE), f"{receiver.address}/late,{receiver.address}"
    receiver.on("late", 500)
    with pytest.warns(HeliasterWarning, match="URL 1 of"):
        outlook.publish(found, "site", notify=urls)
    titles = feed_titles("site")
    assert receiver.titles == titles != []
    receiver.up()
    for _ in range(2):
        outlook.publish(found, "site", notify=urls)
    assert receiver.titles == titles * 2
    assert {request.url for request in receiver.requests} == {"/hook/s3cret", "/hook/s3cret/late"}


def test_a_users_own_files_are_never_replaced_or_removed(usual, heliaster):
    found, mine = usual(), {Path("site/notes.txt"): b"mine", Path("site/.drafts/post.md"): b"mine"}
    for path, content in mine.items():
        write_bytes(path, content)
    for name in ("index.html", "flares.csv", "outlook.json"):
        Path("site", name).write_text("{}")
        result = heliaster("outlook", "--out", "site")
        assert (result.code, "left alone" in result.err, Path("site", name).read_text()) == (1, True, "{}")
        Path("site", name).unlink()
    outlook.publish(found, "site")
    Path("site/outlook.json").write_text("{")
    outlook.publish(found, "site")
    assert mine.items() < contents("site").items()
    Path("site/example.html").write_text("mine")
    with pytest.raises(OutputError, match="html: no outlook wrote"):
        outlook.publish(found, "site")


def test_a_full_disk_at_any_file_leaves_the_earlier_set_whole(usual, monkeypatch):
    def published():
        return {path: content for path, content in contents("site").items() if "notices" not in path.name}

    outlook.publish(usual(), "site")
    before, write = published(), Path.write_bytes
    found = usual(AT + HOUR)
    for room in (0, 3, 6):
        files = iter(range(room, -1, -1))

        def limited(path, content, files=files):
            if not next(files, 0):
                raise OSError(errno.ENOSPC, "No space left on device")
            write(path, content)

        monkeypatch.setattr(Path, "write_bytes", limited)
        with pytest.raises(OutputError, match="No space"):
            outlook.publish(found, "site")
        assert published() == before


def test_on_a_full_disk_notices_still_go_out_once_and_tell_of_the_page(usual, receiver, monkeypatch):
    def full(path, content):
        raise OSError(errno.ENOSPC, "No space left on device")

    found, state = usual(), Path("site/.notices-live.json")
    outlook.publish(later(found, 0, 0), "site", notify=receiver.address)
    size = state.stat().st_size
    with monkeypatch.context() as disk:
        disk.setattr(Path, "write_bytes", full)
        for hours in (1, 2, 4):
            with pytest.raises(OutputError, match="No space"):
                outlook.publish(later(found, hours, 1), "site", notify=receiver.address)
    assert state.stat().st_size == size
    outlook.publish(later(found, 5, 1), "site", notify=receiver.address)
    told = ["Alert: M flares from AR 19018", "Missing: The page", "Restored: The page"]
    assert receiver.titles == feed_titles("site") == told


@pytest.mark.parametrize(
    ("stop", "reply"), [(signal.SIGKILL, b""), (signal.SIGINT, b""), (signal.SIGINT, 500)]
)
def test_a_run_that_is_stopped_while_it_sends_neither_repeats_nor_loses_the_notice(
    usual, receiver, stop, reply
):
    found = usual(ACTIVE)
    outlook.publish(found, "site")

    def stop_the_sender(post):
        receiver.up()
        receiver.titles += [] if reply else [json.loads(post.body)["title"]]
        process.send_signal(stop)
        return reply

    receiver.on("", stop_the_sender)
    with subprocess.Popen([sys.executable, "-c", SENDING_RUN, str(ACTIVE), receiver.address]) as process:
        assert process.wait() == -stop
    outlook.publish(found, "site", notify=receiver.address)
    assert receiver.titles == feed_titles("site") != []


def test_earlier_pages_are_linked_and_their_number_is_bounded(usual):
    Path("site/earlier").mkdir(parents=True)
    Path("site/earlier/mine.html").touch()
    for time_before in pd.date_range(end=AT - HOUR, periods=60 * 24, freq="h"):
        Path("site", earlier_name(time_before)).touch()
    page = outlook.publish(usual(), "site").read_text()
    kept = {f"earlier/{path.name}" for path in Path("site/earlier").iterdir()}
    assert {"earlier/mine.html", earlier_name(AT), earlier_name(AT.normalize() - 29 * DAY)} <= kept
    assert len(kept) <= 48 + 30 + 2
    assert all(name in page for name in kept - {"earlier/mine.html", earlier_name(AT)})
    assert 'href="../index.html"' in Path("site", earlier_name(AT)).read_text()
    assert earlier_pages(Path("site"))[0][0] == AT


def test_the_loop_outlives_a_run_that_fails_crashes_or_hangs(tmp_path, monkeypatch, caplog):
    runs = tmp_path / "runs"
    script = f"""
import os, sys, time
with open({str(runs)!r}, "a") as runs:
    runs.write(".")
    count = runs.tell()
[lambda: sys.exit(1), lambda: os.kill(os.getpid(), 9), lambda: time.sleep(99), print][count - 1]()
"""

    def sleep(seconds):
        if runs.read_text() == "....":
            raise KeyboardInterrupt

    monkeypatch.setattr(service, "LONGEST_RUN", timedelta(seconds=2))
    monkeypatch.setattr(service, "time", type("Clock", (), {"time": time.time, "sleep": sleep}))
    with pytest.raises(KeyboardInterrupt):
        service.keep_running([sys.executable, "-c", script], timedelta(seconds=0.2), os.environ)
    assert [message.split(": ")[1][:20] for message in caplog.messages] == [
        "it ended with status",
        "it ended with status",
        "it took over 0.03333",
    ]


def test_the_command_runs_until_it_is_stopped_and_a_restart_tells_nothing_twice(archives, receiver, tmp_path):
    at = pd.Timestamp(now())
    records, flares, summaries = replies.simulated_sun(
        start=str(at.floor("96min") - 27 * DAY), first_region=14_401
    )
    replies.serve_jsoc(archives, records, at)
    replies.serve_swpc(archives, flares, summaries, at)
    options = ["--every", "1h", "--out", tmp_path / "a site", "--notify", receiver.address]
    for stop in (signal.SIGKILL, signal.SIGTERM):
        command = [sys.executable, "-m", "heliaster", "outlook", *options]
        with subprocess.Popen(
            command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
        ) as process:
            assert any(line.startswith("Wrote the page") for line in process.stderr)
            assert process.poll() is None
            process.send_signal(stop)
    assert receiver.titles == feed_titles(tmp_path / "a site") != []
