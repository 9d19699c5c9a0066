import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from heliaster import spectra
from heliaster.errors import InputError
from heliaster.spectra.io.catalogue import Catalogue

MEASURED = pd.DataFrame(
    {
        "file": ["in/spec-55862-B6212_sp06-004.fits.gz", "renamed.fits", "other.fits"],
        "obsid": pd.array([None, 22, 99], "Int64"),
        "teff": [5000.0, 6000.0, 7000.0],
    }
)


def catalogue(tmp_path, text, labels=()):
    (tmp_path / "c.csv").write_text(text)
    return Catalogue(tmp_path / "c.csv", labels)


def test_an_export_joins_on_obsid_and_on_the_name_that_its_columns_spell(tmp_path):
    export = catalogue(
        tmp_path,
        "catalogue_obsid|catalogue_lmjd|catalogue_planid|catalogue_spid|catalogue_fiberid|stellar_teff\n"
        "22|55000|M31|1|1|-9999\n11|55862|B6212|6|4|5100.5\n",
        ["teff"],
    )
    assert export.rows_of(MEASURED["file"], MEASURED["obsid"]).tolist() == [1, 0, -1]
    assert export.labels(["teff"])["teff"].fillna(0).tolist() == [0, 5100.5]
    assert export.beside(MEASURED)["obsid"].tolist() == [11, 22, 99]


def test_a_name_fits_only_the_files_whose_path_ends_in_it(tmp_path):
    files = pd.Series(
        ["in/b/star.csv", "in/a/star.csv", "in/c/star.csv", "in/a/star.txt", "in/Other.fits.gz"]
    )
    none = pd.Series([None] * len(files), dtype="Int64")
    listed = catalogue(tmp_path, "file\n./a/star.csv\nb\\star.csv\na/star.txt\nother\n")
    assert listed.rows_of(files, none).tolist() == [1, 0, -1, 2, 3]
    with pytest.raises(InputError, match=r"star.csv matches a file in .*b and another in .*a"):
        catalogue(tmp_path, "file\nstar.csv\n").rows_of(files, none)


def test_columns_pass_through_exactly_and_replace_no_measurement(tmp_path):
    text = "obsid,gaia_source_id,TEFF,plate,note\n22,6917528443525529729,6100.5,007,=1+1\n99,,,010,x\n"
    joined = catalogue(tmp_path, text).beside(MEASURED)
    assert joined.loc[1, ["gaia_source_id", "teff", "TEFF_catalogue", "plate", "note"]].tolist() == [
        6917528443525529729,
        6000,
        6100.5,
        "007",
        "=1+1",
    ]
    assert joined["gaia_source_id"].dtype == "Int64"


def test_a_repeated_row_doubles_nothing_unless_its_labels_disagree(tmp_path):
    assert len(catalogue(tmp_path, "obsid,teff\n22,5\n22,5\n").beside(MEASURED)) == 3
    with pytest.raises(InputError, match="22 is listed twice"):
        catalogue(tmp_path, "obsid,teff\n22,5\n22,6\n").labels(["teff"])


def test_a_catalogue_without_a_key_or_a_match_says_so(stars):
    with pytest.raises(InputError, match="no column obsid or filename"):
        Catalogue(pd.DataFrame({"teff": [1]}))
    with pytest.raises(InputError, match="labels none of the 5"):
        spectra.train(stars[0][:5], pd.DataFrame({"obsid": [0], "teff": [1]}))


@given(st.lists(st.tuples(*[st.text("0129.-e ax", max_size=21)] * 3), max_size=4))
def test_any_cells_are_joined_or_refused(rows):
    frame = pd.DataFrame(rows, columns=["filename", "obsid", "teff"], dtype="str")
    try:
        joined = Catalogue(frame).beside(MEASURED)
    except InputError as error:
        assert "obsid" in str(error)
    else:
        assert joined["teff"].equals(MEASURED["teff"])


def test_real_exports_are_read(data):
    folder = data / "spectra/catalogs"
    for name in ("dr3_comma_part.csv", "dr3_crossmatch_pipe.csv"):
        assert Catalogue(folder / name, ["teff"]).labels(["teff"])["teff"].dropna().between(3500, 9000).all()
    rows = spectra.measure(
        data / "spectra/native/dr12_table", catalogue=folder / "dr12_general_gaia_first40.csv"
    )
    assert rows["gaia_source_id"][0] == 368668688334817792


@pytest.mark.parametrize(
    "cells",
    [
        ["+17 4708", "-12 2669"],
        ["+17", "+4"],
        ["1.1", "1.10"],
        ["2E5", "1e3"],
        ["007", "12"],
        ["1,234", "5"],
        ["NA", "-"],
    ],
)
def test_names_that_look_like_numbers_stay_text(tmp_path, cells):
    joined = catalogue(tmp_path, "obsid;name\n22;{}\n99;{}\n".format(*cells)).beside(MEASURED)
    assert joined["name"][1:].tolist() == cells


def test_csv_repeats_every_cell_as_it_was_typed(heliaster, survey, model_file, tmp_path):
    files = sorted(survey.glob("*.gz"))[:2]
    (tmp_path / "c.csv").write_text("file,parallax,count\n{},1.50,3\n{},2,NA\n".format(*files))
    options = ["--model", model_file, "--catalogue", tmp_path / "c.csv", "--out"]
    for name in ("o.csv", "o.parquet"):
        heliaster("spectra", "measure", *files, *options, tmp_path / name)
    assert [line.split(",")[-2:] for line in (tmp_path / "o.csv").read_text().splitlines()[1:]] == [
        ["1.50", "3"],
        ["2", "NA"],
    ]
    assert pd.read_parquet(tmp_path / "o.parquet")["parallax"].tolist() == [1.5, 2]


def test_columns_are_chosen_on_the_command_line_and_keep_their_names(heliaster, survey, model_file, tmp_path):
    labels = pd.read_csv(survey / "labels.csv")[["filename", "teff"]].set_axis(["Spectrum", "T_lit"], axis=1)
    labels.to_csv(tmp_path / "c.csv", index=False)
    given = [survey, "--model", model_file, "--out", tmp_path / "o.csv", "--column", "filename=Spectrum"]
    heliaster("spectra", "measure", *given, "--catalogue", tmp_path / "c.csv")
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "o.csv")[["Spectrum", "T_lit"]], labels)
    done = heliaster("spectra", "evaluate", *given, "--labels", tmp_path / "c.csv", "--column", "teff=T_lit")
    assert (done.code, set(pd.read_csv(tmp_path / "o.csv")["label"])) == (0, {"teff"})
    assert "no catalogue" in heliaster("spectra", "measure", *given).err
