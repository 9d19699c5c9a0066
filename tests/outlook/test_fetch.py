import gzip
import io
import os
import re
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from astropy.io import fits

from heliaster import flares
from heliaster.core.folder import claimed
from heliaster.errors import DataWarning, OutputError
from heliaster.flares.fetch import fetch
from heliaster.spectra.fetch import fetch as fetch_spectra
from tests.outlook import replies
from tests.outlook.replies import AT, DAY

SPAN = ["--from", "2020-01-30", "--to", "2020-02-02"]


def fits_bytes(image=None):
    buffer = io.BytesIO()
    fits.HDUList(
        [fits.PrimaryHDU(), fits.CompImageHDU(np.ones((4, 4), np.int32) if image is None else image)]
    ).writeto(buffer)
    return buffer.getvalue()


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.fixture
def past(archives, monkeypatch, tmp_path):
    """The archives, holding simulated regions of 2020, so that the real clock finds their files final."""
    records, archives.flares, _ = replies.simulated_sun(start="2020-01-01")
    archives.records = records.assign(CDELT1=0.03, CTYPE1="CRLN-CEA")
    replies.serve_months(archives, archives.records, archives.flares)
    archives.on("SUM1", fits_bytes())
    monkeypatch.chdir(tmp_path)
    return archives


def test_fetch_writes_what_train_reads_and_asks_for_nothing_twice(past, heliaster):
    span = ["--from", "2020-01-01", "--to", "2020-02-20", "--nrt", "--out", "got"]
    result = heliaster("flares", "fetch", *span, "--verbose")
    assert (result.code, "M and X flares have no region" in result.err) == (0, True)
    assert [request.query["ds"] for request in past.requests if "ds" in request.query] == [
        "hmi.sharp_720s_nrt[][2020.01.01_00:00:00_TAI/31d@96m]",
        "hmi.sharp_720s_nrt[][2020.02.01_00:00:00_TAI/20d@96m]",
    ]
    given = flares.read_sharp(past.records[past.records["T_REC"] < "2020-02-21"]).drop(columns="CDELT1")
    pd.testing.assert_frame_equal(flares.read_sharp("got/sharp"), given)
    fetched, listed = flares.read_events("got/events").table, flares.read_events(past.flares).table
    pd.testing.assert_frame_equal(
        *(
            table[["start", "goes_class", "noaa_ar"]]
            for table in (fetched, listed[listed["start"] < "2020-03"])
        )
    )
    asked = len(past.requests)
    heliaster("flares", "fetch", *span)
    assert len(past.requests) == asked
    assert heliaster(*re.search("heliaster (flares train.*)", result.err)[1].split()).code == 0


def test_a_run_that_is_killed_again_and_again_ends_with_the_files_of_a_clean_one(past):
    span = ["--from", "2020-01-01", "--to", "2020-01-01", "--images"]
    command = [sys.executable, "-m", "heliaster", "flares", "fetch", *span, "--out", "killed"]
    fetch("2020-01-01", "2020-01-01", "clean", segments=["magnetogram"])
    for pattern in ("SUM1/D7/", "20200110events"):
        reached = threading.Event()
        past.on(pattern, lambda handler, reached=reached: reached.set())
        with subprocess.Popen(command) as process:
            assert reached.wait(60)
            process.kill()
        past.routes.pop(0)
    # What a kill between writing a draft and renaming it leaves.
    Path("killed/images/2020-01", f".{'a' * 32}.part").write_bytes(b"half")
    images_asked = past.count("SUM1")
    fetch("2020-01-01", "2020-01-01", "killed", segments=["magnetogram"])
    assert contents("killed") == contents("clean")
    assert past.count("SUM1") == images_asked


def test_stopping_before_any_file_and_going_on_gives_the_files_of_a_clean_run(past, monkeypatch):
    past.on(r"[12]\devents.txt", 404)
    past.on("hek/her", {"result": [], "overmax": False})
    fetch("2020-01-31", "2020-02-01", "clean")
    rename = Path.replace
    for allowed in range(len(contents("clean")) - 1):
        renames = iter(range(allowed))
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(
                Path,
                "replace",
                lambda *paths, renames=renames: (
                    rename(*paths) if next(renames, None) is not None else interrupt()
                ),
            )
            fetch("2020-01-31", "2020-02-01", f"stopped{allowed}")
        fetch("2020-01-31", "2020-02-01", f"stopped{allowed}")
        assert contents(f"stopped{allowed}") == contents("clean")


