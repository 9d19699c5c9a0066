"""The cycle paper's slices of the smoothed record, and its grid of LSTM fits on them."""

import hashlib
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from operator import call
from pathlib import Path

import numpy as np
import pandas as pd

from heliaster import __version__
from heliaster.core.parallel import cores, spread
from heliaster.core.progress import track
from heliaster.cycle.methods.lstm_network import SPAN, TrainedLSTMs
from heliaster.cycle.turns import cycle_positions, cycle_starts
from heliaster.tables import write_table

log = logging.getLogger(__name__)

INPUT_SETS = ("univariate", "multivariate")


@dataclass(frozen=True)
class Slicing:
    """`count` slices, `apart` months apart, of `training` months and then 120 to test on."""

    count: int
    training: int
    apart: int

    @property
    def ends(self) -> np.ndarray:
        """The place of each slice's first test month."""
        return self.training + self.apart * np.arange(self.count)


SLICINGS = (Slicing(11, 600, 250), Slicing(6, 1200, 380))


def training_series(smoothed: np.ndarray, ends: np.ndarray, months: int, inputs: str) -> np.ndarray:
    """Return the `months` before each of `ends` with their cycle positions: (ends, months, 2).

    As in the paper, positions count from minima found with hindsight. Univariate networks get zeros there.
    """
    positions = cycle_positions(cycle_starts(smoothed), len(smoothed)) * (inputs == "multivariate")
    return np.column_stack([smoothed, positions])[ends[:, None] + np.arange(-months, 0)]


def rmse(forecasts: np.ndarray, smoothed: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Score forecasts of the 120 months from each of `ends`, as far as the record goes."""
    outcomes = np.append(smoothed, np.full(SPAN, np.nan))[ends[:, None] + np.arange(SPAN)]
    return pd.DataFrame((forecasts[:, :SPAN] - outcomes) ** 2).mean(axis=1).to_numpy() ** 0.5


def run_grid(smoothed: np.ndarray, step_plans: Sequence[int], epochs: int, folder: Path) -> pd.DataFrame:
    """Return the RMSE of every fit. Each finished step plan is kept in `folder`, so a killed run resumes."""
    key = hashlib.sha256(smoothed.tobytes() + f"{epochs} {__version__}".encode()).hexdigest()[:12]
    # The slowest come first, so that no process ends long after the others.
    plans = {
        folder / f"{slicing.count}-slices-{steps}-steps-{key}.csv": (slicing, steps)
        for steps in sorted(step_plans, reverse=True)
        for slicing in SLICINGS
    }
    missing = [path for path in plans if not path.exists()]
    if len(missing) < len(plans):
        log.info(
            "Resuming: %d of %d step plans are already in %s.", len(plans) - len(missing), len(plans), folder
        )
    results = spread(
        call, (partial(_fit_plan, smoothed, *plans[path], epochs, path) for path in missing), cores()
    )
    for path, scores in track(results, "Training", len(missing)):
        write_table(scores, path)
    fits = pd.concat(pd.read_csv(path) for path in plans)
    return fits.sort_values(["slices", "inputs", "steps", "slice"], ignore_index=True)


def _fit_plan(
    smoothed: np.ndarray, slicing: Slicing, steps: int, epochs: int, path: Path
) -> tuple[Path, pd.DataFrame]:
    """Train every slice with both input sets as one module."""
    series = np.vstack(
        [training_series(smoothed, slicing.ends, slicing.training, inputs) for inputs in INPUT_SETS]
    )
    forecasts = TrainedLSTMs(series, steps, epochs).predict(series)
    rows = pd.MultiIndex.from_product(
        [[slicing.count], INPUT_SETS, [steps], [SPAN // steps], range(1, slicing.count + 1)],
        names=["slices", "inputs", "steps", "lag", "slice"],
    )
    errors = rmse(forecasts, smoothed, np.tile(slicing.ends, len(INPUT_SETS)))
    return path, pd.DataFrame({"rmse": errors.round(2)}, rows).reset_index()
