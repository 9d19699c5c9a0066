import gzip
import shutil
import ssl
import subprocess
import threading

import pytest

from heliaster.errors import ServiceError
from heliaster.services import NotFoundError, Session, checks
from heliaster.services.settings import Archive
from tests.services.loopback import Archives, cut, hang_up, stall, trickle

FEED = Archive("Feed", "https://feed.invalid/", max_reply_bytes=2**20)
GOOD = b'[{"a": 1}]'
FAULTS = {
    "empty": (b"", "an empty reply"),
    "error page": (b"<html>Down for maintenance</html>", "an error page"),
    "cut-off JSON": (GOOD[:-2], "cut-off JSON"),
    "other JSON": ({"message": "busy"}, "not a list of records"),
    "429": (429, "429 Too Many Requests"),
    "500": (500, "500 Internal Server Error"),
    "cut connection": (cut(GOOD), "broke off"),
    "hang-up": (hang_up, "could not be reached"),
    "stall": (stall, "did not answer within 0.4 s"),
    "trickle": (trickle, "did not answer within 0.4 s"),
}


def get(session, path="feed"):
    return session.get(FEED, path, checks.json_records("a")).content


@pytest.mark.parametrize(("fault", "cause"), FAULTS.values(), ids=FAULTS)
def test_a_fault_is_tried_again_and_then_named(archives, fault, cause):
    archives.on("passing", fault, GOOD)
    archives.on("lasting", fault)
    assert get(Session(timeout=0.4), "passing") == GOOD
    with pytest.raises(ServiceError, match=f"^Feed .*lasting.*{cause}"):
        get(Session(timeout=0.4, tries=2), "lasting")
    assert archives.count("lasting") == 2


def test_pauses_double_and_honour_retry_after(archives):
    archives.on("feed", 500, 500, lambda handler: handler.send(b"", 429, {"Retry-After": 30}), GOOD)
    assert get(Session()) == GOOD
    assert archives.pauses == [1, 2, 34]


def test_a_pause_past_the_budget_is_not_taken(archives):
    archives.on("feed", lambda handler: handler.send(b"", 429, {"Retry-After": 3600}))
    with pytest.raises(ServiceError, match="429"):
        get(Session())
    assert archives.pauses == []


@pytest.mark.parametrize(("status", "error"), [(404, NotFoundError), (403, ServiceError)])
def test_a_refusal_is_not_tried_again(archives, status, error):
    archives.on("feed", status)
    with pytest.raises(error, match=str(status)):
        get(Session())
    assert len(archives.requests) == 1


def test_a_silent_archive_is_waited_for_once(archives):
    archives.on("feed", hang_up)
    session = Session(tries=1)
    for _ in range(3):
        with pytest.raises(ServiceError, match="could not be reached"):
            get(session)
    assert len(archives.requests) == 1


def test_offline_asks_nothing(archives):
    with pytest.raises(ServiceError, match="offline"):
        get(Session(offline=True))
    assert not archives.requests


def test_a_reply_that_inflates_past_the_limit_is_refused(archives):
    bomb = gzip.compress(b" " * 2**24)
    archives.on("feed", lambda handler: handler.send(bomb, headers={"Content-Encoding": "gzip"}))
    with pytest.raises(ServiceError, match="more than 1 MiB"):
        get(Session())


def test_an_archives_own_url_wins_and_its_password_stays_out_of_messages(archives, monkeypatch):
    monkeypatch.setenv("HELIASTER_FEED_URL", archives.url.replace("//", "//user:secret@") + "/own")
    with pytest.raises(NotFoundError, match="/own/feed") as failure:
        get(Session())
    assert "secret" not in str(failure.value)


def test_a_base_url_that_is_none_gets_one_line(monkeypatch):
    monkeypatch.setenv("HELIASTER_FEED_URL", "not a url")
    with pytest.raises(ServiceError, match="Check the address in HELIASTER_"):
        get(Session())


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make a certificate")
def test_an_untrusted_certificate_is_refused(tmp_path, monkeypatch):
    pem = tmp_path / "server.pem"
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=127.0.0.1"
    subprocess.run([*request.split(), "-keyout", pem, "-out", pem], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem)
    with Archives() as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.handle_request, daemon=True).start()
        monkeypatch.setenv("HELIASTER_FEED_URL", server.url.replace("http", "https"))
        with pytest.raises(ServiceError, match="TLS"):
            get(Session())
