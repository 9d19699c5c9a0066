import os

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from heliaster import cycle
from heliaster.cluster import workers
from heliaster.cycle.methods.persistence import Persistence
from heliaster.cycle.record import smooth_series
from heliaster.errors import InputError
from tests.cycle.simulation import simulated_monthly

SHORT = simulated_monthly("1900-01", "1975-12")


@given(
    method=st.sampled_from(["blend", "hathaway", "mcnish-lincoln", "persistence"]),
    smoothed=st.booleans(),
    months=st.integers(1, 150),
    seed=st.integers(1, 99),
)
def test_later_months_leave_earlier_forecasts_unchanged(method, smoothed, months, seed):
    last_kept = SHORT.index[-1 - months]
    changed = SHORT.where(SHORT.index <= last_kept, simulated_monthly("1900-01", "1975-12", seed))
    tables = [
        cycle.hindcast(
            smooth_series(record) if smoothed else record, last_kept, every=months, method=method
        ).table
        for record in (SHORT, changed)
    ]
    assert tables[0].iloc[:132].equals(tables[1].iloc[:132])
    assert months < 3 or not tables[0].equals(tables[1])


def test_scores_are_those_of_pencil_and_paper(monthly):
    result = cycle.hindcast(monthly, "1950-01", every=12, method="persistence")
    smoothed = smooth_series(monthly)
    errors = (smoothed.shift(132) - smoothed)["1950-07"::12]
    scores = result.scores([12]).set_index("origins")
    assert scores["cases"].to_dict() == {"all": len(errors), "before 1960": 10, "from 1960": len(errors) - 10}
    assert scores.loc["all", "rmse"] == pytest.approx(np.sqrt((errors**2).mean()), abs=0.05)
    assert scores.loc["all", "months_ahead"] == 6
    assert scores.loc["all", "bias"] == pytest.approx(errors.mean(), abs=0.05)


def test_an_origin_too_early_is_refused_with_the_length_needed():
    with pytest.raises(InputError, match="needs 264 months"):
        cycle.hindcast(SHORT, "1915-01")


def test_a_dask_cluster_gives_the_same_rows(heliaster, silso_file, tmp_path):
    distributed = pytest.importorskip("distributed")
    command = ["cycle", "hindcast", "--sunspots", silso_file, "--from", "2020-01", "--every", 12, "--out"]
    with distributed.LocalCluster(
        n_workers=2, processes=False, host="127.0.0.1", protocol="tcp", dashboard_address=None
    ) as cluster:
        assert (
            heliaster(*command, tmp_path / "spread.csv", "--scheduler", cluster.scheduler_address).code == 0
        )
        assert cluster.scheduler.n_tasks > 0
    heliaster(*command, tmp_path / "serial.csv")
    assert pd.read_csv(tmp_path / "spread.csv").equals(pd.read_csv(tmp_path / "serial.csv"))


def test_a_killed_worker_loses_no_origin(monthly, tmp_path):
    distributed = pytest.importorskip("distributed")
    here, marker = os.getpid(), tmp_path / "killed"

    class DiesOnce(Persistence):
        def fit(self, monthly):
            if os.getpid() != here and not marker.exists():
                marker.touch()
                os._exit(1)
            return self

    serial = cycle.hindcast(monthly, "2015-01", method=DiesOnce())
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        workers(cluster.scheduler_address),
    ):
        spread = cycle.hindcast(monthly, "2015-01", method=DiesOnce())
    assert marker.exists()
    pd.testing.assert_frame_equal(spread.table, serial.table)


def test_the_band_holds_most_of_the_late_and_weak_cycle_24(silso):
    scores = cycle.hindcast(silso, "1999-01").scores(range(42, 127))
    assert scores["coverage"].min() > 0.75
    assert scores["coverage"].mean() > 0.84


def test_the_default_beats_mcnish_lincoln_with_a_band_that_holds(silso):
    default, operational = (
        cycle.hindcast(silso, "1900-07", method=method).scores([12, 24, 60, 120]).query("origins == 'all'")
        for method in ("blend", "mcnish-lincoln")
    )
    assert (default["rmse"] < operational["rmse"]).all()
    assert (default["rmse"] <= [16.8, 25, 37, 41.3]).all()
    assert default["coverage"].between(0.85, 0.95).all()
