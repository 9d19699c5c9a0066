import pandas as pd
import pytest
from astropy.time import Time
from hypothesis import given
from hypothesis import strategies as st

from heliaster.errors import InputError
from heliaster.tables import parse_table, parse_time, read_table, reading_choices, write_table
from heliaster.tables.zones import tai_to_utc

COLUMNS = {"time": ["start_time", "date"], "flux": []}
MOMENT = pd.Timestamp("2024-05-13 02:05")


def times(text, **options):
    with reading_choices(**options) as choices:
        return parse_table(text, "t.csv", COLUMNS, choices).dated("time").times("time").tolist()


@pytest.mark.parametrize(
    "cell",
    [
        "2024-05-13 10:05 UTC+8",
        "2024-05-13 10:05 (UTC+08:00)",
        "2024-05-13T10:05GMT+0800",
        "2024-05-13 07:35 UTC+5:30",
        "2024-05-12 21:05 utc-5",
        "2024-05-12 21:05:00-05",
        "2024-05-13T10:05:00.000+0800",
        "20240513T100500+08",
        "Mon May 13 2024 10:05:00 GMT+0800 (China Standard Time)",
        "May 12 2024 10:05 PM EDT",
        "2024-05-13 11:05 JST",
        "2024-05-13 04:05 Europe/Berlin",
        "2024年5月13日 10:05 北京时间",
        "2024.05.13_02:05:37_TAI",
        "2024-05-13 02:05:37 TAI",
        "2024-05-13T02:05Z",
        "13-May-24 02:05 UT",
        "202405130205",
        "1715565900000",
    ],
)
def test_cells_and_options_are_converted_from_their_zones(cell):
    assert parse_time(cell) == MOMENT
    assert times(f"time,flux\n{cell},1\n") == [MOMENT]
    assert times(f"time (JST),flux\n{cell},1\n") == [MOMENT] or cell.isdecimal()


@pytest.mark.parametrize(
    "text",
    [
        "time (UTC+8),flux\n2024-05-13 10:05,1",
        "Time[GMT+08:00],flux\n2024-05-13 10:05,1",
        "time_utc-5,flux\n2024-05-12 21:05,1",
        "time_TAI,flux\n2024-05-13 02:05:37,1",
        "time (JST),time (UTC)\n2024-05-13 11:05,2024-05-13 02:05",
        "date,time\n2024-05-13,02:05",
        "date,UT\n2024-05-13,2:05:00 AM",
        "date,time (UTC-5)\n12 May 2024,21:05",
        "date (UTC+8),time\n13/05/2024,10:05",
        "end date,start date,start time\n2024-05-14,2024-05-13,02:05",
        "date,time\n20240513,0205",
        "date,time\n2024-05-13,020500",
        "date,time (UTC-2)\n2024-05-12,2405",
        "year,month,day,time\n2024,5,13,02:05",
        "year,month,day,hour,minute,flux\n2024,5,13,2,5,1",
        "year,month,day,hour,minute,flux\n24,May,13,2,5,1",
        "date,hour,minute\n2024-05-13,2,5",
        "time flux\n2024-05-13 02:05 1",
        "date time flux\n2024-05-13 02:05 1",
        "time (UTC+8) flux (W/m2)\n2024-05-13 10:05 1",
        "time [+08:00]\n2024-05-13 10:05",
        "time (UTC\uff0b8)\n2024-05-13 10:05",
        "time (UTC + 8)\n2024-05-13 10:05",
        "time (UTC+5.5)\n2024-05-13 07:35",
        "time (peak time)\n2024-05-13 02:05",
        "time,Time zone\n2024-05-13 04:05,Europe/Berlin",
        "time,utc_offset\n2024-05-12 21:05,-5.0",
        "# All times are UTC. The estimates are the latest.\nTime (est.),flux\n2024-05-13 02:05,1",
        "TIME (EST.),flux\n2024-05-13 02:05,1",
        "time (EST),flux\n2024-05-12 21:05,1",
        "time (hh:mm UTC)\n2024-05-13 02:05",
        "# Saved at 09:00 JST\ntime,flux\n2024-05-13T02:05Z,1",
        "time (unix)\n1715565900",
        "year,month,day,hour,minute,second,flux\n2024,5,13,2,5,0,1",
        "time,flux\nJST,(W/m2)\n2024-05-13 11:05,1",
        "yy,mm,dd,time\n24,5,13,0205",
        "year,doy,time\n2024,134,02:05",
        "time\n2460443.58680556",
        "time\n60443.08680556",
        "time (MJD),date\n60443.08680556,",
        "date,time\n60443,02:05",
        "date,time\n2024-05-13,0.086805556",
        "time\n2024-134T02:05:00",
        "time\n2024:134:02:05",
        "date,time\n2024-05-13,0 days 02:05:00",
        "date,time\n2024-05-13 00:00:00,1900-01-01 02:05:00",
        "time\nSOL2024-05-13T02:05",
        "time\nb'2024-05-13 02:05'",
    ],
)
def test_a_time_is_put_together_from_its_header_and_other_columns(text):
    assert times(text) == [MOMENT]


