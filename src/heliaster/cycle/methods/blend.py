"""The default: half resampled cycles, half real analogues that hand over to a Gaussian process."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from heliaster.cycle import gaussian_process
from heliaster.cycle.analogues import Analogues
from heliaster.cycle.forecaster import HORIZON, Forecaster
from heliaster.cycle.record import SMOOTHING_LAG, smooth
from heliaster.cycle.resampling import resampled, stretched

# Real analogues know how the present cycle goes on, but are too few to say much of the next.
_HANDOVER_MONTHS = 96
_ANALOGUE_SHARE = np.cos(np.linspace(0, np.pi / 2, _HANDOVER_MONTHS)) ** 2


@dataclass
class Blend(Forecaster):
    """Forecast the monthly means, then smooth them together with the observed ones."""

    seed: int = 0

    def fit(self, monthly: np.ndarray) -> Self:
        self.resampled_ = Analogues([resampled(monthly, np.random.default_rng(self.seed))], HORIZON)
        self.real_ = Analogues(stretched(monthly), _HANDOVER_MONTHS)
        return self

    def predict(self, monthly: np.ndarray) -> np.ndarray:
        from_record = gaussian_process.extend(monthly)
        early = from_record[:_HANDOVER_MONTHS]
        early += _ANALOGUE_SHARE * (self.real_.predict(monthly) - early)
        future = np.maximum((from_record + self.resampled_.predict(monthly)) / 2, 0)
        return smooth(np.concatenate([monthly[-2 * SMOOTHING_LAG :], future]))


METHOD = Blend
