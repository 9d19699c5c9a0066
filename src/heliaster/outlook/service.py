"""Run a command again and again, for months."""

import logging
import subprocess
import time
from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import NoReturn

log = logging.getLogger(__name__)

LONGEST_RUN = timedelta(minutes=15)


def keep_running(command: Sequence[str], every: timedelta, environment: Mapping[str, str]) -> NoReturn:
    """Run `command` now and at each step from now, until interrupted. Steps that were missed are not made up.

    Each run is a process of its own, so no leak, crash or hang of one reaches the next.
    """
    first, step = time.time(), every.total_seconds()
    while True:
        if failure := _run(command, environment):
            log.warning("This run failed: %s. The next one starts as planned.", failure)
        due = time.time() + step - (time.time() - first) % step
        # Sleep does not count the time that a machine spends suspended.
        while 0 < (left := due - time.time()) <= step:
            time.sleep(min(left, 60))


def _run(command: Sequence[str], environment: Mapping[str, str]) -> str:
    """Return how the run failed, or ""."""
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
    """Give a run that is still going the time to remove its drafts."""
    process.terminate()
    try:
        process.wait(10)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()
