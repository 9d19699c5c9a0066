"""The baseline: each month repeats the one a mean cycle earlier."""

from typing import Self

import numpy as np

from heliaster.cycle.method import HORIZON, Forecaster
from heliaster.cycle.record import smooth
from heliaster.cycle.turns import MEAN_CYCLE_MONTHS


class Persistence(Forecaster):
    def fit(self, monthly: np.ndarray) -> Self:
        return self

    def predict(self, monthly: np.ndarray) -> np.ndarray:
        return np.resize(smooth(monthly)[-MEAN_CYCLE_MONTHS:], HORIZON)
