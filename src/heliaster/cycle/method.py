"""The interface of a sunspot forecasting method, and the functions that make, list and load such methods."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from heliaster.core.files import PathLike
from heliaster.core.methods import BaseMethod, Registry
from heliaster.core.model_file import open_model, write_model

HORIZON = 132
"""The longest lead, in months from the last smoothed value."""
MIN_MONTHS = 480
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
    """The base class of methods that forecast the 13-month smoothed sunspot number.

    A subclass implements `fit` and `predict`. Its dataclass fields are its settings, and the names of the arrays
    that it learns end in an underscore.

    Examples
    --------
    >>> from heliaster import cycle
    >>> monthly = cycle.read_sunspots("demo/cycle/sunspots.csv").monthly.to_numpy()
    >>> cycle.make_forecaster("hathaway").fit(monthly).predict(monthly).shape
    (132,)
    """

    registry = _REGISTRY

    @abstractmethod
    def fit(self, monthly: np.ndarray) -> Self:
        """Fit the method to the sunspot record.

        Parameters
        ----------
        monthly
            Consecutive monthly mean sunspot numbers, oldest first, of shape (months,).

        Returns
        -------
        Forecaster
            This forecaster, now fitted.
        """

    @abstractmethod
    def predict(self, monthly: np.ndarray) -> np.ndarray:
        """Forecast the next 132 values of the 13-month smoothed sunspot number.

        Parameters
        ----------
        monthly
            Consecutive monthly mean sunspot numbers up to the present, of shape (months,).

        Returns
        -------
        numpy.ndarray
            The smoothed numbers, of shape (132,). Smoothing ends six months before the record does, so the sixth
            value belongs to the last month of `monthly`.
        """

    def with_precursors(self, central: np.ndarray, monthly: np.ndarray, ap: np.ndarray) -> np.ndarray:
        """Revise a sunspot forecast with the geomagnetic index Ap. Unless overridden, this changes nothing.

        Parameters
        ----------
        central
            The result of `predict`, of shape (132,).
        monthly
            The monthly mean sunspot numbers that `predict` was given.
        ap
            The mean Ap of the same months, with NaN before 1957.

        Returns
        -------
        numpy.ndarray
            The revised forecast, of shape (132,).
        """
        return central

    def fitted(self, monthly: np.ndarray) -> Self:
        """Return a copy of this forecaster that is fitted to the `monthly` mean sunspot numbers."""
        return replace(self).fit(monthly)

    def save(self, path: PathLike) -> None:
        """Write the forecaster's settings and fitted arrays to a model file that `load_forecaster` opens."""
        write_model(path, "cycle", _REGISTRY.store(self))


def method_names() -> list[str]:
    """Return the names of the sunspot forecasting methods that `forecast` and `hindcast` accept as `method`.

    Examples
    --------
    >>> "mcnish-lincoln" in method_names()
    True
    """
    return _REGISTRY.names()


def make_forecaster(method: str | Forecaster, **settings: Any) -> Forecaster:
    """Create a sunspot forecaster with the given settings.

    Parameters
    ----------
    method
        A name from `method_names`, or a `Forecaster`, which is copied if settings are given.
    **settings
        The method's settings, such as `seed=1`.

    Returns
    -------
    Forecaster
        The forecaster, for `fit` or for the `method` of `forecast`.

    Examples
    --------
    >>> make_forecaster("blend", seed=1)
    Blend(seed=1, precursor=True)
    """
    if isinstance(method, str):
        return _REGISTRY.make(method, **settings)
    return replace(method).set_params(**settings) if settings else method


def load_forecaster(path: PathLike) -> Forecaster:
    """Open a sunspot forecaster that `Forecaster.save` wrote.

    Parameters
    ----------
    path
        The model file. If it holds a method of your own, register that method first.

    Returns
    -------
    Forecaster
        The fitted forecaster, ready to `predict`.

    Examples
    --------
    >>> make_forecaster("persistence").save("cycle.model")
    >>> load_forecaster("cycle.model").name
    'persistence'
    """
    with open_model(path, "cycle") as file:
        return _REGISTRY.restore(file)
