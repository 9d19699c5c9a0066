import gzip
import json
import logging
import traceback
from contextlib import suppress
from datetime import date, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from heliaster.errors import InputError, ServiceError
from heliaster.services import (
    NotFoundError,
    Session,
    checks,
    hek,
    jsoc,
    lamost,
    ngdc,
    sdss,
    silso,
    swpc,
)
from tests.services.loopback import jsoc_reply

FITS = b"SIMPLE  =                    T".ljust(2880)
RECORD = {"T_REC": ["2024.05.08_09:24:00_TAI"], "QUALITY": ["0x00010400"], "NOAA_ARS": ["MISSING"]}


def test_jsoc_is_asked_and_read_as_drms_does(archives):
    drms = pytest.importorskip("drms")
    archives.on("jsoc_info", jsoc_reply(RECORD))
    ours = jsoc.harp_records(Session(), [9997], list(RECORD), *RECORD["T_REC"])[0]
    cgi = archives.url + "/jsoc/cgi-bin/ajax/"
    client = drms.Client(drms.ServerConfig(name="local", cgi_baseurl=cgi, cgi_jsoc_info="jsoc_info"))
    theirs = client.query("hmi.sharp_720s_nrt[9997][]", key=list(RECORD), convert_numeric=False)
    assert archives.requests[0] == archives.requests[1]
    assert ours.to_dict("list") == theirs.to_dict("list") == RECORD
    jsoc.query(Session(), "series[1][]", ["T_REC"], ["Br", "Bp"])
    client.query("series[1][]", key=["T_REC"], seg=["Br", "Bp"], convert_numeric=False)
    assert archives.requests[2] == archives.requests[3]


def test_jsoc_months_name_their_series_and_segments(archives):
    archives.on("jsoc_info", jsoc_reply(RECORD, {"Br": ["/SUM1/D2/S00000/Br.fits"]}))
    archives.on("^/jsoc/SUM1/D2/S00000/Br.fits", FITS)
    found = jsoc.records(Session(), date(2014, 10, 1), 31, list(RECORD), ["Br"], nrt=False)
    assert archives.requests[0].query["ds"] == "hmi.sharp_cea_720s[][2014.10.01_00:00:00_TAI/31d@96m]"
    assert jsoc.segment(Session(), found["Br"][0]) == FITS


@pytest.mark.parametrize("status", [4, 5, 6])
def test_jsoc_error_statuses_are_tried_again_and_then_named(archives, status):
    error = {"status": status, "error": ""}
    archives.on("jsoc_info", error, jsoc_reply(RECORD), error)
    assert len(jsoc.current_harps(Session()).cells) == 1
    assert f"status {status}" in jsoc.current_harps(Session()).problem


@pytest.mark.parametrize("reply", [{"count": 3, "status": 0}, jsoc_reply(RECORD) | {"count": 2}, [], {}])
def test_jsoc_replies_that_lack_records_are_refused(archives, reply):
    archives.on("jsoc_info", reply)
    with pytest.raises(ServiceError, match="JSOC"):
        jsoc.current_harps(Session())


def test_recorded_jsoc_replies(archives, data):
    folder = data / "flares/replies/jsoc"
    for status in (4, 5, 6):
        archives.on("jsoc_info", (folder / f"error_status{status}.json").read_bytes())
        with pytest.raises(ServiceError, match=f"status {status}"):
            jsoc.current_harps(Session())
    for name, count in (("count_zero", 0), ("mharp_latest_20260822", 15)):
        archives.on("jsoc_info", (folder / f"{name}.json").read_bytes())
        assert jsoc.current_harps(Session()).cells.shape == (count, 3)


@pytest.mark.parametrize(
    ("fetch", "path"),
    [
        (swpc.regions, "flares/replies/swpc/solar_regions.json"),
        (swpc.xray_flares, "flares/replies/swpc/xray-flares-7-day.json"),
        (swpc.probabilities, "flares/replies/swpc/solar_probabilities.json"),
        (swpc.cycle_indices, "sunspots/noaa/observed-solar-cycle-indices.json"),
        (silso.monthly_means, "sunspots/silso/SN_m_tot_V2.0.csv"),
        (lambda session: ngdc.daily_events(session, date(2026, 4, 18)), "flares/events/*/20260418events.txt"),
        (lambda session: ngdc.yearly_report(session, 2010), "flares/events/ngdc/goes-xrs-report_2010.txt"),
        (lambda session: ngdc.yearly_report(session, 2011), "flares/events/ngdc/goes-xrs-report_2011.txt"),
        (lambda session: sdss.spectrum(session, 266, 51602, 31), "spectra/*/sdss/spec-0266-51602-0031.fits"),
    ],
)
def test_real_files_pass_whole_and_fail_cut_off(archives, data, fetch, path):
    file = next(data.glob(path))
    content = file.read_bytes()
    archives.on(file.name, content[: max(content.find(b"\n", 1500), 1500) + 20])
    with pytest.raises(ServiceError, match="cut-off"):
        fetch(Session(tries=1))
    archives.on(file.name, content)
    found = fetch(Session())
    assert (found if isinstance(found, bytes) else found.path.read_bytes()) == content


