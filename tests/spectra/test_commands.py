import shlex
import shutil
import subprocess
import sys

import pandas as pd
import pytest

from heliaster.cli.reproduce.spectra_krr import spectra_krr
from heliaster.spectra.examples import write_examples
from heliaster.spectra.examples.simulation import write_simulated_survey

COLUMNS = [
    "file",
    "obsid",
    "ra",
    "dec",
    "mjd",
    "rv",
    "rv_err",
    "teff",
    "teff_err",
    "logg",
    "logg_err",
    "feh",
    "feh_err",
    "snr",
    "chi2",
    "good",
    "flags",
]


def test_the_examples_run(heliaster, tmp_path):
    measure, evaluate, *_ = write_examples(tmp_path / "a folder")
    for line in (measure, evaluate):
        result = heliaster(*shlex.split(line)[1:])
        assert result.code == 0, result.err
        assert "teff" in result.out
    assert "Kiel diagram" in (tmp_path / "a folder/spectra/stars.html").read_text()


def test_train_then_measure_then_evaluate(heliaster, survey, tmp_path):
    labels, model = ["--labels", survey / "labels.csv"], ["--model", tmp_path / "m"]
    assert (
        heliaster("spectra", "train", survey, *labels, "--method", "paper", "--out", tmp_path / "m").code == 0
    )
    assert heliaster("spectra", "measure", survey, *model, "--out", tmp_path / "s.csv").code == 0
    rows = pd.read_csv(tmp_path / "s.csv")
    assert list(rows.columns[:17]) == COLUMNS
    assert rows["teff"].corr(pd.read_csv(survey / "labels.csv")["teff"]) > 0.99
    outputs = ["--out", tmp_path / "e.csv", "--report", tmp_path / "e.html"]
    assert "Between visits" in heliaster("spectra", "evaluate", survey, *labels, *model, *outputs).out
    assert "S/N" in set(pd.read_csv(tmp_path / "e.csv")["by"])
    assert "By [Fe/H] of giants" in (tmp_path / "e.html").read_text()


def test_file_names_stay_text(heliaster, survey, model_file, tmp_path):
    shutil.copy(next(survey.glob("*.gz")), tmp_path / "<b>$x_^$.fits.gz")
    result = heliaster("spectra", "measure", tmp_path, "--model", model_file, "--report", tmp_path / "r.html")
    assert "<b>$x_^$" in result.out
    assert "<b>$x" not in (tmp_path / "r.html").read_text()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("measure {tmp}/none", "no such file"),
        ("measure {tmp}", "holds no FITS files"),
        ("measure {survey} --model {survey}/labels.csv", "not a Heliaster model"),
        ("measure {survey} --out {survey}/all.fits", "outside their folder"),
        ("measure {survey} --catalogue {survey}/labels.csv --out {survey}/labels.csv", "already reads"),
        ("measure {survey} --parts {tmp} --out {tmp}/a.csv", "one or the other"),
        ("measure {survey} --parts {survey}/labels.csv", "cannot be written"),
        ("measure {survey}/labels.csv", "a catalogue, not a spectrum"),
        ("train {survey} --labels {survey}/labels.csv --out {tmp}/m --method x", "ensemble, paper, svr"),
        ("train {survey} --labels {survey}/labels.csv --out {tmp}/m --target age", "no column age"),
        ("train {survey} --labels {survey}/labels.csv --out {tmp}/m --set networks=1", "from 2 to 20"),
        ("train {survey} --labels {survey}/labels.csv --out {tmp}/m --set hidden=wide", "list of widths"),
    ],
)
def test_bad_input_gets_one_line(heliaster, survey, tmp_path, arguments, cause):
    result = heliaster("spectra", *(word.format(tmp=tmp_path, survey=survey) for word in arguments.split()))
    assert (result.code, result.err.count("\n")) == (1, 1)
    assert cause in result.err


def test_measuring_imports_none_of_the_slow_libraries(survey):
    script = "import sys, heliaster.spectra as s; s.measure(sys.argv[1]); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", script, survey], capture_output=True, text=True, check=True
    )
    assert not {"sklearn", "scipy", "astropy", "matplotlib", "torch"} & set(loaded.stdout.split())


def test_the_paper_s_protocol_writes_its_tables_and_plots(survey, tmp_path):
    spectra_krr(survey, tmp_path, quick=True)
    summary = pd.read_csv(tmp_path / "summary.csv").set_index(["method", "label"])
    splits = pd.read_csv(tmp_path / "splits.csv")
    assert len(splits) == 2 * 3 * 3
    teff = splits.query("method == 'svr' and label == 'teff'")
    assert summary.loc[("svr", "teff"), "mse"] == pytest.approx(teff["mse"].mean(), rel=1e-3)
    assert (teff["mse"] ** 0.5 / teff["mae"]).max() < 2.5
    assert summary.loc[("krr", "teff"), "mae"] < 200
    assert "The paper has 83 K and 144 K." in (tmp_path / "report.html").read_text()


def test_a_result_beside_the_fits_files_can_be_written_again(heliaster, tmp_path):
    write_simulated_survey(tmp_path, 2)
    runs = [heliaster("spectra", "measure", tmp_path, "--out", tmp_path / "stars.csv") for _ in range(2)]
    assert [run.code for run in runs] == [0, 0]
