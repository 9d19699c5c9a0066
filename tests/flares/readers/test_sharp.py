import contextlib
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from heliaster.errors import DataWarning, InputError
from heliaster.flares import read_sharp
from heliaster.flares.features.samples import harps_at
from heliaster.flares.inputs import Inputs
from heliaster.tables import write_table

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


def test_times_that_say_utc_are_left_alone():
    frame = pd.DataFrame({"HARPNUM": [1], "T_REC": ["2024-05-08T00:00:00Z"], "USFLUX": [1e22]})
    assert read_sharp(frame, series="nrt")["time"][0] == pd.Timestamp("2024-05-08")


@pytest.mark.parametrize(
    ("name", "option", "series"),
    [
        ("hmi.sharp_cea_720s_nrt.csv", None, "nrt"),
        ("hmi.sharp_cea_720s.csv", None, "definitive"),
        ("Definitive-2012.csv", None, "definitive"),
        ("nrt_check.csv", "definitive", "definitive"),
        ("records.csv", "NRT", "nrt"),
    ],
)
def test_the_series_comes_from_the_name_or_the_option(tmp_path, name, option, series):
    assert set(read_sharp(write(tmp_path / name, HEADER + ROWS), series=option)["series"]) == {series}


@pytest.mark.parametrize("name", ["records.csv", "not_nrt.csv", "nrt_vs_definitive.csv", "inrtial.csv"])
def test_an_unknown_series_names_the_option(tmp_path, name):
    with pytest.raises(InputError, match=rf"{name}.*series='nrt'"):
        read_sharp(write(tmp_path / name, HEADER + ROWS))


@pytest.mark.parametrize(
    ("name", "harp"), [("7115", 7115), ("harp_7115", 7115), ("12673", None), ("2017", None)]
)
def test_a_file_name_gives_the_harp_unless_it_may_be_a_region_or_a_year(tmp_path, name, harp):
    path = write(tmp_path / f"{name}.csv", "T_REC,USFLUX\n2017.09.06_00:00:00_TAI,3e22\n")
    if harp is None:
        with pytest.raises(InputError, match="no column HARPNUM"):
            read_sharp(path, series="definitive")
    else:
        assert read_sharp(path, series="definitive")["harpnum"].tolist() == [harp]


@pytest.mark.parametrize(
    ("header", "longitudes", "used"),
    [
        ("Longitude", [-20, -7, 6, 19], True),
        ("Longitude", [20, 7, 6, 19], False),
        ("Longitude", [20, 7, -6, -19], False),
        ("Longitude", [20], False),
        ("LON_FWT", [20], True),
    ],
)
def test_positions_are_used_where_their_signs_are_sure(header, longitudes, used):
    days = pd.date_range("2024-05-08", periods=len(longitudes))
    table = pd.DataFrame({"HARPNUM": 7, "T_REC": days, "USFLUX": 1e22, header: longitudes, "lat": 17})
    assert ("LAT_FWT" in read_sharp(table, series="nrt")) == used
    assert read_sharp(table, series="nrt", columns={"LON_FWT": header})["LON_FWT"].tolist() == longitudes


def test_records_that_conflict_are_told(tmp_path):
    with pytest.warns(DataWarning, match="1 SHARP record given twice with different values"):
        read_sharp(write(tmp_path / "nrt.csv", HEADER + ROWS))


def test_definitive_numbering_is_not_applied_to_nrt_harps(tmp_path):
    frame = pd.DataFrame(
        {"HARPNUM": 7, "T_REC": "2024-05-08", "USFLUX": 1e22, "series": ["nrt", "definitive"]}
    )
    records = read_sharp(frame, harps=write(tmp_path / "harps.txt", "HARPNUM NOAA_ARS\n7 11101,11102\n"))
    assert dict(zip(records["series"], records["noaa_ars"], strict=True)) == {
        "definitive": "11101,11102",
        "nrt": "",
    }


def test_a_numbering_counts_only_from_its_own_time(tmp_path):
    times = ["2024.05.08_09:00:00_TAI", "2024.05.08_09:12:00_TAI"]
    reply(tmp_path / "sharp_nrt_7.json", HARPNUM=["7", "7"], T_REC=times, USFLUX=["1e22", "1e22"])
    reply(tmp_path / "mharp_nrt.json", HARPNUM=["7"], T_REC=["2024.05.08_09:48:00_TAI"], NOAA_ARS=["13664"])
    issued = pd.DatetimeIndex(["2024-05-08 09:05", "2024-05-08 09:47", "2024-05-08 09:48"])
    for records in (read_sharp(tmp_path), read_sharp(read_sharp(tmp_path))):
        assert harps_at(Inputs(records), issued).table["noaa_ars"].tolist() == ["", "", "13664"]


