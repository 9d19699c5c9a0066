"""The grid of flare classes and lead times on which the default method computes its rates.

The rate in one cell is the hazard of a flare of that class or stronger within that bin of lead time. The probability
of at least one such flare over several bins is 1 - exp(-sum of their rates). The rates of several regions add up.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from heliaster.errors import InputError
from heliaster.flares.data.events.classes import least_flux
from heliaster.flares.features.labels import Target, interpolated

HOURS = np.array([6, 12, 24, 48, 72])
"""The hours after the issue time at which the bins of lead time end. These are the grid's horizons."""
WIDTHS = np.diff(HOURS, prepend=0)
"""The length of each bin of lead time, in hours."""
MIDDLES = HOURS - WIDTHS / 2
"""The lead time at the middle of each bin, in hours."""
DAY_HORIZON = 2
"""The index of the 24-hour horizon in `HOURS`."""
TINY = 1e-9
"""A small number that is added to a rate or a probability before dividing by it or taking its logarithm."""


@dataclass(frozen=True)
class Grid:
    """The flare classes for which a model computes rates. The rates of other classes are interpolated between them.

    The numbers of flares do not follow a single power law from M1 to X1. So the default `classes` include M1, M5, X1
    and X10, at which levels of NOAA's radio blackout scale begin.
    """

    classes: tuple[str, ...] = ("C", "C3", "M", "M5", "X", "X3", "X10")

    @cached_property
    def fluxes(self) -> np.ndarray:
        """The peak X-ray flux at which each class begins, in W/m2."""
        return np.array([least_flux(name) for name in self.classes])

    @cached_property
    def targets(self) -> tuple[Target, ...]:
        """The class and horizon of each cell of the grid, in the order of a flattened (classes, horizons) array."""
        return tuple(Target(name, int(hours)) for name in self.classes for hours in HOURS)

    @property
    def shape(self) -> tuple[int, int]:
        """The number of flare classes and the number of bins of lead time."""
        return len(self.classes), len(HOURS)

    @cached_property
    def basis(self) -> np.ndarray:
        """The polynomial basis in log flux and log lead time, of shape (terms, cells).

        A network's outputs are the coefficients of these terms, and their weighted sum is the log flare rate. With
        s = log10(flux / M1) and t = ln(lead time / 18 h), the terms are 1, s, s^2, s^3, t, t^2 and s t. Each term is
        divided by about its largest value, so that all the coefficients are learned at a similar pace.
        """
        size, lead = np.meshgrid(np.log10(self.fluxes / 1e-5), np.log(MIDDLES / 18), indexing="ij")
        terms = [size**0, size / 2, size**2 / 8, size**3 / 30, lead / 4, lead**2 / 12, size * lead / 12]
        return np.array(terms, np.float32).reshape(len(terms), -1)

    @cached_property
    def power_law(self) -> np.ndarray:
        """The (classes, bins) rates for one C flare a day, if the rate is inversely proportional to the peak flux."""
        return self.fluxes[0] / self.fluxes[:, None] * WIDTHS / 24

    def happened(self, strongest: np.ndarray) -> np.ndarray:
        """Tell, for each class and horizon, whether a flare of at least that class occurred.

        `strongest` holds the peak flux, in W/m2, of the strongest flare within each horizon, and has the shape
        (..., horizons). The result is a boolean array of shape (..., classes, horizons).
        """
        # Comparing whole rows of cells is several times quicker than broadcasting over five horizons.
        reached = np.tile(strongest, len(self.classes)) >= self._least_flux_of_cells
        return reached.reshape(*strongest.shape[:-1], *self.shape)

    @cached_property
    def _least_flux_of_cells(self) -> np.ndarray:
        # The margin keeps a flare of exactly M1.0 from being rounded below its class.
        return np.repeat(self.fluxes * (1 - 1e-6), len(HOURS)).astype(np.float32)

    def hazards(self, rates: np.ndarray, targets: Sequence[Target]) -> np.ndarray:
        """Turn (n, classes, bins) rates into the (n, targets) hazards, -ln(1 - P), of the targets.

        A hazard is the sum of the rates up to the horizon, and is capped at the hazard of any weaker class.
        """
        within_horizons = rates.cumsum(axis=-1)
        cells = np.minimum.accumulate(within_horizons, axis=-2)
        return interpolated(cells.reshape(len(cells), len(self.targets)), self.targets, targets)

    def probabilities(self, rates: np.ndarray, targets: Sequence[Target]) -> np.ndarray:
        """Turn (n, classes, bins) rates into the (n, targets) probabilities of at least one flare."""
        return -np.expm1(-self.hazards(rates, targets))


def first_day(rates: np.ndarray) -> np.ndarray:
    """Sum the rates of the bins in the first 24 hours. The bins are the last axis of `rates`."""
    return rates[..., : DAY_HORIZON + 1].sum(axis=-1)


def check_horizons(targets: Sequence[Target]) -> None:
    """Raise an `InputError` if a target's horizon is outside the 6 to 72 hours that the method `rate` forecasts."""
    for target in targets:
        if not HOURS[0] <= target.horizon_h <= HOURS[-1]:
            raise InputError(
                f"The method rate forecasts {HOURS[0]} to {HOURS[-1]} hours ahead, not {target.horizon_h}. "
                "Choose a `horizon_h=` in that range, or train a model with `method='ensemble'`."
            )
