import gzip
import shutil
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from heliaster.errors import InputError
from heliaster.flares.data.keywords import PAPER_KEYWORDS
from heliaster.flares.features.regions import samples_at
from heliaster.flares.images.decoding import read_grey
from heliaster.flares.images.index import attach_images, list_images
from heliaster.flares.images.names import parse_names
from heliaster.flares.images.solar_storm2 import read_solar_storm2
from heliaster.flares.inputs import read_inputs, read_sharp

NAME = "hmi.sharp_720s.{}.{}_TAI.{}.png"
ANONYMOUS = "hmi.sharp_720s.0007.00000002_013600_TAI.magnetogram.jpg"


@pytest.fixture
def folder(tmp_path):
    """Grey levels tell the images apart."""
    (tmp_path / "images" / "deeper").mkdir(parents=True)
    names = {
        NAME.format(1, "20140101_000000", "magnetogram"): 10,
        "deeper/" + NAME.format(1, "20140101_031200", "magnetogram"): 20,
        NAME.format(1, "20140101_013600", "continuum"): 30,
        NAME.format(2, "20140101_013600", "magnetogram").replace("720s", "720s_nrt"): 40,
        "._" + NAME.format(1, "20140101_013600", "magnetogram"): 50,
    }
    for name, level in names.items():
        Image.new("L", (4, 4), level).save(tmp_path / "images" / name)
    return tmp_path / "images"


def records():
    clocks = ["00:00", "00:12", "01:36", "03:00", "03:12", "01:36"]
    table = {"HARPNUM": [1] * 5 + [2], "T_REC": [f"2014.01.01_{clock}:00_TAI" for clock in clocks]}
    return read_sharp(pd.DataFrame(table).assign(USFLUX=1e21), series="definitive")


def levels(source):
    return [
        0 if pd.isna(image) else read_grey(image)[0, 0] for image in attach_images(records(), source)["image"]
    ]


def test_a_record_takes_a_recent_magnetogram_of_its_own_series_and_never_a_later_one(folder, tmp_path):
    assert levels(folder) == [10, 10, 0, 0, 20, 0]
    assert levels(shutil.make_archive(tmp_path / "all", "zip", folder)) == [10, 10, 0, 0, 20, 0]


def images_at(index, time, by):
    """HARP 1 holds regions 11001 and 11002, and HARP 2 holds 11003."""
    table = {"HARPNUM": [1, 2], "NOAA_ARS": ["11001,11002", "11003"], "T_REC": "2014.01.01_01:36:00_TAI"}
    inputs = read_inputs(
        pd.DataFrame(table).assign(USFLUX=1e21), series="definitive", images=pd.DataFrame(index)
    )
    samples = samples_at(inputs, pd.DatetimeIndex([time]), by)
    return dict(zip(samples.table["noaa_ars"], samples.images.fillna(""), strict=True))


def test_a_region_takes_its_own_latest_patch_of_the_last_day():
    index = {
        "file": ["old.png", "own.png", "later.png", "expired.png", "single.png"],
        "noaa_ar": [11001, 1001, 11001, 11002, 11003],
        "time": [
            "2014-01-01 00:00",
            "2014-01-01 01:00",
            "2014-01-01 02:01",
            "2013-12-31 01:00",
            "2014-01-01 01:00",
        ],
    }
    time = "2014-01-01 02:00"
    assert images_at(index, time, "region") == {"11001": "own.png", "11002": "", "11003": "single.png"}
    assert images_at(index, time, "harp") == {"11001,11002": "", "11003": "single.png"}


def test_a_region_takes_its_harps_image_unless_that_names_another_region():
    index = {
        "file": ["a.png", "b.png"],
        "HARPNUM": [1, 2],
        "noaa_ar": [11001, None],
        "time": "2014-01-01 01:00",
    }
    time = "2014-01-01 02:00"
    assert images_at(index, time, "region") == {"11001": "a.png", "11002": "", "11003": "b.png"}
    assert images_at(index, time, "harp") == {"11001,11002": "a.png", "11003": "b.png"}
    with pytest.raises(InputError, match="HARP or NOAA region"):
        images_at(index | {"HARPNUM": [1, None]}, time, "region")