@pytest.mark.parametrize(
    ("text", "time_format"),
    [
        ("time\n45425.08681", "excel"),
        ("time (UTC+8);flux\n45425,42014;1", "excel"),
        ("date,time\n45425,02:05", "excel"),
        ("date,time\n45425,0.08680556", "excel"),
        ("time\n1715565900", "unix"),
        ("date,time\n130524,205", "%d%m%y"),
        ("time\n24/05/13 02:05", "%y/%m/%d"),
        ("time\n24/05/13 11:05 JST", "%y/%m/%d %H:%M"),
        ("time\n13.05.2024 2h05", "%d.%m.%Y %Hh%M"),
    ],
)
def test_a_stated_format_settles_the_spelling(text, time_format):
    assert times(text, time_format=time_format) == [MOMENT]


def test_an_early_mjd_is_known_by_its_header_or_by_the_format():
    expected = [Time(45425.5, format="mjd").datetime]
    assert times("time (MJD)\n45425.5") == times("time\n45425.5", time_format="mjd") == expected


@pytest.mark.parametrize(
    "text",
    [
        "# All times are JST, converted from UTC\ntime,flux\n{},1",
        "# Times are converted from JST to UTC\ntime,flux\n{},1",
        "Flares (Tokyo time)\n\ntime,flux\n{},1",
        "time,flux\n{},1\n# time zone: Korea",
        "time (local; UTC+9),flux\n{},1",
        "time (Tokyo)\n{}",
        "time (est)\n{}",
        "time (HAST)\n{}",
        "time (+9h)\n{}",
        "# Times are local\ntime\n{}",
        "# times: UTC + 9 h\ntime\n{}",
        "# all times +09:00\ntime\n{}",
        '// in jst\n[{{"time": "{}"}}]',
    ],
)
def test_a_zone_in_prose_is_asked_for_and_never_read(text):
    text = text.format("2024-05-13 11:05")
    with pytest.raises(InputError, match="`timezone="):
        times(text)
    assert times(text, timezone="Asia/Tokyo") == [MOMENT]
    assert times(text, timezone="UTC") == [pd.Timestamp("2024-05-13 11:05")]


def test_a_stated_zone_overrules_a_header():
    assert times("time (UTC)\n2024-05-13 11:05", timezone="JST") == [MOMENT]


@pytest.mark.parametrize(
    "options",
    [{"timezone": "JST"}, {"timezone": {"other.csv": "JST"}}, {"time_format": "%d/%m/%Y"}],
)
def test_an_option_with_no_effect_is_refused(options):
    with pytest.raises(InputError, match="has no effect"):
        times("time\n2024-05-13T02:05Z", **options)


def test_one_zone_for_several_inputs_spares_those_that_have_their_own(tmp_path):
    write_table(pd.DataFrame({"time": [MOMENT]}), tmp_path / "ours.parquet")

    def read(text, name, layout_zone=None):
        return parse_table(text, name, COLUMNS, choices).times("time", layout_zone)[0]

    with reading_choices(timezone="JST") as choices:
        assert read("time\n2024-05-13 11:05", "mine.csv") == MOMENT
        assert read("time\n2024-05-13 02:05:37", "jsoc.csv", "TAI") == MOMENT
        assert read_table(tmp_path / "ours.parquet", COLUMNS, choices).times("time")[0] == MOMENT
    with reading_choices(timezone={"jsoc.csv": "UTC"}) as choices:
        assert read("time\n2024-05-13 02:05", "jsoc.csv", "TAI") == MOMENT
    with (
        pytest.raises(InputError, match=r"theirs\.csv: its header says UTC"),
        reading_choices(timezone="JST") as choices,
    ):
        read("time\n2024-05-13 11:05", "mine.csv")
        read("time (UTC)\n2024-05-13 02:05", "theirs.csv")


