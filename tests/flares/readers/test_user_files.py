"""Public files as users bring them, each with its right value."""

import shutil

import pandas as pd
import pytest

from heliaster import flares
from heliaster.errors import DataWarning, InputError


@pytest.fixture(scope="module")
def files(data):
    return data / "user_files"


@pytest.mark.parametrize(
    ("name", "start", "goes_class", "region"),
    [
        ("class_letter_and_magnitude", "2011-02-15 01:36", "X2.2", 11158),
        ("class_letter_and_magnitude", "2013-10-25 07:48", "X1.7", 11882),
        ("region_column_AR_number", "2017-09-03 20:45", "C1.1", 12673),
        ("region_column_AR_number", "2017-09-05 10:13", "C5.4", 12673),
        ("unnamed_index_sc24", "2010-01-02 07:09", "C1.0", 11039),
        ("unnamed_index_ssw", "2010-01-02 07:09", "C1.0", 11039),
        ("unnamed_index_swpc_1996", "1996-08-06 19:10", "C1.5", pd.NA),
        ("class_column_Flares", "2010-06-13 05:30", "M1.0", 11079),
        ("ngdc_as_csv_hhmm", "2010-01-19 13:03", "M2.3", 11041),
    ],
)
def test_flare_lists(files, name, start, goes_class, region):
    table = flares.read_events(files / f"flare_lists/{name}.csv").table.set_index("start")
    assert len(table) == 20
    assert table.loc[start, ["goes_class", "noaa_ar"]].tolist() == [goes_class, region]
    assert "unnamed" in name or table["noaa_ar"].notna().all()


def test_date_and_time_apart(files):
    apart, whole = (
        flares.read_events(files / f"flare_lists/{name}.csv").table
        for name in ("date_and_time_apart", "reference")
    )
    pd.testing.assert_frame_equal(apart.drop(columns="peak"), whole.drop(columns="peak"))


@pytest.mark.parametrize("name", ["nrt_utc8_in_cells", "nrt_utc8_in_header", "nrt_t_obs_and_date"])
def test_other_clocks_give_the_references_forecast(files, name):
    ours, reference = (
        flares.forecast(files / f"sharp/{each}.csv", files / "flare_lists/reference.csv")
        for each in (name, "nrt_reference")
    )
    assert set(ours["issue_time"]) == {pd.Timestamp("2024-05-08 09:36")}
    assert ours["noaa_ars"].tolist() == reference["noaa_ars"].tolist()
    assert ours["probability"].tolist() == pytest.approx(reference["probability"].tolist(), abs=1e-3)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("nrt_totpot_in_1e22", "TOTPOT is not in its physical units, erg/cm"),
        ("nrt_usflux_in_weber", "USFLUX is not in its physical units, Mx"),
        ("nrt_logarithms", "not in its physical units.*logarithm"),
        ("z_scores", "not in its physical units"),
    ],
)
def test_other_units_are_refused(files, name, cause):
    with pytest.raises(InputError, match=cause):
        flares.read_sharp(files / f"sharp/{name}.csv")


def test_swan_sf(files):
    records = flares.read_sharp(files / "sharp/1026.csv")
    assert records[["series", "harpnum", "noaa_ars"]].drop_duplicates().to_numpy().tolist() == [
        ["definitive", 1026, "11338,11344,11345"]
    ]
    assert records[["TOTBSQ", "TOTFZ"]].notna().all(axis=None)


@pytest.mark.parametrize(("name", "events"), [("year_2001", "year_2001"), ("active_region", "reference")])
def test_forecast_tables(files, name, events):
    result = flares.verify(
        files / f"forecasts/{name}.csv", files / f"flare_lists/{events}.csv", flare_class="M", horizon_h=24
    )
    assert result.cases[["scope", "happened"]].to_numpy().tolist() == [["regions", 1], ["regions", 0]]


def test_positions_with_no_sign_are_not_used(files):
    columns = {"HARPNUM": "NOAA_AR", "NOAA_ARS": "NOAA_AR"}
    path = files / "sharp/unsigned_positions.csv"
    with pytest.warns(DataWarning, match="positions are not used"):
        records = flares.read_sharp(path, series="definitive", columns=columns)
    assert not {"LAT_FWT", "LON_FWT"} & set(records)
    assert set(records.loc[records["harpnum"] == 11429, "noaa_ars"]) == {"11429"}


def test_swan_sf_instances_under_the_names_of_its_toolkit(files, tmp_path):
    shutil.unpack_archive(files / "sharp/swan_sf_toolkit.zip", tmp_path)
    trial = flares.make_trial(tmp_path)
    assert (len(trial.cases), trial.cases.labels.sum()) == (12, 4)
    assert flares.read_sharp(tmp_path).groupby("harpnum")["noaa_ars"].first()[3686] == "11967"


def test_a_fluence_is_not_taken_for_the_class(files):
    table = flares.read_events(files / "flare_lists/fluence_named_flux.csv").table
    assert len(table) == 60
    assert table.loc[1, ["start", "goes_class", "noaa_ar"]].tolist() == [
        pd.Timestamp("2010-01-02 07:09"),
        "C1.0",
        11039,
    ]


def test_a_region_that_is_glued_to_the_header_is_read(files):
    summaries = flares.read_summaries(files / "summaries/glued_20000922SRS.txt")
    assert summaries["noaa_ar"].tolist() == [9165, 9166, 9167, 9169, 9170]
