"""The grid of flare sizes and lead times on which the default method works.

A rate is the hazard of a first flare of one size or stronger within one bin of lead time. So the chance of such a
flare is 1 - exp(-sum of the rates), and the rates of several regions add.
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
MIDDLES = HOURS - WIDTHS / 2
DAY_HORIZON = 2
"""The place of 24 hours in `HOURS`."""
TINY = 1e-9


@dataclass(frozen=True)
class Grid:
    """The flare sizes for which a model has rates. Other classes are interpolated between them.

    The numbers of flares do not follow one power law from M1 to X1, so the usual `classes` include each one at
    which a level of NOAA's radio blackout scale begins: M1, M5, X1 and X10.
    """

    classes: tuple[str, ...] = ("C", "C3", "M", "M5", "X", "X3", "X10")

    @cached_property
    def fluxes(self) -> np.ndarray:
        """The least peak flux of each class, in W/m2."""
        return np.array([least_flux(name) for name in self.classes])

    @cached_property
    def targets(self) -> tuple[Target, ...]:
        """The cells of the grid, in the order of a flattened (sizes, horizons) array."""
        return tuple(Target(name, int(hours)) for name in self.classes for hours in HOURS)

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of sizes and of bins."""
        return len(self.classes), len(HOURS)

    @cached_property
    def basis(self) -> np.ndarray:
        """A polynomial basis in log flux and log lead time, as (terms, cells).

        With s = log10(flux / M1) and t = log(lead time / 18 h), the terms are 1, s, s^2, s^3, t, t^2 and s t. Each
        is divided by about its largest value, so that all coefficients are learned at a similar pace.
        """
        size, lead = np.meshgrid(np.log10(self.fluxes / 1e-5), np.log(MIDDLES / 18), indexing="ij")
        terms = [size**0, size / 2, size**2 / 8, size**3 / 30, lead / 4, lead**2 / 12, size * lead / 12]
        return np.array(terms, np.float32).reshape(len(terms), -1)

    @cached_property
    def power_law(self) -> np.ndarray:
        """The (sizes, bins) rates of one C flare a day, if the number of flares falls in proportion to their flux."""
        return self.fluxes[0] / self.fluxes[:, None] * WIDTHS / 24

    def happened(self, strongest: np.ndarray) -> np.ndarray:
        """Turn the (..., horizons) flux of the strongest flare into (..., sizes, horizons) outcomes."""
        # Comparing whole rows of cells is several times quicker than broadcasting over five horizons.
        reached = np.tile(strongest, len(self.classes)) >= self._least_flux_of_cells
        return reached.reshape(*strongest.shape[:-1], *self.shape)

    @cached_property
    def _least_flux_of_cells(self) -> np.ndarray:
        # The margin keeps a flare of exactly M1.0 from being rounded below its class.
        return np.repeat(self.fluxes * (1 - 1e-6), len(HOURS)).astype(np.float32)

    def hazards(self, rates: np.ndarray, targets: Sequence[Target]) -> np.ndarray:
        """Turn (n, sizes, bins) rates into (n, targets) hazards. None is above that of a weaker class."""
        within_horizons = rates.cumsum(axis=-1)
        cells = np.minimum.accumulate(within_horizons, axis=-2)
        return interpolated(cells.reshape(len(cells), len(self.targets)), self.targets, targets)

    def probabilities(self, rates: np.ndarray, targets: Sequence[Target]) -> np.ndarray:
        """Turn (n, sizes, bins) rates into the (n, targets) chances of at least one flare."""
        return -np.expm1(-self.hazards(rates, targets))


def first_day(rates: np.ndarray) -> np.ndarray:
    """Sum (..., bins) rates over the first 24 hours."""
    return rates[..., : DAY_HORIZON + 1].sum(axis=-1)


def check_horizons(targets: Sequence[Target]) -> None:
    """Refuse a horizon outside the grid."""
    for target in targets:
        if not HOURS[0] <= target.horizon_h <= HOURS[-1]:
            raise InputError(
                f"The method rate forecasts {HOURS[0]} to {HOURS[-1]} hours ahead, not {target.horizon_h}. "
                "Choose another `horizon_h=`, or train `method='ensemble'`."
            )
