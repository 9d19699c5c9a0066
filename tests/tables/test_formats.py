import contextlib
import gzip

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from heliaster.core.files import decode, read_bytes, replacing
from heliaster.errors import InputError, OutputError
from heliaster.tables import parse_table, parse_time, read_table, write_table

COLUMNS = {"time": ["date"], "flux": [], "id": []}
CLEAN = "time,flux,id\n2024-05-08 10:00,1234.5,4295806720038145537\n2024-05-13 00:00,-0.25,\n"
SEMICOLONS = CLEAN.replace(",", ";")


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        ("Relevé d'été\n" + CLEAN).encode("cp1252"),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace(",", "\t").encode(),
        CLEAN.replace(",", " | ").encode(),
        SEMICOLONS.replace(".", ",").encode(),
        SEMICOLONS.replace(".", ",").replace("1234", "1.234").encode(),
        CLEAN.replace("1234.5", '"1,234.5"').encode(),
        CLEAN.replace("1234.5", "\uff11\u00a0234.5").encode(),
        CLEAN.replace("4295806720038145537", "4 295 806 720 038 145 537").encode(),
        CLEAN.replace("4295806720038145537", "4.295806720038145537E+18").encode(),
        ("My flux by time\n\n" + CLEAN.replace("\n", "\n,,\n\n")).encode(),
        (CLEAN.replace("time,flux", "DATE, Flux (W/m2)") + "# the end\n").encode(),
        (CLEAN + "time,flux,id\n").encode(),
        CLEAN.replace("2024-05-08", "08/05/2024").replace("2024-05-13", "13/05/2024").encode(),
        CLEAN.replace("2024-05-08 10:00", "5/8/24 10:00 AM").replace("2024-05-13", "5/13/24").encode(),
        CLEAN.replace("2024-05-08 10:00", "8 May 2024 10:00").replace("2024-05-13", "2024/5/13").encode(),
        CLEAN.replace("2024-05-08 10:00", "2024-05-08T12:00+02:00").encode(),
        CLEAN.replace("2024-05-08 10:00", "2024.05.08_10:00:37_TAI").encode(),
    ],
)
def test_tables_as_people_save_them_read_alike(tmp_path, content):
    (tmp_path / "t.csv").write_bytes(content)
    table = read_table(tmp_path / "t.csv", COLUMNS)
    assert table.times("time").tolist() == [pd.Timestamp("2024-05-08 10:00"), pd.Timestamp("2024-05-13")]
    assert table.numbers("flux").tolist() == [1234.5, -0.25]
    assert table.integers("id").tolist() == [4295806720038145537, pd.NA]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("time,flux\n01/02/2024,1\n", "day-first or month-first"),
        ("time,flux\n4500,1\n", "not a date"),
        ("time;flux\n2024-01-01;1,234\n", "decimal comma or thousands"),
        ("time,flux\n2024-01-01,high\n", "data row 1, 'high', is not a number"),
        ("time,flux,id\n2024-01-01,1,2\n2024-01", "cut off"),
        ("time,flux,FLUX\n2024-01-01,1,2\n", "two different columns"),
        ("a,b\n1,2\n", "no header line"),
        ('[{"time": "2024', "JSON breaks off"),
    ],
)
def test_unclear_tables_are_refused_with_the_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        table = parse_table(text, "t.csv", COLUMNS)
        table.times("time"), table.numbers("flux")


@given(st.text('0123456789,;.-/: \t\n"eE#[]{}TZ+', max_size=60), st.sampled_from(["", "time,flux,id\n"]))
def test_any_text_is_read_or_refused(body, header):
    for convert, column in (("times", "time"), ("numbers", "flux"), ("integers", "id")):
        with contextlib.suppress(InputError):
            table = parse_table(header + body, "t.csv", COLUMNS)
            table.require(column)
            assert len(getattr(table, convert)(column)) == len(table)


def test_an_identifier_that_a_spreadsheet_rounded_is_refused():
    with pytest.raises(InputError, match="export the column as text"):
        parse_table("id\n4.29581E+18\n", "t.csv", COLUMNS).integers("id")


@pytest.mark.parametrize(
    "text", ["id\nFeë Fämé-Veçvégä\n", "id\n太阳\n", "id\n±\n", CLEAN + "\N{MINUS SIGN}3.5", "太阳,±\n", "✅"]
)
def test_valid_utf_8_is_never_read_as_something_else(text):
    assert decode(text.encode(), "t.csv") == text


def test_a_wordy_header_is_split_at_its_separator():
    table = parse_table("time\tflux or id\n2024-01-01\t1\n", "t.csv", COLUMNS)
    assert list(table.frame) == ["time", "flux or id"]


@pytest.mark.parametrize("comment", ["", "// saved today\n", "# flux\n\n"])
def test_json_may_follow_a_comment(comment):
    assert parse_table(comment + '[{"flux": 2}]', "t.json", COLUMNS).numbers("flux").tolist() == [2]


