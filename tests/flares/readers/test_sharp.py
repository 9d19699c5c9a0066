import contextlib
import json

import numpy as np
import pandas as pd
import pytest
from astropy.time import Time
from hypothesis import given
from hypothesis import strategies as st

from heliaster.errors import InputError
from heliaster.flares import read_sharp
from heliaster.flares.data.tai import tai_to_utc

HEADER = "HARPNUM,T_REC,NOAA_ARS,QUALITY,USFLUX,TOTUSJH\n"
ROWS = """\
7,2024.05.08_01:36:00_TAI,"3668,13664",0x00000400,2e22,900
7,2024.05.08_00:00:00_TAI,MISSING,0x00000000,1e22,MISSING
7,2024.05.08_01:36:00_TAI,"3668,13664",0,3e22,950
7,2024.05.08_03:12:00_TAI,13664,0x00010000,3e22,950
7,2024.05.08_04:48:00_TAI,13664,-2147483648,3e22,950
8,2024.05.08_00:00:00_TAI,MISSING,0,0,0
"""


def write(path, text):
    path.write_text(text)
    return path


def reply(path, **columns):
    keywords = [{"name": name, "values": values} for name, values in columns.items()]
    return write(path, json.dumps({"keywords": keywords, "status": 0}))


def test_records_are_cleaned_and_counted(tmp_path):
    records = read_sharp(write(tmp_path / "nrt.csv", HEADER + ROWS))
    assert records["time"].astype(str).tolist() == ["2024-05-07 23:59:23", "2024-05-08 01:35:23"]
    assert records["noaa_ars"].tolist() == ["", "13664,13668"]
    np.testing.assert_array_equal(records["TOTUSJH"], [np.nan, 950])
    assert records.attrs["dropped"] == {"bad QUALITY": 2, "zero flux": 1, "duplicate": 1}
    pd.testing.assert_frame_equal(read_sharp(records), records)


@given(st.datetimes(pd.Timestamp("2010-01-01"), pd.Timestamp("2026-01-01")))
def test_tai_agrees_with_astropy(time):
    time = pd.Timestamp(time).floor("12min")
    expected = Time(time, scale="tai").utc.datetime
    assert tai_to_utc(pd.Series([time])).tolist() == [expected]


def test_times_that_say_utc_are_left_alone():
    frame = pd.DataFrame({"HARPNUM": [1], "T_REC": ["2024-05-08T00:00:00Z"], "USFLUX": [1e22]})
    assert read_sharp(frame, series="nrt")["time"][0] == pd.Timestamp("2024-05-08")


@pytest.mark.parametrize(
    ("name", "option", "series"),
    [
        ("hmi.sharp_cea_720s_nrt.csv", None, "nrt"),
        ("hmi.sharp_cea_720s.csv", None, "definitive"),
        ("Definitive-2012.csv", "nrt", "definitive"),
        ("records.csv", "NRT", "nrt"),
    ],
)
def test_the_series_comes_from_the_name_or_the_option(tmp_path, name, option, series):
    assert set(read_sharp(write(tmp_path / name, HEADER + ROWS), series=option)["series"]) == {series}


def test_an_unknown_series_names_the_option(tmp_path):
    with pytest.raises(InputError, match=r"records\.csv.*series='nrt'"):
        read_sharp(write(tmp_path / "records.csv", HEADER + ROWS))


def test_definitive_numbering_is_not_applied_to_nrt_harps(tmp_path):
    frame = pd.DataFrame(
        {"HARPNUM": 7, "T_REC": "2024-05-08", "USFLUX": 1e22, "series": ["nrt", "definitive"]}
    )
    records = read_sharp(frame, harps=write(tmp_path / "harps.txt", "HARPNUM NOAA_ARS\n7 11101,11102\n"))
    assert dict(zip(records["series"], records["noaa_ars"], strict=True)) == {
        "definitive": "11101,11102",
        "nrt": "",
    }


def test_a_poll_numbers_only_the_records_of_its_own_time(tmp_path):
    times = ["2024.05.08_09:00:00_TAI", "2024.05.08_09:12:00_TAI"]
    reply(tmp_path / "sharp_nrt_7.json", HARPNUM=["7", "7"], T_REC=times, USFLUX=["1e22", "1e22"])
    reply(tmp_path / "mharp_nrt.json", HARPNUM=["7"], T_REC=["2024.05.08_09:48:00_TAI"], NOAA_ARS=["13664"])
    assert read_sharp(tmp_path)["noaa_ars"].tolist() == ["", "13664"]


@given(st.lists(st.text("0123456789,._:xeTAI-+ ", max_size=24), min_size=6, max_size=6), st.integers(0, 5))
def test_any_cell_is_read_or_refused(cells, place):
    row = ["7", "2024.05.08_00:00:00_TAI", "13664", "0", "1e22", "900"]
    row[place] = cells[place]
    with contextlib.suppress(InputError):
        assert len(read_sharp(pd.DataFrame([row], columns=HEADER.strip().split(",")), series="nrt")) == 1


@pytest.mark.parametrize(
    ("name", "option", "count", "last_regions"),
    [
        ("definitive_96min_2010_2019.parquet", None, 153_939, "12741"),
        ("definitive_12min_2010_2019.parquet", None, 1_204_136, "12741"),
        ("nrt_96min_2021_2026.parquet", None, 306_890, ""),
        ("samples/377.csv", "definitive", 968, "11158"),
        ("samples/7115.csv", "definitive", 1070, "12673"),
        ("samples/definitive_windows_2023_2024.csv", None, 7200, "13757"),
        ("samples/drms_query_20260416_20260422.csv", "nrt", 9051, ""),
        ("samples/nrt_ten_keywords_20250810.csv", None, 720, "14175,14177"),
    ],
)
def test_every_real_table_reads(data, name, option, count, last_regions):
    harps = data / "flares/regions/all_harps_with_noaa_ars_2025.txt" if "samples" in name else None
    records = read_sharp(data / "flares/sharp" / name, series=option, harps=harps)
    assert len(records) + sum(records.attrs["dropped"].values()) == count
    assert records["noaa_ars"].iloc[-1] == last_regions
    assert 1e20 < records["USFLUX"].median() < 1e23
