"""What every way of forecasting the cycle has in common."""

from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np

from heliaster import registry

HORIZON = 132
"""The longest lead, in months from the last smoothed value."""
FEWEST_MONTHS = 480
"""The shortest record that a forecaster is fitted on. It always holds two whole cycles."""
DEFAULT_METHOD = "blend"

_METHODS = "heliaster.cycle.methods"


@dataclass
class Forecaster(ABC):
    """A method, with its settings as dataclass fields. Follows scikit-learn, which is slow to import."""

    @abstractmethod
    def fit(self, monthly: np.ndarray) -> Self:
        """Learn from consecutive monthly means, (n,)."""

    @abstractmethod
    def predict(self, monthly: np.ndarray) -> np.ndarray:
        """Return the smoothed number at leads 1 to `HORIZON`. Lead 6 is the last month of `monthly`."""

    @property
    def name(self) -> str:
        return registry.method_name(self)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return asdict(self)

    def fitted(self, monthly: np.ndarray) -> Self:
        """Return a fitted copy."""
        return replace(self).fit(monthly)


def method_names() -> list[str]:
    """List the methods that `forecast` and `hindcast` take."""
    return registry.method_names(_METHODS)


def make_forecaster(method: str | Forecaster) -> Forecaster:
    """Return the method of that name with its default settings, or a forecaster as it is."""
    return registry.method_class(_METHODS, method)() if isinstance(method, str) else method
