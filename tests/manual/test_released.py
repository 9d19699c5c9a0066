"""The two promises: a released manual still runs, and what a release stored gives the numbers that it gave."""

import os
import shutil
import subprocess
import sys
from importlib.util import find_spec

import pandas as pd
import pytest

from tests.manual.blocks import ROOT, blocks, run_blocks

pytestmark = pytest.mark.released

RELEASE = (
    "38c9efb"  # version 0.2.0; the files of 0.1.0 are covered by the fixtures beside each subject's tests
)
PAGES = [
    "README",
    "api",
    "cycle",
    "experiments",
    "flare-files",
    "flare-methods",
    "flares",
    "kernel-ridge",
    "magnetograms",
    "outlook",
    "spectra",
    "spectra-files",
]
FLARES = "--sharp demo/flares/simulated_sharp.csv --events demo/flares/simulated_flares.csv"
IMAGES = f"{FLARES} --images demo/magnetograms/simulated_pictures.zip"
STARS = "demo/spectra/simulated"
DEEP = pytest.mark.skipif(not find_spec("torch"), reason="needs the deep extra")


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    """The release's files, with the examples that it writes."""
    folder = tmp_path_factory.mktemp("release")
    archive = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip("needs the git history")
    subprocess.run(["tar", "x"], input=archive.stdout, cwd=folder, check=True)
    run_release(folder, "examples", folder / "demo")
    return folder


@pytest.fixture(autouse=True)
def beside_its_demo(release, tmp_path, monkeypatch):
    shutil.copytree(release / "demo", tmp_path / "demo")
    monkeypatch.chdir(tmp_path)


def run_release(release, *words):
    variables = os.environ | {"PYTHONPATH": str(release / "src")}
    subprocess.run([sys.executable, "-m", "heliaster", *words], env=variables, check=True)


def both_tables(release, heliaster, line):
    run_release(release, *line.split(), "--out", "then.csv")
    result = heliaster(*line.split(), "--out", "now.csv")
    assert result.code == 0, result.err
    return pd.read_csv("then.csv"), pd.read_csv("now.csv")


@pytest.mark.parametrize("name", PAGES)
def test_its_manual_runs(name, release, heliaster):
    page = release / ("" if name == "README" else "docs") / f"{name}.md"
    assert blocks(page)
    run_blocks(page, heliaster)


@pytest.mark.parametrize(
    ("method", "inputs"),
    [
        *(
            (method, FLARES)
            for method in ("rate", "ensemble", "logistic", "c45", "random-forest", "svm", "xgboost")
        ),
        pytest.param("lstm --set epochs=1", FLARES, marks=DEEP),
        pytest.param("keyword-network", FLARES, marks=DEEP),
        *(
            pytest.param(f"{method} --set epochs=1", IMAGES, marks=DEEP)
            for method in ("resnet34", "fusion --set inception=false")
        ),
    ],
    ids=lambda value: value.split()[0],
)
def test_its_flare_models_give_the_same_forecasts(method, inputs, release, heliaster):
    run_release(release, *f"flares train {inputs} --method {method} --out m.model".split())
    line = f"flares forecast {inputs} --model m.model --from 2031-02-11 --to 2031-02-14"
    then, now = both_tables(release, heliaster, line)
    columns = ["issue_time", "harpnum", "noaa_ars", "flare_class", "horizon_h", "probability"]
    pd.testing.assert_frame_equal(now[columns], then[columns], atol=1e-4)


@pytest.mark.parametrize("method", ["shipped", "ensemble", "paper", "svr"])
def test_its_stellar_models_give_the_same_labels(method, release, heliaster):
    if method == "shipped":
        shutil.copy(release / "src/heliaster/spectra/data/default.model", "m.model")
    else:
        line = f"spectra train {STARS} --labels {STARS}/labels.csv --method {method} --out m.model"
        run_release(release, *line.split())
    then, now = both_tables(release, heliaster, f"spectra measure {STARS} --model m.model")
    columns = ["file", "teff", "logg", "feh"]
    pd.testing.assert_frame_equal(now[columns], then[columns], rtol=1e-4, atol=2e-3)