def test_typed_times():
    assert (
        parse_time("2024-05-08T10:00Z") == parse_time("8 May 2024 10:00") == pd.Timestamp("2024-05-08 10:00")
    )
    with pytest.raises(InputError, match="swapped"):
        parse_time("05/08/2024")


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".json", ".ecsv", ".fits", ".vot"])
def test_every_format_reads_back(tmp_path, suffix):
    frame = pd.DataFrame(
        {
            "time": pd.to_datetime(["2024-05-08 10:00", None]),
            "flux": [1.5e22, np.nan],
            "id": pd.array([4295806720038145537, None], dtype="Int64"),
            "note": ["a, b", "c"],
        }
    )
    write_table(frame, tmp_path / f"t{suffix}")
    table = read_table(tmp_path / f"t{suffix}", COLUMNS)
    assert table.times("time").tolist() == frame["time"].tolist()
    np.testing.assert_array_equal(table.numbers("flux"), frame["flux"])
    assert table.integers("id").tolist() == frame["id"].tolist()
    assert table.text("note").tolist() == ["a, b", "c"]


def test_text_is_not_a_formula_in_csv(tmp_path):
    write_table(pd.DataFrame({"=name": ["=1+1", "@x", "-3.5", "fine"]}), tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text().split() == ["'=name", "'=1+1", "'@x", "-3.5", "fine"]


def test_an_interrupted_write_keeps_the_earlier_file(tmp_path):
    (tmp_path / "t.csv").write_text("earlier")
    with pytest.raises(KeyboardInterrupt), replacing(tmp_path / "t.csv") as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]
    with pytest.raises(OutputError, match="unknown format"):
        write_table(pd.DataFrame(), tmp_path / "t.xls")


def test_a_parquet_file_is_measured_before_it_is_read(tmp_path, monkeypatch):
    write_table(pd.DataFrame({"flux": np.zeros(11)}), tmp_path / "t.parquet")
    monkeypatch.setattr("heliaster.tables.reading.MAX_CELLS", 10)
    with pytest.raises(InputError, match="limit of 10 cells"):
        read_table(tmp_path / "t.parquet", COLUMNS)


def test_the_size_limit_holds_after_inflating(tmp_path):
    (tmp_path / "t.gz").write_bytes(gzip.compress(bytes(2**22)))
    with pytest.raises(InputError, match="limit of 1 MiB"):
        read_bytes(tmp_path / "t.gz", limit=2**20)


def test_an_ipac_table_is_read_and_one_in_markdown_is_not_taken_for_it(tmp_path):
    from astropy.table import MaskedColumn
    from astropy.table import Table as AstropyTable

    cells = {"name": ["BD+17 4708", "Sun"], "flux": MaskedColumn([1.5, 0], mask=[0, 1], unit="Jy")}
    AstropyTable(cells, meta={"comments": ["a | b"]}).write(tmp_path / "t.tbl", format="ascii.ipac")
    (tmp_path / "t.md").write_text("| name | flux |\n|---|---|\n| BD+17 4708 | 1.5 |\n| Sun | |\n")
    for name in ("t.tbl", "t.md"):
        table = read_table(tmp_path / name, {"name": [], "flux": []})
        assert table.text("name").tolist() == cells["name"]
        assert table.numbers("flux").fillna(-1).tolist() == [1.5, -1]


def long_table(path, changed=()):
    """Write some megabytes of rows, which are read in several pieces."""
    rows = {row: f"2024-05-08;{row},5;{row}" for row in range(200_000)} | dict(changed)
    path.write_text("\n".join(["time;flux;id", *rows.values()]))
    return path


@pytest.mark.parametrize("first", ["2024-05-08;0,5;0", '"2024-05-08\n";0,5;0'])
def test_a_long_table_keeps_every_row_in_order(tmp_path, first):
    numbers = read_table(long_table(tmp_path / "t.csv", {0: first}), COLUMNS).numbers_of(["flux", "id"])
    assert numbers["id"].tolist() == list(range(200_000))
    assert (numbers["flux"] == numbers["id"] + 0.5).all()


@pytest.mark.parametrize(
    ("changed", "cause"),
    [
        ({90_000: "2024-05-09;1", 190_000: "2024-05-10;1"}, "'2024-05-09;1' has 2 cells.* an empty cell"),
        ({199_999: "2024-05"}, "cut off"),
        ({150_000: "2024-05-08;high;x"}, "flux in data row 150001, 'high'"),
    ],
)
def test_a_long_table_is_refused_for_its_first_fault(tmp_path, changed, cause):
    with pytest.raises(InputError, match=cause):
        read_table(long_table(tmp_path / "t.csv", changed), COLUMNS).numbers_of(["flux", "id"])