def interrupt():
    raise KeyboardInterrupt


def test_damaged_files_are_fetched_again(past):
    fetch("2020-01-01", "2020-01-01", "got", segments=["Br"])
    whole = contents("got")
    for pattern in ("sharp/*", "events/daily*", "images/*/*"):
        path = max(Path("got").glob(pattern))
        path.write_bytes(path.read_bytes()[:-7])
    fetch("2020-01-01", "2020-01-01", "got", segments=["Br"])
    assert contents("got") == whole


def test_images_get_their_keywords_and_missing_ones_are_counted(past):
    past.on("SUM1/D3/", 404)
    with pytest.warns(DataWarning, match="1 of the 15 images .* are missing or damaged"):
        folder = fetch("2020-01-01", "2020-01-01", "got", segments=["br"]).images / "2020-01"
    assert len(contents(folder)) == 14
    with fits.open(folder / "hmi.sharp_cea_720s.90001.20200101_013600_TAI.Br.fits") as hdus:
        assert hdus[1].data.tolist() == [[1] * 4] * 4
        cards = [hdus[1].header[name] for name in ("HARPNUM", "T_REC", "CDELT1", "USFLUX")]
    assert cards == [90001, "2020.01.01_01:36:00_TAI", 0.03, pytest.approx(past.records["USFLUX"][1])]


def test_a_name_from_jsoc_cannot_leave_the_folder(past, tmp_path):
    reply = replies.jsoc_reply({"T_REC": ["../../../x"], "HARPNUM": ["../../.."]}, {"Br": ["/SUM1/Br.fits"]})
    past.on("seg=Br", reply)
    fetch("2020-01-01", "2020-01-01", "got", segments=["Br"])
    assert [path.parent for path in tmp_path.rglob("*.fits")] == [tmp_path / "got/images/2020-01"]


def test_hek_fills_missing_days_but_swpcs_region_stands(past):
    known = past.flares.query("'2020-01-20' < start < '2020-01-21'").iloc[0]
    found = [
        {"event_starttime": start, "event_peaktime": peak, "fl_goescls": "M5.5", "ar_noaanum": 0}
        for start, peak in [
            ("2020-01-15T01:00:00", "2020-01-15T01:10:00"),
            (str(known["start"]), str(known["peak"])),
        ]
    ]
    past.on("20200115events", 404)
    past.on("hek/her", {"result": found, "overmax": False})
    table = flares.read_events(fetch("2020-01-31", "2020-01-31", "got").events).table.set_index("start")
    assert table.loc["2020-01-15T01:00", "goes_class"] == "M5.5"
    assert table.loc[known["start"], ["goes_class", "noaa_ar"]].tolist() == [
        known["goes_class"],
        known["noaa_ar"],
    ]
    assert past.count("hek/her") == 1


def test_ngdcs_report_fills_missing_days_before_2017(past):
    past.on("@96m", replies.sharp_reply(past.records[:1]))
    past.on("events.txt", 404)
    past.on("goes-xrs-report_2014", "31777140601  0645 0652 0649".ljust(59) + "M 21    G15  5.8E-04 12077\n")
    table = flares.read_events(fetch("2014-06-15", "2014-06-15", "got").events).table
    assert table[["goes_class", "noaa_ar"]].to_numpy().tolist() == [["M2.1", 12077]]


