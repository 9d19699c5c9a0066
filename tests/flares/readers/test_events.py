import contextlib
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from heliaster.errors import DataWarning, InputError
from heliaster.flares import read_events

# One invented flare, which peaks after midnight, in every layout.
SWPC_DAY = """\
:Product: 20140301events.txt
:Created: 2014 Mar 04 0357 UT
:Date: 2014 03 01
#Event    Begin    Max       End  Obs  Q  Type  Loc/Frq   Particulars       Reg#
1230       2201   ////      2202  PAL  C   RSP  025-075   III/1
1240 +     2355   0004      0011  G15  5   XRA  1-8A      C7.0    4.1E-03   1991
"""
NGDC = "31777140301  2355 0011 0004 S10E10" + " " * 25 + "C 70    G15  4.1E-03 11991\n"
START, PEAK, END = "2014-03-01T23:55:00", "2014-03-02T00:04:00", "2014-03-02T00:11:00"
LAYOUTS = {
    "swpc.txt": SWPC_DAY,
    "ngdc.txt": NGDC,
    "plain.csv": "Start;Peak;End;Class;Region\n2014/03/01 23:55;2014-03-01 00:04;2014-03-02 00:11;c7,0;1991\n",
    "clocks.csv": "date,start,peak,stop,goes_class,noaa\n2014-03-01,23:55,00:04,00:11,C7.0,AR 11991\n",
    "hhmm.csv": "Date,Begin,Max,End,Class,Intensity,Reg#\n20140301,2355,0004,0011,C,70,1991\n",
    "parts.csv": "year,month,day,start,max,end,class,ar\n2014,3,1,2355,0004,0011,C-7.0,1991\n",
    "one_zone.csv": "t_start (JST),t_max,t_stop,class,ar\n2014-03-02 08:55,09:04,09:11,C7.0,1991\n",
    "split.csv": f"tstart,tpeak,tend,class,size,nar\n{START},{PEAK},{END},C,7.0,11991\n",
    "flux.csv": f"start,peak,end,peak_flux,noaa\n{START},{PEAK},{END},7e-6,11991\n",
    "values.csv": f"start,peak,end,label,Flares,year,id\n{START},{PEAK},{END},1,C7.0/1F,2014,AR 11991\n",
    "ssw.csv": f"n,Start,Stop,Peak,GOES Class,Position,\n0,2,{START},00:11:00,00:04:00,C7.0,S10E10 ( 1991 ),\n",
    "zone.csv": "start (UTC+8),peak (UTC+8),end (UTC+8),class,ar\n2014-03-02 07:55,08:04,08:11,C 70,1991\n",
    "hek.json": json.dumps(
        {
            "result": [
                {"event_starttime": START, "event_peaktime": PEAK, "event_endtime": END}
                | {"fl_goescls": "C7.0", "ar_noaanum": region}
                for region in (0, 1991)
            ]
        }
    ),
    "edited_events.json": json.dumps(
        [
            {"begin_datetime": START, "max_datetime": PEAK, "end_datetime": END, "region": 1991}
            | {"type": kind, "particulars1": size}
            for kind, size in (("XRA", "C7.0"), ("FLA", "SF"))
        ]
    ),
}


@pytest.fixture
def files(tmp_path):
    for name, text in LAYOUTS.items():
        (tmp_path / name).write_text(text)
    return tmp_path


@pytest.mark.parametrize("name", [*LAYOUTS, "."])
def test_every_layout_and_their_mixture_give_the_same_flare(files, name):
    flares = read_events(files / name)
    expected = [*pd.to_datetime([START, PEAK, END]), "C7.0", 11991, "pre-2020", pytest.approx(1e-5)]
    assert flares.table.to_numpy().tolist() == [expected]
    pd.testing.assert_frame_equal(read_events(flares.table).table, flares.table)


def test_scales(files):
    assert read_events(files / "swpc.txt").flux("listed") == pytest.approx([7e-6])
    assert read_events(files / "swpc.txt", reprocessed=True).flux() == pytest.approx([7e-6])
    recent = pd.DataFrame({"start": ["2024-01-01"], "goes_class": ["C7.0"]})
    assert read_events(recent).flux() == pytest.approx([7e-6])


def test_a_flare_list_takes_the_options_that_a_file_does(files):
    options = {"reprocessed": True, "covers": ("2014-02-01", "2014-04-01")}
    expected = read_events(files / "plain.csv", **options)
    for flares in (read_events(files / "plain.csv"), read_events(files / "plain.csv").table):
        again = read_events(flares, **options)
        assert again.flux() == pytest.approx([7e-6])
        np.testing.assert_array_equal(again.coverage.spans(), expected.coverage.spans())


