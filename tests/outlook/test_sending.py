"""Notices on their way to the feed and to receivers, whatever goes wrong around them."""

import errno
import json
import logging
import os
import re
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

from heliaster import outlook
from heliaster.errors import HeliasterWarning, OutputError
from heliaster.outlook.publishing.notices import Notices, sending
from heliaster.outlook.publishing.notices.feed import atom_feed
from heliaster.outlook.publishing.notices.state import News
from tests.outlook.replies import ACTIVE, feed_titles
from tests.services.loopback import trickle

pytest.importorskip("feedparser")

ONE_NOTICE = """
import sys, pandas
from heliaster.outlook.publishing.notices import sending
sending.DEADLINE_SECONDS = 1
notice = sending.Notice("2024-05-09T00:00Z", "alert", "A title", "Text.", "An id")
sending.deliver([notice], sending.receivers(sys.argv[1:]), pandas.Timestamp("2024-05-09"), "")
"""


@pytest.fixture
def found(usual):
    return usual(ACTIVE)


@pytest.fixture
def notices():
    """The alert of subject "a", its end, and the alert of "b"."""
    state = Notices()
    for topic, subject in [("alert", "a"), ("cleared", "a"), ("alert", "b")]:
        state.add(News(topic, subject, f"{topic} {subject}", "Text.", ""), ACTIVE, "")
    return state.notices


def deliver(notices, *urls):
    sending.deliver(notices, sending.receivers(urls), ACTIVE, "")


def unless_first_alert(receiver, reply):
    """Take every notice but the first, which gets `reply`."""
    receiver.on("", lambda post: reply(post) if b"alert a" in post.body else receiver.take(post))


def test_each_notice_links_to_its_own_page_at_its_region_and_has_the_feeds_id(found, receiver):
    for _ in range(2):
        outlook.publish(found, "site", notify=receiver.address, site_url="https://example.org/sun")
    assert receiver.titles == feed_titles("site") != []
    feed = Path("site/feed.xml").read_text()
    for title, message in zip(receiver.titles, receiver.messages, strict=True):
        link, notice_id = re.search(r"Page: https://example.org/sun/(\S+)\nId: (\S+)$", message).groups()
        assert f'href="{link}"' in feed
        assert notice_id in feed
        page, _, anchor = link.partition("#")
        assert page == "earlier/20310128T1000.html"
        if "AR" in title:
            assert title[-5:] in anchor
            assert f'id="{anchor}"' in Path("site", page).read_text()


def test_a_receiver_may_take_as_long_as_the_deadline_unless_its_url_says_otherwise(receiver):
    urls = [receiver.address, receiver.address + "?rto=2"]
    usual, stated = (service[0].socket_read_timeout for service in sending.receivers(urls).values())
    assert (usual > sending.DEADLINE_SECONDS, stated) == (True, 2)


def test_a_refused_notice_holds_back_only_its_own_subject(notices, receiver):
    unless_first_alert(receiver, lambda _: 400)
    with pytest.warns(HeliasterWarning, match="URL 1 of"):
        deliver(notices, receiver.address)
    receiver.up()
    deliver(notices, receiver.address)
    assert receiver.titles == ["alert b", "alert a", "cleared a"]


def test_a_dripping_answer_ends_at_the_deadline_and_starves_no_other_notice(notices, receiver, monkeypatch):
    monkeypatch.setattr(sending, "DEADLINE_SECONDS", 0.7)
    unless_first_alert(receiver, trickle)
    receiver.on("other", b"")
    for _ in range(2):
        with pytest.warns(HeliasterWarning, match="URL 1 of"):
            deliver(notices, receiver.address, receiver.address + "/other")
    assert (receiver.titles, receiver.count("other")) == (["alert b"], 3)


def test_sigterm_ends_a_run_that_is_sending_and_loses_no_notice(found, receiver, heliaster):
    def stop_at_the_second(post):
        os.kill(os.getpid(), signal.SIGTERM)
        trickle(post)

    receiver.on("", receiver.take, stop_at_the_second)
    assert heliaster("outlook", "--out", "site", "--notify", receiver.address).code == 128 + signal.SIGTERM
    receiver.up()
    outlook.publish(found, "site", notify=receiver.address)
    assert sorted(receiver.titles) == sorted(feed_titles("site"))


