import shlex
import subprocess
import sys

import pandas as pd
import pytest
from astropy.table import Table
from matplotlib.figure import Figure

from heliaster import cycle
from heliaster.cycle.io.examples import write_examples
from tests.cycle.simulation import silso_text


def test_offline_needs_no_file_no_network_and_no_heavy_library(archives):
    script = (
        "import atexit, sys; from heliaster.cli import main;"
        "atexit.register(lambda: print({'torch', 'sklearn', 'scipy', 'matplotlib'} & set(sys.modules)));"
        "main(['cycle', 'forecast', '--offline'])"
    )
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert "to 2025-07-20, from the bundled" in run.stderr
    assert "2035-06" in run.stdout
    assert run.stdout.endswith("set()\n")
    assert not archives.requests


def test_every_output_states_its_source_as_text(heliaster, silso_file, tmp_path):
    record = tmp_path / "<script>é.csv"
    record.write_bytes(silso_file.read_bytes())
    (tmp_path / "noaa.json").write_text('[{"time-tag": "2025-01", "predicted_ssn": 120}]')
    names = {"out": "f.csv", "trajectories": "t.csv", "msafe": "m.txt", "cssi": "c.txt", "report": "r.html"}
    options = [f"--{option}={tmp_path / name}" for option, name in names.items()]
    run = heliaster("cycle", "forecast", "--sunspots", record, "--noaa", tmp_path / "noaa.json", *options)
    assert run.code == 0
    for name in names.values():
        assert "sunspot numbers to 2024-12 from" in (tmp_path / name).read_text("utf-8")
    assert "<script>é" not in (tmp_path / "r.html").read_text("utf-8")
    assert (tmp_path / "m.txt").read_bytes().isascii()
    assert len(pd.read_csv(tmp_path / "t.csv")) == 100 * 120


def test_a_plot_goes_into_the_users_axes(bundled_forecast):
    axes = Figure().subplots(2)
    assert bundled_forecast.plot(ax=axes[1]) is axes[1].figure
    assert axes[1].get_legend() and not axes[0].lines


@pytest.mark.parametrize("ending", ["ecsv", "fits"])
@pytest.mark.parametrize(("command", "model"), [("forecast", "blend"), ("daily", "daily ridge regression")])
def test_astronomers_formats_have_units_and_the_method(heliaster, tmp_path, command, model, ending):
    assert heliaster("cycle", command, "--offline", "--out", tmp_path / f"f.{ending}").code == 0
    table = Table.read(tmp_path / f"f.{ending}")
    assert table["f107_obs_p95"].unit.to("W m-2 Hz-1") == pytest.approx(1e-22, abs=1e-30)
    assert model in table.meta.values()


def test_the_plot_shows_noaas_curve(bundled_forecast):
    noaa = cycle.read_noaa_prediction(
        pd.DataFrame({"time-tag": ["2026-01", "2026-02"], "predicted_ssn": [99, 98]})
    )
    lines = {line.get_label(): line for line in bundled_forecast.plot(noaa).axes[0].lines}
    assert lines["NOAA's prediction"].get_ydata().tolist() == [99, 98]
    assert lines["Forecast"].get_ydata().tolist() == bundled_forecast.table["ssn"].tolist()


def test_an_input_is_never_overwritten(heliaster, silso_file, monthly):
    run = heliaster("cycle", "forecast", "--sunspots", silso_file, "--cssi", silso_file)
    assert (run.code, run.err.count("\n")) == (1, 1)
    assert silso_file.read_text() == silso_text(monthly)


def test_the_examples_run(heliaster, tmp_path):
    assert [heliaster(*shlex.split(line)[1:]).code for line in write_examples(tmp_path / "my demo")] == [
        0,
        0,
        0,
    ]
