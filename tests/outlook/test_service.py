"""Runs that follow one another: the files as a set, earlier pages, and the loop."""

import errno
import os
import signal
import subprocess
import sys
import time
from datetime import timedelta
from pathlib import Path

import pandas as pd
import pytest

from heliaster import outlook
from heliaster.core.files import write_bytes
from heliaster.errors import OutputError
from heliaster.outlook import service
from heliaster.outlook.publishing.earlier import earlier_name, earlier_pages, usual_step
from heliaster.services.cache import now
from tests.outlook import replies
from tests.outlook.replies import AT, DAY, feed_titles

HOUR = DAY / 24

KILLED_RUN = """
import os, signal, sys, types
from heliaster import outlook
from heliaster.outlook import publishing
from heliaster.services import cache
moment, fatal_call, url = sys.argv[1:]
cache.time = types.SimpleNamespace(time=lambda: float(moment))
module = publishing if fatal_call == "deliver" else publishing.files
setattr(module, fatal_call, lambda *_: os.kill(os.getpid(), signal.SIGKILL))
outlook.publish(outlook.run(), "site", notify=url)
"""


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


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


def test_a_users_own_files_are_never_replaced_or_removed(usual, heliaster):
    found, mine = usual(), {Path("site/notes.txt"): b"mine", Path("site/.drafts/post.md"): b"mine"}
    for path, content in mine.items():
        write_bytes(path, content)
    for name in ("index.html", "flares.csv", "outlook.json"):
        Path("site", name).write_text("{}")
        result = heliaster("outlook", "--out", "site")
        assert result.code == 1
        assert "will not be overwritten" in result.err
        assert Path("site", name).read_text() == "{}"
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


def test_frequent_runs_keep_yesterdays_page_and_those_that_notices_link_to(tmp_path):
    (tmp_path / "earlier").mkdir()
    times = pd.date_range(end=AT, periods=4 * 24 * 4, freq="15min")
    for issued in times:
        (tmp_path / earlier_name(issued)).touch()
    kept, dropped = earlier_pages(tmp_path, [f"{earlier_name(times[1])}#region-19018"])
    assert {AT - DAY, times[1]} <= set(kept)
    assert earlier_name(times[2]) in dropped


@pytest.mark.parametrize(
    ("hours_ago", "step"), [([], 24), ([24, 48], 24), ([1, 2, 3], 1), ([*range(1, 26), 60], 1), ([500], 24)]
)
def test_the_next_run_is_expected_as_the_earlier_ones_came(hours_ago, step):
    assert usual_step([AT - hours * HOUR for hours in hours_ago], AT) == step * HOUR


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
