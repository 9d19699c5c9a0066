import gzip

import pandas as pd
import pytest
from astropy.table import Table

from heliaster.errors import InputError
from heliaster.tables import parse_table, read_table, reading_choices, write_table

COLUMNS = {"id": ["number"], "time": ["date"], "flux": []}
FRAME = pd.DataFrame(
    {
        "id": [7, 8, 9],
        "time": pd.to_datetime(["2024-05-08 10:00", "2024-05-13 00:00", "2024-05-14 01:00"]),
        "flux": [1.5, 2.0, 3.0],
        "note": None,
    }
)
CSV = FRAME.to_csv(index=False)
SPACED = FRAME.drop(columns="note")


@pytest.mark.parametrize(
    "text",
    [
        FRAME.to_csv(),
        FRAME.to_csv(index_label=False),
        FRAME.set_axis([5, 5, 2]).assign(note="x").to_csv(index_label=False, sep="\t"),
        CSV.replace(",\n", ",,\n"),
        CSV.replace("note", "note,"),
        SPACED.to_csv(sep=" ", index_label=False, quoting=2),
        SPACED.to_string(),
        "# " + SPACED.to_string(index=False),
        "%" + CSV,
        CSV.replace("note\n", "note\n,,-,\n"),
        "Flux; by time | and id\n" + CSV,
        "# id, time, flux and date or number\n" + "#\n" * 300 + CSV.replace("flux", "flux(Mx)"),
        "# id,time,flux,note\n# , UTC, Mx,\n" + CSV.partition("\n")[2],
        "|id|time|flux|\n|--|---|--:|\n" + "".join(f"|{a}|{b}|{c}|\n" for a, b, c in SPACED.to_numpy()),
        *(FRAME.to_json(orient=way, date_format="iso") for way in ("columns", "index", "split", "table")),
        FRAME.to_json(orient="records", lines=True, date_format="iso"),
    ],
)
def test_everyday_layouts_read_alike(text):
    table = parse_table(text, "t.csv", COLUMNS)
    assert table.integers("id").tolist() == [7, 8, 9]
    assert table.times("time").tolist() == FRAME["time"].tolist()
    assert table.numbers("flux").tolist() == [1.5, 2, 3]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("t.csv", b"time,id\n2024-05-08,1,2\n2024-05-09,3,4\n", "3 cells, but the header has 2. If a cell"),
        ("t.csv", b"time,id,flux\n2024-05-08,1\n2024-05-09,3,4\n", "an empty cell or NaN"),
        ("t.csv", b"1,2\n3,4\n", "no header line .* It begins '1,2'"),
        ("t.json", b"[{\"time\": 'x'}]", "line 1 is not valid JSON"),
        ("t.parquet", b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        ("t.parquet", CSV.encode(), "does not begin as a .parquet file"),
        ("t.csv", b"\n<!DOCTYPE html><html>time", "a web page"),
        ("t.csv.gz", CSV.encode(), "take .gz off its name"),
        ("t.csv", gzip.compress(CSV.encode(), mtime=0), "Add .gz to the end"),
    ],
)
def test_an_intact_file_is_not_called_cut_off(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=cause) as refusal:
        read_table(tmp_path / name, COLUMNS)
    assert "cut off" not in str(refusal.value)
    assert "again" not in str(refusal.value)


def test_other_names_are_told_and_unused_columns_offered(caplog):
    with caplog.at_level("INFO", "heliaster"):
        table = parse_table(",Number,TIME,F (Mx)\n0,+17 4708,2024-05-08,1\n", "t.csv", COLUMNS)
    assert caplog.messages == ["t.csv: Heliaster took the column 'Number' for id."]
    assert table.headers == {"time": "TIME", "id": "Number"}
    assert table.frame["id"].tolist() == ["+17 4708"]
    with pytest.raises(InputError, match=r"unused columns \(F \(Mx\)\), give `columns=\{'flux': NAME\}`"):
        table.require("flux")


def test_a_choice_holds_where_it_fits_and_is_refused_if_it_never_does():
    with reading_choices({"flux": "corrected", "number": "N"}) as choices:
        chosen = parse_table("N,flux,Corrected\n1,2,3\n", "a.csv", COLUMNS, choices)
        other = parse_table("id,flux\n4,5\n", "b.csv", COLUMNS, choices)
    assert chosen.frame[["id", "flux"]].to_numpy().tolist() == [["1", "3"]]
    assert other.frame.to_numpy().tolist() == [["4", "5"]]
    with (
        pytest.raises(InputError, match=r"'corected'.* fits no input"),
        reading_choices({"flux": "corected"}) as choices,
    ):
        parse_table("flux,corrected\n2,3\n", "a.csv", COLUMNS, choices)


def test_one_column_may_serve_two_roles_and_be_chosen_by_number():
    with reading_choices({"flux": "N", "id": "2"}) as choices:
        table = parse_table("time,N\n2024-05-08,7\n", "a.csv", COLUMNS, choices)
    assert table.numbers("flux").tolist() == table.integers("id").tolist() == [7]


@pytest.mark.parametrize(
    "text",
    [
        "3700.5 1.25\n3701.5 -2\n",
        "# flux calibrated\n  3700.5\t 1.25 \n\n3701.5 -2",
        "2024 run of the night\n3700,5 1,25\n3701,5 -2,0\n",
        "3700,5;1,25\n3701,5;-2\n",
        "3.7005e+03, 1.25\n3701.5, -2\n",
        "sep=;\nA report;\n3700,5;1,25\n3701,5;-2\n",
        "HD 1234, flux observed in 2020\n\n3700.5 1.25\n3701.5 -2\n",
        "x,y\nnm,erg/s\n3700.5,1.25\n3701.5,-2\n",
        "x,y\n,-\n3700.5,1.25\n3701.5,-2\n",
        "x,y\n3700.5,1.25\n3701.5,-2\n",
    ],
)
def test_a_table_with_no_known_header_is_read_by_position(text):
    table = parse_table(text, "t.txt", {"wave": [], "flux": []}, headerless=True).by_position("wave", "flux")
    assert table.numbers("wave").tolist() == [3700.5, 3701.5]
    assert table.numbers("flux").tolist() == [1.25, -2]
    assert table.has_header == text.startswith("x")


def test_a_damaged_first_row_is_not_skipped_as_a_title():
    table = parse_table("1749-01;abc\n1749-02;62.6\n1749-03;70\n", "t.csv", COLUMNS, headerless=True)
    assert table.frame["2"].tolist() == ["abc", "62.6", "70"]


def test_fits_takes_any_column_name(tmp_path):
    names = ["备注", "Teff", "teff", "it's", "x" * 90, "x" * 91, "", "[Fe/H] (dex)", 7]
    write_table(pd.DataFrame([[*range(8), "text"]], columns=names), tmp_path / "t.fits")
    table = Table.read(tmp_path / "t.fits")
    assert list(table[0]) == [*range(8), "text"]
    assert table.colnames[:3] == ["\\u5907\\u6ce8", "Teff", "teff_"]


def test_brackets_may_belong_to_a_name():
    table = parse_table("log(g);log(T)\n4,4;5\N{NO-BREAK SPACE}772,1\n", "t.csv", {"logg": [], "logt": []})
    assert [table.numbers(role)[0] for role in ("logg", "logt")] == [4.4, 5772.1]
