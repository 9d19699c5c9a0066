"""The default sunspot forecaster, which averages analogue forecasts and a Gaussian process."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from heliaster.core.blas import one_blas_thread
from heliaster.core.methods import setting
from heliaster.cycle.method import HORIZON, Forecaster
from heliaster.cycle.methods import gaussian_process
from heliaster.cycle.methods.analogues import Analogues
from heliaster.cycle.methods.precursor import with_ap_precursor
from heliaster.cycle.methods.resampling import resampled, stretched
from heliaster.cycle.record import SMOOTHING_LAG, smooth

# Analogues from the observed record forecast the rest of the present cycle well, but are too few for the next
# cycle. Their weight therefore passes to the Gaussian process over eight years.
_HANDOVER_MONTHS = 96
_ANALOGUE_SHARE = np.cos(np.linspace(0, np.pi / 2, _HANDOVER_MONTHS)) ** 2


@dataclass
class Blend(Forecaster):
    """Forecasts monthly sunspot numbers as the average of two forecasts, then smooths them with the observed months.

    The first forecast uses analogues among 500 resampled cycles. The second uses analogues in the observed
    record, and gives way to a Gaussian process over eight years.

    Attributes
    ----------
    seed
        The seed for resampling the cycles.
    precursor
        Whether Ap near a solar minimum revises the height of the next cycle.
    """

    seed: int = setting(0, 0, 2**32 - 1)
    precursor: bool = True

    @one_blas_thread()
    def fit(self, monthly: np.ndarray) -> Self:
        self.restore({"real": monthly, "resampled": resampled(monthly, np.random.default_rng(self.seed))}, {})
        return self

    def restore(self, arrays: dict[str, np.ndarray], weights: dict[str, bytes]) -> None:
        self.real_, self.resampled_ = arrays["real"], arrays["resampled"]
        self._real = Analogues(stretched(self.real_), _HANDOVER_MONTHS)
        self._resampled = Analogues([self.resampled_], HORIZON)

    def with_precursors(self, central: np.ndarray, monthly: np.ndarray, ap: np.ndarray) -> np.ndarray:
        return with_ap_precursor(central, monthly, ap) if self.precursor else central

    @one_blas_thread()
    def predict(self, monthly: np.ndarray) -> np.ndarray:
        from_record = gaussian_process.extend(monthly)
        early = from_record[:_HANDOVER_MONTHS]
        early += _ANALOGUE_SHARE * (self._real.predict(monthly) - early)
        future = np.maximum((from_record + self._resampled.predict(monthly)) / 2, 0)
        return smooth(np.concatenate([monthly[-2 * SMOOTHING_LAG :], future]))