@given(
    st.lists(st.tuples(st.integers(0, 48), st.integers(13660, 13663)), unique_by=lambda row: row[0]),
    st.integers(0, 40),
)
def test_later_numberings_change_no_sample(changes, hour):
    zero, at = pd.Timestamp("2024-05-08"), pd.Timedelta(hours=hour)
    records = pd.DataFrame({"HARPNUM": 7, "time": pd.date_range(zero, periods=4, freq="9h"), "USFLUX": 1e22})
    rows = [(7, zero + pd.Timedelta(hours=hours), region) for hours, region in [(-1, 0), *changes]]
    harps = pd.DataFrame(rows, columns=["HARPNUM", "time", "NOAA_ARS"])
    seen = [
        harps_at(Inputs(read_sharp(records, series="nrt", harps=each)), pd.DatetimeIndex([zero + at])).table
        for each in (harps, harps[harps["time"] <= zero + at])
    ]
    pd.testing.assert_frame_equal(*seen)


@pytest.mark.parametrize(
    "times",
    [
        {"T_REC": "2024-05-08 00:00"},
        {"T_REC (UTC)": "2024-05-07 23:59:23"},
        {"T_REC": "2024-05-08 07:59:23 UTC+8"},
        {"time": "2024.05.08_00:00:00_TAI"},
        {"time (TAI)": pd.Timestamp("2024-05-08")},
        {"T_OBS": "2024.05.08_00:00:04_TAI", "DATE": "2024-06-11T03:00:00Z"},
        {"Date": "2024-05-07", "Time": "23:59:23"},
    ],
)
def test_each_clock_is_converted_once(times):
    records = read_sharp(pd.DataFrame([{"HARPNUM": 7, "USFLUX": 1e22} | times]), series="nrt")
    assert records["time"][0] == read_sharp(records)["time"][0] == pd.Timestamp("2024-05-07 23:59:23")


def test_the_day_of_processing_is_no_time_of_observation():
    table = pd.DataFrame([{"HARPNUM": 7, "USFLUX": 1e22, "DATE": "2024-06-11T03:00:00Z"}])
    with pytest.raises(InputError, match="when a record was processed"):
        read_sharp(table, series="nrt")
    assert read_sharp(table, series="nrt", columns={"time": "DATE"})["time"][0].hour == 3


@pytest.mark.parametrize(
    ("keyword", "change", "symptom"),
    [
        ("USFLUX", lambda values: values * 1e-8, "another unit"),
        ("USFLUX", lambda values: values * 1e-3, "another unit"),
        ("TOTUSJZ", lambda values: values * 1e3, "another unit"),
        ("TOTPOT", lambda values: values * 1e-5, "another unit"),
        ("USFLUX", lambda values: values * 10, "times too large"),
        ("TOTUSJH", lambda values: values / 10, "times too small"),
        ("TOTUSJZ", lambda values: values * 10, "times too large"),
        ("TOTPOT", lambda values: values * 10, "times too large"),
        ("SAVNCPP", lambda values: values / 1e3, "times too small"),
        ("TOTPOT", lambda values: values.mask(values.index % 4 == 0, values / 1e30), "25% of its values"),
        ("TOTUSJH", np.log10, "a logarithm"),
        ("ABSNJZH", np.log1p, "a logarithm"),
        ("SAVNCPP", lambda values: values / values.max(), "rescaled"),
        ("ABSNJZH", lambda values: (values - values.mean()) / values.std(), "z-scores"),
    ],
)
def test_one_keyword_in_other_units_is_refused_by_name(simulated, keyword, change, symptom):
    records = simulated[0]
    with pytest.raises(InputError, match=f": {keyword} is not in its physical units.*{symptom}"):
        read_sharp(records.assign(**{keyword: change(records[keyword])}))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"R_VALUE": lambda table: np.log(table["TOTUSJH"] * 10)}, "R_VALUE.*natural logarithm"),
        ({"LON_FWT": lambda table: table["LON_FWT"] + 200}, "not in degrees from the centre"),
        ({"T_REC": lambda table: table["T_REC"].dt.date}, "no time of day"),
        ({"T_REC": lambda table: 1_500_000_000 + 720 * table.index}, "time_format"),
    ],
)
def test_records_that_would_be_misread_are_refused(simulated, change, cause):
    with pytest.raises(InputError, match=cause):
        read_sharp(simulated[0].assign(**change))


@pytest.mark.parametrize("name", ["nrt_96min_2021_2026", "definitive_96min_2010_2019"])
def test_no_cut_of_the_real_records_is_taken_for_other_units(data, name):
    table = pd.read_parquet(data / "flares" / "sharp" / f"{name}.parquet").query("USFLUX > 0 and TOTUSJZ > 0")
    starts = np.random.default_rng(0).integers(0, len(table) - 300, 5)
    cuts = [table.iloc[start : start + length] for start in starts for length in (1, 16, 300)]
    for cut in [*cuts, table.nlargest(500, "TOTPOT"), table.nsmallest(500, "USFLUX")]:
        assert len(read_sharp(cut, series="nrt", clean=False)) == len(cut)