def test_a_matching_name_is_not_enough():
    table = pd.DataFrame({"start": ["2017-09-06 11:53"], "class": "X9.3", "AR": 7115, "first": 12673})
    assert read_events(table).regions.tolist() == [12673]
    with pytest.raises(InputError, match="7115, which are not the NOAA regions of those dates"):
        read_events(table.drop(columns="first"))
    with pytest.raises(InputError, match="'first' or 'second' could be noaa_ar"):
        read_events(table.assign(second=12674))
    assert read_events(table.assign(second=12674), columns={"region": "second"}).regions.tolist() == [12674]


def test_what_a_list_lacks_is_asked_for():
    table = pd.DataFrame({"peak": ["2017-09-06 12:02"], "class": "X9.3", "where": "S09W34"})
    with pytest.raises(InputError, match=r"no column start.*'start': NAME"):
        read_events(table)
    with pytest.warns(DataWarning, match=r"no column of NOAA regions.*unused columns \(where\)"):
        assert len(read_events(table, columns={"start": "peak"})) == 1


def test_short_numbers_do_not_identify_a_column_of_regions():
    table = pd.DataFrame({"start": pd.date_range("2011-12-01 10:00", periods=20), "class": "C1.0"})
    with pytest.warns(DataWarning, match="no column of NOAA regions"):
        assert not read_events(table.assign(patch=np.arange(1200, 1220))).regions.any()


@pytest.mark.parametrize("text", [SWPC_DAY + "1250  0100  ?  G15 5   XRA  1-8A\n", NGDC[:50] + "\n" + NGDC])
def test_an_odd_line_is_skipped_and_counted(tmp_path, text):
    (tmp_path / "odd.txt").write_text(text)
    with pytest.warns(DataWarning, match="skipped 1 line that"):
        assert len(read_events(tmp_path / "odd.txt")) == 1


def test_simultaneous_flares_of_two_regions_stay_apart():
    pair = pd.DataFrame({"start": START, "peak": PEAK, "goes_class": "M1.0", "noaa_ar": [11991, 11992]})
    assert (
        len(read_events(pair))
        == len(read_events([pair, pair.copy()]))
        == len(read_events(pd.concat([pair] * 2)))
        == 2
    )


def test_a_daily_file_covers_its_day_until_it_was_written(tmp_path):
    (tmp_path / "today.txt").write_text(SWPC_DAY.replace("Mar 04 0357", "Mar 01 1200"))
    assert read_events(tmp_path / "today.txt").coverage.spans().astype("M8[m]").astype(str).tolist() == [
        ["2014-03-01T00:00", "2014-03-01T12:00"]
    ]


@pytest.mark.parametrize("text", [SWPC_DAY[:-25], NGDC[:50]])
def test_cut_off_files_are_refused(tmp_path, text):
    (tmp_path / "cut.txt").write_text(text)
    with pytest.raises(InputError, match="cut off"):
        read_events(tmp_path / "cut.txt")


@given(st.sampled_from(sorted(LAYOUTS)), st.floats(0, 1), st.text('0123456789 ,./:-"XM\n', max_size=4))
def test_damaged_lists_are_read_or_refused(tmp_path_factory, name, place, insertion):
    text, path = LAYOUTS[name], tmp_path_factory.getbasetemp() / name
    index = int(place * len(text))
    path.write_text(text[:index] + insertion + text[index + 1 :])
    with contextlib.suppress(InputError):
        assert read_events(path).table["start"].notna().all()


@pytest.mark.parametrize(
    ("name", "first", "last"),
    [
        ("ngdc", "2010-01-01", "2017-06-01"),
        ("swpc_events_2010_2019.tar.xz", "2010-01-01", "2019-12-01"),
        ("hek_sunpy_flares_2010_2019.csv", "2010-05-01", "2019-05-01"),
        ("ssw_latest_events_20220128_20240603.csv", "2022-02-01", "2024-06-01"),
    ],
)
def test_real_lists_agree_on_the_x_flares(data, name, first, last):
    def x_flares(name):
        table = read_events(data / "flares/events" / name).table
        return table[table["start"].between(first, last) & (table["flux"] >= 1.2e-4)].dropna(subset="peak")

    ours, reference = x_flares(name), x_flares("swpc_flares_2010_2024.csv")
    matched = pd.merge_asof(
        reference.sort_values("peak"),
        ours.sort_values("peak"),
        on="peak",
        direction="nearest",
        tolerance=pd.Timedelta("3min"),
    ).dropna(subset="flux_y")
    assert len(matched) > 0.9 * len(reference)
    # NGDC gives some flares to another region than SWPC does.
    assert (matched["noaa_ar_x"] == matched["noaa_ar_y"]).mean() > 0.8
    assert (matched["flux_x"] / matched["flux_y"]).median() == pytest.approx(1)


def test_real_daily_files_hold_one_flare_for_each_x_ray_line(data):
    folder = data / "flares/events/swpc_events_2026"
    assert len(read_events(folder)) == sum(path.read_text().count(" XRA ") for path in folder.iterdir())


