import io

import pandas as pd
import pytest

from heliaster.errors import DataWarning, InputError
from heliaster.flares.data.forecasts import read_forecasts
from heliaster.tables import Choices


def read(text, choices=None):
    return read_forecasts(
        pd.read_csv(io.StringIO(text), dtype=str), flare_class="M", horizon_h=24, choices=choices
    )


@pytest.mark.parametrize(
    "text",
    [
        "date,active_region,probability\n2024-05-08,3664,0.9\n2024-05-08,full disk,0.95",
        "date,NOAA,p\n2024-05-08,13664,0.9\n2024-05-08,,0.95",
        "date,target,p\n2024-05-08,AR 13664,0.9\n2024-05-08,,0.95",
        "date,time,region,Probability (%)\n2024-05-08,00:00,13664,90\n2024-05-08,00:00,0,95",
        "date,region,CPlus,M,MPlus\n2024-05-08,13664,1,0.7,0.9\n2024-05-08,,1,0.7,0.95",
        "date,region,p\n" + "2024-05-08,13664,0.9\n2024-05-08,,0.95\n" * 2,
    ],
)
def test_other_peoples_tables(text):
    assert read(text)[["noaa_ars", "probability"]].to_numpy().tolist() == [["13664", 0.9], ["", 0.95]]


def test_short_numbers_go_by_their_date():
    rows = read("date,region,p\n2001-04-02,9393,1\n2002-06-16,9997,1\n2002-06-16,0003,1\n2003-10-28,486,1")
    assert rows["noaa_ars"].tolist() == ["9393", "9997", "10003", "10486"]


@pytest.mark.parametrize(
    "text",
    [
        "date,patch,p\n2024-05-08,a,0.5\n2024-05-08,b,0.5",
        "date,lat,lon,p\n2024-05-08,-20,9,0.5",
        "date,target,p\n2024-05-08,11158,0.5",
        "date,target,p\n2024-05-08,3664,0.5\n2024-05-09,3664,0.6",
    ],
)
def test_regions_are_never_taken_for_the_full_disk(text):
    with pytest.raises(InputError, match=r"no column of NOAA regions.*unused columns"):
        read(text)
    if "patch" not in text:
        assert set(read(text, choices=Choices({"noaa_ars": ""}))["noaa_ars"]) == {""}


def test_a_forecaster_called_noaa_is_no_region():
    assert read("date,NOAA,SIDC\n2016-01-01,0.2,0.1", choices=Choices({"probability": "NOAA"}))[
        "probability"
    ].tolist() == [0.2]
    assert read("date,NOAA,SIDC\n2016-01-01,1,0.1", choices=Choices({"probability": "SIDC"}))[
        "noaa_ars"
    ].tolist() == [""]


def test_rival_forecasts_are_told():
    others = "".join(f"2024-05-08,{region},0.1\n" for region in range(13665, 13670))
    with pytest.warns(DataWarning, match="1 row with the time, region and class of another row"):
        read(f"date,region,p\n{others}2024-05-08,13664,0.9\n2024-05-08,13664,0.8")


@pytest.mark.parametrize(
    "text",
    [
        "issue_time,valid_from,valid_to,p\n2024-05-07 22:00,2024-05-08 00:00,2024-05-08 23:59,0.9",
        "start_window,end_window,issue_time,M,MPlus\n2024-05-08,2024-05-09,2024-05-07 22:00,-1,0.9\n"
        "2024-05-09,2024-05-10,2024-05-08 22:00,0.5,-1",
        "date,horizon,p\n2024-05-08,24 h,0.9\n2024-05-08,2d,0.95",
        "date,horizon (midday),p\n2024-05-08,24,0.9",
        "date,horizon (days),p\n2024-05-08,1,0.9\n2024-05-08,2,0.95",
    ],
)
def test_the_window_is_the_one_that_the_table_states(text):
    rows = read(text)[["issue_time", "horizon_h", "probability"]]
    assert rows.to_numpy().tolist() == [[pd.Timestamp("2024-05-08"), 24, 0.9]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("window_start,window_end,p\n2024-05-08,2024-05-10,0.9", "The input holds M in 48 h"),
        ("date,p (%)\n2024-05-08,0.9\n2024-05-09,0.5\n2024-05-10,0.1", "fractions or percentages"),
        (
            "date,region,who,p\n"
            + "".join(
                f"2024-05-08,{region},{model}\n" for region in (3664, 3667) for model in ("a,1", "b,0")
            ),
            "repeat the time.*forecaster",
        ),
    ],
)
def test_tables_that_would_be_scored_wrongly_are_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


def test_harp_numbers_under_the_name_region_are_told():
    with pytest.warns(DataWarning, match="not the NOAA regions of those dates"):
        read("date,region,p\n2024-05-08,11149,0.9")
