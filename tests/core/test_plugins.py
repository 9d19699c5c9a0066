import sys

import joblib
import pandas as pd
import pytest

from heliaster.core.plugins import MODULE_PREFIX
from heliaster.cycle.io.bundled import bundled_record

PLUGIN = """
from __future__ import annotations
from dataclasses import dataclass
import numpy as np
from heliaster import cycle

@cycle.register("level")
@dataclass
class Level(cycle.Forecaster):
    height: float = 77.0

    def fit(self, monthly):
        assert self.name == "level"
        return self

    def predict(self, monthly):
        return np.full(132, self.height)
"""


@pytest.fixture
def hindcast(heliaster, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    bundled_record().monthly.rename("ssn").rename_axis("date").to_csv("ssn.csv")

    def run(source):
        (tmp_path / "mine.py").write_text(source)
        options = "--sunspots ssn.csv --from 2020-01 --to 2021-01 --every 12 --method level --out out.csv"
        return heliaster("cycle", "hindcast", "--plugin", "mine.py", *options.split())

    yield run
    for name in [name for name in sys.modules if name.startswith(MODULE_PREFIX)]:
        del sys.modules[name]


def test_a_plugin_s_method_runs_in_worker_processes(hindcast):
    with joblib.parallel_config(n_jobs=2):
        run = hindcast(PLUGIN)
    assert run.code == 0, run.err
    assert pd.read_csv("out.csv")["ssn"].median() == 77


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("import numpy\nimport no_such_module", "line 2: the plugin failed with ModuleNotFoundError"),
        ("def broken(:", "line 1: the plugin failed with SyntaxError"),
        ("raise SystemExit(0)", "line 1: the plugin failed with SystemExit"),
        (
            PLUGIN.replace("np.full(132, self.height)", "1 / 0"),
            "line 17: the plugin failed with ZeroDivision",
        ),
    ],
    ids=["import", "syntax", "exit", "later"],
)
def test_a_failing_plugin_gets_one_line(hindcast, source, cause):
    run = hindcast(source)
    assert run.code == 1
    assert len(run.err.splitlines()) == 1
    assert f"mine.py, {cause}" in run.err
