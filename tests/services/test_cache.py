import json
import os
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from heliaster.errors import ServiceError
from heliaster.services import Session, checks, silso, swpc
from heliaster.services.cache import cached
from tests.services.loopback import cut

MONTHS = b"2024;01;2024.042; 126.0; 20.1; 1000;1\n2024;02;2024.124; 123.0; 19.5;  990;0\n"
NEWER = MONTHS + b"2024;03;2024.206; 103.7; 16.0; 1100;0\n"
FEED = [{"observed_date": "2024-05-07"}]


def age(download):
    os.utime(download.path, (0, 0))


def test_a_recent_copy_is_used_and_an_old_one_renewed(archives):
    archives.on("SN_m_tot", MONTHS, NEWER)
    first = silso.monthly_means(Session())
    assert silso.monthly_means(Session()) == first
    assert first.path.read_bytes() == MONTHS
    age(first)
    assert silso.monthly_means(Session()).path.read_bytes() == NEWER


@pytest.mark.parametrize("fault", [b"", b"<html>Oops</html>", NEWER[:-9], cut(NEWER), 500, 404])
def test_a_bad_reply_never_enters_the_cache(archives, tmp_path, fault):
    archives.on("SN_m_tot", fault)
    with pytest.raises(ServiceError):
        silso.monthly_means(Session())
    assert not (tmp_path / "cache").exists()
    archives.on("SN_m_tot", MONTHS, fault)
    age(silso.monthly_means(Session()))
    kept = silso.monthly_means(Session())
    assert (kept.path.read_bytes(), kept.fetched.year) == (MONTHS, 1970)
    assert kept.problem.startswith("SILSO")


def test_offline_uses_an_old_copy_and_says_so(archives):
    archives.on("SN_m_tot", MONTHS)
    age(silso.monthly_means(Session()))
    assert "offline" in silso.monthly_means(Session(offline=True)).problem
    assert len(archives.requests) == 1


def test_another_server_has_its_own_copies(archives, monkeypatch):
    archives.on("SN_m_tot", MONTHS)
    silso.monthly_means(Session())
    monkeypatch.setenv("HELIASTER_SILSO_URL", archives.url + "/other")
    with pytest.raises(ServiceError):
        silso.monthly_means(Session(offline=True))


def test_runs_at_once_only_see_whole_copies(archives):
    feed = [{"observed_date": "2024-05-07"}] * 5000
    archives.on("solar_regions", feed)

    def run(_):
        download = swpc.regions(Session())
        age(download)
        return json.loads(download.path.read_bytes())

    with ThreadPoolExecutor(4) as pool:
        assert all(copy == feed for copy in pool.map(run, range(16)))


def test_a_damaged_copy_is_fetched_again(archives):
    archives.on("solar_regions", FEED)
    path = swpc.regions(Session()).path
    path.write_bytes(path.read_bytes()[:-5])
    with pytest.raises(ServiceError, match="offline"):
        swpc.regions(Session(offline=True))
    assert json.loads(swpc.regions(Session()).path.read_bytes()) == FEED


def test_with_a_cache_that_cannot_be_written_the_download_is_used_anyway(archives, tmp_path):
    (tmp_path / "cache").touch()
    archives.on("solar_regions", FEED)
    for _ in range(2):
        download = swpc.regions(Session())
        assert (json.loads(download.path.read_bytes()), download.problem) == (FEED, "")
    assert len(archives.requests) == 1


def test_an_archive_that_needs_rest_gets_one_try_and_is_then_left_alone(archives, tmp_path):
    def ask():
        return cached(Session(), swpc.SWPC, "feed", checks.json_value, timedelta(0), rest=timedelta(hours=2))

    archives.on("feed", 503, FEED)
    for message in ("503", "503.*left alone until"):
        with pytest.raises(ServiceError, match=message):
            ask()
    assert len(archives.requests) == 1
    os.utime(next(tmp_path.rglob("failure.txt")), (0, 0))
    assert ask().problem == ""