def test_recent_days_come_from_swpcs_feed_and_are_fetched_again(today, sun):
    replies.serve_months(today, sun.records[sun.records["T_REC"] < AT - DAY], sun.flares)
    today.on("203102(09|10)events", 404)
    fetch("2031-02-01", "2031-03-01", "got", nrt=True)
    assert flares.read_events("got/events").table["start"].max() > AT - DAY
    for path in Path("got").rglob("*.*"):
        os.utime(path, (AT.timestamp(),) * 2)
    replies.serve_months(today, sun.records, sun.flares)
    assert flares.read_sharp(fetch("2031-02-01", "2031-03-01", "got", nrt=True).sharp)["time"].max() > AT


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--from", "2020-02-01", "--to", "2020-01-01"], "Swap them"),
        (["--from", "2001-01-01", "--to", "2001-02-01"], "run from 2010-05-01"),
        (["--from", "2015-01-01", "--to", "2015-01-02"], "no SHARP records"),
        ([*SPAN, "--segment", "../x"], "no segment"),
    ],
)
def test_a_bad_request_gets_one_line(past, heliaster, arguments, message):
    result = heliaster("flares", "fetch", *arguments, "--out", "got")
    assert (result.code, result.err.count("\n")) == (1, 1)
    assert message in result.err


def test_a_failing_archive_stops_the_run_and_leaves_no_bad_file(past, heliaster):
    past.on(r"2020\.02\.01", {"status": 5, "error": ""})
    result = heliaster("flares", "fetch", *SPAN, "--out", "got")
    assert (result.code, "status 5" in result.err) == (1, True)
    assert list(map(str, contents("got/sharp"))) == ["definitive_2020-01-30_2020-01-31.parquet"]


def test_two_downloads_do_not_share_a_folder(past):
    with claimed("got"), pytest.raises(OutputError, match="another run"):
        fetch("2020-01-01", "2020-01-01", "got")


def test_spectra_come_by_id_or_catalogue_and_only_once(archives, heliaster, tmp_path):
    archives.on("obsid=10[123]", gzip.compress(fits_bytes()))
    archives.on("redux/26/.*spec-0266-51602-003[12]", fits_bytes())
    (tmp_path / "lamost.csv").write_text("catalogue_obsid|teff\n102|5000\n|4000\n103|\n102|5000\n")
    (tmp_path / "sdss.csv").write_text("plate,mjd,fiberID\n266,51602,32\n")
    targets = [
        "101",
        "266-51602-31",
        tmp_path / "lamost.csv",
        tmp_path / "sdss.csv",
        "--out",
        tmp_path / "got",
    ]
    for _ in range(2):
        result = heliaster("spectra", "fetch", *targets)
        assert (result.code, len(archives.requests), "5 of 5" in result.err) == (0, 5, True)
    assert sorted(path.name for path in (tmp_path / "got").glob("[!.]*")) == [
        *(f"{obsid}_spec.fits.gz" for obsid in (101, 102, 103)),
        *(f"spec-0266-51602-00{fibre}.fits" for fibre in (31, 32)),
    ]


def test_a_damaged_spectrum_is_fetched_again(archives, tmp_path):
    archives.on("obsid=102", whole := gzip.compress(fits_bytes()))
    path = Path(fetch_spectra([102], tmp_path / "got")["file"][0])
    path.write_bytes(whole[:-20])
    assert Path(fetch_spectra([102], tmp_path / "got")["file"][0]).read_bytes() == whole


def test_a_missing_spectrum_costs_only_itself(archives, heliaster, tmp_path):
    archives.on("obsid=102", fits_bytes())
    archives.on("obsid=103", b"<html>Log in</html>")
    table = fetch_spectra([101, 102, 103], tmp_path / "got")
    assert (table["file"] != "").tolist() == [False, True, False]
    assert "404" in table["problem"][0]
    result = heliaster("spectra", "fetch", 101, 102, "--out", tmp_path / "got")
    assert (result.code, result.err.count("\n"), "1 of 2" in result.err) == (1, 1, True)
    assert "not a catalogue file" in heliaster("spectra", "fetch", "M31", "--out", tmp_path).err


def test_an_archive_that_refuses_everything_is_not_asked_for_everything(
    archives, heliaster, tmp_path, recwarn
):
    archives.on("obsid", 403)
    result = heliaster("spectra", "fetch", *range(1, 2000), "--out", tmp_path)
    assert (result.code, result.err.count("\n"), len(recwarn)) == (1, 1, 0)
    assert len(archives.requests) < 100