def test_hek_pages_are_joined(archives):
    def page(handler):
        number = int(handler.query["page"])
        return {"result": [{"event_starttime": f"2014-10-0{number}T00:00:00"}], "overmax": number < 3}

    archives.on("hek/her", page, 500, page)
    found = json.loads(hek.flares(Session(), datetime(2014, 10, 1), datetime(2014, 11, 1)))
    assert [event["event_starttime"][9] for event in found] == ["1", "2", "3"]
    assert "event_endtime=2014-11-01T00:00:00" in archives.requests[0].url


def test_hek_paging_ends(archives, monkeypatch):
    monkeypatch.setattr(hek, "MAX_PAGES", 3)
    archives.on("hek/her", {"result": [], "overmax": True})
    with pytest.raises(ServiceError, match="more than 3 pages"):
        hek.flares(Session(), datetime(2014, 10, 1), datetime(2014, 11, 1))


@pytest.mark.parametrize(
    ("offered", "name"),
    [
        ("spec-55859-F5902_sp01-001.fits.gz", "101001_spec-55859-F5902_sp01-001.fits.gz"),
        ("../../outside.fits.gz", "101001_spec.fits.gz"),
        ('"/tmp/outside.fits"', "101001_spec.fits.gz"),
        ("..\\outside.fits", "101001_spec.fits.gz"),
    ],
)
def test_a_name_from_lamost_cannot_leave_the_folder(archives, offered, name):
    headers = {"Content-Disposition": f"attachment; filename={offered}"}
    archives.on(
        "dr10/v2.0/lrs/spectrum/fits", lambda handler: handler.send(gzip.compress(FITS), 200, headers)
    )
    assert lamost.spectrum(Session(), 101001)[0] == name


@pytest.mark.parametrize(
    "reply",
    [403, 500, b"bad token s3cret", {"error": "no s3cret"}, lambda handler: handler.connection.close()],
)
def test_the_lamost_token_is_sent_and_appears_nowhere_else(archives, monkeypatch, caplog, tmp_path, reply):
    monkeypatch.setenv("HELIASTER_LAMOST_TOKEN", "s3cret")
    caplog.set_level(logging.DEBUG)
    archives.on("fits", reply)
    with pytest.raises(ServiceError) as failure:
        lamost.spectrum(Session(timeout=0.4, tries=1), 101001)
    assert archives.requests[0].query == {"obsid": "101001", "token": "s3cret"}
    assert "s3cret" not in caplog.text + "".join(traceback.format_exception(failure.value))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("reply", "error", "message"),
    [
        ({"error": "Not Found", "description": "No such obsid"}, NotFoundError, "'Not Found: No such obsid'"),
        (
            {"error": "Forbidden", "description": "Token expired"},
            ServiceError,
            "expired.*HELIASTER_LAMOST_TOKEN",
        ),
        (b"<!doctype html><title>Sign in</title>", ServiceError, "login.*HELIASTER_LAMOST_TOKEN"),
    ],
)
def test_what_lamost_refuses_with_status_200_is_final_and_explained(archives, reply, error, message):
    archives.on("fits", reply)
    with pytest.raises(ServiceError, match=message) as failure:
        lamost.spectrum(Session(), 101001)
    assert (failure.type, len(archives.requests)) == (error, 1)


def test_a_lamost_release_stays_a_release():
    with pytest.raises(InputError, match="not a LAMOST release"):
        lamost.spectrum(Session(offline=True), 1, "../sql")


def test_sdss_looks_in_each_reduction(archives):
    archives.on("eboss/spectro/redux/v5_13_2/spectra/lite/4055/spec-4055-55359-0001.fits", FITS)
    assert sdss.spectrum(Session(), 4055, 55359, 1) == FITS
    with pytest.raises(NotFoundError, match="has no spec-0001-2-0003"):
        sdss.spectrum(Session(), 1, 2, 3)


KEYS = st.sampled_from(["status", "count", "keywords", "name", "values", "result", "overmax", "a"])
JSON = st.recursive(
    st.none() | st.integers(0, 2) | st.text(max_size=2),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner),
    max_leaves=8,
)


@given(
    st.binary() | st.binary().map(b"\x1f\x8b".__add__) | JSON.map(lambda value: json.dumps(value).encode())
)
def test_checks_accept_or_refuse_anything(content):
    for check in (checks.json_records("a"), jsoc._check, hek._check):
        with suppress(ValueError):
            check(content)
            assert isinstance(json.loads(content), list | dict)
    with pytest.raises(ValueError, match=r"FITS|gzip"):
        checks.fits(content)