def test_a_dripping_answer_does_not_keep_the_program_from_ending(receiver):
    receiver.on("", trickle)
    program = [sys.executable, "-c", ONE_NOTICE, receiver.address]
    assert subprocess.run(program, timeout=120, capture_output=True).returncode == 0
    assert receiver.count("hook") == 1


def test_a_folder_that_cannot_be_written_stops_no_alert_and_repeats_none(found, receiver, heliaster):
    Path("site").write_text("A file is in the folder's place.")
    assert heliaster("outlook", "--out", "site", "--notify", receiver.address).code == 1
    with pytest.raises(OutputError):
        outlook.publish(found, "site", notify=receiver.address)
    Path("site").unlink()
    outlook.publish(found, "site", notify=receiver.address)
    assert receiver.titles == feed_titles("site")
    assert receiver.titles[0].startswith("Alert")
    assert receiver.titles[-2:] == ["Missing: The page", "Restored: The page"]


def test_on_a_full_disk_notices_are_repeated_under_the_same_ids(found, receiver, monkeypatch):
    def full(path, content):
        raise OSError(errno.ENOSPC, "No space left on device")

    Path("site").mkdir()
    Path("site/.notices-live.json").write_text(Notices().json())
    monkeypatch.setattr(Path, "write_bytes", full)
    for _ in range(2):
        with pytest.warns(HeliasterWarning, match="again"), pytest.raises(OutputError, match="No space"):
            outlook.publish(found, "site", notify=receiver.address)
    ids = pd.Series([message.rpartition(" ")[2] for message in receiver.messages])
    assert (set(ids.value_counts()), receiver.titles[0][:5]) == ({2}, "Alert")


def test_a_simulation_leaves_a_live_site_and_its_receivers_alone(found, receiver):
    live_page = outlook.publish(found, "site").read_bytes()
    with pytest.warns(HeliasterWarning, match="holds a live site"):
        page = outlook.publish(replace(found, kind="simulated"), "site", notify=receiver.address)
    assert page == Path("site/simulated/index.html")
    assert (Path("site/index.html").read_bytes(), receiver.titles) == (live_page, [])
    assert json.loads(Path("site/outlook.json").read_text())["kind"] == "live"


def test_a_replay_ignores_the_receivers_in_the_environment(found, receiver, heliaster, monkeypatch):
    monkeypatch.setenv("HELIASTER_NOTIFY", receiver.address)
    assert heliaster("outlook", "--at", ACTIVE.isoformat(), "--out", "replay").code == 0
    assert (receiver.titles, feed_titles("replay")[0][:13]) == ([], "Replay: Alert")
    heliaster("outlook", "--out", "live")
    assert receiver.titles == feed_titles("live")


@pytest.mark.parametrize(
    "arguments",
    [
        "outlook --notify json://127.0.0.1/a URL",
        "outlook --notify nothing://s3cret",
        "outlook --timeout URL",
        "outlook --every URL",
        "outlook --model URL",
        "outlook --site-url URL",
        "outlook --offline=URL",
        "flares forecast --notify=URL",
        "--notify=URL outlook",
        "URL",
    ],
)
def test_a_usage_error_prints_no_token(heliaster, arguments, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = heliaster(*arguments.replace("URL", "json://127.0.0.1/s3cret").split())
    assert result.code != 0
    assert "s3cret" not in result.out + result.err


def test_a_token_reaches_no_log(notices, receiver, caplog):
    caplog.set_level(1)
    logging.getLogger("apprise").setLevel(1)
    receiver.on("", 500)
    with pytest.warns(HeliasterWarning) as warnings:
        deliver(notices, receiver.address)
    assert "s3cret" not in caplog.text + str(warnings[0].message)


def test_markup_in_a_notice_stays_text_in_the_feed(tmp_path):
    notices, text = Notices(), "</content><script>\x00]]>"
    notices.add(News("missing", "", "A title", text, ""), ACTIVE, text)
    (tmp_path / "feed.xml").write_text(atom_feed(notices, "2031-01-28T10:00Z"))
    assert feed_titles(tmp_path) == ["A title"]
    assert "&lt;/content&gt;&lt;script&gt;" in (tmp_path / "feed.xml").read_text()
