import contextlib
import gzip
import json
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from heliaster import cycle
from heliaster.cycle.io.layouts import MAX_FILE_BYTES
from heliaster.cycle.io.unsmoothing import is_smoothed
from heliaster.cycle.record import parse_last_day, smooth, smooth_series
from heliaster.errors import DataWarning, InputError
from tests.cycle.simulation import cssi_text, silso_text, simulated_monthly

MONTHLY = simulated_monthly("1990-01", "2009-12")
CSV = silso_text(MONTHLY)
TXT = "".join(
    line.replace(";", " ")[:-1] + ("*" if line > "2009" else " ") + "\n" for line in CSV.splitlines()
)
SPELLINGS = {
    "silso csv": CSV,
    "silso txt": TXT,
    "trimmed txt": TXT.replace("  \n", "\n"),
    "commas": CSV.replace(";", ","),
    "tabs": CSV.replace(";", "\t"),
    "decimal commas": CSV.replace(".", ","),
    "windows": "\ufeff" + CSV.replace("\n", "\r\n\r\n"),
    "header": "year;month;decimal_year;number;deviation;observations;flag\n" + CSV,
    "foreign header": "Mes données\nan;mois;fraction;nombre;écart;observations;état\n" + CSV,
    "header over stars": "year month fraction ssn deviation observations flag\n" + TXT,
    "starred title": "*** Monthly means ***\n" + TXT,
    "four columns": CSV.replace("; -1.0;   -1;1", ""),
    "floats": re.sub(r"(?m)^(\d+);(\d+)", r"\1.0;\2.0", CSV),
    "numpy": re.sub(r"[\d.]+", lambda number: f"{float(number[0]):.18e}", CSV.replace(";", " ")),
    "first decimal year lost": CSV.replace("1990.077", "", 1),
    "first decimal year damaged": CSV.replace("1990.077", "#DIV/0!", 1),
    "newest first": "".join(reversed(CSV.splitlines(keepends=True))),
    "repeated rows": CSV + CSV,
    "kaggle": "Index,Date,Monthly Mean Total Sunspot Number\n"
    + "".join(f"0,{month.end_time.date()},{value}\n" for month, value in MONTHLY.items()),
    "noaa": json.dumps(
        [{"time-tag": str(month), "ssn": value, "smoothed_ssn": -1} for month, value in MONTHLY.items()]
    ),
}


def read(tmp_path, text):
    path = tmp_path / "sunspots.txt"
    path.write_bytes(text.encode())
    return cycle.read_sunspots(path)


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_same_months(tmp_path, spelling):
    pd.testing.assert_series_equal(read(tmp_path, SPELLINGS[spelling]).monthly, MONTHLY, check_names=False)


def test_frames_series_and_parquet_give_the_same_months(tmp_path):
    frame = pd.DataFrame({"month": MONTHLY.index.to_timestamp(), "SSN": MONTHLY.to_numpy()})
    frame.to_parquet(tmp_path / "record.parquet")
    for source in (MONTHLY, MONTHLY.to_timestamp(), frame, tmp_path / "record.parquet"):
        assert cycle.read_sunspots(source).monthly.equals(MONTHLY)


def test_smoothing_halves_the_weights_at_both_ends():
    assert smooth(np.array([24.0, *[0] * 5, 12, *[0] * 6, 48])).tolist() == pytest.approx([2, 3])


def test_a_smoothed_file_is_not_smoothed_again(tmp_path, monthly):
    smoothed = smooth_series(monthly).round(1)
    record = read(tmp_path, silso_text(smoothed.reindex(monthly.index, fill_value=-1)))
    assert record.smoothed.equals(smoothed)
    assert record.as_of == monthly.index[-1]
    assert (record.monthly - monthly).iloc[-600:].std() < 0.5 * (smoothed - monthly).std()


def test_a_few_even_months_must_be_named_as_means_or_as_smoothed(bundled):
    smoothed = bundled.smoothed["2009-01":"2009-06"].round(1)
    with pytest.raises(InputError, match=r"monthly means or smoothed values.*smoothed_ssn"):
        cycle.read_sunspots(smoothed)
    assert cycle.read_sunspots(smoothed, columns={"smoothed_ssn": "ssn"}).smoothed.equals(smoothed)
    assert cycle.read_sunspots(smoothed, columns={"ssn": "ssn"}).monthly.equals(smoothed)


def test_smoothed_values_are_told_from_means_in_every_two_years_of_the_record(silso):
    for values, smoothed in ((silso.monthly["1815":], False), (silso.smoothed.round(1), True)):
        windows = np.lib.stride_tricks.sliding_window_view(values.to_numpy(), 24)
        assert {is_smoothed(window) for window in windows} == {smoothed}


