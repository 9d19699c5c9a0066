"""Where a network's training is kept between epochs, so that a killed run resumes."""

from pathlib import Path

import joblib

from heliaster.services.settings import cache_folder


def checkpoint_file(*run: object) -> Path:
    """Return a path that changes with any of the settings and data in `run`."""
    return cache_folder() / "checkpoints" / f"{joblib.hash(run)}.pt"