def test_a_list_with_no_header_is_read_by_column_numbers(tmp_path):
    (tmp_path / "list.txt").write_text("2014 03 01 2355 0004 0011 C7.0 1991\n")
    with pytest.raises(InputError, match="no header line"):
        read_events(tmp_path / "list.txt")
    roles = ["year", "month", "day", "start", "peak", "end", "class", "region"]
    flares = read_events(tmp_path / "list.txt", columns={role: str(n) for n, role in enumerate(roles, 1)})
    assert flares.table.iloc[0, :5].tolist() == [*pd.to_datetime([START, PEAK, END]), "C7.0", 11991]


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ({"start": "2024-05-08", "class": ["C1.0", "M1.0", "X1.0"]}, "no time of day"),
        (
            {"start": START, "class": "M", "level": ["2.2"] * 20 + ["#REF!"]},
            "data row 21, '#REF!', is not a number",
        ),
    ],
)
def test_flares_that_would_be_misread_are_refused(table, cause):
    with pytest.raises(InputError, match=cause):
        read_events(pd.DataFrame(table))


@pytest.mark.parametrize(
    ("cells", "classes"),
    [
        ({"class": ["X17", "X10", "X28"]}, ["X17", "X10", "X28"]),
        ({"class": ["X17", "M10", "X28"]}, ["X17", "M10", "X28"]),
        ({"class": ["X 17", "M 23", "C 10"]}, ["X1.7", "M2.3", "C1.0"]),
        ({"class": "X", "magnitude": [17, 69, 22]}, ["X1.7", "X6.9", "X2.2"]),
        ({"class": "X", "magnitude": [17, 9.3, 28]}, ["X17.0", "X9.3", "X28.0"]),
        ({"class": "X", "peak_flux": [1.7e-3, 9.3e-4, 1e-4]}, ["X17.0", "X9.3", "X1.0"]),
    ],
)
def test_sizes_are_in_tenths_only_where_they_must_be(cells, classes):
    table = pd.DataFrame({"start": pd.date_range("2003-10-28 09:51", periods=3), "noaa_ar": 10486} | cells)
    assert read_events(table).table["goes_class"].tolist() == classes


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ({"class": "X", "magnitude": [17, 10, 28]}, "may be in tenths"),
        ({"class": ["M2.3", "M23", "X1.0"]}, "'M23', is not a GOES class"),
        ({"class": "M", "n": [2.3, 1.1, 4.0]}, "no sizes.*'size': NAME"),
        ({"flux": [1.2e-3, 4.4e-5, 4.3e-4]}, "not the fluence.*'flux': NAME"),
    ],
)
def test_sizes_that_are_in_doubt_are_refused(cells, cause):
    with pytest.raises(InputError, match=cause):
        read_events(pd.DataFrame({"start": pd.date_range("2003-10-28 09:51", periods=3)} | cells))


def one_flare(goes_class, region):
    return pd.DataFrame({"start": [START], "peak": PEAK, "goes_class": goes_class, "noaa_ar": region})


@pytest.mark.parametrize("region", [11992, 0])
def test_a_strong_flare_does_not_vanish_into_another_lists_weak_one(region):
    table = read_events(
        [one_flare("C2.0", 11991), one_flare("X1.0", region).assign(start="2014-03-01T23:50")]
    ).table
    assert sorted(table["goes_class"]) == ["C2.0", "X1.0"]


def test_a_flare_without_a_region_does_not_take_that_of_a_weaker_one_in_its_list():
    both = pd.concat([one_flare("C2.0", 11991), one_flare("X1.0", 0).assign(start="2014-03-01T23:50")])
    assert read_events(both).table.set_index("goes_class")["noaa_ar"].isna().to_dict() == {
        "X1.0": True,
        "C2.0": False,
    }


@pytest.mark.parametrize("other", [("M1.0", 11992), ("M5.0", 11991)])
def test_the_first_list_wins_a_conflict_with_a_warning(other):
    with pytest.warns(DataWarning, match=f"disagree on 1 flare,.*M1.0 of region 11991.*{other[0]} of region"):
        table = read_events([one_flare("M1.0", 11991), one_flare(*other)]).table
    assert table[["goes_class", "noaa_ar"]].to_numpy().tolist() == [["M1.0", 11991]]


def test_fill_values_are_no_regions():
    table = pd.DataFrame(
        {"start": ["2002-06-15", START, END], "class": "M1.0", "noaa_ar": [9999, 9999, 99999]}
    )
    assert read_events(table).regions.tolist() == [9999, 0, 0]


def test_nceis_science_quality_report_is_not_rescaled_again():
    row = {"time": PEAK, "start_time": START, "flare_class": "M1.0", "xrsb_irrad_source": "GOES-15"}
    flare = read_events(pd.DataFrame([row | {"active_region": 1991.0}])).table.iloc[0]
    assert (flare["peak"], flare["flux"], flare["noaa_ar"]) == (pd.Timestamp(PEAK), 1e-5, 11991)
