"""Fit the curves that stand in for the cycles before a short record begins.

python scripts/fit_cycle_curves.py SN_m_tot_V2.0.csv
"""

import sys

import numpy as np
import pandas as pd
from scipy.optimize import least_squares

from heliaster.core.files import write_text
from heliaster.cycle.io.bundled import CURVES_FILE, FIRST_MONTH, sum_of_curves
from heliaster.cycle.io.sunspots import read_sunspots
from heliaster.cycle.record import SMOOTHING_LAG
from heliaster.cycle.turns import MEAN_CYCLE_MONTHS, cycle_starts

CREDIT = """\
# One Hathaway curve for each whole sunspot cycle. start is in months from 1749-01, width in months.
# Fitted to the monthly means of WDC-SILSO, Royal Observatory of Belgium, Brussels, doi:10.24414/qnza-ac80.
"""


def main(path: str) -> None:
    record = read_sunspots(path)
    if record.start != FIRST_MONTH:
        sys.exit(f"{path}: must begin in {FIRST_MONTH}.")
    *starts, end = cycle_starts(record.smoothed.to_numpy()) + SMOOTHING_LAG
    monthly = record.monthly.to_numpy()[:end]
    guess = np.array([[start - 4, 2e-3, 52] for start in [starts[0] - MEAN_CYCLE_MONTHS, *starts]])
    reach = np.broadcast_to([30, 1.9e-3, 25], guess.shape)

    def misfit(parameters: np.ndarray) -> np.ndarray:
        return np.sqrt(sum_of_curves(parameters.reshape(-1, 3), end) + 1) - np.sqrt(monthly + 1)

    bounds = (guess - reach).ravel(), (guess + 2 * reach).ravel()
    fit = least_squares(misfit, guess.ravel(), bounds=bounds, x_scale=reach.ravel())
    curves = pd.DataFrame(fit.x.reshape(-1, 3), columns=["start", "amplitude", "width"])
    table = curves.round({"start": 1, "amplitude": 6, "width": 1}).to_csv(index=False, lineterminator="\n")
    write_text(CURVES_FILE, CREDIT + table)


if __name__ == "__main__":
    main(*sys.argv[1:])
