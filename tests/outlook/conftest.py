import json
import os
from types import SimpleNamespace

import pandas as pd
import pytest

from heliaster import outlook
from heliaster.flares.live import read_observations
from tests.outlook import replies
from tests.services.conftest import archives  # noqa: F401
from tests.services.loopback import serving


@pytest.fixture(scope="session")
def sun():
    return SimpleNamespace(
        **dict(zip(("records", "flares", "summaries"), replies.simulated_sun(), strict=True))
    )


@pytest.fixture
def travel(archives, sun, monkeypatch, tmp_path):  # noqa: F811
    """Return a function that sets the clock, and has the archives answer as they would at that time."""

    def to(at, serve=True):
        monkeypatch.setattr("heliaster.services.cache.time", SimpleNamespace(time=at.timestamp))
        monkeypatch.setattr("heliaster.services.cache.write_bytes", stamped(at))
        if not serve:
            return
        replies.serve_jsoc(archives, sun.records, at)
        replies.serve_swpc(archives, sun.flares, sun.summaries, at)
        replies.serve_silso(archives, at)

    def stamped(at):
        from heliaster.core.files import write_bytes

        def write(path, content):
            write_bytes(path, content)
            os.utime(path, (at.timestamp(),) * 2)

        return write

    monkeypatch.chdir(tmp_path)
    return to


@pytest.fixture
def today(archives, travel):  # noqa: F811
    """The archives on a simulated day, with the clock set to it."""
    travel(replies.AT)
    return archives


@pytest.fixture(scope="session")
def usual_outlooks():
    return {}


@pytest.fixture
def usual(archives, travel, usual_outlooks):  # noqa: F811
    """Return a function that travels to a time and gives its outlook with no archive at fault, made only once."""

    def at_time(at=replies.AT):
        travel(at)
        if at not in usual_outlooks:
            replies.serve_picture(archives, at - replies.DAY / 48)
            usual_outlooks[at] = outlook.run()
        return usual_outlooks[at]

    return at_time


@pytest.fixture
def poll(archives, data):  # noqa: F811
    """The archives as they answered at 2024-05-08T10:00. SWPC's replies are rebuilt from that day's lists."""
    at, folder = pd.Timestamp("2024-05-08T10:00"), data / "flares/replies/jsoc/poll_20240508"
    for reply in folder.glob("hmi_sharp_*.json"):
        archives.on(rf"sharp_720s_nrt\[{reply.stem.rpartition('_')[2]}\]", reply.read_bytes())
    archives.on("mharp", (folder / "hmi_mharp_720s_nrt.json").read_bytes())
    events = data / "flares/events/swpc_flares_2010_2024.csv"
    flares = (
        pd.read_csv(events).query("start_time.str.startswith('2024')").rename(columns={"label": "goes_class"})
    )
    for name in ("start", "peak"):
        flares[name] = pd.to_datetime(flares[f"{name}_time"], format="mixed")
    regions = data / "flares/regions/srs_regions_20220215_20240602.csv"
    summaries = pd.read_csv(regions, parse_dates=["AR_info_time"]).iloc[:, [1, 2, 3, 5, 6, 7, 8, 9]]
    summaries.columns = [
        "date",
        "region",
        "location",
        "area",
        "spot_class",
        "extent",
        "number_spots",
        "mag_class",
    ]
    archives.on("edited_events", replies.events_feed(flares, at))
    archives.on("solar_regions", replies.regions_feed(summaries, at))
    return SimpleNamespace(at=at, folder=folder, events=events, regions=regions)


@pytest.fixture(scope="session")
def real(data):
    folder = data / "flares"
    files = "sharp/nrt_96min_2021_2026.parquet", "events/swpc_flares_2010_2024.csv"
    return read_observations(*(folder / name for name in files), folder / "regions/srs_regions_1996_2026.csv")


@pytest.fixture
def receiver():
    """A webhook whose address holds a token. It lists the `titles` and `messages` that it took."""
    pytest.importorskip("apprise")
    pytest.importorskip("feedparser")
    with serving() as server:

        def take(post):
            notice = json.loads(post.body)
            server.titles.append(notice["title"])
            server.messages.append(notice["message"])
            return b""

        server.address = server.url.replace("http", "json") + "/hook/s3cret"
        server.titles, server.messages, server.take = [], [], take
        server.up = lambda: server.on("", take)
        server.up()
        yield server
