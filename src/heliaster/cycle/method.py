"""What a way of forecasting the cycle provides, and how one is named, saved and opened."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from heliaster.core.files import PathLike
from heliaster.core.methods import BaseMethod, Registry
from heliaster.core.model_file import open_model, write_model

HORIZON = 132
"""The longest lead, in months from the last smoothed value."""
FEWEST_MONTHS = 480
"""The shortest record that a forecaster is fitted on. It always holds two whole cycles."""
DEFAULT_METHOD = "blend"

_REGISTRY: Registry["Forecaster"] = Registry(
    "cycle",
    {
        "blend": "heliaster.cycle.methods.blend:Blend",
        "hathaway": "heliaster.cycle.methods.hathaway:Hathaway",
        "lstm": "heliaster.cycle.methods.lstm:LSTM",
        "mcnish-lincoln": "heliaster.cycle.methods.mcnish_lincoln:McNishLincoln",
        "persistence": "heliaster.cycle.methods.persistence:Persistence",
    },
)
register = _REGISTRY.register


@dataclass
class Forecaster(BaseMethod, ABC):
    """A way to continue the smoothed sunspot number. Its settings are its dataclass fields.

    >>> from heliaster import cycle
    >>> monthly = cycle.read_sunspots("demo/cycle/sunspots.csv").monthly.to_numpy()
    >>> cycle.make_forecaster("hathaway").fit(monthly).predict(monthly).shape
    (132,)
    """

    registry = _REGISTRY

    @abstractmethod
    def fit(self, monthly: np.ndarray) -> Self:
        """Learn from consecutive monthly means, (n,)."""

    @abstractmethod
    def predict(self, monthly: np.ndarray) -> np.ndarray:
        """Return the smoothed number at leads 1 to `HORIZON`. Lead 6 is the last month of `monthly`."""

    def with_precursors(self, central: np.ndarray, monthly: np.ndarray, ap: np.ndarray) -> np.ndarray:
        """Revise what `predict` gave for `monthly`, knowing the same months' Ap (NaN before 1957). Optional."""
        return central

    def fitted(self, monthly: np.ndarray) -> Self:
        """Return a fitted copy."""
        return replace(self).fit(monthly)

    def save(self, path: PathLike) -> None:
        """Write the settings and what `fit` learned to a model file, for `load_forecaster`."""
        write_model(path, "cycle", _REGISTRY.store(self))


def method_names() -> list[str]:
    """List the methods that `forecast` and `hindcast` take.

    >>> "mcnish-lincoln" in method_names()
    True
    """
    return _REGISTRY.names()


def make_forecaster(method: str | Forecaster, **settings: Any) -> Forecaster:
    """Return the method of that name with these settings, or a forecaster as it is.

    >>> make_forecaster("blend", seed=1)
    Blend(seed=1, precursor=True)
    """
    if isinstance(method, str):
        return _REGISTRY.make(method, **settings)
    return replace(method).set_params(**settings) if settings else method


def load_forecaster(path: PathLike) -> Forecaster:
    """Open a saved forecaster, ready to `predict`. A method of your own must be registered first.

    >>> make_forecaster("persistence").save("cycle.model")
    >>> load_forecaster("cycle.model").name
    'persistence'
    """
    with open_model(path, "cycle") as file:
        return _REGISTRY.restore(file)
