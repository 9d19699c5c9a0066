"""The feeds that a run can do without: the picture, the X-ray flux, a flare in progress, F10.7 and Ap."""

import io

import pandas as pd
import pytest
from PIL import Image

from heliaster.errors import ServiceError
from heliaster.flares.live.flare_list import latest_flares
from heliaster.outlook.surroundings import latest_picture, latest_xrays
from heliaster.services import Session, celestrak
from tests.outlook import replies
from tests.outlook.replies import AT, DAY
from tests.services.loopback import hang_up

MINUTE = pd.Timedelta(minutes=1)


def test_the_picture_is_found_by_its_time(archives):
    replies.serve_picture(archives, AT - 15 * MINUTE, replies.picture(pixels=4096))
    picture, taken = latest_picture(Session.quick(), AT)
    assert (Image.open(io.BytesIO(picture.data)).size, taken) == ((912, 912), AT - 15 * MINUTE)


@pytest.mark.parametrize(
    ("address", "reply", "cause"),
    [
        ("image_times", {"last": "20310209_100000"}, "latest picture is of 2031-02-09"),
        ("image_times", {"last": "99991231_000000"}, "latest picture is of 9999"),
        ("image_times", {"last": None}, "no time"),
        ("jpg", lambda _: replies.picture(cut_off=200), "whole disc"),
        ("jpg", lambda _: replies.picture(pixels=4100), "more pixels than expected"),
        ("jpg", b"\xff\xd8", "damaged"),
        ("jpg", b"<html>", "error page"),
    ],
)
def test_a_picture_that_is_old_or_odd_is_not_used(archives, address, reply, cause):
    replies.serve_picture(archives, AT)
    archives.on(address, reply)
    picture, _ = latest_picture(Session(tries=1), AT)
    assert (picture.data, cause in picture.problem) == (None, True)


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (lambda _: b" " * 2**25, "more than 16 MiB"),
        (lambda _: [{"flux": 1e-6, str(row): 0} for row in range(2000)], "far larger than usual"),
    ],
)
def test_a_huge_feed_is_refused_before_it_becomes_a_table(archives, reply, cause):
    archives.on("xrays", reply)
    assert cause in latest_xrays(Session(tries=1)).problem


def in_progress(measured=AT, **fields):
    rising = {
        "time_tag": f"{measured:%FT%TZ}",
        "current_class": "M7.3",
        "begin_time": f"{measured - 25 * MINUTE:%FT%TZ}",
        "begin_class": "C1.0",
        "max_time": "Unk",
        "max_class": None,
        "end_time": "Unk",
        "end_class": None,
    }
    return [rising | fields]


@pytest.mark.parametrize(
    ("reply", "goes_class", "ending"),
    [
        (in_progress(), "M7.3", "It has reached M7.3 and may grow stronger."),
        (in_progress(max_time="2031-02-10T09:50:00Z", max_class="X1.2"), "X1.2", "It peaked at X1.2."),
    ],
)
def test_a_flare_in_progress_is_told_and_counted(today, reply, goes_class, ending):
    today.on("flares-latest", reply)
    flares, late_since, flare = latest_flares(AT, Session.quick())
    assert str(flare) == f"A flare that began at 09:35 UTC is in progress. {ending}"
    assert flares.data.until(AT).table["goes_class"].iloc[-1] == goes_class
    assert (flares.problem, late_since) == ("", None)


@pytest.mark.parametrize(
    "reply",
    [
        404,
        [],
        [{"time_tag": "soon"}],
        in_progress(AT - DAY),
        in_progress(AT + 30 * MINUTE),
        in_progress(current_class=None),
        in_progress(begin_time="Unk"),
        in_progress(end_time="2031-02-10T09:58:00Z"),
    ],
)
def test_without_a_usable_flare_in_progress_the_list_is_as_usual(today, reply):
    today.on("flares-latest", reply)
    flares, _, flare = latest_flares(AT, Session.quick())
    assert (flare, flares.problem) == (None, "")
    assert "M7.3" not in set(flares.data.table["goes_class"].tail(1))


def test_celestrak_is_asked_again_after_it_could_not_be_reached(archives):
    archives.on("SW-Last5Years", hang_up, "DATATYPE CssiSpaceWeather\nEND OBSERVED\n")
    with pytest.raises(ServiceError, match="could not be reached"):
        celestrak.recent_days(Session.quick())
    assert celestrak.recent_days(Session.quick()).problem == ""