def test_days_are_averaged_without_missing_ones_or_an_unfinished_month(tmp_path):
    days = pd.date_range("2020-01-01", "2020-03-10")
    rows = [f"{day:%Y;%m;%d};2020.1;{-1 if day.day == 15 else 10 * day.month};1.0;9;1\n" for day in days]
    assert read(tmp_path, "".join(rows)).monthly.tolist() == [10, 20]


def test_a_missing_month_repeats_the_one_before_and_says_so(tmp_path):
    with pytest.warns(DataWarning, match="2000-05"):
        record = read(tmp_path, silso_text(MONTHLY.mask(MONTHLY.index == "2000-05", -1)))
    assert record.monthly["2000-05"] == MONTHLY["2000-04"]


def test_predictions_in_celestraks_csv_are_not_observations(tmp_path):
    days = pd.date_range("2020-01-01", "2020-03-31")
    rows = [f"{day.date()},50,{'OBS' if day.month < 3 else 'PRD'}\n" for day in days]
    assert str(read(tmp_path, "DATE,ISN,F10.7_DATA_TYPE\n" + "".join(rows)).as_of) == "2020-02"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (silso_text(MONTHLY.drop(MONTHLY["2000-01":"2000-12"].index)), "after 1999-12"),
        (CSV + "2009;12;2009.958; 999.0;1;1;1\n", "two different values"),
        (CSV + "2010;13;2010.958; 99.0;1;1;1\n", "not part of a date"),
        (CSV + "2010;01;2010.042; 9999.0;1;1;1\n", "from 0 to 1000"),
        (CSV + "2010;01;2010.042; many;1;1;1\n", "not a number"),
        (CSV + "2010;01;2010.042; 15", "cut off"),
        ("1700.5;   8.3; -1.0;    -1;1\n", "yearly"),
        ("date,ssn\n01/02/2020,5\n01/03/2020,6\n", "day-first or month-first"),
        ("date,flux\n2020-01,5\n", "no column ssn"),
        (cssi_text(MONTHLY.iloc[:3])[:5000], "OBSERVED"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, text)


def test_a_file_that_inflates_past_the_limit_is_refused(tmp_path):
    path = tmp_path / "record.csv.gz"
    path.write_bytes(gzip.compress(bytes(2**20)) * (MAX_FILE_BYTES // 2**20 + 1))
    for reader in (cycle.read_sunspots, cycle.read_space_weather):
        with pytest.raises(InputError, match="limit of 64 MiB"):
            reader(path)


@pytest.mark.parametrize(
    "sample", [CSV[:760], TXT[:760], SPELLINGS["kaggle"][:400], cssi_text(MONTHLY.iloc[:1])], ids=len
)
@given(place=st.floats(0, 1), cut=st.integers(0, 200), insert=st.text('0123456789;,.-* \n"eXé', max_size=12))
def test_a_damaged_file_is_read_or_refused(tmp_path_factory, sample, place, cut, insert):
    start = int(place * len(sample))
    with contextlib.suppress(InputError):
        record = read(tmp_path_factory.getbasetemp(), sample[:start] + insert + sample[start + cut :])
        assert record.monthly.between(0, 1000).all()


@pytest.mark.parametrize("typed", ["2019-12", "2019/12", "2019-12-31", "Dec 2019", " 2019-12 "])
def test_months_as_people_type_them(typed):
    assert parse_last_day(typed) == pd.Timestamp("2019-12-31")


@given(st.text("0123456789-/. Dec", max_size=10))
def test_a_typed_month_is_read_or_refused(typed):
    with contextlib.suppress(InputError):
        assert parse_last_day(typed).hour == 0


def test_smoothing_matches_silso(sunspots, silso):
    published = cycle.read_sunspots(sunspots / "silso" / "SN_ms_tot_V2.0.csv").smoothed
    assert (published - silso.smoothed)[:"2023-12"].abs().max() <= 0.0501


def test_real_files_agree_on_their_shared_months(sunspots, silso):
    patterns = ("silso/SN_[dm]*_tot*", "resaved/*", "noaa/*", "precursors/S*")
    for path in (path for pattern in patterns for path in sunspots.glob(pattern)):
        record = cycle.read_sunspots(path)
        kind = "smoothed" if "_ms_" in path.name else "monthly"
        assert (getattr(record, kind) - getattr(silso, kind)).abs().median() < 0.3, path