@pytest.mark.parametrize("zipped", [False, True])
def test_an_index_table_identifies_files_with_any_names(tmp_path, zipped):
    (tmp_path / "set").mkdir()
    Image.new("L", (4, 4), 60).save(tmp_path / "set" / "a.png")
    if zipped:
        shutil.make_archive(tmp_path / "patches", "zip", tmp_path / "set")
        shutil.rmtree(tmp_path / "set")
    (tmp_path / "index.csv").write_text("File;HARP;Time\nset\\a.png;2;2014-01-01 01:00\n")
    assert levels(tmp_path / "index.csv") == [0, 0, 0, 0, 0, 60]


def test_images_that_cannot_be_paired_are_refused_with_the_cause(folder, tmp_path):
    with pytest.raises(InputError, match="same series and HARP"):
        attach_images(records().assign(harpnum=9), folder)
    both = pd.concat([records(), records().assign(series="nrt")])
    with pytest.raises(InputError, match="column `series`"):
        attach_images(both, pd.DataFrame({"file": ["a.png"], "HARPNUM": [1], "T_REC": ["2014-01-01"]}))
    (tmp_path / "unnamed.png").touch()
    with pytest.raises(InputError, match="index table"):
        list_images(tmp_path / "unnamed.png")


@given(st.from_regex(r"hmi\.sharp_720s\.\d{1,9}\.\d{8}_\d{6}_TAI\.\w*\.png", fullmatch=True) | st.text())
def test_any_name_is_parsed_or_left_unknown(name):
    parsed = parse_names(pd.Series([name])).iloc[0]
    assert pd.isna(parsed["T_REC"]) or parsed["HARPNUM"] >= 0


def test_solar_storm2_files_give_records_that_pair_with_anonymous_images(tmp_path):
    line = f"  {ANONYMOUS}   15 2.0e+021 3e11 4 5e10 2e20 7 800 2 10 \r\n\r\n"
    (tmp_path / "test_para_input.txt.gz").write_bytes(gzip.compress(line.encode()))
    rows = read_solar_storm2(tmp_path / "test_para_input.txt.gz")
    assert rows.loc[0, list(PAPER_KEYWORDS)].tolist() == [15, 2e21, 3e11, 4, 5e10, 2e20, 7, 800, 2, 10]
    assert rows.loc[0, ["HARPNUM", "T_REC"]].tolist() == [900_007, pd.Timestamp("2016-01-03 01:36")]
    Image.new("L", (4, 4)).save(tmp_path / ANONYMOUS)
    assert attach_images(read_sharp(rows), tmp_path)["image"][0].endswith(ANONYMOUS)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"{ANONYMOUS} 2", "neither 0 nor 1"),
        ("a.jpg 1", "HARP and a time"),
        (f"{ANONYMOUS} 1\nhmi.sh", "cut off"),
    ],
)
def test_a_bad_label_file_is_refused(tmp_path, text, cause):
    (tmp_path / "train_output.txt").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_solar_storm2(tmp_path / "train_output.txt")


@given(st.lists(st.sampled_from([ANONYMOUS, " ", " 1", " 0\n", "\t"]) | st.text(max_size=3), max_size=8))
def test_any_solar_storm2_text_is_read_or_refused(tmp_path_factory, pieces):
    path = tmp_path_factory.mktemp("text") / "train_output.txt"
    path.write_text("".join(pieces), encoding="utf-8")
    with suppress(InputError):
        assert read_solar_storm2(path)["T_REC"].notna().all()


def test_the_real_solar_storm2_files_are_the_papers_split(data):
    labels = read_solar_storm2(data / "magnetograms/solar_storm2/train_output.txt.gz")
    assert (len(labels), labels["label"].sum()) == (59_706, 2_837)
    rows = read_solar_storm2(data / "magnetograms/solar_storm2/test_para_input.txt.gz")
    split = pd.read_parquet(data / "flares/papers_split/test.parquet")
    assert (rows[["HARPNUM", "T_REC"]] == split[["HARPNUM", "T_REC"]]).all(axis=None)
    np.testing.assert_allclose(rows[list(PAPER_KEYWORDS)], split[list(PAPER_KEYWORDS)], rtol=1e-6)


def test_real_indexes_and_folders_are_listed(data):
    paired = data / "magnetograms/patches_2026/paired_sharp_nrt.csv"
    images = attach_images(read_sharp(paired), paired)["image"]
    assert read_grey(images.iloc[0]).shape == (64, 64)
    assert images.notna().mean() > 0.99
    folder = data / "magnetograms/sharp_fits"
    assert sorted(list_images(folder)["image"]) == sorted(list_images(folder / "index.csv")["image"])
