import os
import signal
import subprocess
import sys
import time

import pandas as pd
import pytest

from heliaster import spectra
from heliaster.core import parallel
from heliaster.core.folder import claimed
from heliaster.errors import InputError, OutputError
from heliaster.spectra import measuring
from heliaster.spectra import survey as survey_module
from heliaster.spectra.io import sources

KILLED_WHILE_WRITING = """
import os, signal, sys
from pyarrow import parquet
from heliaster import spectra
spectra.io.sources.CHUNK_SIZE, spectra.survey.CHUNKS_PER_PART = 3, 2
write, written = parquet.write_table, []
def write_then_die(frame, path, **options):
    written.append(write(frame, path, **options))
    if len(written) == 3:
        os.kill(os.getpid(), signal.SIGKILL)
parquet.write_table = write_then_die
spectra.measure_survey(*sys.argv[1:], jobs=1)
"""
IN_A_POOL = """
import multiprocessing, sys
from concurrent import futures
from heliaster import spectra
def count(paths):
    spectra.io.sources.CHUNK_SIZE = 3
    return len(spectra.measure(*paths, jobs=2))
if __name__ == "__main__":
    with POOL(1) as pool:
        print(list(pool.map(count, [sys.argv[1:]])))
"""


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(sources, "CHUNK_SIZE", 3)
    monkeypatch.setattr(survey_module, "CHUNKS_PER_PART", 2)


@pytest.fixture
def serial(survey, model):
    return spectra.measure(survey, model, jobs=1)


def test_local_workers_give_the_serial_rows(survey, model, serial):
    pd.testing.assert_frame_equal(spectra.measure(survey, model, jobs=2), serial, check_exact=True)


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
def test_a_killed_run_resumes_with_no_row_lost_or_doubled(survey, model_file, serial, tmp_path):
    killed = subprocess.run([sys.executable, "-c", KILLED_WHILE_WRITING, survey, tmp_path, model_file])
    assert killed.returncode == -signal.SIGKILL
    assert len(pd.read_parquet(tmp_path)) == 12
    before = {path: path.stat().st_ino for path in tmp_path.glob("part-*")}
    for _ in range(2):
        assert spectra.measure_survey(survey, tmp_path, model_file, jobs=1) == 40
        pd.testing.assert_frame_equal(pd.read_parquet(tmp_path), serial, check_exact=True)
    assert not list(tmp_path.glob(".*.part"))
    assert before == {path: path.stat().st_ino for path in before}


def test_a_chunk_finds_relative_paths_from_another_working_folder(survey, tmp_path, monkeypatch):
    monkeypatch.chdir(survey)
    chunk = next(sources.chunks("."))
    monkeypatch.chdir(tmp_path)
    assert [(one.file, one.problem) for one in chunk.read()] == [(name, "") for name in chunk.names()]


def test_parts_of_another_job_are_left_alone(survey, model, shipped, tmp_path):
    files = sorted(survey.glob("*.gz"))[:9]
    spectra.measure_survey(files, tmp_path, model)
    before = pd.read_parquet(tmp_path)
    for changed in (
        {"sources": files[1:]},
        {"sources": files[:6]},
        {"model": shipped},
        {"catalogue": survey / "labels.csv"},
    ):
        with pytest.raises(InputError, match="empty folder"):
            spectra.measure_survey(**{"sources": files, "model": model} | changed, folder=tmp_path)
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path), before)


def test_parts_share_one_schema_even_if_one_is_all_unreadable(survey, model, tmp_path):
    broken = [spectra.Spectrum.unreadable(f"{n}.fits", "damaged") for n in range(6)]
    spectra.measure_survey([broken, survey], tmp_path, model, catalogue=survey / "labels.csv", jobs=1)
    rows = pd.read_parquet(tmp_path)
    assert rows["teff_catalogue"].notna().tolist() == [False] * 6 + [True] * 40


def test_two_runs_cannot_share_a_folder(survey, model, tmp_path):
    with claimed(tmp_path), pytest.raises(OutputError, match="is writing to this folder"):
        spectra.measure_survey(survey, tmp_path, model)


def test_too_many_spectra_for_one_table_are_refused_before_any_is_read(survey, model, monkeypatch):
    monkeypatch.setattr(measuring, "MAX_SPECTRA_IN_MEMORY", 39)
    with pytest.raises(InputError, match="measure_survey"):
        spectra.measure(survey, model)


def test_a_cluster_gives_the_serial_rows_although_a_worker_is_killed(survey, model, serial, tmp_path):
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        pids, killed = client.run(os.getpid), []
        shared_task = parallel._identity.__name__  # Dask names a task after its function

        def files():
            for number, path in enumerate(sorted(survey.glob("*.gz"))):
                while number == 24 and not killed:
                    holders = client.who_has().items()
                    killed.extend(held[0] for key, held in holders if key.startswith(shared_task) and held)
                    time.sleep(0.01)
                if number == 24:
                    os.kill(pids[killed[0]], signal.SIGKILL)
                yield path

        spectra.measure_survey(files(), tmp_path, model, scheduler=cluster.scheduler_address)
        assert killed[0] not in client.nthreads()
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path), serial, check_exact=True)


def test_threads_give_the_serial_rows(survey, model, serial, monkeypatch):
    monkeypatch.setattr(measuring, "usual_jobs", lambda: 2)
    rows = spectra.measure(spectra.read_spectra(survey), model)
    pd.testing.assert_frame_equal(rows, serial, check_exact=True)


@pytest.mark.parametrize("pool", ["multiprocessing.get_context('spawn').Pool", "futures.ProcessPoolExecutor"])
def test_measure_works_inside_a_user_s_own_pool(survey, model_file, tmp_path, pool):
    (tmp_path / "mine.py").write_text(IN_A_POOL.replace("POOL", pool))
    assert (
        subprocess.check_output([sys.executable, tmp_path / "mine.py", survey, model_file], text=True)
        == "[40]\n"
    )


def test_parts_that_are_damaged_or_lost_are_made_again(survey, model, serial, tmp_path):
    spectra.measure_survey(survey, tmp_path, model, jobs=1)
    kept, cut, lost, scribbled, *_ = sorted(tmp_path.glob("part-*"))
    cut.write_bytes(cut.read_bytes()[:-100])
    lost.unlink()
    scribbled.write_bytes(b"PAR1" + bytes(300) + scribbled.read_bytes()[304:])
    inode = kept.stat().st_ino
    assert spectra.measure_survey(survey, tmp_path, model, jobs=1) == 40
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path), serial, check_exact=True)
    assert kept.stat().st_ino == inode


def test_parts_fail_if_nothing_is_read_and_a_part_of_nothing_is_tried_again(survey, model, tmp_path):
    (tmp_path / "in").mkdir()
    files, content = [tmp_path / f"in/{n}.fits" for n in range(7)], next(survey.glob("*.gz")).read_bytes()
    for file in files:
        file.write_text("<html>")
    with pytest.raises(InputError, match=r"0\.fits: this is not a FITS file"):
        spectra.measure_survey(files, tmp_path / "out", model)
    assert not list(tmp_path.glob("out/part-*"))
    for mended in (files[6:], files[:6]):
        for file in mended:
            file.write_bytes(content)
        assert spectra.measure_survey(files, tmp_path / "out", model) == 7
    assert pd.read_parquet(tmp_path / "out")["teff"].notna().all()
