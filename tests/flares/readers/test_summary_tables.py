import pandas as pd
import pytest

from heliaster.errors import DataWarning, InputError
from heliaster.flares.data.summaries import read_summaries

NATIVE = """\
:Issued: {} 0030 UTC
Nmbr Location  Lo  Area  Z   LL   NN Mag Type
{}
IA. H-alpha Plages without Spots.
"""
SPOTS = " S20W09   349  1200 Fkc  16   37 Beta-Gamma"
DEGREES = "date,ID,Number,Area,Z,Longitudinal Extent,Number of Sunspots,Mag Type,Latitude,Longitude\n"


def read(tmp_path, text):
    (tmp_path / "srs.txt").write_text(text)
    return read_summaries(tmp_path / "srs.txt")


@pytest.mark.parametrize(
    "text",
    [
        NATIVE.format("2024 May 08", "3664" + SPOTS),
        ",Date,NOAA No,Where,Area,Zpc,LL,NN,Mag\n0,2024-05-08,3664,S20W09,1200.0,Fkc,16.0,37.0,Beta-Gamma\n",
        "ar_noaanum,LOCATION,AREA,Z,Longitude_extent,No_sunspots,MAGTYPE,date\n"
        "0,13664,S20W09,1200,FKC,16,037,BETA-GAMMA,2024-05-08 00:30\n",
        "year;month;day;region;location;area;z;ll;nn;hale\n2024;5;8;1.3664E+04;S20W09;1.200;Fkc;16;37;BG\n",
        *(
            f"{DEGREES}2024-05-07,I,13664,600 uSH,Ekc,14 deg,20,Beta,-20,{-4 * west}\n"
            f"2024-05-08,I,13664,1200 uSH,Fkc,16 deg,37,Beta-Gamma,-20,{9 * west}\n"
            for west in (1, -1)
        ),
    ],
)
def test_other_peoples_tables_read_as_the_report_does(tmp_path, text):
    row = read(tmp_path, text).iloc[-1].dropna()
    assert row.drop("valid").tolist() == [13664, "S20W09", -20, 9, 1200, 16, 37, "FKC", "BG"]
    assert str(row["valid"]) == "2024-05-08 00:00:00"


@pytest.mark.parametrize(
    ("day", "short", "full"),
    [("2001 Apr 02", "9393", 9393), ("2002 Jun 15", "0000", 10000), ("2003 Oct 28", "0486", 10486)],
)
def test_short_numbers_go_by_their_date(tmp_path, day, short, full):
    assert read(tmp_path, NATIVE.format(day, short + SPOTS))["noaa_ar"].tolist() == [full]


def test_longitudes_with_no_side_are_refused(tmp_path):
    rows = [f"2024-05-0{day},I,13664,600,Ekc,14,20,Beta,20,{abs(13 * (day - 5))}\n" for day in range(1, 10)]
    with pytest.raises(InputError, match="east cannot be told from west"):
        read(tmp_path, DEGREES + "".join(rows))


@pytest.mark.parametrize("area", ["3.6e9", "3.08", "0.0012"])
def test_an_area_in_another_unit_is_refused(tmp_path, area):
    with pytest.raises(InputError, match="is not in whole millionths of a hemisphere"):
        read(
            tmp_path, f"date,region,location,area,z,ll,nn,hale\n2024-05-08,3664,S20W09,{area},Fkc,16,37,BG\n"
        )


def test_a_plage_is_a_region_with_no_spots(tmp_path):
    text = "date,region,cmd,lat,area,z,ll,nn,hale\n2024-05-07,3664,-4,-20,,None,,,Plage\n"
    summaries = read(tmp_path, text + "2024-05-08,3664,9,-20,10,Axx,1,1,Alpha\n")
    assert summaries["location"].tolist() == ["S20E04", "S20W09"]
    assert summaries["mag_class"].isna().tolist() == [True, False]


@pytest.mark.parametrize(("factor", "rows"), [(100, 1), (100, 8), (10, 8)])
def test_areas_that_are_too_large_for_their_classes_are_refused(tmp_path, factor, rows):
    lines = [f"{3664 + row} S20W09   349  {60 * factor} Hsx  02   01 Alpha" for row in range(rows)]
    with pytest.raises(InputError, match="too large for a group of its class"):
        read(tmp_path, NATIVE.format("2024 May 08", "\n".join(lines)))


def test_the_first_summary_wins_a_conflict_with_a_warning(tmp_path):
    first = read(tmp_path, NATIVE.format("2024 May 08", "3664" + SPOTS))
    with pytest.warns(DataWarning, match="disagree on 1 .* region 13664 on 2024-05-08"):
        assert read_summaries([first, first.assign(area=900)])["area"].tolist() == [1200]


def test_a_table_without_classes_is_refused_but_swpcs_odd_row_is_not(tmp_path, data):
    with pytest.raises(InputError, match="but the region has spots"):
        read(tmp_path, "date,region,location,area,z,ll,nn,hale\n2024-05-08,3664,S20W09,630,,16,37,BG\n")
    assert len(read_summaries(data / "flares/replies/swpc/solar_regions_202012.json")) == 132


def test_areas_that_are_far_too_small_are_refused(data):
    day = pd.read_csv(data / "flares/regions/srs_regions_20220215_20240602.csv")
    day = day[day["AR_info_time"].str.startswith("2023-07-12")]
    with pytest.raises(InputError, match="too small for a group of its class"):
        read_summaries(day.assign(Area=(day["Area"] / 100).round()))