def test_a_header_gives_the_zone_of_a_dataframe_unless_its_times_have_one():
    local = pd.DataFrame({"time (UTC+8)": [MOMENT + pd.Timedelta(hours=8)]})
    aware = pd.DataFrame({"time (UTC+8)": [MOMENT.tz_localize("UTC").tz_convert("Asia/Shanghai")]})
    assert [read_table(frame, COLUMNS).times("time")[0] for frame in (local, aware)] == [MOMENT] * 2


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ("1749 1749.08333333333 1749.16666666667", "1749-01 1749-02 1749-03"),
        ("1749.00 1749.08 1749.92", "1749-01 1749-02 1749-12"),
        ("1957M01 1957M12", "1957-01 1957-12"),
        ("01/1957 2/1957", "1957-01 1957-02"),
        ("2016-12-31T23:59:60 2017-01-01T00:05", "2016-12-31T23:59:59 2017-01-01T00:05"),
        ("2023.2525 2023.5025", "2023-04-03T03:54 2023-07-03T09:54"),
        ("31/12/57 13/12/24", "1957-12-31 2024-12-13"),
        ("2023.1 2023.2", "2023-02-06T12 2023-03-15"),
        ("01/11/1970 01/12/1970 01/01/1971 01/02/1971", "1970-11 1970-12 1971-01 1971-02"),
        ("11/1/1970 12/1/1970 1/1/1971 2/1/1971", "1970-11 1970-12 1971-01 1971-02"),
    ],
)
def test_decimal_years_and_regular_series(cells, expected):
    assert times("\n".join(["time", *cells.split()])) == list(map(pd.Timestamp, expected.split()))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("time\n01/01/1970\n01/02/1970\n01/03/1970", "day-first or month-first"),  # months, or days
        ("time\n02/01/2024\n03/05/2024\n04/07/2024\n09/08/2024", "day-first or month-first"),
        ("time\n2024-05-13 10:05 CST", "CST, which does not name one"),
        ("time\n2024.05", "time_format="),
        ("time\n45425.5", "time_format=excel"),
        ("time\n1715565900", "unix"),
        ("date,time\n240513,205", "%y%m%d"),
        ("time\n2024-10-27 02:30 Europe/Berlin", "change of summer time"),
        ("time,flux\n10:05,1", "no column gives its date"),
        ("date,time\n2024-05-13,5", "not a date"),
        ("time\n2024", "not a date"),
        ("date,hour,min\n2024-05-13,2,300", "not a date"),
        ("time (ET)\n2024-05-13 10:05", "`timezone="),
        ("time (NZST)\n2024-05-13 10:05", "`timezone="),
        ("time (Pacific Time)\n2024-05-13 10:05", "`timezone="),
    ],
)
def test_unclear_times_are_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        times(text)


@given(st.datetimes(pd.Timestamp("2010-01-01"), pd.Timestamp("2026-01-01")))
def test_tai_agrees_with_astropy(time):
    time = pd.Timestamp(time).floor("12min")
    assert tai_to_utc(pd.Series([time])).tolist() == [Time(time, scale="tai").utc.datetime]


@pytest.mark.parametrize("scale", ["utc", "tai"])
def test_astropys_times_in_fits(tmp_path, scale):
    from astropy.table import Table

    Table({"time": getattr(Time([MOMENT]), scale), "flux": [1.0]}).write(tmp_path / "t.fits")
    assert read_table(tmp_path / "t.fits", COLUMNS).times("time").tolist() == [MOMENT]


@pytest.mark.parametrize(
    ("header", "cell", "day"),
    [
        ("date (JST)", "2024-05-08", 8),
        ("date (UTC-5)", "2024-05-08", 8),
        ("date (JST)", "2024-05-08 03:00", 7),
    ],
)
def test_a_date_with_no_clock_keeps_its_day_in_any_zone(header, cell, day):
    table = parse_table(f"{header},area\n{cell},10\n", "days", {"date": []})
    assert table.days("date").tolist() == [pd.Timestamp(2024, 5, day)]