@pytest.mark.parametrize("factor", [10, 0.1])
@pytest.mark.parametrize("keyword", ["TOTUSJH", "TOTPOT", "TOTUSJZ", "ABSNJZH", "SAVNCPP", "USFLUX"])
def test_a_factor_of_ten_shows_in_one_real_day(data, keyword, factor):
    days = [("T_REC", ">=", pd.Timestamp("2024-05-07")), ("T_REC", "<", pd.Timestamp("2024-05-08"))]
    table = pd.read_parquet(data / "flares" / "sharp" / "nrt_96min_2021_2026.parquet", filters=days)
    with pytest.raises(InputError, match=f": {keyword} is not in its physical units"):
        read_sharp(table.assign(**{keyword: factor * table[keyword]}), series="nrt")


@pytest.mark.parametrize("keyword", ["TOTUSJH", "TOTPOT", "TOTUSJZ", "ABSNJZH", "SAVNCPP", "USFLUX"])
def test_a_keyword_that_changes_scale_later_is_read_with_a_warning(simulated, keyword):
    records = simulated[0]
    factors = np.where(records["T_REC"] > "2031-01-05", 0.02, 1)
    with pytest.warns(DataWarning, match=f"check the unit of {keyword} after the earliest records"):
        assert len(read_sharp(records.assign(**{keyword: factors * records[keyword]}))) == len(records)


def test_regions_as_real_lists_and_fortrans_exponents(tmp_path):
    table = pd.DataFrame({"HARPNUM": [7, 8], "T_REC": "2024-05-08", "NOAA_ARS": [[13668, 13664], []]})
    table.assign(USFLUX="1.5D+22").to_parquet(tmp_path / "nrt.parquet")
    records = read_sharp(tmp_path / "nrt.parquet")
    assert records[["noaa_ars", "USFLUX"]].to_numpy().tolist() == [["13664,13668", 1.5e22], ["", 1.5e22]]


def test_fill_values_are_no_other_unit(simulated):
    records = simulated[0].head(9).assign(ABSNJZH=[-9999] * 4 + [-1] * 4 + [50])
    assert read_sharp(records)["ABSNJZH"].dropna().tolist() == [50]


def test_any_column_of_numbers_is_kept(tmp_path):
    text = ";HARPNUM;T_REC;TOTFZ;my twist;note\n0;7;2024-05-08;-1,5e22;0,25;big\n1;7;2024-05-09;;-3;\n"
    records = read_sharp(write(tmp_path / "nrt.csv", text))
    assert list(records)[4:] == ["TOTFZ", "my twist"]
    np.testing.assert_array_equal(records.iloc[:, 4:], [[-1.5e22, 0.25], [np.nan, -3]])


def test_true_and_false_are_a_feature_as_in_a_dataframe(tmp_path):
    text = "HARPNUM,T_REC,delta\n7,2024-05-08,TRUE\n7,2024-05-09,false\n"
    assert read_sharp(write(tmp_path / "nrt.csv", text))["delta"].tolist() == [1, 0]


def test_a_folder_of_swan_sf_series_counts_once(tmp_path):
    header = "Timestamp\tUSFLUX\tLON_MIN\tLON_MAX\tQUALITY\tSHNARN\tIS_TMFI\tXR_MAX\n"
    for harp, region in ((377, 11158), (401, 11166)):
        write(
            tmp_path / f"{harp}.csv",
            f"{header}2011-02-15 00:00:00\t2e22\t70\t80\t0.0\t{region}\tFalse\t1e-6\n",
        )
    records = read_sharp([tmp_path, tmp_path / "377.csv", tmp_path])
    assert records[["series", "harpnum", "noaa_ars", "LON_FWT"]].to_numpy().tolist() == [
        ["definitive", 377, "11158", 75],
        ["definitive", 401, "11166", 75],
    ]
    assert records.attrs["dropped"] == {}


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
    harps = (
        data / "flares/regions/all_harps_with_noaa_ars_2025.txt"
        if name[-7:] in ("377.csv", "115.csv", "024.csv")
        else None
    )
    records = read_sharp(data / "flares/sharp" / name, series=option, harps=harps)
    assert len(records) + sum(records.attrs["dropped"].values()) == count
    assert records["noaa_ars"].iloc[-1] == last_regions
    assert 1e20 < records["USFLUX"].median() < 1e23


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".json", ".ecsv", ".fits"])
def test_records_read_alike_however_they_are_saved(simulated, tmp_path, suffix):
    raw = simulated[0].head(20).assign(own=-1.5)
    for table in (raw, read_sharp(raw)):
        write_table(table, tmp_path / f"t{suffix}")
        pd.testing.assert_frame_equal(read_sharp(tmp_path / f"t{suffix}"), read_sharp(raw))
