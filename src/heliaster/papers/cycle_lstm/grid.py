"""The paper's grid of LSTM fits: every slice of the sunspot record, with every step plan and set of inputs.

A slice is a stretch of the record to train on, followed by 120 months to test on. A step plan is a way to split
120 months into time steps and the lag between them, such as 6 x 20.
"""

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
    """A way to cut the smoothed sunspot record into slices for training and testing.

    Attributes
    ----------
    count
        The number of slices.
    training
        The number of training months in each slice. The 120 test months follow them.
    apart
        The months from the start of one slice to the start of the next.
    """

    count: int
    training: int
    apart: int

    @property
    def ends(self) -> np.ndarray:
        """The index in the smoothed record of each slice's first test month."""
        return self.training + self.apart * np.arange(self.count)


SLICINGS = (Slicing(11, 600, 250), Slicing(6, 1200, 380))


def training_series(smoothed: np.ndarray, ends: np.ndarray, months: int, inputs: str) -> np.ndarray:
    """Return the LSTM's inputs for the `months` months before each of `ends`, as (ends, months, 2).

    The two inputs are the smoothed sunspot number and the months since the last minimum. As in the paper, the
    minima are found with hindsight. If `inputs` is "univariate", the second input is zero.
    """
    positions = cycle_positions(cycle_starts(smoothed), len(smoothed)) * (inputs == "multivariate")
    return np.column_stack([smoothed, positions])[ends[:, None] + np.arange(-months, 0)]


def rmse(forecasts: np.ndarray, smoothed: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Return the RMSE of each forecast of the 120 months from one of `ends`, over the months that were observed."""
    padded = np.append(smoothed, np.full(SPAN, np.nan))
    outcomes = padded[ends[:, None] + np.arange(SPAN)]
    squared_errors = pd.DataFrame((forecasts[:, :SPAN] - outcomes) ** 2)
    return np.sqrt(squared_errors.mean(axis=1).to_numpy())


def run_grid(smoothed: np.ndarray, step_plans: Sequence[int], epochs: int, folder: Path) -> pd.DataFrame:
    """Train the whole grid of LSTMs, and return the test RMSE of every fit.

    The results of each finished step plan are saved in `folder`, so that an interrupted run can resume.
    """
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
            "Resuming: the results of %d of %d LSTM settings are already in %s.",
            len(plans) - len(missing),
            len(plans),
            folder,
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
    """Train one step plan on every slice with both sets of inputs, and return `path` with the table of RMSE."""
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
