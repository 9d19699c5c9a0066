import pytest

from tests.services.loopback import serving


@pytest.fixture
def archives(monkeypatch, tmp_path):
    """A loopback server in place of every archive, with an empty cache and log, and no real pauses."""
    with serving() as server:
        monkeypatch.setenv("HELIASTER_ARCHIVES_URL", server.url)
        monkeypatch.setenv("HELIASTER_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("HELIASTER_LOG", str(tmp_path / "log"))
        server.pauses = []
        monkeypatch.setattr("tenacity.nap.time", type("Clock", (), {"sleep": server.pauses.append}))
        yield server
