"""Folds on a real local Dask cluster."""

import os

import pandas as pd
import pytest
from sklearn.naive_bayes import GaussianNB

from heliaster import flares
from heliaster.cluster import workers

distributed = pytest.importorskip("distributed")

OPTIONS = {"split": "regions", "folds": 3, "every": "1d"}


@pytest.fixture(scope="module")
def cluster():
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as local:
        yield local


def test_command_gives_the_serial_rows(heliaster, inputs, cluster, tmp_path):
    command = ["flares", "compare", *inputs, "--method", "logistic,c45", "--every", "1d"]
    heliaster(*command, "--out", tmp_path / "serial.csv")
    assert (
        heliaster(*command, "--out", tmp_path / "spread.csv", "--scheduler", cluster.scheduler_address).code
        == 0
    )
    assert (tmp_path / "spread.csv").read_text() == (tmp_path / "serial.csv").read_text()


def test_a_killed_worker_loses_no_row(simulated, cluster, tmp_path):
    here, marker = os.getpid(), tmp_path / "killed"

    class DiesOnce(GaussianNB):
        def fit(self, X, y):
            if os.getpid() != here and not marker.exists():
                marker.touch()
                os._exit(1)
            return super().fit(X, y)

    serial = flares.compare(*simulated, [DiesOnce()], **OPTIONS)
    with workers(cluster.scheduler_address):
        spread = flares.compare(*simulated, [DiesOnce()], **OPTIONS)
    assert marker.exists()
    pd.testing.assert_frame_equal(spread.cases, serial.cases)
