"""The baseline sunspot forecast, which repeats the last cycle."""

from typing import Self

import numpy as np

from heliaster.cycle.method import HORIZON, Forecaster
from heliaster.cycle.record import smooth
from heliaster.cycle.turns import MEAN_CYCLE_MONTHS


class Persistence(Forecaster):
    """Forecasts each smoothed sunspot number as the value of 132 months, or one mean cycle, earlier."""

    def fit(self, monthly: np.ndarray) -> Self:
        return self

    def predict(self, monthly: np.ndarray) -> np.ndarray:
        return np.resize(smooth(monthly)[-MEAN_CYCLE_MONTHS:], HORIZON)
