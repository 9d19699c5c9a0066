import multiprocessing
import os
import subprocess
import sys
import threading
from itertools import count, islice

import joblib
import psutil
import pytest

from heliaster.core.parallel import in_processes, in_threads, spread, together


@pytest.mark.filterwarnings("error::pytest.PytestUnhandledThreadExceptionWarning")
@pytest.mark.parametrize("run", [in_threads, in_processes, spread])
def test_results_keep_their_order_and_endless_items_are_not_read_ahead(run):
    items = count()
    assert list(islice(run(hex, items, 2), 20)) == list(map(hex, range(20)))
    assert next(items) < 50


def test_calls_run_at_once():
    meeting = threading.Barrier(3, timeout=30)
    assert sorted(together(meeting.wait, meeting.wait, meeting.wait)) == [0, 1, 2]


def test_work_stays_here_unless_joblib_is_configured():
    assert list(spread(lambda _: os.getpid(), [0])) == [os.getpid()]
    with joblib.parallel_config(n_jobs=2):
        assert list(spread(lambda _: os.getpid(), [0])) != [os.getpid()]


def test_the_worker_of_a_users_pool_does_the_work_itself():
    code = "list(__import__('heliaster.core.parallel').core.parallel.in_processes(hex, [10, 11], 2))"
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.apply(eval, [code]) == ["0xa", "0xb"]


def test_workers_end_with_a_killed_parent_that_is_not_yet_reaped():
    script = (
        "import os, time; from heliaster.core.parallel import in_processes\n"
        "for pid in in_processes(lambda _: os.getpid(), [0], 2): print(pid, flush=True); time.sleep(100)"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as parent:
        worker = psutil.Process(int(parent.stdout.readline()))
        parent.kill()
        for _ in range(300):
            if psutil.wait_procs([worker], 0.1)[0] or worker.status() == psutil.STATUS_ZOMBIE:
                return
        pytest.fail("the worker outlived its parent")
