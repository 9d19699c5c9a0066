"""Run a command at regular intervals, as `heliaster outlook --every` does."""

import logging
import subprocess
import time
from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import NoReturn

log = logging.getLogger(__name__)

LONGEST_RUN = timedelta(minutes=15)


def keep_running(command: Sequence[str], every: timedelta, environment: Mapping[str, str]) -> NoReturn:
    """Run `command` now, and again after each interval `every`, until the program is interrupted.

    A run that falls due while the last run is still going is skipped. Each run is a separate process, so a
    memory leak, crash or hang in one run does not affect the next.
    """
    first = time.time()
    step = every.total_seconds()
    while True:
        if failure := _run(command, environment):
            log.warning("This run failed: %s. The next one starts as planned.", failure)
        due = time.time() + step - (time.time() - first) % step
        # `sleep` does not count the time that a machine spends suspended, so the clock is read every minute.
        while 0 < (left := due - time.time()) <= step:
            time.sleep(min(left, 60))


def _run(command: Sequence[str], environment: Mapping[str, str]) -> str:
    """Run the command once. Return a phrase that says how the run failed, or "" if the run succeeded."""
    try:
        process = subprocess.Popen(command, env=environment)
    except OSError as error:
        return f"it could not start ({error.strerror})"
    try:
        status = process.wait(LONGEST_RUN.total_seconds())
        return f"it ended with status {status}" if status else ""
    except subprocess.TimeoutExpired:
        return f"it took over {LONGEST_RUN.total_seconds() / 60:g} minutes"
    finally:
        _stop(process)


def _stop(process: subprocess.Popen[bytes]) -> None:
    """End the process if it is still running. It gets 10 seconds to remove its half-written files."""
    process.terminate()
    try:
        process.wait(10)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()
