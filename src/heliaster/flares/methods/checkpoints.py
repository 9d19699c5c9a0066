"""Name the file that holds a network's state after each epoch, so that an interrupted training run can resume."""

from pathlib import Path

import joblib

from heliaster.services.settings import cache_folder


def checkpoint_file(*run: object) -> Path:
    """Return the path of a training run's checkpoint in the cache folder.

    `run` holds the run's settings and data. The file is named by their hash, so only an identical run resumes from it.
    """
    return cache_folder() / "checkpoints" / f"{joblib.hash(run)}.pt"
