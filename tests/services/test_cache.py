import json
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from heliaster.errors import ServiceError
from heliaster.services import Session, silso, swpc
from tests.services.loopback import cut

MONTHS = b"2024;01;2024.042; 126.0; 20.1; 1000;1\n2024;02;2024.124; 123.0; 19.5;  990;0\n"
NEWER = MONTHS + b"2024;03;2024.206; 103.7; 16.0; 1100;0\n"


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
